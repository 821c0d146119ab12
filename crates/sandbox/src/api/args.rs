//! The parameters of one request.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::failure::{Failure, Result};
use super::formats::split_list;
use super::param::{self, Format, Kind, Param};
use crate::http::Upload;
use crate::options::Version;

/// A value as it arrived, before any check.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Raw {
    One(String),
    Many(Vec<String>),
    Null,
    Object,
}

/// A handler gets these only after they have passed its route's declarations.
#[derive(Clone, Default)]
pub(crate) struct Args {
    pub(crate) values: BTreeMap<String, Raw>,
    pub(crate) upload: Option<Upload>,
}

impl Args {
    /// Adds a value of a query or form, where a repeated key makes an array.
    pub(crate) fn append(&mut self, name: String, value: String) {
        let joined = match self.values.remove(&name) {
            Some(Raw::One(first)) => Raw::Many(vec![first, value]),
            Some(Raw::Many(mut items)) => {
                items.push(value);
                Raw::Many(items)
            }
            _ => Raw::One(value),
        };
        self.values.insert(name, joined);
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        match self.values.get(name)? {
            Raw::One(value) => Some(value),
            _ => None,
        }
    }

    /// The value, or an empty text.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// The value, unless it is empty, which is how the API clears a text.
    pub(crate) fn non_empty(&self, name: &str) -> Option<String> {
        self.get(name).filter(|value| !value.is_empty()).map(str::to_owned)
    }

    pub(crate) fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse().ok()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    pub(crate) fn flag_or(&self, name: &str, default: bool) -> bool {
        self.get(name).map_or(default, |value| value == "1")
    }

    /// The items of a parameter declared with `list`.
    pub(crate) fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        split_list(self.text(name))
    }

    /// The items of a parameter declared with `array`.
    pub(crate) fn array(&self, name: &str) -> &[String] {
        match self.values.get(name) {
            Some(Raw::Many(items)) => items,
            Some(Raw::One(item)) => std::slice::from_ref(item),
            _ => &[],
        }
    }

    pub(crate) fn vmid(&self) -> u32 {
        self.parsed("vmid").unwrap_or_default()
    }

    /// Every parameter with a single value, those of the path included.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    pub(super) fn validate(&mut self, route: &super::Route, version: Version) -> Result<()> {
        let params = &route.params[..];
        self.values.retain(|name, _| !route.is_lenient || route.takes(name));
        let given = |name: &str| self.values.get(name).is_some_and(|value| *value != Raw::Null);
        let mut errors = param::missing(params, "", given);
        let mut unmodelled = None;
        for (name, value) in &mut self.values {
            let known = |param: &&Param| {
                param.answers_to(name) && !(param.since_9 && version == Version::Pve8)
            };
            let Some(param) = params.iter().find(known) else {
                errors.insert(name.clone(), param::UNKNOWN.to_owned());
                continue;
            };
            errors.extend(check(param, name, value).err());
            if !(param.modelled || param.kind == Kind::Flag && *value == Raw::One("0".into())) {
                unmodelled = Some(Failure::unmodelled(format!("parameter '{name}'")));
            }
        }
        if errors.is_empty() {
            unmodelled.map_or(Ok(()), Err)
        } else {
            Err(Failure::params(errors))
        }
    }
}

fn check(param: &Param, name: &str, value: &mut Raw) -> Result<(), (String, String)> {
    if let (Raw::Many(items), Format::List(_), Kind::Text) = (&value, param.format, param.kind) {
        *value = Raw::One(items.join(","));
    }
    let wrong_type = |got| {
        Err((name.to_owned(), format!("type check ('{}') failed - got {got}", param.type_name())))
    };
    match value {
        Raw::Null => Ok(()),
        Raw::Object => wrong_type("HASH"),
        Raw::Many(_) if param.kind != Kind::Array => wrong_type("ARRAY"),
        Raw::Many(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            let path = format!("{name}[{index}]");
            param.check(&path, item).map_err(|text| (path, text))
        }),
        Raw::One(value) => param.check(name, value).map_err(|text| (name.to_owned(), text)),
    }
}
