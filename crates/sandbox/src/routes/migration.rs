//! Moving a guest of either kind to another node.

use super::prelude::*;

pub(super) fn storage_map(name: &'static str) -> Param {
    text(name)
        .list(|pair| pair.split(':').filter(|id| *id != "1").try_for_each(formats::storage_id))
}

/// Where the storage map sends a storage's volumes: `from:to` pairs, and one default.
pub(super) fn target_storage<'a>(args: &'a Args, source: &'a str) -> &'a str {
    let map = || args.list("targetstorage").chain(args.list("target-storage"));
    let paired = map().find_map(|pair| pair.strip_prefix(source)?.strip_prefix(':'));
    paired.or_else(|| map().find(|id| !id.contains(':') && *id != "1")).unwrap_or(source)
}

pub(super) fn check_target(cx: &Cx, target: &str) -> Result<()> {
    if target == cx.node {
        return Err(Failure::param("target", "target is local node."));
    }
    cx.require_quorum()?;
    cx.require_node(target)
}

pub(super) fn require_reachable(cx: &Cx, target: &str) -> Result<()> {
    if cx.faults.is_dead(target) {
        fail!("Can't connect to destination address using public key");
    }
    Ok(())
}

pub(super) fn note(cx: &mut Cx, text: &str) {
    cx.log(format!("{} {text}", jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S")));
}

/// The outcome of the task. Only the log has the cause.
pub(super) fn aborted(cx: &mut Cx, cause: &Failure) -> Failure {
    note(cx, &format!("ERROR: {}", cause.text()));
    note(cx, "aborting phase 1 - cleanup resources");
    note(cx, &format!("ERROR: migration aborted (duration 00:00:01): {}", cause.text()));
    Failure::new("migration aborted")
}

/// Takes the guest to the target node, with the volumes that cannot be seen from there.
pub(super) fn carry(cx: &mut Cx, args: &Args, local: impl Iterator<Item = String>) -> Result<()> {
    cx.work(2.0)?;
    cx.require_quorum()?;
    let before = cx.volumes.clone();
    let renamed: Result<Vec<_>> =
        local.map(|volid| Ok((move_volume(cx, args, &volid)?, volid))).collect();
    let renamed = renamed.inspect_err(|_| cx.volumes = before)?;
    for (new, old) in &renamed {
        note(cx, &format!("volume '{old}' is '{new}' on the target"));
    }
    if let Some(guest) = cx.guests.get_mut(args.vmid()) {
        let saved = guest.snapshots.values_mut().chain([&mut guest.config]);
        for value in saved.flat_map(Fields::values_mut).chain(guest.pending.values_mut().flatten())
        {
            let held = value.split(',').next().unwrap_or_default();
            if let Some((new, old)) = renamed.iter().find(|(_, old)| old == held) {
                value.replace_range(..old.len(), new);
            }
        }
        args.text("target").clone_into(&mut guest.node);
    }
    note(cx, "migration finished successfully (duration 00:00:02)");
    Ok(())
}

/// Takes a volume to the target node, under the same name where that is free, and returns its id there.
fn move_volume(cx: &mut Cx, args: &Args, volid: &str) -> Result<String> {
    let (target, old) = (args.text("target"), cx.place(&cx.node, volid)?);
    let mut volume = cx.volume(&cx.node, volid)?.clone();
    let storage = cx.storage(target_storage(args, &old.storage))?;
    if volume.content == "rootdir" {
        if (volume.format == "subvol") != (storage.family() == Family::Zfs)
            && storage.id != old.storage
        {
            fail!(
                "storage migration for '{volid}' to storage '{}' failed - cannot migrate from storage type '{}' to '{}'",
                storage.id,
                cx.storage(&old.storage)?.kind(),
                storage.kind()
            );
        }
    } else if !storage.formats().contains(&volume.format.as_str()) {
        storage.formats()[0].clone_into(&mut volume.format);
    }
    let stem =
        old.name.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default();
    let mut place =
        Place::new(storage, target, &storage.image_name(args.vmid(), stem, &volume.format));
    if cx.volumes.contains_key(&place) && !stem.ends_with("cloudinit") {
        place = cx.free_disk_place(storage, target, args.vmid(), &volume.format);
    }
    let new = place.volid(&volume);
    cx.volumes.remove(&old);
    cx.volumes.insert(place, volume);
    Ok(new)
}
