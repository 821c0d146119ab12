use crate::remote::Remote;
use crate::web::{download, is_url};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use super::xml::{attribute, elements, unescaped};
use crate::Result;
use crate::program::{Shell, name, script};

const ARGS: &[Arg] = &[
    Arg::str("name"),
    Arg::str("repo"),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("description"),
    Arg::int("priority"),
    Arg::bool("enabled"),
    Arg::bool("autorefresh").aliases(&["refresh"]),
    Arg::bool("disable_gpg_check"),
    Arg::bool("allow_unsigned_metadata"),
    Arg::bool("auto_import_keys").default("false"),
    Arg::bool("overwrite_multiple").default("false"),
    Arg::bool("runrefresh").default("false"),
];

const ZYPPER: &str = r#"_need zypper; _zypper() { zypper --quiet --non-interactive "$@"; }"#;

/// zypper ends with 6 if it has no repository, and lists each URL with its variables filled in.
const PROBE: &str = r#"_s repos; _zypper --xmlout repos || [ $? = 6 ] || exit
_s release; (. /etc/os-release; echo "$VERSION_ID") 2>/dev/null; _s machine; uname -m
case $repo in *://*) ;; *.repo) _s rest; cat -- "$repo" || exit ;; esac"#;

pub(crate) struct ZypperRepository;

impl Module for ZypperRepository {
    fn spec(&self) -> Spec {
        Spec::new("community.general.zypper_repository")
            .args(ARGS)
            .required_one_of(&["name", "repo"])
            .required_if("state", "present", &["repo"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, given, is_wanted) = (
            Remote::of(context)?,
            [name(args, "name")?, name(args, "repo")?],
            args.text("state") == "present",
        );
        let zypper = script().var("repo", args.text("repo")).then(ZYPPER);
        let refreshing = |script: Script, imports: bool, alias: Option<&str>| {
            let script = script
                .then("set --")
                .push_if(imports, "--gpg-auto-import-keys")
                .push(["refresh", "--force"]);
            script.push_option("-r", alias).then(r#"_zypper "$@""#)
        };
        if given.contains(&"*") {
            if !args.flag("runrefresh") {
                return Err(Failure::new("`*` needs `runrefresh: true`"));
            }
            let (mut plan, script) = (
                Plan::reporting(dict! { "runrefresh" => true }),
                refreshing(zypper, args.flag("auto_import_keys"), None),
            );
            plan.afterwards(move |_| remote.run("refresh the repositories", &script).map(drop));
            return Ok(plan);
        }

        let mut found = remote.ask("ask zypper", &zypper.clone().then(PROBE))?;
        let repo = args.text("repo");
        if is_url(repo) && repo.rsplit('.').next() == Some("repo") {
            found.rest = Some(download(remote, args, repo)?);
        }
        let file = found.rest.as_deref().map(String::from_utf8_lossy);
        let wanted = settings(args, file.as_deref())?;
        let text =
            |name| wanted.get(name).filter(|value| !value.is_none()).map(ToString::to_string);
        let url = text("url").map(|url| {
            url.replace("$releasever", found.text("release"))
                .replace("$basearch", found.text("machine"))
        });
        let has_url = |old: &str| {
            let listed =
                old.split_once("<url>").and_then(|(_, rest)| rest.split('<').next()).map(unescaped);
            listed.zip(url.as_ref()).is_some_and(|(listed, url)| {
                listed.trim_end_matches('/') == url.trim_end_matches('/')
            })
        };
        let mut old = elements(found.text("repos"), "repo");
        old.retain(|old| attribute(old, "alias") == text("alias") || has_url(old));
        if old.len() > 1 && !args.flag("overwrite_multiple") {
            return Err(Failure::new("several repositories have this name or URL")
                .hint("`overwrite_multiple: true` replaces them all"));
        }
        let fits = |old: &str| {
            let keys = ["alias", "name", "priority", "enabled", "autorefresh", "gpgcheck"];
            let is_unsigned = attribute(old, "raw_repo_gpgcheck").as_deref() == Some("0");
            has_url(old)
                && keys
                    .iter()
                    .all(|key| text(key).is_none_or(|value| attribute(old, key) == Some(value)))
                && args.bool("allow_unsigned_metadata").is_none_or(|allowed| allowed == is_unsigned)
        };
        let is_settled =
            if is_wanted { matches!(old[..], [only] if fits(only)) } else { old.is_empty() };
        let (alias, imports) = (
            text("alias"),
            args.flag("auto_import_keys") || file.as_ref().is_some_and(|it| it.contains("gpgkey")),
        );
        let mut plan =
            Plan::reporting(dict! { "repodata" => wanted.clone(), "state" => args.text("state") });
        if !is_settled {
            let aliases = old.iter().filter_map(|old| attribute(old, "alias"));
            let mut script = aliases.fold(zypper.clone(), |script, alias| {
                script.then_command(["_zypper", "removerepo", "--", &alias]).or_exit()
            });
            if is_wanted {
                let checking =
                    match (text("gpgcheck").as_deref(), args.flag("allow_unsigned_metadata")) {
                        (Some("1"), true) => "--gpgcheck-allow-unsigned-repo",
                        (Some("1"), false) => "--gpgcheck",
                        _ => "--no-gpgcheck",
                    };
                script = script
                    .push(["addrepo", "--check", checking])
                    .push_option("--name", text("name"))
                    .push_option("--priority", text("priority"))
                    .push_if(text("enabled").as_deref() == Some("0"), "--disable")
                    .push_if(text("autorefresh").as_deref() == Some("1"), "--refresh")
                    .push(["--"])
                    .push(text("url").iter().chain(&alias))
                    .then(r#"_zypper "$@""#);
            }
            let subject = format!("the repository {}", alias.as_deref().unwrap_or(given[1]));
            plan.step(Change::new(&subject, Effect::Update), move |_| {
                remote.run(&format!("change {subject}"), &script).map(drop)
            });
        }
        if is_wanted && (args.flag("runrefresh") || imports && !is_settled) {
            let script = refreshing(zypper, imports, alias.as_deref());
            plan.afterwards(move |_| remote.run("refresh the repository", &script).map(drop));
        }
        Ok(plan)
    }
}

/// As zypper names them. A `.repo` file gives those that the task does not.
fn settings(args: &Args, file: Option<&str>) -> Result<Dict> {
    let lines = || file.unwrap_or_default().lines().map(str::trim);
    let in_file = |key: &str| {
        lines()
            .filter_map(|line| line.split_once('='))
            .find(|(name, _)| name.trim() == key)
            .map(|(_, value)| value.trim())
    };
    let sections: Vec<&str> =
        lines().filter_map(|line| line.strip_prefix('[')?.strip_suffix(']')).collect();
    let (alias, url) = match (file.is_some(), args.str("name"), &sections[..]) {
        (true, None, [section]) if in_file("baseurl").is_some() => {
            (Some(*section), in_file("baseurl"))
        }
        (true, None, _) => {
            return Err(args
                .error("repo", "a .repo file must hold one repository, with a baseurl")
                .into());
        }
        (true, Some(_), _) => {
            return Err(args.error("name", "a .repo file has a name of its own").into());
        }
        (false, None, _) if args.text("state") == "present" => {
            return Err(Failure::new("a repository needs `name`"));
        }
        (false, name, _) => (name, args.str("repo")),
    };
    let switch = |given: Option<bool>, key| -> Value {
        given.map_or(in_file(key).unwrap_or("1"), |is_on| if is_on { "1" } else { "0" }).into()
    };
    Ok(dict! {
        "url" => url, "alias" => alias, "name" => args.str("description").or(in_file("name")), "priority" => args.int("priority"),
        "enabled" => switch(args.bool("enabled"), "enabled"), "autorefresh" => switch(args.bool("autorefresh"), "autorefresh"),
        "gpgcheck" => switch(args.bool("disable_gpg_check").map(|is_off| !is_off), "gpgcheck"),
    })
}
