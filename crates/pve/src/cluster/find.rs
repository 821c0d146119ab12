//! Finding guests. `/cluster/resources` knows at once which guests exist and where, but their
//! names, status and template flag lag by ten seconds; those come from the nodes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use stead_core::{Diagnostic, Result, lock, parallel_map};
use stead_pve_api::{ErrorKind, Json, Loose, Method, Params, VmId, list_items, path};

use super::{Cluster, Job, Vm};
use crate::{Config, GuestKind, State};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guest {
    pub id: VmId,
    pub kind: GuestKind,
    pub node: String,
    pub pool: Option<String>,
    ha_managed: bool,
    /// May be missing, or that of an earlier guest with this id.
    cached_name: Option<String>,
}

/// A guest as its node lists it, with no lag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedVm {
    pub name: Option<String>,
    pub status: String,
    pub is_template: bool,
    pub tags: Vec<String>,
}

impl Cluster {
    /// `None` only if no guest has the id. One that this login may not see is an error.
    pub fn find_by_id(&self, id: VmId) -> Result<Option<Guest>> {
        {
            let mut stale = lock(&self.stale);
            if stale.contains(&id) {
                self.guests.clear();
                stale.clear();
            }
        }
        // The list may be older than the guest, or the guest may go between the two questions.
        for _ in 0..3 {
            if let Some(guest) = self.guests()?.get(&id) {
                return Ok(Some(guest.clone()));
            }
            if self.is_free(id)? {
                return Ok(None);
            }
            self.guests.clear();
        }
        self.note(&super::Needs::to_see(Some(id)));
        let identity = self.client.identity();
        let hidden =
            Diagnostic::error(format!("guest {id} exists, but `{identity}` may not see it"))
                .hint(format!("grant VM.Audit on /vms/{id}"));
        Err(self.client.explain_missing(hidden))
    }

    /// The guests and templates of that name, by id: names are not unique.
    pub fn find_by_name(&self, kind: GuestKind, name: &str) -> Result<Vec<Guest>> {
        self.guests.clear();
        let (guests, nodes) = (self.guests()?, self.nodes()?);
        let mut by_node: BTreeMap<&str, Vec<&Guest>> = BTreeMap::new();
        for guest in guests.values().filter(|guest| guest.kind == kind) {
            by_node.entry(&guest.node).or_default().push(guest);
        }
        let search = |(node, mut guests): (&str, Vec<&Guest>)| -> Result<Vec<Guest>> {
            let is_online = nodes.get(node) != Some(&false);
            match is_online.then(|| self.client.get(&path!["nodes", node, kind.segment()])) {
                Some(Ok(live)) => {
                    let named =
                        live.items().iter().filter(|vm| vm["name"].text().as_deref() == Some(name));
                    let ids: Vec<VmId> = named.filter_map(VmId::of_entry).collect();
                    guests.retain(|guest| ids.contains(&guest.id));
                }
                Some(Err(error)) if error.kind() != ErrorKind::Unreachable => {
                    return Err(error.into());
                }
                // Nothing changes on a node that is down, so its last known names will do.
                _ => guests.retain(|guest| guest.cached_name.as_deref() == Some(name)),
            }
            Ok(guests.into_iter().cloned().collect())
        };
        let found: Result<Vec<_>> = parallel_map(by_node, 8, search).into_iter().collect();
        let mut found = found?.concat();
        found.sort_by_key(|guest| guest.id);
        Ok(found)
    }

    /// The VM as it is now, on whichever node. A container with that id is an error.
    pub fn observe(&self, id: VmId) -> Result<Option<Vm>> {
        self.observe_as(GuestKind::Vm, id)
    }

    /// A guest of the other kind is an error.
    pub fn observe_as(&self, kind: GuestKind, id: VmId) -> Result<Option<Vm>> {
        self.observe_with(kind, id, |guest| self.is_running(kind, &guest.node, id))
    }

    /// Like [`Cluster::observe_as`] in one request, for reading many guests while none is changed.
    pub fn survey(&self, kind: GuestKind, id: VmId) -> Result<Option<Vm>> {
        self.observe_with(kind, id, |Guest { node, .. }| {
            let listed = self.listed_on(kind, node)?.get(&id).map(|vm| vm.status == "running");
            listed.map_or_else(|| self.is_running(kind, node, id), Ok)
        })
    }

    /// One request serves all that ask.
    pub fn listed_on(
        &self,
        kind: GuestKind,
        node: &str,
    ) -> stead_pve_api::Result<Arc<BTreeMap<VmId, ListedVm>>> {
        let entry = |vm: &Json| {
            let tags = vm["tags"].text().unwrap_or_default();

            let listed = ListedVm {
                name: vm["name"].text(),
                status: vm["status"].text().unwrap_or_default(),
                is_template: vm["template"].flag() == Some(true),
                tags: list_items(&tags).map(str::to_owned).collect(),
            };
            Some((VmId::of_entry(vm)?, listed))
        };
        self.listed.get((kind, node.to_owned()), || {
            let list = self.client.get(&path!["nodes", node, kind.segment()])?;
            Ok(list.items().iter().filter_map(entry).collect())
        })
    }

    /// The guest of that name to clone: a template before any other, and then one on `node`.
    pub fn find_source(&self, kind: GuestKind, name: &str, node: &str) -> Result<Option<VmId>> {
        let key = (kind, name.to_owned(), node.to_owned());
        let mut known = lock(&self.named_sources);
        if let Some(id) = known.get(&key) {
            return Ok(Some(*id));
        }
        let mut found = Vec::new();
        for guest in self.find_by_name(kind, name)? {
            let is_template = self.observe_source(kind, guest.id).ok().flatten();
            let is_template = is_template.is_some_and(|vm| vm.state.config.is_template());
            found.push((!is_template, guest.node != node, guest.id));
        }
        let best = found.into_iter().min().map(|(.., id)| id);
        known.extend(best.map(|id| (key, id)));
        Ok(best)
    }

    /// Like [`Cluster::observe`], but remembered: for the source of many clones.
    pub fn observe_source(&self, kind: GuestKind, id: VmId) -> Result<Option<Vm>> {
        let mut sources = lock(&self.sources);
        if sources.get(&id).is_none_or(|known| known.kind() != kind) {
            sources.extend(self.observe_as(kind, id)?.map(|vm| (id, vm)));
        }
        Ok(sources.get(&id).cloned())
    }

    /// Like [`Cluster::observe`], after waiting for a clone, create or migration of it to end.
    pub fn observe_settled(&self, kind: GuestKind, id: VmId, job: &Job<'_>) -> Result<Option<Vm>> {
        let lock_of = |vm: &Vm| {
            let lock = vm.state.config.raw("lock");
            lock.filter(|lock| matches!(*lock, "clone" | "create" | "migrate")).map(str::to_owned)
        };
        let settled = self.poll(job.timeouts.task, || {
            let vm = self.observe_as(kind, id)?;
            let Some(lock) = vm.as_ref().and_then(lock_of) else { return Ok(Some(vm)) };
            job.watcher.progress(&format!("waiting for {kind} {id}, which is locked ({lock})"));
            Ok(None)
        })?;
        settled.ok_or_else(|| {
            Diagnostic::error(format!("{kind} {id} is still locked")).hint(format!(
                "if no task is working on it, run `{} unlock {id}` on its node",
                kind.tool()
            ))
        })
    }

    /// Waits while a create or clone that this login started on `node` may yet take the id.
    pub fn await_creation(&self, node: &str, id: VmId, job: &Job<'_>) -> Result<()> {
        let creations = || -> Result<Vec<String>> {
            let (path, active) =
                (path!["nodes", node, "tasks"], Params::new().with("source", "active"));
            let list = self.client.request(Method::Get, &path, &active)?;
            let user = self.client.identity().split('!').next().unwrap_or_default();
            let creates = |task: &&Json| {
                ["qmclone", "qmcreate", "vzclone", "vzcreate", "vzrestore"]
                    .iter()
                    .any(|it| task["type"] == *it)
                    && task["user"].as_str().is_some_and(|theirs| theirs.starts_with(user))
            };
            Ok(list.items().iter().filter(creates).filter_map(|task| task["upid"].text()).collect())
        };
        let mut suspects = creations()?;
        // A task takes its id as soon as it has its locks, or fails within their timeouts.
        self.poll(Duration::from_mins(1), || {
            if suspects.is_empty() || !self.is_free(id)? {
                return Ok(Some(()));
            }
            job.watcher.progress(&format!("waiting for an earlier attempt to create guest {id}"));
            let active = creations()?;
            suspects.retain(|task| active.contains(task));
            Ok(None)
        })?;
        Ok(())
    }

    fn observe_with(
        &self,
        kind: GuestKind,
        id: VmId,
        is_running: impl Fn(&Guest) -> stead_pve_api::Result<bool>,
    ) -> Result<Option<Vm>> {
        let found = self.poll(Duration::from_secs(5), || {
            let Some(guest) = self.find_by_id(id)? else { return Ok(Some(None)) };
            if guest.kind != kind {
                return Err(Diagnostic::error(format!(
                    "guest {id} is a {}, not a {kind}",
                    guest.kind
                )));
            }
            match is_running(&guest).and_then(|running| self.read(guest, running)) {
                Ok(vm) => Ok(Some(Some(vm))),
                // The same text means deleted and migrated.
                Err(error) if error.kind() == ErrorKind::NoSuchGuest => {
                    self.guests.clear();
                    Ok(None)
                }
                Err(error) => {
                    Err(Diagnostic::from(error).context(format!("cannot read {kind} {id}")))
                }
            }
        })?;
        found.ok_or_else(|| {
            Diagnostic::error(format!("{kind} {id} is not on the node that lists it"))
        })
    }

    fn read(&self, guest: Guest, running: bool) -> stead_pve_api::Result<Vm> {
        let Guest { id, kind, node, pool, ha_managed, .. } = guest;
        let config = self.config(kind, &node, id)?;
        Ok(Vm { id, state: State { node, config, running, pool }, ha_managed })
    }

    pub(super) fn config(
        &self,
        kind: GuestKind,
        node: &str,
        id: VmId,
    ) -> stead_pve_api::Result<Config> {
        Ok(Config::from_json(
            kind,
            &self.client.get(&path!["nodes", node, kind.segment(), id, "config"])?,
        ))
    }

    pub(super) fn is_running(
        &self,
        kind: GuestKind,
        node: &str,
        id: VmId,
    ) -> stead_pve_api::Result<bool> {
        let status =
            self.client.get(&path!["nodes", node, kind.segment(), id, "status", "current"])?;
        Ok(status["status"] == "running")
    }

    pub fn is_free(&self, id: VmId) -> Result<bool> {
        self.client.is_free(id)
    }

    /// All that the login may see, by id.
    pub fn all_guests(&self) -> Result<Vec<Guest>> {
        Ok(self.guests()?.values().cloned().collect())
    }

    pub(super) fn guests(&self) -> stead_pve_api::Result<Arc<BTreeMap<VmId, Guest>>> {
        self.guests.get((), || {
            let params = Params::new().with("type", "vm");
            let list = self.client.request(Method::Get, &path!["cluster", "resources"], &params)?;
            let guest = |entry: &Json| {
                Some(Guest {
                    id: VmId::of_entry(entry)?,
                    kind: if entry["type"] == "qemu" {
                        GuestKind::Vm
                    } else {
                        GuestKind::Container
                    },
                    node: entry["node"].text()?,
                    pool: entry["pool"].text(),
                    ha_managed: entry["hastate"].text().is_some(),
                    cached_name: entry["name"].text(),
                })
            };
            Ok(list.items().iter().filter_map(guest).map(|guest| (guest.id, guest)).collect())
        })
    }

    /// Whether each is online.
    pub fn nodes(&self) -> stead_pve_api::Result<Arc<BTreeMap<String, bool>>> {
        self.nodes.get((), || {
            let list = self.client.get(&path!["nodes"])?;
            let node = |entry: &Json| Some((entry["node"].text()?, entry["status"] != "offline"));
            Ok(list.items().iter().filter_map(node).collect())
        })
    }
}
