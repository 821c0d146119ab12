//! Containers.

mod clone;
mod config;
mod create;
mod lifecycle;
mod migrate;
mod mount;
mod options;
mod pending;
mod permissions;
mod power;
mod snapshot;
mod status;
mod volumes;

pub(super) use create::backup_plan;
pub(super) use power::{halt, start};

use super::prelude::*;

const KIND: GuestKind = GuestKind::Lxc;
/// The ACL path of the container that a route's path names.
const CT: &str = "/vms/{vmid}";

pub(super) fn routes() -> Vec<Route> {
    [
        clone::routes(),
        config::routes(),
        create::routes(),
        lifecycle::routes(),
        migrate::routes(),
        power::routes(),
        snapshot::routes(),
        status::routes(),
        volumes::routes(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The container, if it is on this node.
fn ct<'a>(cx: &'a Cx, vmid: u32) -> Result<&'a Guest> {
    cx.guests.on(&cx.node, KIND, vmid)
}

fn edit_ct<'a>(cx: &'a mut Cx, vmid: u32) -> Result<&'a mut Guest> {
    let node = cx.node.clone();
    cx.edit_guest(&node, KIND, vmid)
}

/// One that does not exist is not running either.
fn is_running(cx: &Cx, vmid: u32) -> bool {
    ct(cx, vmid).is_ok_and(|guest| guest.run.is_some())
}

fn lock(vmid: u32) -> Lock {
    Lock::guest(KIND, vmid)
}
