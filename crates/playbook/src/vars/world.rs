//! The inventory, and what tasks have learned about each host.

use std::collections::HashMap;
use std::sync::Arc;

use stead_inventory::Inventory;
use stead_template::{Dict, Value, Vars};

use super::Scope;
use crate::Setup;

#[derive(Clone)]
pub(crate) struct World {
    pub(crate) inventory: Inventory,
    pub(crate) extra_vars: Dict,
    /// The magic variables that `hostvars` has too.
    pub(crate) magic: Dict,
    inject_facts: bool,
    learned: HashMap<String, Learned>,
}

#[derive(Clone, Default)]
pub(super) struct Learned {
    /// `ansible_facts`, and the same facts as variables of their own.
    pub(super) facts: Dict,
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
            inventory,
            extra_vars: setup.options.extra_vars.clone(),
            magic: setup.magic_vars(),
            inject_facts: setup.config.inject_facts,
            learned: HashMap::new(),
        }
    }

    pub(super) fn learned(&self, host: &str) -> Option<&Learned> {
        self.learned.get(host)
    }

    pub(crate) fn has_gathered(&self, host: &str) -> bool {
        let facts = self.learned(host).and_then(|learned| learned.facts.get("ansible_facts"));
        facts.is_some_and(|facts| facts.get("module_setup").is_some())
    }

    pub(crate) fn forget_facts(&mut self, host: &str) {
        self.learned.entry(host.to_owned()).or_default().facts = Dict::new();
    }

    pub(crate) fn update(&mut self, host: &str, update: &Update) {
        let learned = self.learned.entry(host.to_owned()).or_default();
        match update {
            Update::Included(vars) => learned.included.extend(vars),
            Update::Set(vars) => learned.set.extend(vars),
            Update::Facts(new) => {
                let known = learned.facts.remove("ansible_facts");
                let mut facts =
                    known.and_then(|facts| facts.as_dict().cloned()).unwrap_or_default();
                for (name, value) in new {
                    let name = name.to_string();
                    let short = name.strip_prefix("ansible_").filter(|short| *short != "local");
                    facts.insert(short.unwrap_or(&name), value);
                    if self.inject_facts || name == "ansible_local" {
                        learned.facts.insert(name, value);
                    }
                }
                learned.facts.insert("ansible_facts", facts);
            }
        }
    }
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
