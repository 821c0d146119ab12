use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use stead_core::Span;

use super::Value;
use super::extent::Extent;

/// A list that is shared until it is written to. Dereferences to `[Value]`.
#[derive(Clone, Default)]
pub struct List(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    items: Vec<Value>,
    span: Option<Span>,
    /// Tuples differ from lists in how they print and what `%` does with them.
    tuple: bool,
    has_templates: OnceLock<bool>,
    extent: OnceLock<Extent>,
}

impl List {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn at(mut self, span: Span) -> Self {
        Arc::make_mut(&mut self.0).span = Some(span);
        self
    }

    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    pub fn push(&mut self, item: impl Into<Value>) {
        self.items_mut().push(item.into());
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        let inner = Arc::make_mut(&mut self.0);
        inner.has_templates.take();
        inner.extent.take();
        &mut inner.items
    }

    pub(crate) fn tuple<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Self::from_iter(items).with_tuple(true).into()
    }

    pub(crate) fn with_tuple(mut self, tuple: bool) -> Self {
        Arc::make_mut(&mut self.0).tuple = tuple;
        self
    }

    pub(crate) fn is_tuple(&self) -> bool {
        self.0.tuple
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    pub(super) fn extent(&self) -> Extent {
        *self.0.extent.get_or_init(|| Extent::around(self.iter()))
    }

    pub(super) fn has_templates(&self) -> bool {
        self.is_tuple()
            || *self.0.has_templates.get_or_init(|| self.iter().any(Value::has_templates))
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let items = items.into_iter().map(Into::into).collect();
        Self(Arc::new(Inner { items, ..Inner::default() }))
    }
}

impl IntoIterator for List {
    type Item = Value;
    type IntoIter = std::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).items.into_iter()
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl Eq for List {}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items = self.iter().map(|item| format!("{item:?}")).collect::<Vec<_>>().join(", ");
        match (self.is_tuple(), self.len()) {
            (true, 1) => write!(f, "({items},)"),
            (true, _) => write!(f, "({items})"),
            (false, _) => write!(f, "[{items}]"),
        }
    }
}
