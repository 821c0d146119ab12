//! Running what `include_tasks` and `include_role` named.

use stead_core::Diagnostic;

use super::batch::{Batch, Frame};
use super::{Flow, Halt};
use crate::Event;
use crate::keywords::Keywords;
use crate::load::{Loader, Purpose};
use crate::model::{Action, Included, Item, Task};
use crate::task::Inclusion;

/// A file may include itself, as a loop. One that never stops must not overflow the stack.
const DEEPEST: usize = 200;

impl Batch<'_, '_> {
    pub(super) fn include(
        &mut self,
        task: &Task,
        by_host: impl Iterator<Item = (usize, Vec<Inclusion>)>,
        frame: Frame,
    ) -> Flow {
        let Action::Include(included, keywords) = &task.call.action else { return Ok(()) };
        if frame.include_depth == DEEPEST {
            return Err(Diagnostic::error(format!("includes are nested {DEEPEST} deep"))
                .at(&task.span)
                .into());
        }
        let mut loaded = Vec::new();
        for (inclusion, hosts) in group(by_host) {
            loaded.push((self.load(*included, &inclusion, keywords, task, frame)?, hosts.clone()));
            let hosts = hosts.iter().map(|host| self.members[*host].name.clone()).collect();
            self.run.emit(Event::Included { what: inclusion.what, hosts, item: inclusion.label });
        }
        let frame = Frame { include_depth: frame.include_depth + 1, ..frame };
        loaded.iter().try_for_each(|(items, hosts)| self.items(items, hosts, frame))
    }

    /// A mistake in what is loaded ends the run, so that no `rescue` can hide it.
    fn load(
        &mut self,
        included: Included,
        inclusion: &Inclusion,
        keywords: &Keywords,
        task: &Task,
        frame: Frame,
    ) -> Result<Vec<Item>, Halt> {
        let mut keywords = keywords.clone();
        keywords.params.extend(&inclusion.loop_vars);
        let mut loader = Loader::new(self.run.services.setup, &self.play.folder, self.vars.clone());
        let purpose = if frame.is_handler { Purpose::Handlers } else { Purpose::Tasks };
        let is_public = self.run.services.setup.config.private_role_vars == Some(false);
        let items = match included {
            Included::Tasks => loader.tasks_file(&inclusion.what, &keywords, purpose),
            Included::Role => loader
                .named_role(
                    &inclusion.args,
                    &keywords,
                    inclusion.args.bool("public").unwrap_or(is_public),
                )
                .map_err(|error| error.at(&task.span))?,
        };
        let (additions, found) = loader.finish();
        for warning in found.into_result().map_err(Halt::Error)? {
            self.run.services.warn(warning);
        }
        additions.roles.iter().for_each(|(role, public)| self.vars.add_role(role, *public));
        additions.handlers.into_iter().for_each(|handler| self.additions.add_handler(handler));
        Ok(items)
    }
}

/// Hosts that include the same thing for the same item run it together, each in its own order.
fn group(by_host: impl Iterator<Item = (usize, Vec<Inclusion>)>) -> Vec<(Inclusion, Vec<usize>)> {
    let mut groups: Vec<(Inclusion, Vec<usize>)> = Vec::new();
    for (host, inclusions) in by_host {
        let mut from = 0;
        for inclusion in inclusions {
            let is_same = |(known, _): &(Inclusion, _)| {
                known.args.all() == inclusion.args.all() && known.loop_vars == inclusion.loop_vars
            };
            let at = groups[from..].iter().position(is_same).map_or(groups.len(), |at| from + at);
            match groups.get_mut(at) {
                Some((_, hosts)) => hosts.push(host),
                None => groups.push((inclusion, vec![host])),
            }
            from = at + 1;
        }
    }
    groups
}
