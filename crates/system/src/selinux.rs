//! SELinux's mode, policy and booleans.

use stead_builtins::Result;
use stead_builtins::config::{Config, read, reading, with_line};
use stead_builtins::remote::{Remote, Sections, script, switch};
use stead_builtins::words::{Words, one_line, operands};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::dict;

const ARGS: &[Arg] = &[
    Arg::str("state").required().choices(&["disabled", "enforcing", "permissive"]),
    Arg::str("policy"),
    Arg::str("configfile").aliases(&["conf", "file"]).default("/etc/selinux/config"),
    Arg::bool("update_kernel_param").default("false"),
];

const BOOLEAN_ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::bool("state").required(),
    Arg::bool("persistent").default("false"),
    Arg::bool("ignore_selinux_state").default("false"),
];

const MODE: &str = "_s mode; getenforce 2>/dev/null || echo Disabled";

const LOOK: &str = r#"[ ! -e "/etc/selinux/$policy/policy" ] || _s installed
[ -z "$kernel" ] || { _s kernels; grubby --info=ALL; }"#;

/// What was set for good is in the policy's store. `semanage` also knows the policy's defaults,
/// but is slow and often not installed.
const BOOLEAN: &str = r#"_s active; getsebool "$name" 2>/dev/null
[ -n "$persistent" ] || exit 0
_type=$(sed -n 's/^SELINUXTYPE=//p' /etc/selinux/config)
_s stored; grep -hxF -e "$name=0" -e "$name=1" "/var/lib/selinux/$_type/active/booleans.local" 2>/dev/null ||
{ _s defaults; semanage boolean -l 2>/dev/null; }; exit 0"#;

pub(crate) struct Selinux;
pub(crate) struct Boolean;

impl Module for Selinux {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.selinux")
            .args(ARGS)
            .required_if("state", "enforcing", &["policy"])
            .required_if("state", "permissive", &["policy"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        one_line(args, &["policy"])?;
        let (remote, state, path) =
            (Remote::of(context)?, args.text("state"), args.text("configfile"));
        let probe = read(reading(), "f", path)
            .var("policy", args.text("policy"))
            .var("kernel", switch(args.flag("update_kernel_param")));
        let found = remote.ask("read the state of SELinux", &probe.then(MODE).then(LOOK))?;
        let file = Config::found(&found, "f")?;
        if !file.exists() {
            return Err(Failure::new(format!("Unable to find file {path}"))
                .hint("install an SELinux policy"));
        }
        let stored = |key: &str| {
            file.text().lines().find_map(|line| line.strip_prefix(key)).unwrap_or("None").trim()
        };
        let (old_state, old_policy) = (stored("SELINUX="), stored("SELINUXTYPE="));
        let policy = args.str("policy").filter(|policy| !policy.is_empty()).unwrap_or(old_policy);
        let running = found.text("mode").to_lowercase();
        let needs_reboot = (running == "disabled") != (state == "disabled");
        let mut plan = Plan::reporting(dict! {
            "configfile" => path, "policy" => policy, "state" => state, "reboot_required" => needs_reboot,
        });
        let (mut messages, mut lines) = (Vec::new(), Vec::new());
        if policy != old_policy {
            if !found.has("installed") {
                return Err(args
                    .error("policy", format!("there is no policy `{policy}` in /etc/selinux"))
                    .into());
            }
            messages.push(format!(
                "SELinux policy configuration in '{path}' changed from '{old_policy}' to '{policy}'"
            ));
            lines.push(("SELINUXTYPE=", policy.to_owned()));
        }
        if needs_reboot {
            plan.report.warn(format!("SELinux is {state} only after a reboot"));
        }
        if running != "disabled" && (running == "enforcing") != (state == "enforcing") {
            Words::of(["setenforce", if state == "enforcing" { "1" } else { "0" }])
                .shown_step(&mut plan, remote, "SELinux");
            messages.extend(
                (!needs_reboot)
                    .then(|| format!("SELinux state changed from '{running}' to '{state}'")),
            );
        }
        if state != old_state {
            messages.push(format!("Config SELinux state changed from '{old_state}' to '{state}'"));
            lines.push(("SELINUX=", state.to_owned()));
        }
        let edit = file.edit(move |text| {
            lines.iter().fold(text.to_owned(), |text, (key, value)| {
                with_line(&text, |line| line.starts_with(key), Some(&format!("{key}{value}")))
            })
        });
        edit.plan(&mut plan, remote)?;
        messages.extend(plan_kernels(&mut plan, remote, &found, state != "disabled"));
        plan.set("msg", messages.join(", "));
        Ok(plan)
    }
}

/// Gives the message, if the command line of a kernel has to change.
fn plan_kernels<'a>(
    plan: &mut Plan<'a>,
    remote: Remote<'a>,
    found: &Sections,
    enabled: bool,
) -> Option<String> {
    let kernels = found.text("kernels").lines().filter_map(|line| line.strip_prefix("args="));
    let states: Vec<bool> =
        kernels.map(|line| !line.split([' ', '"']).any(|word| word == "selinux=0")).collect();
    states.contains(&!enabled).then(|| {
        let (option, before, after) = if enabled {
            ("--remove-args", "disabled", "enabled")
        } else {
            ("--args", "enabled", "disabled")
        };
        Words::of(["grubby", "--update-kernel=ALL", option, "selinux=0"]).shown_step(
            plan,
            remote,
            "the kernels",
        );
        let before = if states.contains(&enabled) { "<inconsistent>" } else { before };
        format!("Kernel SELinux state changed from '{before}' to '{after}'")
    })
}

impl Module for Boolean {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.seboolean").args(BOOLEAN_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name"])?;
        let (remote, name, persistent) =
            (Remote::of(context)?, args.text("name"), args.flag("persistent"));
        let probe = script().var("name", name).var("persistent", switch(persistent));
        let found =
            remote.ask(&format!("read the boolean {name}"), &probe.then(MODE).then(BOOLEAN))?;
        let is_off = found.text("mode") == "Disabled";
        if is_off && !args.flag("ignore_selinux_state") {
            return Err(Failure::new("SELinux is disabled on this host."));
        }
        let current = if persistent {
            let listed =
                found.text("defaults").lines().find(|line| line.split(' ').next() == Some(name));
            let default = listed
                .and_then(|line| line.split([',', ')']).nth(1))
                .map(|word| word.trim() == "on");
            found.text("stored").rsplit_once('=').map(|(_, value)| value == "1").or(default)
        } else {
            found.text("active").rsplit_once("--> ").map(|(_, value)| value == "on")
        };
        let echoed = ["name", "persistent", "state"].into_iter().map(|name| (name, args.get(name)));
        let mut plan = Plan::reporting(echoed.collect());
        if current != args.bool("state") && (persistent || !is_off) {
            let words = Words::of(["setsebool"]).flag("-P", persistent).flag("-N", is_off);
            words
                .with([name, if args.flag("state") { "on" } else { "off" }])
                .shown_step(&mut plan, remote, name);
        }
        Ok(plan)
    }
}
