//! Modules that wait: for a port or a file, for a login, and for a host that they restart.

mod connection;
mod drained;
mod wait_for;

use std::time::{Duration, Instant};

use stead_core::{Change, Effect};
use stead_module::{Args, Context, Plan, Report};

pub(crate) use connection::{Reboot, WaitForConnection};
pub(crate) use wait_for::WaitFor;

use crate::Result;

fn seconds(args: &Args, name: &str) -> Duration {
    Duration::from_secs(args.int(name).and_then(|it| it.try_into().ok()).unwrap_or_default())
}

/// A plan that changes nothing and that check mode skips. Its result has the seconds `elapsed`.
fn waiting<'a>(what: &str, wait: impl FnOnce(&mut Report) -> Result<()> + 'a) -> Plan<'a> {
    let mut plan = Plan::new();
    plan.report.changed = Some(false);
    plan.step(Change::new(what, Effect::Opaque), |report| timed(report, wait));
    plan
}

fn timed(report: &mut Report, work: impl FnOnce(&mut Report) -> Result<()>) -> Result<()> {
    let started = Instant::now();
    let outcome = work(report);
    report.set("elapsed", started.elapsed().as_secs());
    outcome
}

/// Tries until `is_done` or the deadline, and says which. The pauses grow up to `longest`.
fn poll(
    context: &dyn Context,
    deadline: Instant,
    longest: Duration,
    mut is_done: impl FnMut() -> Result<bool>,
) -> Result<bool> {
    let mut pause = Duration::from_millis(100);
    while !is_done()? {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(false) };
        context.cancel().sleep(pause.min(left))?;
        pause = (pause * 2).min(longest.max(Duration::from_millis(100)));
    }
    Ok(true)
}

/// `wait` from now, or for all purposes never.
fn after(wait: Duration) -> Instant {
    Instant::now() + wait.min(Duration::from_hours(24 * 365 * 100))
}
