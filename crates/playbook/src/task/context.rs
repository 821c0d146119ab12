//! What a module is given to work with.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_host::{Host, Target, Transport};
use stead_module::Context;
use stead_template::{Dict, Value};

use super::stand_ins::intercept;
use super::work::Limit;
use super::{Attempt, Job, Privacy};
use crate::lookups::render_file;
use crate::vars::{Scope, at_value};

/// Where a module acts.
pub(super) struct Destination {
    target: Target,
    environment: Vec<(String, String)>,

    pub(super) env: Env,
    /// The variables of the host that the task is delegated to.
    delegate: Option<Scope>,
}

impl Destination {
    /// Its scripts all get the task's `environment`.
    pub(super) fn host(&self, job: &Job<'_>) -> stead_host::Result<Arc<dyn Host>> {
        let (host, environment) =
            (job.services.connections.host(&self.target)?, self.environment.clone());
        if environment.is_empty() {
            return Ok(host);
        }
        Ok(intercept(host, move |host, script, input, stdout| {
            host.stream(&script.clone().envs(environment.iter().cloned()), input, stdout)
        }))
    }

    pub(super) fn facts(&self, job: &Job<'_>, own: &Scope) -> Result<Option<Value>> {
        job.resolver(self.delegate.as_ref().unwrap_or(own)).variable("ansible_facts")
    }

    /// The variables that tell ansible-core how to run a module there.
    pub(super) fn module_vars(&self, job: &Job<'_>, own: &Scope) -> Result<Dict> {
        let (setup, scope) = (job.services.setup, self.delegate.as_ref().unwrap_or(own));
        let is_listed = || job.world.inventory.host_names().any(|name| name == self.target.name);
        let python = match (&self.target.transport, &setup.config.interpreter) {
            (Transport::Local { .. }, _) if !is_listed() => {
                setup.fallback.python(&setup.env).display().to_string()
            }
            (_, Some(python)) if !python.starts_with("auto") => python.clone(),
            _ => "auto_silent".to_owned(),
        };
        let mut vars = Dict::new().with("ansible_python_interpreter", python);
        vars.extend(setup.config.remote_tmp.as_ref().map(|folder| ("ansible_remote_tmp", folder)));
        for name in stead_template::Vars::names(scope) {
            if name.starts_with("ansible_")
                && (name.ends_with("_interpreter") || name == "ansible_remote_tmp")
            {
                vars.extend(job.resolver(scope).variable(&name)?.map(|value| (name, value)));
            }
        }
        Ok(vars)
    }
}

impl Job<'_> {
    pub(super) fn destination(&self, scope: &Scope, attempt: &mut Attempt) -> Result<Destination> {
        let mut delegate = attempt.delegate.as_deref().map(|name| self.scope(name)).transpose()?;
        if let Some(delegate) = &mut delegate {
            delegate.local = scope.local.clone();
        }
        let name = attempt.delegate.as_deref().unwrap_or(self.host);
        let target =
            self.target(name, delegate.as_ref().unwrap_or(scope), scope, &mut attempt.privacy)?;
        let environment = self.environment(scope)?;
        let is_local = matches!(target.transport, Transport::Local { .. });
        let base = if is_local { self.services.setup.env.clone() } else { Env::default() };
        let env = environment.iter().fold(base, |env, (name, value)| env.with(name, value));

        Ok(Destination { target, environment, env, delegate })
    }

    fn environment(&self, scope: &Scope) -> Result<Vec<(String, String)>> {
        let gathers_facts =
            self.task.call.action.spec().is_some_and(|spec| spec.short_name() == "setup");
        let mut environment = Dict::new();
        for written in &self.task.keywords.environment {
            match self.resolver(scope).templar().resolve_optional(written) {
                Ok(Some(Value::Dict(vars))) => environment.extend(vars),
                Ok(value) if value.as_ref().is_none_or(|value| !value.is_truthy()) => {}
                Ok(_) => {
                    return Err(at_value(
                        Diagnostic::error("`environment` must be a mapping"),
                        written,
                    ));
                }
                // A play's environment may use the facts that this task is about to gather.
                Err(error) if error.is_undefined() && gathers_facts => {
                    let resolve =
                        |(name, value)| Some((name, self.resolver(scope).resolve(value).ok()?));
                    environment.extend(written.as_dict().into_iter().flatten().filter_map(resolve));
                }
                Err(error) => return Err(Diagnostic::from(error).without_quote()),
            }
        }
        Ok(environment.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }
}

pub(super) struct TaskContext<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) scope: &'a Scope,
    pub(super) destination: &'a Destination,
    pub(super) privacy: &'a Privacy,
    pub(super) diff: bool,
    pub(super) limit: &'a Limit,
    /// A module that only talks to an API must not wait for a host, or fail for want of one.
    pub(super) host: OnceLock<stead_host::Result<Arc<dyn Host>>>,
}

impl Context for TaskContext<'_> {
    fn host(&self) -> stead_host::Result<&dyn Host> {
        let host = self.host.get_or_init(|| Ok(self.limit.on(self.destination.host(self.job)?)));
        Ok(&**host.as_ref().map_err(Clone::clone)?)
    }

    fn lasting_host(&self) -> Option<Arc<dyn Host>> {
        self.destination.host(self.job).ok()
    }

    fn log_out(&self) {
        self.job.services.connections.reset(&self.destination.target.name);
    }

    fn ends(&self) -> Result<stead_module::Ends> {
        let (job, scope) = (self.job, self.scope);
        let host =
            |target| job.services.connections.host(&target).map_err(|error| error.diagnostic);
        let transport = Transport::Local { dir: Some(job.play.folder.clone()) };
        let own = || host(job.target(job.host, scope, scope, &mut self.privacy.clone())?);
        Ok(stead_module::Ends {
            controller: self.limit.on(host(Target { transport, ..Target::local("localhost") })?),
            delegator: self.destination.delegate.as_ref().map(|_| own()).transpose()?,
        })
    }

    fn env(&self) -> &Env {
        &self.destination.env
    }

    fn controller_env(&self) -> &Env {
        &self.job.services.setup.env
    }

    fn find_file(&self, folder: &str, name: &str) -> Result<PathBuf> {
        self.job.task.search.find(folder, name, self.controller_env())
    }

    fn vault(&self) -> &stead_vault::Keyring {
        &self.job.services.setup.vault
    }

    fn render_file(&self, path: &Path, options: &Dict) -> Result<String> {
        let library = self.job.resolver(self.scope).library;
        Ok(render_file(path, options, self.scope, &library)?.unwrap_or_default())
    }

    fn variable(&self, name: &str) -> Result<Option<Value>> {
        if name == "ansible_facts" {
            return self.destination.facts(self.job, self.scope);
        }
        self.job.resolver(self.scope).variable(name)
    }

    fn shows_diff(&self) -> bool {
        self.diff && !self.privacy.no_log
    }

    fn progress(&self, text: &str) {
        self.job.progress(self.privacy, text);
    }

    fn cancel(&self) -> &Cancel {
        &self.limit.cancel
    }
}
