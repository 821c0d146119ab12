//! Making pending changes real: all of them on a stopped VM, and what can be hot-plugged on a running one.

use super::devices::{self, AGENT, NET, hotplugs};
use super::drive::Drive;
use super::options::{self, Applies, Right};
use super::{edit_vm, family, vm, volumes};
use crate::routes::prelude::*;

/// Drive options that QEMU cannot change on an attached disk.
const FIXED_WHILE_ATTACHED: [&str; 9] =
    ["aio", "cache", "discard", "iothread", "product", "queues", "ro", "ssd", "vendor"];

/// A running VM is tried only on `touched`. Options that fail do not hold up the others.
pub(super) fn apply(cx: &mut Cx, vmid: u32, touched: Vec<String>) -> Result<()> {
    let guest = vm(cx, vmid)?;
    let running = guest.run.is_some();
    let mut names = if running { touched } else { guest.pending.keys().cloned().collect() };
    names.sort_by_key(|name| guest.pending.get(name).is_some_and(Option::is_some));
    let mut errors = Fields::new();
    for name in names {
        let outcome = if running { hotplug(cx, vmid, &name) } else { commit(cx, vmid, &name) };
        if let Err(failure) = outcome {
            let what = if running {
                "hotplug problem -".to_owned()
            } else {
                format!("unable to apply pending change {name} :")
            };
            errors.insert(name, format!("{what} {}\n", failure.text()));
        }
    }
    let guest = edit_vm(cx, vmid)?;
    if !running || hotplugs(guest, "cloudinit") {
        guest.stale_cloud_init.clear();
    }
    if errors.is_empty() { Ok(()) } else { Err(Failure::params(errors)) }
}

/// Applies what is pending on a VM that has just stopped or is about to start.
pub(super) fn apply_all(cx: &mut Cx, vmid: u32) {
    if let Err(failure) = apply(cx, vmid, Vec::new()) {
        cx.log(failure.text());
    }
}

fn commit(cx: &mut Cx, vmid: u32, name: &str) -> Result<()> {
    let guest = vm(cx, vmid)?;
    let Some(value) = guest.pending.get(name).cloned() else { return Ok(()) };
    let incoming = value.as_deref().and_then(|value| Drive::parse(name, value));
    let outgoing = Drive::of(guest, name)
        .filter(|old| incoming.as_ref().is_none_or(|new| new.file() != old.file()));
    match outgoing {
        Some(drive) if guest.forced.contains(name) && !drive.is_disc() => {
            volumes::destroy(cx, vmid, name, drive.file())?;
        }
        Some(drive) => volumes::detach(cx, vmid, &drive)?,
        None => {}
    }
    let guest = edit_vm(cx, vmid)?;
    guest.pending.remove(name);
    guest.forced.remove(name);
    let old = match &value {
        Some(value) => guest.config.insert(name.to_owned(), value.clone()),
        None => guest.config.remove(name),
    };
    let attached: Vec<_> = disks(&guest.config).map(|(_, volid)| volid.to_owned()).collect();
    guest.config.retain(|option, volid| family(option) != "unused" || !attached.contains(volid));
    let feeds_cloud_init = matches!(family(name), "name" | "net")
        || options::find(name).is_some_and(|option| option.right == Right::CloudInit);
    if feeds_cloud_init && *guest.stale_cloud_init.entry(name.to_owned()).or_insert(old) == value {
        guest.stale_cloud_init.remove(name);
    }
    Ok(())
}

fn hotplug(cx: &mut Cx, vmid: u32, name: &str) -> Result<()> {
    let guest = vm(cx, vmid)?;
    let (old, new) = (guest.get(name), guest.pending.get(name).and_then(Option::as_deref));
    let now = match (
        options::find(name).map_or(Applies::OnRestart, |option| option.applies),
        family(name),
    ) {
        (Applies::AtOnce, _) => true,
        (Applies::OnRestart, _) => false,
        (Applies::Hotplug(feature), _) => hotplugs(guest, feature),
        (_, "balloon") => (old == Some("0")) == (new == Some("0")),
        (_, "hotplug") => ![old, new]
            .iter()
            .flatten()
            .any(|features| features.contains("cpu") || features.contains("memory")),
        (_, "agent") => old.zip(new).is_some_and(|(old, new)| {
            !differ(&AGENT.read(old), &AGENT.read(new), &["enabled", "type"])
        }),
        (_, "net") => plug_nic(cx, guest, name, old, new)?,
        _ => plug_drive(cx, guest, name, new)?,
    };
    if now { commit(cx, vmid, name) } else { Ok(()) }
}

fn differ(old: &Fields, new: &Fields, keys: &[&str]) -> bool {
    keys.iter().any(|key| old.get(*key) != new.get(*key))
}

/// A PCI device leaves only when the guest lets go of it.
fn unplug(cx: &Cx, guest: &Guest, device: &str) -> Result<()> {
    if cx.faults.is_hung(guest.vmid) {
        fail!("error on hot-unplugging device '{device}' - still busy in guest?");
    }
    Ok(())
}

fn plug_nic(
    cx: &Cx,
    guest: &Guest,
    slot: &str,
    old: Option<&str>,
    new: Option<&str>,
) -> Result<bool> {
    let (old, new) = (old.map(|nic| NET.read(nic)), new.map(|nic| NET.read(nic)));
    let same_card = old
        .as_ref()
        .zip(new.as_ref())
        .is_some_and(|(old, new)| !differ(old, new, &["model", "macaddr", "queues", "mtu"]));
    if !same_card && !devices::hotplugs(guest, "network") {
        return Ok(false);
    }
    if !same_card && old.is_some() {
        unplug(cx, guest, slot)?;
    }
    new.map_or(Ok(()), |nic| super::start::require_bridge(cx, &nic)).map(|()| true)
}

fn plug_drive(cx: &Cx, guest: &Guest, slot: &str, new: Option<&str>) -> Result<bool> {
    let (bus, old) = (family(slot), Drive::of(guest, slot));
    match (&old, new.and_then(|value| Drive::parse(slot, value))) {
        _ if matches!(bus, "efidisk" | "tpmstate") => return Ok(false),
        (Some(old), Some(new)) if old.is_cdrom() != new.is_cdrom() => {
            fail!("unable to change media type")
        }
        (Some(old), Some(_)) if old.is_cdrom() => return Ok(true),
        (Some(old), Some(new)) if old.file() == new.file() => {
            return Ok(!differ(&old.fields, &new.fields, &FIXED_WHILE_ATTACHED));
        }
        _ if matches!(bus, "ide" | "sata") || !hotplugs(guest, "disk") => return Ok(false),
        (Some(_), _) if bus == "virtio" => unplug(cx, guest, slot)?,
        (Some(_), _) if guest.get("scsihw") == Some("virtio-scsi-single") => {
            unplug(cx, guest, &format!("virtio{slot}"))?;
        }
        _ => {}
    }
    Ok(true)
}
