//! Starting and stopping a container, and what it comes up with.

use super::mount::{Mount, mounts};
use super::{CT, ct, edit_ct, is_running, lock, options, pending};
use crate::machines::{Boot, GATEWAY};
use crate::routes::prelude::*;
use crate::routes::{guests, ha};

const SHUTDOWN_TIMEOUT: f64 = 60.0;

pub(super) fn routes() -> Vec<Route> {
    let action = |path, handler| post(path, handler).needs(CT, &["VM.PowerMgmt"]);
    let timeout = || int("timeout").min(0);
    vec![
        action("/nodes/{node}/lxc/{vmid}/status/start", request_start)
            .params([flag("debug"), flag("skiplock")]),
        action("/nodes/{node}/lxc/{vmid}/status/stop", stop)
            .params([flag("overrule-shutdown"), flag("skiplock")]),
        action("/nodes/{node}/lxc/{vmid}/status/shutdown", shutdown)
            .params([timeout(), flag("forceStop")]),
        action("/nodes/{node}/lxc/{vmid}/status/reboot", reboot).params([timeout()]),
    ]
}

fn request_start(cx: &mut Cx, args: &Args) -> Result<Value> {
    let skip_lock = cx.root_only("skiplock", args.flag("skiplock"))?;
    if !is_running(cx, args.vmid())
        && let Some(task) = ha::divert(cx, args, ha::Wish::Start)
    {
        return task;
    }
    fork_start(cx, args.vmid(), skip_lock)
}

pub(super) fn fork_start(cx: &mut Cx, vmid: u32, skip_lock: bool) -> Result<Value> {
    if is_running(cx, vmid) {
        fail!("CT {vmid} already running");
    }
    cx.require_quorum()?;
    cx.fork("vzstart", vmid, move |cx| start(cx, vmid, skip_lock))
}

fn require_unlocked(guest: &Guest, skip_lock: bool) -> Result<()> {
    if skip_lock || guest.get("lock") == Some("mounted") {
        Ok(())
    } else {
        guest.require_unlocked()
    }
}

pub(in crate::routes) fn start(cx: &mut Cx, vmid: u32, skip_lock: bool) -> Result<()> {
    cx.locked(lock(vmid), |cx| {
        let guest = ct(cx, vmid)?;
        if guest.is_template() {
            fail!("you can't start a CT if it's a template");
        }
        require_unlocked(guest, skip_lock)?;
        if guest.run.is_some() {
            return Ok(());
        }
        if guest.is_on("unprivileged")
            && mounts(&guest.config).iter().any(|mount| mount.is_on("quota"))
        {
            fail!("Quotas are not supported by unprivileged containers.");
        }
        apply_pending(cx, vmid);
        let guest = ct(cx, vmid)?.clone();
        for mount in mounts(&guest.config).iter().filter(|mount| mount.is_volume()) {
            cx.volume(&cx.node, mount.volume())?;
        }
        cx.work(0.5)?;
        if options::nics(&guest.config).any(|(_, nic)| require_bridge(cx, &nic).is_err()) {
            cx.log("lxc_create_network_priv: 3466 Success - Failed to create network device");
            fail!("startup for container '{vmid}' failed");
        }
        let (boot, diskless) = boot(cx, &guest)?;
        cx.power_on(vmid, boot, diskless)
    })
}

pub(super) fn require_bridge(cx: &Cx, nic: &Fields) -> Result<()> {
    match nic.get("bridge") {
        _ if nic.get("link_down").is_some_and(|down| down == "1") => Ok(()),
        None => fail!("no bridge configured"),
        Some(bridge) if cx.own_node().has_bridge(bridge) => Ok(()),
        Some(bridge) => fail!("bridge '{bridge}' does not exist"),
    }
}

/// The network device that the real guest has: the first that is up and asks for an IPv4 address.
pub(super) fn real_nic(guest: &Guest) -> Option<(&str, Fields)> {
    options::nics(&guest.config).find(|(_, nic)| {
        nic.get("ip").is_some_and(|ip| ip != "manual")
            && nic.get("link_down").is_none_or(|down| down == "0")
    })
}

fn set_address(cx: &mut Cx, guest: &Guest, boot: &mut Boot) {
    (boot.address, boot.gateway) =
        real_nic(guest).map_or((None, None), |(_, nic)| match nic["ip"].parse() {
            Ok(address) => (Some(address), nic.get("gw").and_then(|gateway| gateway.parse().ok())),
            Err(_) => (Some(cx.guests.lease(guest.vmid)), Some(GATEWAY)),
        });
}

/// Also says whether the root is something other than a volume, so that nothing can be kept.
fn boot(cx: &mut Cx, guest: &Guest) -> Result<(Boot, bool)> {
    let root = Mount::of(guest, "rootfs")?;
    let volume = cx.volume(&cx.node, root.volume()).ok().cloned();
    let login = |key| volume.as_ref().and_then(|volume| volume.details.get(key));
    let keys = login("ssh-public-keys").map_or("", String::as_str).lines();
    let hostname = guest.get("hostname").unwrap_or("localhost");
    let mut boot = Boot {
        vmid: guest.vmid,
        data: volume.as_ref().map_or_else(|| cx.data.fresh(), |volume| volume.data),
        hostname: hostname.split('.').next().unwrap_or_default().to_owned(),
        user: Some("root".into()),
        password: login("password").cloned(),
        keys: keys.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect(),
        address: None,
        gateway: None,
    };
    set_address(cx, guest, &mut boot);
    Ok((boot, volume.is_none()))
}

/// Gives a running container the address that its configuration now asks for.
pub(super) fn follow_network(cx: &mut Cx, vmid: u32) -> Result<()> {
    let guest = ct(cx, vmid)?.clone();
    let Some(mut run) = guest.run.clone() else { return Ok(()) };
    let before = run.boot.address;
    set_address(cx, &guest, &mut run.boot);
    if run.boot.address != before {
        cx.machines(|machines| {
            machines.halt(vmid);
            machines.boot(&run.boot)
        })
        .map_err(Failure::new)?;
        edit_ct(cx, vmid)?.run = Some(run);
    }
    Ok(())
}

fn require_running(cx: &Cx, vmid: u32) -> Result<()> {
    if is_running(cx, vmid) { Ok(()) } else { fail!("CT {vmid} not running") }
}

pub(in crate::routes) fn halt(cx: &mut Cx, vmid: u32) {
    cx.power_off(vmid);
    apply_pending(cx, vmid);
}

fn apply_pending(cx: &mut Cx, vmid: u32) {
    if let Ok(mut guest) = edit_ct(cx, vmid).cloned() {
        for error in pending::apply(cx, &mut guest, |_| true).values() {
            cx.log(error.trim_end());
        }
        cx.guests.insert(guest);
    }
}

fn stop(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, overrule) = (args.vmid(), args.flag("overrule-shutdown"));
    let skip_lock = cx.root_only("skiplock", args.flag("skiplock"))?;
    require_running(cx, vmid)?;
    if let Some(task) = ha::divert(cx, args, ha::Wish::Stop) {
        return task;
    }
    cx.fork("vzstop", vmid, move |cx| {
        if overrule {
            guests::overrule(cx, "vzshutdown", vmid)?;
        }
        cx.locked(lock(vmid), |cx| {
            require_unlocked(ct(cx, vmid)?, skip_lock)?;
            cx.work(0.2).map(|()| halt(cx, vmid))
        })
    })
}

fn shutdown(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, timeout, force) = (args.vmid(), args.parsed("timeout"), args.flag("forceStop"));
    require_running(cx, vmid)?;
    if let Some(task) = ha::divert(cx, args, ha::Wish::Stop) {
        return task;
    }
    cx.fork("vzshutdown", vmid, move |cx| {
        cx.locked(lock(vmid), |cx| {
            ct(cx, vmid)?.require_unlocked()?;
            wind_down(cx, vmid, timeout, force)
        })
    })
}

/// Asks the container to power off, and waits for it.
pub(super) fn wind_down(cx: &mut Cx, vmid: u32, timeout: Option<f64>, force: bool) -> Result<()> {
    let hung = cx.faults.is_hung(vmid);
    cx.work(if hung { timeout.unwrap_or(SHUTDOWN_TIMEOUT) } else { 0.5 })?;
    if hung && !force {
        fail!("container did not stop");
    }
    halt(cx, vmid);
    Ok(())
}

fn reboot(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, timeout) = (args.vmid(), args.parsed("timeout"));
    if !is_running(cx, vmid) {
        fail!("VM {vmid} not running");
    }
    cx.fork("vzreboot", vmid, move |cx| {
        cx.locked(lock(vmid), |cx| {
            if !is_running(cx, vmid) {
                return Ok(());
            }
            wind_down(cx, vmid, timeout, true)?;
            start(cx, vmid, false)
        })
    })
}
