//! From a planned change to what is wanted of the VM. Only what differs from the prior state is
//! asked for, so an apply does what its plan showed and nothing else.

use stead_hcl::{Path, Value};
use stead_provider::Problem;
use stead_pve::{Config, Fault, GuestKind, Want, Wanted};

use super::link::Tracking;
use super::{Device, Entry, Group, Link, Place, Role};
use crate::values::{Attributes, is_blank};

pub(crate) struct Writer<'a> {
    /// The resource's block as it is written, with no defaults.
    file: &'a Value,
    vm: &'a Config,
    is_clone: bool,
    written: Written,
}

pub(crate) struct Written {
    pub(crate) wanted: Wanted,
    /// The attribute or block behind each option and property.
    origins: Vec<(String, Option<&'static str>, Path)>,
}

impl Written {
    pub(crate) fn new(kind: GuestKind) -> Self {
        Self { wanted: Wanted::new(kind), origins: Vec::new() }
    }

    /// Points at the attribute that asked for what is at fault, or failing that at its block.
    pub(crate) fn locate(&self, fault: Fault) -> Problem {
        let of_option = || self.origins.iter().filter(|(option, ..)| *option == fault.option);
        let origin = of_option().find(|(_, property, _)| *property == fault.property);
        let path = origin.or_else(|| of_option().next()).map(|(.., path)| path.clone());
        Problem::at(path.unwrap_or_default(), fault.diagnostic)
    }

    pub(crate) fn add_origin(&mut self, option: &str, property: Option<&'static str>, path: Path) {
        self.origins.push((option.to_owned(), property, path));
    }
}

impl<'a> Writer<'a> {
    pub(crate) fn new(file: &'a Value, vm: &'a Config, is_clone: bool) -> Self {
        Self { file, vm, is_clone, written: Written::new(vm.kind) }
    }

    /// With no `before`, all that `after` declares is asked for.
    pub(crate) fn write(
        mut self,
        entries: &[Entry],
        before: Option<&Value>,
        after: &Value,
    ) -> Written {
        self.object(entries, "", &Path::root(), before, after);
        self.written
    }

    fn object(
        &mut self,
        entries: &[Entry],
        slot: &str,
        at: &Path,
        before: Option<&Value>,
        after: &Value,
    ) {
        for entry in entries {
            let (old, new) = (before.map(|before| before.attr(entry.name)), after.attr(entry.name));
            match &entry.role {
                Role::Value(link) => self.value(entry, link, slot, at, old, new),
                Role::Blocks(group) if !new.is_unknown() => {
                    self.blocks(entry, group, slot, &at.attr(entry.name), old, new);
                }
                _ => {}
            }
        }
    }

    fn value(
        &mut self,
        entry: &Entry,
        link: &Link,
        slot: &str,
        at: &Path,
        old: Option<&Value>,
        new: &Value,
    ) {
        let (field, path) = (&entry.field, at.attr(entry.name));
        let is_in_file = self.file.at(&path).is_some_and(|value| !is_blank(value));
        let is_nested = !at.is_root();
        let is_skipped = match old {
            // PVE decides it.
            _ if new.is_unknown() && !is_in_file => true,
            Some(old) => link.is_unchanged(field, slot, old, new),
            None => {
                self.is_clone
                    && (is_nested || !is_in_file)
                    && link.is_left_out(field, is_nested, new)
            }
        };
        if !is_skipped {
            self.set(link, slot, link.encode(field, new));
            self.written.add_origin(link.option.unwrap_or(slot), link.property, path);
        }
    }

    fn set(&mut self, link: &Link, slot: &str, want: Want) {
        let option = link.option.unwrap_or(slot);
        match link.property {
            _ if want == Want::Keep || want == Want::Unset && link.tracking == Tracking::Never => {}
            Some(property) => self.written.wanted.property(option, property, want),
            None => self.written.wanted.option(option, want),
        }
    }

    fn blocks(
        &mut self,
        entry: &Entry,
        group: &Group,
        enclosing: &str,
        at: &Path,
        old: Option<&Value>,
        new: &Value,
    ) {
        let slots: Vec<Option<String>> = new
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| group.slot(enclosing, index, item))
            .collect();
        let mut is_reset = old.is_none() && !self.is_clone;
        for (index, item) in old.map_or(&[][..], Value::items).iter().enumerate() {
            let slot = group.slot(enclosing, index, item);
            if let Some(slot) = slot.filter(|it| !slots.iter().flatten().any(|kept| kept == it)) {
                self.remove(group, &slot, item);
                is_reset = true;
            }
        }
        match group.place {
            Place::Settings(slot) if group.implied && slots.is_empty() && is_reset => {
                self.object(&group.entries, slot, at, None, &group.defaults());
            }
            Place::Devices(family)
                if group.exclusive && old.is_none_or(is_blank) && !entry.field.is_absent(new) =>
            {
                for number in
                    self.vm.slots(family).into_iter().filter(|number| *number >= slots.len())
                {
                    self.written.wanted.option(&format!("{family}{number}"), Want::Unset);
                }
            }
            _ => {}
        }
        for (index, (item, slot)) in new.items().iter().zip(slots).enumerate() {
            let Some(slot) = slot else { continue };
            let partner = old.and_then(|old| group.partner(index, item, old));
            self.block(group, &slot, &at.index(index), partner, item);
        }
    }

    fn block(&mut self, group: &Group, slot: &str, at: &Path, old: Option<&Value>, new: &Value) {
        let old = old.filter(|old| !group.is_off(old));
        if !matches!(group.place, Place::Enclosing) {
            self.written.add_origin(slot, None, at.clone());
        }
        let wanted = &mut self.written.wanted;
        match group.place {
            _ if group.is_off(new) => return wanted.option(slot, Want::Unset),
            _ if old.is_some() => {}
            // The block describes all of it; nothing of a template's is kept but the MAC address.
            Place::Devices(_) | Place::Numbered(_) | Place::Single(_) => {
                wanted.option(slot, Want::Unset);
            }
            Place::Slots(_, Device::Cd) => {
                wanted.property(slot, "media", Want::Set("cdrom".into()));
            }
            _ => {}
        }
        self.object(&group.entries, slot, at, old, new);
    }

    /// PVE removes only what it is told to.
    fn remove(&mut self, group: &Group, slot: &str, item: &Value) {
        for entry in &group.entries {
            let old = item.attr(entry.name);
            match &entry.role {
                Role::Value(link)
                    if !is_blank(old) && link.encode(&entry.field, old) != Want::Unset =>
                {
                    self.set(link, slot, Want::Unset);
                }
                Role::Blocks(inner) => {
                    for (index, item) in old.items().iter().enumerate() {
                        if let Some(slot) = inner.slot(slot, index, item) {
                            self.remove(inner, &slot, item);
                        }
                    }
                }
                _ => {}
            }
        }
        if !matches!(group.place, Place::Enclosing) {
            self.written.wanted.option(slot, Want::Unset);
        }
    }
}
