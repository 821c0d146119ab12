//! A sandbox that this process cannot reach past.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use stead_backends::Backends;
use stead_core::{Diagnostic, Result};
use stead_guests::{Ids, Keeper};
use stead_host::{Connector, Host, SystemConnector, Target};
use stead_infra::State;
use stead_utility::Reach;
use tempfile::TempDir;

use super::Options;
use super::connector::{GuestConnector, Others};
use super::session::{Session, start_keeper};
use crate::context::Context;
use crate::tofu::Root;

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
    pub(crate) fn start(
        options: &Options,
        project: &Path,
        root: Option<&Path>,
        outside: &Context,
    ) -> Result<Self> {
        let state = root.filter(|_| options.from.is_some()).map(pull_state).transpose()?.flatten();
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
        context.clusters = session.clusters(outside)?;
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
        let rehearsal = Self { context, guests, state_dir, _session: session };
        if let Some((root, state)) = root.zip(state) {
            let path = rehearsal.state_path();
            Root::at(root)
                .with(Some(&path), true, false)
                .replace_state(state, &rehearsal.context)?;
        }
        Ok(rehearsal)
    }

    /// A state file of its own, which starts out missing unless the sandbox is a twin.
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

/// By another process, since a remote backend's client would start threads in this one.
fn pull_state(root: &Path) -> Result<Option<State>> {
    let mut chdir = std::ffi::OsString::from("-chdir=");
    chdir.push(root);
    let pull = std::env::current_exe().and_then(|program| {
        Command::new(program)
            .arg0("stead")
            .arg(chdir)
            .args(["state", "pull"])
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output()
    });
    match pull.map_err(|error| Diagnostic::io("read the state of", root, &error))? {
        ended if !ended.status.success() => {
            Err(Diagnostic::error("cannot copy the state for the rehearsal"))
        }
        ended if ended.stdout.is_empty() => Ok(None),
        ended => State::from_json(&String::from_utf8_lossy(&ended.stdout)).map(Some),
    }
}

/// Without namespaces there is nowhere that a command may safely run.
struct NoHosts;

impl Connector for NoHosts {
    fn host(&self, target: &Target) -> stead_host::Result<Arc<dyn Host>> {
        let summary = format!("this system cannot rehearse commands on {}", target.name);
        Err(stead_host::Error::unreachable(Diagnostic::error(summary)))
    }
}
