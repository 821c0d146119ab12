//! `wait_for`. Each try is one script, so ports and files are those that the host sees.

use std::time::{Duration, Instant};

use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::regex::{Flags, Regex};
use stead_template::{Dict, List, dict};

use super::{after, drained, poll, seconds, waiting};
use crate::Result;
use crate::fs::{Look, look, looking};
use crate::remote::{Remote, script};
use crate::words::operands;

const ARGS: &[Arg] = &[
    Arg::list("active_connection_states", Kind::Str)
        .default("ESTABLISHED,FIN_WAIT1,FIN_WAIT2,SYN_RECV,SYN_SENT,TIME_WAIT")
        .choices(&drained::STATES),
    Arg::int("connect_timeout").default("5"),
    Arg::int("delay").default("0"),
    Arg::list("exclude_hosts", Kind::Str),
    Arg::str("host").default("127.0.0.1"),
    Arg::str("msg"),
    Arg::path("path"),
    Arg::int("port"),
    Arg::str("search_regex"),
    Arg::int("sleep").default("1"),
    Arg::str("state")
        .default("started")
        .choices(&["absent", "drained", "present", "started", "stopped"]),
    Arg::int("timeout").default("300"),
];

/// If the port is open, prints the section `rest` with what it says within `$listen` seconds.
const CONNECT: &str = r#"_within() {
_limit=$1; shift; "$@" </dev/null & _job=$!
(sleep "$_limit" && kill $_job) >/dev/null 2>&1 & _watch=$!
wait $_job; _rc=$?; kill $_watch; return $_rc
}
_has bash || _has nc || { echo 'the host has neither bash nor nc' >&2; exit 1; }
exec 2>/dev/null
if _has bash; then
_within "$patience" bash -c ': <"/dev/tcp/$0/$1"' "$server" "$port" || exit 0
_s rest; [ -z "$listen" ] || _within "$listen" bash -c 'exec cat <"/dev/tcp/$0/$1"' "$server" "$port" | head -c 1000000
else
nc -z -w "$patience" "$server" "$port" || nc -w "$patience" "$server" "$port" -e true || exit 0
_s rest; [ -z "$listen" ] || sleep "$listen" | nc -w 1 "$server" "$port" | head -c 1000000
fi; exit 0"#;

/// The end of a file is where a line that is awaited appears.
const TAIL: &str = r#"[ ! -f "$f" ] || [ ! -r "$f" ] || { _s rest; tail -c 33554432 "$f" 2>/dev/null || cat "$f"; }"#;

pub(crate) struct WaitFor;

struct Wait<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    pattern: Option<Regex>,
    /// Whether it waits for the port or the file to be there.
    is_for_presence: bool,
}

impl Module for WaitFor {
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.wait_for").args(ARGS);
        spec.mutually_exclusive(&["port", "path"]).required_if("state", "drained", &["port"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let state = args.text("state");
        if args.is_given("path") && state == "stopped" {
            return Err(args.error("state", "for a path, the state is `absent`").into());
        }
        if args.is_given("exclude_hosts") && state != "drained" {
            return Err(args
                .error("exclude_hosts", "`exclude_hosts` needs `state: drained`")
                .into());
        }
        operands(args, &["host", "exclude_hosts"])?;
        let flags = Flags { multiline: true, ..Flags::default() };
        let wait = Wait {
            args,
            remote: Remote::of(context)?,
            pattern: crate::text::pattern(args, "search_regex", flags)?,
            is_for_presence: matches!(state, "started" | "present"),
        };
        Ok(waiting("a wait", move |report| wait.run(report)))
    }
}

impl Wait<'_> {
    fn run(&self, report: &mut Report) -> Result<()> {
        let (args, context) = (self.args, self.remote.context);
        let deadline = after(seconds(args, "timeout"));
        report.fields.extend(dict! {
            "state" => args.text("state"), "port" => args.int("port"), "path" => args.str("path"),
            "search_regex" => args.str("search_regex"),
            "match_groups" => List::new(), "match_groupdict" => Dict::new(),
        });
        context.cancel().sleep(seconds(args, "delay"))?;
        let (pause, mut listen) = (seconds(args, "sleep"), Duration::from_millis(125));
        let (what, is_done) = match (args.str("path"), args.int("port").filter(|port| *port != 0)) {
            (Some(path), _) => (
                format!("file {path}"),
                poll(context, deadline, pause, || self.file(path, report))?,
            ),
            (None, None) => return Ok(context.cancel().sleep(seconds(args, "timeout"))?),
            (None, Some(port)) => {
                let what = format!("{}:{port}", args.text("host"));
                context.progress(&format!("waiting for {what}"));
                let try_once = || {
                    listen = (listen * 2).min(deadline.saturating_duration_since(Instant::now()));
                    self.port(port, listen)
                };
                (what, poll(context, deadline, pause, try_once)?)
            }
        };
        if is_done {
            return Ok(());
        }
        let awaited = match (args.text("state"), args.str("search_regex")) {
            ("drained", _) => format!("{what} to drain"),
            ("absent" | "stopped", _) => format!("{what} to be gone"),
            (_, Some(text)) => format!("search string {text} in {what}"),
            (_, None) => what,
        };
        let timeout = format!("Timeout when waiting for {awaited}");
        Err(Failure::new(args.str("msg").unwrap_or(&timeout)))
    }

    fn file(&self, path: &str, report: &mut Report) -> Result<bool> {
        let pattern = self.pattern.as_ref().filter(|_| self.is_for_presence);
        let probe = look(looking(), "f", path).then(if pattern.is_some() { TAIL } else { "" });
        let found = self.remote.ask(&format!("look at {path}"), &probe)?;
        let look = Look::read(&found, "f")?;
        let is_there = look.followed().entry.is_some();
        report.set("path", &look.path);
        if self.is_for_presence {
            look.describe(report);
        }
        let Some(pattern) = pattern else { return Ok(is_there == self.is_for_presence) };
        let text = String::from_utf8_lossy(found.rest.as_deref().unwrap_or_default());
        let Some(matched) = pattern.search(&text)?.filter(|_| is_there) else { return Ok(false) };
        report.set("match_groups", matched.groups().collect::<List>());
        report.set("match_groupdict", matched.named_groups().collect::<Dict>());
        Ok(true)
    }

    /// A port that is slow to speak is listened to for longer each time.
    fn port(&self, port: i64, listen: Duration) -> Result<bool> {
        let args = self.args;
        if args.text("state") == "drained" {
            return drained::is_drained(self.remote, args, port);
        }
        let pattern = self.pattern.as_ref().filter(|_| self.is_for_presence);
        let probe = script()
            .var("server", args.text("host"))
            .var("port", port.to_string())
            .var("patience", seconds(args, "connect_timeout").as_secs().max(1).to_string())
            .var(
                "listen",
                pattern.map(|_| format!("{:.2}", listen.as_secs_f64())).unwrap_or_default(),
            )
            .then(CONNECT);
        match (self.remote.ask("try the port", &probe.interruptible())?.rest, pattern) {
            (Some(said), Some(pattern)) => Ok(pattern.is_found(&String::from_utf8_lossy(&said))?),
            (said, _) => Ok(said.is_some() == self.is_for_presence),
        }
    }
}
