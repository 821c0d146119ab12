//! What a module is given to work with.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_host::{Exit, Host, Input, Script, Stream, Target, Transport};
use stead_module::Context;
use stead_template::{Dict, Value};

use super::{Attempt, Job, Privacy};
use crate::lookups::render_file;
use crate::vars::{Scope, at_value};

/// Where a module acts.
pub(super) struct Destination {
    target: Target,
    environment: Vec<(String, String)>,
    /// A module that only talks to an API must not wait for a host, or fail for want of one.
    host: OnceLock<stead_host::Result<WithEnvironment>>,
    pub(super) env: Env,
    /// The variables of the host that the task is delegated to.
    delegate: Option<Scope>,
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

        Ok(Destination { target, environment, host: OnceLock::new(), env, delegate })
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
                Err(error) if error.is_undefined() && gathers_facts => {}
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
}

impl Context for TaskContext<'_> {
    fn host(&self) -> stead_host::Result<&dyn Host> {
        let Destination { target, environment, host, .. } = self.destination;
        let host = host.get_or_init(|| {
            let host = self.job.services.connections.host(target)?;
            Ok(WithEnvironment { host, environment: environment.clone() })
        });
        Ok(host.as_ref().map_err(Clone::clone)?)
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
        Ok(render_file(path, options, self.scope, &self.job.resolver(self.scope).library)?)
    }

    fn variable(&self, name: &str) -> Result<Option<Value>> {
        let delegate = self.destination.delegate.as_ref().filter(|_| name == "ansible_facts");
        self.job.resolver(delegate.unwrap_or(self.scope)).variable(name)
    }

    fn shows_diff(&self) -> bool {
        self.diff && !self.privacy.no_log
    }

    fn progress(&self, text: &str) {
        self.job.progress(self.privacy, text);
    }

    fn cancel(&self) -> &Cancel {
        &self.job.services.setup.cancel
    }
}

/// A host whose scripts all get the task's `environment`.
struct WithEnvironment {
    host: Arc<dyn Host>,
    environment: Vec<(String, String)>,
}

impl Host for WithEnvironment {
    fn name(&self) -> &str {
        self.host.name()
    }

    fn is_controller(&self) -> bool {
        self.host.is_controller()
    }

    fn connect(&self) -> stead_host::Result<()> {
        self.host.connect()
    }

    fn disconnect(&self) {
        self.host.disconnect();
    }

    fn stream(
        &self,
        script: &Script,
        input: Input<'_>,
        stdout: &mut dyn Write,
    ) -> stead_host::Result<Exit> {
        if self.environment.is_empty() {
            return self.host.stream(script, input, stdout);
        }
        self.host.stream(&script.clone().envs(self.environment.iter().cloned()), input, stdout)
    }

    fn open_tcp(&self, address: &str, port: u16) -> stead_host::Result<Stream> {
        self.host.open_tcp(address, port)
    }
}
