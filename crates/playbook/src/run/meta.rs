//! `meta` tasks, which act on the run itself.

use stead_core::Diagnostic;

use super::batch::{Batch, Frame};
use super::{Flow, Halt};
use crate::model::{Meta, Task};
use crate::task::Attempt;
use crate::{Event, Part};

impl Batch<'_, '_> {
    pub(super) fn meta(&mut self, meta: Meta, task: &Task, hosts: &[usize], frame: Frame) -> Flow {
        let is_per_host = matches!(
            meta,
            Meta::Noop
                | Meta::ResetConnection
                | Meta::EndHost
                | Meta::EndRole
                | Meta::FlushHandlers
        );
        let due = self.due(meta, task, if is_per_host { hosts } else { &hosts[..1] }, frame)?;
        if due.is_empty() {
            return Ok(());
        }
        let misplaced = |text: &str| Err(Diagnostic::error(text).at(&task.span).into());
        match meta {
            Meta::Noop => {}
            Meta::EndBatch => return Err(Halt::EndBatch),
            Meta::EndPlay => return Err(Halt::EndPlay),
            Meta::FlushHandlers if frame.is_handler => {
                return misplaced("a handler cannot flush handlers");
            }
            Meta::FlushHandlers => self.flush_handlers(&due, frame)?,
            Meta::EndRole if frame.is_handler => return misplaced("a handler cannot end a role"),
            Meta::EndRole if task.keywords.roles.is_empty() => {
                return misplaced("`end_role` is outside any role");
            }
            Meta::EndRole => due.iter().for_each(|host| self.members[*host].leaving_role = true),
            Meta::EndHost => {
                for host in due {
                    let member = &mut self.members[host];
                    member.ended = true;
                    self.run.ended.insert(member.name.clone());
                }
            }
            Meta::ResetConnection => due
                .iter()
                .for_each(|host| self.run.services.connections.reset(&self.members[*host].name)),
            Meta::ClearFacts => {
                self.hosts.batch.iter().for_each(|name| self.run.world_mut().forget_facts(name));
            }
            Meta::ClearHostErrors => {
                self.pardons += 1;
                for name in self.hosts.batch {
                    self.run.failed.remove(name);
                    self.run.unreachable.remove(name);
                }
            }
            Meta::RefreshInventory => self.refresh_inventory()?,
        }
        self.update_play_hosts();
        Ok(())
    }

    /// Those of `hosts` for which the task's conditions hold.
    fn due(
        &self,
        meta: Meta,
        task: &Task,
        hosts: &[usize],
        frame: Frame,
    ) -> Result<Vec<usize>, Halt> {
        let mut due = Vec::new();
        for host in hosts {
            self.run.emit(self.banner(task, *host, frame));
            let job = self.job(task, *host);
            match job.false_condition(&job.scope(job.host)?)? {
                None => {
                    due.push(*host);
                    self.run.emit(Event::Note {
                        text: format!("META: {}", meta.note(job.host)),
                        verbosity: 2,
                    });
                }
                Some(condition) => {
                    let mut skipped = Attempt::default();
                    skipped.skip_for(condition);
                    let reason = meta.skip_reason(job.host);
                    skipped.outcome.report.set("skip_reason", &reason);
                    self.run.emit(Event::Note { text: format!("META: {reason}"), verbosity: 2 });
                    job.announced(skipped, Part::Whole);
                }
            }
        }
        Ok(due)
    }

    /// An inventory that was built in memory has nothing to read again.
    fn refresh_inventory(&mut self) -> Flow {
        let setup = self.run.services.setup;
        if setup.config.inventory.is_empty() {
            return Ok(());
        }
        let (mut inventory, warnings) = setup.read_sources(true).map_err(Halt::Error)?;
        warnings.into_iter().for_each(|warning| self.run.services.warn(warning));
        inventory.extend(self.run.added.iter().cloned())?;
        // A group must not bring back a host that the sources have dropped.
        let mut grouped = self.run.grouped.clone();
        grouped.retain(|listing| listing.hosts.keys().all(|host| inventory.knows(host)));
        inventory.extend(grouped)?;
        inventory.set_playbook_folder(self.play.vars_folder.clone())?;
        self.run.world_mut().inventory = inventory.into();
        Ok(())
    }
}

impl Meta {
    fn skip_reason(self, host: &str) -> String {
        let name = Self::NAMES.iter().find(|(_, meta)| *meta == self).map_or("", |(name, _)| name);
        let sequel = match self {
            Self::EndHost | Self::EndRole => format!("continuing execution for {host}"),
            _ => "continuing play".to_owned(),
        };
        format!("{name} conditional evaluated to False, {sequel}")
    }

    /// What `-vv` says of it.
    fn note(self, host: &str) -> String {
        match self {
            Self::ClearFacts => "facts cleared".into(),
            Self::ClearHostErrors => "cleared host errors".into(),
            Self::EndBatch => "ending batch".into(),
            Self::EndHost => format!("ending play for {host}"),
            Self::EndPlay => "ending play".into(),
            Self::EndRole => format!("ending role for {host}"),
            Self::FlushHandlers => format!("running handlers for {host}"),
            Self::Noop => "noop".into(),
            Self::RefreshInventory => "inventory refreshed".into(),
            Self::ResetConnection => "reset connection".into(),
        }
    }
}
