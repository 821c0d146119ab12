//! Limits on how many threads do a thing at once.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};

use stead_core::lock;

#[derive(Default)]
pub(crate) struct Slots {
    taken: Mutex<HashMap<String, usize>>,
    freed: Condvar,
}

impl Slots {
    /// Runs `work` once fewer than `most` others are running under the same `key`.
    pub(crate) fn with<T>(&self, key: &str, most: usize, work: impl FnOnce() -> T) -> T {
        let is_full = |taken: &mut HashMap<_, _>| taken.get(key).is_some_and(|n| *n >= most.max(1));
        let taken = self.freed.wait_while(lock(&self.taken), is_full);
        *taken.unwrap_or_else(PoisonError::into_inner).entry(key.to_owned()).or_default() += 1;
        let result = work();
        lock(&self.taken).entry(key.to_owned()).and_modify(|count| *count -= 1);
        self.freed.notify_all();
        result
    }
}
