//! Waiting for the tasks that writes start.

use std::time::{Duration, Instant};

use serde_json::Value;
use stead_core::Diagnostic;

use crate::{Client, Error, ErrorKind, Loose, Method, Params, Path, Result, Upid, path};

const SHORTEST_PAUSE: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long the task's node may stay silent before we stop asking.
const SILENCE: Duration = Duration::from_mins(1);
const LOG_LINES_SHOWN: usize = 8;

impl Client {
    /// Sends a write and waits for its task, if it starts one. Gives the task's warnings.
    pub fn finish(
        &self,
        method: Method,
        path: &Path,
        params: &Params,
        timeout: Duration,
    ) -> Result<Vec<String>> {
        match self.request(method, path, params)?.as_str().and_then(Upid::parse) {
            Some(task) => self.wait(&task, timeout),
            None => Ok(Vec::new()),
        }
    }

    /// Waits for a task to succeed, and gives its warnings. An interruption does not end the wait:
    /// the task would go on, and its result has to be recorded.
    pub fn wait(&self, task: &Upid, timeout: Duration) -> Result<Vec<String>> {
        let started = Instant::now();
        let mut last_answer = started;
        loop {
            match self.get(&path!["nodes", task.node(), "tasks", task, "status"]) {
                Ok(status) if status["status"] == "stopped" => return self.outcome(task, &status),
                Ok(_) => last_answer = Instant::now(),
                Err(error) => {
                    let may_pass =
                        matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::OutcomeUnknown);
                    if !may_pass || last_answer.elapsed() > SILENCE {
                        return Err(error
                            .with_kind(ErrorKind::OutcomeUnknown)
                            .explained(|error| error.context(format!("lost sight of {task}"))));
                    }
                }
            }
            if started.elapsed() >= timeout {
                return Err(still_running(task, timeout));
            }
            // The end is noticed within a quarter of the task's own time.
            std::thread::sleep((started.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
    }

    fn outcome(&self, task: &Upid, status: &Value) -> Result<Vec<String>> {
        let exit = status["exitstatus"].text().unwrap_or_default();
        if exit == "OK" {
            return Ok(Vec::new());
        }
        let mut log = self.log(task);
        if exit.starts_with("WARNINGS:") {
            let warnings = log.iter().filter_map(|line| line.strip_prefix("WARN: "));
            return Ok(warnings.map(str::to_owned).collect());
        }
        // The status can be as bare as `migration aborted`, with the cause in the log.
        log.retain(|line| !line.starts_with("TASK ERROR") && line != "no content");
        let tail = log[log.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        Err(Error::refusal(format!("{} failed", name(task)), exit.trim()).explained(|error| {
            if tail.is_empty() { error } else { error.detail(format!("Its log ends:\n{tail}")) }
        }))
    }

    /// Empty if it cannot be read: it only adds to a result that is already known.
    fn log(&self, task: &Upid) -> Vec<String> {
        let path = path!["nodes", task.node(), "tasks", task, "log"];
        let lines = self.request(Method::Get, &path, &Params::new().with("limit", 0));
        lines.unwrap_or_default().items().iter().filter_map(|line| line["t"].text()).collect()
    }
}

fn name(task: &Upid) -> String {
    format!("task {} {} on {}", task.kind(), task.subject(), task.node())
}

fn still_running(task: &Upid, timeout: Duration) -> Error {
    let summary = format!("{} is still running after {} s", name(task), timeout.as_secs());
    let diagnostic = Diagnostic::error(summary)
        .detail(format!("It was not stopped. Its id is {task}"))
        .hint("follow it in the web interface and run again when it ends, or raise the timeout");
    Error::new(ErrorKind::OutcomeUnknown, diagnostic)
}
