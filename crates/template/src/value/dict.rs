use std::fmt;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use stead_core::Span;

use super::Value;
use super::compare::Name;
use super::extent::Extent;

/// Builds a [`Dict`]: `dict! { "changed" => true, "vmid" => 100 }`.
#[macro_export]
macro_rules! dict {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::Dict::new()$(.with($key, $value))*
    };
}

/// A mapping in insertion order that is shared until it is written to. Keys are mostly strings,
/// but YAML and Jinja allow any value.
#[derive(Clone, Default)]
pub struct Dict(Arc<Inner>);

#[derive(Clone, Default)]
struct Inner {
    entries: IndexMap<Value, Value>,
    span: Option<Span>,
    has_templates: OnceLock<bool>,
    extent: OnceLock<Extent>,
}

impl Dict {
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

    /// The most exact place known for the value of `key`: its own, the key's, or the mapping's.
    pub fn span_of(&self, key: &str) -> Option<&Span> {
        self.get(key).and_then(Value::span).or_else(|| self.span_of_key(key))
    }

    /// The place of `key` itself, or else of the mapping.
    pub fn span_of_key(&self, key: &str) -> Option<&Span> {
        self.0.entries.get_key_value(&Name(key)).and_then(|(key, _)| key.span()).or(self.span())
    }

    pub fn len(&self) -> usize {
        self.0.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.entries.is_empty()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.entries.get(&Name(key))
    }

    /// Like [`Dict::get`], for a key of any type.
    pub fn get_value(&self, key: &Value) -> Option<&Value> {
        self.0.entries.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.entries_mut().get_mut(&Name(key))
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.entries.iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.entries.keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.entries.values()
    }

    /// The keys that are strings.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.keys().filter_map(Value::as_str)
    }

    /// A key that is already there keeps its position.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.entries_mut().insert(key.into(), value.into())
    }

    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// Keeps the order of the other entries.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let index = self.0.entries.get_index_of(&Name(key))?;
        self.entries_mut().shift_remove_index(index).map(|(_, value)| value)
    }

    pub fn entries_mut(&mut self) -> &mut IndexMap<Value, Value> {
        let inner = Arc::make_mut(&mut self.0);
        inner.has_templates.take();
        inner.extent.take();
        &mut inner.entries
    }

    /// Puts `stronger` over this. If `deep`, two mappings under one key are merged too.
    pub fn overlay(&mut self, stronger: &Self, deep: bool) {
        if self.is_empty() {
            return self.clone_from(stronger);
        }
        for (key, value) in stronger {
            match (self.entries_mut().entry(key.clone()).or_default(), value) {
                (Value::Dict(old), Value::Dict(new)) if deep => old.overlay(new, deep),
                (slot, _) => *slot = value.clone(),
            }
        }
    }

    /// By key: numbers first, then strings.
    pub(crate) fn sorted_entries(&self) -> Vec<(&Value, &Value)> {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_by_key(|(key, _)| (key.as_str(), key.whole_number()));
        entries
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn holders(&self) -> usize {
        Arc::strong_count(&self.0)
    }

    pub(super) fn extent(&self) -> Extent {
        *self.0.extent.get_or_init(|| {
            Extent::around(self.0.entries.iter().flat_map(|(key, value)| [key, value]))
        })
    }

    pub(super) fn has_templates(&self) -> bool {
        *self.0.has_templates.get_or_init(|| self.values().any(Value::has_templates))
    }
}

impl<K: Into<Value>, V: Into<Value>> Extend<(K, V)> for Dict {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        self.entries_mut().extend(entries);
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut dict = Self::new();
        dict.extend(entries);
        dict
    }
}

impl IntoIterator for Dict {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Dict {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The order of the entries does not matter.
impl PartialEq for Dict {
    fn eq(&self, other: &Self) -> bool {
        self.0.entries == other.0.entries
    }
}

impl Eq for Dict {}

impl fmt::Debug for Dict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
