//! Growing a volume, and moving it to another storage or container.

use super::mount::{self, Mount};
use super::{CT, KIND, ct, edit_ct, lock, pending};
use crate::routes::guests;
use crate::routes::prelude::*;
use crate::routes::volumes::{self, Made, Wanted};

pub(super) fn routes() -> Vec<Route> {
    let slot = |name| one_of(name, &mount::slot_names(true));
    vec![
        put("/nodes/{node}/lxc/{vmid}/resize", resize).needs_any(CT, &["VM.Config.Disk"]).params([
            one_of("disk", &mount::slot_names(false)).required(),
            text("size").pattern(r"\+?\d+(\.\d+)?[KMGT]?").required(),
            text("digest").max_len(40),
        ]),
        post("/nodes/{node}/lxc/{vmid}/move_volume", move_volume)
            .needs(CT, &["VM.Config.Disk"])
            .params([
                slot("volume").required(),
                number("bwlimit").min(0),
                flag("delete"),
                text("digest").max_len(40),
                text("storage").format(formats::storage_id),
                text("target-digest").max_len(40),
                vmid("target-vmid"),
                slot("target-volume"),
            ]),
    ]
}

/// Unlike a VM's, it is checked before the task too, and the same size is an error.
fn resize(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, args) = (args.vmid(), args.clone());
    check_resize(cx, &args)?;
    cx.fork("resize", vmid, move |cx| {
        cx.locked(lock(vmid), |cx| {
            let (node, (mount, size)) = (cx.node.clone(), check_resize(cx, &args)?);
            cx.work(0.2)?;
            let volid = mount.volume().to_owned();
            edit_ct(cx, vmid)?.set(args.text("disk"), mount.holding(&volid, size).print());
            cx.volume_mut(&node, &volid).map(|volume| volume.size = size)
        })
    })
}

fn check_resize(cx: &Cx, args: &Args) -> Result<(Mount, u64)> {
    let guest = ct(cx, args.vmid())?;
    guest.require_unlocked()?;
    // The server checks `disk` and `size` as if they were options.
    cx.require(&rights::acl_path(guest.vmid), "VM.Config.Options")?;
    guests::require_unmodified(guest, args.get("digest"))?;
    let mount = Mount::of(guest, args.text("disk"))?;
    let owner = cx.parse_volid(mount.volume())?.1.owner.unwrap_or_default();
    if owner != guest.vmid {
        fail!("can't resize mount point owned by another container ({owner})");
    }
    rights::require_space(cx, mount.storage()?)?;
    let old = cx.volume(&cx.node, mount.volume())?.size;
    let new = volumes::resized(old, args.text("size"));
    match new.cmp(&old) {
        std::cmp::Ordering::Less => fail!("unable to shrink disk size"),
        std::cmp::Ordering::Equal => fail!("disk is already at specified size"),
        std::cmp::Ordering::Greater => Ok((mount, new)),
    }
}

fn move_volume(cx: &mut Cx, args: &Args) -> Result<Value> {
    match (args.get("storage"), args.parsed("target-vmid")) {
        (Some(_), Some(_)) => fail!("either set storage or target-vmid, but not both"),
        (Some(_), None) => move_to_storage(cx, args.clone()),
        (None, Some(target)) => hand_over(cx, args.clone(), target),
        (None, None) => {
            let text = "both 'storage' and 'target-vmid' missing, either needs to be set";
            Err(Failure::params(fields([("storage", text), ("target-vmid", text)])))
        }
    }
}

fn is_in_snapshot(guest: &Guest, volid: &str) -> bool {
    guest.snapshots.values().flat_map(disks).any(|(_, held)| held == volid)
}

fn move_to_storage(cx: &mut Cx, args: Args) -> Result<Value> {
    let (vmid, slot) = (args.vmid(), args.text("volume"));
    rights::require_space(cx, args.text("storage"))?;
    let guest = ct(cx, vmid)?;
    guest.require_unlocked()?;
    if guest.run.is_some() {
        fail!("cannot move volumes of a running container");
    }
    if family(slot) == "unused" {
        fail!(
            "cannot move volume '{slot}', only configured volumes can be moved to another storage"
        );
    }
    let mount = Mount::of(guest, slot)?;
    let old = mount.volume().to_owned();
    if args.flag("delete") && is_in_snapshot(guest, &old) {
        fail!("you can't move a volume with snapshots and delete the source");
    }
    guests::require_unmodified(guest, args.get("digest"))?;
    guests::set_lock(cx, KIND, vmid, "disk")?;
    let work = move |cx: &mut Cx| {
        let node = cx.node.clone();
        Made::or_undo(cx, |cx, made| {
            let wanted = Wanted { vmid, storage: args.text("storage"), format: None, role: None };
            let mut copy = mount.copied(cx, made, &wanted, None)?;
            if edit_ct(cx, vmid)?.is_template() {
                copy.fields.insert("volume".into(), cx.make_base(&node, copy.volume())?);
            }
            edit_ct(cx, vmid).map(|guest| guest.set(&copy.slot, copy.print()))
        })?;
        if !args.flag("delete") || cx.free_volume(&node, &old).is_err() {
            edit_ct(cx, vmid)?.keep_unused(&old);
        }
        guests::remove_lock(cx, vmid);
        Ok(())
    };
    cx.fork_with_clean_up("move_volume", vmid, work, move |cx| guests::remove_lock(cx, vmid))
}

fn slots(args: &Args) -> (&str, &str) {
    (args.text("volume"), args.get("target-volume").unwrap_or(args.text("volume")))
}

fn hand_over(cx: &mut Cx, args: Args, target: u32) -> Result<Value> {
    let (vmid, (slot, target_slot)) = (args.vmid(), slots(&args));
    cx.require(&rights::acl_path(target), "VM.Config.Disk")?;
    rights::require_space(cx, check_handover(cx, &args, target)?.storage()?)?;
    let id = format!("{vmid}-{slot}>{target}-{target_slot}");
    cx.fork("move_volume", id, move |cx| {
        let (slot, target_slot) = slots(&args);
        cx.locked(lock(vmid), |cx| {
            cx.locked(lock(target), |cx| {
                let mut mount = check_handover(cx, &args, target)?;
                cx.log(format!("moving volume '{slot}' from container '{vmid}' to '{target}'"));
                edit_ct(cx, vmid)?.config.remove(slot);
                mount
                    .fields
                    .insert("volume".into(), volumes::reassign(cx, mount.volume(), target)?);
                let mut guest = ct(cx, target)?.clone();
                if family(target_slot) == "unused" {
                    guest.set(target_slot, mount.volume());
                } else {
                    pending::stage(&mut guest, target_slot, Some(mount.print()));
                    pending::apply(cx, &mut guest, |name| name == target_slot);
                }
                cx.guests.insert(guest);
                cx.log(format!("target container '{target}' updated with '{target_slot}'"));
                Ok(())
            })
        })
    })
}

fn check_handover(cx: &Cx, args: &Args, target: u32) -> Result<Mount> {
    let (vmid, (slot, target_slot)) = (args.vmid(), slots(args));
    if slot == "rootfs" || target_slot == "rootfs" {
        fail!("Cannot move to/from 'rootfs'");
    }
    if family(slot) == "unused" && family(target_slot) != "unused" {
        fail!("Moving an unused volume to a used one is not possible");
    }
    let node_of = |id| {
        cx.guests
            .get(id)
            .map(|guest| &guest.node)
            .ok_or_else(|| Failure::new(format!("could not find CT {id}")))
    };
    let (here, there) = (node_of(vmid)?, node_of(target)?);
    if here != there {
        fail!("Both containers need to be on the same node ({here} != {there})");
    }
    let (giver, taker) = (ct(cx, vmid)?, ct(cx, target)?);
    for (guest, digest) in [(giver, "digest"), (taker, "target-digest")] {
        guest.require_unlocked()?;
        if guest.is_template() {
            fail!("Can't move volumes from or to template CT");
        }
        guests::require_unmodified(guest, args.get(digest))
            .map_err(|failure| failure.prefixed(&format!("Container {}: ", guest.vmid)))?;
    }
    let Some(mount) = giver.get(slot).and_then(|value| Mount::parse("mp", value)) else {
        fail!("volume '{slot}' for container '{vmid}' does not exist");
    };
    match () {
        () if taker.get(target_slot).is_some() => {
            fail!("Target volume key '{target_slot}' is already in use for container '{target}'")
        }
        () if is_in_snapshot(giver, mount.volume()) => {
            fail!("Cannot move volume used by a snapshot to another container")
        }
        () if !mount.is_volume() => {
            fail!("Storage does not support moving of this disk to another container")
        }
        () if giver.run.is_some() && family(slot) != "unused" => {
            fail!(
                "Cannot move in-use volume while the source CT is running - detach or shutdown first"
            )
        }
        () => cx.volume(&cx.node, mount.volume()).map(|_| mount.clone()),
    }
}
