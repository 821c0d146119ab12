//! The parts of a plan that follow from the table alone.

use stead_hcl::{Path, Value};

use super::link::Tracking;
use super::{Entry, Group, Role};
use crate::values::{Attributes, is_alike, is_blank};

/// `new`, with the prior value wherever it means the same: PVE respells values, a null is a zero,
/// and blocks that name their slot can stand in any order.
pub(crate) fn keep_equivalent(entries: &[Entry], slot: &str, prior: &Value, new: &Value) -> Value {
    Value::object(entries.iter().map(|entry| {
        let (old, new) = (prior.attr(entry.name), new.attr(entry.name));
        let value = match &entry.role {
            Role::Value(link) if link.is_unchanged(&entry.field, slot, old, new) => old.clone(),
            Role::Value(_) => new.clone(),
            _ if is_alike(old, new) => old.clone(),
            Role::Blocks(group) if new.count().is_some() => keep_blocks(group, slot, old, new),
            _ => new.clone(),
        };
        (entry.name, value)
    }))
}

fn keep_blocks(group: &Group, enclosing: &str, prior: &Value, new: &Value) -> Value {
    let mut is_same = prior.count() == new.count();
    let items = new.items().iter().enumerate().map(|(index, item)| {
        let partner = group.partner(index, item, prior).filter(|_| !item.is_unknown());
        let kept = match (partner, group.slot(enclosing, index, item)) {
            (Some(old), _) if group.is_off(old) && group.is_off(item) => old.clone(),
            (Some(old), Some(slot)) => keep_equivalent(&group.entries, &slot, old, item),
            _ => item.clone(),
        };
        is_same &= partner == Some(&kept);
        kept
    });
    let items: Vec<Value> = items.collect();
    if is_same { prior.clone() } else { group.list(items) }
}

/// The attributes that are marked as replacing and that change. A block that comes or goes does
/// not count, nor does a value that PVE keeps no record of, unless both states have one.
pub(crate) fn replacing(entries: &[Entry], at: &Path, prior: &Value, new: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    for entry in entries {
        let (old, new, path) = (prior.attr(entry.name), new.attr(entry.name), at.attr(entry.name));
        match &entry.role {
            _ if old == new => {}
            Role::Blocks(group) => {
                for (index, item) in new.items().iter().enumerate() {
                    let Some(partner) = group.partner(index, item, old) else { continue };
                    let inside = replacing(&group.entries, &path.index(index), partner, item);
                    // A path has to lead to the difference in both values.
                    let has_moved = old.items().get(index) != Some(partner);
                    found.extend(
                        inside.into_iter().map(|it| if has_moved { path.clone() } else { it }),
                    );
                }
            }
            Role::Value(link)
                if link.tracking == Tracking::Never && (is_blank(old) || is_blank(new)) => {}
            _ if entry.field.replaces => found.push(path),
            _ => {}
        }
    }
    found
}

/// The attributes and blocks in `file` that are not implemented, unless they ask for nothing.
pub(crate) fn refusals(entries: &[Entry], at: &Path, file: &Value) -> Vec<Path> {
    let of_entry = |entry: &Entry| {
        let (value, path) = (file.attr(entry.name), at.attr(entry.name));
        match &entry.role {
            Role::Refused => {
                let is_idle = value.is_unknown()
                    || is_blank(value)
                    || entry.field.default.as_ref() == Some(value);
                if is_idle { Vec::new() } else { vec![path] }
            }
            Role::Blocks(group) => (value.items().iter().enumerate())
                .flat_map(|(index, item)| refusals(&group.entries, &path.index(index), item))
                .collect(),
            _ => Vec::new(),
        }
    };
    entries.iter().flat_map(of_entry).collect()
}
