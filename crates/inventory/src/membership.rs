//! Works out which hosts each group has, and how deep it lies.

use std::collections::HashSet;
use std::sync::OnceLock;

use indexmap::IndexSet;
use stead_core::{Diagnostic, Result};
use stead_module::Listing;

use crate::inventory::{Indexed, Inventory, PRIORITY};

impl Inventory {
    pub(crate) fn index(&mut self) -> Result<()> {
        self.adopt_orphans();
        let depths = self.depths()?;
        let groups = &self.listing.groups;
        self.members = (0..groups.len()).map(|group| self.members_of(group)).collect();
        let mut by_strength: Vec<usize> = (1..groups.len()).collect();
        by_strength.sort_by_cached_key(|at| {
            let priority = groups[*at].vars.get(PRIORITY);
            let priority = priority.and_then(|value| value.to_string().parse::<i64>().ok());
            (depths[*at], priority.unwrap_or(1), groups.get_index(*at).map(|(name, _)| name))
        });
        self.hosts = vec![Indexed::default(); self.listing.hosts.len()];
        for group in by_strength {
            for host in &self.members[group] {
                self.hosts[*host].groups.push(group);
            }
        }
        self.groups_variable = OnceLock::new();
        self.check_folders()
    }

    /// Puts groups that have no parent in `all`, and hosts that have no group in `ungrouped`.
    fn adopt_orphans(&mut self) {
        let Listing { hosts, groups, .. } = &mut self.listing;
        let grouped: HashSet<&String> = groups.values().skip(2).flat_map(|g| &g.hosts).collect();
        let candidates = groups["ungrouped"].hosts.iter().chain(hosts.keys());
        let ungrouped = candidates.filter(|host| !grouped.contains(host)).cloned().collect();
        let parented: HashSet<&String> = groups.values().flat_map(|g| &g.children).collect();
        let orphans: Vec<String> =
            groups.keys().skip(1).filter(|name| !parented.contains(name)).cloned().collect();
        groups["ungrouped"].hosts = ungrouped;
        groups["all"].children.extend(orphans);
    }

    fn children(&self, group: usize) -> impl Iterator<Item = usize> {
        let groups = &self.listing.groups;
        groups[group].children.iter().filter_map(|child| groups.get_index_of(child))
    }

    /// The longest way from `all` to each group.
    fn depths(&self) -> Result<Vec<usize>> {
        let count = self.listing.groups.len();
        let mut parents_left = vec![0_usize; count];
        (0..count)
            .flat_map(|group| self.children(group))
            .for_each(|child| parents_left[child] += 1);
        let mut depths = vec![0; count];
        let mut ready: Vec<usize> = (0..count).filter(|group| parents_left[*group] == 0).collect();
        while let Some(group) = ready.pop() {
            for child in self.children(group) {
                depths[child] = depths[child].max(depths[group] + 1);
                parents_left[child] -= 1;
                ready.extend((parents_left[child] == 0).then_some(child));
            }
        }
        match self.listing.groups.keys().zip(parents_left).find(|(_, left)| *left > 0) {
            None if depths.iter().any(|depth| *depth > DEEPEST) => Err(Diagnostic::error(format!(
                "the inventory's groups are nested more than {DEEPEST} levels deep"
            ))),
            None => Ok(depths),
            Some((name, _)) => Err(Diagnostic::error(format!(
                "the inventory's groups contain each other, at or above `{name}`"
            ))),
        }
    }

    /// Level by level, which is the order that a play takes hosts in.
    fn members_of(&self, group: usize) -> IndexSet<usize> {
        let mut family = IndexSet::from([group]);
        let mut next = 0;
        while let Some(&group) = family.get_index(next) {
            family.extend(self.children(group));
            next += 1;
        }
        let names = family.iter().flat_map(|group| &self.listing.groups[*group].hosts);
        names.filter_map(|name| self.listing.hosts.get_index_of(name)).collect()
    }
}

/// The reports walk groups by recursion.
const DEEPEST: usize = 200;
