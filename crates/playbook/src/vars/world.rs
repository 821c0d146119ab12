//! The inventory, and what tasks have learned about each host.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use stead_core::Result;
use stead_inventory::Inventory;
use stead_template::{Dict, Value, Vars};

use super::{FactCache, Merging, Scope};
use crate::Setup;

/// The fact by which `gathering = smart` knows that it is done.
pub(crate) const GATHERED: &str = "_ansible_facts_gathered";

#[derive(Clone)]
pub(crate) struct World {
    pub(crate) inventory: Arc<Inventory>,
    pub(crate) extra_vars: Dict,
    /// The magic variables that `hostvars` has too.
    pub(crate) magic: Dict,
    pub(super) merging: Merging,
    inject_facts: bool,
    learned: HashMap<String, Learned>,
    /// The hosts whose facts are newer than the cache.
    unsaved: HashSet<String>,
}

#[derive(Clone, Default)]
pub(super) struct Learned {
    /// `ansible_facts`, and the same facts as variables of their own.
    pub(super) facts: Dict,
    /// The facts under the names that modules gave them.
    reported: Dict,
    pub(super) included: Dict,
    /// By `set_fact` and `register`.
    pub(super) set: Dict,
}

/// Something that a task learned about a host.
#[derive(Clone)]
pub(crate) enum Update {
    /// Named as modules return them: `ansible_os_family`.
    Facts(Dict),
    Included(Dict),
    Set(Dict),
}

impl Update {
    pub(crate) fn vars(&self) -> &Dict {
        let (Self::Facts(vars) | Self::Included(vars) | Self::Set(vars)) = self;
        vars
    }
}

impl World {
    pub(crate) fn new(inventory: Inventory, setup: &Setup) -> Self {
        Self {
            inventory: Arc::new(inventory),
            merging: setup.config.merging,
            unsaved: HashSet::new(),
            extra_vars: setup.options.extra_vars.clone(),
            magic: setup.magic_vars(),
            inject_facts: setup.config.inject_facts,
            learned: HashMap::new(),
        }
    }

    pub(super) fn learned(&self, host: &str) -> Option<&Learned> {
        self.learned.get(host)
    }

    pub(crate) fn inventory_mut(&mut self) -> &mut Inventory {
        Arc::make_mut(&mut self.inventory)
    }

    pub(crate) fn has_gathered(&self, host: &str) -> bool {
        let marks = [GATHERED, "module_setup"];
        self.learned(host)
            .is_some_and(|known| marks.iter().any(|mark| known.reported.contains_key(mark)))
    }

    pub(crate) fn forget_facts(&mut self, host: &str) {
        let learned = self.learned.entry(host.to_owned()).or_default();
        (learned.facts, learned.reported) = Default::default();
        self.unsaved.insert(host.to_owned());
    }

    /// Takes from the cache the facts of the hosts that are new to the run, or else drops them.
    pub(crate) fn recall_facts(&mut self, cache: &FactCache, flush: bool) {
        let inventory = Arc::clone(&self.inventory);
        for host in inventory.host_names().chain(["localhost"]) {
            if self.learned.contains_key(host) {
                continue;
            }
            self.forget_facts(host);
            if !flush {
                cache
                    .read(host)
                    .into_iter()
                    .for_each(|facts| self.update(host, &Update::Facts(facts)));
                self.unsaved.remove(host);
            }
        }
    }

    pub(crate) fn save_facts(&mut self, cache: &FactCache) -> Result<()> {
        self.unsaved.drain().try_for_each(|host| cache.write(&host, &self.learned[&host].reported))
    }

    pub(crate) fn update(&mut self, host: &str, update: &Update) {
        let learned = self.learned.entry(host.to_owned()).or_default();
        match update {
            Update::Included(vars) => self.merging.extend(&mut learned.included, vars),
            Update::Set(vars) => learned.set.extend(vars),
            Update::Facts(new) => {
                self.unsaved.insert(host.to_owned());
                learned.reported.extend(new);
                let known = learned.facts.remove("ansible_facts");
                add_facts(&mut learned.facts, known, new, self.inject_facts);
            }
        }
    }
}

/// Puts `new` into a layer of variables, by their own names and beside the `known` `ansible_facts`.
pub(crate) fn add_facts(layer: &mut Dict, known: Option<Value>, new: &Dict, inject_facts: bool) {
    let mut facts = known.and_then(|facts| facts.as_dict().cloned()).unwrap_or_default();
    for (name, value) in new {
        let name = name.to_string();
        let short = name.strip_prefix("ansible_").filter(|short| *short != "local");
        facts.insert(short.unwrap_or(&name), value);
        if is_injected(&name, inject_facts) {
            layer.insert(name, value);
        }
    }
    layer.insert("ansible_facts", facts);
}

/// Whether a fact is a variable of its own too. A host must not say how or where it is reached.
pub(crate) fn is_injected(name: &str, inject_facts: bool) -> bool {
    const STEERING: [&str; 13] = [
        "async_dir",
        "connection",
        "host",
        "host_key_checking",
        "password",
        "port",
        "private_key_file",
        "remote_tmp",
        "shell_executable",
        "su_pass",
        "sudo_pass",
        "sudo_user",
        "user",
    ];
    let steers = name.strip_prefix("ansible_").is_some_and(|rest| {
        STEERING.contains(&rest)
            || rest.starts_with("become")
            || rest.ends_with("_interpreter")
            || rest.starts_with("ssh_")
                && !(rest.starts_with("ssh_host_key_") && rest.contains("_public"))
    });
    name == "ansible_local" || inject_facts && !steers && !name.starts_with("_ansible")
}

/// The variable `hostvars`.
pub(super) struct HostVars(pub(super) Arc<World>);

impl Vars for HostVars {
    fn get(&self, host: &str) -> Option<Value> {
        let inventory = &self.0.inventory;
        let scope = || Scope::of_host(&self.0, inventory.canonical(host));
        inventory.knows(host).then(|| Value::scope(Arc::new(scope())))
    }

    fn names(&self) -> Vec<String> {
        self.0.inventory.host_names().map(String::from).collect()
    }
}
