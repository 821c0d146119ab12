//! Small helpers for building answers.

use serde_json::{Value, json};

/// Adds the members of `more` to an object, leaving out those that are null.
pub(super) fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    object
}

/// The object without its null members.
pub(super) fn compact(object: Value) -> Value {
    merged(json!({}), object)
}

pub(super) fn without(mut object: Value, names: &[&str]) -> Value {
    if let Some(object) = object.as_object_mut() {
        object.retain(|name, _| !names.contains(&name.as_str()));
    }
    object
}

/// The answer of a path that only lists what is below it. `names` are apart by spaces.
pub(super) fn index(key: &str, names: &str) -> Value {
    names.split_whitespace().map(|name| json!({ key: name })).collect()
}

/// A number where the text is a whole number.
pub(super) fn numeric(text: &str) -> Value {
    text.parse::<i64>().map_or_else(|_| text.into(), Value::from)
}
