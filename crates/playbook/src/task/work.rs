//! A module with its arguments, and the ways of running it: with a time limit, or on a host that
//! treats its scripts in some special way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use stead_core::Cancel;
use stead_host::Host;
use stead_module::{Args, Context, Entry, Mode, Module, Outcome};
use stead_template::Value;

use super::Privacy;
use super::stand_ins::intercept;
use crate::Setup;
use crate::fallback::ForeignTask;

const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(super) enum Work {
    Module(Arc<Entry<dyn Module>>, Args),
    Foreign(Box<ForeignTask>),
}

impl Work {
    /// `secrets` are kept even out of what `register` stores.
    pub(super) fn run(
        &self,
        context: &dyn Context,
        (mode, deadline): (Mode<'_>, Option<Instant>),
        secrets: &Privacy,
        setup: &Setup,
    ) -> Outcome {
        let outcome = match self {
            Self::Module(module, args) => {
                module.code.plan(args, context).map(|plan| plan.carry_out(mode))
            }
            Self::Foreign(task) => (context.host().map_err(Into::into))
                .and_then(|host| task.run(host, mode, deadline, setup)),
        };
        let mut outcome = outcome.unwrap_or_else(Outcome::from);
        let fields = &mut outcome.report.fields;
        *fields = secrets.mask(fields);
        for (text, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            let text =
                fields.get(text).and_then(Value::as_str).filter(|_| !fields.contains_key(lines));
            let split = text.map(|text| text.lines().collect::<Value>());
            fields.extend(split.map(|split| (lines, split)));
        }
        outcome
    }

    pub(super) fn is_command(&self) -> bool {
        matches!(self, Self::Module(module, _) if matches!(module.spec.short_name(), "command" | "shell"))
    }
}

/// When work has to stop.
pub(super) struct Limit {
    pub(super) cancel: Cancel,
    pub(super) deadline: Option<Instant>,
}

impl Limit {
    /// Runs `work` with a limit that is reached after `time`, or when `outer` is cancelled.
    pub(super) fn keep<T>(
        time: Option<Duration>,
        outer: &Cancel,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
        let Some(deadline) = time.and_then(|time| Instant::now().checked_add(time)) else {
            return work(&Self { cancel: outer.clone(), deadline: None });
        };
        let limit = Self { cancel: Cancel::default(), deadline: Some(deadline) };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while limit.cancel.sleep(CANCEL_CHECK_INTERVAL).is_ok() {
                    if outer.is_cancelled() || limit.has_passed() {
                        limit.cancel.cancel();
                    }
                }
            });
            let result = work(&limit);
            limit.cancel.cancel();
            result
        })
    }

    pub(super) fn has_passed(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// `host`, with its scripts killed at the deadline.
    pub(super) fn on(&self, host: Arc<dyn Host>) -> Arc<dyn Host> {
        let Some(deadline) = self.deadline else { return host };
        intercept(host, move |host, script, input, stdout| {
            let left = deadline.saturating_duration_since(Instant::now());
            let left = script.time_limit().map_or(left, |own| own.min(left));
            host.stream(&script.clone().timeout(left), input, stdout)
        })
    }
}
