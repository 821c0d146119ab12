//! What is known about a value that is not known yet.

use std::sync::Arc;

use super::{Kind, Name, Repr, Value};
use crate::Type;

/// Lets `"vm-${id}" != null` be known, and so serve in `count`, before `id` is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refinements {
    pub not_null: bool,
    /// Of a string.
    pub prefix: Option<Name>,
    /// Bounds, both included, of a number or of the length of a collection.
    pub min: Option<i64>,
    pub max: Option<i64>,
}

impl Value {
    /// An unknown, or a known value where `refinements` leave only its shape possible.
    pub fn refined(ty: Type, refinements: Refinements) -> Self {
        let exact =
            refinements.min.filter(|_| refinements.not_null && refinements.min == refinements.max);
        match (&ty, exact.and_then(|count| usize::try_from(count).ok())) {
            (Type::Dynamic, _) => Self::UNKNOWN,
            (Type::Number, Some(number)) => number.into(),
            (Type::List(element), Some(count @ ..=0xffff)) => {
                Self::list(Type::clone(element), vec![Self::unknown(Type::clone(element)); count])
            }
            (Type::Set(element), Some(count @ (0 | 1))) => {
                Self::set(Type::clone(element), vec![Self::unknown(Type::clone(element)); count])
            }
            (Type::Map(element), Some(0)) => Self::map::<Name>(Type::clone(element), []),
            _ if refinements == Refinements::default() => Self::unknown(ty),
            _ => Self(Repr::Refined(Arc::new((ty, refinements)))),
        }
    }

    /// An unknown that will not be null.
    pub fn unknown_not_null(ty: Type) -> Self {
        Self::refined(ty, Refinements { not_null: true, ..Refinements::default() })
    }

    /// What can be said of the value, whether it is known or not.
    pub fn refinements(&self) -> Refinements {
        if let Repr::Refined(refined) = self.bare() {
            return refined.1.clone();
        }
        let count = self.count().and_then(|count| i64::try_from(count).ok());
        let (min, max) = match self.kind() {
            Kind::Null(_) | Kind::Unknown(_) => return Refinements::default(),
            Kind::Number(number) => (number.floor().as_i64(), number.ceil().as_i64()),
            // Unknown items may turn out to be equal.
            Kind::Set(_) if !self.is_wholly_known() => (Some(1), count),
            _ => (count, count),
        };
        Refinements { not_null: true, prefix: self.as_name().cloned(), min, max }
    }

    /// With a null in place of each unknown.
    pub fn unknown_as_null(&self) -> Self {
        match self.kind() {
            _ if self.is_wholly_known() => self.clone(),
            Kind::Unknown(ty) => Self::null(ty.clone()).marked(self.marks()),
            _ => self.map_children(|_, child| child.unknown_as_null()),
        }
    }
}
