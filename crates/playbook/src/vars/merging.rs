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
        if vars.is_empty() {
            return vars.clone_from(new);
        }
        for (name, value) in new {
            let value = vars.get_value(name).map_or(value.clone(), |old| self.value(old, value));
            vars.insert(name, value);
        }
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
