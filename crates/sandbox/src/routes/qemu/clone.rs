//! Full and linked clones.

use super::devices::{self, NET, SMBIOS};
use super::drive::{Drive, drives};
use super::volumes::{self, Made, Wanted};
use super::{VM, edit_vm, family, is_running, permissions, vm};
use crate::faults::Stage;
use crate::routes::guests::{self, other_node};
use crate::routes::prelude::*;
use crate::routes::rights::may_clone;
use crate::routes::snapshots;

pub(super) fn routes() -> Vec<Route> {
    vec![
        post("/nodes/{node}/qemu/{vmid}/clone", clone).guarded(may_clone).params([
            vmid("newid").required(),
            int("bwlimit").min(0),
            text("description"),
            one_of("format", "raw qcow2 vmdk"),
            flag("full"),
            text("name").format(formats::dns_name),
            text("pool").format(formats::pool_id),
            snapshots::name_param(),
            text("storage").format(formats::storage_id),
            text("target").format(formats::node),
        ]),
        get("/nodes/{node}/qemu/{vmid}/feature", feature)
            .needs(VM, &["VM.Audit"])
            .params([one_of("feature", "snapshot clone copy").required(), snapshots::name_param()]),
    ]
}

/// What a clone is made from.
struct Source {
    config: Fields,
    /// Those that get a volume of their own, each with whether it is copied in full.
    drives: Vec<(Drive, bool)>,
}

fn clone(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, newid) = (args.vmid(), args.parsed("newid").unwrap_or_default());
    let running = is_running(cx, vmid)?;
    check(cx, args, newid)?;
    let args = args.clone();
    cx.fork("qmclone", vmid, move |cx| {
        cx.locked(Lock::vm(vmid).shared(!running).waiting(1.0), |cx| {
            cx.locked(Lock::vm(newid).waiting(1.0), |cx| {
                let source = check(cx, &args, newid)?;
                cx.log(format!("creating a clone of VM {vmid} with ID {newid}"));
                let claim = fields([("lock", "clone"), ("description", " qmclone temporary file")]);
                let placeholder = Guest::new(GuestKind::Qemu, newid, &cx.node, claim);
                cx.guests.insert(placeholder);
                Made::or_undo(cx, |cx, made| build(cx, made, &args, newid, source)).map_err(
                    |failure| {
                        cx.guests.remove(newid);
                        failure.prefixed("clone failed: ")
                    },
                )
            })
        })
    })
}

/// Runs before the task, and again inside it, which is where the losers of a race for a VMID fail.
fn check(cx: &Cx, args: &Args, newid: u32) -> Result<Source> {
    let (target, snapshot) = (other_node(cx, args), args.get("snapname"));
    if let Some(id) = args.get("storage") {
        volumes::require_images(cx.active_storage(&cx.node, id)?)?;
    }
    guests::check_clone_target(cx, args)?;
    let guest = vm(cx, args.vmid())?;
    guest.require_unlocked()?;
    let config = snapshot.map_or(Ok(&guest.config), |name| snapshots::find(guest, name))?;
    let full = args.flag_or("full", !guest.is_template());
    if let Some(name) =
        ["storage", "format"].into_iter().find(|name| !full && args.get(name).is_some())
    {
        fail!("parameter '{name}' not allowed for linked clones");
    }
    let all_shared = check_access(cx, args, config)?;
    if let Some(node) = target.filter(|_| !all_shared) {
        fail!("can't clone VM to node '{node}' (VM uses local storage)");
    }
    if cx.guests.get(newid).is_some() {
        fail!("unable to create VM {newid}: config file already exists");
    }
    if full && guest.run.is_some() && snapshot.is_none() && config.contains_key("tpmstate0") {
        fail!("cannot clone TPM state while VM is running");
    }
    let plan = |drive: Drive| {
        let in_full = full || drive.is_cloud_init() || drive.slot == "tpmstate0";
        if !can_clone(cx, drive.file(), snapshot.filter(|_| !drive.is_cloud_init()), in_full) {
            let (kind, of) = (
                if in_full { "Full" } else { "Linked" },
                if snapshot.is_some() { " a snapshot of" } else { "" },
            );
            fail!(
                "{kind} clone feature is not supported for{of} '{}' ({})",
                drive.file(),
                drive.slot
            );
        }
        Ok((drive, in_full))
    };
    let drives = drives(config)
        .into_iter()
        .filter(|drive| !drive.is_disc())
        .map(plan)
        .collect::<Result<_>>()?;
    Ok(Source { config: config.clone(), drives })
}

/// Checks the rights to all that the source uses, and says whether its volumes are all shared.
fn check_access(cx: &Cx, args: &Args, config: &Fields) -> Result<bool> {
    let mut all_shared = true;
    for drive in drives(config) {
        let Some(storage) = drive.storage() else { continue };
        all_shared &= cx.storage(storage)?.is_shared();
        if !drive.is_cdrom() {
            rights::require_space(cx, args.get("storage").unwrap_or(storage))?;
        }
    }
    config
        .iter()
        .try_for_each(|(name, value)| permissions::require_passthrough(cx, name, value))?;
    permissions::require_bridges(cx, config).map(|()| all_shared)
}

fn can_clone(cx: &Cx, volid: &str, snapshot: Option<&str>, full: bool) -> bool {
    let (Ok((storage, _)), Ok(place)) = (cx.parse_volid(volid), cx.place(&cx.node, volid)) else {
        return false;
    };
    match (snapshot, storage.family()) {
        (None, _) => full || place.is_base(),
        (Some(_), Family::LvmThin | Family::Rbd) => true,
        (Some(_), family) => full && family == Family::Files,
    }
}

fn build(cx: &mut Cx, made: &mut Made, args: &Args, newid: u32, source: Source) -> Result<()> {
    cx.pause(Stage::Claimed, 0.05)?;
    let mut config = new_identity(cx, args, &source);
    let snapshot = args.get("snapname");
    for (drive, full) in source.drives {
        let volid = drive.file();
        cx.log(format!(
            "create {} clone of drive {} ({volid})",
            if full { "full" } else { "linked" },
            drive.slot
        ));
        let (copy, size) = if full {
            let storage = args.get("storage").or(drive.storage()).unwrap_or_default();
            let role = drive.is_cloud_init().then_some("cloudinit");
            made.copy(
                cx,
                volid,
                snapshot,
                &Wanted { vmid: newid, storage, format: args.get("format"), role },
            )?
        } else {
            (made.link(cx, volid, snapshot, newid)?, cx.volume(&cx.node, volid)?.size)
        };
        config.insert(drive.slot.clone(), drive.holding(&copy, Some(size)).print());
        edit_vm(cx, newid)?.config.clone_from(&config);
    }
    config.remove("lock");
    let node = other_node(cx, args).unwrap_or(&cx.node).to_owned();
    let guest = edit_vm(cx, newid)?;
    (guest.config, guest.node) = (config, node);
    cx.access.add_to_pool(args.get("pool"), newid);
    cx.copy_firewall(args.vmid(), newid);
    Ok(())
}

/// The source's options without its volumes and history, and with new addresses and ids.
fn new_identity(cx: &Cx, args: &Args, source: &Source) -> Fields {
    let mut config = source.config.clone();
    config.retain(|name, _| {
        !matches!(family(name), "parent" | "snaptime" | "template" | "unused" | "vmstate")
            && !source.drives.iter().any(|(drive, _)| drive.slot == *name)
    });
    for (slot, mut nic) in devices::nics(&source.config) {
        nic.insert("macaddr".into(), cx.new_mac());
        config.insert(slot.to_owned(), NET.print(&nic));
    }
    let mut smbios = SMBIOS.read(config.get("smbios1").map_or("", String::as_str));
    smbios.insert("uuid".into(), new_uuid());
    if let Some(id) = config.get_mut("vmgenid").filter(|id| *id != "0") {
        *id = new_uuid();
    }
    let default_name =
        format!("Copy-of-VM-{}", config.get("name").map_or(args.text("vmid"), String::as_str));
    let name = args.get("name").unwrap_or(&default_name);
    config.extend(fields([("lock", "clone"), ("name", name), ("smbios1", &SMBIOS.print(&smbios))]));
    let description = Some(args.text("description").trim_end()).filter(|text| !text.is_empty());
    config.extend(description.map(|text| ("description".to_owned(), text.to_owned())));
    config
}

fn feature(cx: &mut Cx, args: &Args) -> Result<Value> {
    is_running(cx, args.vmid())?;
    let (guest, snapshot) = (vm(cx, args.vmid())?, args.get("snapname"));
    let config = snapshot.map_or(Ok(&guest.config), |name| snapshots::find(guest, name))?;
    let has = match args.text("feature") {
        "snapshot" => snapshots::is_supported(cx, config),
        feature => {
            disks(config).all(|(_, volid)| can_clone(cx, volid, snapshot, feature == "copy"))
        }
    };
    let storages: Vec<_> =
        drives(config).iter().filter_map(|drive| cx.storages.get(drive.storage()?)).collect();
    let reaches = |node: &&String| {
        **node == cx.node
            || storages.iter().all(|storage| storage.is_shared() && storage.is_on(node))
    };
    Ok(
        json!({ "hasFeature": u8::from(has), "nodes": cx.nodes.keys().filter(reaches).collect::<Vec<_>>() }),
    )
}
