//! The benchmarks of `cargo xtask bench`, a file for each topic.

mod hosts;
mod kubernetes;
mod playbooks;
mod proxmox;
mod proxmox_inventory;
mod sandbox;
mod terraform;

use std::time::Duration;

use anyhow::{Context, Result};

use crate::Check;

// A line each, so that two additions do not collide.
#[rustfmt::skip]
pub const TOPICS: &[&[Check]] = &[
    sandbox::CHECKS,
    hosts::CHECKS,
    kubernetes::CHECKS,
    playbooks::CHECKS,
    terraform::CHECKS,
    proxmox::CHECKS,
    proxmox_inventory::CHECKS,
];

/// The median of the times that `runs` calls of `measure` give.
pub fn median(runs: usize, measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = std::iter::repeat_with(measure).take(runs).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    times.get(runs / 2).copied().context("a median needs a run")
}

/// Prints stead's time for `what`, and each peer's with its ratio to that.
#[expect(clippy::print_stdout, reason = "this is the report")]
pub fn report(what: &str, stead: Duration, peers: &[(&str, Duration)]) {
    println!("{what}\n  {:<28}{:>9.3} s", "stead", stead.as_secs_f64());
    for (peer, time) in peers {
        let ratio = time.div_duration_f64(stead);
        println!("  {peer:<28}{:>9.3} s {ratio:>7.1}x", time.as_secs_f64());
    }
}

/// What `run` gives, and the most megabytes that `program`, or any one process below it, has held.
fn peak_memory<T>(
    lab: &crate::Lab<'_>,
    program: &std::path::Path,
    run: impl FnOnce(crate::Cmd) -> Result<T>,
) -> Result<(T, u64)> {
    lab.context().rigs().debian_packages(&[("time", "time")])?;
    let timed = lab.command("/usr/bin/time").args(["-f", "%M", "-o", "peak"]);
    let outcome = run(timed.arg(program))?;
    Ok((outcome, lab.read("peak")?.trim().parse::<u64>()? / 1024))
}
