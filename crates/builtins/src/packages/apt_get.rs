//! Running `apt-get`, which at a guest's first boot means waiting for cloud-init's own run.

use std::time::{Duration, Instant};

use stead_host::{Output, Script};
use stead_module::{Arg, Args, Failure};

use super::dpkg::{CACHE_TIME, cache_times};
use crate::Result;
use crate::remote::{Remote, Sections, failure, script};
use crate::words::Words;

pub(super) const UPDATE_ARGS: &[Arg] = &[
    Arg::int("update_cache_retries").default("5"),
    Arg::int("update_cache_retry_max_delay").default("12"),
];

/// The seconds to wait for a lock in a module that has no `lock_timeout`.
const USUAL_PATIENCE: u64 = 60;

/// Puts a `policy-rc.d` that answers `$policy` in place until the script ends. One that a killed
/// run left behind is known by its second line.
const POLICY: &str = r#"_rc=/usr/sbin/policy-rc.d; _mark='# for one run of apt-get'
if [ -e $_rc ] && ! grep -qx "$_mark" $_rc; then mv $_rc $_rc.kept || exit; fi
trap 'rm -f $_rc; [ ! -e $_rc.kept ] || mv $_rc.kept $_rc' EXIT; trap 'exit 1' HUP INT TERM
printf '#!/bin/sh\n%s\nexit %s\n' "$_mark" "$policy" >$_rc && chmod 755 $_rc || exit"#;

/// What apt and dpkg say when they have done nothing because a lock is taken.
const BUSY: [&str; 2] = ["Could not get lock", "locked by another process"];

/// A simulation takes no lock, but finds no package while another process rewrites the lists. If
/// it fails, this reports a taken lock as apt would.
const UNLESS_BUSY: &str = r#"_status=$?
[ $_status = 0 ] || for _lock in /var/lib/apt/lists/lock /var/lib/dpkg/lock-frontend; do
_pid=$(sed -n "s/.* \([0-9][0-9]*\) [0-9a-f]*:[0-9a-f]*:$(stat -c %i $_lock 2>/dev/null) .*/\1/p" /proc/locks 2>/dev/null | head -n 1)
[ -z "$_pid" ] || echo "E: Could not get lock $_lock. It is held by process $_pid ($(cat /proc/$_pid/comm))" >&2
done
exit $_status"#;

#[derive(Clone, Copy)]
pub(super) struct AptGet<'a> {
    pub(super) args: &'a Args,
    pub(super) remote: Remote<'a>,
}

impl AptGet<'_> {
    /// The packages that `operation` would install and remove, as apt's lines for them.
    pub(super) fn simulate(self, operation: &[String]) -> Result<Vec<String>> {
        let output = self.patiently(&self.then_simulate(script(), operation).then(UNLESS_BUSY))?;
        Ok(actions(&checked(operation, output)?.stdout_text()))
    }

    pub(super) fn then_simulate(self, script: Script, operation: &[String]) -> Script {
        script.then_command(self.command(&["--simulate"], operation).0)
    }

    pub(super) fn run(self, operation: &[String]) -> Result<Output> {
        let mut script = Script::default();
        if let Some(policy) = self.args.int("policy_rc_d") {
            script = script.var("policy", policy.to_string()).then(POLICY);
        }
        let script = script
            .then_command(self.command(&[], operation).0)
            .env("DEBIAN_FRONTEND", "noninteractive")
            .env("DEBIAN_PRIORITY", "critical");
        checked(operation, self.patiently(&script.may_leave_children())?)
    }

    /// Refreshes the package lists, and gives their new time.
    pub(super) fn update(self) -> Result<i64> {
        // Without the option, a mirror that cannot be reached is only a warning.
        let update =
            script().then("apt-get -q -o APT::Update::Error-Mode=any update >/dev/null || exit");
        let update = update.then(CACHE_TIME).may_leave_children();
        let (attempts, longest) =
            (self.number("update_cache_retries"), self.number("update_cache_retry_max_delay"));
        let mut failures = 0;
        loop {
            let output = self.patiently(&update)?;
            if output.success() {
                return Ok(cache_times(&Sections::parse(&output.stdout)).1);
            }
            let pause = longest.min(1 << failures.min(16));
            failures += 1;
            if failures >= attempts || output.stderr_text().contains("Permission denied") {
                return Err(with_advice(failure("update the package lists", &output), &output));
            }
            self.remote.context.progress("the package lists could not be updated; trying again");
            self.remote.context.cancel().sleep(Duration::from_secs(pause))?;
        }
    }

    fn number(self, name: &str) -> u64 {
        self.args.int(name).and_then(|number| number.try_into().ok()).unwrap_or_default()
    }

    fn command(self, mode: &[&str], operation: &[String]) -> Words {
        const FLAGS: [(&str, &str); 7] = [
            ("allow_change_held_packages", "--allow-change-held-packages"),
            ("allow_downgrade", "--allow-downgrades"),
            ("allow_unauthenticated", "--allow-unauthenticated"),
            ("autoremove", "--auto-remove"),
            ("fail_on_autoremove", "--no-remove"),
            ("force", "--force-yes"),
            ("purge", "--purge"),
        ];
        let args = self.args;
        let for_dpkg = args.text("dpkg_options").split(',').filter(|option| !option.is_empty());
        let for_dpkg = for_dpkg.map(|option| format!("-oDpkg::Options::=--{option}"));
        // As with `dpkg -i`, a file brings only what it needs.
        let recommends = args.bool("install_recommends").or(args.is_given("deb").then_some(false));
        let takes_flags = operation.first().is_some_and(|verb| !verb.ends_with("clean"));
        Words::of(["apt-get", "-y"])
            .with(mode)
            .with(for_dpkg)
            .with(recommends.map(|wanted| format!("-oAPT::Install-Recommends={wanted}")))
            .value("-t", args.str("default_release"))
            .options(args, if takes_flags { &FLAGS } else { &[] })
            .with(operation)
    }

    /// Runs `script` again for as long as it finds a lock taken, up to `lock_timeout`.
    pub(super) fn patiently(self, script: &Script) -> Result<Output> {
        let (started, limit) = (Instant::now(), self.args.int("lock_timeout"));
        let limit = limit.map_or(USUAL_PATIENCE, |_| self.number("lock_timeout"));
        let mut announced = String::new();
        loop {
            let output = self.remote.host.run(script)?;
            let stderr = output.stderr_text();
            let busy = stderr.lines().find(|line| BUSY.iter().any(|words| line.contains(words)));
            let Some(holder) =
                busy.filter(|_| !output.success()).map(|line| line.trim_start_matches("E: "))
            else {
                return Ok(output);
            };
            if started.elapsed().as_secs() >= limit {
                return Err(Failure::new(format!(
                    "apt was still locked after {limit} seconds: {holder}"
                ))
                .hint(
                    "raise `lock_timeout`; on a new guest, cloud-init may be upgrading packages",
                ));
            }
            if holder != announced {
                self.remote.context.progress(&format!("waiting for apt: {holder}"));
                holder.clone_into(&mut announced);
            }
            self.remote.context.cancel().sleep(Duration::from_secs(1))?;
        }
    }
}

/// The lines of a simulation that stand for something done.
pub(super) fn actions(output: &str) -> Vec<String> {
    let is_action = |line: &&str| {
        ["Inst ", "Conf ", "Remv ", "Purg "].iter().any(|start| line.starts_with(start))
    };
    output.lines().filter(is_action).map(str::to_owned).collect()
}

fn checked(operation: &[String], output: Output) -> Result<Output> {
    if output.success() {
        return Ok(output);
    }
    let stderr = output.stderr_text();
    let unknown = stderr.lines().find_map(|line| {
        let uninstallable =
            || line.strip_prefix("E: Package '")?.strip_suffix("' has no installation candidate");
        line.strip_prefix("E: Unable to locate package ").or_else(uninstallable)
    });
    if let Some(name) = unknown {
        return Err(Failure::new(format!("No package matching '{name}' is available"))
            .hint("check the name; `update_cache: true` refreshes the package lists"));
    }
    let failure = failure(&format!("run `apt-get {}`", operation.join(" ")), &output);
    Err(with_advice(failure, &output).with("stdout", output.stdout_text()).with("stderr", stderr))
}

fn with_advice(failure: Failure, output: &Output) -> Failure {
    let stderr = output.stderr_text();
    if stderr.contains("Permission denied") {
        failure.hint("the task needs `become: true`")
    } else if stderr.contains("enterprise.proxmox.com") {
        failure.hint("the enterprise repository needs a subscription; disable it if there is none")
    } else {
        failure
    }
}
