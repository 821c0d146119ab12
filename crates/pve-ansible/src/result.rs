//! The API's answers, in the shapes that results have.

use stead_pve_api::{Json, Loose};
use stead_template::{Dict, Value};

/// With those of `names` that it has as booleans.
pub(crate) fn with_flags(mut entry: Json, names: &str) -> Json {
    for name in names.split(' ') {
        if let Some(value) = entry.get_mut(name) {
            *value = (value.flag() == Some(true)).into();
        }
    }
    entry
}

/// With those of `names` that it has as comma-separated text as lists.
pub(crate) fn with_lists(mut entry: Json, names: &str) -> Json {
    for name in names.split(' ') {
        if let Some(text) = entry[name].as_str().map(str::to_owned) {
            entry[name] = text.split(',').filter(|item| !item.is_empty()).collect();
        }
    }
    entry
}

/// With members under other names, each given as `old=new`.
pub(crate) fn renamed(mut entry: Json, pairs: &str) -> Json {
    for (old, new) in pairs.split(' ').filter_map(|pair| pair.split_once('=')) {
        if let Some(value) = entry.as_object_mut().and_then(|members| members.shift_remove(old)) {
            entry[new] = value;
        }
    }
    entry
}

/// With the members of `more` too, which win.
pub(crate) fn merged(entry: &Json, more: &Json) -> Json {
    let members = [entry, more].into_iter().filter_map(Json::as_object).flatten();
    Json::Object(members.map(|(name, value)| (name.clone(), value.clone())).collect())
}

pub(crate) fn without(mut entry: Json, names: &str) -> Json {
    if let Some(members) = entry.as_object_mut() {
        members.retain(|name, _| !names.split(' ').any(|gone| gone == name));
    }
    entry
}

pub(crate) fn fields(entry: &Json) -> Dict {
    Value::from(entry).as_dict().cloned().unwrap_or_default()
}

/// A result whose one field lists `entries`.
pub(crate) fn listing(name: &str, entries: impl IntoIterator<Item = Json>) -> Dict {
    Dict::new().with(name, entries.into_iter().collect::<Value>())
}
