//! A sandbox that this process cannot reach past.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_backends::Backends;
use stead_core::{Diagnostic, Result};
use stead_guests::{Ids, Keeper};
use stead_host::{Connector, Host, SystemConnector, Target};
use stead_pve_api::{Clusters, Credentials, Endpoint, Settings};
use stead_sandbox::Sandbox;
use stead_utility::Reach;
use tempfile::TempDir;

use super::Options;
use super::connector::{GuestConnector, Others};
use super::session::{Session, start_keeper};
use crate::context::Context;

/// A rehearsal is for seeing what the files do, not how long a cluster takes.
const TIME_SCALE: f64 = 0.1;

pub(crate) struct Rehearsal {
    /// Leads to the sandbox and its guests only.
    pub(crate) context: Context,
    /// How guests run, or why they cannot.
    pub(crate) guests: Result<Ids>,
    state_dir: TempDir,
    _session: Session,
}

impl Rehearsal {
    /// The process must have no other thread yet.
    pub(crate) fn start(options: &Options, project: &Path, outside: &Context) -> Result<Self> {
        let (guests, keeper) = match stead_guests::enclose() {
            Ok(ids) => match confine(options, ids, project, outside) {
                Ok(keeper) => (Ok(ids), Some(keeper)),
                Err(reason) if options.image.is_some() => return Err(reason),
                Err(reason) => (Err(reason), None),
            },
            Err(reason) => (Err(reason), None),
        };
        let session = Session::start(options, TIME_SCALE, keeper, outside)?;

        let mut context = outside.clone();
        for (name, value) in session.environment() {
            context.env = context.env.with(name, value);
        }
        context.clusters = Clusters::rehearsal(login(&session.api)?, context.cancel.clone())?;
        context.backends = Backends::Rehearsal;
        context.connector =
            Arc::new(SystemConnector::new(context.env.clone(), context.cancel.clone()));
        context.connector = match &session.keeper {
            Some(keeper) => {
                Arc::new(GuestConnector::new(keeper.client().clone(), Others::OutOfReach, &context))
            }
            None => Arc::new(NoHosts),
        };
        let state_dir = TempDir::with_prefix("stead-")
            .map_err(|error| Diagnostic::io("make a folder in", &std::env::temp_dir(), &error))?;
        context.reach = match guests {
            Ok(_) => Reach::Enclosure,
            Err(_) => Reach::Folder(state_dir.path().join("files")),
        };
        Ok(Self { context, guests, state_dir, _session: session })
    }

    /// A state file of its own, which starts out missing whatever the project's own holds.
    pub(crate) fn state_path(&self) -> PathBuf {
        self.state_dir.path().join("terraform.tfstate")
    }
}

fn confine(options: &Options, ids: Ids, project: &Path, context: &Context) -> Result<Keeper> {
    // The keeper comes first: overlays nest only two deep, and its guests need one level.
    let keeper = start_keeper(options, Some(ids))?;
    stead_guests::shield_files(project, &context.env)?;
    Ok(keeper)
}

/// With the password, since some options are refused even to root's token.
fn login(api: &Sandbox) -> Result<Settings> {
    let credentials = Credentials::password(Sandbox::USER, Sandbox::PASSWORD, None)?;
    let mut settings = Settings::new(Endpoint::parse(&api.url())?, credentials);
    settings.tls.insecure = true;
    Ok(settings)
}

/// Without namespaces there is nowhere that a command may safely run.
struct NoHosts;

impl Connector for NoHosts {
    fn host(&self, target: &Target) -> stead_host::Result<Arc<dyn Host>> {
        let summary = format!("this system cannot rehearse commands on {}", target.name);
        Err(stead_host::Error::unreachable(Diagnostic::error(summary)))
    }
}
