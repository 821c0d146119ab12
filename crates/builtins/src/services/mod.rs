//! `service`, `systemd_service` and `sysvinit`, on systemd, OpenRC or plain init scripts.

mod facts;
mod unit;

pub(crate) use facts::ServiceFacts;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Dict, dict};

use crate::Result;
use crate::remote::{Remote, script};
use crate::words::{Words, operands};
use unit::Unit;

const ARGS: &[Arg] = &[
    Arg::str("state").choices(&["reloaded", "restarted", "started", "stopped"]),
    Arg::bool("enabled"),
    Arg::bool("masked"),
    Arg::bool("daemon_reload").aliases(&["daemon-reload"]).default("false"),
    Arg::bool("daemon_reexec").aliases(&["daemon-reexec"]).default("false"),
    Arg::bool("force").default("false"),
    Arg::bool("no_block").default("false"),
    Arg::str("scope").default("system").choices(&["system", "user", "global"]),
];

const SERVICE_ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["service"]).required(),
    Arg::str("arguments").aliases(&["args"]),
    Arg::str("pattern"),
];

const SYSVINIT_ARGS: &[Arg] = &[
    ARGS[0],
    ARGS[1],
    Arg::int("sleep").default("1"),
    Arg::list("runlevels", Kind::Str),
    // Either value holds: a script is never given a terminal, and may leave processes behind.
    Arg::bool("daemonize"),
];

/// What only init scripts have a use for.
const FOR_SCRIPTS: [&str; 4] = ["arguments", "pattern", "runlevel", "sleep"];

/// `_do VERB ARGUMENTS...` acts on the service through whichever manager the host runs.
const MANAGER: &str = r#"if [ -z "$manager" ]; then
if [ -d /run/systemd/system ]; then manager=systemd; elif _has rc-service; then manager=openrc
elif [ -x "/etc/init.d/$name" ] || ! _has systemctl; then manager=sysvinit; else manager=systemd; fi
fi
[ "${scope:-system}" = system ] || export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"
_do() { case $manager:$1 in
systemd:daemon-*) systemctl "--$scope" "$1" ;;
systemd:*) systemctl "--$scope" $flags "$1" -- "$name" ;;
openrc:enable) rc-update add "$name" "${runlevel:-default}" ;;
openrc:disable) rc-update del "$name" "${runlevel:-default}" ;;
openrc:*) rc-service "$name" "$@" ;;
*:enable) { [ -n "$levels" ] || update-rc.d "$name" defaults; } && update-rc.d "$name" enable $levels ;;
*:disable) update-rc.d "$name" disable $levels ;;
*:restart) shift; _do stop "$@"; sleep "${pause:-0}"; _do start "$@" ;;
*) (cd / && "/etc/init.d/$name" "$@") ;;
esac; }"#;

/// Other managers answer in systemd's words.
const LOOK: &str = r#"_s manager; echo "$manager"
if [ "$manager" = systemd ]; then
_has systemctl || { echo 'the host has no systemctl' >&2; exit 1; }
_s status; [ "$scope" = global ] || _do show 2>&1; _s enabled; _do is-enabled 2>/dev/null
elif [ -x "/etc/init.d/$name" ]; then
_s status; echo LoadState=loaded
if [ -n "$pattern" ]; then case $(ps auxww 2>/dev/null || ps) in *"$pattern"*) ;; *) false ;; esac; else _do status "$@"; fi >/dev/null 2>&1 &&
echo ActiveState=active || echo ActiveState=inactive
_s enabled; for _level in ${levels:-'?'}; do for _link in "/etc/runlevels/${runlevel:-default}/$name" /etc/rc$_level.d/S??"$name" ''; do
[ ! -L "$_link" ] || break; done; if [ -n "$_link" ]; then echo enabled; else echo disabled; fi; done | sort -u
fi; exit 0"#;

pub(crate) struct Service;
pub(crate) struct Systemd;
pub(crate) struct Sysvinit;

impl Module for Service {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.service")
            .args(SERVICE_ARGS)
            .args(ARGS)
            .args(&[Arg::str("use").default("auto"), Arg::str("runlevel"), Arg::int("sleep")])
            .required_one_of(&["state", "enabled", "masked"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let manager = match args.text("use").rsplit('.').next().unwrap_or_default() {
            "auto" | "service" => "",
            "systemd" | "systemd_service" => "systemd",
            known @ ("openrc" | "sysvinit") => known,
            other => {
                return Err(args
                    .error("use", format!("`use: {other}` is not supported yet"))
                    .into());
            }
        };
        plan(args, Remote::of(context)?, manager)
    }
}

impl Module for Systemd {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.systemd_service")
            .also_named(&["ansible.builtin.systemd"])
            .args(&[Arg::str("name").aliases(&["service", "unit"])])
            .args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args, Remote::of(context)?, "systemd")
    }
}

impl Module for Sysvinit {
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.sysvinit").args(SERVICE_ARGS).args(SYSVINIT_ARGS);
        spec.required_one_of(&["state", "enabled"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let mut plan = plan(args, Remote::of(context)?, "sysvinit")?;
        let diff = plan.changes().next().and_then(|change| change.diff.clone()).unwrap_or_default();
        let outcome = |field: &str| dict! { "changed" => diff.after.contains(field) };
        let mut status = dict! { "enabled" => outcome("enabled") };
        status.extend(args.str("state").map(|state| (state, outcome("state"))));
        plan.report.fields = dict! { "name" => args.text("name"), "status" => status };
        Ok(plan)
    }
}

/// A script that has `_do`, and the task's arguments for an init script in `$@`.
fn driver(args: &Args, manager: &str) -> Result<Script> {
    operands(args, &["runlevel"])?;
    let levels = args.strings("runlevels");
    if let Some(level) =
        levels.iter().find(|level| level.len() != 1 || !"0123456S".contains(*level))
    {
        return Err(args.error("runlevels", format!("`{level}` is not a run level")).into());
    }
    let flags = Words::default().options(args, &[("force", "--force"), ("no_block", "--no-block")]);
    let script = ["name", "scope", "pattern", "runlevel"]
        .into_iter()
        .fold(script(), |script, name| script.var(name, args.text(name)));
    Ok(script
        .var("manager", manager)
        .var("flags", flags.0.join(" "))
        .var("levels", levels.join(" "))
        .var("pause", args.int("sleep").unwrap_or_default().to_string())
        .then(MANAGER)
        .then("set --")
        .words(Words::split(args, "arguments")?.0))
}

fn plan<'a>(args: &'a Args, remote: Remote<'a>, manager: &str) -> Result<Plan<'a>> {
    let name = args.text("name");
    let reloads = [("daemon_reload", "daemon-reload"), ("daemon_reexec", "daemon-reexec")];
    let reloads: Vec<&str> =
        reloads.iter().filter(|(arg, _)| args.flag(arg)).map(|(_, verb)| *verb).collect();
    let wants_something = ["state", "enabled", "masked"].iter().any(|arg| args.is_given(arg));
    if name.is_empty() && (wants_something || reloads.is_empty()) {
        return Err(args.error("name", "the task needs the `name` of a service").into());
    }
    if name.contains(['*', '?', '[', '\n']) || name.starts_with('-') || name.contains("..") {
        return Err(args.error("name", format!("`{name}` is not the name of one service")).into());
    }
    let base = driver(args, manager)?;
    let look = {
        let script = base.clone().then(LOOK);
        move || remote.ask(&format!("look at the service {name}"), &script)
    };

    let mut plan = Plan::reporting(dict! { "name" => args.str("name"), "status" => Dict::new() });
    let mut predicted = Ok(Vec::new());
    let mut change = Change::new(format!("service {name}"), Effect::Update);
    if !name.is_empty() {
        let found = look()?;
        if found.text("manager") != "systemd" && (args.is_given("masked") || !reloads.is_empty()) {
            return Err(Failure::new(
                "`masked` and `daemon_reload` need systemd, which the host does not run",
            ));
        }
        for unused in FOR_SCRIPTS
            .iter()
            .filter(|arg| args.is_given(arg) && found.text("manager") == "systemd")
        {
            plan.report.warn(format!("`{unused}` has no meaning for systemd"));
        }
        let unit = Unit::read(&found);
        predicted = unit.verbs(args);
        change = unit.describe(change, args, predicted.as_deref().unwrap_or_default());
        plan.set("status", unit.status);
        plan.report.fields.extend(args.bool("enabled").map(|enabled| ("enabled", enabled)));
        let state =
            args.str("state").map(|state| if state == "stopped" { state } else { "started" });
        plan.report.fields.extend(state.map(|state| ("state", state)));
    }
    if reloads.is_empty() && predicted.as_ref().is_ok_and(Vec::is_empty) {
        return Ok(plan);
    }

    // A missing service fails in the step: in check mode it may only be that an earlier task did
    // not run. A reload is no change in itself, but may alter what there is to do.
    plan.report.changed = Some(predicted.as_ref().map_or(true, |verbs| !verbs.is_empty()));
    plan.step(change, move |report| {
        report.changed = Some(false);
        let perform = |verb: &str| {
            let script =
                base.clone().var("verb", verb).then(r#"_do "$verb" "$@""#).may_leave_children();
            remote.run(format!("{verb} {name}").trim_end(), &script).map(drop)
        };
        reloads.iter().try_for_each(|verb| perform(verb))?;
        if !reloads.is_empty() && !name.is_empty() {
            let unit = Unit::read(&look()?);
            predicted = unit.verbs(args);
            report.set("status", unit.status);
        }
        for verb in predicted? {
            perform(verb).map_err(|failure| {
                failure.hint(format!("see `journalctl -u {name}` on the host"))
            })?;
            report.changed = Some(true);
        }
        Ok(())
    });
    Ok(plan)
}
