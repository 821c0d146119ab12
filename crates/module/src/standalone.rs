//! A context for running a module without a playbook.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Cancel, Consent, Diagnostic, Env, Result};
use stead_host::Host;
use stead_template::{Dict, Templar, Value};
use stead_vault::Keyring;

use crate::context::{Context, render_options};
use crate::{Args, Failure, Mode, Module, Outcome};

/// A context that borrows nothing from a playbook: for a job in the background, and for tests.
pub struct Standalone {
    pub host: Arc<dyn Host>,
    pub env: Env,
    /// Stands for the playbook's folder.
    pub folder: PathBuf,
    pub vars: Dict,
    pub vault: Keyring,
    pub cancel: Cancel,
    pub check: bool,
    pub consent: Consent,
}

impl Standalone {
    /// With no variables, and refusing to destroy.
    pub fn new(host: Arc<dyn Host>) -> Self {
        Self {
            host,
            env: Env::default(),
            folder: PathBuf::new(),
            vars: Dict::new(),
            vault: Keyring::default(),
            cancel: Cancel::default(),
            check: false,
            consent: Consent::Refused { reason: "no consent was given".into() },
        }
    }

    /// Checks `given` against the module's spec, plans, and carries the plan out.
    pub fn run(&self, module: &dyn Module, given: &Dict) -> Outcome {
        let mode = Mode { check: self.check, gate: &self.consent, cancel: &self.cancel };
        let run = || -> Result<Outcome, Failure> {
            let args = Args::bind(&module.spec(), given, &self.env)?;
            Ok(module.plan(&args, self)?.carry_out(mode))
        };
        run().unwrap_or_else(Outcome::from)
    }
}

impl Context for Standalone {
    fn host(&self) -> stead_host::Result<&dyn Host> {
        Ok(&*self.host)
    }

    fn lasting_host(&self) -> Option<Arc<dyn Host>> {
        Some(Arc::clone(&self.host))
    }

    fn env(&self) -> &Env {
        &self.env
    }

    fn controller_env(&self) -> &Env {
        &self.env
    }

    fn find_file(&self, folder: &str, name: &str) -> Result<PathBuf> {
        [self.folder.join(folder).join(name), self.folder.join(name)]
            .into_iter()
            .find(|path| path.exists())
            .ok_or_else(|| Diagnostic::error(format!("cannot find `{name}`")))
    }

    fn vault(&self) -> &Keyring {
        &self.vault
    }

    fn render_file(&self, path: &Path, options: &Dict) -> Result<String> {
        Ok(Templar::new(&self.vars).render(&self.vault.read(path)?, &render_options(options))?)
    }

    fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.vars.get(name).cloned())
    }

    fn shows_diff(&self) -> bool {
        true
    }

    fn progress(&self, _text: &str) {}

    fn cancel(&self) -> &Cancel {
        &self.cancel
    }
}
