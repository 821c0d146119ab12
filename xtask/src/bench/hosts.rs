//! bench/site.yml on one host, with each tool's default SSH algorithms.

use std::time::Duration;

use anyhow::Result;

use super::{median, report};
use crate::conformance::expect_changes;
use crate::rigs::HostKind;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[Check::new("hosts/site", site)];

/// Ansible gets the settings that its tuning guides ask for, and may keep its connection open
/// from one run to the next.
fn site(context: &Context) -> Result<()> {
    let (first, again) = measure(context, 5, |lab| Ok(lab.stead().arg("playbook")))?;
    let (peer_first, peer_again) = measure(context, 1, |lab| {
        Ok(lab
            .ansible("ansible-playbook")?
            .env("ANSIBLE_PIPELINING", "1")
            .env("ANSIBLE_FORKS", "20"))
    })?;
    report("bench/site.yml, one host, 27 changes", first, &[("Ansible (pipelining)", peer_first)]);
    report("bench/site.yml, one host, no change", again, &[("Ansible (pipelining)", peer_again)]);
    Ok(())
}

/// The median times of a first and a second run, on `runs` fresh hosts.
fn measure(
    context: &Context,
    runs: usize,
    tool: impl Fn(&Lab<'_>) -> Result<Cmd>,
) -> Result<(Duration, Duration)> {
    let mut second_runs = Vec::new();
    let first = median(runs, || {
        let lab = context.lab_with_hosts(1, HostKind::Python)?;
        let run = |changes| -> Result<Duration> {
            let output = tool(&lab)?
                .arg("-i")
                .arg(lab.hosts()?.inventory())
                .arg(context.repo("bench/site.yml"))
                .ok()?;
            expect_changes(&output, &[("h1", changes)])?;
            Ok(output.elapsed)
        };
        let first = run(27)?;
        second_runs.push(run(0)?);
        Ok(first)
    })?;
    second_runs.sort_unstable();
    Ok((first, second_runs[runs / 2]))
}
