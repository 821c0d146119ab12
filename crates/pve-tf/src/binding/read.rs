//! From a VM to a state. Only the blocks of the prior state are read, so a device that another tool
//! has added is in no plan.

use stead_hcl::{Step, Type, Value};
use stead_provider::schema::{Field, Nesting};
use stead_pve::{Config, Want};

use super::meaning::{agrees, is_inherited};
use super::{At, Attr, Kind, Place, Role, Table};
use crate::mapping::Link;
use crate::values::{Attributes, is_blank};

#[derive(Clone, Copy)]
struct Reader<'a> {
    table: &'a Table,
    config: &'a Config,
    /// Blank settings are a clone's inheritance, and stay blank.
    inherits: bool,
    reads_all: bool,
}

impl Table {
    pub(crate) fn read(&self, config: &Config, prior: &Value, is_clone: bool) -> Value {
        Reader { table: self, config, inherits: is_clone, reads_all: false }.object(
            &self.attrs,
            "",
            prior,
        )
    }

    /// Every setting, and the devices that `outline` has blocks for.
    pub(crate) fn import(&self, config: &Config, outline: &Value) -> Value {
        Reader { table: self, config, inherits: false, reads_all: true }.object(
            &self.attrs,
            "",
            outline,
        )
    }

    /// `value` with one more block at the end of `names`, in which only `known` is set. The blocks
    /// on the way are made as needed. In a map the last name is the key.
    pub(crate) fn with_block(
        &self,
        value: &Value,
        names: &[&str],
        known: &[(&str, Value)],
    ) -> Value {
        add_block(&self.attrs, value, names, known)
    }
}

fn add_block(attrs: &[Attr], value: &Value, names: &[&str], known: &[(&str, Value)]) -> Value {
    let Some((name, rest)) = names.split_first() else {
        return known.iter().fold(value.clone(), |value, (name, it)| value.with(*name, it.clone()));
    };
    let Some(attr) = attrs.iter().find(|attr| attr.name == *name) else { return value.clone() };
    let (Role::Nest(_, inner), Some(nested)) = (&attr.role, &attr.field.nested) else {
        return value.clone();
    };
    let mut items: Vec<_> =
        attr.items(value.attr(name)).into_iter().map(|(step, it)| (step, it.clone())).collect();
    let (step, rest) = match rest {
        [key] if nested.nesting == Nesting::Map => (Some(Step::Key((*key).into())), &[][..]),
        _ => (None, rest),
    };
    let on_the_way = if rest.is_empty() { None } else { items.pop() };
    let item = on_the_way.map_or_else(|| nested.block.empty(), |(_, item)| item);
    items.push((step, add_block(inner, &item, rest, known)));
    value.with(*name, collect(&attr.field, items))
}

fn collect(field: &Field, mut items: Vec<(Option<Step>, Value)>) -> Value {
    let keyed =
        |(step, item)| if let Some(Step::Key(key)) = step { Some((key, item)) } else { None };
    match &field.ty {
        Type::List(ty) => Value::list(Type::clone(ty), items.into_iter().map(|(_, item)| item)),
        Type::Set(ty) => Value::set(Type::clone(ty), items.into_iter().map(|(_, item)| item)),
        Type::Map(ty) => Value::map(Type::clone(ty), items.into_iter().filter_map(keyed)),
        _ => items.pop().map_or_else(|| field.absent(), |(_, item)| item),
    }
}

impl Reader<'_> {
    fn object(self, attrs: &[Attr], option: &str, prior: &Value) -> Value {
        Value::object(attrs.iter().map(|attr| {
            let old = match prior.attr(&attr.name) {
                // A state of an older provider lacks the newer attributes.
                old if old.is_null() => {
                    attr.field.default.clone().unwrap_or_else(|| attr.field.absent())
                }
                old => old.clone(),
            };
            let value = match &attr.role {
                _ if !(attr.applies)(prior) => old,
                Role::Own | Role::Ignore => old,
                Role::Value(link) => self.value(link, &attr.field, option, old),
                Role::Nest(..) if is_blank(&old) => old,
                Role::Nest(place, inner) => self.blocks(attr, (place, inner), option, &old),
            };
            (attr.name.as_str(), value)
        }))
    }

    fn blocks(
        self,
        attr: &Attr,
        (place, inner): (&Place, &[Attr]),
        enclosing: &str,
        old: &Value,
    ) -> Value {
        let read = |(step, item): (Option<Step>, &Value)| {
            let read = match place.of(At { item, enclosing, step: step.as_ref() })? {
                (_, Some(device)) if device.kind == Kind::Ignored => item.clone(),
                (_, Some(device)) if !device.is_in(self.config) => return None,
                (option, device) => {
                    let inherits = self.inherits && device.is_none();
                    Self { inherits, ..self }.object(inner, &option, item)
                }
            };
            Some((step, read))
        };
        collect(&attr.field, attr.items(old).into_iter().filter_map(read).collect())
    }

    /// The value on the VM, in the prior spelling if that means the same.
    fn value(self, link: &Link, field: &Field, enclosing: &str, old: Value) -> Value {
        let key = link.target(enclosing);
        let asked = match self.table.encode(link, field, &old) {
            Want::Keep if field.computed || self.reads_all => Want::Unknown,
            Want::Unset
                if self.reads_all
                    && !self.table.schema.legacy_nulls
                    && key.1.is_none()
                    && self.config.raw(&key.0).is_some() =>
            {
                Want::Unknown
            }
            want if self.inherits && is_inherited(&old, &want) => Want::Keep,
            want => want,
        };
        let live = match key.1 {
            Some(property) => self.config.property(&key.0, property),
            None => self.config.value(&key.0),
        };
        let is_unreadable = link.is_write_only()
            || field.sensitive && (live.is_some() || is_blank(&old))
            || key.1 == Some("size") && live.is_none()
            || key.0 == "machine"
                && self.config.has_pinned_machine(old.as_str().unwrap_or_default());
        let live = live.filter(|text| !text.is_empty());
        if is_unreadable
            || agrees(self.table.kind, &key, &live.clone().map_or(Want::Unset, Want::Set), &asked)
        {
            return old;
        }
        let zero = || match field.ty {
            _ if !self.table.schema.legacy_nulls => field.absent(),
            Type::String => "".into(),
            Type::Number => 0.into(),
            _ => field.absent(),
        };
        live.and_then(|text| link.decode(&field.ty, &text))
            .or_else(|| link.absence())
            .unwrap_or_else(zero)
    }
}
