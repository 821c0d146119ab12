//! What a backup takes of a VM, and how a VM comes back from one.

use super::devices::{self, NET, SMBIOS};
use super::drive::{Drive, drives};
use super::volumes::{self, Made, Wanted};
use super::{edit_vm, lifecycle, permissions, power, vm};
use crate::routes::archive::{Archive, BackupPlan};
use crate::routes::guests;
use crate::routes::prelude::*;

const KIND: GuestKind = GuestKind::Qemu;

pub(in crate::routes) fn backup_plan(guest: &Guest) -> BackupPlan {
    let mut plan = BackupPlan::default();
    plan.log.extend(guest.get("name").map(|name| format!("VM Name: {name}")));
    for drive in drives(&guest.config).iter().filter(|drive| !drive.is_cdrom()) {
        let (slot, volid) = (&drive.slot, drive.file());
        if slot == "efidisk0" && guest.get("bios") != Some("ovmf") {
            plan.log.push(format!("exclude disk '{slot}' '{volid}' (efidisk but no OVMF BIOS)"));
        } else if drive.get("backup") == Some("0") {
            plan.log.push(format!("exclude disk '{slot}' '{volid}' (backup=no)"));
        } else if drive.storage().is_some() {
            plan.log.push(format!(
                "include disk '{slot}' '{volid}' {}",
                drive.get("size").unwrap_or_default()
            ));
            plan.disks.push((slot.clone(), volid.to_owned()));
        }
    }
    plan
}

/// `given` are the request's options, which take the place of the backup's.
pub(super) fn restore(cx: &mut Cx, args: &Args, given: Fields) -> Result<Value> {
    let (vmid, args) = (args.vmid(), args.clone());
    if let Some(drive) = drives(&given).first() {
        return Err(Failure::param(&drive.slot, "option conflicts with option 'archive'"));
    }
    if args.text("archive") == "-" {
        fail!("pipe requires cli environment");
    }
    rights::require_volume_of(cx, Some(vmid), args.text("archive"), "backup")?;
    let refusal = format!("unable to restore VM {vmid} -");
    guests::claim(cx, KIND, vmid, args.flag("force"))
        .map_err(|failure| failure.prefixed(&format!("{refusal} ")))?;
    let work = move |cx: &mut Cx| {
        let old = vm(cx, vmid)?;
        old.require_unprotected(&refusal)?;
        if old.run.is_some() {
            fail!("{refusal} vm is running");
        }
        cx.locked(Lock::vm(vmid).waiting(1.0), |cx| rebuild(cx, &args, given))?;
        cx.access.add_to_pool(args.get("pool"), vmid);
        crate::routes::ha::enlist(cx, &args);
        if args.flag("start") {
            cx.log("Execute autostart");
            power::fork_start(cx, vmid, false)?;
        }
        Ok(())
    };
    // A new VMID stays taken by an empty configuration.
    cx.fork_with_clean_up("qmrestore", vmid, work, move |cx| {
        guests::remove_lock(cx, vmid);
        cx.log(format!(
            "error before or during data restore, some or all disks were not completely restored. VM {vmid} state is NOT cleaned up."
        ));
    })
}

fn rebuild(cx: &mut Cx, args: &Args, given: Fields) -> Result<()> {
    let (vmid, archive) = (args.vmid(), Archive::read(cx, args.text("archive"), KIND)?);
    let mut config = renewed(cx, archive.config.clone(), args.flag("unique"));
    config.extend(given);
    permissions::require_bridges(cx, &config)?;
    config
        .iter()
        .try_for_each(|(name, value)| permissions::require_passthrough(cx, name, value))?;
    let (returning, left_out): (Vec<_>, Vec<_>) = drives(&config)
        .into_iter()
        .partition(|drive| drive.is_cloud_init() || archive.disk(&drive.slot).is_some());
    for storage in returning.iter().map(|drive| storage_for(args, drive)) {
        if !cx.active_storage(&cx.node, storage)?.holds("images") {
            fail!("Content type 'images' is not available on storage '{storage}'");
        }
        rights::require_space(cx, storage)?;
    }
    cx.log(format!("restore vma archive: {}", archive.path));
    clear_old(cx, vmid, &returning)?;
    Made::or_undo(cx, |cx, made| {
        for drive in returning {
            let drive = bring_back(cx, made, args, &archive, drive)?;
            config.insert(drive.slot.clone(), drive.print());
        }
        cx.work(1.0)
    })?;
    // An excluded disk's line is commented out, and comments are the description.
    for drive in left_out.iter().filter(|drive| drive.get("backup") == Some("0")) {
        let line = format!("{}: {}", drive.slot, config.remove(&drive.slot).unwrap_or_default());
        let description = config.entry("description".into()).or_default();
        format!("{description}\n{line}").trim_start().clone_into(description);
    }
    let mut guest = Guest::new(KIND, vmid, &cx.node, config);
    cx.log("rescan volumes...");
    let named = lifecycle::referenced_volumes(&guest);
    for volid in
        crate::routes::volumes::owned_by(cx, vmid).iter().filter(|volid| !named.contains(volid))
    {
        guest.keep_unused(volid);
    }
    archive.unpack_firewall(cx, args);
    let is_template = guest.is_template();
    *edit_vm(cx, vmid)? = guest;
    if is_template { lifecycle::convert_disks(cx, vmid, None) } else { Ok(()) }
}

fn storage_for<'a>(args: &'a Args, drive: &'a Drive) -> &'a str {
    args.get("storage").or(drive.storage()).unwrap_or("local")
}

fn renewed(cx: &Cx, mut config: Fields, unique: bool) -> Fields {
    if let Some(id) = config.get_mut("vmgenid").filter(|id| *id != "0") {
        *id = new_uuid();
    }
    if unique {
        for (slot, mut nic) in devices::nics(&config.clone()) {
            nic.insert("macaddr".into(), cx.new_mac());
            config.insert(slot.to_owned(), NET.print(&nic));
        }
        if let Some(value) = config.get_mut("smbios1") {
            let mut smbios = SMBIOS.read(value);
            smbios.insert("uuid".into(), new_uuid());
            *value = SMBIOS.print(&smbios);
        }
    }
    config
}

/// Of the VM that is overwritten, the disks in the backup's slots go, and all snapshots.
fn clear_old(cx: &mut Cx, vmid: u32, returning: &[Drive]) -> Result<()> {
    let (node, old) = (cx.node.clone(), vm(cx, vmid)?.clone());
    for drive in drives(&old.config).iter().filter(|drive| !drive.is_disc()) {
        if !volumes::is_owned(cx, vmid, drive.file()) {
            continue;
        }
        if returning.iter().any(|other| other.slot == drive.slot) {
            volumes::discard(cx, drive.file());
        } else if let Ok(volume) = cx.volume_mut(&node, drive.file()) {
            for data in std::mem::take(&mut volume.snapshots).into_values() {
                cx.data.free(data);
            }
        }
    }
    old.snapshots
        .values()
        .filter_map(|saved| saved.get("vmstate"))
        .for_each(|state| volumes::discard(cx, state));
    Ok(())
}

fn bring_back(
    cx: &mut Cx,
    made: &mut Made,
    args: &Args,
    archive: &Archive,
    mut drive: Drive,
) -> Result<Drive> {
    let (size, format) = archive.disk(&drive.slot).unwrap_or((volumes::CLOUD_INIT_SIZE, "qcow2"));
    let storage = storage_for(args, &drive);
    let wanted = Wanted {
        vmid: args.vmid(),
        storage,
        format: Some(format).filter(|format| {
            cx.storage(storage).is_ok_and(|storage| storage.formats().contains(format))
        }),
        role: drive.is_cloud_init().then_some("cloudinit"),
    };
    let volid = made.allocate(cx, &wanted, size)?;
    cx.log(format!("new volume ID is '{volid}'"));
    archive.unpack(cx, &drive.slot, &volid)?;
    drive.fields.remove("format");
    drive.fields.insert("file".into(), volid);
    Ok(drive)
}
