//! `service` and `systemd_service`, on systemd, OpenRC or plain init scripts.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, dict};

use crate::Result;
use crate::remote::{Remote, Sections, script, with_properties};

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
    Arg::str("use").default("auto"),
    Arg::str("runlevel").default("default").unsupported(),
    Arg::str("arguments").aliases(&["args"]).default("").unsupported(),
];

/// `_do VERB` acts on the service through whichever manager the host runs.
const MANAGER: &str = r#"if [ -z "$manager" ]; then
if [ -d /run/systemd/system ]; then manager=systemd; elif _has rc-service; then manager=openrc
elif [ -x "/etc/init.d/$name" ] || ! _has systemctl; then manager=sysvinit; else manager=systemd; fi
fi
[ "$scope" = system ] || export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"
_do() { case $manager:$1 in
systemd:daemon-*) systemctl "--$scope" "$1" ;;
systemd:*) systemctl "--$scope" $flags "$1" -- "$name" ;;
openrc:enable) rc-update add "$name" default ;;
openrc:disable) rc-update -a del "$name" ;;
openrc:*) rc-service "$name" "$1" ;;
*:enable) update-rc.d "$name" defaults && update-rc.d "$name" enable ;;
*:disable) update-rc.d "$name" disable ;;
*) (cd / && "/etc/init.d/$name" "$1") ;;
esac; }"#;

/// Other managers answer in systemd's words.
const LOOK: &str = r#"_s manager; echo "$manager"
if [ "$manager" = systemd ]; then
_has systemctl || { echo 'the host has no systemctl' >&2; exit 1; }
_s status; [ "$scope" = global ] || _do show 2>&1; _s enabled; _do is-enabled 2>/dev/null
elif [ -x "/etc/init.d/$name" ]; then
_s status; echo LoadState=loaded; if _do status >/dev/null 2>&1; then echo ActiveState=active; else echo ActiveState=inactive; fi
_s enabled; for _link in /etc/runlevels/*/"$name" /etc/rc[2-5S].d/S??"$name"; do [ ! -L "$_link" ] || { echo enabled; break; }; done
fi; exit 0"#;

pub(crate) struct Service;
pub(crate) struct Systemd;

/// What the manager says of a service.
struct Unit {
    status: Dict,
    /// The answer of `systemctl is-enabled`.
    enablement: String,
}

impl Module for Service {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.service")
            .args(SERVICE_ARGS)
            .args(ARGS)
            .unsupported(&["pattern", "sleep"])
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
    let flags = [("force", "--force "), ("no_block", "--no-block")];
    let base = script()
        .var("manager", manager)
        .var("name", name)
        .var("scope", args.text("scope"))
        .var(
            "flags",
            flags
                .iter()
                .filter(|(arg, _)| args.flag(arg))
                .map(|(_, flag)| *flag)
                .collect::<String>(),
        )
        .then(MANAGER);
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
            let script: Script = base.clone().then_command(["_do", verb]).may_leave_children();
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

impl Unit {
    fn read(found: &Sections) -> Self {
        let status = found.text("status").lines().filter_map(|line| line.split_once('='));
        Self { status: status.collect(), enablement: found.text("enabled").to_owned() }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.status.get(name)?.as_str()
    }

    fn is_running(&self) -> bool {
        matches!(self.property("ActiveState"), Some("active" | "activating" | "reloading"))
    }

    fn is_masked(&self) -> bool {
        self.property("LoadState") == Some("masked") || self.enablement == "masked"
    }

    /// `None` for a unit that cannot be enabled or disabled, such as one with no `[Install]`.
    fn is_enabled(&self) -> Option<bool> {
        match self.enablement.as_str() {
            "static" | "transient" => None,
            word => Some(matches!(word, "enabled" | "generated" | "alias")),
        }
    }

    /// What has to be done, in order.
    fn verbs(&self, args: &Args) -> Result<Vec<&'static str>> {
        let mut verbs = Vec::new();
        if let Some(masked) = args.bool("masked").filter(|masked| *masked != self.is_masked()) {
            verbs.push(if masked { "mask" } else { "unmask" });
        }
        let is_loaded = self.property("LoadState").is_some_and(|state| state != "not-found");
        let exists = is_loaded || !matches!(self.enablement.as_str(), "" | "not-found");
        if !exists && (args.is_given("enabled") || args.is_given("state")) {
            let message =
                format!("Could not find the requested service {}: host", args.text("name"));
            return Err(Failure::new(message)
                .hint("check the name; a new unit file needs `daemon_reload: true`"));
        }
        if let Some(enabled) =
            args.bool("enabled").filter(|wanted| self.is_enabled() == Some(!wanted))
        {
            verbs.push(if enabled { "enable" } else { "disable" });
        }
        let stopping = self.property("ActiveState") == Some("deactivating");
        verbs.extend(match (args.str("state"), self.is_running()) {
            (Some("stopped"), running) => (running || stopping).then_some("stop"),
            (Some(_), false) => Some("start"),
            (Some("restarted"), true) => Some("restart"),
            (Some("reloaded"), true) => Some("reload"),
            _ => None,
        });
        Ok(verbs)
    }

    fn describe(&self, mut change: Change, args: &Args, verbs: &[&str]) -> Change {
        let (mut before, mut after) = (Dict::new(), Dict::new());
        for verb in verbs {
            let (name, current) = match *verb {
                "mask" | "unmask" => ("masked", self.is_masked().into()),
                "enable" | "disable" => ("enabled", self.is_enabled().into()),
                _ => (
                    "state",
                    stead_template::Value::from(if self.is_running() {
                        "started"
                    } else {
                        "stopped"
                    }),
                ),
            };
            before.insert(name, current);
            after.insert(name, args.get(name));
        }
        if verbs.iter().any(|verb| matches!(*verb, "stop" | "restart")) {
            change.effect = Effect::Disrupt;
        }
        with_properties(change, before, after)
    }
}
