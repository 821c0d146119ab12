//! What the routes of VMs and containers have in common.

use super::prelude::*;

pub(super) fn acl_path(vmid: u32) -> String {
    format!("/vms/{vmid}")
}

/// The guest whose options are being set. One that is being created has its pool's rights too.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) vmid: u32,
    pub(super) pool: Option<&'a str>,
}

impl Scope<'_> {
    pub(super) fn of(vmid: u32) -> Self {
        Self { vmid, pool: None }
    }

    pub(super) fn require_any(self, cx: &Cx, privileges: &[&str]) -> Result<()> {
        if self.pool.is_some_and(|pool| cx.may_any(&format!("/pool/{pool}"), privileges)) {
            return Ok(());
        }
        cx.require_any(&acl_path(self.vmid), privileges)
    }

    pub(super) fn require(self, cx: &Cx, privilege: &str) -> Result<()> {
        self.require_any(cx, &[privilege])
    }

    /// The right to bring the guest into being.
    pub(super) fn require_allocation(self, cx: &Cx) -> Result<()> {
        self.require(cx, "VM.Allocate").map_err(|_| Failure::forbidden())
    }
}

pub(super) fn require_space(cx: &Cx, storage: &str) -> Result<()> {
    cx.require(&format!("/storage/{storage}"), "Datastore.AllocateSpace")
}

/// The right to use an existing volume, or a path on the node, for the guest `vmid`.
pub(super) fn require_volume_access(cx: &Cx, vmid: Option<u32>, volid: &str) -> Result<()> {
    if formats::volume_id(volid).is_err() {
        if !cx.is_root() {
            fail!(
                "Only root can pass arbitrary filesystem paths. at /usr/share/perl5/PVE/Storage.pm line 651."
            );
        }
        return Ok(());
    }
    let (storage, name) = cx.parse_volid(volid)?;
    let path = format!("/storage/{}", storage.id);
    let owner = name.owner.or_else(|| cx.volume(&cx.node, volid).ok()?.owner);
    match (name.content, owner) {
        _ if cx.may(&path, "Datastore.Allocate") => Ok(()),
        ("iso" | "vztmpl" | "import", _) => {
            cx.require_any(&path, &["Datastore.AllocateSpace", "Datastore.Audit"])
        }
        (_, Some(_)) if owner == vmid => Ok(()),
        ("backup", Some(owner)) => {
            require_space(cx, &storage.id).and(cx.require(&acl_path(owner), "VM.Backup"))
        }
        (_, Some(owner)) => {
            cx.require(&path, "Datastore.Audit").and(cx.require(&acl_path(owner), "VM.Config.Disk"))
        }
        (_, None) => cx.require(&path, "Datastore.Allocate"),
    }
}

/// The right to plug in a network device with these `bridge`, `tag` and `trunks`.
pub(super) fn require_bridge(cx: &Cx, nic: &Fields) -> Result<()> {
    let Some(bridge) = nic.get("bridge") else { return Ok(()) };
    let path = format!("/sdn/zones/localnetwork/{bridge}");
    let mut vlans = nic
        .get("tag")
        .into_iter()
        .chain(nic.get("trunks"))
        .flat_map(|list| list.split(';'))
        .peekable();
    if vlans.peek().is_none() {
        return cx.require(&path, "SDN.Use");
    }
    vlans.try_for_each(|vlan| cx.require(&format!("{path}/{vlan}"), "SDN.Use"))
}

pub(super) fn require_digest(guest: &Guest, digest: Option<&str>) -> Result<()> {
    if digest.is_some_and(|digest| !digest.is_empty() && digest != guest.digest()) {
        fail!("checksum mismatch (file change by other user?)");
    }
    Ok(())
}

/// This node's guests of one kind that the caller may see.
pub(super) fn visible<'a>(cx: &'a Cx, kind: GuestKind) -> impl Iterator<Item = &'a Guest> {
    let here = cx.guests.iter().filter(move |guest| guest.kind == kind && guest.node == cx.node);
    here.filter(|guest| cx.may(&acl_path(guest.vmid), "VM.Audit"))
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

/// The `ha` member of a guest's status.
pub(super) fn ha_status(_cx: &Cx, _guest: &Guest) -> Value {
    json!({ "managed": 0 })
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
