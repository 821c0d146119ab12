//! What it takes to manage each kind of object.

use stead_pve_api::{Json, Loose};

use super::Table;
use crate::Needs;

/// Whether PVE accepts nothing else. If it does, the lack is no reason to refuse a plan.
const ALWAYS: bool = true;
const USUALLY: bool = false;

/// The start of an object's path, where the privileges are needed, and which. Each row that fits counts.
#[rustfmt::skip]
const ROWS: &[(&str, &str, &str, bool)] = &[
    ("/access/acl", "{path}", "Permissions.Modify", USUALLY),
    ("/access/domains", "/access/realm", "Realm.Allocate", ALWAYS),
    ("/access/groups", "/access/groups", "Group.Allocate", ALWAYS),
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
    ("/nodes/{node}/qemu", "/vms", "VM.Audit VM.Config.Network", USUALLY),
    ("/nodes/{node}/lxc", "/vms", "VM.Audit VM.Config.Network", USUALLY),
    ("/nodes/{node}/storage", "/storage/{storage}", "Datastore.AllocateTemplate Datastore.Audit", USUALLY),
    ("/nodes/{node}/storage", "/nodes/{node}", "Sys.AccessNetwork", USUALLY),
    ("/nodes/{node}/time", "/nodes/{node}", "Sys.Audit Sys.Modify", ALWAYS),
    ("/pools", "/pool/{poolid}", "Pool.Allocate", ALWAYS),
    ("/storage", "/storage", "Datastore.Allocate", ALWAYS),
];

impl Table {
    /// To change `object`. A place that is not known yet asks for nothing.
    pub fn needs(&self, object: &Json) -> Needs {
        let own =
            self.path.replace("{firewall}", super::firewall::prefix(object)).replace("//", "/");
        let mut needs = Needs::default();
        for (_, place, privileges, is_certain) in ROWS.iter().filter(|row| own.starts_with(row.0)) {
            let place = match place.trim_end_matches('}').split_once('{') {
                Some((start, option)) => object[option].text().map(|name| format!("{start}{name}")),
                None => Some((*place).to_owned()),
            };
            for (place, privilege) in
                privileges.split(' ').filter_map(|it| Some((place.clone()?, it)))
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
}
