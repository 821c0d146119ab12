//! What can be known to fail before anything is changed.

use stead_core::{Diagnostic, Result, lock};
use stead_pve_api::{ErrorKind, Json, Loose, Method, Params, path};

use super::storages::storages_of;
use super::{Cluster, FilePlace, container};
use crate::config::is_cloud_init;
use crate::options::{Shape, family, spec};
use crate::{CLOUD_INIT, Config, Edit, Fault, GuestKind, Operation, Plan, State, Want};

/// What another change of the same plan may be about to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expected {
    Storage,
    Bridge,
    Pool,
    /// Named by its volume id, or by the start of it.
    File,
    /// Named by its name.
    Guest,
}

impl Cluster {
    /// Keeps the checks from failing over something that will be there in time.
    pub fn expect(&self, kind: Expected, name: &str) {
        lock(&self.expected).insert((kind, name.to_owned()));
    }

    pub fn is_expected(&self, kind: Expected, name: &str) -> bool {
        let all = lock(&self.expected);
        all.contains(&(kind, name.to_owned()))
            || kind == Expected::File
                && all.iter().any(|(of, start)| *of == kind && name.starts_with(start))
    }

    /// Says nothing to a login that may not list the pool.
    pub fn check_pool(&self, name: &str) -> Result<()> {
        if self.is_expected(Expected::Pool, name) {
            return Ok(());
        }
        let params = Params::new().with("poolid", name);
        match self.client.request(Method::Get, &path!["pools"], &params) {
            Err(error) if error.says("does not exist") => {
                Err(Diagnostic::error(format!("there is no pool `{name}`")))
            }
            // Those that are there are not asked for again.
            _ => {
                self.expect(Expected::Pool, name);
                Ok(())
            }
        }
    }

    /// Finds the missing nodes, storages and bridges of a plan, and the options that need root.
    pub fn check(&self, state: &State, plan: &Plan) -> Vec<Fault> {
        let mut node = state.node.as_str();
        let mut faults = Vec::new();
        for operation in &plan.operations {
            match operation {
                Operation::Migrate { node: target } => {
                    node = target;
                    if let Err(error) = self.check_migration(&state.config, node, None) {
                        return vec![Fault::new("node", error)];
                    }
                }
                Operation::MoveDisk { slot, storage, format } => {
                    let checked =
                        self.check_storage(state.config.kind, node, storage, format.as_deref());
                    faults.extend(checked.err().map(|error| Fault::of(slot, "storage", error)));
                }
                Operation::ChangePool { to: Some(pool), .. } => {
                    faults.extend(self.check_pool(pool).err().map(|it| Fault::new("pool", it)));
                }
                Operation::Configure(edits) => {
                    faults.extend(
                        edits
                            .iter()
                            .filter_map(|edit| self.check_edit(node, &state.config, edit).err()),
                    );
                }
                _ => {}
            }
        }
        faults.extend(self.check_processors(state, plan, node).err());
        faults
    }

    /// PVE notices only at the start, when a VM that was running has been shut down for it.
    fn check_processors(&self, state: &State, plan: &Plan, node: &str) -> Result<(), Fault> {
        let starts = |it: &Operation| matches!(it, Operation::Start | Operation::Restart { .. });
        if state.config.kind != GuestKind::Vm || !plan.operations.iter().any(starts) {
            return Ok(());
        }
        let count = |option: &str| {
            let text = match plan.edits().filter(|edit| edit.option == option).last() {
                Some(Edit { after: Want::Set(text), .. }) => Some(text.as_str()),
                Some(_) => None,
                None => state.config.raw(option),
            };
            text.and_then(|text| text.parse().ok()).unwrap_or(1_i64)
        };
        let wanted = count("sockets").saturating_mul(count("cores"));
        if wanted == 1 {
            return Ok(());
        }
        // A login without Sys.Audit is not told.
        let all = self.processors.get((), || {
            let list = self.client.get(&path!["nodes"])?;
            let entry = |node: &Json| Some((node["node"].text()?, node["maxcpu"].integer()?));
            Ok(list.items().iter().filter_map(entry).collect())
        });
        match all.ok().and_then(|all| all.get(node).copied()) {
            Some(most) if (1..wanted).contains(&most) => {
                let error = Diagnostic::error(format!(
                    "the VM cannot start with {wanted} processors: the node `{node}` has {most}"
                ));
                Err(Fault::new("cores", error.hint("give it fewer cores or sockets")))
            }
            _ => Ok(()),
        }
    }

    pub fn check_node(&self, node: &str) -> Result<()> {
        let nodes = self.nodes()?;
        match nodes.get(node) {
            Some(true) => Ok(()),
            Some(false) => Err(Diagnostic::error(format!("the node `{node}` is offline"))),
            None => Err(Diagnostic::error(format!("the cluster has no node `{node}`"))
                .hint(format!("its nodes are: {}", listed(nodes.keys())))),
        }
    }

    /// `storage` is where the local volumes go; without it each keeps its storage's name.
    pub(super) fn check_migration(
        &self,
        config: &Config,
        node: &str,
        storage: Option<&str>,
    ) -> Result<()> {
        self.check_node(node)?;
        match storage {
            Some(storage) => self.check_storage(config.kind, node, storage, None),
            None => storages_of(config)
                .try_for_each(|it| self.check_storage(config.kind, node, &it, None)),
        }
    }

    fn check_edit(&self, node: &str, config: &Config, edit: &Edit) -> Result<(), Fault> {
        let option = edit.option.as_str();
        let needs_root = match edit.kind {
            GuestKind::Vm => needs_root(edit),
            GuestKind::Container => container::needs_root(edit, !config.is_on("unprivileged")),
        };
        if needs_root && !self.client.is_root() {
            let error = Diagnostic::error(format!(
                "only root@pam may change `{option}` in this way"
            ))
            .detail("Proxmox VE refuses it to every other user and to all tokens, root's too.")
            .hint(
                "log in as root@pam with its password; for a VM's device, use a resource mapping",
            );
            return Err(Fault::new(option, error));
        }
        let Want::Set(text) = &edit.after else { return Ok(()) };
        let new = |property| {
            let old =
                edit.before.as_ref().and_then(|old| edit.alone(old).property(option, property));
            let new = edit.alone(text).property(option, property);
            new.filter(|new| !new.is_empty() && Some(new) != old.as_ref())
        };
        for property in ["file", "import-from"] {
            if let Some(place) = new(property).and_then(|id| FilePlace::parse(node, &id)) {
                self.check_file(&place).map_err(|error| Fault::of(option, property, error))?;
            }
        }
        match spec(edit.kind, option).map(|spec| spec.shape) {
            Some(Shape::Nic) => new("bridge").map_or(Ok(()), |bridge| {
                self.check_bridge(node, &bridge).map_err(|error| Fault::of(option, "bridge", error))
            }),
            Some(Shape::Drive) if !text.contains("media=cdrom") => {
                let Some(storage) = new("storage") else { return Ok(()) };
                let is_generated = new("file").is_some_and(|file| is_cloud_init(&file));
                self.check_storage(edit.kind, node, &storage, new("format").as_deref()).map_err(
                    |error| {
                        Fault::of(if is_generated { CLOUD_INIT } else { option }, "storage", error)
                    },
                )
            }
            _ => Ok(()),
        }
    }

    /// Only images and CDs are looked for. A disk inside an appliance has no entry of its own.
    pub fn check_file(&self, place: &FilePlace) -> Result<()> {
        let is_missing = || matches!(self.find_file(place), Ok(None));
        if !place.goes_through_api()
            || place.name.contains('/')
            || self.is_expected(Expected::File, &place.id())
            || !is_missing()
        {
            return Ok(());
        }
        self.forget_files();
        if !is_missing() {
            return Ok(());
        }
        let there =
            self.files(&place.node, &place.storage, Some(&place.content)).unwrap_or_default();
        Err(Diagnostic::error(format!("there is no file {place}"))
            .suggest(&place.id(), there.keys().map(String::as_str)))
    }

    /// PVE itself notices a missing bridge only when the VM starts.
    fn check_bridge(&self, node: &str, name: &str) -> Result<()> {
        if self.is_expected(Expected::Bridge, name) {
            return Ok(());
        }
        let fetch = || {
            let params = Params::new().with("type", "any_bridge");
            let list =
                self.client.request(Method::Get, &path!["nodes", node, "network"], &params)?;
            Ok(list.items().iter().filter_map(|bridge| bridge["iface"].text()).collect())
        };
        if self.bridges.get(node.to_owned(), fetch).is_ok_and(|all| all.iter().all(|it| it != name))
        {
            self.bridges.remove(&node.to_owned());
        }
        let bridges = match self.bridges.get(node.to_owned(), fetch) {
            Err(error) if error.kind() == ErrorKind::Forbidden => return Ok(()),
            other => other?,
        };
        if bridges.iter().any(|bridge| bridge == name) {
            return Ok(());
        }
        let missing = Diagnostic::error(format!("the node `{node}` has no bridge `{name}`"))
            .hint(format!("its bridges are: {}", listed(bridges.iter())))
            .hint(format!("it stays hidden without SDN.Use on /sdn/zones/localnetwork/{name}"));
        Err(self.client.explain_missing(missing))
    }
}

fn needs_root(edit: &Edit) -> bool {
    let option = edit.option.as_str();
    let after = if let Want::Set(text) = &edit.after { Some(text) } else { None };
    let mut values = edit.before.iter().chain(after);
    let host = |text: &String| edit.alone(text).property(option, "host");
    match family(option) {
        "args" | "hookscript" | "lock" | "arch" | "affinity" | "hugepages" | "ivshmem" => true,
        "amd-sev" | "intel-tdx" | "keephugepages" => after.is_some(),
        "hostpci" => values.any(|text| host(text).is_some()),
        "usb" => values.any(|text| host(text).is_some_and(|host| host != "spice")),
        "serial" => values.any(|text| text != "socket"),
        _ => after.is_some_and(|text| {
            edit.alone(text).property(option, "import-from").is_some_and(|it| it.starts_with('/'))
        }),
    }
}

pub(super) fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.map(String::as_str).collect();
    if names.is_empty() { "none that this login can see".to_owned() } else { names.join(", ") }
}
