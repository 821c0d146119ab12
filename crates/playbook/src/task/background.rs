//! `async` and `poll`. A job is a thread here; a command also detaches itself on its host.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use stead_core::{Cancel, Diagnostic, lock};
use stead_module::{Failure, FailureKind, Mode, Outcome, Standalone};
use stead_template::{Dict, dict};

use super::context::Destination;
use super::detached::Detached;
use super::stand_ins::absent;
use super::work::{Limit, Work};
use super::{Attempt, Job, Privacy};
use crate::model::Async;
use crate::vars::Scope;
use crate::{Event, Operator, Setup};

/// Ansible long checked its jobs so seldom that `sleep 2 && reboot` survives `async: 1`.
const LEAST_UNWATCHED_TIME: Duration = Duration::from_secs(10);

/// The jobs of a run. Once this is dropped, commands are left to run on and the rest to finish.
pub(crate) struct Background {
    orders: Sender<Order>,
    jobs: Mutex<HashMap<String, Record>>,
    leaving: Cancel,
    refusal: Arc<OnceLock<Diagnostic>>,
}

#[derive(Clone)]
struct Record {
    /// The fields that say which job this is.
    about: Dict,
    outcome: Arc<OnceLock<Outcome>>,
}

pub(crate) struct Order {
    work: Work,
    context: Standalone,
    secrets: Privacy,
    folder: String,
    time: Duration,
    started: Sender<()>,
    outcome: Arc<OnceLock<Outcome>>,
    refusal: Arc<OnceLock<Diagnostic>>,
}

impl Background {
    /// The receiver is for [`Background::serve`].
    pub(crate) fn new() -> (Self, Receiver<Order>) {
        let (orders, receiver) = channel();
        (
            Self {
                orders,
                jobs: Mutex::default(),
                leaving: Cancel::default(),
                refusal: Arc::default(),
            },
            receiver,
        )
    }

    pub(crate) fn serve(orders: Receiver<Order>, setup: &Setup, operator: &dyn Operator) {
        std::thread::scope(|scope| {
            for order in orders {
                scope.spawn(move || order.carry_out(setup, operator));
            }
        });
    }

    /// `None` if there is no such job.
    pub(crate) fn status(&self, id: &str) -> Option<Outcome> {
        lock(&self.jobs).get(id).map(Record::status)
    }

    /// Gives the job's `results_file`.
    pub(crate) fn forget(&self, id: &str) -> Option<String> {
        Some(lock(&self.jobs).remove(id)?.about.get("results_file")?.to_string())
    }

    /// Is set once a job is refused consent to destroy, which ends the run even if nobody asks.
    pub(crate) fn refusal(&self) -> Arc<OnceLock<Diagnostic>> {
        Arc::clone(&self.refusal)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.leaving.cancel();
    }
}

impl Record {
    fn status(&self) -> Outcome {
        let ended = self.outcome.get();
        let mut outcome = ended.cloned().unwrap_or_default();
        outcome.report.fields.extend(&self.about);
        outcome.report.set("finished", ended.is_some());
        outcome
    }
}

impl Order {
    fn carry_out(mut self, setup: &Setup, operator: &dyn Operator) {
        let outer = self.context.cancel.clone();
        Limit::keep(Some(self.time), &outer, |limit| {
            let (host, cancel) = (Arc::clone(&self.context.host), limit.cancel.clone());
            self.context.cancel = cancel.clone();
            self.context.host = if self.work.is_command() {
                let (folder, started) = (self.folder.clone(), self.started.clone());
                Detached { folder, time: self.time, cancel, started }.on(host)
            } else {
                limit.on(host)
            };
            let mode = Mode { check: self.context.check, gate: operator, cancel: &limit.cancel };
            let mut outcome =
                self.work.run(&self.context, (mode, limit.deadline), &self.secrets, setup);
            let has_failed =
                outcome.failure.as_ref().is_some_and(|f| f.kind == FailureKind::Failed);
            if has_failed && limit.has_passed() {
                let seconds = self.time.as_secs();
                outcome =
                    Failure::new(format!("the job did not finish within {seconds} seconds")).into();
            }
            if let Some(failure) =
                outcome.failure.as_ref().filter(|f| f.kind == FailureKind::Refused)
            {
                let _ = self.refusal.set(failure.diagnostic.clone());
            }
            let _ = self.outcome.set(outcome);
        });
    }
}

impl Job<'_> {
    /// `None` if `async` comes to 0.
    pub(super) fn run_async(
        &self,
        written: &Async,
        (work, secrets, destination): (&Work, &Privacy, &Destination),
        scope: &Scope,
        attempt: &Attempt,
    ) -> Result<Option<Outcome>, Failure> {
        let (resolver, services) = (self.resolver(scope), self.services);
        let seconds: u64 = resolver.number("async", Some(&written.seconds))?.unwrap_or(0);
        if seconds == 0 {
            return Ok(None);
        }
        let is_awaited =
            resolver.number::<i64>("poll", written.poll.as_ref())?.is_none_or(|n| n > 0);
        let id = format!("j{}.{}", fastrand::u64(..1_000_000_000_000), std::process::id());
        let parent = resolver.text(scope.explicit("ansible_async_dir"))?;
        let folder = format!("{}/{id}", parent.unwrap_or(services.setup.config.async_dir.clone()));
        let about = dict! { "ansible_job_id" => &id, "results_file" => &folder, "started" => true };
        let record = Record { about, outcome: Arc::default() };

        let mut context = Standalone::new(destination.host(self).unwrap_or_else(absent));
        context.env = destination.env.clone();
        context.vars = dict! { "ansible_facts" => destination.facts(self, scope)? };
        context.check = attempt.check;
        let mut time = Duration::from_secs(seconds);
        context.cancel = if !is_awaited && work.is_command() {
            time = time.max(LEAST_UNWATCHED_TIME);
            services.background.leaving.clone()
        } else {
            services.setup.cancel.clone()
        };
        let (started, signal) = channel();
        let (work, secrets, outcome) = (work.clone(), secrets.clone(), Arc::clone(&record.outcome));
        let detaches = work.is_command();
        let refusal = services.background.refusal();
        let order = Order { work, context, secrets, folder, time, started, outcome, refusal };
        if is_awaited || attempt.check {
            order.carry_out(services.setup, services.operator);
        } else if services.background.orders.send(order).is_ok() && detaches {
            // This also ends if the job does, without having started its command.
            let _ = signal.recv();
        }
        let mut outcome = record.status();
        let is_lost = outcome.failure.as_ref().is_some_and(|f| f.kind == FailureKind::Unreachable);
        if is_awaited && !attempt.check && !is_lost {
            let ending = if outcome.failure.is_some() { "FAILED" } else { "OK" };
            let text = format!("ASYNC {ending} on {}: jid={id}", self.host);
            self.events.emit(Event::Note { text, verbosity: 0 });
        } else if !attempt.check && !is_lost {
            outcome = Outcome { changed: true, ..Outcome::default() };
            outcome.report.fields = record.about.clone().with("finished", false);
        }
        if !is_awaited {
            lock(&services.background.jobs).insert(id, record);
        }
        Ok(Some(outcome))
    }
}
