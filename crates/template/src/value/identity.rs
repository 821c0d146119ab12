//! Python changes lists and dicts in place, so every variable that holds one sees the change.
//! Ours are copied on write; the same effect comes from replacing the old one wherever it is held.

use super::{Dict, Value};

impl Value {
    /// Equal for the clones of one list or dict, as long as one of them is alive.
    pub(crate) fn identity(&self) -> Option<usize> {
        match self {
            Self::List(list) => Some(list.address()),
            Self::Dict(dict) => Some(dict.address()),
            _ => None,
        }
    }

    /// Whether this is a list or dict that nothing else holds.
    pub(crate) fn is_unshared(&self) -> bool {
        match self {
            Self::List(list) => list.holders() == 1,
            Self::Dict(dict) => dict.holders() == 1,
            _ => false,
        }
    }

    /// An equal value with an identity of its own.
    pub(crate) fn shallow_copy(&self) -> Self {
        match self {
            Self::List(list) if !list.is_tuple() => list.iter().collect(),
            Self::Dict(dict) => dict.iter().collect::<Dict>().into(),
            _ => self.clone(),
        }
    }

    /// Follows a change into this value. `changes` has the old and the new form of each changed
    /// list or dict, and gains those that changed because they held one.
    pub(crate) fn follow(&mut self, changes: &mut Vec<(Value, Value)>) {
        if let Some(new) = self.followed(changes) {
            *self = new;
        }
    }

    fn followed(&self, changes: &mut Vec<(Value, Value)>) -> Option<Value> {
        let identity = Some(self.identity()?);
        if let Some((_, new)) = changes.iter().find(|(old, _)| old.identity() == identity) {
            return Some(new.clone());
        }
        let children: Box<dyn Iterator<Item = &Value>> = match self {
            Self::Dict(dict) => Box::new(dict.values()),
            _ => Box::new(self.as_list()?.iter()),
        };
        let mut copy = None;
        for (index, child) in children.enumerate() {
            let Some(new) = child.followed(changes) else { continue };
            match copy.get_or_insert_with(|| self.clone()) {
                Self::Dict(dict) => dict.entries_mut()[index] = new,
                other => other.as_list_mut()?.items_mut()[index] = new,
            }
        }
        changes.push((self.clone(), copy.clone()?));
        copy
    }
}
