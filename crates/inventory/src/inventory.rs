//! The merged hosts and groups, and the variables that they give each host.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use stead_core::Result;
use stead_module::Listing;
use stead_template::{Dict, List, Value};

use crate::settings::{Layer, Place};
use crate::{Settings, VarsFolder};

pub(crate) const PRIORITY: &str = "ansible_group_priority";
pub(crate) const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Clone)]
pub struct Inventory {
    pub(crate) settings: Arc<Settings>,
    pub(crate) listing: Listing,
    /// Beside the sources, in their order.
    pub(crate) folders: Vec<VarsFolder>,
    playbook_folder: VarsFolder,
    /// For each group, the indexes of its hosts and its descendants' hosts.
    pub(crate) members: Vec<IndexSet<usize>>,
    pub(crate) hosts: Vec<Indexed>,
    pub(crate) groups_variable: OnceLock<Dict>,
}

#[derive(Clone, Default)]
pub(crate) struct Indexed {
    /// Indexes of the host's groups and their ancestors but `all`, weakest first.
    pub(crate) groups: Vec<usize>,
    vars: OnceLock<Dict>,
}

impl Default for Inventory {
    fn default() -> Self {
        let mut listing = Listing::default();
        listing.add_child("all", "ungrouped");
        Self {
            settings: Arc::default(),
            listing,
            folders: Vec::new(),
            playbook_folder: VarsFolder::default(),
            members: vec![IndexSet::new(); 2],
            hosts: Vec::new(),
            groups_variable: OnceLock::new(),
        }
    }
}

impl Inventory {
    /// Adds hosts, groups and variables. Variables that are there already are replaced.
    pub fn extend(&mut self, listings: impl IntoIterator<Item = Listing>) -> Result<()> {
        for listing in listings {
            self.merge(listing, &Dict::new());
        }
        self.index()
    }

    /// Puts the variables beside a playbook over those beside the sources.
    pub fn set_playbook_folder(&mut self, folder: VarsFolder) -> Result<()> {
        self.playbook_folder = folder;
        self.index()
    }

    pub fn host_names(&self) -> impl Iterator<Item = &str> {
        self.listing.hosts.keys().map(String::as_str)
    }

    /// Whether `name` is listed, or means this machine.
    pub fn knows(&self, name: &str) -> bool {
        self.listing.hosts.contains_key(name) || LOCAL_NAMES.contains(&name)
    }

    /// Whether `name` means this machine, and no source lists it.
    pub fn is_implicit(&self, name: &str) -> bool {
        LOCAL_NAMES.contains(&name) && !self.listing.hosts.contains_key(name)
    }

    pub fn is_in_group(&self, host: &str, group: &str) -> bool {
        self.listing.groups.get(group).is_some_and(|group| group.hosts.contains(host))
    }

    pub(crate) fn has_group(&self, name: &str) -> bool {
        self.listing.groups.contains_key(name)
    }

    /// The listed host that a name of this machine stands for, or else `name` itself.
    pub fn canonical<'a>(&'a self, name: &'a str) -> &'a str {
        if self.listing.hosts.contains_key(name) || !LOCAL_NAMES.contains(&name) {
            return name;
        }
        LOCAL_NAMES
            .into_iter()
            .find(|local| self.listing.hosts.contains_key(*local))
            .unwrap_or(name)
    }

    /// The value of the variable `groups`.
    pub fn groups(&self) -> &Dict {
        self.groups_variable.get_or_init(|| {
            let names: Vec<Value> = self.host_names().map(Value::from).collect();
            let list =
                |members: &IndexSet<usize>| members.iter().map(|at| &names[*at]).collect::<List>();
            self.listing.groups.keys().zip(self.members.iter().map(list)).collect()
        })
    }

    /// All that the inventory says of a host. One that is not listed gets what `all` has.
    pub fn vars(&self, host: &str) -> Dict {
        let vars = || self.vars_beside(host, self.usual_folder());
        match self.listing.hosts.get_index_of(host) {
            Some(index) => self.hosts[index].vars.get_or_init(vars).clone(),
            None => vars(),
        }
    }

    /// Like [`Inventory::vars`], with `folders` in the place of the playbook's.
    pub fn vars_beside(&self, host: &str, folders: &[VarsFolder]) -> Dict {
        self.layer_vars(host, &self.settings.precedence, Some(folders))
    }

    fn usual_folder(&self) -> &[VarsFolder] {
        std::slice::from_ref(&self.playbook_folder)
    }

    /// With no `beside`, no folder counts, not even those of the sources.
    pub(crate) fn layer_vars(
        &self,
        host: &str,
        layers: &[Layer],
        beside: Option<&[VarsFolder]>,
    ) -> Dict {
        let index = self.listing.hosts.get_index_of(host);
        let groups = index.into_iter().flat_map(|index| &self.hosts[index].groups);
        let mut names: Vec<&str> =
            groups.filter_map(|at| Some(self.listing.groups.get_index(*at)?.0.as_str())).collect();
        let mut vars = Dict::new();
        for Layer { is_all, place } in layers {
            if beside.is_some() || *place == Place::InSources {
                self.add_group_vars(
                    &mut vars,
                    if *is_all { &["all"] } else { &names },
                    *place,
                    beside.unwrap_or_default(),
                );
            }
        }
        vars.remove(PRIORITY);
        self.add_own_vars(&mut vars, host, beside);
        names.sort_unstable();
        let is_address = host.parse::<std::net::IpAddr>().is_ok();
        let short = host.split('.').next().filter(|_| !is_address).unwrap_or(host);
        vars.with("inventory_hostname", host)
            .with("inventory_hostname_short", short)
            .with("group_names", names)
    }

    /// A host's variables without those of its groups.
    pub(crate) fn own_vars(&self, host: &str) -> Dict {
        let mut vars = Dict::new();
        self.add_own_vars(&mut vars, host, Some(self.usual_folder()));
        vars
    }

    /// A group's variables without those of its parents.
    pub(crate) fn group_vars(&self, group: &str) -> Dict {
        let mut vars = Dict::new();
        for place in [Place::InSources, Place::BesideSources, Place::BesidePlaybook] {
            self.add_group_vars(&mut vars, &[group], place, self.usual_folder());
        }
        vars
    }

    fn add_group_vars(
        &self,
        vars: &mut Dict,
        groups: &[&str],
        place: Place,
        beside: &[VarsFolder],
    ) {
        let mut add = |more| self.settings.overlay(vars, more);
        let folders = match place {
            Place::InSources => {
                return groups.iter().for_each(|it| add(&self.listing.groups[*it].vars));
            }
            Place::BesideSources => &self.folders[..],
            Place::BesidePlaybook => beside,
        };
        for folder in folders {
            groups.iter().filter_map(|name| filed(&folder.groups, name)).for_each(&mut add);
        }
    }

    fn add_own_vars(&self, vars: &mut Dict, host: &str, beside: Option<&[VarsFolder]>) {
        match self.listing.hosts.get(host) {
            Some(own) => self.settings.overlay(vars, own),
            None => {
                vars.extend(LOCAL_NAMES.contains(&host).then_some(("ansible_connection", "local")));
            }
        }
        let folders = beside.into_iter().flat_map(|beside| self.folders.iter().chain(beside));
        for more in folders.filter_map(|folder| filed(&folder.hosts, host)) {
            self.settings.overlay(vars, more);
        }
    }

    /// `origin` goes to the hosts that are new. [`Inventory::index`] must follow.
    pub(crate) fn merge(&mut self, listing: Listing, origin: &Dict) {
        let settings = &self.settings;
        for (name, vars) in listing.hosts {
            settings
                .overlay(self.listing.hosts.entry(name).or_insert_with(|| origin.clone()), &vars);
        }
        let safe = |name: String| {
            if settings.safe_group_names { Listing::safe_group_name(&name) } else { name }
        };
        for (name, new) in listing.groups {
            let group = self.listing.groups.entry(safe(name)).or_default();
            group.hosts.extend(new.hosts);
            group.children.extend(new.children.into_iter().map(safe));
            settings.overlay(&mut group.vars, &new.vars);
        }
    }

    pub(crate) fn check_folders(&self) -> Result<()> {
        let folders = self.folders.iter().chain([&self.playbook_folder]);
        let used = folders.flat_map(|folder| {
            let groups = folder.groups.iter().filter(|(name, _)| self.has_group(name));
            groups.chain(folder.hosts.iter().filter(|(name, _)| self.knows(name)))
        });
        let broken = used.filter_map(|(name, vars)| Some((name, vars.as_ref().err()?)));
        broken.min_by_key(|(name, _)| *name).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}

fn filed<'a>(files: &'a HashMap<String, Result<Dict>>, name: &str) -> Option<&'a Dict> {
    files.get(name)?.as_ref().ok()
}
