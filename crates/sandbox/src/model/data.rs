//! Which volume contents exist outside the model.

use std::collections::HashSet;

use crate::machines::DataId;

#[derive(Default)]
pub(crate) struct Data {
    issued: u64,
    /// Booted, or copied from what was. Other ids are untouched images and cost nothing.
    written: HashSet<DataId>,
    freed: Vec<DataId>,
}

impl Data {
    pub(crate) fn fresh(&mut self) -> DataId {
        self.issued += 1;
        DataId(self.issued)
    }

    pub(crate) fn is_written(&self, id: DataId) -> bool {
        self.written.contains(&id)
    }

    pub(crate) fn mark_written(&mut self, id: DataId) {
        self.written.insert(id);
    }

    /// It is erased before the request is answered or the task ends.
    pub(crate) fn free(&mut self, id: DataId) {
        if self.written.remove(&id) {
            self.freed.push(id);
        }
    }

    pub(crate) fn take_freed(&mut self) -> Vec<DataId> {
        std::mem::take(&mut self.freed)
    }
}
