//! What it takes to list and to manage each kind of object.

use stead_pve_api::{Json, Loose, Params, Path};

use super::Table;
use crate::Needs;

/// Whether PVE accepts nothing else. If it does, the lack is no reason to refuse a plan.
const ALWAYS: bool = true;
const USUALLY: bool = false;

/// The start of an object's path, where the privileges are needed, and which. The longest that fit count.
#[rustfmt::skip]
const ROWS: &[(&str, &str, &str, bool)] = &[
    ("/access/acl", "{path}", "Permissions.Modify", USUALLY),
    ("/access/domains", "/access/realm", "Realm.Allocate", ALWAYS),
    ("/access/domains/{realm}/sync", "/access/groups", "User.Modify", ALWAYS),
    ("/access/domains/{realm}/sync", "/access/realm", "Realm.AllocateUser", USUALLY),
    ("/access/groups", "/access/groups", "Group.Allocate", ALWAYS),
    ("/access/password", "/access/groups", "User.Modify", USUALLY),
    ("/access/password", "/access/realm", "Realm.AllocateUser", USUALLY),
    ("/access/roles", "/access", "Sys.Modify", ALWAYS),
    ("/access/users", "/access/groups", "User.Modify", USUALLY),
    ("/access/users", "/access/realm", "Realm.AllocateUser", USUALLY),
    ("/cluster/acme/plugins", "/", "Sys.Modify", ALWAYS),
    ("/cluster/backup", "/", "Sys.Audit Sys.Modify", ALWAYS),
    ("/cluster/firewall", "/", "Sys.Audit Sys.Modify", ALWAYS),
    ("/cluster/ha", "/", "Sys.Audit Sys.Console", ALWAYS),
    ("/cluster/mapping", "/mapping", "Mapping.Modify", USUALLY),
    ("/cluster/metrics", "/", "Sys.Audit Sys.Modify", ALWAYS),
    ("/cluster/options", "/", "Sys.Audit Sys.Modify", ALWAYS),
    ("/cluster/replication", "/vms", "VM.Audit VM.Replicate", USUALLY),
    ("/cluster/sdn", "/sdn", "SDN.Allocate SDN.Audit", USUALLY),
    ("/nodes/{node}/apt", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/nodes/{node}/ceph", "/", "Sys.Audit Sys.Modify", USUALLY),
    ("/nodes/{node}/certificates", "/nodes/{node}", "Sys.Modify", ALWAYS),
    ("/nodes/{node}/config", "/", "Sys.Audit Sys.Modify", USUALLY),
    ("/nodes/{node}/disks", "/", "Sys.Audit Sys.Modify", USUALLY),
    ("/nodes/{node}/dns", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/nodes/{node}/firewall", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/nodes/{node}/hosts", "/nodes/{node}", "Sys.Modify", ALWAYS),
    ("/nodes/{node}/hosts", "/", "Sys.Audit", USUALLY),
    ("/nodes/{node}/network", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/nodes/{node}/qemu/{id}/firewall", "/vms", "VM.Audit VM.Config.Network", USUALLY),
    ("/nodes/{node}/lxc/{id}/firewall", "/vms", "VM.Audit VM.Config.Network", USUALLY),
    ("/nodes/{node}/status", "/nodes/{node}", "Sys.PowerMgmt", ALWAYS),
    ("/nodes/{node}/storage", "/storage/{storage}", "Datastore.AllocateTemplate Datastore.Audit", USUALLY),
    ("/nodes/{node}/storage", "/nodes/{node}", "Sys.AccessNetwork", USUALLY),
    ("/nodes/{node}/subscription", "/nodes/{node}", "Sys.Audit", USUALLY),
    ("/nodes/{node}/subscription", "/nodes/{node}", "Sys.Modify", ALWAYS),
    ("/nodes/{node}/time", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/nodes/{node}/wakeonlan", "/nodes/{node}", "Sys.PowerMgmt", ALWAYS),
    ("/pools", "/pool/{poolid}", "Pool.Allocate", ALWAYS),
    ("/storage", "/storage", "Datastore.Allocate", ALWAYS),
];

/// The lists from which PVE silently leaves out what a login may not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Guests,
    Mappings,
    Networks,
    Nodes,
    Pools,
    Rules,
    Storages,
    Users,
}

impl Table {
    /// To change `object`.
    pub fn needs(&self, object: &Json) -> Needs {
        let own = self.route().replace("{firewall}", super::firewall::prefix(object));
        let segments: Vec<&str> = own.split('/').filter(|it| !it.is_empty()).collect();
        needs_at(&segments, |option| object[option].text())
    }

    /// Whether its objects decide who may do what.
    pub fn grants_access(&self) -> bool {
        ["/access/", "/pools"].iter().any(|start| self.route().starts_with(start))
    }

    fn route(&self) -> &'static str {
        if self.path.is_empty() { self.written_at } else { self.path }
    }
}

impl Needs {
    /// For a write that is about no guest.
    pub fn to_write(path: &Path, params: &Params) -> Self {
        needs_at(&path.segments().collect::<Vec<_>>(), |name| {
            params.get(name).or(path.node().filter(|_| name == "node")).map(str::to_owned)
        })
    }

    /// For the whole list. Part of it may be all that is wanted, so nothing is required.
    pub fn to_list(listing: Listing) -> Self {
        let (path, privileges) = match listing {
            Listing::Guests => ("/vms", "VM.Audit"),
            Listing::Mappings => ("/mapping", "Mapping.Audit|Mapping.Use|Mapping.Modify"),
            Listing::Networks => ("/sdn", "SDN.Audit|SDN.Allocate"),
            Listing::Nodes => ("/nodes", "Sys.Audit"),
            Listing::Pools => ("/pool", "Pool.Audit"),
            Listing::Rules => ("/access", "Sys.Audit"),
            Listing::Storages => ("/storage", "Datastore.Audit|Datastore.AllocateSpace"),
            Listing::Users => ("/access/groups", "Sys.Audit|User.Modify"),
        };
        let mut needs = Self::default();
        needs.advise(path.to_owned(), privileges);
        needs
    }
}

/// A place whose name `value_of` does not know yet asks for nothing.
fn needs_at(segments: &[&str], value_of: impl Fn(&str) -> Option<String>) -> Needs {
    let fit = |start: &str| {
        let start: Vec<&str> = start.split('/').skip(1).collect();
        let is_alike =
            start.iter().zip(segments).all(|(own, it)| own == it || own.starts_with('{'));
        (is_alike && start.len() <= segments.len()).then_some(start.len())
    };
    let longest = ROWS.iter().filter_map(|row| fit(row.0)).max();
    let mut needs = Needs::default();
    for (start, place, privileges, is_certain) in ROWS {
        let place = match place.trim_end_matches('}').split_once('{') {
            _ if longest.is_none() || fit(start) != longest => None,
            Some((above, option)) => value_of(option).map(|name| format!("{above}{name}")),
            None => Some((*place).to_owned()),
        };
        for (place, privilege) in privileges.split(' ').filter_map(|it| Some((place.clone()?, it)))
        {
            if *is_certain {
                needs.on(place, privilege);
            } else {
                needs.advise(place, privilege);
            }
        }
    }
    needs
}
