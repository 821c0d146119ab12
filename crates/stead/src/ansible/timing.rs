//! The summaries of the callbacks `timer` and `profile_tasks`.

use std::time::{Duration, Instant};

const LISTED: usize = 20;

pub(super) struct Timing {
    started: Instant,
    current: Option<(String, Instant)>,
    finished: Vec<(Duration, String)>,
}

impl Timing {
    pub(super) fn start() -> Self {
        Self { started: Instant::now(), current: None, finished: Vec::new() }
    }

    pub(super) fn next_task(&mut self, name: &str) {
        self.end_task();
        self.current = Some((name.to_owned(), Instant::now()));
    }

    fn end_task(&mut self) {
        self.finished.extend(self.current.take().map(|(name, since)| (since.elapsed(), name)));
    }

    pub(super) fn slowest(&mut self, width: usize) -> String {
        self.end_task();
        self.finished.sort_by(|a, b| b.cmp(a));
        let row = |(time, name): &(Duration, String)| {
            let time = format!(" {:.2}s", time.as_secs_f64());
            format!("{:-<room$}{time}\n", format!("{name} "), room = width - time.len() - 1)
        };
        self.finished.iter().take(LISTED).map(row).collect()
    }

    pub(super) fn total(&self) -> String {
        let seconds = self.started.elapsed().as_secs();
        let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
        format!(
            "Playbook run took {days} days, {hours} hours, {minutes} minutes, {} seconds\n",
            seconds % 60
        )
    }
}
