//! Structural equality, and the debug form that failed comparisons show.

use std::fmt;

use super::{Kind, Value};

impl Value {
    /// Like `==`, but marks do not count.
    pub fn same_data(&self, other: &Self) -> bool {
        self.same(other, Self::same_data)
    }

    fn same(&self, other: &Self, same: fn(&Self, &Self) -> bool) -> bool {
        let same_element = || self.element_type() == other.element_type();
        match (self.kind(), other.kind()) {
            (Kind::Null(a), Kind::Null(b)) | (Kind::Unknown(a), Kind::Unknown(b)) => a == b,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Number(a), Kind::Number(b)) => a == b,
            (Kind::String(a), Kind::String(b)) => a == b,
            (Kind::List(a), Kind::List(b))
            | (Kind::Set(a), Kind::Set(b))
            | (Kind::Tuple(a), Kind::Tuple(b)) => same_element() && same_slices(a, b, same),
            (Kind::Map(a), Kind::Map(b)) | (Kind::Object(a), Kind::Object(b)) => {
                same_element() && same_slices(a, b, |a, b| a.0 == b.0 && same(&a.1, &b.1))
            }
            _ => false,
        }
    }
}

fn same_slices<T>(a: &[T], b: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    std::ptr::eq(a, b) || a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.marks() == other.marks() && self.same(other, Self::eq)
    }
}

impl Eq for Value {}

/// Hides marked values.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.marks().is_empty() {
            return f.write_str(if self.is_sensitive() { "(sensitive)" } else { "(ephemeral)" });
        }
        if self.element_type().is_some() && self.count().is_some() {
            write!(f, "{} ", self.ty())?;
        }
        match self.kind() {
            Kind::Null(ty) => write!(f, "null({ty})"),
            Kind::Unknown(ty) => write!(f, "unknown({ty})"),
            Kind::Bool(flag) => flag.fmt(f),
            Kind::Number(number) => number.fmt(f),
            Kind::String(text) => text.fmt(f),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => items.fmt(f),
            Kind::Map(entries) | Kind::Object(entries) => {
                f.debug_map().entries(entries.iter().map(|(name, value)| (name, value))).finish()
            }
        }
    }
}
