//! Calls to `Machines`, made without the model's lock.

use std::sync::PoisonError;

use super::Cx;
use crate::api::{Failure, Result};
use crate::machines::{Boot, DataId, Machines};
use crate::model::Run;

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

    /// Learns of the snippets that have been copied to this node.
    pub(crate) fn notice_snippets(&mut self) -> Result<()> {
        let node = self.node.clone();
        let found = self.machines(|machines| machines.snippets(&node));
        found.iter().try_for_each(|(name, size)| {
            self.place_file(&node, &format!("/var/lib/vz/snippets/{name}"), *size)
        })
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
