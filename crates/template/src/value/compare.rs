//! Python's equality and order, and hashes that agree with them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use indexmap::Equivalent;

use super::Value;

impl Value {
    /// The value as an integer, if it is a boolean or a number that equals one.
    #[expect(clippy::cast_possible_truncation, reason = "checked to be whole and in range")]
    pub(crate) fn whole_number(&self) -> Option<i64> {
        const LIMIT: f64 = 9_223_372_036_854_775_808.0;
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 && (-LIMIT..LIMIT).contains(&value) => {
                Some(value as i64)
            }
            _ => None,
        }
    }

    /// A number of any type, booleans included.
    pub(crate) fn number(&self) -> Option<f64> {
        self.as_float().or_else(|| self.as_bool().map(f64::from))
    }

    /// `None` for values that Python refuses to order, such as a string and a number.
    pub(crate) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(right)),
            (Self::Str(left), Self::Str(right)) => Some(left.as_str().cmp(right)),
            (Self::List(left), Self::List(right)) => {
                match left.iter().zip(right).find(|(left, right)| left != right) {
                    Some((left, right)) => left.order(right),
                    None => Some(left.len().cmp(&right.len())),
                }
            }
            (Self::Object(left), Self::Object(right)) => left.kind().order(right.kind()),
            _ => self.number()?.partial_cmp(&other.number()?),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Float(left), Self::Float(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Dict(left), Self::Dict(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left.kind().equals(right.kind()),
            _ => self.whole_number().is_some_and(|number| other.whole_number() == Some(number)),
        }
    }
}

impl Eq for Value {}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(*other)
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Str(text) => text.as_str().hash(state),
            Self::List(list) => list[..].hash(state),
            Self::Dict(dict) => dict.len().hash(state),
            Self::Float(value) if self.whole_number().is_none() => value.to_bits().hash(state),
            _ => self.whole_number().hash(state),
        }
    }
}

/// Finds a string key without building a value.
#[derive(Hash)]
pub(super) struct Name<'a>(pub(super) &'a str);

impl Equivalent<Value> for Name<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key == self.0
    }
}
