//! Passes what long work has to say on to the engine.

use std::time::Duration;

use stead_core::Diagnostic;
use stead_provider::Call;
use stead_pve::{Job, Timeouts, Watcher};

struct Relay<'a>(Call<'a>);

impl Watcher for Relay<'_> {
    fn progress(&self, message: &str) {
        self.0.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.0.warn(warning);
    }
}

/// For work that makes no guest. `task` is how long one of PVE's tasks may take.
pub(crate) fn with_job<T>(call: Call<'_>, task: Duration, work: impl FnOnce(&Job<'_>) -> T) -> T {
    work(&Job { watcher: &Relay(call), timeouts: Timeouts { task, ..Timeouts::default() } })
}
