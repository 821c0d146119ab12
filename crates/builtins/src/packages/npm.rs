use crate::remote::{Remote, expand};
use serde_json::Value as Json;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};

use crate::Result;
use crate::program::{Shell, name, script};

const ARGS: &[Arg] = &[
    Arg::str("name"),
    Arg::str("version"),
    Arg::path("path"),
    Arg::str("state").default("present").choices(&["present", "absent", "latest"]),
    Arg::bool("ci").default("false"),
    Arg::path("executable"),
    Arg::str("registry"),
    Arg::bool("production").default("false"),
];

/// Each is an option of the same name.
const SWITCHES: &[&str] =
    &["global", "ignore_scripts", "unsafe_perm", "no_optional", "no_bin_links", "force"];

/// Both end with an error when they find something amiss.
const PROBE: &str = r#"[ -z "$folder" ] || cd "$folder" 2>/dev/null || exit 0
_s list; "$@" list --json --long; [ -z "$latest" ] || { _s outdated; "$@" outdated ${name:+"$name"}; }; exit 0"#;

const ENTER: &str = r#"[ -z "$folder" ] || { mkdir -p "$folder" && cd "$folder"; } || exit"#;

pub(crate) struct Npm;

impl Module for Npm {
    fn spec(&self) -> Spec {
        let switches: Vec<Arg> =
            SWITCHES.iter().map(|name| Arg::bool(name).default("false")).collect();
        Spec::new("community.general.npm")
            .args(ARGS)
            .args(&switches)
            .required_if("state", "absent", &["name"])
            .required_if("global", "false", &["path"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, name, state) = (Remote::of(context)?, name(args, "name")?, args.text("state"));
        let mut words = args.str("executable").unwrap_or("npm").split(' ');
        let program =
            expand(script().path("folder", args.text("path")), words.next().unwrap_or_default())
                .then(r#"_need "$_p"; set -- "$_p""#)
                .push(words)
                .push(
                    SWITCHES
                        .iter()
                        .filter(|name| args.flag(name))
                        .map(|name| format!("--{}", name.replace('_', "-"))),
                )
                .push_option("--registry", args.str("registry"));
        let version =
            args.str("version").filter(|version| !version.is_empty() && state != "absent");
        let mut verbs = Vec::from_iter(args.flag("ci").then_some("ci"));
        if verbs.is_empty() {
            let probe =
                program.clone().var("name", name).switch("latest", state == "latest").then(PROBE);
            let found = remote.ask("ask npm", &probe)?;
            let list = found.text("list");
            let list = serde_json::Deserializer::from_str(&list[list.find('{').unwrap_or(0)..])
                .into_iter::<Json>()
                .next();
            let list = list.and_then(std::result::Result::ok).unwrap_or_default();
            let is_sound = |package: &Json| {
                package.is_object() && package["missing"].is_null() && package["invalid"].is_null()
            };
            let (all, own) = (list["dependencies"].as_object(), &list["dependencies"][name]);
            let is_complete = if name.is_empty() {
                all.map_or(list["name"].is_string(), |all| all.values().all(is_sound))
            } else {
                is_sound(own) && version.is_none_or(|version| own["version"] == version)
            };
            verbs.extend((state == "absent" && is_sound(own)).then_some("uninstall"));
            verbs.extend((state != "absent" && !is_complete).then_some("install"));
            verbs.extend((!found.text("outdated").is_empty()).then_some("update"));
        }
        let package = Some(version.map_or(name.to_owned(), |version| format!("{name}@{version}")))
            .filter(|_| !name.is_empty());
        let mut plan = Plan::new();
        for verb in verbs {
            let script = program
                .clone()
                .push([verb])
                .push_if(args.flag("production") && verb != "uninstall", "--production");
            let script = script.push(&package).then(ENTER).then(r#""$@""#).may_leave_children();
            let change =
                Change::new(package.as_deref().unwrap_or(args.text("path")), Effect::Update);
            plan.step(change, move |_| remote.run(&format!("run npm {verb}"), &script).map(drop));
        }
        Ok(plan)
    }
}
