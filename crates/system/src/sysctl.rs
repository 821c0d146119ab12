//! A kernel parameter, in a file and in the running kernel.

use stead_builtins::Result;
use stead_builtins::config::{Config, read, reading, with_line};
use stead_builtins::remote::{Remote, failure};
use stead_builtins::words::{Words, operands, require};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};

const ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["key"]).required(),
    Arg::str("value").aliases(&["val"]),
    crate::STATE,
    Arg::bool("reload").default("true"),
    Arg::bool("sysctl_set").default("false"),
    Arg::bool("ignoreerrors").default("false"),
    Arg::path("sysctl_file").default("/etc/sysctl.conf"),
];

const LOOK: &str = r#"_s running; sysctl -e -n "$name" 2>/dev/null; exit 0"#;

pub(crate) struct Sysctl;

impl Module for Sysctl {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.sysctl").args(ARGS).required_if("state", "present", &["value"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name").trim());
        if name.contains('=') || name.starts_with(['#', ';']) {
            return Err(args.error("name", format!("`{name}` is not a kernel parameter")).into());
        }
        let wanted = wanted(args)?;
        let probe = read(require(reading(), "sysctl"), "f", args.text("sysctl_file"));
        let found = remote.ask(&format!("read {name}"), &probe.var("name", name).then(LOOK))?;
        let (file, running) = (Config::found(&found, "f")?, found.text("running"));
        let stale = wanted.filter(|value| !value.split_whitespace().eq(running.split_whitespace()));

        let mut plan = Plan::new();
        let sysctl = || Words::of(["sysctl"]).flag("-e", args.flag("ignoreerrors"));
        if let Some(value) = stale.filter(|_| args.flag("sysctl_set")) {
            let change = Change::new(name, Effect::Update)
                .with_diff(format!("{running}\n"), format!("{value}\n"));
            let words = sysctl().with(["-w", &format!("{name}={value}")]);
            plan.step(change, move |_| set(remote, &format!("set {name}"), &words));
        }
        let mut edited = false;
        if file.text().lines().rev().find_map(|line| value_in(line, name)) != wanted {
            let line = wanted.map(|value| format!("{name}={value}"));
            let is_old = move |line: &str| value_in(line, name).is_some();
            let edit = file.edit(move |text| with_line(text, is_old, line.as_deref()));
            edited = edit.plan(&mut plan, remote)?;
        }
        if args.flag("reload") && (edited || stale.is_some()) {
            let words = sysctl().with(["-p", &stead_builtins::fs::operand(file.path())]);
            let change = Change::new("the kernel's parameters", Effect::Update);
            plan.step(change, move |_| set(remote, &format!("load {}", file.path()), &words));
        }
        Ok(plan)
    }
}

/// `None` if the parameter is to go.
fn wanted(args: &Args) -> Result<Option<&str>> {
    let value = args.text("value").trim();
    Ok(match value.to_lowercase().as_str() {
        _ if args.text("state") == "absent" => None,
        "y" | "yes" | "on" | "true" | "t" => Some("1"),
        "n" | "no" | "off" | "false" | "f" => Some("0"),
        _ if value.is_empty() || value.contains(['\n', '\r']) => {
            return Err(args.error("value", "`value` must be one line that is not blank").into());
        }
        _ => Some(value),
    })
}

fn value_in<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_once('=').filter(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

/// Some versions of `sysctl` exit with 0 after the kernel has refused a value.
fn set(remote: Remote<'_>, doing: &str, words: &Words) -> Result<()> {
    let output = remote.run(doing, &Script::command(&words.0))?;
    let is_refusal = |line: &str| {
        line.starts_with("sysctl: setting key")
            && (line.ends_with("Invalid argument") || line.ends_with("Read-only file system"))
    };
    if output.stderr_text().lines().any(is_refusal) { Err(failure(doing, &output)) } else { Ok(()) }
}
