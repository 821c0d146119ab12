//! Making and letting go of volumes, for either kind of guest.

use super::prelude::*;

/// A volume that a guest is to get.
pub(super) struct Wanted<'a> {
    pub(super) vmid: u32,
    pub(super) storage: &'a str,
    pub(super) format: Option<&'a str>,
    /// What follows `vm-N-` in its name; the next free `disk-M` if `None`.
    pub(super) role: Option<&'a str>,
}

/// Puts an empty volume on this node's storage, and returns its id.
pub(super) fn allocate(cx: &mut Cx, wanted: &Wanted, size: u64) -> Result<String> {
    let (node, vmid) = (cx.node.clone(), wanted.vmid);
    let storage = cx.active_storage(&node, wanted.storage)?.clone();
    let format = wanted.format.unwrap_or(storage.formats()[0]);
    let block = match storage.family() {
        Family::Other => {
            return Err(Failure::unmodelled(format!("a disk on {} storage", storage.kind())));
        }
        Family::Lvm | Family::LvmThin => 4 << 20,
        Family::Zfs => 1 << 20,
        Family::Files | Family::Rbd => 1,
    };
    let is_container = cx.guests.get(vmid).is_some_and(|guest| guest.kind == GuestKind::Lxc);
    if !(storage.formats().contains(&format) || is_container && format == "subvol") {
        fail!("unsupported format '{format}'");
    }
    let place = match wanted.role {
        Some(role) => Place::new(
            &storage,
            &node,
            &storage.image_name(vmid, &format!("vm-{vmid}-{role}"), format),
        ),
        None => cx.free_disk_place(&storage, &node, vmid, format),
    };
    if cx.volumes.contains_key(&place) {
        return Err(Failure::new(already_exists(&storage, &place.name)));
    }
    let content = if is_container { "rootdir" } else { "images" };
    let volume =
        cx.new_volume(content, format, size.div_ceil(block).saturating_mul(block), Some(vmid));
    let volid = place.volid(&volume);
    cx.volumes.insert(place, volume);
    Ok(volid)
}

fn already_exists(storage: &Storage, name: &str) -> String {
    let (group, pool) =
        (storage.get("vgname").unwrap_or_default(), storage.get("pool").unwrap_or_default());
    match storage.family() {
        Family::Lvm | Family::LvmThin => {
            format!(
                "lvcreate '{group}/{name}' error:   Logical Volume \"{name}\" already exists in volume group \"{group}\""
            )
        }
        Family::Zfs => format!("zfs error: cannot create '{pool}/{name}': dataset already exists"),
        Family::Rbd => format!("rbd create '{name}' error: rbd: create error: (17) File exists"),
        Family::Files | Family::Other => {
            format!("disk image '{}' already exists", storage.path_of(name))
        }
    }
}

/// The volumes that one operation has made, so that a failure can take them back.
#[derive(Default)]
pub(super) struct Made(pub(super) Vec<String>);

impl Made {
    pub(super) fn or_undo<T>(
        cx: &mut Cx,
        work: impl FnOnce(&mut Cx, &mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut made = Self::default();
        let result = work(cx, &mut made);
        if result.is_err() {
            for volid in &made.0 {
                discard(cx, volid);
            }
        }
        result
    }

    pub(super) fn allocate(&mut self, cx: &mut Cx, wanted: &Wanted, size: u64) -> Result<String> {
        allocate(cx, wanted, size).inspect(|volid| self.0.push(volid.clone()))
    }

    /// A copy that shares its blocks with the source.
    pub(super) fn link(
        &mut self,
        cx: &mut Cx,
        volid: &str,
        snapshot: Option<&str>,
        vmid: u32,
    ) -> Result<String> {
        let node = cx.node.clone();
        let (base, source) = (cx.place(&node, volid)?, cx.volume(&node, volid)?.clone());
        let family = cx.storage(&base.storage)?.family();
        let format = Some(if family == Family::Files { "qcow2" } else { &source.format });
        let copy = self.allocate(
            cx,
            &Wanted { vmid, storage: &base.storage, format, role: None },
            source.size,
        )?;
        cx.work(0.2)?;
        let data = cx.copy_data(
            snapshot.and_then(|name| source.snapshots.get(name).copied()).unwrap_or(source.data),
        )?;
        let place = cx.place(&node, &copy)?;
        let volume = cx.volume_mut(&node, &copy)?;
        (volume.data, volume.details) = (data, source.details);
        volume.base = (base.is_base() && family != Family::LvmThin).then_some(base.name);
        Ok(place.volid(volume))
    }
}

pub(super) fn is_owned(cx: &Cx, vmid: u32, volid: &str) -> bool {
    cx.parse_volid(volid).is_ok_and(|(_, name)| name.owner == Some(vmid))
}

/// Frees a volume; a failure is only logged.
pub(super) fn discard(cx: &mut Cx, volid: &str) {
    let node = cx.node.clone();
    if let Err(failure) = cx.free_volume(&node, volid) {
        cx.log(format!("Could not remove disk '{volid}', check manually: {}", failure.text()));
    }
}

/// Renames a volume to be another guest's, and returns its new id.
pub(super) fn reassign(cx: &mut Cx, volid: &str, vmid: u32) -> Result<String> {
    let (old, mut volume) = (cx.place(&cx.node, volid)?, cx.volume(&cx.node, volid)?.clone());
    let place = cx.free_disk_place(cx.storage(&old.storage)?, &cx.node, vmid, &volume.format);
    let new = place.volid(&volume);
    volume.owner = Some(vmid);
    cx.volumes.remove(&old);
    cx.volumes.insert(place, volume);
    Ok(new)
}

/// The disks of a guest on all of this node's storages, whether or not its configuration names them.
pub(super) fn owned_by(cx: &Cx, vmid: u32) -> Vec<String> {
    let storages =
        cx.storages.values().filter(|storage| cx.active_storage(&cx.node, &storage.id).is_ok());
    let volumes = storages.flat_map(|storage| cx.volumes_on(storage, &cx.node, ""));
    let own = volumes.filter(|(_, volume)| volume.owner == Some(vmid) && volume.is_disk());
    own.map(|(place, volume)| place.volid(volume)).collect()
}

/// The size that `asked`, such as `8G` or `+1G`, gives a volume.
pub(super) fn resized(present: u64, asked: &str) -> u64 {
    let base = if asked.starts_with('+') { present } else { 0 };
    base.saturating_add(formats::parse_size(asked.trim_start_matches('+')).unwrap_or_default())
}
