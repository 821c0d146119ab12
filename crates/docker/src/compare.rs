//! Whether what Docker has is what a task asks for.

use serde_json::{Map, Value as Json};
use stead_builtins::remote::with_properties;
use stead_core::{Change, Effect};
use stead_template::{Dict, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Single,
    List,
    /// A list in any order. Of a mapping in it, only the keys that are asked for count.
    Set,
    Map,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Ignore,
    Strict,
    AllowMore,
}

/// Settings by their name in the task: as they are, and as they should be.
#[derive(Clone, Default)]
pub(crate) struct Differences {
    before: Dict,
    after: Dict,
}

impl Differences {
    pub(crate) fn add(&mut self, name: &str, now: impl Into<Value>, wanted: impl Into<Value>) {
        self.before.insert(name, now);
        self.after.insert(name, wanted);
    }

    /// Notes a difference unless `now` has all that `wanted` has.
    pub(crate) fn require(&mut self, name: &str, now: &Json, wanted: &Json) {
        if !covers(now, wanted) {
            self.add(name, now, wanted);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.after.is_empty()
    }

    pub(crate) fn change(self, subject: String, effect: Effect) -> Change {
        with_properties(Change::new(subject, effect), self.before, self.after)
    }
}

/// Go leaves out what is zero, false or empty.
fn is_zero(json: &Json) -> bool {
    match json {
        Json::Null | Json::Bool(false) => true,
        Json::Bool(true) => false,
        Json::Number(number) => number.as_i64() == Some(0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.values().all(is_zero),
    }
}

/// Null asks for nothing.
pub(crate) fn covers(now: &Json, wanted: &Json) -> bool {
    match wanted {
        Json::Null => true,
        Json::Object(fields) => fields.iter().all(|(name, wanted)| covers(&now[name], wanted)),
        _ => now == wanted || now.is_null() && is_zero(wanted),
    }
}

pub(crate) fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flat_map(Map::iter)
}

pub(crate) fn agrees(now: &Json, wanted: &Json, shape: Shape, comparison: Comparison) -> bool {
    let (have, want, is_strict) = (items(now), items(wanted), comparison == Comparison::Strict);
    match shape {
        _ if comparison == Comparison::Ignore => true,
        Shape::Single => covers(now, wanted),
        Shape::List if is_strict => have == want,
        Shape::List => {
            let mut rest = have.iter();
            want.iter().all(|item| rest.any(|other| other == item))
        }
        Shape::Set => {
            want.iter().all(|item| have.iter().any(|other| covers(other, item)))
                && (!is_strict
                    || have.iter().all(|other| want.iter().any(|item| covers(other, item))))
        }
        Shape::Map => {
            entries(wanted).all(|(name, value)| now.get(name) == Some(value))
                && (!is_strict || entries(now).count() == entries(wanted).count())
        }
    }
}
