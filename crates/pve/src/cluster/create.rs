//! Making guests, from nothing or as clones.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use stead_core::{Diagnostic, Result, lock};
use stead_pve_api::{ErrorKind, Loose, Method, Params, Path, VmId, path};

use super::apply::settings;
use super::storages::storages_of;
use super::{Cluster, Job, Vm};
use crate::config::split_volume;
use crate::options::family;
use crate::{Config, Fault, GuestKind, ID_MAP, State, Want, Wanted, plan};

/// Each lost race is another's win, so only a fault of some other kind can use these up.
const RACES: usize = 200;

#[derive(Clone, Debug, Default)]
pub enum NewId {
    /// The cluster's next free one. If another process takes it first, the one after.
    #[default]
    Next,
    Random(RangeInclusive<u32>),
    Fixed(VmId),
}

#[derive(Clone, Debug, Default)]
pub struct Cloning {
    /// Where the clone is to end up. The source may be on any node.
    pub node: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub pool: Option<String>,
    /// By default a template is cloned linked, and any other VM in full.
    pub full: Option<bool>,
    pub storage: Option<String>,
    pub format: Option<String>,
    pub snapshot: Option<String>,
    pub kib_per_second: Option<i64>,
}

impl Cloning {
    /// What the clone will be like, to plan against before it exists.
    pub fn predict(&self, source: &Vm) -> State {
        let mut config = source.state.config.clone();
        config.options.retain(|option, _| {
            !matches!(family(option), "template" | "unused" | "digest" | "parent" | "lock")
        });
        let slots = config.volumes().into_iter().map(|volume| volume.slot);
        let slots: Vec<String> = slots.chain(config.cloud_init_slot().map(str::to_owned)).collect();
        for (storage, slot) in
            self.storage.iter().flat_map(|it| slots.iter().map(move |slot| (it, slot)))
        {
            config.options.entry(slot.clone()).and_modify(|drive| {
                *drive = format!("{storage}:{}", split_volume(drive).1);
            });
        }
        State { node: self.node.clone(), config, running: false, pool: self.pool.clone() }
    }

    fn is_linked(&self, source: &Vm) -> bool {
        !self.full.unwrap_or(!source.state.config.is_template())
    }
}

impl Cluster {
    /// Keeps `id` from being chosen automatically: a guest that asks for it is yet to be made.
    pub fn reserve(&self, id: VmId) {
        lock(&self.shared.claimed).insert(id);
    }

    /// The faults have the option `node`, or `clone` with the property `full` or `storage`.
    pub fn check_clone(&self, source: &Vm, cloning: &Cloning) -> Result<(), Fault> {
        let (config, node) = (&source.state.config, &cloning.node);
        let about = |property| move |error| Fault::of("clone", property, error);
        self.check_node(node).map_err(|error| Fault::new("node", error))?;
        if cloning.is_linked(source) {
            let obstacle = if !config.is_template() {
                Some(format!("{source} is not a template"))
            } else if cloning.storage.is_some() || cloning.format.is_some() {
                Some("it stays on its template's storage, so none can be named".to_owned())
            } else if !self.clones_directly(source, cloning).map_err(about("full"))? {
                Some(format!("{source} is on local storage, which `{node}` cannot reach"))
            } else {
                None
            };
            if let Some(obstacle) = obstacle {
                let error =
                    Diagnostic::error(format!("a linked clone is not possible: {obstacle}"));
                return Err(about("full")(error.hint("make a full clone")));
            }
        }
        match &cloning.storage {
            Some(storage) => {
                self.check_storage(source.kind(), node, storage, cloning.format.as_deref())
            }
            None if *node != source.state.node => self.check_migration(config, node, None),
            None => Ok(()),
        }
        .map_err(about("storage"))
    }

    /// PVE clones to another node only from shared storage onto shared storage.
    fn clones_directly(&self, source: &Vm, cloning: &Cloning) -> Result<bool> {
        if source.state.node == cloning.node {
            return Ok(true);
        }
        let storages = self.storages(&source.state.node)?;
        let mut involved = storages_of(&source.state.config).chain(cloning.storage.clone());
        Ok(involved.all(|name| storages.get(&name).is_some_and(|storage| storage.shared)))
    }

    /// Gives the clone, stopped and on its node. Where PVE cannot clone there, it is migrated.
    pub fn clone_vm(
        &self,
        source: &Vm,
        id: &NewId,
        cloning: &Cloning,
        job: &Job<'_>,
    ) -> Result<Vm> {
        self.check_clone(source, cloning)?;
        let (home, is_direct) = (&source.state.node, self.clones_directly(source, cloning)?);
        let storage = (cloning.storage.as_deref()).filter(|storage| {
            is_direct || self.check_storage(source.kind(), home, storage, None).is_ok()
        });
        let params = Params::new()
            .maybe(source.kind().name_option(), cloning.name.as_ref())
            .maybe("description", cloning.description.as_ref())
            .maybe("pool", cloning.pool.as_ref())
            .maybe("full", cloning.full)
            .maybe("storage", storage)
            .maybe("format", cloning.format.as_ref())
            .maybe("bwlimit", cloning.kib_per_second)
            .maybe("snapname", cloning.snapshot.as_ref())
            .maybe("target", (is_direct && *home != cloning.node).then_some(&cloning.node));
        let busiest =
            storage.map(str::to_owned).or_else(|| storages_of(&source.state.config).next());
        let id = self.shared.on_storage(home, &busiest.unwrap_or_default(), || {
            job.watcher.progress(&format!("cloning {source}"));
            self.make(id, (&source.path().join("clone"), "newid", &params), job)
        })?;
        let mut vm = self.newborn(
            source.kind(),
            id,
            if is_direct { &cloning.node } else { home },
            cloning.pool.clone(),
        )?;
        job.watcher.created(&vm)?;
        if is_direct {
            return Ok(vm);
        }
        self.migrate(&mut vm, &cloning.node, cloning.storage.as_deref(), job)?;
        vm = self.newborn(source.kind(), id, &cloning.node, cloning.pool.clone())?;
        // A migration leaves the volumes on shared storage where they are.
        if let Some(storage) = &cloning.storage {
            for volume in vm.state.config.volumes() {
                if split_volume(&volume.id).0.is_some_and(|current| current != storage) {
                    self.move_disk(&vm, &volume.slot, storage, cloning.format.as_deref(), job)?;
                }
            }
            vm = self.newborn(source.kind(), id, &cloning.node, cloning.pool.clone())?;
        }
        Ok(vm)
    }

    /// Makes the VM with its options and disks. Plan `wanted` against the result to finish it: that
    /// grows imported disks, sets the password and starts it.
    pub fn create_vm(&self, node: &str, id: &NewId, wanted: &Wanted, job: &Job<'_>) -> Result<Vm> {
        let kind = wanted.kind;
        let nothing =
            State { node: node.to_owned(), config: Config::empty(kind), ..State::default() };
        let plan = plan(&nothing, wanted)?;
        // A password that is given here would be stored in clear text; a later write hashes it.
        // The boot order may name a disk that can be imported only afterwards.
        let imports_later = plan.edits().any(|edit| edit.iso_image().is_some());
        let edits = plan.edits().filter(|edit| match edit.option.as_str() {
            "cipassword" | ID_MAP => false,
            "boot" => !imports_later,
            // The pool's rights count for tags only once the guest is in it.
            "tags" => !matches!(wanted.pool, Want::Set(_)),
            _ => edit.iso_image().is_none(),
        });
        let pool = if let Want::Set(pool) = &wanted.pool { Some(pool.clone()) } else { None };
        let params = settings(edits)?.maybe("pool", pool.as_ref());

        let params = wanted.origin.iter().fold(params, |params, origin| origin.add_to(params));
        let storage = plan.edits().find_map(|edit| match &edit.after {
            Want::Set(text) => storages_of(&edit.alone(text)).next(),
            _ => None,
        });
        let id = self.shared.on_storage(node, &storage.unwrap_or_default(), || {
            job.watcher.progress(&format!("creating the {kind}"));
            self.make(id, (&path!["nodes", node, kind.segment()], "vmid", &params), job)
        })?;
        let vm = self.newborn(kind, id, node, pool)?;
        job.watcher.created(&vm)?;
        Ok(vm)
    }

    /// Makes a VM from a backup. `params` has the `archive`, and what is to differ from it.
    pub fn restore_vm(
        &self,
        node: &str,
        id: &NewId,
        params: Params,
        pool: Option<&str>,
        job: &Job<'_>,
    ) -> Result<Vm> {
        job.watcher.progress("restoring the VM");
        let params = params.maybe("pool", pool);
        let id = self.make(id, (&path!["nodes", node, "qemu"], "vmid", &params), job)?;
        self.newborn(GuestKind::Vm, id, node, pool.map(str::to_owned))
    }

    pub(super) fn newborn(
        &self,
        kind: GuestKind,
        id: VmId,
        node: &str,
        pool: Option<String>,
    ) -> Result<Vm> {
        let (node, config) = (node.to_owned(), self.config(kind, node, id)?);
        Ok(Vm { id, state: State { node, config, running: false, pool }, ha_managed: false })
    }

    /// `request` is a path, the name of its parameter for the id, and the other parameters.
    pub(super) fn make(
        &self,
        choice: &NewId,
        request: (&Path, &str, &Params),
        job: &Job<'_>,
    ) -> Result<VmId> {
        let (path, id_name, params) = request;
        let mut lost = BTreeSet::new();
        while lost.len() < RACES {
            self.client.cancel().check()?;
            let id = match choice {
                NewId::Fixed(id) => *id,
                _ => self.claim(choice, &lost)?,
            };
            let params = params.clone().with(id_name, id);
            let made = (job
                .watcher
                .intend(path.node().unwrap_or_default(), id)
                .map_err(Into::into))
            .and_then(|()| self.write((Method::Post, path, &params), job.timeouts.task, job));
            self.forget(id);
            // The id stays claimed, so that the list of guests need not be fetched for each new one.
            let Err(error) = made else { return Ok(id) };
            lock(&self.shared.claimed).remove(&id);
            if error.kind() == ErrorKind::VmIdTaken || self.left_nothing(&error, id) {
                job.watcher.withdraw()?;
            }
            if error.kind() != ErrorKind::VmIdTaken || matches!(choice, NewId::Fixed(_)) {
                return Err(error.into());
            }
            lost.insert(id);
            self.guests.clear();
        }
        Err(Diagnostic::error(format!(
            "others took {RACES} VMIDs in a row before they could be used"
        )))
    }

    fn left_nothing(&self, error: &stead_pve_api::Error, id: VmId) -> bool {
        error.kind() != ErrorKind::OutcomeUnknown && self.is_free(id).unwrap_or(false)
    }

    /// PVE reserves nothing, so the threads of this process at least keep out of each other's way.
    fn claim(&self, choice: &NewId, lost: &BTreeSet<VmId>) -> Result<VmId> {
        self.free_id(choice, |id| !lost.contains(&id) && lock(&self.shared.claimed).insert(id))
    }

    /// The id that a new guest would get now.
    pub fn next_id(&self) -> Result<VmId> {
        self.free_id(&NewId::Next, |_| true)
    }

    fn free_id(&self, choice: &NewId, take: impl Fn(VmId) -> bool) -> Result<VmId> {
        let next = self.client.get(&path!["cluster", "nextid"])?.integer();
        let (next, safeguards) = (VmId::new(next.unwrap_or_default())?, self.client.safeguards());
        let candidates: Box<dyn Iterator<Item = u32>> = match (choice, safeguards.allowed_ids()) {
            (NewId::Random(range), fenced) => {
                let start =
                    if range.is_empty() { *range.start() } else { fastrand::u32(range.clone()) };
                let random = (start..=*range.end()).chain(*range.start()..start);
                Box::new(
                    random
                        .filter(|id| safeguards.allows_id(*id))
                        .chain(fenced.into_iter().flatten()),
                )
            }
            (_, Some(fenced)) => Box::new(fenced),
            (_, None) => Box::new(next.get()..),
        };
        let mut known = None;
        for id in candidates.map_while(|number| VmId::new(number.into()).ok()) {
            if id != next && known.is_none() {
                known = Some(self.guests()?);
            }
            let is_listed = id != next && known.as_ref().is_some_and(|all| all.contains_key(&id));
            if !is_listed && take(id) {
                return Ok(id);
            }
        }
        Err(Diagnostic::error("no VMID is free in the range that is allowed"))
    }
}
