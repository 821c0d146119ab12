//! How staged changes take effect, on a stopped container and on a running one.

use super::mount::Mount;
use super::options::{self, NET};
use crate::routes::prelude::*;
use crate::routes::volumes::{self, Made};

/// Stages a value, or a deletion. What would change nothing is not kept.
pub(super) fn stage(guest: &mut Guest, name: &str, value: Option<String>) {
    if guest.get(name) == value.as_deref() {
        guest.pending.remove(name);
    } else {
        guest.pending.insert(name.to_owned(), value);
    }
}

fn is_hot(guest: &Guest, name: &str, deletes: bool) -> bool {
    match family(name) {
        "description" | "onboot" | "startup" | "protection" | "hostname" | "hookscript"
        | "cores" | "tags" | "lock" | "cpulimit" | "cpuunits" | "memory" | "swap" => true,
        // The server's pattern for unplugging takes one digit only.
        "net" => !deletes || name.len() == 4,
        "unused" => deletes,
        "mp" | "dev" => !deletes && guest.get(name).is_none(),
        _ => false,
    }
}

/// Applies those of the staged options that can be, to a copy of the container that the caller
/// then stores. Returns what went wrong, by option.
pub(super) fn apply(cx: &mut Cx, guest: &mut Guest, chosen: impl Fn(&str) -> bool) -> Fields {
    let mut changes: Vec<_> =
        guest.pending.clone().into_iter().filter(|(name, _)| chosen(name)).collect();
    changes.sort_by_key(|(_, value)| value.is_some());
    let (running, mut errors) = (guest.run.is_some(), Fields::new());
    for (name, value) in changes {
        if running && !is_hot(guest, &name, value.is_none()) {
            continue;
        }
        let result = match value {
            Some(value) => set(cx, guest, &name, value),
            None => delete(cx, guest, &name),
        };
        let Err(failure) = result else {
            guest.pending.remove(&name);
            continue;
        };
        let context = if running {
            format!("unable to hotplug {name}")
        } else {
            format!("unable to apply pending change {name} ")
        };
        errors.insert(name, format!("{context}: {}\n", failure.text()));
    }
    let held: Vec<_> = disks(&guest.config).map(|(_, volid)| volid.to_owned()).collect();
    guest.config.retain(|slot, volid| family(slot) != "unused" || !held.contains(volid));
    errors
}

fn set(cx: &mut Cx, guest: &mut Guest, name: &str, value: String) -> Result<()> {
    let value = match (family(name), Mount::parse(name, &value)) {
        ("net", _) => {
            let nic = NET.read(&value);
            if guest.run.is_some() {
                super::power::require_bridge(cx, &nic)?;
            }
            options::complete_nic(cx, nic)
        }
        // A new `rootfs` is stored as it is: nothing is allocated for it, or kept of the old one.
        ("mp", Some(mount)) => {
            let mut mount = mount.provided(cx, &mut Made::default(), guest.vmid)?;
            match cx.volume(&cx.node, mount.volume()) {
                Ok(volume) => {
                    mount.fields.insert("size".into(), formats::print_size(volume.size));
                }
                Err(failure) if guest.run.is_some() && mount.is_volume() => return Err(failure),
                Err(_) => {}
            }
            set_aside(guest, name);
            mount.print()
        }
        _ => value,
    };
    guest.set(name, value);
    Ok(())
}

fn delete(cx: &mut Cx, guest: &mut Guest, name: &str) -> Result<()> {
    if let Some(volid) = guest.get(name).filter(|_| family(name) == "unused") {
        let is_staged = disks(&guest.upcoming()).any(|(_, held)| held == volid);
        if volumes::is_owned(cx, guest.vmid, volid) && !guest.uses(volid, name) && !is_staged {
            let node = cx.node.clone();
            cx.free_volume(&node, volid)?;
        }
    }
    set_aside(guest, name);
    guest.config.remove(name);
    Ok(())
}

/// Keeps the volume of a mount point as unused.
fn set_aside(guest: &mut Guest, slot: &str) {
    if let Some(old) = Mount::of(guest, slot).ok().filter(Mount::is_volume) {
        guest.keep_unused(old.volume());
    }
}
