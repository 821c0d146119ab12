//! Variable precedence.

use std::sync::Arc;

use indexmap::IndexSet;
use stead_template::{Dict, Value, Vars, dict};

use super::World;
use super::world::{HostVars, Learned};
use crate::keywords::Keywords;
use crate::model::{Play, Role, VarsFile};

/// The variables that a play gives all its tasks.
#[derive(Clone, Default)]
pub(crate) struct PlayVars {
    pub(crate) role_defaults: Dict,
    pub(crate) vars: Dict,
    pub(crate) files: Dict,
    pub(crate) role_vars: Dict,
    pub(crate) magic: Dict,
}

impl PlayVars {
    /// Without the `vars_files` whose names depend on the host.
    pub(crate) fn of(play: &Play) -> Self {
        let mut vars = Self { vars: play.vars.clone(), ..Self::default() };
        for file in &play.vars_files {
            if let VarsFile::Read(read) = file {
                vars.files.extend(read);
            }
        }
        let roles = &play.additions.public_roles;
        for role in roles {
            vars.publish(role);
        }
        let names: Value = roles.iter().map(|role| &role.name).collect();
        vars.magic.insert("playbook_dir", play.folder.display().to_string());
        vars.magic.extend(
            ["role_names", "ansible_role_names", "ansible_play_role_names"]
                .map(|name| (name, &names)),
        );
        vars
    }

    pub(crate) fn publish(&mut self, role: &Role) {
        self.role_defaults.extend(&role.defaults);
        self.role_vars.extend(&role.vars);
    }
}

/// The variables at one point of a run, as layers that are searched and never merged.
#[derive(Clone)]
pub(crate) struct Scope {
    /// Below all layers: the connection settings, as variables.
    pub(crate) implied: Dict,
    /// The weakest first.
    layers: Vec<Dict>,
    /// Above all layers: the loop's item, and what earlier items set.
    pub(crate) local: Dict,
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
        Self { implied: Dict::new(), layers, local: Dict::new(), world: None, is_of_host: false }
    }

    pub(crate) fn new(
        world: &Arc<World>,
        play: &PlayVars,
        task: &Keywords,
        host: Option<&str>,
    ) -> Self {
        let listed = host.map(|host| world.inventory.vars(host)).unwrap_or_default();
        let learned = host.and_then(|host| world.learned(host)).cloned().unwrap_or_default();
        let layers = layers(play, task, &listed, &learned, [&world.extra_vars, &world.magic]);
        Self {
            implied: Dict::new(),
            layers,
            local: Dict::new(),
            world: Some(Arc::clone(world)),
            is_of_host: false,
        }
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
            "role_name" => &role.name,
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
                let found = self.explicit(name).or_else(|| self.implied.get(name)).cloned();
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
