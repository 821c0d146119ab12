//! Resolving a task's arguments, and running its action once.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use stead_core::{Diagnostic, Env, Result};
use stead_module::{Args, Failure, FailureKind, Mode, Outcome};
use stead_template::{Dict, Templar, Value, dict};

use super::context::{Destination, TaskContext};
use super::work::{Limit, Work};
use super::{Attempt, Inclusion, Job, Privacy};
use crate::actions::Invocation;
use crate::fallback::{Foreign, ForeignTask};
use crate::keywords::{Keywords, Setting};
use crate::load::Loader;
use crate::model::{Action, Included};
use crate::vars::{PlayVars, Scope, at_value};

const LONGEST_TIMEOUT: i64 = 100_000_000;

/// All that stays the same when a task is retried.
pub(super) struct Request {
    given: Dict,
    args: Args,
    /// Only a module has these.
    work: Option<(Work, Destination)>,
    timeout: Option<Duration>,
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
        self.check_binary(&given)?;
        let destination =
            action.is_module().then(|| self.destination(scope, attempt)).transpose()?;
        let env = destination.as_ref().map_or(&no_env, |destination| &destination.env);
        let mut privacy = Privacy::default();
        let given_secrets = secrets(&given, env);
        for secret in &given_secrets {
            self.services.setup.vault.secrets().add(secret);
        }
        privacy.add(given_secrets.clone());
        attempt.privacy.add(given_secrets);
        let args = action
            .spec()
            .map(|spec| Args::bind(spec, &given, env))
            .transpose()?
            .unwrap_or_default();
        let work = match (action, &destination) {
            (Action::Module(module), _) => Some(Work::Module(Arc::clone(module), args.clone())),
            (Action::Foreign(module), Some(at)) => {
                Some(self.foreign(module, &given, at, scope, attempt)?)
            }
            _ => None,
        };
        let timeout = self.timeout(scope)?;
        Ok(Request { given, args, work: work.zip(destination), timeout, privacy })
    }

    fn timeout(&self, scope: &Scope) -> Result<Option<Duration>> {
        let written = self.setting(scope, Setting::TIMEOUT);
        let seconds = match self.resolver(scope).number::<i64>("timeout", written)? {
            None => self.services.setup.config.task_timeout,
            Some(seconds @ 0..=LONGEST_TIMEOUT) => seconds.unsigned_abs(),
            Some(seconds) => {
                let error = Diagnostic::error(format!("Timeout {seconds} is invalid"));
                return Err(
                    error.hint(format!("give up to {LONGEST_TIMEOUT} seconds, or 0 for none"))
                );
            }
        };
        Ok((seconds > 0).then(|| Duration::from_secs(seconds)))
    }

    /// Any other module would get a placeholder, and might write that.
    fn check_binary(&self, given: &Dict) -> Result<()> {
        let action = &self.task.call.action;
        let is_content = |name: &Value, value: &Value| {
            name == "content"
                && value.as_binary().is_some()
                && action.spec().is_some_and(|spec| spec.name() == "ansible.builtin.copy")
        };
        match given.iter().find(|(name, value)| value.holds_binary() && !is_content(name, value)) {
            Some((name, _)) if action.is_module() => {
                let error = Diagnostic::error(format!("`{name}` holds binary data"));
                Err(error.hint("only the `content` of `copy` takes that; use `b64encode`"))
            }
            _ => Ok(()),
        }
    }

    fn foreign(
        &self,
        module: &Foreign,
        args: &Dict,
        destination: &Destination,
        scope: &Scope,
        attempt: &Attempt,
    ) -> Result<Work> {
        let mut group_defaults = Dict::new();
        for (name, defaults) in &self.task.keywords.module_defaults {
            // Those of a group that the module is not in need not be resolvable.
            let is_group = name.to_string().starts_with("group/");
            let resolved = is_group.then(|| self.resolver(scope).resolve(defaults).ok()).flatten();
            group_defaults.extend(resolved.map(|defaults| (name, defaults)));
        }
        Ok(Work::Foreign(Box::new(ForeignTask {
            module: module.clone(),
            args: args.clone(),
            group_defaults,
            vars: destination.module_vars(self, scope)?,
            search: self.task.search.folders().to_vec(),
            diff: attempt.diff,
            no_log: attempt.privacy.no_log,
        })))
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
                let Some(mapping) = resolver.templar().resolve_optional(layer)? else { continue };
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
    ) -> Result<(), Failure> {
        let cancel = &self.services.setup.cancel;
        cancel.check()?;
        attempt.outcome = Outcome::default();
        attempt.learned.clear();
        Limit::keep(request.timeout, cancel, |limit| {
            self.act(request, limit, scope, attempt)?;
            let is_late = limit.has_passed() && attempt.failure_kind() == Some(FailureKind::Failed);
            let Some(seconds) = request.timeout.filter(|_| is_late).map(|time| time.as_secs())
            else {
                return Ok(());
            };
            attempt.outcome = Outcome::default();
            let failure = Failure::new(format!("Timed out after {seconds} second(s)."));
            Err(failure.with("timedout", dict! { "period" => seconds }))
        })
    }

    fn act(
        &self,
        request: &Request,
        limit: &Limit,
        scope: &Scope,
        attempt: &mut Attempt,
    ) -> Result<(), Failure> {
        let Request { given, args, privacy, .. } = request;
        match (&self.task.call.action, &request.work) {
            (_, Some((work, destination))) => {
                let job = self.task.background.as_ref();
                let job = job
                    .map(|job| self.run_async(job, (work, privacy, destination), scope, attempt));
                let outcome = job.transpose()?.flatten().unwrap_or_else(|| {
                    let Attempt { diff, check, .. } = *attempt;
                    let (host, gate) = (OnceLock::new(), self.services.operator);
                    let context = TaskContext {
                        job: self,
                        scope,
                        destination,
                        privacy: &attempt.privacy,
                        diff,
                        limit,
                        host,
                    };
                    let mode = Mode { check, gate, cancel: &limit.cancel };
                    work.run(&context, (mode, limit.deadline), privacy, self.services.setup)
                });
                attempt.take(outcome);
                let has_run = attempt.failure_kind() != Some(FailureKind::Unreachable);
                // Only ansible-core knows the secrets among the arguments of its modules.
                let is_ours = matches!(work, Work::Module(..));
                if has_run && is_ours && self.services.setup.config.inject_invocation {
                    let given = if args.all().is_empty() { given } else { args.all() };
                    attempt
                        .outcome
                        .report
                        .set("invocation", dict! { "module_args" => privacy.mask(given) });
                }
            }
            (Action::Builtin(builtin), _) => {
                let (resolver, cancel) = (&self.resolver(scope), &limit.cancel);
                let call = Invocation { job: self, resolver, given, args, cancel };
                if let Err(failure) = (builtin.run)(&call, attempt) {
                    attempt.fail(failure);
                }
            }
            (Action::Include(included, keywords), _) => {
                let inclusion = self.inclusion(*included, args, keywords).map_err(|error| {
                    // Like a refusal, this is what no `rescue` takes up.
                    let is_fatal = args.bool("rescuable") == Some(false);
                    let kind = if is_fatal { FailureKind::Refused } else { FailureKind::Failed };
                    Failure { kind, ..error.into() }
                })?;
                attempt.effects.inclusions.push(inclusion);
            }
            (Action::Broken(error), _) => return Err(error.clone().into()),
            _ => {}
        }
        Ok(())
    }

    fn inclusion(&self, included: Included, args: &Args, keywords: &Keywords) -> Result<Inclusion> {
        let loader = Loader::new(self.services.setup, &self.play.folder, PlayVars::default());
        let what = match included {
            Included::Tasks => loader.find_tasks(args.text("file"), keywords)?,
            Included::Role => {
                loader.check_role(args, keywords).map(|()| args.text("name").into())?
            }
        };
        Ok(Inclusion { args: args.clone(), what, loop_vars: Dict::new(), label: None })
    }
}
