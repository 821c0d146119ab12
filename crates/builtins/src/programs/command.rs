//! `command`, `shell`, `raw` and `ping`.

use std::time::Instant;

use stead_core::{Change, Effect};
use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Value, dict};

use super::guards::{GUARD_ARGS, guards, met_guard};
use crate::Result;
use crate::remote::{Remote, Sections, expand, script, split_words};

const ARGS: &[Arg] = &[
    Arg::str("cmd").aliases(&["_raw_params"]),
    Arg::str("executable"),
    Arg::str("stdin"),
    Arg::bool("stdin_add_newline").default("true"),
    Arg::bool("strip_empty_ends").default("true"),
];

const COMMAND_ARGS: &[Arg] =
    &[Arg::list("argv", Kind::Str), Arg::bool("expand_argument_vars").default("true")];

const RAW_ARGS: &[Arg] =
    &[Arg::str("cmd").aliases(&["_raw_params"]).required(), Arg::str("executable")];

const CHDIR: &str =
    r#"case $_p in /*) ;; *) _p=./$_p ;; esac; cd -P "$_p" 2>/dev/null || { _s chdir; exit 0; }"#;

/// Tells a program that cannot be started from one that ends with 126 or 127.
const EXEC: &str = r#"_errno=2
case $1 in
*/*) [ ! -e "$1" ] || _errno=13; [ ! -f "$1" ] || [ ! -x "$1" ] || _errno= ;;
*) _rest=$PATH:; while [ -n "$_rest" ]; do
_d=${_rest%%:*}; _rest=${_rest#*:}
if [ -f "${_d:-.}/$1" ] && [ -x "${_d:-.}/$1" ]; then _errno=; break; fi
done ;;
esac
[ -z "$_errno" ] || { _s errno; echo $_errno; exit 0; }
_s rest; exec "$@""#;

pub(crate) struct Command;
pub(crate) struct Shell;
pub(crate) struct Raw;
pub(crate) struct Ping;

impl Module for Command {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.command")
            .args(ARGS)
            .args(GUARD_ARGS)
            .args(COMMAND_ARGS)
            .free_form("cmd")
            .mutually_exclusive(&["cmd", "argv"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let words = match args.str("cmd") {
            None => args.strings("argv").into_iter().map(str::to_owned).collect(),
            Some(line) => split_words(line)
                .ok_or_else(|| args.error("cmd", "the command has a quote that is not closed"))?,
        };
        if words.is_empty() {
            return Err(Failure::new("no command given").with("rc", 256));
        }
        let mut launch = starting(args);
        for word in &words {
            launch = if args.flag("expand_argument_vars") && word.contains(['$', '~']) {
                expand(launch, word).then(r#"set -- "$@" "$_p""#)
            } else {
                launch.then(r#"set -- "$@""#).words([word])
            };
        }
        let mut plan = plan_command(args, context, words.into(), launch)?;
        if args.is_given("executable") {
            plan.report.warn("`command` does not use `executable`; `shell` does");
        }
        Ok(plan)
    }
}

impl Module for Shell {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.shell").args(ARGS).args(GUARD_ARGS).free_form("cmd")
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let line = args.text("cmd");
        if line.trim().is_empty() {
            return Err(Failure::new("no command given").with("rc", 256));
        }
        let shell = args.str("executable").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh");
        let launch = starting(args).then("set --").words([shell, "-c", line]);
        plan_command(args, context, line.into(), launch)
    }
}

/// A script that is in the task's directory.
pub(super) fn starting(args: &Args) -> Script {
    match args.str("chdir").filter(|dir| !dir.is_empty()) {
        Some(dir) => expand(script(), dir).then(CHDIR),
        None => script(),
    }
}

/// `launch` leaves the program and its arguments in `$@`.
fn plan_command<'a>(
    args: &'a Args,
    context: &'a dyn Context,
    shown: Value,
    launch: Script,
) -> Result<Plan<'a>> {
    let remote = Remote::of(context)?;
    let change = |effect| Change::new("a command", effect);
    let mut plan = Plan::reporting(dict! {
        "cmd" => shown, "rc" => 0, "stdout" => "", "stderr" => "",
        "start" => Value::None, "end" => Value::None, "delta" => Value::None,
        "msg" => "Command would have run if not in check mode",
    });
    if let Some((path, state)) = met_guard(remote, args)? {
        plan.set("msg", format!("Did not run command since '{path}' {state}"));
        plan.set("stdout", format!("skipped, since {path} {state}"));
        return Ok(plan);
    }
    // A guard tells check mode whether the command would run, and so whether it changes anything.
    let effect = if guards(args).is_empty() { Effect::Opaque } else { Effect::Update };
    plan.step(change(effect), move |report| {
        run(args, remote, &launch.then(EXEC).users_own(), report)
    });
    Ok(plan)
}

pub(super) struct Stopwatch(jiff::ZonedDateTime, Instant);

impl Stopwatch {
    pub(super) fn start() -> Self {
        Self(jiff::ZonedDateTime::now(), Instant::now())
    }

    pub(super) fn report(&self, report: &mut Report) {
        for (name, time) in [("start", &self.0), ("end", &jiff::ZonedDateTime::now())] {
            report.set(name, time.strftime("%Y-%m-%d %H:%M:%S.%6f").to_string());
        }
        let elapsed = self.1.elapsed();
        let (seconds, micros) = (elapsed.as_secs(), elapsed.subsec_micros());
        let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
        report.set("delta", format!("{hours}:{minutes:02}:{:02}.{micros:06}", seconds % 60));
    }
}

fn run(args: &Args, remote: Remote<'_>, script: &Script, report: &mut Report) -> Result<()> {
    let stdin = args.str("stdin").filter(|text| !text.is_empty());
    let stdin = stdin
        .map(|text| format!("{text}{}", if args.flag("stdin_add_newline") { "\n" } else { "" }));
    let input = stdin.as_ref().map_or(Input::None, |text| Input::Bytes(text.as_bytes()));
    let watch = Stopwatch::start();
    let output = remote.host.run_with(script, input)?;

    let found = Sections::parse(&output.stdout);
    report.changed = Some(found.rest.is_some());
    let Some(stdout) = &found.rest else {
        report.fields.remove("rc");
        return Err(match found.text("errno").parse::<i32>() {
            Ok(errno) => Failure::new("Error executing command.").with("rc", errno).hint(match errno {
                2 => "the program was not found; pipes, `cd` and the like need the `shell` module",
                _ => "the file is not executable",
            }),
            Err(_) => Failure::new("Unable to change directory before execution.")
                .hint(format!("check that {} exists on the host", args.text("chdir"))),
        });
    };
    for (name, bytes) in [("stdout", stdout), ("stderr", &output.stderr)] {
        let text = String::from_utf8_lossy(bytes);
        let strip = args.flag("strip_empty_ends");
        report.set(name, if strip { text.trim_end_matches(['\r', '\n']) } else { &text });
    }
    watch.report(report);
    report.fields.extend(dict! { "rc" => output.status, "msg" => "" });
    if output.success() {
        Ok(())
    } else {
        Err(Failure::new("The command exited with a non-zero return code."))
    }
}

impl Module for Raw {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.raw").args(RAW_ARGS).free_form("cmd")
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        // Over ssh and without become, Ansible's `raw` is read by the user's login shell.
        let script = Script::new(
            r#"[ -n "$_shell" ] || [ -z "$SSH_CONNECTION" ] || [ -n "$SUDO_USER" ] || _shell=$SHELL
            exec "${_shell:-/bin/sh}" -c "$_line""#,
        );
        let script = script.var("_shell", args.text("executable")).var("_line", args.text("cmd"));
        let host = context.host()?;
        let mut plan = Plan::new();
        plan.step(Change::new("a command", Effect::Opaque), move |report| {
            let output = host.run(&script.users_own())?;
            report.set("rc", output.status);
            report
                .fields
                .extend([("stdout", output.stdout_text()), ("stderr", output.stderr_text())]);
            if output.success() { Ok(()) } else { Err(Failure::new("non-zero return code")) }
        });
        Ok(plan)
    }
}

impl Module for Ping {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.ping").args(&[Arg::str("data").default("pong")])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        Remote::of(context)?.run("run a shell", &Script::new(":"))?;
        match args.text("data") {
            "crash" => Err(Failure::new("Task failed: Module failed: boom")),
            data => Ok(Plan::reporting(dict! { "ping" => data })),
        }
    }
}
