//! Which failures may pass by themselves, and how long to wait for that.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::RETRY_AFTER;

/// A server that asks for more gets this, unless `longest_wait` is longer still.
const LONGEST_ASKED: Duration = Duration::from_mins(1);

/// The tries that are left after the first.
#[derive(Clone, Copy)]
pub struct Retries {
    pub count: u32,
    /// It doubles each time.
    pub wait: Duration,
    pub longest_wait: Duration,
}

impl Retries {
    /// Uses up a try, and gives the pause before it. `asked` is from [`retry_after`].
    pub fn next_pause(&mut self, asked: Option<Duration>) -> Option<Duration> {
        self.count = self.count.checked_sub(1)?;
        let own = self.wait.min(self.longest_wait);
        self.wait = self.wait.saturating_mul(2);
        Some(asked.map_or(own, |asked| asked.min(self.longest_wait.max(LONGEST_ASKED))))
    }
}

/// Throttling, and the server's own faults but for "not implemented".
pub fn is_passing_status(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 500 | 502..)
}

pub fn is_passing_error(error: &reqwest::Error) -> bool {
    !error.is_builder() && !error.is_redirect() && !crate::root_cause(error).contains("certificate")
}

/// How long a server that refuses for now asks to be left alone.
pub fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
