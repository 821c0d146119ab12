//! Growing a disk, and moving it to another storage or VM.

use super::drive::{self, Drive};
use super::volumes::{self, Made, Wanted};
use super::{VM, devices, edit_vm, family, lifecycle, vm};
use crate::routes::guests;
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    let attached = drive::slots().collect::<Vec<_>>().join(" ");
    let any = (0..256).fold(attached.clone(), |slots, number| format!("{slots} unused{number}"));
    vec![
        put("/nodes/{node}/qemu/{vmid}/resize", resize).needs(VM, &["VM.Config.Disk"]).params([
            one_of("disk", &attached).required(),
            text("size").pattern(r"\+?\d+(\.\d+)?[KMGT]?").required(),
            text("digest").max_len(40),
            flag("skiplock"),
        ]),
        post("/nodes/{node}/qemu/{vmid}/move_disk", move_disk)
            .needs(VM, &["VM.Config.Disk"])
            .params([
                one_of("disk", &any).required(),
                int("bwlimit").min(0),
                flag("delete"),
                text("digest").max_len(40),
                one_of("format", "raw qcow2 vmdk"),
                text("storage").format(formats::storage_id),
                text("target-digest").max_len(40),
                one_of("target-disk", &any),
                vmid("target-vmid"),
            ]),
    ]
}

fn resize(cx: &mut Cx, args: &Args) -> Result<Value> {
    let skip_lock = cx.root_only("skiplock", args.flag("skiplock"))?;
    let args = args.clone();
    cx.fork("resize", args.vmid(), move |cx| {
        cx.locked(Lock::vm(args.vmid()), |cx| grow(cx, &args, skip_lock))
    })
}

fn grow(cx: &mut Cx, args: &Args, skip_lock: bool) -> Result<()> {
    let (guest, slot, node) = (vm(cx, args.vmid())?, args.text("disk"), cx.node.clone());
    guests::require_digest(guest, args.get("digest"))?;
    if !skip_lock {
        guest.require_unlocked()?;
    }
    let Some(mut drive) = Drive::of(guest, slot) else { fail!("disk '{slot}' does not exist") };
    if drive.is_cdrom() {
        fail!("you can't resize a cdrom");
    }
    rights::require_space(cx, &cx.parse_volid(drive.file())?.0.id)?;
    let present = cx.volume(&node, drive.file())?.size;
    let size = crate::routes::volumes::resized(present, args.text("size"));
    if size < present {
        fail!("shrinking disks is not supported");
    }
    if size > present {
        cx.work(0.1)?;
        drive.fields.insert("size".into(), formats::print_size(size));
        edit_vm(cx, args.vmid())?.set(slot, drive.print());
        cx.volume_mut(&node, drive.file())?.size = size;
    }
    Ok(())
}

fn move_disk(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, slot, own) = (args.vmid(), args.text("disk"), args.clone());
    let both = |text| Err(Failure::params(fields([("storage", text), ("target-vmid", text)])));
    match (args.get("storage"), args.parsed::<u32>("target-vmid")) {
        (Some(_), Some(_)) => both("either set 'storage' or 'target-vmid', but not both"),
        (None, None) => both("both 'storage' and 'target-vmid' missing, either needs to be set"),
        (Some(storage), None) => {
            rights::require_space(cx, storage)?;
            check_move(cx, args)?;
            cx.fork("qmmove", vmid, move |cx| cx.locked(Lock::vm(vmid), |cx| relocate(cx, &own)))
        }
        (None, Some(target)) => {
            cx.require(&rights::acl_path(target), "VM.Config.Disk")?;
            if target == vmid {
                return Err(Failure::param(
                    "target-vmid",
                    "must be different than source VMID to reassign disk",
                ));
            }
            rights::require_space(
                cx,
                check_handover(cx, args, target)?.storage().unwrap_or_default(),
            )?;
            let id = format!("{vmid}-{slot}>{target}-{}", args.get("target-disk").unwrap_or(slot));
            cx.fork("qmmove", id, move |cx| {
                cx.locked(Lock::vm(vmid), |cx| {
                    cx.locked(Lock::vm(target), |cx| hand_over(cx, &own, target))
                })
            })
        }
    }
}

/// The VM, if it is not locked and has not changed since `digest`.
fn unchanged<'a>(cx: &'a Cx, vmid: u32, digest: Option<&str>) -> Result<&'a Guest> {
    let guest = vm(cx, vmid)?;
    guest.require_unlocked()?;
    guests::require_unmodified(guest, digest)?;
    Ok(guest)
}

/// An unused disk reads as a drive with no options.
fn drive_or_unused(guest: &Guest, slot: &str) -> Option<Drive> {
    Drive::parse(if family(slot) == "unused" { "scsi0" } else { slot }, guest.get(slot)?)
}

fn check_move(cx: &Cx, args: &Args) -> Result<Drive> {
    let (guest, slot, target) =
        (unchanged(cx, args.vmid(), args.get("digest"))?, args.text("disk"), args.text("storage"));
    let Some(drive) = drive_or_unused(guest, slot) else { fail!("disk '{slot}' does not exist") };
    if drive.is_disc() {
        fail!("you can't move a cdrom");
    }
    let format = &cx.volume(&cx.node, drive.file())?.format;
    if drive.storage() == Some(target) && args.get("format").is_none_or(|wanted| wanted == format) {
        fail!("you can't move to the same storage with same format");
    }
    volumes::require_images(cx.active_storage(&cx.node, target)?)?;
    if args.flag("delete") && guest.uses(drive.file(), slot) {
        fail!("you can't move a disk with snapshots and delete the source");
    }
    Ok(drive)
}

fn relocate(cx: &mut Cx, args: &Args) -> Result<()> {
    let (vmid, slot, storage, drive) =
        (args.vmid(), args.text("disk"), args.text("storage"), check_move(cx, args)?);
    let old = drive.file().to_owned();
    cx.log(format!(
        "copying volume '{old}' from current storage '{}' to target storage '{storage}'",
        drive.storage().unwrap_or_default()
    ));
    if slot == "tpmstate0" && vm(cx, vmid)?.run.is_some() {
        fail!("storage migration failed: cannot move TPM state while VM is running");
    }
    cx.log(format!("create full clone of drive {slot} ({old})"));
    let wanted = Wanted {
        vmid,
        storage,
        format: args.get("format"),
        role: drive.is_cloud_init().then_some("cloudinit"),
    };
    let copied = Made::or_undo(cx, |cx, made| made.copy(cx, &old, None, &wanted));
    let (new, size) = copied.map_err(|failure| failure.prefixed("storage migration failed: "))?;
    if vm(cx, vmid)?.run.is_some() {
        // The running guest goes on writing to the same data, which must now be the new volume's.
        let node = cx.node.clone();
        let live = cx.volume(&node, &old)?.data;
        let copy = std::mem::replace(&mut cx.volume_mut(&node, &new)?.data, live);
        cx.volume_mut(&node, &old)?.data = copy;
    }
    let guest = edit_vm(cx, vmid)?;
    guest.set(slot, drive.holding(&new, Some(size).filter(|_| family(slot) != "unused")).print());
    let is_template = guest.is_template();
    if args.flag("delete") {
        cx.log(format!("removing source volume '{old}' after successful copy"));
        volumes::discard(cx, &old);
    } else {
        let unused = guest.keep_unused(&old);
        cx.log(format!("adding source volume '{old}' as '{unused}' to config"));
    }
    if is_template { lifecycle::convert_disks(cx, vmid, Some(slot)) } else { Ok(()) }
}

fn check_handover(cx: &Cx, args: &Args, target: u32) -> Result<Drive> {
    let (vmid, slot) = (args.vmid(), args.text("disk"));
    let target_slot = args.get("target-disk").unwrap_or(slot);
    match (cx.guests.get(vmid), cx.guests.get(target)) {
        (None, _) => fail!("could not find VM {vmid}"),
        (_, None) => fail!("could not find target VM {target}"),
        (Some(from), Some(to)) if from.node != to.node => {
            fail!("Both VMs need to be on the same node ({} != {})", from.node, to.node)
        }
        _ => {}
    }
    let (from, to) = (
        unchanged(cx, vmid, args.get("digest"))?,
        unchanged(cx, target, args.get("target-digest"))?,
    );
    let Some(drive) = drive_or_unused(from, slot) else {
        fail!("Disk '{slot}' for VM '{vmid}' does not exist")
    };
    let refusals = [
        (
            from.is_template() || to.is_template(),
            "Can't move disks from or to template VMs".to_owned(),
        ),
        (
            to.get(target_slot).is_some(),
            format!("Target disk key '{target_slot}' is already in use for VM '{target}'"),
        ),
        (drive.is_disc(), "CD drive contents can't be moved to another VM".to_owned()),
        (drive.storage().is_none(), format!("Volume '{}' not managed by PVE", drive.file())),
        (
            from.uses(drive.file(), slot),
            "Can't move disk used by a snapshot to another VM".to_owned(),
        ),
        (
            from.run.is_some() && family(slot) != "unused",
            "Cannot move disk to another VM while the source VM is running - detach first"
                .to_owned(),
        ),
    ];
    refusals
        .into_iter()
        .find(|(holds, _)| *holds)
        .map_or(Ok(drive), |(_, text)| Err(Failure::new(text)))
}

fn hand_over(cx: &mut Cx, args: &Args, target: u32) -> Result<()> {
    let (vmid, slot, node, drive) =
        (args.vmid(), args.text("disk"), cx.node.clone(), check_handover(cx, args, target)?);
    let target_slot = args.get("target-disk").unwrap_or(slot);
    cx.log(format!("reassign disk '{slot}' from VM '{vmid}' as '{target_slot}' to VM '{target}'"));
    let size = cx.volume(&node, drive.file())?.size;
    let volid = crate::routes::volumes::reassign(cx, drive.file(), target)?;

    let source = edit_vm(cx, vmid)?;
    source.config.remove(slot);
    let mut order = devices::boot_order(&source.config);
    if let Some(at) = order.iter().position(|device| device == slot) {
        order.remove(at);
        source.set("boot", devices::print_boot_order(&order));
    }
    let value = if family(target_slot) == "unused" {
        volid
    } else {
        drive.holding(&volid, Some(size)).print()
    };
    edit_vm(cx, target)?.pending.insert(target_slot.to_owned(), Some(value));
    super::pending::apply(cx, target, vec![target_slot.to_owned()])
}
