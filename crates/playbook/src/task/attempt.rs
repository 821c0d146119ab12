//! What came of a task or of one item of its loop, and how that is registered and shown.

use std::path::PathBuf;

use stead_module::{Args, Failure, FailureKind, Listing, Outcome};
use stead_template::{Dict, Value};

use super::{Job, Privacy};
use crate::actions::Figures;
use crate::vars::{Update, as_data};
use crate::{Part, Status, TaskResult};

/// What Ansible gives as the `exception` of a failure, unless tracebacks are asked for.
pub(super) const NO_TRACEBACK: &str = "(traceback unavailable)";

#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) outcome: Outcome,
    pub(crate) style: Style,
    pub(crate) privacy: Privacy,
    /// Variables that are kept if the task succeeds.
    pub(crate) learned: Vec<Update>,
    pub(crate) effects: Effects,
    /// What `register` keeps, however the task ended.
    pub(crate) registered: Dict,
    /// The loop's variables, which the result repeats.
    pub(super) item: Dict,
    pub(super) delegate: Option<String>,
    pub(super) check: bool,
    pub(super) diff: bool,
    pub(crate) ignored: bool,
}

/// How much of a result is shown without `-v`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Style {
    #[default]
    Quiet,
    Verbose,
    /// Only the action's own fields; beside a variable's value, the loop's item too.
    Message,
}

/// What a task asks of the run. It takes effect when all hosts have finished the task.
#[derive(Default)]
pub(crate) struct Effects {
    /// With the host that each is for, if that is not the task's own.
    pub(crate) updates: Vec<(Option<String>, Update)>,
    pub(crate) listings: Vec<Listing>,
    pub(crate) inclusions: Vec<Inclusion>,
    pub(crate) notify: Vec<Value>,
    pub(crate) figures: Vec<Figures>,
}

impl Effects {
    pub(super) fn extend(&mut self, other: Self) {
        self.updates.extend(other.updates);
        self.listings.extend(other.listings);
        self.inclusions.extend(other.inclusions);
        self.notify.extend(other.notify);
        self.figures.extend(other.figures);
    }
}

pub(crate) struct Inclusion {
    pub(crate) args: Args,
    /// The file, or the role's name.
    pub(crate) what: PathBuf,
    pub(crate) loop_vars: Dict,
    pub(crate) label: Option<String>,
}

impl Attempt {
    pub(crate) fn failed(failure: impl Into<Failure>) -> Self {
        Self { outcome: failure.into().into(), ..Self::default() }
    }

    /// Takes over what a module did, with the facts that it reported.
    pub(crate) fn take(&mut self, outcome: Outcome) {
        let facts = outcome.report.fields.get("ansible_facts").and_then(Value::as_dict);
        self.learned.extend(facts.cloned().map(Update::Facts));
        self.outcome = outcome;
    }

    /// Keeps the record of what was changed before the failure.
    pub(super) fn fail(&mut self, failure: Failure) {
        self.outcome.report.set("msg", failure.message());
        self.outcome.report.fields.extend(&failure.fields);
        self.outcome.failure = Some(failure);
        self.effects = Effects::default();
    }

    pub(crate) fn skip_for(&mut self, condition: &Value) {
        self.outcome.skipped = true;
        self.outcome.report.set("false_condition", as_data(condition));
        self.outcome.report.set("skip_reason", "Conditional result was False");
    }

    pub(crate) fn failure_kind(&self) -> Option<FailureKind> {
        self.outcome.failure.as_ref().map(|failure| failure.kind)
    }

    pub(crate) fn status(&self) -> Status {
        match self.failure_kind() {
            Some(FailureKind::Unreachable) => Status::Unreachable,
            Some(_) => Status::Failed,
            None if self.outcome.skipped => Status::Skipped,
            None if self.outcome.changed => Status::Changed,
            None => Status::Ok,
        }
    }

    /// The value that `register` keeps.
    pub(crate) fn fields(&self) -> Dict {
        let mut fields = self.outcome.report.fields.clone();
        fields.insert("changed", self.outcome.changed);
        fields.insert("failed", self.status() == Status::Failed);
        fields.extend(self.outcome.skipped.then_some(("skipped", true)));
        fields.extend((self.status() == Status::Failed).then_some(("exception", NO_TRACEBACK)));
        fields.extend((self.status() == Status::Unreachable).then_some(("unreachable", true)));
        fields.extend(&self.item);
        fields
    }

    pub(super) fn result(&self, job: &Job<'_>, part: Part) -> TaskResult {
        let Self { outcome, privacy, .. } = self;
        let (mut fields, unshown) = if self.style == Style::Message && outcome.failure.is_none() {
            let mut fields = outcome.report.fields.clone();
            if !fields.contains_key("msg") {
                fields.extend(
                    self.item.iter().filter(|(name, _)| name.as_str() != Some("ansible_loop_var")),
                );
            }
            (fields, &["attempts", "changed_when_result", "failed_when_result"][..])
        } else {
            (self.fields(), &["failed", "skipped"][..])
        };
        fields.extend(&outcome.report.shown);
        for name in unshown
            .iter()
            .copied()
            .chain(["exception", "failed_when_suppressed_exception"])
            .chain((part == Part::Summary).then_some("results"))
        {
            fields.remove(name);
        }
        let error = outcome.failure.as_ref().filter(|_| part != Part::Summary);
        // Ansible ends a failed loop of `debug`, and of nothing else, with a line of its own.
        let is_debug = job.task.call.action.spec().is_some_and(|spec| spec.short_name() == "debug");
        let has_own_line = part == Part::Summary && is_debug && self.status() == Status::Failed;
        TaskResult {
            host: job.host.to_owned(),
            delegate: job.delegate_label(self.delegate.as_deref()),
            part: if has_own_line { Part::Whole } else { part },
            status: self.status(),
            fields: privacy.fields(&fields, outcome.changed),
            verbose: self.style != Style::Quiet && !privacy.no_log,
            is_command: job
                .task
                .call
                .action
                .spec()
                .is_some_and(|spec| matches!(spec.short_name(), "command" | "shell" | "raw")),
            changes: outcome
                .changes
                .iter()
                .filter_map(|change| privacy.change(change, self.diff))
                .collect(),
            check: self.check,
            error: error
                .map(|failure| privacy.diagnostic(failure.diagnostic.clone().at(&job.task.span))),
            ignored: self.ignored,
        }
    }
}
