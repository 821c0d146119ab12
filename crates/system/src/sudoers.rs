//! One rule for sudo, in a file of its own.

use stead_builtins::Result;
use stead_builtins::config::{Config, joined, read_in, reading};
use stead_builtins::fs::Mode;
use stead_builtins::remote::Remote;
use stead_builtins::words::{Words, file_names, one_line, require};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    crate::STATE,
    Arg::str("user"),
    Arg::str("group"),
    Arg::list("commands", Kind::Str),
    Arg::list("defaults", Kind::Str),
    Arg::str("host").default("ALL"),
    Arg::str("runas"),
    Arg::bool("noexec").default("false"),
    Arg::bool("nopassword").default("true"),
    Arg::bool("setenv").default("false"),
    Arg::str("sudoers_path").default("/etc/sudoers.d"),
    Arg::str("validation").default("detect").choices(&["absent", "detect", "required"]),
];

const VALIDATE: &str = r#"! _has visudo || printf %s "$rule" | visudo -c -f - >&2"#;

pub(crate) struct Sudoers;

impl Module for Sudoers {
    fn spec(&self) -> Spec {
        Spec::new("community.general.sudoers")
            .args(ARGS)
            .mutually_exclusive(&["user", "group"])
            .required_if("state", "present", &["commands"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        file_names(args, &["name"])?;
        one_line(args, &["user", "group", "commands", "defaults", "host", "runas"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        let rule = (args.text("state") == "present").then(|| rule(args)).transpose()?;
        let mut probe = read_in(reading(), "f", args.text("sudoers_path"), name);
        if let Some(rule) = rule.as_ref().filter(|_| args.text("validation") != "absent") {
            if args.text("validation") == "required" {
                probe = require(probe, "visudo");
            }
            probe = probe.var("rule", rule).then(VALIDATE);
        }
        let found = remote.ask(&format!("check the sudo rule {name}"), &probe)?;
        let mut plan = Plan::new();
        if rule.is_some() && (name.contains('.') || name.ends_with('~')) {
            plan.report.warn(format!("sudo passes over `{name}`, for its dot or last `~`"));
        }
        Config::found(&found, "f")?
            .replace(rule)
            .mode(Some(Mode::Bits(0o440)))
            .plan(&mut plan, remote)?;
        Ok(plan)
    }
}

fn rule(args: &Args) -> Result<String> {
    let owner = match (args.text("user"), args.text("group")) {
        ("", "") => return Err(args.error("name", "the rule needs a `user` or a `group`").into()),
        ("", group) => format!("%{group}"),
        (user, _) => user.to_owned(),
    };
    let tags = [("noexec", "NOEXEC:"), ("nopassword", "NOPASSWD:"), ("setenv", "SETENV:")];
    let tags = Words::default().options(args, &tags).0.concat();
    let run_as = args.str("runas").map(|user| format!("({user})")).unwrap_or_default();
    let (host, commands) = (args.text("host"), args.strings("commands").join(", "));
    let defaults =
        args.strings("defaults").into_iter().map(|value| format!("Defaults:{owner} {value}"));
    Ok(joined(defaults.chain([format!("{owner} {host}={run_as}{tags} {commands}")])))
}
