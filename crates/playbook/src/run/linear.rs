//! Walking through tasks, blocks and roles. Every host of the batch finishes a task before any
//! starts the next.

use stead_core::{Diagnostic, Result, parallel_map};
use stead_module::FailureKind;

use super::batch::{Batch, Frame};
use super::{Flow, Halt};
use crate::Event;
use crate::keywords::Setting;
use crate::model::{Action, Item, Role, Task};
use crate::task::Attempt;

/// How a task is spread over the hosts.
struct Spread {
    /// The first host runs it for all.
    once: bool,
    /// A failure on one host fails the others.
    fatal: bool,
    /// `None` for an action that never waits, which threads would only slow down.
    at_a_time: Option<usize>,
}

impl Batch<'_, '_> {
    pub(super) fn items(&mut self, items: &[Item], hosts: &[usize], frame: Frame) -> Flow {
        items.iter().try_for_each(|item| match item {
            Item::Task(task) if self.is_awaited(task) => self.task(task, hosts, frame),
            Item::Task(_) => Ok(()),
            Item::Block { tasks, rescue, always } => {
                self.block([tasks, rescue, always], hosts, frame)
            }
            Item::Role { role, tasks } => self.role(role, tasks, hosts, frame),
        })
    }

    /// False until the task of `--start-at-task` is met.
    fn is_awaited(&mut self, task: &Task) -> bool {
        let matches = |wanted: &mut String| {
            let pattern = glob::Pattern::new(wanted).unwrap_or_default();
            let names = [task.title(task.name.as_ref())]
                .into_iter()
                .chain(task.name.as_ref().map(ToString::to_string));
            names.into_iter().any(|name| name == *wanted || pattern.matches(&name))
        };
        self.run.start_at.take_if(matches);
        self.run.start_at.is_none()
    }

    fn block(
        &mut self,
        [tasks, rescue, always]: [&[Item]; 3],
        hosts: &[usize],
        frame: Frame,
    ) -> Flow {
        let entered = self.running(hosts);
        if rescue.is_empty() {
            self.items(tasks, &entered, frame)?;
        } else {
            for host in &entered {
                self.members[*host].rescues += 1;
            }
            let flow = self.items(tasks, &entered, frame);
            for host in &entered {
                self.members[*host].rescues -= 1;
            }
            flow?;
            let mut taken_up = entered.clone();
            taken_up.retain(|host| !std::mem::take(&mut self.members[*host].misses_rescue));
            let failed = self.revive(&taken_up);
            self.items(rescue, &failed, frame)?;
        }
        self.despite_failures(&entered, |batch| batch.items(always, &entered, frame))
    }

    /// A role counts as run on a host once one of its tasks was not skipped there.
    fn role(&mut self, role: &Role, tasks: &[Item], hosts: &[usize], frame: Frame) -> Flow {
        let mut entered = self.running(hosts);
        entered
            .retain(|host| role.repeats || !self.members[*host].roles_run.contains(&role.identity));
        let counts: Vec<usize> = entered.iter().map(|host| self.members[*host].tasks_run).collect();
        self.items(tasks, &entered, frame)?;
        for (host, count) in entered.into_iter().zip(counts) {
            let member = &mut self.members[host];
            member.leaving_role = false;
            member.roles_run.extend((member.tasks_run > count).then(|| role.identity.clone()));
        }
        Ok(())
    }

    pub(super) fn task(&mut self, task: &Task, hosts: &[usize], frame: Frame) -> Flow {
        let setup = self.run.services.setup;
        let hosts = self.running(hosts);
        if hosts.is_empty() || !frame.is_handler && !task.keywords.is_selected(&setup.config) {
            return Ok(());
        } else if setup.cancel.is_cancelled() {
            return Err(Halt::Interrupted);
        } else if self.run.services.background.refusal().get().is_some() {
            return Err(Halt::Refused);
        } else if self.run.halt.is_some() {
            return Err(Halt::EndBatch);
        } else if let Action::Meta(meta) = task.call.action {
            return self.meta(meta, task, &hosts, frame);
        } else if self.run.stepping {
            let kind = if frame.is_handler { "HANDLER" } else { "TASK" };
            let whose = self.traffic.map(|_| format!(" on {}", self.members[hosts[0]].name));
            if !self
                .run
                .step(kind, &(task.title(task.name.as_ref()) + &whose.unwrap_or_default()))?
            {
                return Ok(());
            }
        }
        if self.traffic.is_none() {
            self.run.emit(self.banner(task, hosts[0], frame));
        }
        let spread = self.spread(task, hosts[0])?;
        let chosen = if spread.once { &hosts[..1] } else { &hosts };
        let attempts = if let Some(traffic) = self.traffic {
            vec![self.execute_apart(task, spread.at_a_time, traffic, frame)]
        } else {
            parallel_map(chosen, spread.at_a_time.unwrap_or(1), |host| {
                self.job(task, *host).execute()
            })
        };
        let debugged =
            chosen.iter().zip(attempts).map(|(host, attempt)| self.job(task, *host).debug(attempt));
        let mut attempts: Vec<Attempt> = debugged.collect();
        for (host, attempt) in chosen.iter().zip(&attempts) {
            self.record(task, *host, attempt, spread.once);
        }
        self.after_failures(&attempts, &spread)?;
        self.extend_inventory(task, &mut attempts)?;
        for (host, attempt) in chosen.iter().zip(&attempts) {
            self.notify(&attempt.effects.notify, *host, task)?;
        }
        let inclusions = chosen
            .iter()
            .copied()
            .zip(attempts.into_iter().map(|attempt| attempt.effects.inclusions));
        self.include(task, inclusions, frame)
    }

    pub(super) fn banner(&self, task: &Task, host: usize, frame: Frame) -> Event {
        let job = self.job(task, host);
        let scope = job.scope(job.host).ok();
        let name =
            scope.as_ref().map_or_else(|| task.title(task.name.as_ref()), |scope| job.title(scope));
        let check = scope.and_then(|scope| job.flag(&scope, Setting::CHECK_MODE).ok()?);
        let check = check.unwrap_or(job.services.setup.options.check);
        Event::TaskStarted { name, is_handler: frame.is_handler, check, span: task.span.clone() }
    }

    fn spread(&self, task: &Task, first: usize) -> Result<Spread> {
        let config = &self.run.services.setup.config;
        let job = self.job(task, first);
        let scope = job.scope(job.host)?;
        let throttle =
            job.resolver(&scope).number("throttle", job.setting(&scope, Setting::THROTTLE))?;
        let once = job.flag(&scope, Setting::RUN_ONCE)? == Some(true)
            || matches!(task.call.action, Action::Builtin(builtin) if builtin.once);
        let fatal = job.flag(&scope, Setting::ANY_ERRORS_FATAL)?.unwrap_or(config.any_errors_fatal);
        if self.traffic.is_some() && (once || fatal || self.rules.max_fail_percentage.is_some()) {
            let text = "this strategy runs each host on its own: `run_once`, `any_errors_fatal` and `max_fail_percentage` have no effect";
            self.run.services.warn(Diagnostic::warning(text).at(&self.play.span));
        }
        let waits =
            task.call.action.is_module() || task.retry.is_some() || self.traffic.is_some() && once;
        let most = throttle.filter(|most| *most > 0).unwrap_or(usize::MAX).min(config.forks);
        Ok(Spread { once, fatal: once || fatal, at_a_time: waits.then_some(most) })
    }

    /// What failures on some hosts mean for the others.
    fn after_failures(&mut self, attempts: &[Attempt], spread: &Spread) -> Flow {
        let kinds: Vec<FailureKind> = attempts
            .iter()
            .filter(|attempt| !attempt.ignored)
            .filter_map(Attempt::failure_kind)
            .collect();
        if kinds.is_empty() {
            return Ok(());
        } else if kinds.contains(&FailureKind::Refused) {
            return Err(Halt::Refused);
        }
        let everyone: Vec<usize> = (0..self.members.len()).collect();
        if spread.fatal {
            let misses_rescue = spread.once && kinds.contains(&FailureKind::Failed);
            for other in self.running(&everyone) {
                self.fail(other, misses_rescue);
            }
        }
        self.update_play_hosts();
        let failed =
            self.members.iter().filter(|member| self.run.failed.contains(&member.name)).count();
        let count = |hosts: usize| f64::from(u32::try_from(hosts).unwrap_or(u32::MAX));
        if self.traffic.is_none()
            && self
                .rules
                .max_fail_percentage
                .is_some_and(|most| count(failed) * 100.0 > most * count(everyone.len()))
        {
            self.run.emit(Event::NoHostsLeft);
            return Err(Halt::TooManyFailures);
        }
        Ok(())
    }

    fn extend_inventory(&mut self, task: &Task, attempts: &mut [Attempt]) -> Result<()> {
        let listings: Vec<_> =
            attempts.iter_mut().flat_map(|attempt| attempt.effects.listings.drain(..)).collect();
        if !listings.is_empty() {
            self.run.world_mut().inventory_mut().extend(listings.iter().cloned())?;
            self.run.recall_facts();
            let groups =
                task.call.action.spec().is_some_and(|spec| spec.short_name() == "group_by");
            if groups { &mut self.run.grouped } else { &mut self.run.added }.extend(listings);
        }
        Ok(())
    }
}
