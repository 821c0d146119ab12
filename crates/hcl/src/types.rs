//! Types, and type constraints: types that may hold `Dynamic` or optional attributes.

use std::fmt;
use std::sync::Arc;

use crate::{Name, Value};

/// Cheap to clone. Displays as it is written in a `variable` block.
#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    /// `any`: not decided yet. Only a null, an unknown or an empty collection has it.
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    Object(Arc<ObjectType>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectType(Vec<AttributeType>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttributeType {
    pub name: Name,
    pub ty: Type,
    /// Makes the attribute optional: what it is when left out or null. It may be null itself.
    pub default: Option<Value>,
}

impl ObjectType {
    /// Sorted by name.
    pub fn attributes(&self) -> &[AttributeType] {
        &self.0
    }

    pub fn get(&self, name: &str) -> Option<&AttributeType> {
        self.0.binary_search_by(|attribute| (*attribute.name).cmp(name)).ok().map(|at| &self.0[at])
    }
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Self {
        Self::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Arc::new(element))
    }

    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Self {
        Self::Tuple(Arc::new(elements.into_iter().collect()))
    }

    pub fn object<N: Into<Name>>(attributes: impl IntoIterator<Item = (N, Type)>) -> Self {
        let required =
            |(name, ty): (N, Type)| AttributeType { name: name.into(), ty, default: None };
        Self::object_with_defaults(attributes.into_iter().map(required))
    }

    /// Of two attributes with one name, the last counts.
    pub fn object_with_defaults(attributes: impl IntoIterator<Item = AttributeType>) -> Self {
        let sorted = crate::value::sorted_by_name(attributes.into_iter().collect(), |a| &a.name);
        Self::Object(Arc::new(ObjectType(sorted)))
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// Of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// Of an object.
    pub fn attribute(&self, name: &str) -> Option<&Type> {
        match self {
            Self::Object(object) => object.get(name).map(|attribute| &attribute.ty),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub(crate) fn children(&self) -> Vec<&Type> {
        match self {
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(object) => object.0.iter().map(|attribute| &attribute.ty).collect(),
            _ => self.element().into_iter().collect(),
        }
    }

    fn contains(&self, test: fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Self::Tuple(elements) => elements.iter().any(|ty| ty.contains(test)),
                Self::Object(object) => object.0.iter().any(|each| each.ty.contains(test)),
                _ => self.element().is_some_and(|ty| ty.contains(test)),
            }
    }

    pub fn has_dynamic(&self) -> bool {
        self.contains(|ty| matches!(ty, Self::Dynamic))
    }

    pub(crate) fn has_optional(&self) -> bool {
        self.contains(|ty| matches!(ty, Self::Object(o) if o.0.iter().any(|a| a.default.is_some())))
    }

    /// The type that values have once they meet this constraint.
    pub fn without_optional(&self) -> Type {
        match self {
            _ if !self.has_optional() => self.clone(),
            Self::Tuple(elements) => Self::tuple(elements.iter().map(Self::without_optional)),
            Self::Object(object) => {
                Self::object(object.0.iter().map(|a| (a.name.clone(), a.ty.without_optional())))
            }
            _ => self.map_element(Self::without_optional),
        }
    }

    /// The same kind of collection with another element type; any other type as it is.
    pub(crate) fn map_element(&self, change: impl FnOnce(&Type) -> Type) -> Type {
        match self {
            Self::List(element) => Self::list(change(element)),
            Self::Set(element) => Self::set(change(element)),
            Self::Map(element) => Self::map(change(element)),
            _ => self.clone(),
        }
    }

    /// For messages: `string`, `list of object`.
    pub fn describe(&self) -> String {
        match self.element() {
            Some(Self::Dynamic) | None => self.keyword().to_owned(),
            Some(element) => format!("{} of {}", self.keyword(), element.describe()),
        }
    }

    pub(crate) fn keyword(&self) -> &'static str {
        match self {
            Self::Dynamic => "any",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::String => "string",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(ToString::to_string).collect();
                write!(f, "tuple([{}])", elements.join(", "))
            }
            Self::Object(object) => {
                let show = |AttributeType { name, ty, default }: &AttributeType| match default {
                    Some(_) => format!("{name} = optional({ty})"),
                    None => format!("{name} = {ty}"),
                };
                write!(
                    f,
                    "object({{{}}})",
                    object.0.iter().map(show).collect::<Vec<_>>().join(", ")
                )
            }
            _ => match self.element() {
                Some(element) => write!(f, "{}({element})", self.keyword()),
                None => f.write_str(self.keyword()),
            },
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
