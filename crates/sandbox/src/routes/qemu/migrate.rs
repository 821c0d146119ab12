//! Moving a VM to another node.

use super::drive::{Drive, drives};
use super::{VM, edit_vm, family, lifecycle, vm};
use crate::routes::guests;
use crate::routes::migration::{self, note, target_storage};
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const PATH: &str = "/nodes/{node}/qemu/{vmid}/migrate";
    let target = || text("target").format(formats::node);
    vec![
        get(PATH, preconditions).needs(VM, &["VM.Migrate"]).params([target()]),
        post(PATH, migrate).needs(VM, &["VM.Migrate"]).params([
            target().required(),
            int("bwlimit").min(0),
            flag("force"),
            text("migration_network").format(formats::cidr),
            one_of("migration_type", "secure insecure"),
            flag("online"),
            migration::storage_map("targetstorage"),
            flag("with-conntrack-state").since_9(),
            flag("with-local-disks"),
        ]),
    ]
}

/// A volume that the target node cannot see.
struct Local {
    volid: String,
    drive: Option<Drive>,
}

fn local_volumes(cx: &Cx, guest: &Guest) -> Vec<Local> {
    let volids = lifecycle::referenced_volumes(guest).into_iter();
    let local =
        volids.filter(|volid| cx.parse_volid(volid).is_ok_and(|(storage, _)| !storage.is_shared()));
    local
        .map(|volid| Local {
            drive: drives(&guest.config).into_iter().find(|drive| drive.file() == volid),
            volid,
        })
        .collect()
}

/// The options that tie the VM to its node's hardware.
fn local_devices(guest: &Guest) -> Vec<&str> {
    let is_local = |(name, value): &(&String, &String)| match family(name) {
        "hostpci" | "usb" => !value.contains("mapping=") && !value.contains("spice"),
        "serial" => *value != "socket",
        other => matches!(other, "parallel" | "ivshmem"),
    };
    guest.config.iter().filter(is_local).map(|(name, _)| name.as_str()).collect()
}

fn preconditions(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.require_quorum()?;
    let guest = vm(cx, args.vmid())?;
    guest.require_unlocked()?;
    let describe = |Local { volid, drive }: Local| {
        let is = |test: fn(&Drive) -> bool| u8::from(drive.as_ref().is_some_and(test));
        compact(json!({
            "size": cx.volume(&cx.node, &volid).ok().map(|volume| volume.size),
            "drivename": drive.as_ref().map(|drive| &drive.slot),
            "cdrom": is(Drive::is_cdrom), "is_cloudinit": is(Drive::is_cloud_init), "is_attached": is(|_| true),
            "is_tpmstate": is(|drive| drive.slot == "tpmstate0"), "is_vmstate": u8::from(volid.contains("-state-")),
            "is_unused": u8::from(guest.config.values().any(|value| *value == volid) && drive.is_none()),
            "replicate": 1 - is(|drive| drive.get("replicate") == Some("0")), "shared": 0, "volid": volid,
        }))
    };
    let volids = lifecycle::referenced_volumes(guest);
    let storages: std::collections::BTreeSet<_> =
        volids.iter().filter_map(|volid| volid.split(':').next()).collect();
    let lacking = |node: &str| {
        storages.iter().filter(|id| cx.active_storage(node, id).is_err()).collect::<Vec<_>>()
    };
    let others = || cx.nodes.keys().filter(|node| **node != cx.node);
    let obstacles = |node: &String| {
        (
            node.clone(),
            compact(
                json!({ "unavailable_storages": Some(lacking(node)).filter(|ids| !ids.is_empty()) }),
            ),
        )
    };
    Ok(compact(json!({
        "running": u8::from(guest.run.is_some()),
        "allowed_nodes": others().filter(|node| lacking(node).is_empty()).collect::<Vec<_>>(),
        "not_allowed_nodes": others().map(obstacles).collect::<Value>(),
        "local_disks": local_volumes(cx, guest).into_iter().map(describe).collect::<Value>(),
        "local_resources": local_devices(guest),
        "mapped-resources": [], "mapped-resource-info": {}, "has-dbus-vmstate": (!cx.is_pve8()).then_some(1),
    })))
}

fn migrate(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, target) = (args.vmid(), args.text("target"));
    migration::check_target(cx, target)?;
    for name in ["force", "migration_type", "migration_network"] {
        cx.root_only(name, args.get(name).is_some_and(|value| value != "0"))?;
    }
    let guest = vm(cx, vmid)?;
    guest.require_unlocked()?;
    if guest.run.is_some() && !args.flag("online") {
        fail!("can't migrate running VM without --online");
    }
    if let Some(task) = crate::routes::ha::divert(cx, args, crate::routes::ha::Wish::Migrate) {
        return task;
    }
    let guest = vm(cx, vmid)?;
    if args.get("targetstorage").is_some_and(|map| map != "1") {
        cx.require(&rights::acl_path(vmid), "VM.Config.Disk")?;
    }
    for volid in lifecycle::referenced_volumes(guest) {
        let (source, _) = cx.parse_volid(&volid)?;
        let storage = cx.active_storage(
            target,
            if source.is_shared() { &source.id } else { target_storage(args, &source.id) },
        )?;
        if storage.id != source.id {
            rights::require_space(cx, &storage.id)?;
            if !storage.holds("images") {
                fail!("storage '{}' does not support vm images", storage.id);
            }
        }
    }
    let args = args.clone();
    cx.fork("qmigrate", vmid, move |cx| {
        cx.locked(Lock::vm(vmid), |cx| {
            vm(cx, vmid)?.require_unlocked()?;
            edit_vm(cx, vmid)?.set("lock", "migrate");
            let result = transfer(cx, &args);
            guests::remove_lock(cx, vmid);
            result.map_err(|failure| migration::aborted(cx, &failure))
        })
    })
}

fn transfer(cx: &mut Cx, args: &Args) -> Result<()> {
    let (guest, target) = (vm(cx, args.vmid())?.clone(), args.text("target"));
    migration::require_reachable(cx, target)?;
    let devices = local_devices(&guest);
    if !devices.is_empty() && (guest.run.is_some() || !args.flag("force")) {
        fail!("can't migrate VM which uses local devices: {}", devices.join(", "));
    }
    note(
        cx,
        &format!(
            "starting migration of VM {} to node '{target}' ({})",
            guest.vmid, cx.nodes[target].address
        ),
    );
    let volumes = local_volumes(cx, &guest);
    scan(cx, args, &guest, &volumes)
        .map_err(|failure| failure.prefixed("Problem found while scanning volumes - "))?;
    if !volumes.is_empty() {
        note(cx, "copying local disk images");
    }
    migration::carry(cx, args, volumes.into_iter().map(|local| local.volid))
}

/// Finds what keeps the local volumes from moving.
fn scan(cx: &mut Cx, args: &Args, guest: &Guest, volumes: &[Local]) -> Result<()> {
    let (live, mut obstacles) = (guest.run.is_some(), Vec::new());
    for Local { volid, drive } in volumes {
        if drive.as_ref().is_some_and(Drive::is_cloud_init) {
            note(cx, &format!("found generated disk '{volid}' (in current VM config)"));
            continue;
        }
        if drive.as_ref().is_some_and(Drive::is_disc) {
            obstacles.push((volid, "local cdrom image"));
            continue;
        }
        note(
            cx,
            &format!(
                "found local disk '{volid}' ({})",
                if drive.is_some() { "attached" } else { "unused" }
            ),
        );
        let (volume, (storage, _)) = (cx.volume(&cx.node, volid)?, cx.parse_volid(volid)?);
        let keeps_snapshots = !live && matches!(storage.family(), Family::Files | Family::Zfs);
        if let Some(base) = volume.base.as_ref().and_then(|base| base.rsplit('/').next()) {
            fail!(
                "can't migrate '{volid}' as it's a clone of '{base}' at /usr/share/perl5/PVE/QemuMigrate.pm line 586."
            );
        } else if !volume.snapshots.is_empty() && !keeps_snapshots {
            obstacles.push((volid, "non-migratable snapshot exists"));
        } else if live && drive.is_some() && !args.flag("with-local-disks") {
            obstacles.push((
                volid,
                "can't live migrate attached local disks without with-local-disks option",
            ));
        }
    }
    for (volid, obstacle) in &obstacles {
        note(cx, &format!("can't migrate local disk '{volid}': {obstacle}"));
    }
    if obstacles.is_empty() { Ok(()) } else { fail!("can't migrate VM - check log") }
}
