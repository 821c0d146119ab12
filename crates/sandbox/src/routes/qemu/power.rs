//! Starting, stopping, pausing and hibernating.

use super::start::start;
use super::{VM, agent, devices, edit_vm, is_running, pending, vm, volumes};
use crate::routes::prelude::*;
use crate::routes::{guests, ha};

const SHUTDOWN_TIMEOUT: f64 = 60.0;

pub(super) fn routes() -> Vec<Route> {
    let action = |path, handler| post(path, handler).needs(VM, &["VM.PowerMgmt"]);
    let (timeout, skip_lock) = (|| int("timeout").min(0), || flag("skiplock"));
    let for_migration = "force-cpu machine migratedfrom migration_network migration_type nets-host-mtu stateuri targetstorage";
    vec![
        action("/nodes/{node}/qemu/{vmid}/status/start", request_start)
            .params([timeout(), skip_lock(), flag("with-conntrack-state").unmodelled()])
            .params(for_migration.split(' ').map(|name| text(name).unmodelled())),
        action("/nodes/{node}/qemu/{vmid}/status/stop", stop).params([
            timeout(),
            skip_lock(),
            flag("keepActive"),
            flag("overrule-shutdown"),
            text("migratedfrom").unmodelled(),
        ]),
        action("/nodes/{node}/qemu/{vmid}/status/shutdown", shutdown).params([
            timeout(),
            skip_lock(),
            flag("keepActive"),
            flag("forceStop"),
        ]),
        put("/nodes/{node}/qemu/{vmid}/sendkey", send_key)
            .needs(VM, &["VM.Console"])
            .params([text("key").required(), skip_lock()]),
        action("/nodes/{node}/qemu/{vmid}/status/reboot", reboot).params([timeout()]),
        action("/nodes/{node}/qemu/{vmid}/status/reset", reset).params([skip_lock()]),
        action("/nodes/{node}/qemu/{vmid}/status/resume", resume)
            .params([skip_lock(), flag("nocheck").unmodelled()]),
        action("/nodes/{node}/qemu/{vmid}/status/suspend", suspend).params([
            skip_lock(),
            flag("todisk"),
            text("statestorage").format(formats::storage_id).requires("todisk"),
        ]),
    ]
}

/// Refuses the root-only flags, and says whether to skip the `lock` option.
fn skips_lock(cx: &Cx, args: &Args) -> Result<bool> {
    cx.root_only("keepActive", args.flag("keepActive"))?;
    cx.root_only("skiplock", args.flag("skiplock"))
}

fn require_running(cx: &Cx, vmid: u32) -> Result<()> {
    if is_running(cx, vmid)? { Ok(()) } else { fail!("VM {vmid} not running") }
}

/// No guest sees the key.
fn send_key(cx: &mut Cx, args: &Args) -> Result<Value> {
    skips_lock(cx, args)?;
    require_running(cx, args.vmid()).map(|()| Value::Null)
}

fn is_paused(cx: &Cx, vmid: u32) -> bool {
    vm(cx, vmid).is_ok_and(|guest| guest.run.as_ref().is_some_and(|run| run.paused))
}

/// Does `work` under the VM's lock, if it is running.
fn if_running(
    cx: &mut Cx,
    vmid: u32,
    skip_lock: bool,
    work: impl FnOnce(&mut Cx) -> Result<()>,
) -> Result<()> {
    cx.locked(Lock::vm(vmid), |cx| {
        if !is_running(cx, vmid)? {
            return Ok(());
        }
        if !skip_lock {
            vm(cx, vmid)?.require_unlocked()?;
        }
        work(cx)
    })
}

pub(in crate::routes) fn halt(cx: &mut Cx, vmid: u32) {
    cx.power_off(vmid);
    pending::apply_all(cx, vmid);
}

fn request_start(cx: &mut Cx, args: &Args) -> Result<Value> {
    let skip_lock = skips_lock(cx, args)?;
    ha::divert(cx, args, ha::Wish::Start).unwrap_or_else(|| fork_start(cx, args.vmid(), skip_lock))
}

pub(super) fn fork_start(cx: &mut Cx, vmid: u32, skip_lock: bool) -> Result<Value> {
    cx.require_quorum()?;
    cx.fork("qmstart", vmid, move |cx| start(cx, vmid, skip_lock))
}

fn stop(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, skip_lock, overrule) =
        (args.vmid(), skips_lock(cx, args)?, args.flag("overrule-shutdown"));
    if let Some(task) = ha::divert(cx, args, ha::Wish::Stop) {
        return task;
    }
    cx.fork("qmstop", vmid, move |cx| {
        if overrule {
            guests::overrule(cx, "qmshutdown", vmid)?;
        }
        if_running(cx, vmid, skip_lock, |cx| cx.work(0.2).map(|()| halt(cx, vmid)))
    })
}

fn shutdown(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, skip_lock, force, timeout) =
        (args.vmid(), skips_lock(cx, args)?, args.flag("forceStop"), args.parsed("timeout"));
    if is_paused(cx, vmid) && !force {
        fail!("VM is paused - cannot shutdown");
    }
    if let Some(task) = ha::divert(cx, args, ha::Wish::Stop) {
        return task;
    }
    cx.fork("qmshutdown", vmid, move |cx| {
        if_running(cx, vmid, skip_lock, |cx| wind_down(cx, vmid, timeout, force))
    })
}

/// Asks the guest to power off, and waits for it.
fn wind_down(cx: &mut Cx, vmid: u32, timeout: Option<f64>, force: bool) -> Result<()> {
    let guest = vm(cx, vmid)?;
    let configured = guest.get("startup").and_then(|order| {
        order.split(',').find_map(|part| part.strip_prefix("down=")?.parse().ok())
    });
    let timeout = timeout.or(configured).unwrap_or(SHUTDOWN_TIMEOUT);
    let (paused, hung, has_acpi) =
        (is_paused(cx, vmid), cx.faults.is_hung(vmid), guest.get("acpi") != Some("0"));
    let by_agent = agent::answers(cx, guest);
    if devices::has_agent(guest) && !by_agent && !paused {
        let ping = cx.work(agent::PING_SECONDS);
        cx.log(format!("QEMU Guest Agent is not running - VM {vmid} qga command 'guest-ping' failed - got timeout"));
        ping?;
    }
    if paused || (!hung && (by_agent || has_acpi) && timeout > 0.0) {
        cx.work(0.5)?;
    } else {
        cx.work(timeout)?;
        if !force {
            fail!("VM quit/powerdown failed - got timeout");
        }
        cx.log("VM still running - terminating now with SIGTERM");
    }
    halt(cx, vmid);
    Ok(())
}

fn reboot(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, timeout) = (args.vmid(), args.parsed("timeout"));
    if is_paused(cx, vmid) {
        fail!("VM is paused - cannot shutdown");
    }
    require_running(cx, vmid)?;
    // The task ends once the VM is down; another one starts it again.
    cx.fork("qmreboot", vmid, move |cx| {
        if_running(cx, vmid, false, |cx| wind_down(cx, vmid, timeout, false))?;
        ROOT.clone_into(&mut cx.user);
        fork_start(cx, vmid, false).map(drop)
    })
}

fn reset(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, skip_lock) = (args.vmid(), skips_lock(cx, args)?);
    require_running(cx, vmid)?;
    cx.fork("qmreset", vmid, move |cx| {
        if_running(cx, vmid, skip_lock, |cx| {
            let Some(run) = vm(cx, vmid)?.run.clone() else { return Ok(()) };
            cx.machines(|machines| machines.halt(vmid));
            cx.power_on(vmid, run.boot, run.diskless)
        })
    })
}

fn set_paused(cx: &mut Cx, vmid: u32, skip_lock: bool, paused: bool) -> Result<()> {
    if_running(cx, vmid, skip_lock, |cx| {
        if let Some(run) = cx.guests.get_mut(vmid).and_then(|guest| guest.run.as_mut()) {
            run.paused = paused;
        }
        Ok(())
    })
}

fn suspend(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, skip_lock) = (args.vmid(), skips_lock(cx, args)?);
    require_running(cx, vmid)?;
    if !args.flag("todisk") {
        return cx.fork("qmpause", vmid, move |cx| set_paused(cx, vmid, skip_lock, true));
    }
    cx.require(&rights::acl_path(vmid), "VM.Config.Disk")?;
    let storage = args.get("statestorage").map(str::to_owned);
    storage.as_ref().map_or(Ok(()), |storage| rights::require_space(cx, storage))?;
    cx.fork("qmsuspend", vmid, move |cx| {
        if_running(cx, vmid, skip_lock, |cx| {
            cx.work(1.0)?;
            let name = jiff::Timestamp::now().strftime("suspend-%Y-%m-%d").to_string();
            let state = volumes::allocate_state(cx, vmid, storage.as_deref(), &name)?;
            edit_vm(cx, vmid)?.config.extend(fields([("lock", "suspended"), ("vmstate", &state)]));
            cx.power_off(vmid);
            Ok(())
        })
    })
}

fn resume(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, skip_lock) = (args.vmid(), skips_lock(cx, args)?);
    if vm(cx, vmid).is_ok_and(|guest| guest.get("lock") == Some("suspended")) {
        return cx.fork("qmresume", vmid, move |cx| start(cx, vmid, skip_lock));
    }
    require_running(cx, vmid)?;
    cx.fork("qmresume", vmid, move |cx| set_paused(cx, vmid, skip_lock, false))
}
