//! Trying again within a time limit, and saying what is waited for.

use std::time::{Duration, Instant};

use stead_module::{Context, Failure};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// Below any `wait_sleep` but 0, so that a change is noticed within a second.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Before the first line of progress, and between two.
const QUIET: Duration = Duration::from_secs(1);

pub(crate) struct Pace<'a> {
    context: &'a dyn Context,
    started: Instant,
    limit: Duration,
    pause: Duration,
    said: (Instant, String),
}

impl<'a> Pace<'a> {
    pub(crate) fn new(context: &'a dyn Context, limit: Duration) -> Self {
        let started = Instant::now();
        Self { context, started, limit, pause: FIRST_PAUSE, said: (started, String::new()) }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// `None` if time is up.
    pub(super) fn left(&self) -> Option<Duration> {
        self.limit.checked_sub(self.elapsed())
    }

    /// Pauses before the next try. False if time is up.
    pub(crate) fn again(&mut self, waiting_for: impl Fn() -> String) -> Result<bool, Failure> {
        let Some(left) = self.left() else { return Ok(false) };
        self.announce(waiting_for);
        self.context.cancel().sleep(self.pause.min(left))?;
        self.pause = LONGEST_PAUSE.min(self.pause * 3 / 2);
        Ok(true)
    }

    /// Says what is waited for, if that is news.
    pub(super) fn announce(&mut self, waiting_for: impl Fn() -> String) {
        if self.said.0.elapsed() < QUIET {
            return;
        }
        let text = waiting_for();
        if text != self.said.1 {
            self.context.progress(&format!("waiting for {text}"));
            self.said = (Instant::now(), text);
        }
    }
}
