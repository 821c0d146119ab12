//! From the arguments of `apt` to at most one `apt-get` operation, after an update if one is due.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};

use super::apt_get::{AptGet, UPDATE_ARGS, actions};
use super::debian_version::compare;
use super::dpkg::{self, Database, cache_times};
use super::is_removal;
use super::transaction::keep_output;
use crate::Result;
use crate::fs::operand;
use crate::remote::{Remote, Sections, script};
use crate::web::{Response, download_file, is_url};

pub(super) const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).aliases(&["package", "pkg"]),
    Arg::str("state").default("present").choices(&[
        "absent",
        "build-dep",
        "fixed",
        "latest",
        "present",
        "installed",
        "removed",
    ]),
    Arg::path("deb"),
    Arg::str("upgrade").default("no").choices(&["dist", "full", "no", "safe", "yes"]),
    Arg::bool("update_cache").aliases(&["update-cache"]),
    Arg::int("cache_valid_time").default("0"),
    Arg::int("lock_timeout").default("60"),
    Arg::bool("autoclean").default("false"),
    Arg::bool("autoremove").default("false"),
    Arg::bool("clean").default("false"),
    Arg::bool("purge").default("false"),
    Arg::bool("only_upgrade").default("false"),
    Arg::bool("install_recommends").aliases(&["install-recommends"]),
    Arg::str("default_release").aliases(&["default-release"]),
    Arg::str("dpkg_options").default("force-confdef,force-confold"),
    Arg::bool("allow_change_held_packages").default("false"),
    Arg::bool("allow_downgrade")
        .aliases(&["allow-downgrade", "allow_downgrades", "allow-downgrades"])
        .default("false"),
    Arg::bool("allow_unauthenticated").aliases(&["allow-unauthenticated"]).default("false"),
    Arg::bool("fail_on_autoremove").default("false"),
    Arg::bool("force").default("false"),
    // Either value of these two holds: only `apt-get` is ever used, and it needs nothing installed.
    Arg::bool("force_apt_get"),
    Arg::bool("auto_install_module_deps"),
    Arg::int("policy_rc_d"),
];

/// What [`probe`] found.
pub(super) struct Survey<'a> {
    pub(super) found: Sections,
    /// The files of `deb`.
    debs: Vec<String>,
    download: Option<Response<'a>>,
}

pub(super) struct Apt;

impl Module for Apt {
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.apt").args(ARGS).args(UPDATE_ARGS);
        spec.mutually_exclusive(&["name", "deb", "upgrade"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        plan(args, remote, probe(args, remote, script().var("manager", "apt"))?)
    }
}

fn names(args: &Args) -> Vec<&str> {
    args.strings("name").into_iter().map(str::trim).collect()
}

/// Ends `script` with all that [`plan`] has to know, if `$manager` is apt.
pub(super) fn probe<'a>(
    args: &'a Args,
    remote: Remote<'a>,
    mut script: Script,
) -> Result<Survey<'a>> {
    let names = names(args);
    // A first dash makes an option, and apt takes a last one to mean "remove".
    let is_odd = |name: &&&str| name.is_empty() || name.starts_with('-') || name.ends_with('-');
    if let Some(name) = names.iter().find(is_odd) {
        return Err(args.error("name", format!("`{name}` is not the name of a package")).into());
    }
    let mut debs: Vec<String> =
        args.str("deb").into_iter().flat_map(|it| it.split(',')).map(str::to_owned).collect();
    let download = args
        .str("deb")
        .filter(|it| is_url(it))
        .map(|url| download_file(remote, args, url))
        .transpose()?;
    if let Some(file) = download.as_ref().map(Response::file) {
        // apt knows a package by its extension.
        debs = vec![format!("{file}.deb")];
        script = script.then_command(["mv", &file, &debs[0]]).or_exit();
    }
    script = dpkg::look(script.then(r#"[ "$manager" = apt ] || exit 0"#), &debs, &names);
    // What does not depend on dpkg's records can be tried in the same round trip.
    if !args.is_given("deb") && (names.is_empty() || asks_apt(args)) {
        let operation = operation(args, &names, &[], &Database(&Sections::default()))?;
        if !operation.is_empty() {
            script =
                AptGet { args, remote }.then_simulate(script.then("_s simulation"), &operation);
            script = script.then("[ $? != 0 ] || _s simulated");
        }
    }
    let found = remote.ask("list the installed packages", &script.then("exit 0"))?;
    Ok(Survey { found, debs, download })
}

/// Whether it is not enough that a package is installed.
fn asks_apt(args: &Args) -> bool {
    matches!(args.text("state"), "latest" | "build-dep" | "fixed")
}

pub(super) fn plan<'a>(args: &'a Args, remote: Remote<'a>, survey: Survey<'a>) -> Result<Plan<'a>> {
    let (found, download) = (&survey.found, survey.download);
    let (apt, database, names) = (AptGet { args, remote }, Database(found), &names(args)[..]);
    let operation = operation(args, names, &survey.debs, &database)?;
    let mut plan = Plan::new();
    let (now, updated) = cache_times(found);
    if !is_removal(args) && (!names.is_empty() || operation.is_empty() && !args.is_given("deb")) {
        plan.set("cache_updated", false);
        plan.set("cache_update_time", updated);
    }

    let valid_for = args.int("cache_valid_time").unwrap_or_default();
    let is_stale = if valid_for > 0 {
        updated.saturating_add(valid_for) < now
    } else {
        args.flag("update_cache")
    };
    let cleanings: Vec<&str> =
        ["clean", "autoclean"].into_iter().filter(|name| args.flag(name)).collect();
    // Fresh lists count as a change only if they are all that the task asks for.
    let only_updates =
        names.is_empty() && operation.is_empty() && cleanings.is_empty() && !args.is_given("deb");
    let mut changed = is_stale && only_updates || args.flag("clean");
    if is_stale {
        plan.set("cache_updated", true);
        plan.step(Change::new("the package lists", Effect::Update), move |report| {
            report.changed = Some(false);
            let time = apt.update()?;
            report.set("cache_update_time", time);
            report.set("cache_updated", time != updated);
            report.changed = Some(only_updates && time != updated);
            Ok(())
        });
    }

    if !operation.is_empty() {
        let is_open =
            |name: &&&str| name.contains(">=") && !is_removal(args) && !database.has(name);
        let lowest: Vec<String> =
            names.iter().filter(is_open).map(|name| (*name).to_owned()).collect();
        let simulated = match found.get("simulation") {
            Some(output) if found.has("simulated") => Ok(actions(output)),
            _ => apt.simulate(&operation),
        };
        let actions = match simulated.and_then(|actions| reaching(&lowest, actions)) {
            Ok(actions) => actions,
            Err(failure) if !is_stale => return Err(failure),
            // The new lists may well have what the old ones lack.
            Err(_) => vec![operation.join(" ")],
        };
        changed |= !actions.is_empty();
        if is_stale || !actions.is_empty() {
            let shown = actions.iter().filter(|line| !line.starts_with("Conf "));
            let shown: String = shown.flat_map(|line| [line, "\n"]).collect();
            let change = Change::new("packages", Effect::Update).with_diff("", shown);
            plan.step(change, move |report| {
                if is_stale && !lowest.is_empty() {
                    reaching(&lowest, apt.simulate(&operation)?)?;
                }
                let _kept = download;
                perform(apt, &operation, report)
            });
        }
    }
    for cleaning in cleanings {
        plan.step(Change::new("the downloaded packages", Effect::Update), move |report| {
            let deleted = apt.run(&[cleaning.to_owned()])?.stdout_text().contains("\nDel ");
            report.changed = Some(report.changed == Some(true) || deleted || cleaning == "clean");
            Ok(())
        });
    }
    plan.report.changed = Some(changed);
    if !is_removal(args) && args.text("state") != "build-dep" {
        keep_from_autoremove(&mut plan, remote, names, &database);
    }
    Ok(plan)
}

/// Fails unless `actions` install each `name>=version` at such a version.
fn reaching(wanted: &[String], actions: Vec<String>) -> Result<Vec<String>> {
    for (name, lowest) in wanted.iter().filter_map(|wanted| wanted.split_once(">=")) {
        let bare = |name: &str| name.split(':').next().map(str::to_owned);
        let version = actions.iter().find_map(|line| {
            let (package, rest) = line.strip_prefix("Inst ")?.split_once(' ')?;
            rest.split_once('(')?.1.split(' ').next().filter(|_| bare(package) == bare(name))
        });
        if version.is_none_or(|version| compare(version, lowest).is_lt()) {
            return Err(Failure::new(format!(
                "no available installation candidate for {name}>={lowest}"
            )));
        }
    }
    Ok(actions)
}

fn perform(apt: AptGet<'_>, operation: &[String], report: &mut Report) -> Result<()> {
    report.changed = Some(false);
    let output = apt.run(operation)?;
    let stdout = output.stdout_text();
    let did_nothing = stdout.contains("\n0 upgraded, 0 newly installed, 0 to remove");
    report.changed = Some(!did_nothing || stdout.contains("\nSetting up "));
    keep_output(&output, report);
    Ok(())
}

/// A package that a task asks for may be there only as another's dependency.
fn keep_from_autoremove<'a>(
    plan: &mut Plan<'a>,
    remote: Remote<'a>,
    names: &[&str],
    database: &Database<'_>,
) {
    let bare = names.iter().filter_map(|name| name.split(['=', '>', ':']).next());
    let automatic: Vec<&str> =
        bare.filter(|name| database.has(name) && database.is_automatic(name)).collect();
    if automatic.is_empty() {
        return;
    }
    let script = Script::command(["apt-mark", "manual"]).words(automatic);
    plan.afterwards(move |report| {
        if !remote.host.run(&script)?.success() {
            report.warn("`apt-mark manual` failed, so `autoremove` may remove these packages");
        }
        Ok(())
    });
}

/// The words for `apt-get`, or none if dpkg's records show that there is nothing to do.
fn operation(
    args: &Args,
    names: &[&str],
    debs: &[String],
    database: &Database<'_>,
) -> Result<Vec<String>> {
    let with = |verb: &[&str], operands: Vec<String>| match operands[..] {
        [] if args.flag("autoremove") => vec!["autoremove".to_owned()],
        [] => Vec::new(),
        _ => verb.iter().map(|word| (*word).to_owned()).chain(operands).collect(),
    };
    let latest = args.text("state") == "latest";
    match args.text("upgrade") {
        "dist" | "full" => return Ok(vec!["dist-upgrade".into()]),
        "no" if !(latest && names == ["*"]) => {}
        _ => return Ok(vec!["upgrade".into(), "--with-new-pkgs".into()]),
    }
    if !debs.is_empty() {
        return Ok(with(&["install"], files(args, debs, database)?));
    }
    if let Some(name) = names.iter().find(|name| name.replace(">=", "").contains(['<', '>'])) {
        let problem = format!("a version is `=` or `>=`, and not as in `{name}`");
        return Err(args.error("name", problem).into());
    }
    if is_removal(args) {
        let packages = names.iter().flat_map(|name| database.matching(name));
        let packages = packages.filter(|package| package.is_removable(args.flag("purge")));
        return Ok(with(
            &["remove"],
            packages.map(|package| format!("{}:{}", package.name, package.architecture)).collect(),
        ));
    }
    let open = names.iter().filter(|name| asks_apt(args) || !database.has(name));
    let open: Vec<String> =
        open.filter_map(|name| name.split(">=").next()).map(str::to_owned).collect();
    let pins = names.iter().any(|name| name.contains('='));
    let verb: &[&str] = match args.text("state") {
        "fixed" => {
            return Ok([
                vec!["install".into(), "--fix-broken".into(), "--no-upgrade".into()],
                open,
            ]
            .concat());
        }
        "build-dep" => &["build-dep"],
        _ if args.flag("only_upgrade") => &["install", "--only-upgrade"],
        _ if latest || pins => &["install"],
        _ => &["install", "--no-upgrade"],
    };
    Ok(with(verb, open))
}

/// Those of the files in `deb` whose package is not installed.
fn files(args: &Args, debs: &[String], database: &Database<'_>) -> Result<Vec<String>> {
    if args.text("state") != "present" {
        return Err(args.error("deb", "`deb` needs `state: present`").into());
    }
    let mut files = Vec::new();
    for given in debs {
        let found = database.0.get(&format!("deb {given}")).and_then(|text| text.split_once(' '));
        let missing = || args.error("deb", format!("{given} is not a file on the host"));
        let (package, path) = found.ok_or_else(missing)?;
        files.extend((!database.has(package)).then(|| operand(path)));
    }
    Ok(files)
}
