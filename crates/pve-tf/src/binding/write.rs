//! Planning: what differs between two values, and what is therefore wanted of the VM.

use std::collections::BTreeSet;
use std::slice::from_ref;

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::{Problem, Problems};
use stead_pve::Want;

use super::meaning::{Flattener, Key, Meaning, agrees};
use super::{Attr, Device, Kind, Role, Table};
use crate::mapping::Written;
use crate::values::{Attributes, is_blank, without_noise};
use crate::vm::Transition;

impl Table {
    fn meaning(&self, attrs: &[Attr], value: &Value, file: Option<&Value>) -> Meaning {
        Flattener { table: self, file, inherits: false }.flatten(attrs, value)
    }

    /// The slots that `value` describes.
    pub(crate) fn slots(&self, value: &Value) -> BTreeSet<String> {
        let devices = self.meaning(&self.attrs, value, None).devices;
        devices.into_iter().map(|(device, _)| device.slot).collect()
    }

    /// What `value` asks of one property.
    pub(crate) fn asked(
        &self,
        value: &Value,
    ) -> impl Fn(&str, &'static str) -> Option<String> + use<> {
        let meaning = self.meaning(&self.attrs, value, None);
        move |option, property| {
            meaning.want(&(option.into(), Some(property))).text().map(Into::into)
        }
    }

    /// No slot may be described twice, and there is one cloud-init drive at most.
    pub(crate) fn check_slots(&self, file: &Value) -> Problems {
        let (mut problems, mut taken) = (Problems::default(), BTreeSet::new());
        let complete = self.schema.block.with_defaults(file);
        for (device, path) in &self.meaning(&self.attrs, &complete, None).devices {
            let names = BTreeSet::from([device.slot.as_str(), device.option()]);
            if let Some(name) = names.into_iter().find(|name| !taken.insert((*name).to_owned())) {
                let error = Diagnostic::error(format!("`{name}` is described twice"));
                problems.push(Problem::at(path.clone(), error));
            }
        }
        problems
    }

    /// Only what differs is asked for, so an apply does what its plan showed and nothing else.
    pub(crate) fn write(&self, transition: Transition<'_>, is_clone: bool) -> Written {
        let Transition { file, before, after } = transition;
        let inherits = is_clone && before.is_none();
        let new = Flattener { table: self, file: Some(file), inherits }.flatten(&self.attrs, after);
        let old = before.map(|before| self.meaning(&self.attrs, before, None));
        let mut written = Written::new(self.kind);
        // First, so that an option which only changes its form is asked for again below.
        if let Some(old) = old.as_ref().filter(|_| !new.is_open && !self.keeps_devices) {
            remove(old, &new, &mut written);
        }
        let mut fresh = BTreeSet::new();
        for (device, path) in new.devices.iter().filter(|(it, _)| it.kind != Kind::Ignored) {
            written.add_origin(device.option(), None, path.clone());
            if old.as_ref().is_none_or(|old| !old.has(device)) {
                fresh.insert(device.option());
                if let Some((property, text)) = device.hallmark() {
                    written.wanted.property(device.option(), property, Want::Set(text.into()));
                }
            }
        }
        for (key, (want, path)) in &new.wants {
            let is_met = |old: &Meaning| {
                !fresh.contains(&*key.0) && agrees(self.kind, key, old.want(key), want)
            };
            if *want != Want::Keep && !old.as_ref().is_some_and(is_met) {
                ask(&mut written, key, want.clone());
                written.add_origin(&key.0, key.1, path.clone());
            }
        }

        written
    }

    /// `proposed`, with the prior value of each attribute that means the same, and with unknowns
    /// for what PVE decides anew about a disk that moves.
    pub(crate) fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        if before == proposed {
            return before.clone();
        }
        let meanings = |attrs, after| {
            (self.meaning(attrs, before, None), self.meaning(attrs, after, Some(file)))
        };
        let after = Value::object(self.attrs.iter().map(|attr| {
            let (old, new) = (before.attr(&attr.name), proposed.attr(&attr.name));
            let is_same = || {
                let (old, new) = meanings(from_ref(attr), proposed);
                let is_idle = old.wants.is_empty() && new.wants.is_empty();
                new.is_same_as(&old) && !(is_idle && matches!(attr.role, Role::Value(_)))
            };
            let value = match attr.role {
                _ if old == new || !self.schema.legacy_nulls => new.clone(),
                Role::Value(_) | Role::Nest(..) if new.is_wholly_known() && is_same() => {
                    old.clone()
                }
                _ => without_noise(old, new),
            };
            (attr.name.as_str(), value)
        }));
        let (old, new) = (
            self.meaning(&self.attrs, before, None),
            self.meaning(&self.attrs, &after, Some(file)),
        );
        let is_another_volume = |slot: &str| {
            let keys =
                ["storage", "format", "file"].map(|property| (slot.to_owned(), Some(property)));
            !old.has(&Kind::Disk.at(slot))
                || keys.iter().any(|it| !agrees(self.kind, it, old.want(it), new.want(it)))
        };
        let open = new.derived.iter().filter(|(slot, _)| is_another_volume(slot));
        open.fold(after.clone(), |after, (_, path)| {
            after.update(path.steps(), &|it| Value::unknown(it.ty()))
        })
    }

    /// The attributes that are marked as replacing, and that change from one value to another.
    pub(crate) fn replacing(&self, before: &Value, after: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        self.schema.block.visit(after, &mut |steps, field, new| {
            let path = || Path(steps.to_vec());
            let differs = |old: &Value| !is_blank(old) && !is_blank(new) && old != new;
            if field.replaces && before.at(&path()).is_some_and(differs) {
                found.push(path());
            }
        });
        found
    }
}

fn ask(written: &mut Written, (option, property): &Key, want: Want) {
    match property {
        Some(property) => written.wanted.property(option, property, want),
        None => written.wanted.option(option, want),
    }
}

/// PVE removes only what it is told to.
fn remove(old: &Meaning, new: &Meaning, written: &mut Written) {
    let is_ignored = |slot: &str| new.has(&Kind::Ignored.at(slot));
    let is_gone = |device: &&Device| {
        device.kind != Kind::Ignored
            && new.devices.iter().all(|(it, _)| it.option() != device.option())
    };
    let gone = old.devices.iter().map(|(device, _)| device).filter(is_gone);
    let (left, gone): (Vec<&Device>, Vec<&Device>) = gone.partition(|it| is_ignored(&it.slot));
    for (key, (want, _)) in &old.wants {
        let is_left = is_ignored(&key.0) || left.iter().any(|device| device.option() == key.0);
        if want.text().is_some() && !new.wants.contains_key(key) && !is_left {
            ask(written, key, Want::Unset);
        }
    }
    for device in gone {
        written.wanted.option(device.option(), Want::Unset);
    }
}
