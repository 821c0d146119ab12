//! Calls to `Machines`, made without the model's lock.

use std::collections::BTreeMap;
use std::iter::repeat;
use std::sync::PoisonError;

use super::Cx;
use crate::api::{Failure, Result};
use crate::machines::{Boot, DataId, Machines};
use crate::model::{Place, Run};

/// The detail of a snippet that names the node that has its file.
const COPIED_TO: &str = "copied-to";

impl Cx<'_> {
    pub(crate) fn machines<T>(&mut self, call: impl FnOnce(&dyn Machines) -> T) -> T {
        let (shared, actor) = (self.shared, self.actor);
        self.locks.outside.insert(actor);
        self.world = None;
        let result = call(shared.options.machines.as_ref());
        self.resume(shared.world.lock().unwrap_or_else(PoisonError::into_inner));
        self.locks.outside.remove(&actor);
        self.wake_all();
        result
    }

    /// A new id with the same contents.
    pub(crate) fn copy_data(&mut self, from: DataId) -> Result<DataId> {
        let to = self.data.fresh();
        if self.data.is_written(from) {
            self.machines(|machines| machines.copy(from, to)).map_err(Failure::new)?;
            self.data.mark_written(to);
        }
        Ok(to)
    }

    /// Learns of the snippets that have been copied to this node's storages, or deleted from them.
    #[expect(
        clippy::unnecessary_wraps,
        reason = "it waits, as the methods that can be interrupted do"
    )]
    pub(crate) fn notice_snippets(&mut self) -> Result<()> {
        let usable = self.storages.values().filter(|storage| {
            storage.holds("snippets") && self.active_storage(&self.node, &storage.id).is_ok()
        });
        for storage in usable.cloned().collect::<Vec<_>>() {
            let mut nodes: Vec<_> = self.nodes.keys().cloned().collect();
            nodes.retain(|node| storage.is_shared() || *node == self.node);
            let folder = storage.path_of("snippets/");
            let found: Vec<_> = self.machines(|machines| {
                let on = |node: &String| {
                    machines.snippets(node, &folder).into_iter().zip(repeat(node.clone()))
                };
                nodes.iter().flat_map(on).collect()
            });
            let known = self.volumes_on(&storage, &self.node, "snippets/");
            let copied = known.filter(|(_, volume)| volume.details.contains_key(COPIED_TO));
            let earlier: Vec<_> = copied.map(|(place, _)| place.clone()).collect();
            let mut earlier: BTreeMap<_, _> =
                earlier.iter().filter_map(|place| self.volumes.remove_entry(place)).collect();
            for ((name, size), node) in found {
                let place = Place::new(&storage, &self.node, &format!("snippets/{name}"));
                let same = earlier.remove(&place).filter(|volume| volume.size == size);
                let mut volume =
                    same.unwrap_or_else(|| self.new_volume("snippets", "snippet", size, None));
                volume.details.insert(COPIED_TO.into(), node);
                self.volumes.insert(place, volume);
            }
        }
        Ok(())
    }

    /// Deletes the file behind a volume, if it is a snippet that was copied to a node.
    pub(crate) fn remove_snippet(&mut self, place: &Place) -> Result<()> {
        let node =
            self.volumes.get(place).and_then(|volume| volume.details.get(COPIED_TO)).cloned();
        let folder = self.storage(&place.storage)?.path_of("snippets/");
        if let (Some(node), Some(name)) = (node, place.name.strip_prefix("snippets/")) {
            self.machines(|machines| machines.remove_snippet(&node, &folder, name));
        }
        Ok(())
    }

    pub(super) fn erase_freed_data(&mut self) {
        let freed = self.data.take_freed();
        if !freed.is_empty() {
            self.machines(|machines| freed.into_iter().for_each(|data| machines.erase(data)));
        }
    }

    pub(crate) fn power_on(&mut self, vmid: u32, boot: Boot, diskless: bool) -> Result<()> {
        self.data.mark_written(boot.data);
        self.machines(|machines| machines.boot(&boot)).map_err(Failure::new)?;
        if let Some(guest) = self.guests.get_mut(vmid) {
            guest.run = Some(Run::new(boot, diskless));
        }
        Ok(())
    }

    pub(crate) fn power_off(&mut self, vmid: u32) {
        if self.guests.get(vmid).is_some_and(|guest| guest.run.is_some()) {
            self.machines(|machines| machines.halt(vmid));
        }
        let run = self.guests.get_mut(vmid).and_then(|guest| guest.run.take());
        if let Some(run) = run.filter(|run| run.diskless) {
            self.data.free(run.boot.data);
        }
    }
}
