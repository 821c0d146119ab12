//! Python programs, each in an environment of its own.

use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::config::joined;
use crate::remote::{Remote, Sections, expand, script};
use crate::words::{Words, operands};

use super::debian_version::compare;
use super::pip::{project, python};
use super::transaction::{checked, keep_output};

const ARGS: &[Arg] = &[
    Arg::str("state").default("install").choices(&[
        "absent",
        "inject",
        "install",
        "install_all",
        "latest",
        "pin",
        "present",
        "reinstall",
        "reinstall_all",
        "uninject",
        "uninstall",
        "uninstall_all",
        "unpin",
        "upgrade",
        "upgrade_all",
        "upgrade_shared",
    ]),
    Arg::str("name"),
    Arg::str("source"),
    Arg::list("inject_packages", Kind::Str),
    Arg::str("index_url"),
    Arg::str("python"),
    Arg::str("pip_args"),
    Arg::str("suffix"),
    Arg::path("spec_metadata"),
    Arg::path("executable"),
];

const FLAGS: [&str; 7] = [
    "editable",
    "force",
    "global",
    "include_injected",
    "install_apps",
    "install_deps",
    "system_site_packages",
];

/// Each option, and the commands of pipx that take it.
const OPTIONS: [(&str, &str, &str); 9] = [
    ("include_injected", "--include-injected", "upgrade upgrade-all"),
    ("index_url", "--index-url", "install install-all upgrade inject"),
    ("install_apps", "--include-apps", "inject"),
    ("install_deps", "--include-deps", "install inject"),
    ("force", "--force", "install install-all upgrade upgrade-all inject"),
    ("python", "--python", "install install-all reinstall reinstall-all"),
    ("system_site_packages", "--system-site-packages", "install install-all"),
    ("editable", "--editable", "install install-all upgrade inject"),
    ("suffix", "--suffix", "install"),
];

/// Leaves the command for pipx in `$@`.
const LOCATE: &str = r#"export USE_EMOJI=0 PIPX_USE_EMOJI=0
if [ -n "$_p" ]; then set -- "$_p"; elif _has pipx; then set -- pipx; else set -- "$python" -m pipx; fi"#;

const LIST: &str = r#"_s list; "$@" list --include-injected --json $global"#;

pub(super) struct Pipx;

impl Module for Pipx {
    fn spec(&self) -> Spec {
        Spec::new("community.general.pipx")
            .args(ARGS)
            .args(&FLAGS.map(|name| Arg::bool(name).default("false")))
            .required_if("state", "install_all", &["spec_metadata"])
            .required_if("state", "inject", &["inject_packages"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name", "source", "inject_packages", "spec_metadata"])?;
        let (remote, state, given) = (Remote::of(context)?, args.text("state"), args.text("name"));
        if given.is_empty() && !state.ends_with("_all") && state != "upgrade_shared" {
            return Err(args.error("state", format!("`state: {state}` needs `name`")).into());
        }
        let (name, versions) =
            given.split_at(given.find(['[', '<', '>', '=', '!', '~', ' ']).unwrap_or(given.len()));
        let name = format!("{name}{}", args.text("suffix"));
        let start = script()
            .var("python", python(context)?)
            .var("global", if args.flag("global") { "--global" } else { "" });
        let start = expand(start, args.text("executable")).then(LOCATE);
        let found = remote.ask(
            "ask pipx",
            &start.clone().then(r#"_s version; "$@" --version || exit"#).then(LIST),
        )?;
        let before = applications(&found, &name);
        let echoed =
            ["name", "source", "index_url", "force"].into_iter().map(|name| (name, args.get(name)));
        let mut plan = Plan::reporting(echoed.collect());
        plan.report
            .fields
            .extend(dict! { "application" => before.clone(), "version" => found.text("version") });

        let commands = commands(args, &name, versions, &before)?;
        if commands.is_empty() {
            return Ok(plan);
        }
        let lines = commands.iter().map(|words| format!("pipx {}", words.0.join(" ")));
        let change = Change::new("Python's programs", Effect::Update).with_diff("", joined(lines));
        let is_sure =
            args.flag("force") || state.starts_with("reinstall") || state == "install_all";
        plan.step(change, move |report| {
            let script = commands.iter().fold(start.clone(), |script, words| {
                script.then(r#""$@""#).words(&words.0).or_exit()
            });
            keep_output(
                &checked("run pipx", remote.host.run(&script.may_leave_children())?)?,
                report,
            );
            let after = applications(&remote.ask("ask pipx", &start.then(LIST))?, &name);
            report.changed = Some(is_sure || after != before);
            report.set("application", after);
            Ok(())
        });
        Ok(plan)
    }
}

/// The program `name`, or all if that is empty.
fn applications(found: &Sections, name: &str) -> Dict {
    let list: Value = serde_json::from_str(found.text("list")).unwrap_or(Value::None);
    let all = list.get("venvs").and_then(Value::as_dict).into_iter().flatten();
    let entries = all.filter(|(key, _)| name.is_empty() || project(&key.to_string()) == project(name)).filter_map(|(key, venv)| {
        let (main, injected) = (venv.get("metadata")?.get("main_package")?, venv.get("metadata")?.get("injected_packages")?);
        let injected: Dict = injected.as_dict()?.iter().map(|(name, package)| (name, package.get("package_version"))).collect();
        Some((key, dict! { "name" => key, "version" => main.get("package_version"), "pinned" => main.get("pinned"), "injected" => injected }))
    });
    entries.collect()
}

fn commands(args: &Args, name: &str, versions: &str, installed: &Dict) -> Result<Vec<Words>> {
    let (state, force, packages) =
        (args.text("state"), args.flag("force"), args.strings("inject_packages"));
    let field = |key: &str| installed.values().next().and_then(|application| application.get(key));
    let is_injected = |package: &&str| {
        field("injected")
            .and_then(Value::as_dict)
            .is_some_and(|all| all.names().any(|name| project(name) == project(package)))
    };
    let command = |verb: &str| {
        let options =
            OPTIONS.iter().filter(|(.., verbs)| verbs.split(' ').any(|taker| taker == verb));
        let options: Vec<(&str, &str)> =
            options.map(|(name, option, _)| (*name, *option)).collect();
        let runs_pip =
            matches!(verb, "install" | "install-all" | "upgrade" | "upgrade-shared" | "inject");
        let pip_args =
            args.str("pip_args").filter(|_| runs_pip).map(|text| format!("--pip-args={text}"));
        Words::of([verb])
            .flag("--global", args.flag("global"))
            .options(args, &options)
            .with(pip_args)
    };
    let source = args.str("source").unwrap_or(args.text("name"));
    let (verb, exists) = (state.replace('_', "-"), !installed.is_empty());
    let is_wanted =
        field("version").is_some_and(|version| satisfies(&version.to_string(), versions));
    let words = match state {
        "install" | "present" if is_wanted && !force => None,
        "install" | "present" => {
            Some(command("install").flag("--force", exists && !force).with([source]))
        }
        "latest" => {
            let install = (!exists || force).then(|| command("install").with([source]));
            return Ok(install.into_iter().chain([command("upgrade").with([name])]).collect());
        }
        "absent" | "uninstall" => exists.then(|| command("uninstall").with([name])),
        "install_all" => Some(command(&verb).with(args.str("spec_metadata"))),
        "uninstall_all" => exists.then(|| command(&verb)),
        "reinstall_all" | "upgrade_all" | "upgrade_shared" => Some(command(&verb)),
        _ if !exists => return Err(Failure::new(format!("pipx has not installed {name}"))),
        "inject"
            if !force
                && packages
                    .iter()
                    .all(|package| is_injected(package) && !package.contains(['<', '>', '='])) =>
        {
            None
        }
        "uninject" if !packages.iter().any(is_injected) => None,
        "inject" | "uninject" => Some(command(&verb).with([name]).with(&packages)),
        "pin" | "unpin" if field("pinned").is_some_and(Value::is_truthy) == (state == "pin") => {
            None
        }
        _ => Some(command(&verb).with([name])),
    };
    Ok(words.into_iter().collect())
}

/// Whether `version` is within clauses such as `>=1.2,<2`.
fn satisfies(version: &str, clauses: &str) -> bool {
    // Debian's order is Python's once a pre-release has a tilde and the trailing zeros are gone.
    let sortable = |version: &str| {
        let (release, rest) = version.split_at(
            version.find(|c: char| c.is_ascii_alphabetic() || c == '+').unwrap_or(version.len()),
        );
        let sign = if rest.is_empty() || rest.starts_with(['p', '+']) { "" } else { "~" };
        format!("{}{sign}{rest}", release.trim_end_matches('.').trim_end_matches(".0"))
    };
    let clauses = clauses.rsplit(']').next().unwrap_or_default().replace(' ', "");
    clauses.split(',').filter(|clause| !clause.is_empty()).all(|clause| {
        let bound = clause.trim_start_matches(['<', '>', '=', '!', '~']);
        let order = compare(&sortable(version), &sortable(bound));
        let starts = |prefix: &str| format!("{version}.").starts_with(prefix);
        let is_equal = bound.strip_suffix('*').map_or(order.is_eq(), starts);
        match &clause[..clause.len() - bound.len()] {
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "!=" => !is_equal,
            "~=" => order.is_ge() && starts(bound.trim_end_matches(|c| c != '.')),
            _ => is_equal,
        }
    })
}
