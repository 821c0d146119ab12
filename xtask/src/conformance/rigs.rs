//! The rigs themselves: the other checks mean little if these fail.

use anyhow::{Result, ensure};

use crate::rigs::HostKind;
use crate::{Check, Context, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("rigs/peers-are-the-references", peers_are_the_references),
    Check::new("rigs/labs-are-closed", labs_are_closed),
];

fn peers_are_the_references(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.tofu()?.arg("version").ok()?.has("OpenTofu v1.11.")?;
    lab.ansible("ansible-playbook")?.arg("--version").ok()?.has("core 2.22.")?;
    Ok(())
}

fn labs_are_closed(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    for lab in [&context.lab()?, &lab] {
        ensure_same("", &lab.command("ip").args(["route", "show", "default"]).ok()?.stdout)?;
    }
    lab.ssh(1, "hostname; ! command -v python3")?.ok()?.has("h1")?;
    let inventory = lab.hosts()?.inventory();
    drop(lab);
    ensure!(!inventory.exists(), "the hosts outlived their lab");
    Ok(())
}
