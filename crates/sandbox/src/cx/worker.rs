//! Tasks: work that goes on after the request has been answered.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Cx;
use crate::api::{Failure, Result};
use crate::faults::Stage;
use crate::model::{Task, World};

/// No task has done anything when its id is returned, so a client that does not wait is caught out.
const START_UP_SECONDS: f64 = 0.05;

impl Cx<'_> {
    /// Starts a task on this node as the caller, and returns its UPID.
    pub(crate) fn fork(
        &mut self,
        kind: &'static str,
        id: impl std::fmt::Display,
        work: impl FnOnce(&mut Cx) -> Result<()> + Send + 'static,
    ) -> Result<Value> {
        self.fork_with_clean_up(kind, id, work, |_| {})
    }

    /// `clean_up` runs if the task fails, even before its work has begun.
    pub(crate) fn fork_with_clean_up(
        &mut self,
        kind: &'static str,
        id: impl std::fmt::Display,
        work: impl FnOnce(&mut Cx) -> Result<()> + Send + 'static,
        clean_up: impl FnOnce(&mut Cx) + Send + 'static,
    ) -> Result<Value> {
        let task = Task::new(&self.node, kind, id.to_string(), &self.user, self.tasks.len());
        let upid = task.upid();
        let (shared, node, user) = (Arc::clone(self.shared), self.node.clone(), self.user.clone());
        let own_upid = upid.clone();
        let run = move || {
            let mut cx = Cx::enter(&shared, &node);
            cx.user = user;
            cx.task = Some(own_upid.clone());
            let outcome = catch_unwind(AssertUnwindSafe(move || cx.run_task(work, clean_up)));
            if outcome.is_err() {
                let mut cx = Cx::enter(&shared, &node);
                cx.task = Some(own_upid);
                cx.finish_task(Err(Failure::new("the sandbox has a bug: this task panicked")));
            }
        };
        thread::Builder::new()
            .name(format!("sandbox {kind}"))
            .spawn(run)
            .map_err(|error| Failure::new(format!("unable to fork worker - {error}")))?;
        self.tasks.insert(upid.clone(), task);
        Ok(upid.into())
    }

    fn run_task(
        &mut self,
        work: impl FnOnce(&mut Cx) -> Result<()>,
        clean_up: impl FnOnce(&mut Cx),
    ) {
        let result = self.pause(Stage::Queued, START_UP_SECONDS).and_then(|()| {
            let label = self.own_task().map(Task::label).unwrap_or_default();
            match self.faults.strike_task(&label) {
                Some(message) => Err(Failure::new(message)),
                None => work(self),
            }
        });
        // A task with no slow step of its own can still be stalled.
        let worked = self.own_task().is_some_and(|task| task.worked);
        let result = if worked { result } else { result.and_then(|()| self.work(0.0)) };
        if result.is_err() {
            clean_up(self);
        }
        self.erase_freed_data();
        self.finish_task(result);
    }

    fn finish_task(&mut self, result: Result<()>) {
        if let Some(task) = self.own_task_mut() {
            task.finish(result.err().map(|failure| failure.text()).as_deref());
        }
        self.wake_all();
    }

    /// The slow step of a task, such as copying a disk. Fails if the task is aborted meanwhile.
    pub(crate) fn work(&mut self, seconds: f64) -> Result<()> {
        if let Some(task) = self.own_task_mut() {
            task.worked = true;
        }
        self.pause(Stage::Working, seconds)
    }

    pub(crate) fn pause(&mut self, stage: Stage, seconds: f64) -> Result<()> {
        let names = self.own_task().map(|task| [task.label(), task.upid()]);
        let began = Instant::now();
        while let Some(stall) = names.as_ref().and_then(|names| self.faults.stall(names, stage)) {
            let length = Duration::try_from_secs_f64(stall.max(0.0)).ok();
            let left = length.map(|length| length.saturating_sub(began.elapsed()));
            if left == Some(Duration::ZERO) || self.is_interrupted() {
                break;
            }
            if self.own_task_mut().is_some_and(|task| !std::mem::replace(&mut task.stalled, true)) {
                self.wake_all();
            }
            self.park(left);
        }
        if let Some(task) = self.own_task_mut() {
            task.stalled = false;
        }
        self.sleep(seconds)
    }

    /// Adds a line to the task's log. Outside a task it goes nowhere.
    pub(crate) fn log(&mut self, line: impl Into<String>) {
        if let Some(task) = self.own_task_mut() {
            task.log.push(line.into());
        }
    }

    /// Logs a warning, which turns the task's `OK` into `WARNINGS: n`.
    pub(crate) fn warn(&mut self, text: &str) {
        if let Some(task) = self.own_task_mut() {
            task.log.push(format!("WARN: {text}"));
            task.warnings += 1;
        }
    }

    /// Interrupts a task and waits for it to clean up.
    pub(crate) fn abort_task(&mut self, upid: &str) -> Result<()> {
        if let Some(task) = self.tasks.get_mut(upid) {
            task.aborted = true;
        }
        self.wake_all();
        self.wait_until(None, |world| has_ended(world, upid)).map(drop)
    }

    /// Waits up to `seconds` for a task, and returns its exit status if it has ended. The time is
    /// not scaled, for a busy machine must not turn a quick task into a slow one.
    pub(crate) fn await_task(&mut self, upid: &str, seconds: u64) -> Result<Option<String>> {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        self.wait_until(Some(deadline), |world| has_ended(world, upid))?;
        Ok(self.tasks.get(upid).and_then(|task| Some(task.end.as_ref()?.status.clone())))
    }

    pub(crate) fn settle(&mut self) {
        while self.tasks.values().any(|task| task.end.is_none() && !task.stalled) {
            self.park(None);
        }
    }

    pub(super) fn own_task(&self) -> Option<&Task> {
        self.tasks.get(self.task.as_ref()?)
    }

    fn own_task_mut(&mut self) -> Option<&mut Task> {
        self.world.as_mut()?.tasks.get_mut(self.task.as_ref()?)
    }
}

fn has_ended(world: &World, upid: &str) -> bool {
    world.tasks.get(upid).is_none_or(|task| task.end.is_some())
}
