//! `wait_for_connection` and `reboot`, for which a host that cannot be reached is no failure yet.

use std::time::Duration;

use stead_core::{Change, Effect};
use stead_host::{ErrorKind, Output, Script};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::dict;

use super::{after, poll, seconds, timed, waiting};
use crate::Result;
use crate::remote::{Remote, failure};

const CONNECTION_ARGS: &[Arg] = &[
    // Over SSH, Ansible too goes by the connection's own timeout.
    Arg::int("connect_timeout").default("5"),
    Arg::int("delay").default("0"),
    Arg::int("sleep").default("1"),
    Arg::int("timeout").default("600"),
];

const REBOOT_ARGS: &[Arg] = &[
    Arg::str("boot_time_command").default("cat /proc/sys/kernel/random/boot_id"),
    Arg::int("connect_timeout").aliases(&["connect_timeout_sec"]),
    Arg::str("msg").default("Reboot initiated by Ansible"),
    Arg::int("post_reboot_delay").default("0"),
    Arg::int("pre_reboot_delay").default("0"),
    Arg::str("reboot_command"),
    Arg::int("reboot_timeout").aliases(&["reboot_timeout_sec"]).default("600"),
    Arg::list("search_paths", Kind::Str).default("/sbin,/bin,/usr/sbin,/usr/bin,/usr/local/sbin"),
    Arg::str("test_command").default("whoami"),
];

/// BusyBox has no `shutdown`.
const RESTART: &str = r#"PATH=$paths:$PATH
if [ -n "$command" ]; then /bin/sh -c "$command"
elif command -v shutdown >/dev/null; then shutdown -r "+$minutes" "$message"
else reboot; fi"#;

/// For a try that has logged in, but hangs because the host is going down.
const USUAL_TRY: Duration = Duration::from_secs(30);

pub(crate) struct WaitForConnection;
pub(crate) struct Reboot;

impl Module for WaitForConnection {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.wait_for_connection").args(CONNECTION_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        Ok(waiting("a wait", move |_| {
            context.cancel().sleep(seconds(args, "delay"))?;
            let waits = (seconds(args, "timeout"), seconds(args, "sleep"));
            until(remote, &Script::new(":").timeout(USUAL_TRY), waits, "a login", |_| true)
        }))
    }
}

impl Module for Reboot {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.reboot").args(REBOOT_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        if remote.host.is_controller() {
            return Err(Failure::new(
                "`reboot` on the local connection would restart this machine",
            )
            .with("rebooted", false));
        }
        let mut plan = Plan::reporting(dict! { "rebooted" => true, "elapsed" => 0 });
        plan.step(Change::new(remote.host.name(), Effect::Disrupt), move |report| {
            report.set("rebooted", false);
            timed(report, |report| {
                let boot = restart(remote, args)?;
                report.set("rebooted", true);
                come_back(remote, args, &boot)
            })
        });
        Ok(plan)
    }
}

fn command(args: &Args, name: &str) -> Script {
    let limit = Some(seconds(args, "connect_timeout")).filter(|limit| !limit.is_zero());
    Script::command(["/bin/sh", "-c", args.text(name)]).timeout(limit.unwrap_or(USUAL_TRY))
}

/// Gives what tells this boot from the next.
fn restart(remote: Remote<'_>, args: &Args) -> Result<Vec<u8>> {
    let boot = remote.run("tell this boot from the next", &command(args, "boot_time_command"))?;
    let script = Script::new(RESTART)
        .var("paths", args.strings("search_paths").join(":"))
        .var("command", args.text("reboot_command"))
        .var("minutes", (seconds(args, "pre_reboot_delay").as_secs() / 60).to_string())
        .var("message", args.text("msg"));
    match remote.host.run(&script.may_leave_children()) {
        // A command that is killed by the shutdown that it began has worked.
        Ok(output) if output.success() || output.status > 128 => Ok(boot.stdout),
        Ok(output) => Err(failure("restart the host", &output).hint("it needs `become: true`")),
        Err(error) if error.kind == ErrorKind::Lost => Ok(boot.stdout),
        Err(error) => Err(error.into()),
    }
}

fn come_back(remote: Remote<'_>, args: &Args, boot: &[u8]) -> Result<()> {
    remote.context.cancel().sleep(seconds(args, "post_reboot_delay"))?;
    let waits = (seconds(args, "reboot_timeout"), Duration::from_secs(1));
    let is_new = |output: &Output| !output.stdout.is_empty() && output.stdout != boot;
    until(remote, &command(args, "boot_time_command"), waits, "a new boot", is_new)?;
    until(remote, &command(args, "test_command"), waits, "`test_command`", |_| true)
}

/// Runs `script`, over a new login each time, until it succeeds with an output that `is_right`.
fn until(
    remote: Remote<'_>,
    script: &Script,
    (limit, pause): (Duration, Duration),
    what: &str,
    is_right: impl Fn(&Output) -> bool,
) -> Result<()> {
    let (name, mut last) = (remote.host.name(), String::new());
    remote.context.progress(&format!("waiting for {what}"));
    let try_once = || {
        remote.context.log_out();
        last = match remote.host.run(script) {
            Ok(output) if output.success() && is_right(&output) => return Ok(true),
            Ok(output) if output.success() => "it has not restarted".to_owned(),
            Ok(output) => failure("run the command", &output).message(),
            Err(error) if error.is_host_key_refusal() => return Err(error.into()),
            Err(error) => error.diagnostic.summary().to_owned(),
        };
        Ok(false)
    };
    if poll(remote.context, after(limit), pause, try_once)? {
        return Ok(());
    }
    let seconds = limit.as_secs();
    Err(Failure::new(format!("timed out waiting for {what} on {name} after {seconds} s: {last}")))
}
