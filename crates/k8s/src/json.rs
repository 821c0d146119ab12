//! Reading objects whose fields may be missing.

use serde_json::Value as Json;

/// Empty if it is not text.
pub(crate) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// Zero if it is no number. The server leaves out a count of zero.
pub(crate) fn count(value: &Json) -> i64 {
    value.as_i64().unwrap_or_default()
}

pub(crate) fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// A field of an object's metadata.
pub(crate) fn meta<'a>(object: &'a Json, field: &str) -> &'a str {
    text(&object["metadata"][field])
}

/// Sets a field, and makes a mapping of whatever is on the way to it. Indexing would panic on
/// an answer of another shape.
pub(crate) fn put(object: &mut Json, path: &[&str], value: impl Into<Json>) {
    let mut place = object;
    for name in path {
        if !place.is_object() {
            *place = Json::Null;
        }
        place = &mut place[name];
    }
    *place = value.into();
}
