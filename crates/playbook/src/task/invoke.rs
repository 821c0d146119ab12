//! Resolving a task's arguments, and running its action once.

use stead_core::{Diagnostic, Env, Result};
use stead_module::{Args, Failure, Mode, Module, Outcome};
use stead_template::{Dict, Templar, Value};

use super::context::{Destination, TaskContext};
use super::{Attempt, Inclusion, Job, Privacy};
use crate::actions::Invocation;
use crate::keywords::Keywords;
use crate::load::Loader;
use crate::model::{Action, Included};
use crate::vars::{PlayVars, Scope, Update, at_value};

/// All that stays the same when a task is retried.
pub(super) struct Request {
    given: Dict,
    args: Args,
    /// Only a module has one.
    destination: Option<Destination>,
    /// The secret arguments, which are kept even out of `register`.
    privacy: Privacy,
}

impl Job<'_> {
    pub(super) fn request(&self, scope: &Scope, attempt: &mut Attempt) -> Result<Request, Failure> {
        let action = &self.task.call.action;
        let secrets = |given: &Dict, env: &Env| {
            action.spec().map(|spec| Args::secrets(spec, given, env)).unwrap_or_default()
        };
        let no_env = Env::default();
        // An error in one argument must not quote a secret that is written beside it.
        for written in self.task.call.args.iter().filter_map(Value::as_dict) {
            attempt.privacy.add(secrets(written, &no_env));
        }
        let given = self.arguments(scope)?;
        let destination = matches!(action, Action::Module(_))
            .then(|| self.destination(scope, attempt))
            .transpose()?;
        let env = destination.as_ref().map_or(&no_env, |destination| &destination.env);
        let mut privacy = Privacy::default();
        privacy.add(secrets(&given, env));
        attempt.privacy.add(secrets(&given, env));
        let args = action
            .spec()
            .map(|spec| Args::bind(spec, &given, env))
            .transpose()?
            .unwrap_or_default();
        Ok(Request { given, args, destination, privacy })
    }

    /// An item is shown even if the task skips it or fails before its arguments are resolved.
    /// Lookups are left out, since a task that is skipped must not run them.
    pub(super) fn secrets_in_item(&self, scope: &Scope) -> Vec<String> {
        let Some(spec) = self.task.call.action.spec() else { return Vec::new() };
        let secrets =
            |name, value| Args::secrets(spec, &Dict::new().with(name, value), &Env::default());
        let written = self.task.call.args.iter().filter_map(Value::as_dict).flatten();
        written
            .filter(|(name, value)| !secrets(*name, (*value).clone()).is_empty())
            .filter_map(|(name, value)| {
                Some(secrets(name, Templar::new(scope).resolve(value).ok()?))
            })
            .flatten()
            .collect()
    }

    fn arguments(&self, scope: &Scope) -> Result<Dict> {
        let resolver = self.resolver(scope);
        let unresolved = match &self.task.call.action {
            Action::Builtin(builtin) => builtin.unresolved,
            _ => None,
        };
        let mut given = Dict::new();
        for layer in &self.task.call.args {
            let Value::Dict(written) = layer else {
                let mapping = resolver.resolve(layer)?;
                let text = format!("the arguments must come to a mapping, not {}", mapping.kind());
                given.extend(
                    mapping.as_dict().ok_or_else(|| at_value(Diagnostic::error(text), layer))?,
                );
                continue;
            };
            for (name, value) in written {
                if unresolved.is_some() && name.as_str() == unresolved {
                    given.insert(name, value);
                } else if let Some(value) = resolver.templar().resolve_optional(value)? {
                    given.insert(name, value);
                } else {
                    // `omit` also takes back a module default.
                    given.remove(&name.to_string());
                }
            }
        }
        Ok(given)
    }

    /// What the action itself fails at goes into the outcome, where `failed_when` can judge it.
    pub(super) fn invoke(
        &self,
        request: &Request,
        scope: &Scope,
        attempt: &mut Attempt,
    ) -> Result<()> {
        self.services.setup.cancel.check()?;
        attempt.outcome = Outcome::default();
        attempt.learned.clear();
        match (&self.task.call.action, &request.destination) {
            (Action::Module(module), Some(destination)) => {
                self.run_module(&*module.code, request, destination, scope, attempt);
            }
            (Action::Builtin(builtin), _) => {
                let Request { given, args, .. } = request;
                let call = Invocation { job: self, resolver: &self.resolver(scope), given, args };
                if let Err(failure) = (builtin.run)(&call, attempt) {
                    attempt.fail(failure);
                }
            }
            (Action::Include(included, keywords), _) => {
                attempt.effects.inclusions.push(self.inclusion(
                    *included,
                    &request.args,
                    keywords,
                )?);
            }
            _ => {}
        }
        Ok(())
    }

    fn run_module(
        &self,
        module: &dyn Module,
        request: &Request,
        destination: &Destination,
        scope: &Scope,
        attempt: &mut Attempt,
    ) {
        let context = TaskContext {
            job: self,
            scope,
            destination,
            privacy: &attempt.privacy,
            diff: attempt.diff,
        };
        let mode = Mode {
            check: attempt.check,
            gate: self.services.operator,
            cancel: &self.services.setup.cancel,
        };
        let mut outcome = module
            .plan(&request.args, &context)
            .map_or_else(Outcome::from, |plan| plan.carry_out(mode));
        let fields = &mut outcome.report.fields;
        *fields = request.privacy.mask(fields);
        for (text, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            let split = fields
                .get(text)
                .and_then(Value::as_str)
                .map(|text| text.lines().collect::<Value>());
            fields
                .extend(split.filter(|_| !fields.contains_key(lines)).map(|split| (lines, split)));
        }
        attempt.learned.extend(
            fields.get("ansible_facts").and_then(Value::as_dict).cloned().map(Update::Facts),
        );
        attempt.outcome = outcome;
    }

    fn inclusion(&self, included: Included, args: &Args, keywords: &Keywords) -> Result<Inclusion> {
        let loader = Loader::new(self.services.setup, &self.play.folder, PlayVars::default());
        let what = match included {
            Included::Tasks => loader.find_tasks(args.text("file"), keywords)?,
            Included::Role => {
                let beside = keywords.roles.last().and_then(|role| role.path.parent());
                loader.find_role(args.text("name"), beside).map(|_| args.text("name").into())?
            }
        };
        Ok(Inclusion { args: args.clone(), what, loop_vars: Dict::new(), label: None })
    }
}
