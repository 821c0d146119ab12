//! `hash_behaviour`.

use stead_template::{Dict, Value};

/// What a variable that is set again does to a mapping that was there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Merging {
    #[default]
    Replace,
    Deep,
}

impl Merging {
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "replace" => Some(Self::Replace),
            "merge" => Some(Self::Deep),
            _ => None,
        }
    }

    pub(crate) fn extend(self, vars: &mut Dict, new: &Dict) {
        vars.overlay(new, self == Self::Deep);
    }

    pub(crate) fn value(self, old: &Value, new: &Value) -> Value {
        match (self, old, new) {
            (Self::Deep, Value::Dict(old), Value::Dict(new)) => {
                let mut merged = old.clone();
                self.extend(&mut merged, new);
                merged.into()
            }
            _ => new.clone(),
        }
    }
}
