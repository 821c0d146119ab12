//! Variable precedence.

use std::sync::Arc;

use indexmap::IndexSet;
use stead_template::{Dict, List, Value, Vars, dict};

use super::world::{HostVars, Learned};
use super::{Merging, World};
use crate::keywords::Keywords;
use crate::model::{Play, Role, VarsFile};

const ROLE_LISTS: [&str; 4] =
    ["ansible_play_role_names", "role_names", "ansible_dependent_role_names", "ansible_role_names"];

/// The variables that a play gives all its tasks.
#[derive(Clone, Default)]
pub(crate) struct PlayVars {
    pub(crate) role_defaults: Dict,
    pub(crate) vars: Dict,
    pub(crate) files: Dict,
    pub(crate) role_vars: Dict,
    pub(crate) magic: Dict,
    pub(crate) merging: Merging,
}

impl PlayVars {
    /// Without the `vars_files` whose names depend on the host.
    pub(crate) fn of(play: &Play, merging: Merging) -> Self {
        let mut vars = Self { vars: play.vars.clone(), merging, ..Self::default() };
        for file in &play.vars_files {
            if let VarsFile::Read(read) = file {
                merging.extend(&mut vars.files, read);
            }
        }
        vars.magic.insert("playbook_dir", play.folder.display().to_string());
        vars.magic.extend(ROLE_LISTS.map(|name| (name, List::new())));
        for (role, public) in &play.additions.roles {
            vars.add_role(role, *public);
        }
        vars
    }

    pub(crate) fn add_role(&mut self, role: &Role, public: bool) {
        if public {
            self.merging.extend(&mut self.role_defaults, &role.defaults);
            self.merging.extend(&mut self.role_vars, &role.vars);
        }
        let [own, old_name, dependent, all] = ROLE_LISTS;
        let names = [own, old_name, all].map(|list| (list, &role.name));
        let dependencies =
            role.dependencies.iter().flat_map(|name| [(dependent, name), (all, name)]);
        for (list, name) in names.into_iter().chain(dependencies) {
            let Some(names) = self.magic.get_mut(list).and_then(Value::as_list_mut) else {
                continue;
            };
            if [own, old_name].contains(&list) || !names.contains(&name.into()) {
                names.push(name);
            }
        }
    }
}

/// The variables at one point of a run, as layers that are searched only for the names in use.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Below all layers: the connection settings, as variables.
    pub(crate) implied: Dict,
    /// The weakest first.
    layers: Vec<Dict>,
    /// Above all layers: the loop's item, and what earlier items set.
    pub(crate) local: Dict,
    /// In a loop: the results of the items that are over.
    pub(crate) earlier_items: Option<Vec<Dict>>,
    /// Absent while a playbook is loaded.
    world: Option<Arc<World>>,
    /// What `hostvars[host]` shows, which lacks `hostvars` and `vars` so that it can be listed.
    is_of_host: bool,
}

impl Scope {
    /// Before there are hosts. `strongest` are the extra and magic variables.
    pub(crate) fn at_load(play: &PlayVars, task: &Keywords, strongest: &Dict) -> Self {
        let layers =
            layers(play, task, &Dict::new(), &Learned::default(), [strongest, &Dict::new()]);
        Self { layers, ..Self::default() }
    }

    pub(crate) fn new(
        world: &Arc<World>,
        play: &PlayVars,
        task: &Keywords,
        host: Option<&str>,
    ) -> Self {
        let mut listed = match (host, &task.vars_folders) {
            (Some(host), Some(folders)) => world.inventory.vars_beside(host, folders),
            (Some(host), None) => world.inventory.vars(host),
            (None, _) => Dict::new(),
        };
        if host.is_some_and(|host| world.inventory.is_implicit(host)) {
            let python = world.magic.get("ansible_playbook_python").into();
            listed.entries_mut().entry("ansible_python_interpreter".into()).or_insert(python);
        }
        let learned = host.and_then(|host| world.learned(host)).cloned().unwrap_or_default();
        let layers = layers(play, task, &listed, &learned, [&world.extra_vars, &world.magic]);
        Self { layers, world: Some(Arc::clone(world)), ..Self::default() }
    }

    pub(super) fn of_host(world: &Arc<World>, host: &str) -> Self {
        Self {
            is_of_host: true,
            ..Self::new(world, &PlayVars::default(), &Keywords::default(), Some(host))
        }
    }

    /// A variable that somebody has set.
    pub(crate) fn explicit(&self, name: &str) -> Option<&Value> {
        std::iter::once(&self.local)
            .chain(self.layers.iter().rev())
            .find_map(|layer| layer.get(name))
    }

    /// Like [`Scope::explicit`], with the mappings of all layers merged if that is asked for.
    fn combined(&self, name: &str) -> Option<Value> {
        let merging = self.world.as_ref().map(|world| world.merging).unwrap_or_default();
        if merging == Merging::Replace || self.local.contains_key(name) {
            return self.explicit(name).cloned();
        }
        let values = self.layers.iter().filter_map(|layer| layer.get(name)).cloned();
        values.reduce(|old, new| merging.value(&old, &new))
    }

    pub(crate) fn world(&self) -> Option<&World> {
        self.world.as_deref()
    }
}

fn layers(
    play: &PlayVars,
    task: &Keywords,
    listed: &Dict,
    learned: &Learned,
    top: [&Dict; 2],
) -> Vec<Dict> {
    let role = task.roles.last().map(|role| {
        let mut magic = dict! {
            "role_name" => role.short_name(),
            "ansible_collection_name" => role.collection.as_ref(),
            "ansible_role_name" => &role.name,
            "role_path" => role.path.display().to_string(),
        };
        let parents = || task.roles.iter().rev().skip(1);
        if task.roles.len() > 1 {
            magic.insert(
                "ansible_parent_role_names",
                parents().map(|role| &role.name).collect::<Value>(),
            );
            let paths = parents().map(|role| role.path.display().to_string());
            magic.insert("ansible_parent_role_paths", paths.collect::<Value>());
        }
        magic
    });
    let layers = [
        &play.role_defaults,
        &task.role_defaults,
        listed,
        &learned.facts,
        &play.vars,
        &play.files,
        &play.role_vars,
        &task.role_vars,
        &task.vars,
        &learned.included,
        &learned.set,
        &task.params,
        top[0],
        top[1],
        &play.magic,
    ];
    layers.into_iter().chain(&role).filter(|layer| !layer.is_empty()).cloned().collect()
}

impl Vars for Scope {
    fn get(&self, name: &str) -> Option<Value> {
        match (name, &self.world) {
            ("hostvars", Some(world)) => Some(Value::lazy(Arc::new(HostVars(Arc::clone(world))))),
            ("groups", Some(world)) => Some(world.inventory.groups().clone().into()),
            ("vars", _) => Some(Value::scope(Arc::new(self.clone()))),
            _ => {
                let found = self.combined(name).or_else(|| self.implied.get(name).cloned());
                found.or_else(|| (name == "ansible_facts").then(|| Dict::new().into()))
            }
        }
    }

    fn names(&self) -> Vec<String> {
        let mut names: IndexSet<&str> =
            self.layers.iter().chain([&self.local, &self.implied]).flat_map(Dict::names).collect();
        if self.world.is_some() {
            names.extend(["ansible_facts", "groups"]);
            names.extend((!self.is_of_host).then_some("hostvars"));
        }
        names.into_iter().map(String::from).collect()
    }
}
