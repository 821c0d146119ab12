//! Storage definitions, and what each type of storage can do.

use super::World;
use crate::api::formats::split_list;
use crate::api::{Failure, Fields, Result, fail};

pub(crate) const STORAGE_SIZE: u64 = 4 << 40;

/// How a type of storage names and copies volumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// Image files in a directory, local or mounted.
    Files,
    /// Linked clones are independent of their base.
    LvmThin,
    /// No snapshots and no linked clones.
    Lvm,
    Zfs,
    Rbd,
    /// Holds no guest volumes that the sandbox models.
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Storage {
    pub(crate) id: String,
    /// As in `storage.cfg`, with `type`.
    pub(crate) options: Fields,
}

impl Storage {
    pub(crate) fn get(&self, option: &str) -> Option<&str> {
        self.options.get(option).map(String::as_str)
    }

    pub(crate) fn kind(&self) -> &str {
        self.get("type").unwrap_or_default()
    }

    pub(crate) fn family(&self) -> Family {
        match self.kind() {
            "dir" | "nfs" | "cifs" | "cephfs" | "glusterfs" | "btrfs" => Family::Files,
            "lvmthin" => Family::LvmThin,
            "lvm" => Family::Lvm,
            "zfspool" => Family::Zfs,
            "rbd" => Family::Rbd,
            _ => Family::Other,
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.get("shared") == Some("1")
            || matches!(
                self.kind(),
                "nfs"
                    | "cifs"
                    | "cephfs"
                    | "glusterfs"
                    | "rbd"
                    | "pbs"
                    | "iscsi"
                    | "iscsidirect"
                    | "zfs"
            )
    }

    pub(crate) fn is_disabled(&self) -> bool {
        self.get("disable") == Some("1")
    }

    pub(crate) fn is_on(&self, node: &str) -> bool {
        self.get("nodes").is_none_or(|nodes| split_list(nodes).any(|name| name == node))
    }

    pub(crate) fn content(&self) -> &str {
        self.get("content").unwrap_or_default()
    }

    pub(crate) fn holds(&self, content: &str) -> bool {
        split_list(self.content()).any(|held| held == content)
    }

    /// The formats of VM images, the default first.
    pub(crate) fn formats(&self) -> &'static [&'static str] {
        match (self.family(), self.get("format")) {
            (Family::Files, Some("qcow2")) => &["qcow2", "raw", "vmdk"],
            (Family::Files, _) => &["raw", "qcow2", "vmdk"],
            _ => &["raw"],
        }
    }

    pub(crate) fn can_snapshot(&self, format: &str) -> bool {
        match self.family() {
            Family::Files => format == "qcow2",
            Family::LvmThin | Family::Zfs | Family::Rbd => true,
            Family::Lvm | Family::Other => false,
        }
    }

    /// Where the node would keep a volume. It is only ever quoted in messages.
    pub(crate) fn path_of(&self, name: &str) -> String {
        let root = self.get("path").map_or_else(|| format!("/mnt/pve/{}", self.id), str::to_owned);
        match (self.family(), name.split_once('/')) {
            (Family::Files, Some(("iso", file))) => format!("{root}/template/iso/{file}"),
            (Family::Files, Some(("vztmpl", file))) => format!("{root}/template/cache/{file}"),
            (Family::Files, Some(("backup", file))) => format!("{root}/dump/{file}"),
            (Family::Files, Some(("import" | "snippets", _))) => format!("{root}/{name}"),
            (Family::Files, _) => format!("{root}/images/{name}"),
            (Family::Zfs, _) => {
                format!("/dev/zvol/{}/{name}", self.get("pool").unwrap_or_default())
            }
            (Family::Rbd, _) => format!("rbd:{}/{name}", self.get("pool").unwrap_or("rbd")),
            _ => format!("/dev/{}/{name}", self.get("vgname").unwrap_or_default()),
        }
    }
}

impl World {
    pub(crate) fn storage(&self, id: &str) -> Result<&Storage> {
        self.storages.get(id).ok_or_else(|| Failure::new(format!("storage '{id}' does not exist")))
    }

    /// The storage, if that node can use it.
    pub(crate) fn active_storage(&self, node: &str, id: &str) -> Result<&Storage> {
        let storage = self.storage(id)?;
        if storage.is_disabled() {
            fail!("storage '{id}' is disabled");
        }
        if !storage.is_on(node) {
            fail!("storage '{id}' is not available on node '{node}'");
        }
        Ok(storage)
    }
}
