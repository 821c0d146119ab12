//! A node's storages, and what they take.

use std::collections::BTreeMap;
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_pve_api::{Json, Loose, path};

use super::Cluster;
use super::check::{Expected, listed};
use crate::options::family;
use crate::{Config, GuestKind, State};

impl Cluster {
    /// `lvmthin`, `dir` and so on.
    pub fn storage_kind(&self, node: &str, name: &str) -> Option<String> {
        Some(self.storages(node).ok()?.get(name)?.kind.clone())
    }

    /// The volumes that a migration would have to copy.
    pub fn local_volumes(&self, state: &State) -> Result<Vec<crate::Volume>> {
        let storages = self.storages(&state.node)?;
        let is_local = |volume: &crate::Volume| {
            let storage = state.config.property(&volume.slot, "storage");
            storage.and_then(|name| storages.get(&name)).is_some_and(|storage| !storage.shared)
        };
        Ok(state.config.volumes().into_iter().filter(is_local).collect())
    }

    pub(super) fn usable_storages(&self, node: &str, content: &str) -> Result<String> {
        let storages = self.storages(node)?;
        let names = storages.iter().filter(|(_, storage)| storage.takes(content));
        Ok(format!("storages for `{content}` there: {}", listed(names.map(|(name, _)| name))))
    }

    /// Looks once more if it is missing or does not take `content`: an apply may just have seen to that.
    pub(super) fn find_storage(&self, node: &str, name: &str, content: &str) -> Result<Storage> {
        if !self.storages(node)?.get(name).is_some_and(|storage| storage.takes(content)) {
            self.storages.remove(&node.to_owned());
        }
        if let Some(storage) = self.storages(node)?.get(name) {
            return Ok(storage.clone());
        }
        let missing = Diagnostic::error(format!("the node `{node}` has no storage `{name}`"))
            .hint(self.usable_storages(node, content)?)
            .hint(format!("it stays hidden without Datastore.AllocateSpace on /storage/{name}"));
        Err(self.client.explain_missing(missing))
    }

    pub(super) fn check_storage(
        &self,
        kind: GuestKind,
        node: &str,
        name: &str,
        format: Option<&str>,
    ) -> Result<()> {
        if self.is_expected(Expected::Storage, name) {
            return Ok(());
        }
        let storage = self.find_storage(node, name, kind.content())?;
        let is_raw_only = matches!(storage.kind.as_str(), "lvmthin" | "zfspool" | "zfs" | "rbd");
        match format {
            _ if !storage.takes(kind.content()) => {
                Err(Diagnostic::error(format!("the storage `{name}` does not take {kind} disks"))
                    .hint(self.usable_storages(node, kind.content())?))
            }
            Some(format) if is_raw_only && format != "raw" => Err(Diagnostic::error(format!(
                "the storage `{name}` ({}) holds only raw disks, not {format}",
                storage.kind
            ))),
            _ => Ok(()),
        }
    }

    /// Those that are enabled on the node.
    pub(super) fn storages(&self, node: &str) -> Result<Arc<BTreeMap<String, Storage>>> {
        let storage = |entry: &Json| {
            let storage = Storage {
                kind: entry["type"].text()?,
                content: entry["content"].text()?,
                shared: entry["shared"].flag() == Some(true),
            };
            (entry["enabled"].flag() != Some(false)).then_some((entry["storage"].text()?, storage))
        };
        Ok(self.storages.get(node.to_owned(), || {
            let list = self.client.get(&path!["nodes", node, "storage"])?;
            Ok(list.items().iter().filter_map(storage).collect())
        })?)
    }
}

#[derive(Clone)]
pub(super) struct Storage {
    kind: String,
    content: String,
    pub(super) shared: bool,
}

impl Storage {
    pub(super) fn takes(&self, content: &str) -> bool {
        self.content.split(',').any(|kind| kind == content)
    }
}

/// Of the drives that a clone or a migration copies: the disks and the cloud-init drive.
pub(super) fn storages_of(config: &Config) -> impl Iterator<Item = String> {
    let slots = config.volumes().into_iter().map(|volume| volume.slot);
    let slots = slots.filter(|slot| family(slot) != "unused");
    (slots.chain(config.cloud_init_slot().map(str::to_owned)))
        .filter_map(|slot| config.property(&slot, "storage"))
        .filter(|storage| !storage.is_empty())
}
