//! The inventory in the shapes that `ansible-inventory` gives.

use std::collections::HashSet;

use indexmap::IndexSet;
use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value, dict};

use crate::Inventory;
use crate::inventory::PRIORITY;

/// A group is drawn once for each way that leads to it.
const MOST_LINES: usize = 2_000_000;

const DERIVED: [&str; 5] = [
    "inventory_hostname",
    "inventory_hostname_short",
    "group_names",
    "inventory_file",
    "inventory_dir",
];

pub struct Report<'a> {
    pub inventory: &'a Inventory,
    /// The hosts within `--limit`.
    pub shown: &'a IndexSet<String>,
    pub extra_vars: &'a Dict,
    /// Groups keep their variables, and hosts have only their own.
    pub export: bool,
}

/// In the nested forms, a host's variables and a group's content stand only where it is first met.
#[derive(Default)]
struct Seen<'a> {
    hosts: HashSet<&'a str>,
    groups: HashSet<&'a str>,
}

impl<'a> Report<'a> {
    /// A host's variables, without those that every host has.
    pub fn host(&self, host: &str) -> Dict {
        let inventory = self.inventory;
        let mut vars = if self.export { inventory.own_vars(host) } else { inventory.vars(host) };
        if !self.export {
            inventory.settings.overlay(&mut vars, self.extra_vars);
        }
        vars.entries_mut()
            .retain(|name, _| !name.as_str().is_some_and(|name| DERIVED.contains(&name)));
        vars
    }

    fn group_vars(&self, group: &str) -> Dict {
        let mut vars = self.inventory.group_vars(group);
        let priority = vars.remove(PRIORITY).and_then(|it| it.to_string().parse::<i64>().ok());
        vars.extend(priority.filter(|priority| *priority != 1).map(|it| (PRIORITY, it)));
        vars
    }

    fn children(&self, group: &str) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.inventory.listing.groups[group].children.iter().map(String::as_str)
    }

    fn hosts(&self, group: &str) -> Vec<&'a str> {
        let hosts = self.inventory.listing.groups[group].hosts.iter();
        hosts
            .filter(|host| group != "all" && self.shown.contains(*host))
            .map(String::as_str)
            .collect()
    }

    /// `None` for a group with nothing in it.
    fn group(&self, name: &str, children: Value, hosts: Value) -> Option<Dict> {
        let vars = self.export.then(|| self.group_vars(name));
        let parts = [("children", children), ("hosts", hosts), ("vars", vars.into())];
        Some(parts.into_iter().filter(|(_, part)| part.is_truthy()).collect::<Dict>())
            .filter(|parts| !parts.is_empty())
    }

    fn hosts_with_vars(&self, group: &str, seen: &mut Seen<'a>) -> Value {
        let entry =
            |host| (host, if seen.hosts.insert(host) { self.host(host) } else { Dict::new() });
        Value::Dict(self.hosts(group).into_iter().map(entry).collect())
    }

    /// As an inventory script would print it.
    pub fn for_json(&self) -> Dict {
        let described = self.shown.iter().map(|host| (host, Value::from(self.host(host)).tagged()));
        let hostvars: Dict = described.filter(|(_, vars)| vars.is_truthy()).collect();
        let mut all =
            dict! { "_meta" => dict! { "hostvars" => hostvars, "profile" => "inventory_legacy" } };
        for name in self.inventory.listing.groups.keys() {
            let Some(mut group) =
                self.group(name, self.children(name).collect(), self.hosts(name).into())
            else {
                continue;
            };
            if let Some(vars) = group.get_mut("vars") {
                *vars = vars.tagged();
            }
            all.insert(name, group);
        }
        all
    }

    pub fn for_yaml(&self) -> Dict {
        self.nested("all", &mut Seen::default()).map(|all| ("all", all)).into_iter().collect()
    }

    fn nested(&self, name: &str, seen: &mut Seen<'a>) -> Option<Dict> {
        let mut children = Dict::new();
        for child in self.children(name) {
            let body = if seen.groups.insert(child) {
                self.nested(child, seen)
            } else {
                Some(Dict::new())
            };
            children.extend(body.map(|body| (child, body)));
        }
        self.group(name, children.into(), self.hosts_with_vars(name, seen))
    }

    pub fn for_toml(&self) -> Dict {
        let (mut all, mut seen, mut pending) = (Dict::new(), Seen::default(), vec!["all"]);
        while let Some(name) = pending.pop() {
            if seen.groups.insert(name) {
                let children = self.children(name).filter(|_| name != "all").collect();
                let group = self.group(name, children, self.hosts_with_vars(name, &mut seen));
                all.extend(group.map(|group| (name, group)));
                pending.extend(self.children(name).rev());
            }
        }
        all
    }

    /// The tree below `group`, a line for each group and host, and with `vars` for each variable.
    pub fn graph(
        &self,
        group: &str,
        vars: Option<&dyn Fn(&Value) -> String>,
    ) -> Result<Vec<String>> {
        let groups = &self.inventory.listing.groups;
        if !groups.contains_key(group) {
            return Err(Diagnostic::error(format!("the inventory has no group `{group}`"))
                .suggest(group, groups.keys().map(String::as_str)));
        }
        let mut lines = Vec::new();
        self.draw(group, 0, vars, &mut lines);
        if lines.len() > MOST_LINES {
            let summary = format!("the graph has more than {MOST_LINES} lines");
            return Err(Diagnostic::error(summary).hint("name a smaller group, or use `--list`"));
        }
        Ok(lines)
    }

    fn draw(
        &self,
        group: &str,
        depth: usize,
        show: Option<&dyn Fn(&Value) -> String>,
        lines: &mut Vec<String>,
    ) {
        if lines.len() > MOST_LINES {
            return;
        }
        let line = |depth: usize, text: &str| match depth {
            0 => text.to_owned(),
            _ => format!("{}--{text}", "  |".repeat(depth)),
        };
        let vars_lines = |depth, vars: &dyn Fn() -> Dict| {
            let Some(show) = show else { return Vec::new() };
            let mut vars = Vec::from_iter(vars());
            vars.sort_by_cached_key(|(name, _)| name.to_string());
            vars.iter()
                .map(|(name, it)| line(depth, &format!("{{{name} = {}}}", show(it))))
                .collect()
        };
        lines.push(line(depth, &format!("@{group}:")));
        self.children(group).for_each(|child| self.draw(child, depth + 1, show, lines));
        for host in self.hosts(group) {
            lines.push(line(depth + 1, host));
            lines.extend(vars_lines(depth + 2, &|| self.host(host)));
        }
        lines.extend(vars_lines(depth + 1, &|| self.group_vars(group)));
    }
}
