//! The inventory plugin with `want_facts`, on a sandbox 10 ms away, beside the real one.

#![expect(clippy::print_stdout, reason = "this is the report")]

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{median, report};
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("proxmox-inventory/facts-of-100-guests", beside_upstream),
    Check::new("proxmox-inventory/growth", growth),
];

const INVENTORY: &str = "plugin: community.proxmox.proxmox\nvalidate_certs: false\nwant_facts: true\nexclude_nodes: true\n";

fn cluster(context: &Context, guests: usize) -> Result<Lab<'_>> {
    let mut lab = context.lab()?;
    lab.write("pve.proxmox.yml", INVENTORY)?;
    lab.start_sandbox(&["--nodes", "3", "--guests", &guests.to_string(), "--latency", "10"])?;
    Ok(lab)
}

/// Fails unless the facts of every guest, and of the template, were listed.
fn list(inventory: Cmd, guests: usize) -> Result<Duration> {
    let output = inventory.args(["-i", "pve.proxmox.yml", "--list"]).ok()?;
    let listed = output.stdout.matches("\"proxmox_snapshots\"").count();
    ensure!(listed == guests + 1, "{listed} guests have facts");
    Ok(output.elapsed)
}

fn beside_upstream(context: &Context) -> Result<()> {
    let lab = cluster(context, 100)?;
    let own = median(5, || list(lab.stead().arg("inventory"), 100))?;
    let real = || median(3, || list(lab.ansible("ansible-inventory")?, 100));
    let usual = real()?;
    lab.write("pve.proxmox.yml", format!("{INVENTORY}facts_concurrency: 16\n"))?;
    report(
        "inventory with the facts of 100 guests",
        own,
        &[("community.proxmox", usual), ("with facts_concurrency: 16", real()?)],
    );
    Ok(())
}

fn growth(context: &Context) -> Result<()> {
    for guests in [1000, 5000] {
        let lab = cluster(context, guests)?;
        let time = list(lab.stead().arg("inventory"), guests)?;
        println!("inventory with the facts of {guests} guests: {time:.2?}");
    }
    Ok(())
}
