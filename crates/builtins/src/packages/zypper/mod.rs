//! `zypper`: what is installed settles plain names, and a dry run all others.

mod repository;
mod xml;

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::dict;

pub(super) use self::repository::ZypperRepository;
use self::xml::{attribute, elements, unescaped};
use crate::Result;
use crate::program::{Ran, Shell, script, settle};
use crate::remote::{Remote, Sections};
use crate::words::Words;

pub(super) const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).aliases(&["pkg"]).required(),
    Arg::str("state").default("present").choices(&[
        "absent",
        "installed",
        "latest",
        "present",
        "removed",
        "dist-upgrade",
    ]),
    Arg::str("type").default("package").choices(&[
        "package",
        "patch",
        "pattern",
        "product",
        "srcpackage",
        "application",
    ]),
    Arg::bool("update_cache").aliases(&["refresh"]).default("false"),
    Arg::bool("disable_gpg_check").default("false"),
    Arg::bool("auto_import_keys").default("false"),
    Arg::bool("disable_recommends").default("true"),
    Arg::bool("install_recommends"),
    Arg::bool("force").default("false"),
    Arg::bool("force_resolution").default("false"),
    Arg::bool("oldpackage").default("false"),
    Arg::bool("allow_vendor_change").default("false"),
    Arg::bool("replacefiles").default("false"),
    Arg::bool("clean_deps").default("false"),
    Arg::bool("quiet").default("true"),
    Arg::bool("skip_post_errors").default("false"),
    // A failure is always told by zypper's messages.
    Arg::bool("simple_errors"),
    Arg::str("extra_args"),
    Arg::str("extra_args_precommand"),
];

const START: &str = r"_need zypper
[ ! -e /usr/sbin/transactional-update ] || [ -w /usr ] || _die 'a transactional system is not supported yet'
set -- zypper --non-interactive --xmlout";

pub(super) struct Zypper;

impl Module for Zypper {
    fn spec(&self) -> Spec {
        Spec::new("community.general.zypper")
            .args(ARGS)
            .mutually_exclusive(&["disable_recommends", "install_recommends"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args, Remote::of(context)?)
    }
}

pub(super) fn plan<'a>(args: &Args, remote: Remote<'a>) -> Result<Plan<'a>> {
    let state = args.text("state");
    let mut names = args.strings("name");
    names.retain(|name| !name.is_empty());
    let verb = match state {
        "latest" | "dist-upgrade" if names == ["*"] && args.text("type") == "patch" => "patch",
        "latest" if names == ["*"] => "update",
        "dist-upgrade" if names == ["*"] => state,
        "dist-upgrade" => {
            return Err(args.error("name", r#"`dist-upgrade` takes only `name: "*"`"#).into());
        }
        "absent" | "removed" => "remove",
        _ => "install",
    };
    let mut plan = Plan::reporting(dict! {
        "name" => names.clone(), "state" => state, "update_cache" => args.flag("update_cache"), "rc" => 0, "reboot_required" => false,
    });
    let program = script()
        .then(START)
        .push_if(args.flag("quiet"), "--quiet")
        .push(args.text("extra_args_precommand").split_whitespace())
        .push_if(args.flag("disable_gpg_check"), "--no-gpg-checks")
        .push_if(args.flag("auto_import_keys"), "--gpg-auto-import-keys");
    let is_named = matches!(verb, "install" | "remove");
    if is_named && state != "latest" && !names.is_empty() {
        names = unsettled(args, remote, &program, names, verb == "install")?;
    }
    let refresh = args
        .flag("update_cache")
        .then(|| program.clone().then(r#"_try zypper "$@" refresh; exit 0"#));
    let is_settled = is_named && names.is_empty();
    names.retain(|_| is_named);
    let (command, names) = (command(program, args, verb, &names), Words::of(names).0);
    let zypper = Runner {
        remote,
        refresh,
        command,
        names,
        skips_post_errors: args.flag("skip_post_errors"),
    };
    if is_settled {
        plan.afterwards(move |_| zypper.refresh());
        return Ok(plan);
    }

    // A package that is unknown now may come with the refresh, or with an earlier task's repository.
    let foreseen = zypper
        .outcome(&zypper.run(&["--dry-run"])?)
        .unwrap_or_else(|_| zypper.names.join("\n") + "\n");
    let change = (!foreseen.is_empty()).then(|| {
        Change::new(args.strings("name").join(", "), Effect::Update).with_diff("", foreseen)
    });
    if change.is_some() || zypper.refresh.is_some() {
        settle(&mut plan, change, move |report| zypper.carry_out(report));
    }
    Ok(plan)
}

/// Leaves out the plain names that are as they should be.
fn unsettled<'n>(
    args: &Args,
    remote: Remote<'_>,
    program: &Script,
    mut names: Vec<&'n str>,
    installs: bool,
) -> Result<Vec<&'n str>> {
    let is_plain = |name: &str| {
        !name.starts_with(['+', '-', '~']) && !name.contains(['<', '=', '>', '*', '?', '/'])
    };
    let search = program
        .clone()
        .push([
            "--disable-repositories",
            "search",
            "--type",
            args.text("type"),
            "--match-exact",
            "--details",
            "--installed-only",
            "--",
        ])
        .push(names.iter().filter(|name| is_plain(name)))
        .then(r#"_s found; "$@" || [ $? = 104 ]"#);
    let found = remote.ask("ask zypper", &search)?;
    let installed: Vec<String> = elements(found.text("found"), "solvable")
        .iter()
        .filter_map(|package| attribute(package, "name"))
        .collect();
    names.retain(|name| !is_plain(name) || installed.iter().any(|other| other == name) != installs);
    Ok(names)
}

fn command(program: Script, args: &Args, verb: &str, names: &[&str]) -> Script {
    let typed = Some(args.text("type")).filter(|_| !matches!(verb, "patch" | "dist-upgrade"));
    let mut script = program.push([verb]).push_option("--type", typed);
    if verb == "remove" {
        script = script.push_if(args.flag("clean_deps"), "--clean-deps");
    } else {
        let switches = ["force", "force_resolution", "replacefiles", "allow_vendor_change"]
            .into_iter()
            .filter(|name| args.flag(name));
        script = script
            .push(["--auto-agree-with-licenses"])
            .push_if(args.flag("install_recommends"), "--recommends")
            .push_if(
                !args.bool("install_recommends").unwrap_or(!args.flag("disable_recommends")),
                "--no-recommends",
            )
            .push_if(
                args.flag("oldpackage") || names.iter().any(|name| name.contains(['<', '=', '>'])),
                "--oldpackage",
            )
            .push(switches.map(|name| format!("--{}", name.replace('_', "-"))));
    }
    script.push(args.text("extra_args").split_whitespace())
}

struct Runner<'a> {
    remote: Remote<'a>,
    refresh: Option<Script>,
    command: Script,
    names: Vec<String>,
    skips_post_errors: bool,
}

impl Runner<'_> {
    fn refresh(&self) -> Result<()> {
        let Some(script) = &self.refresh else { return Ok(()) };
        self.outcome(&self.remote.ask("run zypper", script)?).map(drop)
    }

    fn run(&self, extra: &[&str]) -> Result<Sections> {
        let script = self
            .command
            .clone()
            .push(extra)
            .push_if(!self.names.is_empty(), "--")
            .push(&self.names);
        self.remote
            .ask("run zypper", &script.then(r#"_try zypper "$@"; exit 0"#).may_leave_children())
    }

    /// Whether it changed anything.
    fn carry_out(&self, report: &mut Report) -> Result<bool> {
        self.refresh()?;
        let mut found = self.run(&[])?;
        let changed = !self.outcome(&found)?.is_empty();
        // 103: zypper has updated itself first.
        if matches!(found.text("zypper.rc"), "103" | "107") {
            found = self.run(&[])?;
            self.outcome(&found)?;
        }
        let ran = Ran::read(&found, "zypper").unwrap_or_default();
        report.fields.extend(dict! {
            "rc" => ran.status, "stdout" => ran.stdout, "stderr" => ran.stderr,
            "reboot_required" => ran.status == 102,
        });
        Ok(changed)
    }

    /// The packages that a run touched, a line each. 107 is for a package's script that failed.
    fn outcome(&self, found: &Sections) -> Result<String> {
        let ran = Ran::read(found, "zypper").unwrap_or_default();
        if matches!(ran.status, 0 | 102 | 103) || ran.status == 107 && self.skips_post_errors {
            return Ok(elements(ran.stdout, "solvable")
                .iter()
                .filter_map(|package| Some(attribute(package, "name")? + "\n"))
                .collect());
        }
        let messages = elements(ran.stdout, "message")
            .into_iter()
            .filter_map(|message| message.split_once('>')?.1.split('<').next());
        let said = messages.map(unescaped).collect::<Vec<_>>().join("\n");
        Err(Failure::new(format!("zypper failed: {said}"))
            .with("rc", ran.status)
            .with("stdout", ran.stdout)
            .with("stderr", ran.stderr))
    }
}
