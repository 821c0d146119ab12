//! Reading the values of a provider built on SDKv2, in which null stands for any zero value.

use std::time::Duration;

use stead_hcl::{Kind, Type, Value};

pub(crate) trait Attributes {
    /// Null if there is no such attribute.
    fn attr(&self, name: &str) -> &Value;
    /// None for a null or an unknown.
    fn items(&self) -> &[Value];

    /// The first block of that name, or null.
    fn block(&self, name: &str) -> &Value {
        self.attr(name).items().first().unwrap_or(&Value::NULL)
    }

    /// `None` for empty text too.
    fn text(&self, name: &str) -> Option<&str> {
        self.attr(name).as_str().filter(|text| !text.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        self.attr(name).as_bool() == Some(true)
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        let seconds = u32::try_from(self.attr(name).as_i64()?).ok()?;
        Some(Duration::from_secs(seconds.into()))
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Value::as_str)
    }
}

impl Attributes for Value {
    fn attr(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::NULL)
    }

    fn items(&self) -> &[Value] {
        self.as_items().unwrap_or_default()
    }
}

/// Null, `""` or `[]`.
pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || value.count() == Some(0)
}

/// Equal, or both zero values.
pub(crate) fn is_alike(a: &Value, b: &Value) -> bool {
    let is_zero = |value: &Value| match value.kind() {
        Kind::Bool(flag) => !flag,
        Kind::Number(number) => number.is_zero(),
        _ => is_blank(value),
    };
    a.is_wholly_known() && a == b || is_zero(a) && is_zero(b)
}

/// `planned`, with each unknown taken from the same place in `found`, or else null.
pub(crate) fn fill_unknowns(planned: &Value, found: Option<&Value>) -> Value {
    match found {
        _ if planned.is_wholly_known() => planned.clone(),
        Some(found) if planned.is_unknown() => found.unknown_as_null(),
        Some(found) => planned.map_children(|step, child| fill_unknowns(child, found.child(step))),
        None => planned.unknown_as_null(),
    }
}

/// `new`, with the prior null or zero wherever it has the other.
pub(crate) fn without_noise(old: &Value, new: &Value) -> Value {
    if is_alike(old, new) {
        return old.clone();
    }
    new.map_children(|step, child| {
        old.child(step).map_or_else(|| child.clone(), |it| without_noise(it, child))
    })
}

/// `value`, with the id in `name` unknown if it is the number that asks for `any`.
pub(crate) fn with_open_id(value: Value, name: &str, any: i64) -> Value {
    if value.attr(name).as_i64() == Some(any) {
        value.with(name, Value::unknown(Type::Number))
    } else {
        value
    }
}
