//! Everything that talks to the cluster.

mod agent;
mod apply;
mod backups;
mod check;
mod container;
mod create;
mod destroy;
mod files;
mod find;
mod grants;
mod ha;
mod import;
mod power;
mod privileges;
mod shared;
mod storages;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use agent::{Addresses, Interface};
pub use backups::{Backup, is_same_loss};
pub use check::Expected;
pub use container::Origin;
pub use create::{Cloning, NewId};
pub use destroy::Destruction;
pub use files::{Download, FilePlace, StoredFile};
pub use find::{Guest, ListedVm};
pub use grants::Grant;
pub use ha::HaEntry;
pub use privileges::Needs;
use stead_core::{Diagnostic, Result};
use stead_pve_api::{Client, ErrorKind, Json, Method, Params, Path, VmId, path};

use crate::{GuestKind, State};
use shared::{Cache, Shared};
use storages::Storage;

/// How long a lock that somebody else holds is waited for. PVE itself gives up after 10 s.
const LOCK_PATIENCE: Duration = Duration::from_mins(5);

/// One cluster, for one plan, apply or task. It remembers cluster-wide lists, so that many guests
/// cost one request; make a new one where others may have changed the cluster in between.
pub struct Cluster {
    client: Client,
    shared: Arc<Shared>,
    guests: Cache<(), BTreeMap<VmId, Guest>>,
    /// Whether each is online.
    nodes: Cache<(), BTreeMap<String, bool>>,
    processors: Cache<(), BTreeMap<String, i64>>,
    /// By kind and node.
    listed: Cache<(GuestKind, String), BTreeMap<VmId, ListedVm>>,
    /// Guests that have changed since `guests` was fetched.
    stale: Mutex<BTreeSet<VmId>>,
    storages: Cache<String, BTreeMap<String, Storage>>,
    bridges: Cache<String, Vec<String>>,
    sources: Mutex<BTreeMap<VmId, Vm>>,
    /// By kind and name, and by the node that the clone is for.
    named_sources: Mutex<BTreeMap<(GuestKind, String, String), VmId>>,
    /// By node, storage and type of content.
    files: Cache<(String, String, Option<String>), BTreeMap<String, StoredFile>>,
    /// By path; `None` for all paths that have rules.
    permissions: Cache<Option<String>, Json>,
    /// By node and storage.
    backups: Cache<(String, String), Vec<Backup>>,
    ha: Cache<(), Json>,
    version: Cache<(), Json>,
    expected: Mutex<BTreeSet<(Expected, String)>>,
    skips_locks: bool,
}

/// A VM or a container, as it was seen at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vm {
    pub id: VmId,
    pub state: State,
    pub ha_managed: bool,
}

/// The front end's side of a long piece of work. `()` drops everything.
pub trait Watcher {
    fn progress(&self, _message: &str) {}

    fn warn(&self, _warning: Diagnostic) {}

    /// Called before each request to `node` that may create this guest; an error prevents it.
    fn intend(&self, _node: &str, _id: VmId) -> Result<()> {
        Ok(())
    }

    /// The last intention has certainly come to nothing.
    fn withdraw(&self) -> Result<()> {
        Ok(())
    }

    /// The new VM exists, though it is not yet where or as it is wanted.
    fn created(&self, _vm: &Vm) -> Result<()> {
        Ok(())
    }

    /// Runs one of PVE's programs as root, for what the API does not offer.
    fn run_on_node(&self, node: &str, _command: &[&str]) -> Result<()> {
        Err(Diagnostic::error(format!("this needs a shell on {node}, or the login root@pam"))
            .hint("store the image with the content type `import`, which the API can read"))
    }
}

impl Watcher for () {}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub watcher: &'a dyn Watcher,
    pub timeouts: Timeouts,
}

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// For a clone, a create, and work on disks.
    pub task: Duration,
    pub migrate: Duration,
    pub start: Duration,
    /// How long the guest gets to shut itself down before it is stopped by force.
    pub shutdown: Duration,
    pub stop: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let (long, short) = (Duration::from_mins(30), Duration::from_mins(3));
        Self { task: long, migrate: long, start: long, shutdown: short, stop: short }
    }
}

impl Vm {
    pub fn kind(&self) -> GuestKind {
        self.state.config.kind
    }

    pub fn name(&self) -> Option<&str> {
        self.state.config.raw(self.kind().name_option())
    }

    pub fn owns(&self, volume: &str) -> bool {
        VmId::owning(volume) == Some(self.id)
    }

    pub fn path(&self) -> Path {
        path!["nodes", self.state.node, self.kind().segment(), self.id]
    }
}

/// `VM 104 (web) on pve1`
impl fmt::Display for Vm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{} {} ({name}) on {}", self.kind(), self.id, self.state.node),
            None => write!(f, "{} {} on {}", self.kind(), self.id, self.state.node),
        }
    }
}

impl Cluster {
    pub fn new(client: Client) -> Self {
        Self {
            shared: client.shared(),
            client,
            guests: Cache::default(),
            nodes: Cache::default(),
            processors: Cache::default(),
            listed: Cache::default(),
            stale: Mutex::default(),
            files: Cache::default(),
            permissions: Cache::default(),
            backups: Cache::default(),
            ha: Cache::default(),
            version: Cache::default(),
            expected: Mutex::default(),
            skips_locks: false,
            storages: Cache::default(),
            bridges: Cache::default(),
            sources: Mutex::default(),
            named_sources: Mutex::default(),
        }
    }

    /// Whether a VM's options are written even while it is locked, as only root may.
    pub fn skipping_locks(self, skips_locks: bool) -> Self {
        Self { skips_locks, ..self }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// For work on one guest by several resources, each of which would fail on the others' changes.
    pub fn alone_with<T>(&self, id: VmId, work: impl FnOnce() -> T) -> T {
        self.shared.turns.with(&id.to_string(), 1, work)
    }

    /// Sends a write and awaits its task, again and again while a lock is in its way.
    pub fn write(
        &self,
        (method, path, params): (Method, &Path, &Params),
        timeout: Duration,
        job: &Job<'_>,
    ) -> stead_pve_api::Result<()> {
        self.back_up_before(path, params, job)?;
        let started = Instant::now();
        loop {
            match self.client.finish(method, path, params, timeout) {
                Ok(warnings) => {
                    for warning in warnings {
                        job.watcher.warn(Diagnostic::warning(warning));
                    }
                    return Ok(());
                }
                Err(error)
                    if error.kind() == ErrorKind::Busy && started.elapsed() < LOCK_PATIENCE =>
                {
                    job.watcher.progress("waiting for a lock that another task holds");
                    self.client.cancel().sleep(Duration::from_millis(fastrand::u64(200..1000)))?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Asks until there is an answer, ever less often. `None` when the time is up.
    fn poll<T>(
        &self,
        timeout: Duration,
        mut ask: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let started = Instant::now();
        loop {
            let answer = ask()?;
            if answer.is_some() || started.elapsed() >= timeout {
                return Ok(answer);
            }
            let pause =
                (started.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(2));
            self.client.cancel().sleep(pause)?;
        }
    }
}
