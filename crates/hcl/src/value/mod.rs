//! Values: immutable, three words wide, and shared on clone.

mod compare;
mod marks;
mod set;
mod unknown;
mod walk;

use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

pub use self::marks::Marks;
pub use self::unknown::Refinements;
use crate::{Number, Type};

/// An attribute name or map key. Clone one to share its text between values.
pub type Name = Arc<str>;

/// `==` compares types, data and marks, and takes two unknowns of one type as equal.
/// The `as_*` accessors look through marks, and give `None` for a null or an unknown.
#[derive(Clone)]
pub struct Value(Repr);

#[derive(Clone)]
enum Repr {
    Null(Type),
    Unknown(Type),
    Refined(Arc<(Type, Refinements)>),
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    List(Summary, Arc<(Type, Box<[Value]>)>),
    Set(Summary, Arc<(Type, Box<[Value]>)>),
    Map(Summary, Arc<(Type, Box<[Entry]>)>),
    Tuple(Summary, Arc<[Value]>),
    Object(Summary, Arc<[Entry]>),
    /// Never directly holds another `Marked`.
    Marked(Marks, Arc<Value>),
}

type Entry = (Name, Value);

pub(crate) const BYTES_PER_WEIGHT: usize = 16;

/// What lies anywhere inside a value, so that asking costs nothing however wide it is.
#[derive(Clone, Copy, Default)]
struct Summary {
    marks: Marks,
    unknown: bool,
    depth: u8,
    /// A `u32` without its alignment, which would widen every value.
    weight: [u8; 4],
}

impl Summary {
    fn of<'a>(children: impl Iterator<Item = &'a Value>) -> Self {
        children.map(Value::summary).fold(Self { depth: 1, ..Self::default() }, |all, one| Self {
            marks: all.marks | one.marks,
            unknown: all.unknown || one.unknown,
            depth: all.depth.max(one.depth.saturating_add(1)),
            weight: all.weight().saturating_add(one.weight()).saturating_add(1).to_ne_bytes(),
        })
    }

    fn weight(self) -> u32 {
        u32::from_ne_bytes(self.weight)
    }
}

/// A value to match on, without its own marks. Entries are sorted by name.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Null(&'a Type),
    Unknown(&'a Type),
    Bool(bool),
    Number(&'a Number),
    String(&'a str),
    List(&'a [Value]),
    Set(&'a [Value]),
    Tuple(&'a [Value]),
    Map(&'a [(Name, Value)]),
    Object(&'a [(Name, Value)]),
}

impl Value {
    /// The untyped `null` that users write.
    pub const NULL: Self = Self(Repr::Null(Type::Dynamic));
    /// Not even the type is known.
    pub const UNKNOWN: Self = Self(Repr::Unknown(Type::Dynamic));

    pub fn null(ty: Type) -> Self {
        Self(Repr::Null(ty))
    }

    pub fn unknown(ty: Type) -> Self {
        Self(Repr::Unknown(ty))
    }

    /// The items must have the type `element`. If that holds `Dynamic`, theirs is taken.
    pub fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        let items: Box<[_]> = items.into_iter().collect();
        let element = element_type(element, items.iter());
        Self(Repr::List(Summary::of(items.iter()), Arc::new((element, items))))
    }

    /// Like [`Value::list`]. Sorts, drops repeats, and moves the items' marks to the set.
    pub fn set(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        let (items, marks) = set::normalize(items);
        let element = element_type(element, items.iter());
        Self(Repr::Set(Summary::of(items.iter()), Arc::new((element, items)))).marked(marks)
    }

    /// Like [`Value::list`]. Of two entries with one key, the last counts.
    pub fn map<N: Into<Name>>(
        element: Type,
        entries: impl IntoIterator<Item = (N, Value)>,
    ) -> Self {
        let entries = sorted_entries(entries);
        let values = || entries.iter().map(|(_, value)| value);
        let (element, summary) = (element_type(element, values()), Summary::of(values()));
        Self(Repr::Map(summary, Arc::new((element, entries.into()))))
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        let items: Arc<[_]> = items.into_iter().collect();
        Self(Repr::Tuple(Summary::of(items.iter()), items))
    }

    /// Of two attributes with one name, the last counts.
    pub fn object<N: Into<Name>>(attributes: impl IntoIterator<Item = (N, Value)>) -> Self {
        let entries = sorted_entries(attributes);
        Self(Repr::Object(Summary::of(entries.iter().map(|(_, value)| value)), entries.into()))
    }

    pub fn empty_object() -> Self {
        Self::object::<Name>([])
    }

    pub fn string_list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Self {
        Self::list(Type::String, items.into_iter().map(|item| item.as_ref().into()))
    }

    fn bare(&self) -> &Repr {
        match &self.0 {
            Repr::Marked(_, inner) => &inner.0,
            other => other,
        }
    }

    fn summary(&self) -> Summary {
        match &self.0 {
            Repr::Unknown(_) | Repr::Refined(_) => Summary { unknown: true, ..Summary::default() },
            Repr::List(summary, _)
            | Repr::Set(summary, _)
            | Repr::Map(summary, _)
            | Repr::Tuple(summary, _)
            | Repr::Object(summary, _) => *summary,
            Repr::Marked(marks, inner) => {
                let inner = inner.summary();
                Summary { marks: inner.marks | *marks, ..inner }
            }
            Repr::String(text) => {
                let weight = u32::try_from(text.len() / BYTES_PER_WEIGHT).unwrap_or(u32::MAX);
                Summary { weight: weight.to_ne_bytes(), ..Summary::default() }
            }
            _ => Summary::default(),
        }
    }

    pub fn kind(&self) -> Kind<'_> {
        match &self.0 {
            Repr::Null(ty) => Kind::Null(ty),
            Repr::Unknown(ty) => Kind::Unknown(ty),
            Repr::Refined(refined) => Kind::Unknown(&refined.0),
            Repr::Bool(flag) => Kind::Bool(*flag),
            Repr::Number(number) => Kind::Number(number),
            Repr::String(text) => Kind::String(text),
            Repr::List(_, list) => Kind::List(&list.1),
            Repr::Set(_, set) => Kind::Set(&set.1),
            Repr::Map(_, map) => Kind::Map(&map.1),
            Repr::Tuple(_, items) => Kind::Tuple(items),
            Repr::Object(_, entries) => Kind::Object(entries),
            Repr::Marked(_, inner) => inner.kind(),
        }
    }

    /// Built on each call for a tuple or an object, at a cost that grows with its size.
    pub fn ty(&self) -> Type {
        let element = || self.element_type().cloned().unwrap_or(Type::Dynamic);
        match self.kind() {
            Kind::Null(ty) | Kind::Unknown(ty) => ty.clone(),
            Kind::Bool(_) => Type::Bool,
            Kind::Number(_) => Type::Number,
            Kind::String(_) => Type::String,
            Kind::List(_) => Type::list(element()),
            Kind::Set(_) => Type::set(element()),
            Kind::Map(_) => Type::map(element()),
            Kind::Tuple(items) => Type::tuple(items.iter().map(Self::ty)),
            Kind::Object(entries) => {
                Type::object(entries.iter().map(|(name, value)| (name.clone(), value.ty())))
            }
        }
    }

    /// Of a list, set or map, even a null or unknown one.
    pub fn element_type(&self) -> Option<&Type> {
        match self.bare() {
            Repr::Null(ty) | Repr::Unknown(ty) => ty.element(),
            Repr::Refined(refined) => refined.0.element(),
            Repr::List(_, items) | Repr::Set(_, items) => Some(&items.0),
            Repr::Map(_, map) => Some(&map.0),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Kind::Null(_))
    }

    /// Whether the value itself is unknown. See also [`Value::is_wholly_known`].
    pub fn is_unknown(&self) -> bool {
        matches!(self.kind(), Kind::Unknown(_))
    }

    /// Whether nothing in the value is unknown. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        !self.summary().unknown
    }

    /// How many collections lie within one another.
    pub fn depth(&self) -> usize {
        self.summary().depth.into()
    }

    /// How many values lie inside, with one more for each 16 bytes of text. Takes constant time.
    pub(crate) fn weight(&self) -> usize {
        self.summary().weight() as usize
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Kind::Bool(flag) = self.kind() { Some(flag) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Kind::Number(number) = self.kind() { Some(number) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Kind::String(text) = self.kind() { Some(text) } else { None }
    }

    /// A string's text, shared and not copied.
    pub fn as_name(&self) -> Option<&Name> {
        if let Repr::String(text) = self.bare() { Some(text) } else { None }
    }

    /// The items of a list, set or tuple. They do not carry the marks of `self`.
    pub fn as_items(&self) -> Option<&[Value]> {
        match self.kind() {
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map or object, sorted by name. They do not carry the marks of `self`.
    pub fn as_entries(&self) -> Option<&[(Name, Value)]> {
        match self.kind() {
            Kind::Map(entries) | Kind::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// An attribute of an object or an entry of a map. It does not carry the marks of `self`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let entries = self.as_entries()?;
        entries.binary_search_by(|(key, _)| (**key).cmp(name)).ok().map(|at| &entries[at].1)
    }

    /// The number of items or entries.
    pub fn count(&self) -> Option<usize> {
        self.as_items().map(<[_]>::len).or_else(|| self.as_entries().map(<[_]>::len))
    }
}

fn element_type<'a>(declared: Type, mut items: impl Iterator<Item = &'a Value>) -> Type {
    if !declared.has_dynamic() {
        return declared;
    }
    items.find_map(|item| Some(item.ty()).filter(|ty| *ty != Type::Dynamic)).unwrap_or(declared)
}

fn sorted_entries<N: Into<Name>>(entries: impl IntoIterator<Item = (N, Value)>) -> Vec<Entry> {
    let entries = entries.into_iter().map(|(name, value)| (normalized(name.into()), value));
    sorted_by_name(entries.collect(), |(name, _)| name)
}

/// Keeps the last of the items that share a name.
pub(crate) fn sorted_by_name<T>(mut items: Vec<T>, name: fn(&T) -> &Name) -> Vec<T> {
    if !items.is_sorted_by(|a, b| name(a) < name(b)) {
        items.reverse();
        items.sort_by(|a, b| name(a).cmp(name(b)));
        items.dedup_by(|a, b| name(a) == name(b));
    }
    items
}

/// All text is in Unicode's composed form, so that `é` is equal however it was typed.
fn normalized(text: Name) -> Name {
    if text.is_ascii() || unicode_normalization::is_nfc(&text) {
        text
    } else {
        text.nfc().collect::<String>().into()
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self(Repr::Bool(flag))
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self(Repr::Number(number))
    }
}

impl From<Name> for Value {
    fn from(text: Name) -> Self {
        Self(Repr::String(normalized(text)))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Name::from(text).into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Name::from(text).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_three_words_wide() {
        assert!(size_of::<Value>() <= 24);
    }
}
