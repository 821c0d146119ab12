//! Snapshots of a guest's configuration and disks, for either kind of guest.

use super::guests;
use super::prelude::*;

/// Options that belong to the guest as it is now, and are neither saved nor rolled back.
fn is_transient(option: &str) -> bool {
    matches!(option, "description" | "lock") || option.starts_with("unused")
}

pub(super) fn name_param() -> Param {
    text("snapname").format(formats::config_id).max_len(40)
}

pub(super) fn find<'a>(guest: &'a Guest, name: &str) -> Result<&'a Fields> {
    guest
        .snapshots
        .get(name)
        .ok_or_else(|| Failure::new(format!("snapshot '{name}' does not exist")))
}

pub(super) fn require_unreserved(name: &str) -> Result<()> {
    if name == "current" || name.eq_ignore_ascii_case("pending") {
        fail!("unable to use snapshot name '{name}' (reserved name)");
    }
    Ok(())
}

pub(super) fn list(guest: &Guest) -> Value {
    let entry = |(name, config): (&String, &Fields)| {
        compact(json!({
            "name": name,
            "description": config.get("description").map_or("", String::as_str),
            "snaptime": config.get("snaptime").map(|time| numeric(time)),
            "parent": config.get("parent"),
            "vmstate": (guest.kind == GuestKind::Qemu).then(|| u8::from(config.contains_key("vmstate"))),
        }))
    };
    let current = compact(json!({
        "name": "current", "description": "You are here!", "digest": guest.digest(),
        "running": u8::from(guest.run.is_some()), "parent": guest.get("parent"),
    }));
    guest.snapshots.iter().map(entry).chain([current]).collect()
}

pub(super) fn is_supported(cx: &Cx, config: &Fields) -> bool {
    let supported = |volid| {
        let format = &cx.volume(&cx.node, volid).ok()?.format;
        Some(cx.parse_volid(volid).ok()?.0.can_snapshot(format))
    };
    let binds = config.iter().any(|(slot, value)| slot.starts_with("mp") && value.starts_with('/'));
    !binds && disks(config).all(|(_, volid)| supported(volid) == Some(true))
}

/// Does `work` while the guest's `lock` option tells others to keep off.
fn marked(
    cx: &mut Cx,
    kind: GuestKind,
    vmid: u32,
    lock: &str,
    work: impl FnOnce(&mut Cx) -> Result<()>,
) -> Result<()> {
    guests::set_lock(cx, kind, vmid, lock)?;
    let result = work(cx);
    guests::remove_lock(cx, vmid);
    result
}

/// `extra` gives further options to keep with the snapshot, once it is sure to be taken.
pub(super) fn take(
    cx: &mut Cx,
    kind: GuestKind,
    args: &Args,
    extra: impl FnOnce(&mut Cx) -> Result<Fields>,
) -> Result<()> {
    let (node, vmid, name) = (cx.node.clone(), args.vmid(), args.text("snapname"));
    marked(cx, kind, vmid, "snapshot", |cx| {
        let guest = cx.guests.on(&node, kind, vmid)?;
        if guest.is_template() {
            fail!("you can't take a snapshot if it's a template");
        }
        if guest.snapshots.contains_key(name) {
            fail!("snapshot name '{name}' already used");
        }
        if !is_supported(cx, &guest.config) {
            fail!("snapshot feature is not available");
        }
        let mut saved = guest.config.clone();
        saved.retain(|option, _| !is_transient(option));
        cx.work(0.5)?;
        for (slot, volid) in disks(&saved) {
            if kind == GuestKind::Qemu {
                cx.log(format!("snapshotting 'drive-{slot}' ({volid})"));
            }
            let data = cx.volume(&node, volid)?.data;
            let copy = cx.copy_data(data)?;
            cx.volume_mut(&node, volid)?.snapshots.insert(name.to_owned(), copy);
        }
        saved.extend(extra(cx)?);
        saved.insert("snaptime".into(), now().to_string());
        saved.extend(
            args.get("description").map(|text| ("description".to_owned(), text.to_owned())),
        );
        let guest = cx.edit_guest(&node, kind, vmid)?;
        guest.snapshots.insert(name.to_owned(), saved);
        guest.set("parent", name);
        Ok(())
    })
}

/// Stops the guest if it runs. Disks added since the snapshot are kept as unused.
pub(super) fn roll_back(cx: &mut Cx, kind: GuestKind, vmid: u32, name: &str) -> Result<()> {
    let node = cx.node.clone();
    let saved = find(cx.guests.on(&node, kind, vmid)?, name)?.clone();
    for (_, volid) in disks(&saved) {
        let snapshots = &cx.volume(&node, volid)?.snapshots;
        let newest = snapshots.iter().max_by_key(|(_, data)| **data).map(|(name, _)| name.as_str());
        if cx.parse_volid(volid)?.0.family() == Family::Zfs && newest != Some(name) {
            fail!("can't rollback, '{name}' is not most recent snapshot on '{volid}'");
        }
    }
    marked(cx, kind, vmid, "rollback", |cx| {
        cx.power_off(vmid);
        cx.work(0.5)?;
        for (_, volid) in disks(&saved) {
            let Some(&data) = cx.volume(&node, volid)?.snapshots.get(name) else {
                fail!("snapshot '{name}' does not exist on '{volid}'");
            };
            let copy = cx.copy_data(data)?;
            let replaced = std::mem::replace(&mut cx.volume_mut(&node, volid)?.data, copy);
            cx.data.free(replaced);
        }
        let guest = cx.edit_guest(&node, kind, vmid)?;
        let before = guest.config.clone();
        let is_saved = |volid: &str| disks(&saved).any(|(_, held)| held == volid);
        guest.config.retain(|option, value| is_transient(option) && !is_saved(value));
        let restored = saved.iter().filter(|(option, _)| {
            !matches!(option.as_str(), "description" | "snaptime" | "vmstate")
        });
        guest.config.extend(restored.map(|(option, value)| (option.clone(), value.clone())));
        guest.set("parent", name);
        guest.pending.clear();
        for (_, volid) in disks(&before).filter(|(_, volid)| !is_saved(volid)) {
            guest.keep_unused(volid);
        }
        Ok(())
    })
}

pub(super) fn remove(cx: &mut Cx, kind: GuestKind, vmid: u32, name: &str) -> Result<()> {
    let node = cx.node.clone();
    marked(cx, kind, vmid, "snapshot-delete", |cx| {
        let saved = find(cx.guests.on(&node, kind, vmid)?, name)?.clone();
        cx.work(0.3)?;
        for (_, volid) in disks(&saved) {
            if let Some(data) =
                cx.volume_mut(&node, volid).ok().and_then(|volume| volume.snapshots.remove(name))
            {
                cx.data.free(data);
            }
        }
        saved.get("vmstate").map_or(Ok(()), |volid| cx.free_volume(&node, volid))?;
        let guest = cx.edit_guest(&node, kind, vmid)?;
        guest.snapshots.remove(name);
        let children = guest.snapshots.values_mut().chain([&mut guest.config]);
        for child in
            children.filter(|config| config.get("parent").is_some_and(|parent| parent == name))
        {
            child.remove("parent");
            child.extend(saved.get("parent").map(|parent| ("parent".to_owned(), parent.clone())));
        }
        Ok(())
    })
}

pub(super) fn describe(cx: &mut Cx, kind: GuestKind, args: &Args) -> Result<Value> {
    let (node, vmid, name) = (cx.node.clone(), args.vmid(), args.text("snapname"));
    let Some(description) = args.get("description") else { return Ok(Value::Null) };
    cx.locked(Lock::guest(kind, vmid), |cx| {
        let guest = cx.edit_guest(&node, kind, vmid)?;
        guest.require_unlocked()?;
        find(guest, name)?;
        guest
            .snapshots
            .entry(name.to_owned())
            .or_default()
            .insert("description".into(), description.to_owned());
        Ok(Value::Null)
    })
}
