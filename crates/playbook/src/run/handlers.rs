//! Notifying handlers, and running those that are due.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_template::Value;

use super::Flow;
use super::batch::{Batch, Frame};
use crate::Event;
use crate::model::Task;
use crate::vars::{Resolver, Scope, at_value};

impl Batch<'_, '_> {
    pub(super) fn notify(&mut self, topics: &[Value], host: usize, task: &Task) -> Result<()> {
        for topic in topics {
            let handlers = self.handlers_of(&topic.to_string());
            if handlers.is_empty() {
                let names: Vec<String> = self
                    .additions
                    .handlers
                    .iter()
                    .filter_map(|handler| self.name_of(handler))
                    .collect();
                let error =
                    Diagnostic::error(format!("The requested handler '{topic}' was not found"))
                        .detail("No handler has that name or listens to it.")
                        .suggest(&topic.to_string(), names.iter().map(String::as_str));
                let error = at_value(error, topic).at(&task.span);
                if self.run.services.setup.config.error_on_missing_handler {
                    return Err(error);
                }
                self.run.services.warn(error.into_warning());
            }
            self.members[host].notified.extend(handlers.iter().map(|handler| handler.span.clone()));
        }
        Ok(())
    }

    /// The handler with that name, and all that listen to it, each name once. Of several with one
    /// name, the first in the last file counts.
    fn handlers_of(&self, topic: &str) -> Vec<Arc<Task>> {
        let files = self
            .additions
            .handlers
            .chunk_by(|a, b| a.span.source().path() == b.span.source().path());
        let latest_first = || files.clone().rev().flatten();
        let is_named = |handler: &&Arc<Task>| {
            // Every spelling ends with the name, which rules out most without any work.
            let plain = handler.name.as_ref().filter(|name| !name.has_templates());
            plain.and_then(Value::as_str).is_none_or(|name| topic.trim_end().ends_with(name.trim()))
                && self
                    .name_of(handler)
                    .is_some_and(|name| handler.spellings(&name).iter().any(|known| known == topic))
        };
        let mut found: Vec<Arc<Task>> =
            latest_first().find(is_named).cloned().into_iter().collect();
        let mut listeners = Vec::new();
        for handler in latest_first().filter(|handler| handler.topics().any(|heard| heard == topic))
        {
            let name = self.name_of(handler);
            if name.is_none() || !listeners.contains(&name) {
                listeners.push(name);
                found.push(Arc::clone(handler));
            }
        }
        found
    }

    /// A handler's name belongs to no host. `None` if it has none, or uses a host's variable.
    fn name_of(&self, handler: &Task) -> Option<String> {
        let name = handler.name.as_ref()?;
        if !name.has_templates() {
            return Some(name.to_string());
        }
        let scope = Scope::new(&self.run.world, &self.vars, &handler.keywords, None);
        let resolver = Resolver::new(&scope, self.run.services.setup, &handler.search);
        resolver.text(Some(name)).unwrap_or_else(|error| {
            if handler.listen.is_empty() {
                let warning =
                    error.into_warning().context(format_args!("Handler '{name}' is unusable"));
                self.run
                    .services
                    .warn(warning.hint("give it a plain name, or a topic in `listen`"));
            }
            None
        })
    }

    /// In the order they are defined. One that notifies a later one has it run in the same pass.
    pub(super) fn flush_handlers(&mut self, hosts: &[usize], frame: Frame) -> Flow {
        let mut next = 0;
        while let Some(handler) = self.additions.handlers.get(next).cloned() {
            next += 1;
            let mut due = self.running(hosts);
            due.retain(|host| self.members[*host].notified.contains(&handler.span));
            for host in &due {
                self.members[*host].notified.retain(|span| *span != handler.span);
            }
            for host in &due {
                let (name, host) =
                    (handler.title(handler.name.as_ref()), &self.members[*host].name);
                self.run.emit(Event::Note {
                    text: format!("NOTIFIED HANDLER {name} for {host}"),
                    verbosity: 2,
                });
            }

            self.task(&handler, &due, Frame { is_handler: true, ..frame })?;
        }
        Ok(())
    }
}
