//! What the routes of VMs and containers have in common.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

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

    /// Restoring over a guest that exists takes only the right to back it up.
    pub(super) fn require_restoring(self, cx: &Cx, overwrites: bool) -> Result<()> {
        if overwrites && cx.may(&acl_path(self.vmid), "VM.Backup") {
            return Ok(());
        }
        self.require_allocation(cx)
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
        ("backup", Some(owner)) => {
            require_space(cx, &storage.id).and(cx.require(&acl_path(owner), "VM.Backup"))
        }
        (_, Some(_)) if owner == vmid => Ok(()),
        (_, Some(owner)) => {
            cx.require(&path, "Datastore.Audit").and(cx.require(&acl_path(owner), "VM.Config.Disk"))
        }
        (_, None) => cx.require(&path, "Datastore.Allocate"),
    }
}

/// The right to plug in a network device with these `bridge`, `tag` and `trunks`.
pub(super) fn require_bridge(cx: &Cx, nic: &Fields) -> Result<()> {
    let Some(bridge) = nic.get("bridge") else { return Ok(()) };
    let path = format!("/sdn/zones/{}/{bridge}", super::sdn::zone_of(cx, bridge));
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

/// The right to use a volume that must be of one content type.
pub(super) fn require_volume_of(
    cx: &Cx,
    vmid: Option<u32>,
    volid: &str,
    content: &str,
) -> Result<()> {
    if formats::volume_id(volid).is_ok() && cx.parse_volid(volid)?.1.content != content {
        fail!("unable to use volume {volid} - content type needs to be '{content}'");
    }
    require_volume_access(cx, vmid, volid)
}

/// The right to change a guest's tags, which the datacenter's options can narrow.
pub(super) fn require_tags(cx: &Cx, vmid: u32, old: &str, new: &str) -> Result<()> {
    cx.require(&acl_path(vmid), "VM.Config.Options")?;
    if cx.may("/", "Sys.Modify") {
        return Ok(());
    }
    let has = |list: &str, tag: &str| formats::split_list(list).any(|listed| listed == tag);
    let option = |name| cx.datacenter.get(name).map_or("", String::as_str);
    let setting =
        |key| option("user-tag-access").split(',').find_map(|part| part.strip_prefix(key));
    let is_allowed = |tag: &str| {
        let listed = has(setting("user-allow-list=").unwrap_or_default(), tag);
        let shows_it = |guest: &Guest| {
            has(guest.get("tags").unwrap_or_default(), tag)
                && cx.may(&acl_path(guest.vmid), "VM.Audit")
        };
        !has(option("registered-tags"), tag)
            && match setting("user-allow=") {
                Some("none") => false,
                Some("list") => listed,
                Some("existing") => listed || cx.guests.iter().any(shows_it),
                _ => true,
            }
    };
    let mut tags = formats::split_list(old).chain(formats::split_list(new));
    match tags.find(|tag| has(old, tag) != has(new, tag) && !is_allowed(tag)) {
        Some(tag) => Err(Failure::denied(format!("/, Sys.Modify for modifying tag '{tag}'"))),
        None => Ok(()),
    }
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

/// The gate of a clone, which is checked before its parameters.
pub(super) fn may_clone(cx: &Cx, args: &Args) -> Result<()> {
    cx.require(&acl_path(args.vmid()), "VM.Clone")?;
    Scope { vmid: args.parsed("newid").unwrap_or_default(), pool: args.get("pool") }
        .require_allocation(cx)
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
