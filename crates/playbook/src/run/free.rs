//! The `free` and `host_pinned` strategies, in which no host waits for another.
//!
//! Each host is a batch of its own on a thread of its own. A thread holds the run's state, and
//! gives it up only while its host is busy with a task.

use std::sync::{Arc, Mutex};

use stead_core::{Events, Slots, Span, lock, parallel_map};

use super::batch::{Batch, Frame};
use super::{Flow, Halt, Run};
use crate::Event;
use crate::model::{Strategy, Task};
use crate::task::{Attempt, Job};

/// With fewer forks than hosts, so many may still be part-way through the play.
const MOST_UNDER_WAY: usize = 1024;

/// What the hosts' threads share without holding the run's state.
#[derive(Default)]
pub(super) struct Traffic {
    busy: Slots,
    /// The task whose banner was printed last.
    shown: Mutex<Option<Span>>,
}

impl Batch<'_, '_> {
    pub(super) fn run_apart(&mut self) -> Flow {
        let (run, play, rules, vars, hosts) =
            (&mut *self.run, self.play, self.rules, &self.vars, self.hosts);
        let (services, shared, traffic) = (run.services, run.shared, Traffic::default());
        let forks = services.setup.config.forks;
        let at_a_time =
            if rules.strategy == Strategy::Pinned { forks } else { MOST_UNDER_WAY.max(forks) };
        run.release(|| {
            parallel_map(hosts.batch.chunks(1), at_a_time, |name| {
                let mut run = Run::holding(services, shared);
                let mut batch = Batch::new(&mut run, play, rules, vars.clone(), hosts, name);
                batch.traffic = Some(&traffic);
                let halt = batch.run_sections().err();
                // An error or a refusal counts for more than `end_play`.
                if run.halt.is_none() || matches!(halt, Some(Halt::Error(_) | Halt::Refused)) {
                    run.halt = halt;
                }
            })
        });
        run.halt.take().map_or(Ok(()), Err)
    }

    /// Runs a task on this batch's one host. Its banner comes with its results.
    pub(super) fn execute_apart(
        &mut self,
        task: &Task,
        at_a_time: Option<usize>,
        traffic: &Traffic,
        frame: Frame,
    ) -> Attempt {
        let (services, world, banner) =
            (self.run.services, Arc::clone(&self.run.world), self.banner(task, 0, frame));
        let announce = |event: Option<Event>| {
            let mut shown = lock(&traffic.shown);
            if shown.replace(task.span.clone()).as_ref() != Some(&task.span) {
                services.events.emit(banner.clone());
            }
            if let Some(event) = event {
                services.events.emit(event);
            }
        };
        let events: &dyn Events<Event> = &|event| announce(Some(event));
        let host = &self.members[0].name;
        let job =
            Job { services, events, world: &world, play: self.play, vars: &self.vars, task, host };
        let attempt = match at_a_time {
            None => job.execute(),
            Some(most) => self.run.release(|| {
                let forked =
                    || traffic.busy.with("", services.setup.config.forks, || job.execute());
                traffic.busy.with(&task.span.to_string(), most, forked)
            }),
        };
        if !attempt.effects.inclusions.is_empty() {
            announce(None);
        }
        attempt
    }
}
