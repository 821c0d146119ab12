//! What parallel pieces of work share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use stead_core::{Slots, lock};
use stead_pve_api::{Result, VmId};

/// More copies than this at once only make each other time out on the storage's lock.
const COPIES_PER_STORAGE: usize = 4;

/// Answers that many threads need. The first to ask fetches, and the others wait for it. A failure
/// is kept too, so that a dead node costs one wait and not one for each of its guests.
pub(super) struct Cache<K, V>(Mutex<BTreeMap<K, Entry<V>>>);

type Entry<V> = Arc<Mutex<Option<Result<Arc<V>>>>>;

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V> Cache<K, V> {
    pub(super) fn get(&self, key: K, fetch: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let entry = Arc::clone(lock(&self.0).entry(key).or_default());
        lock(&entry).get_or_insert_with(|| fetch().map(Arc::new)).clone()
    }

    pub(super) fn remove(&self, key: &K) {
        lock(&self.0).remove(key);
    }

    pub(super) fn clear(&self) {
        lock(&self.0).clear();
    }
}

/// One for each connection, so that it also holds between the tasks of a playbook.
#[derive(Default)]
pub(super) struct Shared {
    /// VMIDs that this process is about to use.
    pub(super) claimed: Mutex<BTreeSet<VmId>>,
    /// By VMID.
    pub(super) turns: Slots,
    /// By node and storage.
    copies: Slots,
}

impl Shared {
    /// Runs `copy` once the storage has room for it.
    pub(super) fn on_storage<T>(&self, node: &str, storage: &str, copy: impl FnOnce() -> T) -> T {
        self.copies.with(&format!("{node}/{storage}"), COPIES_PER_STORAGE, copy)
    }
}
