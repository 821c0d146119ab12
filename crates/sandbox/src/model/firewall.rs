//! Firewall configurations. No packet is ever filtered.

use std::collections::BTreeMap;

use super::{Sections, World};
use crate::api::Fields;

/// Whose firewall file it is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Cluster,
    Node(String),
    Guest(u32),
    Vnet(String),
    /// The guest's, as the backup with this data has it.
    Backup(crate::machines::DataId),
}

#[derive(Clone, Default)]
pub(crate) struct Firewall {
    pub(crate) options: Fields,
    pub(crate) rules: Vec<Fields>,
    /// By lower-case name.
    pub(crate) aliases: Sections,
    pub(crate) ipsets: NamedLists,
    pub(crate) groups: NamedLists,
}

/// By lower-case name.
pub(crate) type NamedLists = BTreeMap<String, NamedList>;

/// An IP set with its addresses, or a security group with its rules.
#[derive(Clone, Debug, Default)]
pub(crate) struct NamedList {
    pub(crate) comment: Option<String>,
    pub(crate) entries: Vec<Fields>,
}

impl World {
    pub(crate) fn firewall(&self, level: &Level) -> Firewall {
        self.firewalls.get(level).cloned().unwrap_or_default()
    }

    /// A clone starts with its source's firewall.
    pub(crate) fn copy_firewall(&mut self, from: u32, to: u32) {
        match self.firewalls.get(&Level::Guest(from)).cloned() {
            Some(firewall) => self.firewalls.insert(Level::Guest(to), firewall),
            None => self.firewalls.remove(&Level::Guest(to)),
        };
    }
}
