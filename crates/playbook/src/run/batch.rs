//! One play on one batch of hosts: where each host stands, and what a result does to it.

use std::collections::HashSet;
use std::sync::Arc;

use stead_core::Span;
use stead_template::{Value, dict};

use super::selection::Rules;
use super::{Flow, Halt, Run};
use crate::config::Gathering;
use crate::model::{Additions, Play, Task};
use crate::task::{Attempt, Job};
use crate::vars::{PlayVars, Update};
use crate::{Status, Tally};

pub(super) struct Batch<'r, 'a> {
    pub(super) run: &'r mut Run<'a>,
    pub(super) play: &'r Play,
    pub(super) rules: &'r Rules,
    pub(super) vars: PlayVars,
    /// Grows as roles are included.
    pub(super) additions: Additions,
    /// Of all batches.
    play_hosts: &'r [String],
    pub(super) members: Vec<Member>,
}

/// A host of the batch, which is named by its index in the lists of hosts that tasks get.
#[derive(Default)]
pub(super) struct Member {
    pub(super) name: String,
    /// It skips tasks until a `rescue` or `always` takes it up.
    pub(super) failing: bool,
    /// It is unreachable or has met `end_host`, and runs nothing more in this play.
    pub(super) ended: bool,
    /// It has met `end_role`.
    pub(super) leaving_role: bool,
    pub(super) tasks_run: usize,
    pub(super) roles_run: HashSet<String>,
    /// The places of the handlers that are due.
    pub(super) notified: Vec<Span>,
}

/// What the tasks at some depth of blocks and includes have in common.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// A `rescue` further out will take up a failure.
    pub(super) rescuable: bool,
    pub(super) is_handler: bool,
    pub(super) include_depth: usize,
}

impl<'r, 'a> Batch<'r, 'a> {
    pub(super) fn new(
        run: &'r mut Run<'a>,
        play: &'r Play,
        rules: &'r Rules,
        vars: PlayVars,
        play_hosts: &'r [String],
        names: &[String],
    ) -> Self {
        let member = |name: &String| Member {
            name: name.clone(),
            ended: run.failed.contains(name) || run.unreachable.contains(name),
            ..Member::default()
        };
        let members = names.iter().map(member).collect();
        Self { run, play, rules, vars, additions: play.additions.clone(), play_hosts, members }
    }

    pub(super) fn run(mut self) -> Flow {
        self.update_play_hosts();
        let everyone: Vec<usize> = (0..self.members.len()).collect();
        let was_whole = self.running(&everyone).len() == everyone.len();
        self.gather_facts(&everyone)?;
        for section in &self.play.sections {
            let entered = self.running(&everyone);
            self.items(section, &entered, Frame::default())?;
            if self.rules.force_handlers {
                self.despite_failures(&entered, |batch| {
                    batch.flush_handlers(&entered, Frame::default())
                })?;
            } else {
                self.flush_handlers(&entered, Frame::default())?;
            }
        }
        let is_lost = |name| self.run.failed.contains(name) || self.run.unreachable.contains(name);
        if was_whole && self.members.iter().all(|member| is_lost(&member.name)) {
            return Err(Halt::TooManyFailures);
        }
        Ok(())
    }

    fn gather_facts(&mut self, everyone: &[usize]) -> Flow {
        let Some(task) = &self.play.gather_facts else { return Ok(()) };
        let wanted = |host: &usize| match self.rules.gathering {
            Gathering::Always => true,
            Gathering::Never => false,
            Gathering::Once => !self.run.world.has_gathered(&self.members[*host].name),
        };
        let hosts: Vec<usize> = everyone.iter().copied().filter(wanted).collect();
        self.task(task, &hosts, Frame::default())
    }

    /// Those of `hosts` that take the next task.
    pub(super) fn running(&self, hosts: &[usize]) -> Vec<usize> {
        let runs = |member: &Member| !member.failing && !member.ended && !member.leaving_role;
        hosts.iter().copied().filter(|host| runs(&self.members[*host])).collect()
    }

    /// Those of `hosts` that were failing, and that now take tasks again.
    pub(super) fn revive(&mut self, hosts: &[usize]) -> Vec<usize> {
        hosts
            .iter()
            .copied()
            .filter(|host| std::mem::take(&mut self.members[*host].failing))
            .collect()
    }

    /// Lets failing hosts take part in `work`. They are failing again afterwards.
    pub(super) fn despite_failures(
        &mut self,
        hosts: &[usize],
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let failing = self.revive(hosts);
        let flow = work(self);
        for host in failing {
            self.members[host].failing = true;
        }
        flow
    }

    pub(super) fn job<'j>(&'j self, task: &'j Task, host: usize) -> Job<'j> {
        let Run { services, world, .. } = &*self.run;
        Job {
            services,
            world,
            play: self.play,
            vars: &self.vars,
            task,
            host: &self.members[host].name,
        }
    }

    pub(super) fn tally(&mut self, host: usize) -> &mut Tally {
        self.run.recap.entry(self.members[host].name.clone()).or_default()
    }

    /// Counts a result and stores its variables. `sharers` are the hosts that it stands for.
    pub(super) fn record(
        &mut self,
        task: &Task,
        host: usize,
        sharers: &[usize],
        attempt: &Attempt,
        frame: Frame,
    ) {
        let status = attempt.status();
        let tally = self.tally(host);
        match status {
            Status::Skipped => tally.skipped += 1,
            Status::Failed if !attempt.ignored && frame.rescuable => tally.rescued += 1,
            Status::Failed if !attempt.ignored => tally.failed += 1,
            Status::Unreachable if !attempt.ignored => tally.unreachable += 1,
            _ => {
                tally.ok += attempt.effects.inclusions.len().max(1);
                tally.changed += usize::from(attempt.outcome.changed);
                tally.ignored += usize::from(attempt.ignored);
            }
        }
        self.members[host].tasks_run += usize::from(status != Status::Skipped);
        let mut set = dict! {};
        set.extend(task.register.as_ref().map(|name| (name, attempt.fields())));
        if status == Status::Failed && !attempt.ignored {
            if frame.rescuable {
                let name = task.name.as_ref().map_or(String::new(), ToString::to_string);
                set.insert(
                    "ansible_failed_task",
                    dict! { "name" => name, "action" => &task.call.written },
                );
                set.insert("ansible_failed_result", attempt.fields());
            }
            self.fail(sharers, frame);
        } else if status == Status::Unreachable && !attempt.ignored {
            self.members[host].ended = true;
            self.run.unreachable.insert(self.members[host].name.clone());
        }
        let world = Arc::make_mut(&mut self.run.world);
        let registered = (!set.is_empty()).then_some((None, Update::Set(set)));
        for (owner, update) in attempt.effects.updates.iter().chain(&registered) {
            match owner {
                Some(owner) => world.update(owner, update),
                None => {
                    for host in sharers {
                        world.update(&self.members[*host].name, update);
                    }
                }
            }
        }
    }

    pub(super) fn fail(&mut self, hosts: &[usize], frame: Frame) {
        for host in hosts {
            self.members[*host].failing = true;
            self.run.failed.extend((!frame.rescuable).then(|| self.members[*host].name.clone()));
        }
    }

    /// Must follow any change to who has failed or ended.
    pub(super) fn update_play_hosts(&mut self) {
        let ended: HashSet<&String> =
            self.members.iter().filter(|member| member.ended).map(|member| &member.name).collect();
        let is_in = |name: &&String| {
            !ended.contains(name)
                && !self.run.failed.contains(*name)
                && !self.run.unreachable.contains(*name)
        };
        let batch: Value = self.members.iter().map(|member| &member.name).filter(is_in).collect();
        let all: Value = self.play_hosts.iter().filter(is_in).collect();
        self.vars.magic.extend([
            ("ansible_play_hosts", all),
            ("ansible_play_batch", batch.clone()),
            ("play_hosts", batch),
        ]);
    }
}
