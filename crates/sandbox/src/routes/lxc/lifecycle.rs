//! Turning a container into a template, and destroying it.

use super::mount::{self, mounts};
use super::{CT, ct, edit_ct, is_running, lock};
use crate::routes::prelude::*;
use crate::routes::{ha, volumes};

pub(super) fn routes() -> Vec<Route> {
    vec![
        post("/nodes/{node}/lxc/{vmid}/template", make_template).needs(CT, &["VM.Allocate"]),
        delete("/nodes/{node}/lxc/{vmid}", destroy).needs(CT, &["VM.Allocate"]).params([
            flag("destroy-unreferenced-disks"),
            flag("force"),
            flag("purge"),
        ]),
    ]
}

/// The server starts a task, and does not tell its id.
fn make_template(cx: &mut Cx, args: &Args) -> Result<Value> {
    let vmid = args.vmid();
    cx.locked(lock(vmid), |cx| {
        let guest = ct(cx, vmid)?;
        guest.require_unlocked()?;
        match guest {
            _ if !guest.snapshots.is_empty() => {
                fail!("unable to create template, because CT contains snapshots")
            }
            _ if guest.is_template() => fail!("you can't convert a template to a template"),
            Guest { run: Some(_), .. } => {
                fail!("you can't convert a CT to template if the CT is running")
            }
            _ => Ok(()),
        }
    })?;
    // On a real node the task inherits the lock, so the caller's next write waits for it.
    let upid =
        cx.fork("vztemplate", vmid, move |cx| cx.locked(lock(vmid), |cx| convert(cx, vmid)))?;
    cx.await_task(upid.as_str().unwrap_or_default(), 1).map(|_| Value::Null)
}

pub(super) fn convert(cx: &mut Cx, vmid: u32) -> Result<()> {
    let (node, mounts) = (cx.node.clone(), mounts(&ct(cx, vmid)?.config));
    for mount in &mounts {
        if !cx.parse_volid(mount.volume()).is_ok_and(|(storage, _)| storage.family() != Family::Lvm)
        {
            fail!("Template feature is not available for '{}'", mount.volume());
        }
    }
    edit_ct(cx, vmid)?.set("template", "1");
    for mut mount in mounts {
        mount.fields.insert("volume".into(), cx.make_base(&node, mount.volume())?);
        edit_ct(cx, vmid)?.set(&mount.slot, mount.print());
    }
    Ok(())
}

fn destroy(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, force, purge) = (args.vmid(), args.flag("force"), args.flag("purge"));
    let unreferenced = args.flag("destroy-unreferenced-disks");
    let check = move |cx: &Cx| {
        let guest = ct(cx, vmid)?;
        guest.require_unprotected(&format!("can't remove CT {vmid}"))?;
        guest.require_unlocked()?;
        if !purge && ha::is_configured(cx, guest) {
            fail!("unable to remove CT {vmid} - used in HA resources and purge parameter not set.");
        }
        if guest.run.is_some() && !force {
            fail!("unable to destroy CT {vmid} - container is running");
        }
        Ok(())
    };
    check(cx)?;
    cx.fork("vzdestroy", vmid, move |cx| {
        cx.locked(lock(vmid), |cx| {
            check(cx)?;
            if is_running(cx, vmid) {
                cx.log(format!("forced to stop CT {vmid} before destroying!"));
                cx.power_off(vmid);
            }
            cx.work(0.2)?;
            edit_ct(cx, vmid)?;
            free_volumes(cx, vmid, &[])?;
            if unreferenced {
                for volid in volumes::owned_by(cx, vmid) {
                    volumes::discard(cx, &volid);
                }
            }
            cx.remove_guest(vmid);
            if purge {
                cx.log(format!("purging CT {vmid} from related configurations.."));
                if ha::purge(cx, vmid) {
                    cx.log(format!("NOTE: removed CT {vmid} from HA resource configuration."));
                }
            }
            Ok(())
        })
    })
}

/// Frees the volumes that the container names and owns, but for those in `except`.
pub(super) fn free_volumes(cx: &mut Cx, vmid: u32, except: &[&str]) -> Result<()> {
    let node = cx.node.clone();
    for volid in mount::referenced_volumes(ct(cx, vmid)?) {
        if !volumes::is_owned(cx, vmid, &volid) {
            cx.log(format!("ignore deletion of '{volid}', CT {vmid} isn't the owner!"));
        } else if !except.contains(&volid.as_str()) {
            cx.free_volume(&node, &volid)?;
        }
    }
    Ok(())
}
