//! What a dry run of the playbooks found, kept to be shown beside a plan.

use std::collections::BTreeMap;
use std::sync::Mutex;

use stead_core::{Change, Consent, Gate, lock};
use stead_inventory::Inventory;
use stead_playbook::{Event, Operator, Part, Status, TaskResult};

use super::Loaded;

#[derive(Default)]
pub(crate) struct Forecast {
    /// In the order of their first appearance.
    pub(crate) changed: Vec<Predicted>,
    /// Tasks that run commands, whose effect nobody can predict.
    pub(crate) commands: Vec<String>,
    /// By host, with the cause.
    pub(crate) unreachable: BTreeMap<String, String>,
    /// By host, the task that the dry run did not get past, and the cause.
    pub(crate) stopped: BTreeMap<String, String>,
    /// What kept it from running at all, or to its end.
    pub(crate) obstacles: Vec<String>,
}

pub(crate) struct Predicted {
    pub(crate) task: String,
    pub(crate) hosts: Vec<String>,
    pub(crate) changes: Vec<Change>,
}

impl Forecast {
    pub(crate) fn losses(&self) -> impl Iterator<Item = &Change> {
        self.changed.iter().flat_map(|it| &it.changes).filter(|change| change.destroys())
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        !self.unreachable.is_empty() || !self.stopped.is_empty() || !self.obstacles.is_empty()
    }

    pub(crate) fn may_do_anything(&self) -> bool {
        !self.changed.is_empty() || !self.commands.is_empty() || self.is_incomplete()
    }

    fn add(&mut self, task: &str, result: TaskResult) {
        let cause = || result.error.as_ref().map(|error| error.summary().to_owned());
        let cause = cause()
            .or_else(|| result.fields.get("msg").map(ToString::to_string))
            .unwrap_or_default();
        match result.status {
            _ if result.ignored || result.part == Part::Summary => {}
            Status::Changed => {
                let at = self.changed.iter().position(|it| it.task == task).unwrap_or_else(|| {
                    self.changed.push(Predicted {
                        task: task.to_owned(),
                        hosts: Vec::new(),
                        changes: Vec::new(),
                    });
                    self.changed.len() - 1
                });
                let Predicted { hosts, changes, .. } = &mut self.changed[at];
                hosts.extend((!hosts.contains(&result.host)).then_some(result.host));
                changes.extend(result.changes);
            }
            Status::Skipped
                if result.check
                    && !["skip_reason", "skipped_reason"]
                        .iter()
                        .any(|it| result.fields.contains_key(it)) =>
            {
                self.commands
                    .extend((!self.commands.iter().any(|it| it == task)).then(|| task.to_owned()));
            }
            Status::Failed => drop(self.stopped.insert(result.host, format!("`{task}`: {cause}"))),
            Status::Unreachable => drop(self.unreachable.insert(result.host, cause)),
            Status::Ok | Status::Skipped => {}
        }
    }
}

impl Loaded {
    /// For a copy from [`Loaded::for_dry_run`]. It prints nothing, and asks nothing.
    pub(crate) fn forecast(&self, inventory: Inventory) -> Forecast {
        let state = Mutex::new((String::new(), Forecast::default()));
        let collect = |event| {
            let (task, forecast) = &mut *lock(&state);
            match event {
                Event::TaskStarted { name, .. } => *task = name,
                Event::Result(result) => forecast.add(task, *result),
                Event::Diagnostic(found) if found.is_error() => {
                    forecast.obstacles.push(found.summary().to_owned());
                }
                // The others were rescued.
                Event::Recap(recap) => forecast
                    .stopped
                    .retain(|host, _| recap.get(host).is_some_and(|it| it.failed > 0)),
                _ => {}
            }
        };
        stead_playbook::run(&self.playbooks, inventory, &self.setup, &collect, &Nobody);
        std::mem::take(&mut lock(&state).1)
    }
}

struct Nobody;

impl Gate for Nobody {
    fn ask(&self, _: &[&Change]) -> Consent {
        Consent::Refused { reason: "a dry run destroys nothing".into() }
    }
}

impl Operator for Nobody {
    fn answer(&self, _: &str, _: bool) -> Option<String> {
        None
    }
}
