//! What a task gives back: the fields that `register` keeps, and warnings.

use stead_core::{Diagnostic, Diagnostics};
use stead_host::ErrorKind;
use stead_template::{Dict, Value};

/// The executor adds `changed`, `failed`, `skipped`, `stdout_lines` and `stderr_lines`.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub fields: Dict,
    /// Printed in place of the fields of the same name, for results that hold secrets.
    pub shown: Dict,
    pub warnings: Vec<Diagnostic>,
    /// Overrides the rule that a task has changed something if it had a step. For steps that
    /// learn only by running whether they made a difference.
    pub changed: Option<bool>,
}

impl Report {
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.fields.insert(name, value);
    }

    /// Facts to keep for the host, named as upstream returns them: `ansible_os_family`, `packages`.
    pub fn set_facts(&mut self, facts: Dict) {
        self.set("ansible_facts", facts);
    }

    /// Shown with the place of the task.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(text));
    }
}

/// Why a task failed. `?` makes one from a diagnostic or from a host's error.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// Its summary and detail become the result's `msg`.
    pub diagnostic: Diagnostic,
    /// Further result fields, such as `rc`.
    pub fields: Dict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Failed,
    Unreachable,
    /// Consent to destroy was not given. Nothing in a playbook can catch this.
    Refused,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic::error(message).into()
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name, value);
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.diagnostic = self.diagnostic.hint(hint);
        self
    }

    pub fn message(&self) -> String {
        let summary = self.diagnostic.summary();
        self.diagnostic.detail_text().map_or(summary.into(), |text| format!("{summary}\n{text}"))
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { kind: FailureKind::Failed, diagnostic, fields: Dict::new() }
    }
}

/// The first finding leads; the others become its detail.
impl From<Diagnostics> for Failure {
    fn from(found: Diagnostics) -> Self {
        let mut found = found.into_iter();
        let first = found.next().unwrap_or_else(|| Diagnostic::error("the task failed"));
        let others: Vec<String> = found.map(|other| other.summary().to_owned()).collect();
        if others.is_empty() { first } else { first.detail(others.join("\n")) }.into()
    }
}

impl From<stead_host::Error> for Failure {
    fn from(error: stead_host::Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Unreachable | ErrorKind::Lost => FailureKind::Unreachable,
            ErrorKind::Failed => FailureKind::Failed,
        };
        Self { kind, ..error.diagnostic.into() }
    }
}
