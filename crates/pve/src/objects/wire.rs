//! Options as the API sends and takes them.

use stead_core::{Diagnostic, Result};
use stead_pve_api::{Json, Loose, Params, PropertyString, list_items};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Text,
    Flag,
    Number,
    /// With its separator.
    List(&'static str),
    Array,
    /// With its default key.
    Properties(&'static str),
    Records,
}

/// An option's text, or an empty one.
pub fn text<'a>(object: &'a Json, option: &str) -> &'a str {
    object[option].as_str().unwrap_or_default()
}

pub fn is_unset(value: &Json) -> bool {
    canonical(value, true).is_null()
}

/// Without what is empty, white space at the end of a text, or the order of a list.
pub(super) fn canonical(value: &Json, ordered: bool) -> Json {
    let present = |value| Some(canonical(value, ordered)).filter(|value| !value.is_null());
    let (is_empty, value) = match value {
        Json::String(text) => (text.trim_end().is_empty(), text.trim_end().into()),
        Json::Array(items) => {
            let mut items: Vec<_> = items.iter().filter_map(present).collect();
            if !ordered {
                items.sort_by_cached_key(Json::to_string);
            }
            (items.is_empty(), items.into())
        }
        Json::Object(members) => {
            let members =
                members.iter().filter_map(|(name, value)| Some((name.clone(), present(value)?)));
            let mut members: serde_json::Map<_, _> = members.collect();
            members.sort_keys();
            (members.is_empty(), members.into())
        }
        other => (false, other.clone()),
    };
    if is_empty { Json::Null } else { value }
}

/// With every scalar as text, as PVE's own types vary.
pub(super) fn textual(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(textual).collect(),
        Json::Object(members) => {
            members.iter().map(|(name, value)| (name.clone(), textual(value))).collect()
        }
        scalar => scalar.text().into(),
    }
}

impl Shape {
    pub(super) fn api_type(self) -> &'static str {
        match self {
            Self::Flag => "boolean",
            Self::Number => "number",
            Self::Array | Self::Records => "array",
            Self::Text | Self::List(_) | Self::Properties(_) => "string",
        }
    }

    /// Some routes answer with lists and property strings taken apart, and some do not.
    pub(super) fn parse(self, value: &Json) -> Json {
        match (self, value) {
            (Self::List(_), Json::String(text)) => list_items(text).collect(),
            (Self::Properties(default_key), Json::String(text)) => {
                PropertyString::parse(text, default_key).iter().collect()
            }
            (Self::Records, Json::Array(items)) => {
                items.iter().map(|item| Self::Properties("").parse(item)).collect()
            }
            _ => value.clone(),
        }
    }

    pub(super) fn add(self, params: Params, name: &str, value: &Json) -> Result<Params> {
        let items = || value.items().iter().filter_map(Json::as_str);
        Ok(match self {
            Self::List(separator) => {
                if let Some(item) = items().find(|item| item.trim().contains([',', ';', ' '])) {
                    return Err(Diagnostic::error(format!(
                        "`{item}` is more than one item of `{name}`"
                    )));
                }
                params.with(name, items().map(str::trim).collect::<Vec<_>>().join(separator))
            }
            Self::Array => items().fold(params, |params, item| params.with(name, item)),
            Self::Properties(_) => params.with(name, property_string(value)?),
            Self::Records => {
                let records: Result<Vec<_>> = value.items().iter().map(property_string).collect();
                records?.iter().fold(params, |params, record| params.with(name, record))
            }
            Self::Text | Self::Flag | Self::Number => params.maybe(name, value.text()),
        })
    }
}

pub(super) fn property_string(value: &Json) -> Result<String> {
    let mut joined = PropertyString::parse("", "");
    for (key, value) in canonical(value, true).as_object().into_iter().flatten() {
        joined.set(key, value.as_str().unwrap_or_default())?;
    }
    Ok(joined.to_string())
}
