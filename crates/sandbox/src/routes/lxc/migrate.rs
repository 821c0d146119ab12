//! Moving a container to another node, which it cannot do while it runs.

use super::mount::{self, mounts};
use super::{CT, KIND, ct, lock, power};
use crate::options::Version;
use crate::routes::migration::{self, note};
use crate::routes::prelude::*;
use crate::routes::{guests, ha, volumes};

pub(super) fn routes() -> Vec<Route> {
    const PATH: &str = "/nodes/{node}/lxc/{vmid}/migrate";
    let target = || text("target").format(formats::node);
    vec![
        get(PATH, preconditions)
            .needs(CT, &["VM.Migrate"])
            .params([target()])
            .only_in(Version::Pve9),
        post(PATH, migrate).needs(CT, &["VM.Migrate"]).params([
            target().required(),
            number("bwlimit").min(0),
            flag("online"),
            flag("restart"),
            migration::storage_map("target-storage"),
            int("timeout"),
        ]),
    ]
}

fn preconditions(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.require_quorum()?;
    let guest = ct(cx, args.vmid())?;
    guest.require_unlocked()?;
    let others: Vec<_> = cx.nodes.keys().filter(|node| **node != cx.node).collect();
    Ok(
        json!({ "running": u8::from(guest.run.is_some()), "allowed-nodes": others, "not-allowed-nodes": {} }),
    )
}

fn migrate(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, target) = (args.vmid(), args.text("target"));
    migration::check_target(cx, target)?;
    if ct(cx, vmid)?.run.is_some() && !args.flag("online") && !args.flag("restart") {
        fail!("can't migrate running container without --online or --restart");
    }
    for id in args
        .list("target-storage")
        .filter_map(|pair| pair.rsplit(':').next())
        .filter(|id| *id != "1")
    {
        cx.require(&rights::acl_path(vmid), "VM.Config.Disk")?;
        let storage = cx.active_storage(target, id)?;
        rights::require_space(cx, id)?;
        if !storage.holds("rootdir") {
            fail!("storage '{id}' does not support CT rootdirs");
        }
    }
    if let Some(task) = ha::divert(cx, args, ha::Wish::Migrate) {
        return task;
    }
    let args = args.clone();
    cx.fork("vzmigrate", vmid, move |cx| {
        let was_running = cx.locked(lock(vmid), |cx| {
            let was_running =
                prepare(cx, &args).map_err(|failure| migration::aborted(cx, &failure))?;
            guests::set_lock(cx, KIND, vmid, "migrate")?;
            let result = transfer(cx, &args);
            guests::remove_lock(cx, vmid);
            if result.is_err() && was_running {
                note(cx, "start container on source node");
                power::start(cx, vmid, false)?;
            }
            result.map(|()| was_running).map_err(|failure| migration::aborted(cx, &failure))
        })?;
        if was_running {
            note(cx, "start container on target node");
            args.text("target").clone_into(&mut cx.node);
            power::start(cx, vmid, false).map_err(|failure| {
                note(cx, &format!("ERROR: {}", failure.text()));
                Failure::new("migration problems")
            })?;
        }
        Ok(())
    })
}

/// Checks what can be while the container runs, then stops it. Says whether it ran.
fn prepare(cx: &mut Cx, args: &Args) -> Result<bool> {
    let (guest, target) = (ct(cx, args.vmid())?, args.text("target"));
    let running = guest.run.is_some();
    guest.require_unlocked()?;
    if running && args.flag("online") {
        fail!("lxc live migration is currently not implemented");
    }
    if let Some(local) =
        mounts(&guest.config).iter().find(|mount| !mount.is_volume() && !mount.is_on("shared"))
    {
        fail!("cannot migrate local {} mount point '{}'", local.kind(), local.slot);
    }
    for volid in mount::referenced_volumes(guest) {
        let (source, _) = cx.parse_volid(&volid)?;
        let id = if source.is_shared() {
            &source.id
        } else {
            migration::target_storage(args, &source.id)
        };
        if !cx.active_storage(target, id)?.holds("rootdir") {
            fail!("{volid}: content type 'rootdir' is not available on storage '{id}'");
        }
    }
    migration::require_reachable(cx, target)?;
    if running {
        note(cx, &format!("shutdown CT {}", args.vmid()));
        power::wind_down(cx, args.vmid(), args.parsed("timeout").or(Some(180.0)), false)?;
    }
    Ok(running)
}

fn transfer(cx: &mut Cx, args: &Args) -> Result<()> {
    let (vmid, target) = (args.vmid(), args.text("target"));
    note(
        cx,
        &format!(
            "starting migration of CT {vmid} to node '{target}' ({})",
            cx.nodes[target].address
        ),
    );
    let mut local = mount::referenced_volumes(ct(cx, vmid)?);
    local.retain(|volid| cx.parse_volid(volid).is_ok_and(|(storage, _)| !storage.is_shared()));
    let mut is_blocked = false;
    for volid in &local {
        note(cx, &format!("found local volume '{volid}' (in current VM config)"));
        let (volume, (storage, name)) = (cx.volume(&cx.node, volid)?, cx.parse_volid(volid)?);
        let obstacle = match &volume.base {
            _ if !volumes::is_owned(cx, vmid, volid) => {
                format!("owned by other guest (owner = {})", name.owner.unwrap_or_default())
            }
            _ if !volume.snapshots.is_empty() && storage.family() != Family::Zfs => {
                "non-migratable snapshot exists".into()
            }
            Some(base) => format!("clone of '{base}'"),
            None => continue,
        };
        note(cx, &format!("can't migrate local volume '{volid}': {obstacle}"));
        is_blocked = true;
    }
    if is_blocked {
        fail!("can't migrate CT - check log");
    }
    migration::carry(cx, args, local.into_iter())
}
