//! The privileges, and the roles that every installation has.

use std::collections::BTreeMap;

use crate::options::Version;

/// Sorted as the server lists them.
#[rustfmt::skip]
const NAMES: [&str; 48] = [
    "Datastore.Allocate", "Datastore.AllocateSpace", "Datastore.AllocateTemplate", "Datastore.Audit",
    "Group.Allocate", "Mapping.Audit", "Mapping.Modify", "Mapping.Use", "Permissions.Modify",
    "Pool.Allocate", "Pool.Audit", "Realm.Allocate", "Realm.AllocateUser",
    "SDN.Allocate", "SDN.Audit", "SDN.Use",
    "Sys.AccessNetwork", "Sys.Audit", "Sys.Console", "Sys.Incoming", "Sys.Modify", "Sys.PowerMgmt", "Sys.Syslog",
    "User.Modify", "VM.Allocate", "VM.Audit", "VM.Backup", "VM.Clone",
    "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Cloudinit", "VM.Config.Disk", "VM.Config.HWType",
    "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options", "VM.Console",
    "VM.GuestAgent.Audit", "VM.GuestAgent.FileRead", "VM.GuestAgent.FileSystemMgmt",
    "VM.GuestAgent.FileWrite", "VM.GuestAgent.Unrestricted",
    "VM.Migrate", "VM.Monitor", "VM.PowerMgmt", "VM.Replicate", "VM.Snapshot", "VM.Snapshot.Rollback",
];

/// Each role's privileges, where `*` stands for any text.
const BUILT_IN_ROLES: [(&str, &str); 17] = [
    ("Administrator", "*"),
    ("NoAccess", ""),
    (
        "PVEAdmin",
        "Datastore.* Group.* Mapping.Audit Mapping.Use Pool.* Realm.AllocateUser SDN.* Sys.Audit Sys.Console Sys.Syslog User.* VM.*",
    ),
    ("PVEAuditor", "*.Audit"),
    ("PVEDatastoreAdmin", "Datastore.*"),
    ("PVEDatastoreUser", "Datastore.AllocateSpace Datastore.Audit"),
    ("PVEMappingAdmin", "Mapping.*"),
    ("PVEMappingUser", "Mapping.Audit Mapping.Use"),
    ("PVEPoolAdmin", "Pool.*"),
    ("PVEPoolUser", "Pool.Audit"),
    ("PVESDNAdmin", "SDN.*"),
    ("PVESDNUser", "SDN.Audit SDN.Use"),
    ("PVESysAdmin", "Sys.Audit Sys.Console Sys.Syslog"),
    ("PVETemplateUser", "VM.Audit VM.Clone"),
    ("PVEUserAdmin", "Group.Allocate Realm.AllocateUser User.Modify"),
    ("PVEVMAdmin", "VM.*"),
    (
        "PVEVMUser",
        "VM.Audit VM.Backup VM.Config.CDROM VM.Config.Cloudinit VM.Console VM.GuestAgent.Audit VM.GuestAgent.File* VM.PowerMgmt",
    ),
];

/// A set of privileges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Privileges(u64);

impl Privileges {
    pub(crate) fn all(version: Version) -> Self {
        let absent = match version {
            Version::Pve8 => "VM.GuestAgent.* VM.Replicate",
            Version::Pve9 => "VM.Monitor",
        };
        Self(Self::matching("*").0 & !Self::matching(absent).0)
    }

    pub(crate) fn matching(patterns: &str) -> Self {
        Self::those(|name| patterns.split(' ').any(|pattern| crate::faults::matches(pattern, name)))
    }

    pub(crate) fn those(wanted: impl Fn(&str) -> bool) -> Self {
        Self(
            NAMES
                .iter()
                .enumerate()
                .filter(|(_, name)| wanted(name))
                .map(|(bit, _)| 1 << bit)
                .sum(),
        )
    }

    pub(crate) fn has(self, name: &str) -> bool {
        NAMES.binary_search(&name).is_ok_and(|bit| self.0 & (1 << bit) != 0)
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        NAMES.into_iter().filter(move |name| self.has(name))
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

pub(crate) fn is_built_in_role(name: &str) -> bool {
    BUILT_IN_ROLES.iter().any(|(role, _)| *role == name)
}

pub(super) fn built_in_roles(version: Version) -> BTreeMap<String, Privileges> {
    let all = Privileges::all(version);
    BUILT_IN_ROLES
        .iter()
        .map(|(role, patterns)| {
            ((*role).to_owned(), Privileges::matching(patterns).intersection(all))
        })
        .collect()
}
