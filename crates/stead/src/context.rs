//! What every command gets from the outside world.

use std::path::Path;
use std::sync::Arc;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use stead_backends::Backends;
use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_host::{Connector, SystemConnector};
use stead_pve_api::{Clusters, Safeguards};
use stead_utility::Reach;

use crate::ui::Ui;

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) env: Env,
    pub(crate) cancel: Cancel,
    pub(crate) ui: Ui,
    /// The only way to a host, `localhost` included. A rehearsal puts its own here.
    pub(crate) connector: Arc<dyn Connector>,
    /// The only way to a cluster. A rehearsal puts its own here.
    pub(crate) clusters: Clusters,
    /// What providers may touch. A rehearsal narrows it.
    pub(crate) reach: Reach,
    /// The only way to a state. A rehearsal puts its own here.
    pub(crate) backends: Backends,
}

impl Context {
    /// Starts no thread, so that the process can still enter a user namespace.
    pub(crate) fn new(env: Env) -> Self {
        let cancel = Cancel::default();
        Self {
            ui: Ui::new(cancel.clone()),
            connector: Arc::new(SystemConnector::new(env.clone(), cancel.clone())),
            clusters: Clusters::new(env.clone(), cancel.clone()),
            reach: Reach::Everything,
            backends: Backends::Real,
            env,
            cancel,
        }
    }

    /// Under the `stead.toml` files in and above `dirs`, too.
    pub(crate) fn within<'a>(&self, dirs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let mut safeguards = self.clusters.safeguards().clone();
        dirs.into_iter()
            .try_for_each(|dir| crate::project::add_safeguards(dir, &mut safeguards))?;
        self.with_safeguards(|old| *old = safeguards)
    }

    /// For `--backup-before-destroy`, which outranks the setting.
    pub(crate) fn backing_up_to(&self, storage: Option<&str>) -> Result<Self> {
        self.with_safeguards(|it| {
            it.backup_storage = storage.map(str::to_owned).or(it.backup_storage.take());
        })
    }

    /// Keeps its connections if `edit` changes nothing.
    pub(crate) fn with_safeguards(&self, edit: impl FnOnce(&mut Safeguards)) -> Result<Self> {
        let mut safeguards = self.clusters.safeguards().clone();
        edit(&mut safeguards);
        if safeguards == *self.clusters.safeguards() {
            return Ok(self.clone());
        }
        Ok(Self { clusters: self.clusters.guarded(safeguards)?, ..self.clone() })
    }

    /// For a dry run, whose make-believe guests the real run must not remember.
    pub(crate) fn with_fresh_clients(&self) -> Result<Self> {
        Ok(Self { clusters: self.clusters.apart()?, ..self.clone() })
    }

    /// From now on a signal lets the work in flight finish and be saved; a second ends the process.
    pub(crate) fn cancel_on_signals(&self) -> &Self {
        let (cancel, ui) = (self.cancel.clone(), self.ui.clone());
        match Signals::new([SIGINT, SIGTERM, SIGHUP]) {
            Ok(signals) => drop(std::thread::spawn(move || watch(signals, &cancel, &ui))),
            Err(error) => {
                ui.report([&Diagnostic::warning(format!("cannot catch Ctrl-C: {error}"))]);
            }
        }
        self
    }
}

fn watch(mut signals: Signals, cancel: &Cancel, ui: &Ui) {
    for signal in &mut signals {
        if cancel.is_cancelled() {
            std::process::exit(128 + signal);
        }
        ui.err("\nInterrupted. Finishing what is in flight; interrupt again to stop at once.\n");
        cancel.cancel();
    }
}
