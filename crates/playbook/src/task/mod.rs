//! One task on one host.

mod attempt;
mod background;
mod connection;
mod context;
mod debugger;
mod detached;
mod invoke;
mod loops;
mod privacy;
mod registering;
mod rules;
mod services;
mod sources;
mod stand_ins;
mod work;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use stead_core::{Diagnostic, Events, Result, lock};
use stead_module::{Failure, FailureKind};
use stead_template::{Dict, Value};

pub(crate) use self::attempt::{Attempt, Inclusion, Style};
pub(crate) use self::background::Background;
pub(crate) use self::connection::{become_method, is_local_connection};
pub(crate) use self::debugger::OCCASIONS;
use self::privacy::Privacy;
pub(crate) use self::services::Services;
use crate::keywords::Setting;
use crate::load::{Loader, read_vars_file};
use crate::model::{Action, Play, Task, VarsFile};
use crate::vars::{PlayVars, Resolver, Scope, Update, World, add_facts, items_of};
use crate::{Event, Part};

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    /// Where its results go.
    pub(crate) events: &'a dyn Events<Event>,
    pub(crate) services: &'a Services<'a>,
    pub(crate) world: &'a Arc<World>,
    pub(crate) play: &'a Play,
    pub(crate) vars: &'a PlayVars,
    pub(crate) task: &'a Task,
    pub(crate) host: &'a str,
}

impl Job<'_> {
    /// Reports each result as it comes, and gives that of the whole task.
    pub(crate) fn execute(&self) -> Attempt {
        match (self.scope(self.host), &self.task.looping) {
            (Ok(scope), Some(looping)) => self.run_loop(looping, scope),
            (Ok(mut scope), None) => {
                let mut attempt = self.run_item(&mut scope);
                self.register_whole(&mut scope, &mut attempt);
                self.announced(attempt, Part::Whole)
            }
            (Err(error), _) => self.announced(Attempt::failed(error), Part::Whole),
        }
    }

    /// The task's variables as `host` sees them.
    pub(crate) fn scope(&self, host: &str) -> Result<Scope> {
        let scope = |vars| Scope::new(self.world, vars, &self.task.keywords, Some(host));
        let mut scope =
            if self.play.vars_files.iter().any(|file| matches!(file, VarsFile::Named(_))) {
                scope(&self.with_named_files(host)?)
            } else {
                scope(self.vars)
            };
        scope.implied = self.implied_vars(host);
        Ok(scope)
    }

    fn with_named_files(&self, host: &str) -> Result<PlayVars> {
        let mut vars = PlayVars { files: Dict::new(), ..self.vars.clone() };
        for file in &self.play.vars_files {
            let read = match file {
                VarsFile::Read(read) => read.clone(),
                VarsFile::Named(names) => {
                    let scope = Scope::new(self.world, &vars, &self.task.keywords, Some(host));
                    match self.resolver(&scope).templar().resolve(names) {
                        Ok(names) => self.vars_file(&names)?,
                        // The facts that the name needs may not be gathered yet.
                        Err(error) if error.is_undefined() => continue,
                        Err(error) => return Err(error.into()),
                    }
                }
            };
            vars.merging.extend(&mut vars.files, &read);
        }
        Ok(vars)
    }

    fn vars_file(&self, names: &Value) -> Result<Dict> {
        let mut known = lock(&self.services.vars_files);
        Ok(match known.entry(names.to_string()) {
            Entry::Occupied(read) => read.get().clone(),
            Entry::Vacant(place) => {
                place.insert(read_vars_file(names, &self.play.folder, self.services.setup)?).clone()
            }
        })
    }

    pub(crate) fn resolver<'a>(&'a self, scope: &'a Scope) -> Resolver<'a> {
        let mut resolver = Resolver::new(scope, self.services.setup, &self.task.search);
        resolver.library.action = &self.task.call.written;
        resolver
    }

    pub(crate) fn flag(&self, scope: &Scope, setting: Setting) -> Result<Option<bool>> {
        let resolver = self.resolver(scope);
        resolver.flag(&resolver.deciding(&self.task.keywords, setting).settings, setting.name)
    }

    /// The value that counts, as it is written.
    pub(crate) fn setting(&self, scope: &Scope, setting: Setting) -> Option<&Value> {
        self.resolver(scope).deciding(&self.task.keywords, setting).get(setting)
    }

    /// A name that cannot be resolved is shown as it is written.
    pub(crate) fn title(&self, scope: &Scope) -> String {
        let name = self.task.name.as_ref();
        self.task
            .title(name.and_then(|name| self.resolver(scope).resolve(name).ok()).as_ref().or(name))
    }

    /// The task without its loop.
    fn run_item(&self, scope: &mut Scope) -> Attempt {
        let mut attempt = self.begin(scope);
        if let Err(failure) = self.run_if_due(scope, &mut attempt) {
            // As in Ansible, this tells a mistake in the task from a failure of its module.
            let message = format!("Task failed: {}", failure.message());
            attempt.fail(failure.with("msg", message));
        }
        attempt.ignored = self.is_ignored(scope, &attempt);
        attempt
    }

    fn begin(&self, scope: &Scope) -> Attempt {
        // If in doubt, hide.
        let no_log = self.flag(scope, Setting::NO_LOG).unwrap_or(Some(true));
        let privacy = Privacy::new(no_log.unwrap_or(self.services.setup.config.no_log));
        Attempt { privacy, ..Attempt::default() }
    }

    fn run_if_due(&self, scope: &mut Scope, attempt: &mut Attempt) -> Result<(), Failure> {
        if let Some(condition) = self.false_condition(scope)? {
            attempt.skip_for(condition);
            return Ok(());
        }
        let setup = self.services.setup;
        attempt.delegate = self.delegate(scope)?;
        if self.task.keywords.get(Setting::DELEGATE_TO).is_some() {
            scope.implied = self.implied_vars(attempt.delegate.as_deref().unwrap_or(self.host));
        }
        if let Some(name) = &attempt.delegate {
            let vars = Value::scope(Arc::new(self.scope(name)?));
            scope.implied.insert("ansible_delegated_vars", Dict::new().with(name, vars));
        }
        attempt.check = self.flag(scope, Setting::CHECK_MODE)?.unwrap_or(setup.options.check)
            || setup.options.preview;
        attempt.diff = self.flag(scope, Setting::DIFF)?.unwrap_or(setup.config.diff);
        if let Action::Named(name, fields) = &self.task.call.action {
            let name = self.resolver(scope).resolve(name)?.to_string();
            let loader = Loader::new(setup, &self.play.folder, PlayVars::default());
            let (call, warnings) = loader.named_call(name, fields, &self.task.keywords)?;
            warnings.into_iter().for_each(|warning| self.services.warn(warning));
            Job { task: &Task { call, ..self.task.clone() }, ..*self }
                .run_with_retries(scope, attempt)?;
        } else {
            self.run_with_retries(scope, attempt)?;
        }
        if attempt.outcome.failure.is_none() {
            self.keep_effects(scope, attempt)?;
        }
        Ok(())
    }

    /// The first `when` that does not hold.
    pub(crate) fn false_condition(&self, scope: &Scope) -> Result<Option<&Value>> {
        for condition in &self.task.keywords.when {
            if !self.resolver(scope).condition(condition)? {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    fn delegate(&self, scope: &Scope) -> Result<Option<String>> {
        // Unlike for other keywords, `omit` does not bring back that of a block.
        let Some(written) = self.task.keywords.get(Setting::DELEGATE_TO) else { return Ok(None) };
        match self.resolver(scope).optional(Some(written))? {
            Some(Value::Str(name)) if !name.is_empty() => {
                Ok(Some(self.world.inventory.canonical(&name).to_owned()))
            }
            None => Ok(None),
            // Running on the task's own host instead could do harm.
            Some(other) => {
                let error =
                    Diagnostic::error(format!("`delegate_to` must name a host, but is {other:?}"));
                Err(crate::vars::at_value(error, written))
            }
        }
    }

    /// Settles whose variables a task that succeeded has set, and which handlers it notifies.
    fn keep_effects(&self, scope: &Scope, attempt: &mut Attempt) -> Result<()> {
        let for_delegate = self.flag(scope, Setting::DELEGATE_FACTS)? == Some(true);
        let owner = attempt.delegate.clone().filter(|_| for_delegate);
        for update in std::mem::take(&mut attempt.learned) {
            attempt.effects.updates.push((owner.clone(), update));
        }
        if attempt.outcome.changed {
            let names = self.resolver(scope).optional(self.setting(scope, Setting::NOTIFY))?;
            attempt.effects.notify.extend(names.iter().flat_map(items_of).cloned());
        }
        Ok(())
    }

    /// Shows what the task has set to its own conditions and later items.
    fn learn(&self, scope: &mut Scope, attempt: &Attempt) -> Result<()> {
        if attempt.learned.is_empty()
            || attempt.delegate.is_some()
                && self.flag(scope, Setting::DELEGATE_FACTS)? == Some(true)
        {
            return Ok(());
        }
        let inject_facts = self.services.setup.config.inject_facts;
        for update in &attempt.learned {
            if let Update::Facts(new) = update {
                let known = scope.explicit("ansible_facts").cloned();
                add_facts(&mut scope.local, known, new, inject_facts);
            } else {
                scope.local.extend(update.vars());
            }
        }
        Ok(())
    }

    /// A task that was cut short has not succeeded, whatever its rules say.
    fn was_interrupted(&self, attempt: &Attempt) -> bool {
        attempt.outcome.failure.is_some() && self.services.setup.cancel.is_cancelled()
    }

    fn is_ignored(&self, scope: &Scope, attempt: &Attempt) -> bool {
        let setting = match attempt.failure_kind() {
            _ if self.was_interrupted(attempt) => return false,
            Some(FailureKind::Failed) => Setting::IGNORE_ERRORS,
            Some(FailureKind::Unreachable) => Setting::IGNORE_UNREACHABLE,
            Some(FailureKind::Refused) | None => return false,
        };
        self.flag(scope, setting) == Ok(Some(true))
    }

    pub(crate) fn announced(&self, attempt: Attempt, part: Part) -> Attempt {
        for warning in &attempt.outcome.report.warnings {
            self.services.warn(attempt.privacy.diagnostic(warning.clone().at(&self.task.span)));
        }
        // An include that succeeds is reported with the tasks that it brings.
        if attempt.effects.inclusions.is_empty() {
            self.events.emit(Event::Result(Box::new(attempt.result(self, part))));
        }
        attempt
    }

    pub(crate) fn progress(&self, privacy: &Privacy, text: &str) {
        if !privacy.no_log {
            self.events
                .emit(Event::Progress { host: self.host.to_owned(), text: privacy.text(text) });
        }
    }
}
