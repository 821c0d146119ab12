//! Making, copying and letting go of a VM's volumes.

use super::drive::{Drive, drives};
use super::edit_vm;
use crate::routes::prelude::*;
pub(super) use crate::routes::volumes::{Made, Wanted, allocate, discard, is_owned};

pub(super) const CLOUD_INIT_SIZE: u64 = 4 << 20;

pub(super) fn require_images(storage: &Storage) -> Result<()> {
    if storage.holds("images") {
        return Ok(());
    }
    Err(Failure::param("storage", format!("storage '{}' does not support vm images", storage.id)))
}

impl Made {
    /// Turns a requested drive into one on a volume that exists. `siblings` are the VM's other options.
    pub(super) fn provide(
        &mut self,
        cx: &mut Cx,
        vmid: u32,
        drive: Drive,
        siblings: &Fields,
    ) -> Result<Drive> {
        let slot = &drive.slot;
        let other_image =
            drives(siblings).into_iter().find(|other| other.is_cloud_init() && other.slot != *slot);
        if let Some(other) = other_image.filter(|_| drive.is_cloud_init()) {
            fail!("{slot} - cloud-init drive is already attached at '{}'", other.slot);
        }
        let Some(storage) = drive.storage() else { return on_node(cx, drive) };
        let mut wanted = Wanted { vmid, storage, format: drive.get("format"), role: None };
        let (mut volid, size) = match (drive.wanted_size(), drive.get("import-from")) {
            _ if drive.wants_cloud_init() => {
                let is_file = cx.storage(storage)?.family() == Family::Files;
                wanted.format = wanted.format.or(is_file.then_some("qcow2"));
                wanted.role = Some("cloudinit");
                (self.allocate(cx, &wanted, CLOUD_INIT_SIZE)?, None)
            }
            (None, _) => return existing(cx, drive),
            (Some(_), Some(source)) => {
                self.import(cx, source, &wanted).map(|(volid, size)| (volid, Some(size)))?
            }
            (Some(size), None) => {
                self.blank(cx, &drive, &wanted, size).map(|(volid, size)| (volid, Some(size)))?
            }
        };
        if size.is_some() && siblings.get("template").is_some_and(|on| on == "1") {
            let node = cx.node.clone();
            volid = cx.make_base(&node, &volid)?;
            self.0.push(volid.clone());
        }
        let mut drive = drive.holding(&volid, size);
        if size.is_none() {
            drive.fields.insert("media".into(), "cdrom".into());
        }
        cx.log(format!("{}: successfully created disk '{}'", drive.slot, drive.print()));
        Ok(drive)
    }

    fn blank(
        &mut self,
        cx: &mut Cx,
        drive: &Drive,
        wanted: &Wanted,
        asked: u64,
    ) -> Result<(String, u64)> {
        let fixed = match (drive.slot.as_str(), drive.get("efitype")) {
            ("efidisk0", Some("4m")) => Some(528 << 10),
            ("efidisk0", _) => Some(128 << 10),
            ("tpmstate0", _) => Some(4 << 20),
            _ => None,
        };
        let volid = self.allocate(cx, wanted, fixed.unwrap_or(asked))?;
        let size = if fixed.is_some() { cx.volume(&cx.node, &volid)?.size } else { asked };
        Ok((volid, size))
    }

    fn import(&mut self, cx: &mut Cx, source: &str, wanted: &Wanted) -> Result<(String, u64)> {
        let volid = if source.starts_with('/') {
            cx.volid_of_path(source)
        } else {
            Some(source.to_owned())
        };
        let Some(volid) = volid else {
            let Some(&size) = cx.own_node().files.get(source) else {
                fail!("unable to find file '{source}'")
            };
            let volid = self.allocate(cx, wanted, size)?;
            return cx.work(1.0).map(|()| (volid, size));
        };
        let (storage, name) = cx.parse_volid(&volid)?;
        if cx.volume(&cx.node, &volid).is_err() {
            fail!("failed to stat '{}'", storage.path_of(name.name));
        }
        let owner = name.owner.and_then(|owner| cx.guests.get(owner));
        let slot = owner.and_then(|owner| disks(&owner.config).find(|(_, held)| *held == volid));
        cx.log(format!(
            "create full clone of drive {}({volid})",
            slot.map(|(slot, _)| format!("{slot} ")).unwrap_or_default()
        ));
        self.copy(cx, &volid, None, wanted)
            .map_err(|failure| failure.prefixed(&format!("cannot import from '{source}' - ")))
    }

    /// A full copy, in the source's format where none is asked for and the storage has it.
    pub(super) fn copy(
        &mut self,
        cx: &mut Cx,
        volid: &str,
        snapshot: Option<&str>,
        wanted: &Wanted,
    ) -> Result<(String, u64)> {
        let node = cx.node.clone();
        let source = cx.volume(&node, volid)?.clone();
        let size = source
            .details
            .get("virtual-size")
            .and_then(|size| size.parse().ok())
            .unwrap_or(source.size);
        let formats = cx.storage(wanted.storage)?.formats();
        let format =
            Some(wanted.format.unwrap_or(&source.format)).filter(|format| formats.contains(format));
        let copy = self.allocate(cx, &Wanted { format, ..*wanted }, size)?;
        cx.log(format!("allocated target volume '{copy}'"));
        // The cloud-init image is made afresh at each start.
        if wanted.role.is_none() {
            if cx.work(1.0).is_err() {
                fail!(
                    "copy failed: command '{}' failed: interrupted by signal",
                    convert_command(cx, volid, &copy)?
                );
            }
            let data = cx.copy_data(
                snapshot
                    .and_then(|name| source.snapshots.get(name).copied())
                    .unwrap_or(source.data),
            )?;
            cx.volume_mut(&node, &copy)?.data = data;
            cx.log(format!("transferred {size} B of {size} B (100.00%)"));
        }
        let size = cx.volume(&node, &copy)?.size;
        Ok((copy, size))
    }
}

fn convert_command(cx: &Cx, from: &str, to: &str) -> Result<String> {
    let describe = |volid| -> Result<_> {
        let (storage, name) = cx.parse_volid(volid)?;
        Ok((&cx.volume(&cx.node, volid)?.format, storage.path_of(name.name)))
    };
    let ((from_format, from), (to_format, to)) = (describe(from)?, describe(to)?);
    Ok(format!(
        "/usr/bin/qemu-img convert -p -n -f {from_format} -O {to_format} {from} zeroinit:{to}"
    ))
}

/// An empty CD drive, or a device of the node.
fn on_node(cx: &Cx, drive: Drive) -> Result<Drive> {
    let file = drive.file().to_owned();
    let size = cx.own_node().files.get(&file).copied();
    if file.starts_with('/') && size.is_none() {
        fail!("volume {file} does not exist");
    }
    Ok(drive.holding(&file, size))
}

/// The size is always the volume's own, whatever the request says.
fn existing(cx: &Cx, mut drive: Drive) -> Result<Drive> {
    let volume = cx.volume(&cx.node, drive.file())?;
    if let Some(format) = drive.get("format").filter(|format| *format != volume.format) {
        let (slot, volid, actual) = (&drive.slot, drive.file(), &volume.format);
        fail!(
            "drive '{slot}' - volume '{volid}' - 'format={format}' option different from storage format '{actual}'"
        );
    }
    drive.fields.insert("size".into(), formats::print_size(volume.size));
    Ok(drive)
}

/// Deals with a drive that leaves its slot: a disk is kept as unused, a cloud-init image goes.
pub(super) fn detach(cx: &mut Cx, vmid: u32, drive: &Drive) -> Result<()> {
    if drive.is_cloud_init() {
        discard(cx, drive.file());
    } else if !drive.is_cdrom() && is_owned(cx, vmid, drive.file()) {
        edit_vm(cx, vmid)?.keep_unused(drive.file());
    }
    Ok(())
}

/// Destroys the volume in a slot, if it is the VM's own.
pub(super) fn destroy(cx: &mut Cx, vmid: u32, slot: &str, volid: &str) -> Result<()> {
    if !is_owned(cx, vmid, volid) {
        return Ok(());
    }
    rights::require_space(cx, &cx.parse_volid(volid)?.0.id)?;
    if super::vm(cx, vmid)?.uses(volid, slot) {
        fail!("unable to delete '{volid}' - volume is still in use (snapshot?)");
    }
    let node = cx.node.clone();
    cx.free_volume(&node, volid)
}

/// A volume for the VM's memory, on the storage that is asked for or that holds its first disk.
pub(super) fn allocate_state(
    cx: &mut Cx,
    vmid: u32,
    storage: Option<&str>,
    name: &str,
) -> Result<String> {
    let guest = super::vm(cx, vmid)?;
    let beside_disk = disks(&guest.config).find_map(|(_, volid)| volid.split(':').next());
    let storage =
        storage.or(guest.get("vmstatestorage")).or(beside_disk).unwrap_or("local").to_owned();
    let size = cx.summary(guest).memory.saturating_mul(2).saturating_add(500 << 20);
    allocate(
        cx,
        &Wanted {
            vmid,
            storage: &storage,
            format: Some("raw"),
            role: Some(&format!("state-{name}")),
        },
        size,
    )
}
