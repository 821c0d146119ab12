use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex`, even after a panic elsewhere: what is still in memory must still be saved.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Maps `items` on at most `limit` threads. The results keep the order of the items.
pub fn parallel_map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    limit: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items: Vec<T> = items.into_iter().collect();
    let threads = limit.min(items.len());
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let results = Mutex::new(Vec::with_capacity(items.len()));
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || lock(&queue).next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let result = work(item);
                    lock(&results).push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_run_at_once_and_keep_their_order() {
        let all_started = std::sync::Barrier::new(4);
        let doubled = parallel_map(0..8, 4, |n| {
            all_started.wait();
            n * 2
        });
        assert_eq!(doubled, [0, 2, 4, 6, 8, 10, 12, 14]);
    }
}
