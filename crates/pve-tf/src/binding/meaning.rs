//! What a value says of each option.

use std::collections::BTreeMap;

use stead_hcl::{Path, Value};
use stead_provider::schema::Field;
use stead_pve::{Config, GuestKind, Want, same_value};

use super::{At, Attr, Device, Kind, Role, Table};
use crate::mapping::Link;
use crate::values::{Attributes, is_alike, is_blank};

/// An option, or one of its properties.
pub(super) type Key = (String, Option<&'static str>);

#[derive(Default)]
pub(super) struct Meaning {
    kind: GuestKind,
    pub(super) wants: BTreeMap<Key, (Want, Path)>,
    pub(super) devices: Vec<(Device, Path)>,
    /// What stands for no option and is in no device, such as what a guest is made from.
    own: Vec<(Path, Value)>,
    /// What PVE decides about each disk, by slot.
    pub(super) derived: Vec<(String, Path)>,
    /// Some blocks, or their slots, are not known yet.
    pub(super) is_open: bool,
}

impl Meaning {
    pub(super) fn has(&self, device: &Device) -> bool {
        self.devices.iter().any(|(own, _)| own == device)
    }

    pub(super) fn want(&self, key: &Key) -> &Want {
        self.wants.get(key).map_or(&Want::Unset, |(want, _)| want)
    }

    /// Whether going from `before` to this asks for nothing.
    pub(super) fn is_same_as(&self, before: &Self) -> bool {
        let mut keys = self.wants.keys().chain(before.wants.keys());
        !self.is_open
            && self.own == before.own
            && self.devices.len() == before.devices.len()
            && self.devices.iter().all(|(device, _)| before.has(device))
            && keys.all(|key| agrees(self.kind, key, before.want(key), self.want(key)))
    }
}

/// Whether `new` is met where `old` is.
pub(super) fn agrees(kind: GuestKind, (option, property): &Key, old: &Want, new: &Want) -> bool {
    let bare = Config::empty(kind);
    let effective = |want: &Want| match (want, property) {
        (Want::Set(text), _) => Some(text.clone()),
        (_, Some(property)) => bare.property(option, property),
        (_, None) => bare.value(option),
    };
    match (old, new) {
        (_, Want::Keep) | (Want::Keep | Want::Unset, Want::Unset) => true,
        (Want::Unknown | Want::Keep, _) | (_, Want::Unknown) => false,
        _ => effective(old)
            .zip(effective(new))
            .is_some_and(|(a, b)| same_value(kind, option, *property, &a, &b)),
    }
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Spot<'a> {
    option: &'a str,
    path: &'a Path,
    device: Option<&'a Device>,
}

pub(super) struct Flattener<'a> {
    pub(super) table: &'a Table,
    /// The block as it is written. With it, what the provider has filled in asks for nothing.
    pub(super) file: Option<&'a Value>,
    /// For a new clone, whose blank settings are those of its source.
    pub(super) inherits: bool,
}

impl Flattener<'_> {
    pub(super) fn flatten(&self, attrs: &[Attr], value: &Value) -> Meaning {
        let mut meaning = Meaning { kind: self.table.kind, ..Meaning::default() };
        self.object(
            attrs,
            value,
            Spot { option: "", path: &Path::root(), device: None },
            &mut meaning,
        );
        meaning
    }

    fn object(&self, attrs: &[Attr], object: &Value, spot: Spot<'_>, found: &mut Meaning) {
        for attr in attrs.iter().filter(|attr| (attr.applies)(object)) {
            let value = object.attr(&attr.name);
            let path = || spot.path.attr(attr.name.as_str());
            let is_filled_in = || {
                attr.field.computed
                    && self.file.is_some_and(|it| it.at(&path()).is_none_or(is_blank))
            };
            match &attr.role {
                Role::Ignore if value.as_bool() == Some(true) => {
                    found.devices.push((Kind::Ignored.at(spot.option), path()));
                }
                Role::Own if spot.device.is_none() && !is_alike(value, &Value::NULL) => {
                    found.own.push((path(), value.clone()));
                }
                Role::Own | Role::Ignore => {}
                Role::Value(link) => {
                    let key = link.target(spot.option);
                    let mut want = self.table.encode(link, &attr.field, value);
                    if is_filled_in() && spot.device.is_some_and(|it| it.kind == Kind::Disk) {
                        found.derived.push((key.0.clone(), path()));
                    }
                    if is_filled_in()
                        || self.inherits && spot.device.is_none() && is_inherited(value, &want)
                    {
                        want = Want::Keep;
                    }
                    if !attr.field.read_only
                        && (want != Want::Keep || !found.wants.contains_key(&key))
                    {
                        found.wants.insert(key, (want, path()));
                    }
                }
                Role::Nest(..) if value.is_unknown() => found.is_open |= !is_filled_in(),
                Role::Nest(place, inner) => {
                    for (step, item) in attr.items(value) {
                        let at = At { item, enclosing: spot.option, step: step.as_ref() };
                        let Some((option, device)) = place.of(at).filter(|_| !item.is_unknown())
                        else {
                            found.is_open = true;
                            continue;
                        };
                        let path = &step.map_or_else(path, |step| path().join(step));
                        found.devices.extend(device.clone().map(|device| (device, path.clone())));
                        let device = device.as_ref().or(spot.device);
                        if device.is_none_or(|device| device.kind != Kind::Ignored) {
                            self.object(inner, item, Spot { option: &option, path, device }, found);
                        }
                    }
                }
            }
        }
    }
}

/// Whether a clone's file leaves this setting to its source.
pub(super) fn is_inherited(value: &Value, want: &Want) -> bool {
    is_blank(value) && *want == Want::Unset
}

impl Table {
    pub(super) fn encode(&self, link: &Link, field: &Field, value: &Value) -> Want {
        match link.encode(field, value) {
            Want::Set(_) if value.is_null() && !self.schema.legacy_nulls => Want::Unset,
            want => want,
        }
    }
}
