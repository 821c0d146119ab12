//! What the resources of one provider block share, during one plan or one apply.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Env, Slots, lock};
use stead_hcl::Value;
use stead_host::Connector;
use stead_provider::Problems;
use stead_pve::{Cluster, FilePlace, Needs, NewId};
use stead_pve_api::{Client, Clusters, VmId};

use crate::bpg::ssh::Shell;

/// The only ways to clusters and to their nodes' shells. A rehearsal has its own.
#[derive(Clone)]
pub struct Access {
    pub clusters: Clusters,
    pub connector: Arc<dyn Connector>,
}

/// Where a provider runs.
#[derive(Clone)]
pub(crate) struct Surroundings {
    pub(crate) access: Access,
    pub(crate) env: Env,
    /// The root module's folder, at which relative paths start.
    pub(crate) dir: PathBuf,
}

pub(crate) struct Session {
    pub(crate) cluster: Cluster,
    /// The provider's block.
    pub(crate) config: Value,
    pub(crate) surroundings: Surroundings,
    /// How a guest that asks for no VMID gets one.
    pub(crate) new_ids: NewId,
    /// How many changes may run at once.
    pub(crate) parallelism: usize,
    running: Slots,
    unsettled: Mutex<BTreeSet<VmId>>,
    written: Mutex<BTreeSet<FilePlace>>,
    shells: Mutex<BTreeMap<String, Arc<Shell>>>,
}

impl Session {
    /// So that `doctor` can grant what a read was refused for.
    pub(crate) fn noting_refusals<T>(&self, read: Result<T, Problems>) -> Result<T, Problems> {
        read.inspect_err(|Problems(problems)| {
            for problem in problems {
                self.cluster.note(&Needs::named_by(&problem.diagnostic));
            }
        })
    }

    pub(crate) fn new(client: Client, config: &Value, surroundings: &Surroundings) -> Self {
        Self {
            cluster: Cluster::new(client),
            config: config.clone(),
            surroundings: surroundings.clone(),
            new_ids: NewId::Next,
            parallelism: usize::MAX,
            running: Slots::default(),
            unsettled: Mutex::default(),
            written: Mutex::default(),
            shells: Mutex::default(),
        }
    }

    pub(crate) fn client(&self) -> &Client {
        self.cluster.client()
    }

    /// Logs in to the node the first time.
    pub(crate) fn shell(&self, node: &str) -> Result<Arc<Shell>, Diagnostic> {
        let mut shells = lock(&self.shells);
        if !shells.contains_key(node) {
            shells.insert(node.to_owned(), Arc::new(Shell::open(self, node)?));
        }
        Ok(Arc::clone(&shells[node]))
    }

    pub(crate) fn in_turn<T>(&self, change: impl FnOnce() -> T) -> T {
        self.running.with("", self.parallelism, change)
    }

    pub(crate) fn note_written(&self, place: &FilePlace) {
        lock(&self.written).insert(place.clone());
    }

    /// Whether this apply has put a file there.
    pub(crate) fn has_written(&self, place: &FilePlace) -> bool {
        lock(&self.written).contains(place)
    }

    /// Notes that this plan creates or changes the guest, so a clone of it cannot be checked yet.
    pub(crate) fn unsettle(&self, id: VmId) {
        lock(&self.unsettled).insert(id);
    }

    pub(crate) fn is_unsettled(&self, id: VmId) -> bool {
        lock(&self.unsettled).contains(&id)
    }

    /// For the VMID that a new guest asks for. `replaced` is that of the guest it replaces.
    pub(crate) fn check_new_id(&self, id: VmId, replaced: Option<VmId>) -> Result<(), Diagnostic> {
        self.unsettle(id);
        if replaced == Some(id) || self.cluster.is_free(id)? {
            return Ok(());
        }
        let holder = self.cluster.find_by_id(id).ok().flatten();
        let holder = holder.and_then(|guest| self.cluster.observe_as(guest.kind, id).ok()?);
        let holder = holder.map_or_else(|| "another guest".to_owned(), |vm| vm.to_string());
        Err(Diagnostic::error(format!("the VMID {id} is taken by {holder}"))
            .hint("choose another, or leave it out to get a free one")
            .hint("if that guest is this resource, import it, or move it in the state"))
    }
}
