//! From the arguments of `apt` to at most one `apt-get` operation, after an update if one is due.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Kind, Plan, Report, Spec};

use super::apt_get::AptGet;
use super::dpkg::{Database, cache_times};
use crate::Result;
use crate::fs::operand;
use crate::remote::{Remote, Sections};

const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).aliases(&["package", "pkg"]),
    Arg::str("state")
        .default("present")
        .choices(&["absent", "latest", "present", "installed", "removed"])
        .unsupported_choices(&["build-dep", "fixed"]),
    Arg::path("deb"),
    Arg::str("upgrade").default("no").choices(&["dist", "full", "no", "safe", "yes"]),
    Arg::bool("update_cache").aliases(&["update-cache"]),
    Arg::int("cache_valid_time").default("0"),
    Arg::int("update_cache_retries").default("5"),
    Arg::int("update_cache_retry_max_delay").default("12"),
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
    Arg::int("policy_rc_d").unsupported(),
];

pub(super) fn spec(name: &'static str) -> Spec {
    Spec::new(name).args(ARGS).mutually_exclusive(&["name", "deb", "upgrade"])
}

pub(super) fn is_removal(args: &Args) -> bool {
    matches!(args.text("state"), "absent" | "removed")
}

pub(super) fn plan<'a>(
    args: &'a Args,
    remote: Remote<'a>,
    names: &[&str],
    found: &Sections,
) -> Result<Plan<'a>> {
    let (apt, database) = (AptGet { args, remote }, Database(found));
    let operation = operation(args, names, &database)?;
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
            report.set("cache_update_time", apt.update()?);
            report.changed = Some(only_updates);
            Ok(())
        });
    }

    if !operation.is_empty() {
        let actions = match apt.simulate(&operation) {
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
            plan.step(change, move |report| perform(apt, &operation, report));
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
    if !is_removal(args) {
        keep_from_autoremove(&mut plan, remote, names, &database);
    }
    Ok(plan)
}

fn perform(apt: AptGet<'_>, operation: &[String], report: &mut Report) -> Result<()> {
    report.changed = Some(false);
    let output = apt.run(operation)?;
    let stdout = output.stdout_text();
    let did_nothing = stdout.contains("\n0 upgraded, 0 newly installed, 0 to remove");
    report.changed = Some(!did_nothing || stdout.contains("\nSetting up "));
    report.fields.extend([("stdout", stdout), ("stderr", output.stderr_text())]);
    Ok(())
}

/// A package that a task asks for may be there only as another's dependency.
fn keep_from_autoremove<'a>(
    plan: &mut Plan<'a>,
    remote: Remote<'a>,
    names: &[&str],
    database: &Database<'_>,
) {
    let bare = names.iter().filter_map(|name| name.split(['=', ':']).next());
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
fn operation(args: &Args, names: &[&str], database: &Database<'_>) -> Result<Vec<String>> {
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
    if let Some(deb) = args.str("deb") {
        let problem = match database.0.get("deb.path") {
            _ if deb.contains("://") => "`deb` with a URL is not supported yet".to_owned(),
            _ if args.text("state") != "present" => "`deb` needs `state: present`".to_owned(),
            None => format!("{deb} is not a file on the host"),
            Some(_) if database.has(database.0.text("deb")) => return Ok(Vec::new()),
            Some(path) => return Ok(vec!["install".into(), operand(path)]),
        };
        return Err(args.error("deb", problem).into());
    }
    if let Some(name) = names.iter().find(|name| name.contains(['<', '>'])) {
        return Err(args
            .error("name", format!("a range of versions, as in `{name}`, is not supported yet"))
            .into());
    }
    if is_removal(args) {
        let packages = names.iter().flat_map(|name| database.matching(name));
        let packages = packages.filter(|package| package.is_removable(args.flag("purge")));
        return Ok(with(
            &["remove"],
            packages.map(|package| format!("{}:{}", package.name, package.architecture)).collect(),
        ));
    }
    let open =
        names.iter().filter(|name| latest || !database.has(name)).map(|name| (*name).to_owned());
    let pins = names.iter().any(|name| name.contains('='));
    let verb: &[&str] = match (args.flag("only_upgrade"), latest || pins) {
        (true, _) => &["install", "--only-upgrade"],
        (false, true) => &["install"],
        (false, false) => &["install", "--no-upgrade"],
    };
    Ok(with(verb, open.collect()))
}
