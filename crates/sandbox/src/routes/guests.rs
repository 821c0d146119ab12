//! What the routes of VMs and containers have in common.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::prelude::*;

pub(super) fn require_digest(guest: &Guest, digest: Option<&str>) -> Result<()> {
    if digest.is_some_and(|digest| !digest.is_empty() && digest != guest.digest()) {
        fail!("checksum mismatch (file change by other user?)");
    }
    Ok(())
}

/// The same check, in the words of the routes that use those of plain configuration files.
pub(super) fn require_unmodified(guest: &Guest, digest: Option<&str>) -> Result<()> {
    require_digest(guest, digest).map_err(|_| Failure::new(MODIFIED))
}

/// This node's guests of one kind that the caller may see.
pub(super) fn visible<'a>(cx: &'a Cx, kind: GuestKind) -> impl Iterator<Item = &'a Guest> {
    let here = cx.guests.iter().filter(move |guest| guest.kind == kind && guest.node == cx.node);
    here.filter(|guest| cx.may(&rights::acl_path(guest.vmid), "VM.Audit"))
}

/// A guest as its own node lists it, which is always current.
pub(super) fn live_entry(cx: &Cx, guest: &Guest) -> Value {
    let summary = cx.summary(guest);
    let more = json!({
        "vmid": guest.vmid,
        "cpus": summary.cpus,
        "template": summary.template.then_some(1),
        "tags": guest.get("tags"),
        "lock": guest.get("lock"),
        "pid": guest.run.as_ref().map(|_| 10_000 + guest.vmid % 4_000_000),
    });
    merged(summary.to_json(), more)
}

/// A guest as the cluster lists it: where it is and its tags are current, the rest is cached.
pub(super) fn cluster_entry(cx: &Cx, guest: &Guest) -> Value {
    let (kind, vmid) = (guest.kind.name(), guest.vmid);
    let entry = json!({ "id": format!("{kind}/{vmid}"), "vmid": vmid, "type": kind, "node": guest.node, "status": "unknown" });
    let Some(summary) = cx.cached_summary(guest) else { return entry };
    let more = json!({
        "status": summary.paused.then_some("paused"),
        "template": u8::from(summary.template),
        "maxcpu": summary.cpus,
        "diskread": 0,
        "diskwrite": 0,
        "memhost": (!cx.is_pve8()).then_some(0),
    });
    merged(merged(entry, summary.to_json()), more)
}

/// Each option with its value, and its pending value or deletion. `render` types a value.
pub(super) fn pending_list(guest: &Guest, render: fn(&str, &str) -> Value) -> Value {
    let added = guest.pending.keys().filter(|option| guest.get(option).is_none());
    let entry = |option: &String| {
        let pending = guest.pending.get(option);
        compact(json!({
            "key": option,
            "value": guest.get(option).map(|value| render(option, value)),
            "pending": pending.and_then(Option::as_ref).map(|value| render(option, value)),
            "delete": (pending == Some(&None)).then(|| 1 + u8::from(guest.forced.contains(option))),
        }))
    };
    guest
        .config
        .keys()
        .chain(added)
        .map(entry)
        .chain([json!({ "key": "digest", "value": guest.digest() })])
        .collect()
}

/// Interrupts the guest's running tasks of one type, for `overrule-shutdown`.
pub(super) fn overrule(cx: &mut Cx, kind: &str, vmid: u32) -> Result<()> {
    let label = format!("{kind}:{vmid}");
    let running = cx.tasks.iter().filter(|(_, task)| task.end.is_none() && task.label() == label);
    let allowed =
        running.filter(|(_, task)| super::tasks::may_handle(cx, task, "Sys.Modify").is_ok());
    let upids: Vec<_> = allowed.map(|(upid, _)| upid.clone()).collect();
    upids.iter().try_for_each(|upid| cx.abort_task(upid))?;
    if !upids.is_empty() {
        cx.log(format!("overruled {kind} tasks: {}", upids.join(", ")));
    }
    Ok(())
}

pub(super) fn check_hookscript(cx: &Cx, volid: &str) -> Result<()> {
    let refuse = |text: String| Err(Failure::param("hookscript", text + "\n"));
    match cx.parse_volid(volid) {
        Err(failure) => refuse(failure.text()),
        Ok((_, name)) if name.content != "snippets" => {
            refuse(format!("'{volid}' is not in the snippets directory"))
        }
        Ok(_) if cx.volume(&cx.node, volid).is_err() => {
            refuse(format!("script '{volid}' does not exist"))
        }
        Ok(_) => Ok(()),
    }
}

/// Each line must hold a key type followed by a blob that names the same type.
pub(super) fn check_keys(text: &str) -> Result<()> {
    let is_key = |pair: &[&str]| {
        let blob = STANDARD.decode(pair[1]).unwrap_or_default();
        blob.get(4..)
            .and_then(|rest| rest.strip_prefix(pair[0].as_bytes()))
            .is_some_and(|key| key.len() >= 36)
    };
    if text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .all(|line| line.split_whitespace().collect::<Vec<_>>().windows(2).any(is_key))
    {
        return Ok(());
    }
    fail!("SSH public key validation error")
}

/// The configuration that a `GET` asks for: a snapshot's, the one in effect, or the one to come.
pub(super) fn requested_config(cx: &Cx, kind: GuestKind, args: &Args) -> Result<Fields> {
    if args.flag("current") && args.get("snapshot").is_some() {
        let text = "cannot use 'snapshot' parameter with 'current'";
        return Err(Failure::params(fields([("snapshot", text), ("current", text)])));
    }
    let guest = cx.guests.on(&cx.node, kind, args.vmid())?;
    let mut config = match args.get("snapshot") {
        Some(name) => super::snapshots::find(guest, name)?.clone(),
        None if args.flag("current") => guest.config.clone(),
        None => guest.upcoming(),
    };
    config.insert("digest".into(), guest.digest());
    Ok(config)
}

/// Locks a VMID for a creation or restore, with an empty guest unless one `may_exist` and does.
pub(super) fn claim(cx: &mut Cx, kind: GuestKind, vmid: u32, may_exist: bool) -> Result<()> {
    cx.locked(Lock::guest(kind, vmid).waiting(5.0), |cx| {
        let node = cx.node.clone();
        if !may_exist || cx.guests.on(&node, kind, vmid).is_err() {
            cx.require_unused_vmid(vmid)?;
            cx.guests.insert(Guest::new(kind, vmid, &node, Fields::new()));
        }
        set_lock(cx, kind, vmid, "create")
    })
}

/// Sets the `lock` option, which tells others to keep off.
pub(super) fn set_lock(cx: &mut Cx, kind: GuestKind, vmid: u32, lock: &str) -> Result<()> {
    let node = cx.node.clone();
    cx.locked(Lock::guest(kind, vmid), |cx| {
        cx.guests.on(&node, kind, vmid)?.require_unlocked()?;
        cx.edit_guest(&node, kind, vmid).map(|guest| guest.set("lock", lock))
    })
}

pub(super) fn remove_lock(cx: &mut Cx, vmid: u32) {
    if let Some(guest) = cx.guests.get_mut(vmid) {
        guest.config.remove("lock");
    }
}

/// The node that a clone is to end up on, unless it is this one.
pub(super) fn other_node<'a>(cx: &Cx, args: &'a Args) -> Option<&'a str> {
    args.get("target").filter(|target| *target != cx.node && *target != "localhost")
}

/// Checks the pool, node and storage that a clone asks for.
pub(super) fn check_clone_target(cx: &Cx, args: &Args) -> Result<()> {
    let target = other_node(cx, args);
    args.get("pool").map_or(Ok(()), |pool| cx.access.require_pool(pool))?;
    target.map_or(Ok(()), |node| cx.require_node(node))?;
    if let Some(id) = args.get("storage") {
        cx.active_storage(&cx.node, id)?;
        if let Some(node) = target
            && !cx.active_storage(node, id)?.is_shared()
        {
            fail!("can't clone to non-shared storage '{id}'");
        }
    }
    cx.require_quorum()
}
