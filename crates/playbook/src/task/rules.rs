//! `until` and `retries`, and `changed_when` and `failed_when`.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_module::{Failure, FailureKind};
use stead_template::{Value, dict};

use super::attempt::NO_TRACEBACK;
use super::{Attempt, Job};
use crate::vars::{Scope, at_value};
use crate::{Event, Part};

impl Job<'_> {
    /// An error is a mistake in the task itself, which is neither retried nor judged.
    pub(super) fn run_with_retries(
        &self,
        scope: &mut Scope,
        attempt: &mut Attempt,
    ) -> Result<(), Failure> {
        let request = self.request(scope, attempt)?;
        let Some(retry) = &self.task.retry else {
            self.invoke(&request, scope, attempt)?;
            return Ok(self.judge(scope, attempt)?);
        };
        let retries: i64 =
            self.resolver(scope).number("retries", Some(&retry.retries))?.unwrap_or(3);
        let delay: f64 = self.resolver(scope).number("delay", Some(&retry.delay))?.unwrap_or(5.0);
        let mut count = 0;
        loop {
            count += 1;
            self.invoke(&request, scope, attempt)?;
            attempt.outcome.report.set("attempts", count);
            self.judge(scope, attempt)?;
            let is_done = match &retry.until {
                _ if retries < 1 || !is_judged(attempt) => true,
                Some(until) => self.resolver(scope).condition(until)?,
                None => attempt.outcome.failure.is_none(),
            };
            if is_done {
                return Ok(());
            } else if count > retries || self.services.setup.options.preview {
                attempt.outcome.report.set("attempts", retries);
                // `failed_when` has the last word.
                if self.task.failed_when.is_none() {
                    let reason = format!("`until` is still false after {count} attempts");
                    fail_by_rule(attempt, &reason, retry.until.as_ref().unwrap_or(&Value::None));
                }
                return Ok(());
            }
            let mut result = Box::new(attempt.result(self, Part::Whole));
            let changed = attempt.outcome.changed;
            result.fields.extend(
                dict! { "attempts" => count + 1, "retries" => retries + 1, "changed" => changed },
            );
            self.events.emit(Event::Retrying {
                result,
                task: self.title(scope),
                retries_left: retries - count,
            });
            self.sleep(delay)?;
        }
    }

    pub(super) fn sleep(&self, seconds: f64) -> Result<()> {
        self.services.setup.cancel.sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }

    /// Whether `condition` holds. The result says so, or else why it cannot be told.
    pub(super) fn rule(
        &self,
        name: &str,
        condition: &Value,
        scope: &Scope,
        attempt: &mut Attempt,
    ) -> Result<bool> {
        let holds = self.resolver(scope).condition(condition);
        let told = holds
            .as_ref()
            .map_or_else(|error| Value::from(error.summary()), |holds| (*holds).into());
        attempt.outcome.report.set(&format!("{name}_result"), told);
        if holds.is_err() && attempt.outcome.failure.is_some() {
            attempt.outcome.report.set(&format!("{name}_suppressed_exception"), NO_TRACEBACK);
        }
        holds
    }

    /// Applies the result rules, each of which sees the result as it stands.
    fn judge(&self, scope: &mut Scope, attempt: &mut Attempt) -> Result<()> {
        self.learn(scope, attempt)?;
        self.register(scope, attempt);
        if !is_judged(attempt) || self.was_interrupted(attempt) {
            return Ok(());
        }
        if let Some(condition) = &self.task.changed_when {
            attempt.outcome.changed = self.rule("changed_when", condition, scope, attempt)?;

            self.register(scope, attempt);
        }
        if let Some(condition) = &self.task.failed_when {
            let fails = self.rule("failed_when", condition, scope, attempt)?;
            if attempt.outcome.failure.is_some() {
                attempt.outcome.report.set("failed_when_suppressed_exception", NO_TRACEBACK);
            }
            if fails {
                fail_by_rule(attempt, "`failed_when` is true", condition);
            } else {
                attempt.outcome.failure = None;
            }
            self.register(scope, attempt);
        }
        Ok(())
    }
}

/// No rule turns a refusal or a lost host into a success.
fn is_judged(attempt: &Attempt) -> bool {
    !attempt.outcome.skipped && matches!(attempt.failure_kind(), None | Some(FailureKind::Failed))
}

/// A failure of the module's own says more, and is kept.
fn fail_by_rule(attempt: &mut Attempt, reason: &str, condition: &Value) {
    let outcome = &mut attempt.outcome;
    if !outcome.report.fields.get("msg").is_some_and(Value::is_truthy) {
        outcome.report.set("msg", reason);
    }
    outcome.failure.get_or_insert_with(|| at_value(Diagnostic::error(reason), condition).into());
}
