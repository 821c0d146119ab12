//! From a VM to a state. What the prior state does not mention is mostly left out of the new one,
//! and so out of every plan.

use stead_hcl::Value;
use stead_pve::Config;

use super::link::Tracking;
use super::{Device, Entry, Group, Link, Place, Role};
use crate::values::{Attributes, is_blank};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) config: &'a Config,
    pub(crate) reach: Reach,
}

/// How much of what the prior state lacks is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    /// For a clone: the rest is inherited.
    Declared,
    /// All but drives. Other tools attach those, and a plan must not take them away.
    Settings,
    /// For an import.
    Everything,
}

impl Reader<'_> {
    pub(crate) fn read(self, entries: &[Entry], prior: &Value) -> Value {
        self.object(entries, None, prior)
    }

    /// `slot` is `None` for the resource itself.
    fn object(self, entries: &[Entry], slot: Option<&str>, prior: &Value) -> Value {
        Value::object(entries.iter().map(|entry| {
            let prior = prior.attr(entry.name);
            let value = match &entry.role {
                Role::Value(link) if self.tracks(entry, link, slot.is_some(), prior) => {
                    link.read(&entry.field, self.config, slot.unwrap_or_default(), prior)
                }
                Role::Blocks(group) => self.blocks(entry, group, slot.unwrap_or_default(), prior),
                // A state of an older provider lacks the newer attributes.
                _ if prior.is_null() => {
                    entry.field.default.clone().unwrap_or_else(|| entry.field.absent())
                }
                _ => prior.clone(),
            };
            (entry.name, value)
        }))
    }

    fn tracks(self, entry: &Entry, link: &Link, is_nested: bool, prior: &Value) -> bool {
        match link.tracking {
            Tracking::Never => false,
            _ if entry.field.computed || self.reach == Reach::Everything => true,
            Tracking::IfSet => !is_blank(prior),
            _ => self.reach > Reach::Declared || !link.is_left_out(&entry.field, is_nested, prior),
        }
    }

    fn blocks(self, entry: &Entry, group: &Group, enclosing: &str, prior: &Value) -> Value {
        let reach = if entry.field.computed { self.reach.max(Reach::Settings) } else { self.reach };
        let read = |slot: &str, item: &Value| self.object(&group.entries, Some(slot), item);
        let declared = prior.items();
        let items = match group.place {
            Place::Enclosing | Place::Settings(_) => {
                let slot = group.slot(enclosing, 0, prior).unwrap_or_default();
                match declared.first() {
                    Some(item) => vec![read(&slot, item)],
                    None if reach == Reach::Declared || group.only_declared => Vec::new(),
                    None => Vec::from_iter(self.unusual(group, &slot)),
                }
            }
            Place::Volume(slot) => {
                let item = declared.first().cloned();
                let item = item.or_else(|| (reach == Reach::Everything).then(|| group.defaults()));
                let item = item.filter(|_| self.config.raw(slot).is_some());
                item.iter().map(|item| read(slot, item)).collect()
            }
            Place::Single(slot) if self.config.raw(slot).is_none() => {
                declared.iter().filter(|item| group.is_off(item)).cloned().collect()
            }
            Place::Single(_) if declared.is_empty() && reach == Reach::Declared => Vec::new(),
            Place::Single(slot) => {
                vec![group.turned_on(read(slot, declared.first().unwrap_or(&group.defaults())))]
            }
            Place::Devices(family) | Place::Numbered(family) => {
                let is_whole = reach > Reach::Declared || group.exclusive && !declared.is_empty();
                let last = self.config.slots(family).pop().filter(|_| is_whole);
                self.numbered(group, family, declared, last.map_or(0, |last| last + 1))
            }
            Place::Slots(key, device) => {
                let needed = if matches!(device, Device::Pci | Device::Numa) {
                    Reach::Settings
                } else {
                    Reach::Everything
                };
                let is_declared =
                    |slot: &String| declared.iter().any(|it| it.text(key) == Some(slot));
                let others =
                    if reach >= needed { device.slots_in(self.config) } else { Vec::new() };
                let others = others.into_iter().filter(|slot| !is_declared(slot));
                let all = declared
                    .iter()
                    .cloned()
                    .chain(others.map(|it| group.defaults().with(key, it.into())));
                let most = entry.field.nested.as_ref().and_then(|nested| nested.max);
                all.filter_map(|item| {
                    let slot = item.text(key).filter(|slot| device.is_in(self.config, slot))?;
                    Some(read(slot, &item))
                })
                .take(most.unwrap_or(usize::MAX))
                .collect()
            }
        };
        group.list(items)
    }

    /// The block that no file declared, if the VM has anything in it that a bare VM has not.
    fn unusual(self, group: &Group, slot: &str) -> Option<Value> {
        let read = |config| {
            Reader { config, ..self }.object(&group.entries, Some(slot), &group.defaults())
        };
        let bare = Config::default();
        Some(read(self.config)).filter(|found| *found != read(&bare))
    }

    fn numbered(
        self,
        group: &Group,
        family: &str,
        declared: &[Value],
        in_use: usize,
    ) -> Vec<Value> {
        let read = |index: usize| {
            let (slot, prior) = (format!("{family}{index}"), declared.get(index));
            let is_device = matches!(group.place, Place::Devices(_));
            if is_device && self.config.raw(&slot).is_none() {
                return prior.filter(|item| group.is_off(item)).cloned();
            }
            let item = self.object(&group.entries, Some(&slot), prior.unwrap_or(&group.defaults()));
            Some(group.turned_on(item))
        };
        let mut items: Vec<Option<Value>> = (0..declared.len().max(in_use)).map(read).collect();
        while items.last() == Some(&None) {
            items.pop();
        }
        // Position is number, so an empty slot before a full one takes up a block.
        let gap = group.block.empty();
        let gap = group.switch.map_or(gap.clone(), |switch| gap.with(switch, false.into()));
        items.into_iter().map(|item| item.unwrap_or_else(|| gap.clone())).collect()
    }
}
