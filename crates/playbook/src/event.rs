//! What a run tells its caller, and what it may ask.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stead_core::{Change, Diagnostic, Gate, Span};
use stead_template::Dict;

/// Secrets are masked in all of these.
#[derive(Clone, Debug)]
pub enum Event {
    PlaybookStarted {
        path: PathBuf,
        plays: usize,
    },
    /// Once for each batch of hosts.
    PlayStarted {
        name: String,
        check: bool,
    },
    NoHostsMatched,
    NoHostsLeft,
    TaskStarted {
        name: String,
        is_handler: bool,
        check: bool,
        span: Span,
    },
    Result(Box<TaskResult>),
    Retrying {
        task: String,
        retries_left: i64,
        result: Box<TaskResult>,
    },
    /// `what` is a file's path or a role's name.
    Included {
        what: PathBuf,
        hosts: Vec<String>,
        item: Option<String>,
    },
    /// What a long task is waiting for.
    Progress {
        host: String,
        text: String,
    },
    /// A line for those who have asked for at least so much.
    Note {
        text: String,
        verbosity: u8,
    },
    /// A warning, or the error that ends the run.
    Diagnostic(Diagnostic),
    /// After each playbook, counting those before it.
    Recap(Recap),
    /// After the recap: what `set_stats` has gathered, by host, and under `_run` for the whole.
    Stats(Dict),
}

#[derive(Clone, Debug)]
pub struct TaskResult {
    pub host: String,
    pub delegate: Option<String>,
    pub part: Part,
    pub status: Status,
    pub fields: Dict,
    /// The fields are the point of the task, as with `debug`.
    pub verbose: bool,
    /// Its `stdout` and `stderr` are what a command printed.
    pub is_command: bool,
    /// With diffs only where they are asked for.
    pub changes: Vec<Change>,
    /// The changes were predicted, not made.
    pub check: bool,
    /// Where and why it failed.
    pub error: Option<Diagnostic>,
    /// The failure does not count, by `ignore_errors` or `ignore_unreachable`.
    pub ignored: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// A task with no loop.
    Whole,
    /// One item of a loop, by its label.
    Item(String),
    /// A loop, after its items.
    Summary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    Unreachable,
}

pub type Recap = BTreeMap<String, Tally>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub ok: usize,
    pub changed: usize,
    pub unreachable: usize,
    pub failed: usize,
    pub skipped: usize,
    pub rescued: usize,
    pub ignored: usize,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    /// A host failed, or consent to destroy was refused.
    Failed,
    Unreachable,
    /// An error that belongs to no host ended it.
    Broken,
    Interrupted,
}

/// The person who runs the playbook.
pub trait Operator: Gate {
    /// For `pause` and `vars_prompt`. `None` if nobody is there to answer.
    fn answer(&self, question: &str, secret: bool) -> Option<String>;
}
