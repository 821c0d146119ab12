//! One attribute's tie to an option or a property, in both directions.

use stead_hcl::{Kind, Number, Type, Value};
use stead_provider::schema::Field;
use stead_pve::{Config, GuestKind, Want, same_value};
use stead_pve_api::{Size, parse_flag};

use crate::values::{Attributes, is_alike, is_blank};

/// What PVE gives in place of a password, and so what upstream's states hold.
const MASK: &str = "**********";

#[derive(Clone, Default)]
pub(crate) struct Link {
    /// `None` for that of the enclosing block.
    pub(super) option: Option<&'static str>,
    pub(super) property: Option<&'static str>,
    codec: Codec,
    /// A value that, like `""` and `[]`, stands for the absence of the option.
    absence: Option<Value>,
    pub(super) tracking: Tracking,
}

#[derive(Clone, Copy, Default)]
enum Codec {
    #[default]
    Plain,
    List(&'static str),
    Gib,
    /// Blank stands for this text.
    Or(&'static str),
    Coded(fn(&Value) -> Want, fn(&str) -> Option<Value>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Tracking {
    /// Always, except that a clone keeps what its file leaves out.
    #[default]
    Declared,
    /// Its default holds for clones too.
    Always,
    /// A blank value leaves the option as it is.
    IfSet,
    /// PVE keeps no record of it.
    Never,
}

pub(crate) fn option(name: &'static str) -> Link {
    Link { option: Some(name), ..Link::default() }
}

pub(crate) fn property(option: &'static str, name: &'static str) -> Link {
    Link { option: Some(option), property: Some(name), ..Link::default() }
}

/// A property of the enclosing block's option; with an empty name, all of that option.
pub(crate) fn inner(name: &'static str) -> Link {
    Link { property: Some(name).filter(|name| !name.is_empty()), ..Link::default() }
}

impl Link {
    pub(crate) fn joined_by(self, separator: &'static str) -> Self {
        Self { codec: Codec::List(separator), ..self }
    }

    pub(crate) fn in_gib(self) -> Self {
        Self { codec: Codec::Gib, ..self }
    }

    pub(crate) fn or(self, text: &'static str) -> Self {
        Self { codec: Codec::Or(text), ..self }
    }

    pub(crate) fn coded(
        self,
        encode: fn(&Value) -> Want,
        decode: fn(&str) -> Option<Value>,
    ) -> Self {
        Self { codec: Codec::Coded(encode, decode), ..self }
    }

    pub(crate) fn absent_as(self, value: impl Into<Value>) -> Self {
        Self { absence: Some(value.into()), ..self }
    }

    pub(crate) fn always(self) -> Self {
        Self { tracking: Tracking::Always, ..self }
    }

    pub(crate) fn if_set(self) -> Self {
        Self { tracking: Tracking::IfSet, ..self }
    }

    pub(crate) fn write_only(self) -> Self {
        Self { tracking: Tracking::Never, ..self }
    }

    pub(crate) fn is_write_only(&self) -> bool {
        self.tracking == Tracking::Never
    }

    pub(crate) fn absence(&self) -> Option<Value> {
        self.absence.clone()
    }

    /// The option and the property that it leads to.
    pub(crate) fn target(&self, enclosing: &str) -> (String, Option<&'static str>) {
        (self.option.unwrap_or(enclosing).to_owned(), self.property)
    }

    pub(crate) fn encode(&self, field: &Field, value: &Value) -> Want {
        if !value.is_wholly_known() {
            return Want::Unknown;
        }
        if is_blank(value) && (field.computed || self.tracking == Tracking::IfSet)
            || field.sensitive && value.as_str() == Some(MASK)
        {
            return Want::Keep;
        }
        if self.absence.as_ref().is_some_and(|absence| is_alike(absence, value)) {
            return Want::Unset;
        }
        let text = match (value.kind(), self.codec) {
            (_, Codec::Coded(encode, _)) => return encode(value),
            (_, Codec::Or(text)) if is_blank(value) => text.to_owned(),
            (_, Codec::List(separator)) => value.texts().collect::<Vec<_>>().join(separator),
            (Kind::Number(number), Codec::Gib) => format!("{number}G"),
            (Kind::Number(number), _) => number.to_string(),
            (Kind::Bool(flag), _) => u8::from(flag).to_string(),
            (Kind::Null(_), _) if matches!(field.ty, Type::Bool | Type::Number) => "0".to_owned(),
            _ => value.as_str().unwrap_or_default().to_owned(),
        };
        if text.trim().is_empty() { Want::Unset } else { Want::Set(text) }
    }

    /// The value on the VM, in `prior`'s spelling if that means the same.
    pub(super) fn read(&self, field: &Field, config: &Config, slot: &str, prior: &Value) -> Value {
        let option = self.option.unwrap_or(slot);
        let text = match self.property {
            Some(property) => config.property(option, property),
            None => config.value(option),
        };
        let live = text.and_then(|text| self.decode(&field.ty, &text));
        let is_as_asked = match self.codec {
            // Less than a whole GiB, or a device of no known size.
            Codec::Gib => live.as_ref().is_none_or(|live| live.as_i64() == Some(0)),
            _ => {
                option == "machine" && config.has_pinned_machine(prior.as_str().unwrap_or_default())
            }
        };
        let live = live.or_else(|| field.default.clone()).unwrap_or_else(|| field.absent());
        let is_masked = field.sensitive && !is_blank(prior) && !is_blank(&live);
        if prior.is_wholly_known()
            && (is_as_asked || is_masked || self.same(field, slot, prior, &live))
        {
            prior.clone()
        } else {
            live
        }
    }

    pub(crate) fn decode(&self, ty: &Type, text: &str) -> Option<Value> {
        match (ty, self.codec) {
            (_, Codec::Coded(_, decode)) => decode(text),
            (_, Codec::Gib) => Some(Size::parse(text)?.whole_gib().into()),
            (_, Codec::List(separator)) => {
                let items = text.split(separator).filter(|item| !item.is_empty());
                let is_set = matches!(ty, Type::Set(_));
                Some(if is_set {
                    Value::set(Type::String, items.map(Value::from))
                } else {
                    Value::string_list(items)
                })
            }
            (Type::Bool, _) => parse_flag(text).map(Value::from),
            (Type::Number, _) => Number::parse(text).map(Value::from),
            _ => Some(text.into()),
        }
    }

    fn same(&self, field: &Field, slot: &str, a: &Value, b: &Value) -> bool {
        match (self.encode(field, a), self.encode(field, b)) {
            (Want::Set(a), Want::Set(b)) => {
                same_value(GuestKind::Vm, self.option.unwrap_or(slot), self.property, &a, &b)
            }
            (Want::Unset, Want::Unset) | (Want::Keep, Want::Keep) => true,
            _ => false,
        }
    }

    /// Whether going from `prior` to `new` asks for nothing.
    pub(super) fn is_unchanged(
        &self,
        field: &Field,
        slot: &str,
        prior: &Value,
        new: &Value,
    ) -> bool {
        // Upstream does not keep the password, so a change to it cannot be told.
        let is_forgotten = field.sensitive && prior.as_str() == Some(MASK) && new.is_wholly_known();
        is_forgotten || self.encode(field, new) == Want::Keep || self.same(field, slot, prior, new)
    }

    /// Whether `value` is what a file gives by leaving the attribute out, so that a clone keeps
    /// the option of its source. Inside a block, a default that is a real value still holds.
    pub(super) fn is_left_out(&self, field: &Field, is_nested: bool, value: &Value) -> bool {
        let is_default = || field.default.as_ref().is_some_and(|it| it == value || value.is_null());
        self.tracking == Tracking::Declared
            && self.option.is_some()
            && (self.encode(field, value) == Want::Unset || !is_nested && is_default())
    }
}
