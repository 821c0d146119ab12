//! A large sandbox: how soon it is ready, and what it costs while its guests are stopped.
#![expect(clippy::print_stdout, reason = "this is the report")]

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::{median, report};
use crate::{Check, Context};

pub(super) const CHECKS: &[Check] =
    &[Check::new("sandbox/ten-thousand-guests", ten_thousand_guests)];

struct Cost {
    ready: Duration,
    processes: usize,
    peak_megabytes: u64,
}

fn ten_thousand_guests(context: &Context) -> Result<()> {
    let (empty, full) = (serve(context, "0")?, serve(context, "10000")?);
    let ready = median(5, || Ok(serve(context, "10000")?.ready))?;
    report("sandbox serve --nodes 10 --guests 10000, until it prints its variables", ready, &[]);
    println!("  {} MB at its peak in {} processes", full.peak_megabytes, full.processes);
    println!("  with no guests: {} MB in {} processes", empty.peak_megabytes, empty.processes);
    ensure!(
        ready < Duration::from_secs(2) && full.peak_megabytes < 200,
        "the target is 2 s and 200 MB"
    );
    ensure!(full.processes == empty.processes, "stopped guests must cost no process");
    Ok(())
}

fn serve(context: &Context, guests: &str) -> Result<Cost> {
    let lab = context.lab()?;
    let started = Instant::now();
    let server =
        lab.stead().args(["sandbox", "serve", "--nodes", "10", "--guests", guests]).spawn()?;
    server.until(|| server.so_far().stdout.contains("PROXMOX_VE_ENDPOINT"))?;
    let ready = started.elapsed();
    let tree = process_tree(server.pid())?;
    let kilobytes = tree.iter().map(|pid| peak_kilobytes(*pid)).sum::<Result<u64>>()?;
    Ok(Cost { ready, processes: tree.len(), peak_megabytes: kilobytes * 1024 / 1_000_000 })
}

fn process_tree(root: u32) -> Result<Vec<u32>> {
    let mut tree = vec![root];
    for thread in fs::read_dir(format!("/proc/{root}/task"))? {
        for child in fs::read_to_string(thread?.path().join("children"))?.split_whitespace() {
            tree.extend(process_tree(child.parse()?)?);
        }
    }
    Ok(tree)
}

fn peak_kilobytes(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim().trim_end_matches(" kB").parse()?)
}
