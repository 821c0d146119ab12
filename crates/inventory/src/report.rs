//! The inventory in the shapes that `ansible-inventory` gives.

use indexmap::IndexSet;
use stead_core::{Diagnostic, Result};
use stead_template::{Dict, dict};

use crate::Inventory;

const DERIVED: [&str; 5] = [
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "inventory_file",
    "inventory_dir",
];

impl Inventory {
    /// A host's variables, without those that every host has.
    pub fn describe_host(&self, host: &str, extra_vars: &Dict) -> Dict {
        let mut vars = self.vars(host);
        vars.extend(extra_vars);
        for name in DERIVED {
            vars.remove(name);
        }
        vars
    }

    /// Every group that is not empty, and under `_meta` the variables of the hosts in `shown`.
    pub fn describe(&self, shown: &IndexSet<String>, extra_vars: &Dict) -> Dict {
        let described = shown.iter().map(|host| (host, self.describe_host(host, extra_vars)));
        let hostvars: Dict = described.filter(|(_, vars)| !vars.is_empty()).collect();
        let mut all =
            dict! { "_meta" => dict! { "hostvars" => hostvars, "profile" => "inventory_legacy" } };
        for (name, group) in &self.listing.groups {
            let hosts = group.hosts.iter().filter(|host| name != "all" && shown.contains(*host));
            let parts: [(_, Vec<_>); 2] =
                [("hosts", hosts.collect()), ("children", group.children.iter().collect())];
            let parts: Dict = parts.into_iter().filter(|(_, names)| !names.is_empty()).collect();
            all.extend((!parts.is_empty()).then_some((name, parts)));
        }
        all
    }

    /// The tree below `group`, a line for each group and host.
    pub fn graph(&self, group: &str, shown: &IndexSet<String>) -> Result<Vec<String>> {
        if !self.has_group(group) {
            return Err(Diagnostic::error(format!("the inventory has no group `{group}`"))
                .suggest(group, self.listing.groups.keys().map(String::as_str)));
        }
        let line = |depth: usize, text: &str| match depth {
            0 => text.to_owned(),
            _ => format!("{}--{text}", "  |".repeat(depth)),
        };
        let mut lines = Vec::new();
        let mut pending = vec![(0, group, true)];
        while let Some((depth, name, is_group)) = pending.pop() {
            if !is_group {
                lines.push(line(depth, name));
                continue;
            }
            lines.push(line(depth, &format!("@{name}:")));
            let group = &self.listing.groups[name];
            let hosts = group.hosts.iter().filter(|host| name != "all" && shown.contains(*host));
            pending.extend(hosts.rev().map(|host| (depth + 1, host.as_str(), false)));
            pending
                .extend(group.children.iter().rev().map(|child| (depth + 1, child.as_str(), true)));
        }
        Ok(lines)
    }
}
