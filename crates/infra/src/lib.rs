//! The Terraform engine: configuration, graph, plan, apply and state, as in OpenTofu 1.11.
//!
//! [`Config::load`] decodes the files and [`Inputs::collect`] the variables. [`Store::open`] locks
//! the state. [`Engine::plan`] walks a graph with one node for each block, refreshes each object and
//! asks its provider for a [`Change`]. [`Engine::apply`] walks the same graph with the deletions
//! added in reverse order, and journals each result before anything depends on it.
//!
//! The engine must never print, read the process's environment or change its folder. It must never
//! make a change that is not in the plan, nor overwrite a state that it could not read whole.

mod address;
mod apply;
mod builtin;
mod change;
mod config;
mod describe;
mod eval;
mod event;
mod graph;
mod ignoring;
mod inspect;
mod plan;
mod provision;
mod secrets;
mod state;
mod subject;
mod surroundings;
mod validate;

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use address::{
    InstanceAddr, Key, ModuleAddr, ObjectAddr, ProviderAddr, ProviderSource, ResourceAddr, Target,
    quote,
};
pub use change::{Action, Change, Reason, Side};
pub use config::{
    Ask, Assignment, Config, Early, Encryption, Inputs, ModuleFinder, ModuleRequest, ProviderUse,
    Question, StorageBlocks, has_files,
};
pub use eval::{CheckKind, CheckResult, CheckStatus, CheckedInstance};
pub use event::{Event, Operation, Provisioning};
pub use inspect::Stored;
pub use plan::{Goal, Options, OutputChange, Plan, Tally};
pub use state::{
    BackendSetup, DEFAULT_WORKSPACE, LANGUAGE_VERSION, Location, Locking, Output, Record, State,
    Storage, Store, Workspaces,
};
use stead_backends::Backends;
use stead_core::{Cancel, Env, Events};
use stead_host::Connector;
use stead_provider::Registry;

/// Everything that a run gets from outside.
#[derive(Clone)]
pub struct Engine {
    /// The root module's folder.
    pub dir: PathBuf,
    /// What `path.cwd` gives.
    pub cwd: PathBuf,
    pub workspace: String,
    pub env: Env,
    /// `terraform_data` needs no entry.
    pub providers: Registry,
    pub outside: Outside,
    pub modules: Arc<ModuleFinder>,
    /// How many provider operations may run at once.
    pub parallelism: usize,
    pub cancel: Cancel,
    pub events: Arc<dyn Events<Event>>,
}

/// What provisioners and states are reached through. A rehearsal gives its own.
#[derive(Clone)]
pub struct Outside {
    pub hosts: Arc<dyn Connector>,
    pub backends: Backends,
    /// Set when the state is first used, since it may take a variable that nothing else needs.
    pub encryption: Arc<OnceLock<Encryption>>,
    secrets: secrets::Secrets,
}

impl Outside {
    pub fn new(hosts: Arc<dyn Connector>, backends: Backends) -> Self {
        Self { hosts, backends, encryption: Arc::default(), secrets: secrets::Secrets::default() }
    }
}

/// `path` as seen from `dir`, spelled without needless `./` since messages show it.
pub fn under(dir: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = dir.join(path);
    let clean: PathBuf = joined.components().filter(|part| *part != Component::CurDir).collect();
    if clean.as_os_str().is_empty() { PathBuf::from(".") } else { clean }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
