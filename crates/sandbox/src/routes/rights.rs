//! The rights that either kind of guest takes.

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

/// The gate of a clone, which is checked before its parameters.
pub(super) fn may_clone(cx: &Cx, args: &Args) -> Result<()> {
    cx.require(&acl_path(args.vmid()), "VM.Clone")?;
    Scope { vmid: args.parsed("newid").unwrap_or_default(), pool: args.get("pool") }
        .require_allocation(cx)
}
