//! `register`, with a name or with expressions, and the variable `_task` that those read.

use stead_template::{Dict, Value, dict};

use super::{Attempt, Job};
use crate::vars::Scope;

impl Job<'_> {
    /// Shows the result as it stands to the task's own conditions and later items.
    pub(super) fn register(&self, scope: &mut Scope, attempt: &Attempt) {
        scope.local.extend(self.task.register.as_ref().map(|name| (name, attempt.fields())));
        if self.task.reads_results {
            let result = attempt.fields();
            let looped = scope.earlier_items.as_ref().map(|earlier| so_far(earlier, &result));
            self.expose(scope, result.into(), looped);
        }
    }

    fn expose(&self, scope: &mut Scope, result: Value, looped: Option<Dict>) {
        let either = looped.clone().map_or(result.clone(), Value::from);
        let mut task = dict! { "result" => result, "polymorphic_result" => either };
        task.extend(looped.map(|looped| ("loop_result", looped)));
        scope.local.insert("_task", task);
        scope.local.extend(&self.task.projections);
    }

    /// Settles the variables that the task registers, from the result of all of it.
    pub(super) fn register_whole(&self, scope: &mut Scope, attempt: &mut Attempt) {
        if !self.task.projections.is_empty() {
            let (whole, last) =
                (attempt.fields(), scope.earlier_items.as_ref().map(|all| all.last()));
            match last {
                Some(last) => self.expose(scope, last.cloned().into(), Some(whole)),
                None => self.expose(scope, whole.into(), None),
            }
        }
        for (name, expression) in &self.task.projections {
            match self.resolver(scope).resolve(expression) {
                Ok(value) => drop(attempt.registered.insert(name, value)),
                Err(error) if attempt.outcome.failure.is_none() && !attempt.outcome.skipped => {
                    attempt.fail(error.into());
                }
                Err(_) => {}
            }
        }
        let named = self.task.register.as_ref().map(|name| (name, attempt.fields()));
        attempt.registered.extend(named);
    }
}

/// The result of a loop that has come as far as `current`.
fn so_far(earlier: &[Dict], current: &Dict) -> Dict {
    let results = || earlier.iter().chain([current]);
    let holds = |result: &Dict, name| result.get(name).is_some_and(Value::is_truthy);
    dict! {
        "results" => results().cloned().collect::<Value>(),
        "changed" => results().any(|result| holds(result, "changed")),
        "failed" => results().any(|result| holds(result, "failed")),
        "skipped" => results().all(|result| holds(result, "skipped")),
    }
}
