//! What the HA daemons do about a managed guest. They work through the guest's own routes.

use super::{RESOURCES_FILE, guest_of, is_managed, sid_of};
use crate::faults::Fault;
use crate::routes::prelude::*;

/// Marks the manager's own calls. No request can carry it, as no route declares it.
const BY_MANAGER: &str = "by-ha-manager";

#[derive(Clone, Copy)]
pub(in crate::routes) enum Wish {
    Start,
    Stop,
    Migrate,
}

/// For a managed guest, a task that only passes the wish on, and ends before it is fulfilled.
pub(in crate::routes) fn divert(cx: &mut Cx, args: &Args, wish: Wish) -> Option<Result<Value>> {
    let guest = cx.guests.get(args.vmid()).filter(|guest| is_managed(cx, guest))?;
    if args.flag(BY_MANAGER) {
        return None;
    }
    let (vmid, sid, target) = (guest.vmid, sid_of(guest), args.text("target").to_owned());
    let noun = guest.kind.label();
    let (kind, state) = match wish {
        Wish::Start => ("hastart", "started"),
        Wish::Stop => ("hastop", "stopped"),
        Wish::Migrate => ("hamigrate", ""),
    };
    Some(cx.fork(kind, vmid, move |cx| {
        if let Wish::Migrate = wish {
            cx.log(format!("Requesting HA migration for {noun} {vmid} to node {target}"));
            relocate(cx, &sid, &target);
        } else {
            cx.log(format!("Requesting HA {} for {noun} {vmid}", &kind[2..]));
            if let Some(entry) = cx.file_mut(RESOURCES_FILE).get_mut(&sid) {
                entry.insert("state".into(), state.into());
            }
            enforce(cx, &sid);
        }
        Ok(())
    }))
}

/// Starts or stops the guest, as its entry asks.
pub(super) fn enforce(cx: &mut Cx, sid: &str) {
    let Some((guest, entry)) = guest_of(cx, sid).zip(cx.file(RESOURCES_FILE).get(sid)) else {
        return;
    };
    match (entry.get("state").map_or("started", String::as_str), guest.run.is_some()) {
        ("started" | "enabled", false) => command(cx, sid, "status/start", &[]),
        ("stopped" | "disabled", true) => {
            command(cx, sid, "status/shutdown", &[("forceStop", "1")]);
        }
        _ => {}
    }
}

pub(super) fn relocate(cx: &mut Cx, sid: &str, node: &str) {
    let how = if sid.starts_with("vm:") { "online" } else { "restart" };
    command(cx, sid, "migrate", &[("target", node), (how, "1"), ("with-local-disks", "1")]);
}

fn command(cx: &mut Cx, sid: &str, action: &str, params: &[(&str, &str)]) {
    let Some(guest) = guest_of(cx, sid).filter(|_| !cx.faults.has(&Fault::NoHaManager)) else {
        return;
    };
    let path = format!("/nodes/{}/{}/{}/{action}", guest.node, guest.kind.name(), guest.vmid);
    let mut args = Args::default();
    for (name, value) in params.iter().chain(&[(BY_MANAGER, "1")]) {
        args.append((*name).to_owned(), (*value).to_owned());
    }
    let home = guest.node.clone();
    let node = std::mem::replace(&mut cx.node, home);
    let user = std::mem::replace(&mut cx.user, ROOT.to_owned());
    // Whoever asked is never told that the manager failed.
    drop(crate::api::post_unchecked(cx, &path, args));
    (cx.node, cx.user) = (node, user);
}
