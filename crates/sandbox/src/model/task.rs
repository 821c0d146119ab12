//! The record of a task.

use super::now;

pub(crate) struct Task {
    pub(crate) node: String,
    pub(crate) kind: &'static str,
    pub(crate) id: String,
    pub(crate) user: String,
    pub(crate) pid: usize,
    pub(crate) pstart: usize,
    pub(crate) start: i64,
    pub(crate) end: Option<TaskEnd>,
    pub(crate) log: Vec<String>,
    pub(crate) warnings: u32,
    pub(crate) aborted: bool,
    /// Held up by a fault at this moment.
    pub(crate) stalled: bool,
    /// It has reached its slow step.
    pub(crate) worked: bool,
}

pub(crate) struct TaskEnd {
    pub(crate) time: i64,
    /// `OK`, `WARNINGS: n` or the error.
    pub(crate) status: String,
}

impl Task {
    pub(crate) fn new(
        node: &str,
        kind: &'static str,
        id: String,
        user: &str,
        serial: usize,
    ) -> Self {
        Self {
            node: node.to_owned(),
            kind,
            id,
            user: user.to_owned(),
            pid: 2000 + serial,
            pstart: 100_000 + 37 * serial,
            start: now(),
            end: None,
            log: Vec::new(),
            warnings: 0,
            aborted: false,
            stalled: false,
            worked: false,
        }
    }

    pub(crate) fn upid(&self) -> String {
        let Self { node, pid, pstart, start, kind, id, user, .. } = self;
        format!("UPID:{node}:{pid:08X}:{pstart:08X}:{start:08X}:{kind}:{id}:{user}:")
    }

    /// What faults are matched against.
    pub(crate) fn label(&self) -> String {
        format!("{}:{}", self.kind, self.id)
    }

    pub(crate) fn finish(&mut self, error: Option<&str>) {
        let status = match (error, self.warnings) {
            (Some(text), _) => text.trim_end().replace('\n', " "),
            (None, 0) => "OK".to_owned(),
            (None, count) => format!("WARNINGS: {count}"),
        };
        self.log.push(format!("TASK {}{status}", if error.is_some() { "ERROR: " } else { "" }));
        self.end = Some(TaskEnd { time: now(), status });
    }
}
