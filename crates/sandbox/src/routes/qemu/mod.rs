//! Virtual machines.

mod agent;
mod clone;
mod cloud_init;
mod config;
mod devices;
mod disks;
mod drive;
mod lifecycle;
mod migrate;
mod options;
mod pending;
mod permissions;
mod power;
mod restore;
mod snapshot;
mod start;
mod status;
mod update;
mod volumes;

pub(super) use power::halt;
pub(super) use restore::backup_plan;
pub(super) use start::start;

use super::prelude::*;

/// The ACL path of the VM that a route's path names.
const VM: &str = "/vms/{vmid}";

pub(super) fn routes() -> Vec<Route> {
    [
        agent::routes(),
        clone::routes(),
        cloud_init::routes(),
        config::routes(),
        disks::routes(),
        lifecycle::routes(),
        migrate::routes(),
        power::routes(),
        snapshot::routes(),
        status::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The VM, if it is on this node.
fn vm<'a>(cx: &'a Cx, vmid: u32) -> Result<&'a Guest> {
    cx.guests.on(&cx.node, GuestKind::Qemu, vmid)
}

fn edit_vm<'a>(cx: &'a mut Cx, vmid: u32) -> Result<&'a mut Guest> {
    let node = cx.node.clone();
    cx.edit_guest(&node, GuestKind::Qemu, vmid)
}

/// Calls that ask this before reading the configuration report a missing VM in other words.
fn is_running(cx: &Cx, vmid: u32) -> Result<bool> {
    match vm(cx, vmid) {
        Ok(guest) => Ok(guest.run.is_some()),
        Err(_) => fail!("unable to find configuration file for VM {vmid} on node '{}'", cx.node),
    }
}
