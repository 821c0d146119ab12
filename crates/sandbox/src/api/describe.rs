//! The route tables in the form of the real server's schema, so that the two can be compared.

use serde_json::{Value, json};

use super::param::{Format, Param};
use super::route::{Gate, Route};
use crate::options::Version;

/// Each route of PVE 9 under `METHOD /path`, with its permission check and parameters.
pub fn describe_routes() -> Value {
    let current = super::ROUTES.iter().filter(|route| route.only_in != Some(Version::Pve8));
    current
        .map(|route| (format!("{} {}", route.method, route.path.replace('*', "")), describe(route)))
        .collect()
}

fn describe(route: &Route) -> Value {
    let permissions = match route.gate {
        Gate::World => json!({ "user": "world" }),
        Gate::LoggedIn => json!({ "user": "all" }),
        Gate::Root => Value::Null,
        Gate::All(path, privileges) => json!({ "check": ["perm", path, privileges] }),
        Gate::Any(path, privileges) => json!({ "check": ["perm", path, privileges, "any", 1] }),
        Gate::Custom(_) => json!("custom"),
    };
    json!({ "allowtoken": u8::from(route.takes_tokens), "permissions": permissions, "parameters": params(&route.params) })
}

fn params(params: &[Param]) -> Value {
    let entry = |param: &Param| {
        let format = match param.format {
            Format::Free => Value::Null,
            Format::One(_) | Format::List(_) => json!("custom"),
            Format::Props(props) => self::params(&props.keys),
        };
        let facts = json!({
            "modelled": param.modelled,
            "type": param.type_name(),
            "optional": (!param.required).then_some(1),
            "minimum": param.range.0, "maximum": param.range.1,
            "minLength": param.length.0, "maxLength": param.length.1,
            "enum": Some(&param.choices).filter(|choices| !choices.is_empty()),
            "pattern": param.pattern.as_ref().map(|(pattern, _)| pattern),
            "format": format,
            "requires": param.requires,
            "default_key": param.default_key.then_some(1),
            "alias": param.alias, "keyAlias": param.key_alias,
        });
        (format!("{}{}", param.name, if param.slots.is_some() { "[n]" } else { "" }), facts)
    };
    params.iter().map(entry).collect()
}
