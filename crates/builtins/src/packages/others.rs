//! The package managers that need no more than a query, an install and a remove command.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Args, Failure, Plan};
use stead_template::dict;

use super::apt::is_removal;
use crate::Result;
use crate::remote::{Remote, Sections, with_properties};

/// Prints `y` or `n` for each of the names in `$@`.
pub(super) const LOOK: &str = r#"[ "$manager" = apt ] || { _s installed; for _name do
case $manager in
apk) apk info -e "$_name" ;;
pacman) pacman -T "$_name" ;;
*) rpm -q "$_name" || rpm -q --whatprovides "$_name" ;;
esac >/dev/null 2>&1 && printf y || printf n
done; exit 0; }"#;

struct Manager {
    names: &'static [&'static str],
    refresh: &'static [&'static str],
    install: &'static [&'static str],
    remove: &'static [&'static str],
}

const MANAGERS: &[Manager] = &[
    Manager {
        names: &["dnf5", "dnf", "yum"],
        refresh: &["makecache"],
        install: &["-y", "install"],
        remove: &["-y", "remove"],
    },
    Manager {
        names: &["pacman"],
        refresh: &["-Sy"],
        install: &["-S", "--noconfirm", "--needed", "--noprogressbar"],
        remove: &["-R", "--noconfirm", "--noprogressbar"],
    },
    Manager { names: &["apk"], refresh: &["update"], install: &["add"], remove: &["del"] },
    Manager {
        names: &["zypper"],
        refresh: &["--non-interactive", "refresh"],
        install: &["--non-interactive", "install"],
        remove: &["--non-interactive", "remove"],
    },
];

pub(super) fn plan<'a>(
    args: &'a Args,
    remote: Remote<'a>,
    program: &str,
    names: &[&str],
    found: &Sections,
) -> Result<Plan<'a>> {
    let Some(manager) = MANAGERS.iter().find(|manager| manager.names.contains(&program)) else {
        return Err(Failure::new(format!("the package manager `{program}` is not supported yet")));
    };
    let is_extra = |name: &&str| {
        args.is_given(name) && !["name", "state", "update_cache", "use"].contains(name)
    };
    let latest = (args.text("state") == "latest").then_some("state: latest");
    let pattern = names.iter().copied().find(|name| name.contains(['*', '?', '@']));
    if let Some(what) = args.all().names().find(is_extra).or(latest).or(pattern) {
        return Err(args
            .error(what, format!("`{what}` with {program} is not supported yet"))
            .into());
    }
    let absent = is_removal(args);
    let installed = found.text("installed").chars().map(|answer| answer == 'y');
    let wrong = names.iter().zip(installed).filter(|(_, installed)| *installed == absent);
    let wrong: Vec<&str> = wrong.map(|(name, _)| *name).collect();

    let mut plan = Plan::new();
    let mut script = Script::default().may_leave_children();
    if wrong.is_empty() && !(names.is_empty() && args.flag("update_cache")) {
        return Ok(plan);
    }
    if args.flag("update_cache") {
        script = script.then_command([program]).words(manager.refresh).or_exit();
    }
    if !wrong.is_empty() {
        let verb = if absent { manager.remove } else { manager.install };
        script = script.then_command([program]).words(verb).words(&wrong);
    }
    let (some, none) =
        (dict! { "installed" => wrong }, dict! { "installed" => Vec::<&str>::new() });
    let (before, after) = if absent { (some, none) } else { (none, some) };
    let doing = format!("{} packages with {program}", if absent { "remove" } else { "install" });
    plan.step(
        with_properties(Change::new("packages", Effect::Update), before, after),
        move |report| {
            let output = remote.run(&doing, &script)?;
            report
                .fields
                .extend([("stdout", output.stdout_text()), ("stderr", output.stderr_text())]);
            Ok(())
        },
    );
    Ok(plan)
}
