//! One play on one batch of hosts: where each host stands, and what a result does to it.

use std::collections::HashSet;

use stead_core::Span;
use stead_template::{Value, dict};

use super::free::Traffic;
use super::selection::Rules;
use super::{Flow, Halt, Run};
use crate::config::Gathering;
use crate::model::{Additions, Play, Strategy, Task};
use crate::task::{Attempt, Job};
use crate::vars::{GATHERED, PlayVars, Update};
use crate::{Status, Tally};

pub(super) struct Batch<'r, 'a> {
    pub(super) run: &'r mut Run<'a>,
    pub(super) play: &'r Play,
    pub(super) rules: &'r Rules,
    pub(super) vars: PlayVars,
    /// Grows as roles are included.
    pub(super) additions: Additions,
    pub(super) hosts: Hosts<'r>,
    pub(super) members: Vec<Member>,
    /// How often `clear_host_errors` has run.
    pub(super) pardons: usize,
    /// Where hosts run apart; each then has a `Batch` with itself as the only member.
    pub(super) traffic: Option<&'r Traffic>,
}

#[derive(Clone, Copy)]
pub(super) struct Hosts<'r> {
    pub(super) all: &'r [String],
    pub(super) batch: &'r [String],
}

/// A host of the batch, which is named by its index in the lists of hosts that tasks get.
#[derive(Default)]
pub(super) struct Member {
    pub(super) name: String,
    /// It skips tasks until a `rescue` or `always` takes it up.
    pub(super) failing: bool,
    /// How many blocks around it have a `rescue` that would take up a failure.
    pub(super) rescues: usize,
    /// The nearest `rescue` passes it by, since a `run_once` task failed on another host.
    pub(super) misses_rescue: bool,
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
    pub(super) is_handler: bool,
    pub(super) include_depth: usize,
}

impl<'r, 'a> Batch<'r, 'a> {
    pub(super) fn new(
        run: &'r mut Run<'a>,
        play: &'r Play,
        rules: &'r Rules,
        vars: PlayVars,
        hosts: Hosts<'r>,
        names: &[String],
    ) -> Self {
        let member = |name: &String| Member {
            name: name.clone(),
            ended: run.failed.contains(name) || run.unreachable.contains(name),
            ..Member::default()
        };
        let members = names.iter().map(member).collect();
        Self {
            run,
            play,
            rules,
            vars,
            additions: play.additions.clone(),
            hosts,
            members,
            pardons: 0,
            traffic: None,
        }
    }

    pub(super) fn run(mut self) -> Flow {
        let was_whole = self.members.iter().all(|member| !member.ended);
        if self.rules.strategy == Strategy::Linear {
            self.run_sections()?;
        } else {
            self.run_apart()?;
        }
        let is_lost = |name| self.run.failed.contains(name) || self.run.unreachable.contains(name);
        if was_whole && self.hosts.batch.iter().all(is_lost) {
            return Err(Halt::TooManyFailures);
        }
        Ok(())
    }

    pub(super) fn run_sections(&mut self) -> Flow {
        self.update_play_hosts();
        let everyone: Vec<usize> = (0..self.members.len()).collect();
        self.gather_facts(&everyone)?;
        if let Some(task) = &self.play.validation {
            self.task(task, &everyone, Frame::default())?;
        }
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
        self.task(task, &hosts, Frame::default())?;
        for host in self.running(&hosts) {
            let name = &self.members[host].name;
            if self.run.world.has_gathered(name) {
                self.run.world_mut().update(name, &Update::Facts(dict! { GATHERED => true }));
            }
        }
        Ok(())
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

    /// Lets failing hosts take part in `work`. They are failing again afterwards, unless their
    /// errors were cleared meanwhile.
    pub(super) fn despite_failures(
        &mut self,
        hosts: &[usize],
        work: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (failing, pardons) = (self.revive(hosts), self.pardons);
        let flow = work(self);
        if self.pardons == pardons {
            for host in failing {
                self.members[host].failing = true;
            }
        }
        flow
    }

    pub(super) fn job<'j>(&'j self, task: &'j Task, host: usize) -> Job<'j> {
        let services = self.run.services;
        Job {
            services,
            events: services.events,
            world: &self.run.world,
            play: self.play,
            vars: &self.vars,
            task,
            host: &self.members[host].name,
        }
    }

    pub(super) fn tally(&mut self, host: usize) -> &mut Tally {
        self.run.recap.entry(self.members[host].name.clone()).or_default()
    }

    /// Counts a result and stores its variables. With `for_all` every host of the batch that can be
    /// reached gets them, even one that is not in the same include, handler or `rescue`.
    pub(super) fn record(&mut self, task: &Task, host: usize, attempt: &Attempt, for_all: bool) {
        let (status, rescuable) = (attempt.status(), self.members[host].rescues > 0);
        let tally = self.tally(host);
        match status {
            Status::Skipped => tally.skipped += 1,
            Status::Failed if !attempt.ignored && rescuable => tally.rescued += 1,
            Status::Failed if !attempt.ignored => tally.failed += 1,
            Status::Unreachable if !attempt.ignored => tally.unreachable += 1,
            _ => {
                tally.ok += attempt.effects.inclusions.len().max(1);
                tally.changed += usize::from(attempt.outcome.changed);
                tally.ignored += usize::from(attempt.ignored);
            }
        }
        self.members[host].tasks_run +=
            usize::from(!matches!(status, Status::Skipped | Status::Unreachable));
        self.store(host, attempt, for_all);
        if status == Status::Failed && !attempt.ignored {
            if rescuable {
                let cause = dict! {
                    "ansible_failed_task" => self.describe(task, host),
                    "ansible_failed_result" => attempt.fields(),
                };
                self.run.world_mut().update(&self.members[host].name, &Update::Set(cause));
            }
            self.fail(host, false);
        } else if status == Status::Unreachable && !attempt.ignored {
            self.members[host].ended = true;
            self.run.unreachable.insert(self.members[host].name.clone());
        }
    }

    fn store(&mut self, host: usize, attempt: &Attempt, for_all: bool) {
        let sharers: Vec<&str> = if for_all {
            let names = self.members.iter().map(|member| member.name.as_str());
            names.filter(|name| !self.run.unreachable.contains(*name)).collect()
        } else {
            vec![&self.members[host].name]
        };
        for figures in &attempt.effects.figures {
            figures.add_to(&mut self.run.stats, &sharers);
        }
        let world = self.run.world_mut();
        let registered = Some(&attempt.registered).filter(|set| !set.is_empty());
        let registered = registered.map(|set| (None, Update::Set(set.clone())));
        for (owner, update) in attempt.effects.updates.iter().chain(&registered) {
            match owner {
                Some(owner) => world.update(owner, update),
                None => sharers.iter().for_each(|name| world.update(name, update)),
            }
        }
    }

    /// The value of `ansible_failed_task`.
    fn describe(&self, task: &Task, host: usize) -> Value {
        let job = self.job(task, host);
        let resolve = |value: &Value| job.resolver(&job.scope(job.host).ok()?).resolve(value).ok();
        let name = task.name.as_ref().map(|name| resolve(name).unwrap_or(name.to_string().into()));
        let about = dict! {
            "name" => name.unwrap_or("".into()), "action" => &task.call.written,
            "tags" => task.keywords.tags.clone(), "register" => task.register.as_ref(),
        };
        about.into()
    }

    pub(super) fn fail(&mut self, host: usize, misses_rescue: bool) {
        let member = &mut self.members[host];
        member.failing = true;
        member.misses_rescue = misses_rescue && member.rescues > 0;
        if member.rescues == usize::from(member.misses_rescue) {
            self.run.failed.insert(member.name.clone());
        }
    }

    /// Must follow any change to who has failed or ended.
    pub(super) fn update_play_hosts(&mut self) {
        let run = &self.run;
        let is_in = |name: &&String| {
            ![&run.ended, &run.failed, &run.unreachable].iter().any(|out| out.contains(*name))
        };
        let batch: Value = self.hosts.batch.iter().filter(is_in).collect();
        let all: Value = self.hosts.all.iter().filter(is_in).collect();
        self.vars.magic.extend([
            ("ansible_play_hosts", all),
            ("ansible_play_batch", batch.clone()),
            ("play_hosts", batch),
        ]);
    }
}
