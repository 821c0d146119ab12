//! Creating a VM, turning it into a template, and destroying it.

use super::drive::{self, Drive, drives};
use super::volumes::{self, Made};
use super::{VM, devices, edit_vm, family, options, permissions, vm};
use crate::routes::prelude::*;
use crate::routes::rights::Scope;

pub(super) fn routes() -> Vec<Route> {
    vec![
        post("/nodes/{node}/qemu", create).logged_in().params(options::params()).params([
            vmid("vmid").required(),
            text("pool").format(formats::pool_id),
            flag("start"),
            // These three steer only restores and the unpacking of OVA files.
            int("bwlimit").min(0),
            text("storage").format(formats::storage_id),
            text("import-working-storage").format(formats::storage_id),
            text("archive").max_len(255),
            flag("force").requires("archive"),
            flag("unique").requires("archive"),
            flag("live-restore").unmodelled(),
            flag("ha-managed").since_9(),
        ]),
        post("/nodes/{node}/qemu/{vmid}/template", make_template)
            .needs(VM, &["VM.Allocate"])
            .params([one_of("disk", &drive::slots().collect::<Vec<_>>().join(" "))]),
        delete("/nodes/{node}/qemu/{vmid}", destroy).needs(VM, &["VM.Allocate"]).params([
            flag("destroy-unreferenced-disks"),
            flag("purge"),
            flag("skiplock"),
        ]),
    ]
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, start) = (args.vmid(), args.flag("start"));
    let scope = Scope { vmid, pool: args.get("pool") };
    cx.require_quorum()?;
    scope.pool.map_or(Ok(()), |pool| cx.access.require_pool(pool))?;
    args.get("storage").map_or(Ok(()), |storage| rights::require_space(cx, storage))?;
    crate::routes::ha::require_enlisting(cx, args)?;
    let overwrites = args.flag("force") && vm(cx, vmid).is_ok();
    scope.require_restoring(cx, overwrites)?;
    if start {
        scope.require(cx, "VM.PowerMgmt")?;
    }
    let config = options::requested(cx, args)?;
    permissions::require_options(cx, scope, &config)?;
    config
        .iter()
        .try_for_each(|(name, value)| permissions::require_device(cx, scope, name, value, "set"))?;
    if args.get("archive").is_some() {
        return super::restore::restore(cx, args, config);
    }

    let refusal = format!("unable to create VM {vmid} - ");
    cx.require_unused_vmid(vmid).map_err(|failure| failure.prefixed(&refusal))?;
    let args = args.clone();
    let upid = cx.fork_with_clean_up(
        "qmcreate",
        vmid,
        move |cx| {
            let config = cx.locked(Lock::vm(vmid), |cx| furnish(cx, vmid, config));
            edit_vm(cx, vmid)?.config = config.map_err(|failure| failure.prefixed(&refusal))?;
            cx.access.add_to_pool(args.get("pool"), vmid);
            crate::routes::ha::enlist(cx, &args);
            if start {
                cx.log("Execute autostart");
                super::power::fork_start(cx, vmid, false)?;
            }
            Ok(())
        },
        move |cx| cx.guests.remove(vmid),
    )?;
    let placeholder = Guest::new(GuestKind::Qemu, vmid, &cx.node, fields([("lock", "create")]));
    cx.guests.insert(placeholder);
    Ok(upid)
}

/// Makes the disks, and adds the options that the server fills in.
fn furnish(cx: &mut Cx, vmid: u32, mut config: Fields) -> Result<Fields> {
    cx.work(0.2)?;
    // The server checks tags only here, and without the pool's rights.
    if let Some(tags) = config.get("tags") {
        rights::require_tags(cx, vmid, "", tags)?;
    }
    Made::or_undo(cx, |cx, made| {
        let wanted = drives(&config);
        config.retain(|slot, _| !wanted.iter().any(|drive| drive.slot == *slot));
        for drive in wanted {
            let drive = made.provide(cx, vmid, drive, &config)?;
            config.insert(drive.slot.clone(), drive.print());
        }
        Ok(())
    })?;
    config.retain(|_, value| !value.is_empty());
    if config.get("boot").is_none_or(|boot| boot == " ") {
        config.insert("boot".into(), devices::print_boot_order(&default_boot_order(&config)));
    }
    let [ostype, machine] =
        ["ostype", "machine"].map(|option| config.get(option).map(String::as_str));
    config.extend(
        devices::pinned_machine(cx, ostype, machine).map(|machine| ("machine".to_owned(), machine)),
    );
    config.entry("smbios1".into()).or_insert_with(|| format!("uuid={}", new_uuid()));
    config.entry("vmgenid".into()).or_insert_with(new_uuid);
    config.insert("meta".into(), cx.creation_note());
    Ok(config)
}

/// The first disk, the first CD drive and the first network device.
fn default_boot_order(config: &Fields) -> Vec<String> {
    let bootable = drive::slots().filter(|slot| !matches!(family(slot), "efidisk" | "tpmstate"));
    let drives: Vec<_> =
        bootable.filter_map(|slot| Drive::parse(&slot, config.get(&slot)?)).collect();
    let first = |cdrom| {
        drives.iter().find(|drive| drive.is_cdrom() == cdrom).map(|drive| drive.slot.clone())
    };
    let nic = (0..32).map(|number| format!("net{number}")).find(|slot| config.contains_key(slot));
    [first(false), first(true), nic].into_iter().flatten().collect()
}

fn make_template(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, only) = (args.vmid(), args.get("disk").map(str::to_owned));
    let whole = only.is_none();
    let check = move |cx: &Cx| {
        let guest = vm(cx, vmid)?;
        guest.require_unlocked()?;
        match guest {
            _ if !guest.snapshots.is_empty() => {
                fail!("unable to create template, because VM contains snapshots")
            }
            _ if guest.is_template() && whole => {
                fail!("you can't convert a template to a template")
            }
            Guest { run: Some(_), .. } => {
                fail!("you can't convert a VM to template if VM is running")
            }
            _ => Ok(()),
        }
    };
    check(cx)?;
    cx.fork("qmtemplate", vmid, move |cx| {
        cx.locked(Lock::vm(vmid), |cx| {
            check(cx)?;
            cx.work(0.2)?;
            edit_vm(cx, vmid)?.set("template", "1");
            convert_disks(cx, vmid, only.as_deref())
        })
    })
}

/// Makes base volumes of a template's disks, or of one.
pub(super) fn convert_disks(cx: &mut Cx, vmid: u32, only: Option<&str>) -> Result<()> {
    let node = cx.node.clone();
    for mut drive in drives(&vm(cx, vmid)?.config) {
        if !drive.is_cdrom()
            && drive.storage().is_some()
            && only.is_none_or(|slot| slot == drive.slot)
        {
            drive.fields.insert("file".into(), cx.make_base(&node, drive.file())?);
            edit_vm(cx, vmid)?.set(&drive.slot, drive.print());
        }
    }
    Ok(())
}

fn destroy(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, purge, unreferenced) =
        (args.vmid(), args.flag("purge"), args.flag("destroy-unreferenced-disks"));
    let skip_lock = cx.root_only("skiplock", args.flag("skiplock"))?;
    let check = move |cx: &Cx| {
        let guest = vm(cx, vmid)?;
        guest.require_unprotected(&format!("can't remove VM {vmid}"))?;
        if !purge && crate::routes::ha::is_configured(cx, guest) {
            fail!("unable to remove VM {vmid} - used in HA resources and purge parameter not set.");
        }
        if guest.run.is_some() {
            fail!("VM {vmid} is running - destroy failed");
        }
        Ok(())
    };
    check(cx)?;
    cx.fork("qmdestroy", vmid, move |cx| {
        cx.locked(Lock::vm(vmid), |cx| {
            check(cx)?;
            let guest = edit_vm(cx, vmid)?;
            if !skip_lock && guest.get("lock") != Some("suspended") {
                guest.require_unlocked()?;
            }
            free_volumes(cx, vmid, unreferenced)?;
            cx.remove_guest(vmid);
            if purge {
                cx.log(format!("purging VM {vmid} from related configurations.."));
                if crate::routes::ha::purge(cx, vmid) {
                    cx.log(format!("NOTE: removed VM {vmid} from HA resource configuration."));
                }
            }
            Ok(())
        })
    })
}

/// Frees what the VM owns among all that its configurations name, and with `unreferenced` the rest too.
pub(super) fn free_volumes(cx: &mut Cx, vmid: u32, unreferenced: bool) -> Result<()> {
    let guest = vm(cx, vmid)?;
    let is_shared_base =
        |volid| cx.place(&cx.node, volid).is_ok_and(|place| cx.has_linked_clones(&place));
    if let Some((_, volid)) =
        disks(&guest.config).find(|(_, volid)| guest.is_template() && is_shared_base(volid))
    {
        fail!("base volume '{volid}' is still in use by linked cloned");
    }
    let mut doomed = referenced_volumes(guest);
    if unreferenced {
        doomed.extend(crate::routes::volumes::owned_by(cx, vmid));
    }
    doomed.retain(|volid| volumes::is_owned(cx, vmid, volid));
    cx.work(0.2)?;
    for volid in doomed {
        volumes::discard(cx, &volid);
    }
    Ok(())
}

/// Every volume that the VM's present, pending or saved configurations name, once.
pub(super) fn referenced_volumes(guest: &Guest) -> Vec<String> {
    let upcoming = guest.upcoming();
    let options = [&guest.config, &upcoming].into_iter().chain(guest.snapshots.values()).flatten();
    let volids = options.filter_map(|(name, value)| match family(name) {
        "unused" | "vmstate" => Some(value.clone()),
        _ => Drive::parse(name, value)
            .filter(|drive| drive.storage().is_some())
            .map(|drive| drive.file().to_owned()),
    });
    volids.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
