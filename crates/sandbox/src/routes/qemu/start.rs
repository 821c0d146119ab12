//! What happens between a start task taking the lock and the VM running.

use super::devices::{self, CICUSTOM, HOSTPCI, USB, VIRTIOFS};
use super::drive::drives;
use super::{cloud_init, edit_vm, family, pending, vm, volumes};
use crate::faults::Fault;
use crate::routes::mappings;
use crate::routes::prelude::*;

pub(in crate::routes) fn start(cx: &mut Cx, vmid: u32, skip_lock: bool) -> Result<()> {
    cx.locked(Lock::vm(vmid), |cx| {
        let guest = vm(cx, vmid)?;
        if guest.is_template() {
            fail!("you can't start a vm if it's a template");
        }
        let hibernated = guest.get("lock") == Some("suspended");
        if !skip_lock && !hibernated {
            guest.require_unlocked()?;
        }
        if guest.run.is_some() {
            fail!("VM {vmid} already running");
        }
        pending::apply_all(cx, vmid);
        let guest = vm(cx, vmid)?.clone();
        if guest.get("cicustom").is_some() {
            cx.notice_snippets()?;
        }
        if cloud_init::has_drive(&guest) {
            let snippets = CICUSTOM.read(guest.get("cicustom").unwrap_or_default());
            snippets.values().try_for_each(|volid| cx.volume(&cx.node, volid).map(drop))?;
            cx.log("generating cloud-init ISO");
        }
        check_compute(cx, &guest)?;
        check_devices(cx, &guest)?;
        warn_of_oddities(cx, &guest);
        cx.work(0.5)?;

        let disk = guest
            .boot_disk()
            .and_then(|slot| disks(&guest.config).find(|(other, _)| *other == slot));
        let disk = disk.or_else(|| {
            disks(&guest.config).find(|(slot, _)| !matches!(family(slot), "efidisk" | "tpmstate"))
        });
        let data = match disk {
            Some((_, volid)) => cx.volume(&cx.node, volid)?.data,
            None => cx.data.fresh(),
        };
        let boot = cloud_init::boot(cx, &guest, data);
        cx.power_on(vmid, boot, disk.is_none())?;
        if hibernated {
            let config = &mut edit_vm(cx, vmid)?.config;
            config.remove("lock");
            if let Some(state) = config.remove("vmstate") {
                volumes::discard(cx, &state);
            }
        }
        Ok(())
    })
}

fn check_compute(cx: &Cx, guest: &Guest) -> Result<()> {
    let count = |option| guest.get(option).and_then(|value| value.parse::<u64>().ok());
    let (cpus, allowed) = (
        count("cores").unwrap_or(1).saturating_mul(count("sockets").unwrap_or(1)),
        cx.own_node().cpus,
    );
    if guest.get("kvm") != Some("0") && cx.faults.has(&Fault::NoKvm) {
        fail!(
            "KVM virtualisation configured, but not available. Either disable in VM configuration or enable in BIOS."
        );
    }
    if cpus > allowed.into() {
        fail!("MAX {allowed} vcpus allowed per VM on this node");
    }
    if devices::hotplugs(guest, "memory") && !guest.is_on("numa") {
        fail!("NUMA needs to be enabled for memory hotplug");
    }
    if guest.get("hugepages").is_some() && !guest.is_on("numa") {
        fail!("numa needs to be enabled to use hugepages");
    }
    if count("vcpus").is_some_and(|vcpus| vcpus > cpus) || cx.summary(guest).memory > NODE_MEMORY {
        fail!("start failed: QEMU exited with code 1");
    }
    Ok(())
}

/// The nodes have no devices to pass through.
fn check_devices(cx: &Cx, guest: &Guest) -> Result<()> {
    let mapped = |kind: &str, id: &str| {
        mappings::entries_on(cx, kind, id, &cx.node).and_then(|all| all.into_iter().next())
    };
    let check = |kind: &str, id: &str| match mapped(kind, id) {
        None => fail!("{} device mapping not found for '{id}'", kind.to_uppercase()),
        Some(entry) => mappings::fault(kind, &entry).map_or(Ok(()), |fault| fail!("{fault}")),
    };
    for (name, value) in &guest.config {
        let pick = |props: &Props, key: &str| props.read(value).remove(key);
        match family(name) {
            "hostpci" => match pick(&HOSTPCI, "mapping") {
                Some(id) => check("pci", &id)?,
                None => fail!(
                    "no PCI device found for '{}'",
                    pick(&HOSTPCI, "host").unwrap_or_default()
                ),
            },
            "usb" if let Some(id) = pick(&USB, "mapping") => check("usb", &id)?,
            "virtiofs"
                if let Some(id) = pick(&VIRTIOFS, "dirid")
                    && mapped("dir", &id).is_none() =>
            {
                fail!("Directory ID {id} does not exist.")
            }
            _ => {}
        }
    }
    for drive in drives(&guest.config)
        .iter()
        .filter(|drive| drive.storage().is_some() && !drive.is_cloud_init())
    {
        cx.volume(&cx.node, drive.file())?;
    }
    devices::nics(&guest.config).try_for_each(|(_, nic)| require_bridge(cx, &nic))
}

pub(super) fn require_bridge(cx: &Cx, nic: &Fields) -> Result<()> {
    match nic.get("bridge") {
        Some(bridge) if !cx.own_node().has_bridge(bridge) => {
            fail!("bridge '{bridge}' does not exist")
        }
        _ => Ok(()),
    }
}

fn warn_of_oddities(cx: &mut Cx, guest: &Guest) {
    if guest.get("bios") == Some("ovmf") && guest.get("efidisk0").is_none() {
        cx.warn("no efidisk configured! Using temporary efivars disk.");
    }
    let shares_controller = guest.get("scsihw") != Some("virtio-scsi-single");
    for drive in drives(&guest.config) {
        if shares_controller && family(&drive.slot) == "scsi" && drive.get("iothread") == Some("1")
        {
            cx.warn("iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring");
        }
    }
}
