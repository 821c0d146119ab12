use std::borrow::Cow;
use std::sync::Arc;

use super::{Dict, List, Str, Value};

macro_rules! from {
    ($($source:ty),+ => |$value:ident| $result:expr) => {$(
        impl From<$source> for Value {
            fn from($value: $source) -> Self {
                $result
            }
        }
    )+};
}

from!(bool => |value| Self::Bool(value));
from!(i64 => |value| Self::Int(value));
from!(i32, u32, u16, u8 => |value| Self::Int(value.into()));
from!(u64, usize => |value| Self::Int(value.try_into().unwrap_or(i64::MAX)));
from!(f64 => |value| Self::Float(value));
from!(Str => |text| Self::Str(text));
from!(&str, String, Arc<str> => |text| Self::Str(text.into()));
from!(&String, Cow<'_, str> => |text| Self::Str(text[..].into()));
from!(List => |list| Self::List(list));
from!(Dict => |dict| Self::Dict(dict));
from!(&Value => |value| value.clone());

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

/// Collects into a list.
impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}
