//! The `debugger` keyword: looking at a task that has just run, and running it again.

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Str, Value, dict};

use super::{Attempt, Job};
use crate::keywords::Setting;
use crate::model::Task;
use crate::{Event, Status};

pub(crate) const OCCASIONS: [&str; 5] =
    ["always", "never", "on_failed", "on_skipped", "on_unreachable"];
const HELP: &str = "p EXPRESSION | task.args['name'] = VALUE | task_vars['name'] = VALUE | \
    r(edo) | c(ontinue) | q(uit)";

impl Job<'_> {
    /// Gives the last attempt. With no terminal, that is the first.
    pub(crate) fn debug(&self, mut attempt: Attempt) -> Attempt {
        if !self.calls_for_debugger(&attempt) {
            return attempt;
        }
        let mut task = self.task.clone();
        let prompt = format!("[{}] TASK: {} (debug)> ", self.host, task.title(task.name.as_ref()));
        while let Some(line) = self.services.operator.answer(&prompt, false) {
            let text = match line.trim() {
                "c" | "continue" => break,
                "q" | "quit" => {
                    self.services.setup.cancel.cancel();
                    break;
                }
                "r" | "redo" => {
                    attempt = Job { task: &task, ..*self }.execute();
                    if self.calls_for_debugger(&attempt) {
                        continue;
                    }
                    break;
                }
                // Changes take effect at once.
                "" | "u" | "update_task" => continue,
                line => self.obey(line, &mut task, &attempt).unwrap_or_else(|e| e.summary().into()),
            };
            self.events.emit(Event::Note { text, verbosity: 0 });
        }
        attempt
    }

    fn calls_for_debugger(&self, attempt: &Attempt) -> bool {
        let occasion = self.task.keywords.get(Setting::DEBUGGER).and_then(Value::as_str);
        match (occasion, attempt.status()) {
            (None, Status::Failed | Status::Unreachable) => {
                self.services.setup.config.task_debugger && !attempt.ignored
            }
            (Some("on_failed"), Status::Failed) => !attempt.ignored,
            (Some("always"), _)
            | (Some("on_skipped"), Status::Skipped)
            | (Some("on_unreachable"), Status::Unreachable) => true,
            _ => false,
        }
    }

    fn obey(&self, line: &str, task: &mut Task, attempt: &Attempt) -> Result<String> {
        let mut scope = Job { task, ..*self }.scope(self.host)?;
        let args: Dict = task.call.args.iter().filter_map(Value::as_dict).flatten().collect();
        let result = attempt.fields();
        scope.local = dict! {
            "task_vars" => stead_template::Vars::get(&scope, "vars"), "host" => self.host,
            "task" => dict! { "name" => task.name.clone(), "args" => args },
            "result" => result.clone().with("_result", result),
        };
        let evaluate = |text: &str| {
            let text = Str::written("debugger", text);
            self.resolver(&scope).templar().expression(&text).map_err(Diagnostic::from)
        };
        if let Some(expression) = line.strip_prefix("p ").or(line.strip_prefix("pprint ")) {
            return Ok(format!("{:?}", evaluate(expression)?));
        }
        let assignment = line.split_once('[').and_then(|(target, rest)| {
            let (name, value) = rest.split_once(']')?;
            Some((target, name, value.trim_start().strip_prefix('=')?))
        });
        let Some((target @ ("task.args" | "task_vars"), name, value)) = assignment else {
            return Ok(HELP.to_owned());
        };
        let change = Dict::new().with(evaluate(name)?, evaluate(value)?);
        if target == "task_vars" {
            task.keywords.params.extend(change);
        } else {
            task.call.args.push(change.into());
        }
        Ok("set; `r` runs the task again".to_owned())
    }
}
