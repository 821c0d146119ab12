use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::{Diagnostic, Result, lock};

/// A request to stop. Engines finish what is in flight, save, and start nothing new.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<(Mutex<bool>, Condvar)>);

impl Cancel {
    pub fn cancel(&self) {
        *lock(&self.0.0) = true;
        self.0.1.notify_all();
    }

    pub fn is_cancelled(&self) -> bool {
        *lock(&self.0.0)
    }

    /// Fails once a stop has been requested.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Diagnostic::error("interrupted")) } else { Ok(()) }
    }

    /// Sleeps for `duration`, but fails as soon as a stop is requested.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        let (cancelled, changed) = &*self.0;
        let waited = changed.wait_timeout_while(lock(cancelled), duration, |stop| !*stop);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        self.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelling_ends_a_sleep() {
        let cancel = Cancel::default();
        assert!(cancel.sleep(Duration::ZERO).is_ok());
        std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| cancel.sleep(Duration::from_hours(1)));
            cancel.cancel();
            assert!(sleeper.join().unwrap().is_err());
        });
    }
}
