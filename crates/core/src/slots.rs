//! Limits on how many threads do a thing at once.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::lock;

#[derive(Default)]
pub struct Slots {
    taken: Mutex<HashMap<String, usize>>,
    freed: Condvar,
}

/// Free again when it is dropped.
pub struct Slot<'a> {
    slots: &'a Slots,
    key: String,
}

impl Slots {
    /// Waits until fewer than `most` are taken under the same `key`.
    pub fn take(&self, key: &str, most: usize) -> Slot<'_> {
        let is_full = |taken: &mut HashMap<_, _>| taken.get(key).is_some_and(|n| *n >= most.max(1));
        let taken = self.freed.wait_while(lock(&self.taken), is_full);
        *taken.unwrap_or_else(PoisonError::into_inner).entry(key.to_owned()).or_default() += 1;
        Slot { slots: self, key: key.to_owned() }
    }

    /// Runs `work` in a slot.
    pub fn with<T>(&self, key: &str, most: usize, work: impl FnOnce() -> T) -> T {
        let _slot = self.take(key, most);
        work()
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        lock(&self.slots.taken)
            .entry(std::mem::take(&mut self.key))
            .and_modify(|count| *count -= 1);
        self.slots.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::parallel_map;

    #[test]
    fn each_key_has_its_own_limit() {
        let (slots, inside) = (Slots::default(), AtomicUsize::new(0));
        let _other = slots.take("other", 1);
        let seen = parallel_map(0..200, 8, |_| {
            slots.with("key", 2, || {
                let count = inside.fetch_add(1, Ordering::SeqCst) + 1;
                std::thread::yield_now();
                inside.fetch_sub(1, Ordering::SeqCst);
                count
            })
        });
        assert!(seen.into_iter().all(|count| count <= 2));
    }
}
