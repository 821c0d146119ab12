//! Full and linked clones. The source is locked meanwhile, so they cannot run side by side.

use super::mount::{Mount, mounts};
use super::{CT, KIND, ct, edit_ct, options};
use crate::faults::Stage;
use crate::routes::prelude::*;
use crate::routes::volumes::{Made, Wanted};
use crate::routes::{guests, snapshots};

pub(super) fn routes() -> Vec<Route> {
    vec![
        post("/nodes/{node}/lxc/{vmid}/clone", clone).guarded(rights::may_clone).params([
            vmid("newid").required(),
            number("bwlimit").min(0),
            text("description"),
            flag("full"),
            text("hostname").format(formats::dns_name),
            text("pool").format(formats::pool_id),
            snapshots::name_param(),
            text("storage").format(formats::storage_id),
            text("target").format(formats::node),
        ]),
        get("/nodes/{node}/lxc/{vmid}/feature", feature)
            .needs(CT, &["VM.Audit"])
            .params([one_of("feature", "snapshot clone copy").required(), snapshots::name_param()]),
    ]
}

fn source<'a>(cx: &'a Cx, args: &Args) -> Result<&'a Fields> {
    let guest = ct(cx, args.vmid())?;
    args.get("snapname").map_or(Ok(&guest.config), |name| snapshots::find(guest, name))
}

fn clone(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, newid) = (args.vmid(), args.parsed("newid").unwrap_or_default());
    guests::check_clone_target(cx, args)?;
    guests::set_lock(cx, KIND, vmid, "disk")?;
    guests::claim(cx, KIND, newid, false).inspect_err(|_| guests::remove_lock(cx, vmid))?;
    let undo = move |cx: &mut Cx| {
        guests::remove_lock(cx, vmid);
        cx.guests.remove(newid);
    };
    let full = args.flag_or("full", !ct(cx, vmid)?.is_template());
    let mounts = check(cx, args, full).inspect_err(|_| undo(cx))?;
    edit_ct(cx, newid)?.config = new_identity(cx, args)?;
    let args = args.clone();
    let work = move |cx: &mut Cx| {
        cx.log(format!("creating a clone of container {vmid} with ID {newid}"));
        cx.pause(Stage::Claimed, 0.05)?;
        let copied = Made::or_undo(cx, |cx, made| {
            mounts.into_iter().try_for_each(|mount| copy(cx, made, &args, newid, mount, full))
        });
        copied.map_err(|failure| failure.prefixed("clone failed: "))?;
        cx.copy_firewall(vmid, newid);
        cx.access.add_to_pool(args.get("pool"), newid);
        let node = guests::other_node(cx, &args).unwrap_or(&cx.node).to_owned();
        edit_ct(cx, newid)?.node = node;
        guests::remove_lock(cx, vmid);
        guests::remove_lock(cx, newid);
        Ok(())
    };
    cx.fork_with_clean_up("vzclone", vmid, work, undo)
}

fn check(cx: &Cx, args: &Args, full: bool) -> Result<Vec<Mount>> {
    if !full && args.get("storage").is_some() {
        fail!("parameter 'storage' not allowed for linked clones");
    }
    let (config, snapshot) = (source(cx, args)?, args.get("snapname"));
    let (mounts, mut all_shared) = (mounts(config), true);
    for mount in &mounts {
        if !mount.is_volume() {
            fail!("unable to clone mountpoint '{}' (type {})", mount.slot, mount.kind());
        }
        let storage = args.get("storage").unwrap_or(mount.storage()?);
        all_shared &= cx.storage(storage)?.is_shared();
        rights::require_space(cx, storage)?;
        if full && snapshot.is_none() && super::is_running(cx, args.vmid()) {
            fail!("Full clone of a running container is only possible from a snapshot");
        }
        if !full && !can_link(cx, mount, snapshot) {
            fail!("Linked clone feature for '{}' is not available", mount.volume());
        }
    }
    options::nics(config).try_for_each(|(_, nic)| rights::require_bridge(cx, &nic))?;
    if let Some(node) = guests::other_node(cx, args).filter(|_| !all_shared) {
        fail!("can't clone CT to node '{node}' (CT uses local storage)");
    }
    Ok(mounts)
}

/// On a directory a linked clone would be a qcow2 image, which a container cannot mount.
fn can_link(cx: &Cx, mount: &Mount, snapshot: Option<&str>) -> bool {
    let Ok(place) = cx.place(&cx.node, mount.volume()) else { return false };
    match cx.storage(&place.storage).map(Storage::family) {
        Ok(Family::LvmThin | Family::Rbd) => snapshot.is_some() || place.is_base(),
        Ok(Family::Zfs) => snapshot.is_none() && place.is_base(),
        _ => false,
    }
}

/// The source's options without its volumes and history, and with new MAC addresses.
fn new_identity(cx: &Cx, args: &Args) -> Result<Fields> {
    let mut config = source(cx, args)?.clone();
    config.retain(|name, _| {
        !matches!(family(name), "rootfs" | "mp" | "unused" | "parent" | "snaptime" | "template")
    });
    for (_, value) in config.iter_mut().filter(|(name, _)| family(name) == "net") {
        *value = options::with_new_mac(cx, value);
    }
    config.insert("lock".into(), "create".into());
    config.extend(args.non_empty("hostname").map(|name| ("hostname".to_owned(), name)));
    config.extend(
        options::description(args.text("description")).map(|text| ("description".to_owned(), text)),
    );
    Ok(config)
}

fn copy(
    cx: &mut Cx,
    made: &mut Made,
    args: &Args,
    newid: u32,
    mut mount: Mount,
    full: bool,
) -> Result<()> {
    let (slot, volid, snapshot) =
        (mount.slot.clone(), mount.volume().to_owned(), args.get("snapname"));
    if full {
        cx.log(format!("create full clone of mountpoint {slot} ({volid})"));
        let storage = args.get("storage").unwrap_or(mount.storage()?).to_owned();
        let wanted = Wanted { vmid: newid, storage: &storage, format: None, role: None };
        mount = mount.copied(cx, made, &wanted, snapshot)?;
    } else {
        cx.log(format!("create linked clone of mount point {slot} ({volid})"));
        mount.fields.insert("volume".into(), made.link(cx, &volid, snapshot, newid)?);
    }
    edit_ct(cx, newid).map(|guest| guest.set(&slot, mount.print()))
}

fn feature(cx: &mut Cx, args: &Args) -> Result<Value> {
    let config = source(cx, args)?;
    let has = match args.text("feature") {
        "snapshot" => snapshots::is_supported(cx, config),
        "clone" => mounts(config).iter().all(|mount| can_link(cx, mount, args.get("snapname"))),
        _ => mounts(config).iter().all(Mount::is_volume),
    };
    Ok(json!({ "hasFeature": u8::from(has) }))
}
