//! Checks values against the schema's declarations. A fault names no value, so equal faults compare equal.

use std::cell::RefCell;
use std::collections::HashMap;

use regex::Regex;
use serde_json::{Map, Value};

/// Departures from the schema that no recording happens to show, with the source that shows them.
const UNRECORDED_HABITS: &[(&str, &str)] = &[
    (
        "lxc/{vmid}/config: answer data.cpulimit is text",
        "`check_type` in PVE::LXC::Config converts only integers; recorded for VMs",
    ),
    (
        "lxc/{vmid}/pending: answer data[].value is a number",
        "PVE::GuestHelpers makes this list for both kinds of guest; recorded for VMs",
    ),
    (
        "mapping/usb: answer data[].error is missing",
        "PVE::API2::Cluster::Mapping::USB declares `error`, and writes `errors`",
    ),
    (
        "ceph/mon: answer data[].host is text",
        "a slip in the schema, which PVE::API2::Ceph::MON has corrected since",
    ),
    (
        "/network: answer data[].mtu is text",
        "PVE::Network::Interfaces keeps it as the text of the file",
    ),
];

pub(super) fn is_unrecorded_habit(fault: &str) -> bool {
    UNRECORDED_HABITS.iter().any(|(habit, _)| fault.contains(habit))
}

/// The declaration of `name`, which may be one of a family such as `net[n]`.
fn declaration<'a>(declared: &'a Value, name: &str) -> Option<(String, &'a Value)> {
    let family = format!("{}[n]", name.trim_end_matches(|c: char| c.is_ascii_digit()));
    [name.to_owned(), family].into_iter().find_map(|name| Some((name.clone(), declared.get(name)?)))
}

fn missing<'a>(
    declared: &'a Value,
    given: &'a Map<String, Value>,
) -> impl Iterator<Item = &'a String> {
    let is_required = |rules: &Value| {
        rules["optional"] != 1 && rules["optional"] != "1" && rules["alias"].is_null()
    };
    let required =
        declared.as_object().into_iter().flatten().filter(move |(_, rules)| is_required(rules));
    required
        .map(|(name, _)| name)
        .filter(|name| !name.ends_with("[n]") && given.get(*name).is_none_or(Value::is_null))
}

pub(super) fn parameter_faults(declared: &Value, params: &Map<String, Value>) -> Vec<String> {
    let mut faults: Vec<_> =
        missing(declared, params).map(|name| format!("{name} is missing")).collect();
    for (name, value) in params {
        let Some((name, rules)) = declaration(declared, name) else {
            faults.push(format!("{name} is unknown"));
            continue;
        };
        let rules = if rules["type"] == "array" { &rules["items"] } else { rules };
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let text = item.as_str().map_or_else(
                || item.to_string().replace("true", "1").replace("false", "0"),
                str::to_owned,
            );
            faults.extend(
                text_faults(rules, &text).into_iter().map(|fault| format!("{name} {fault}")),
            );
        }
    }
    faults
}

fn bound(rules: &Value, key: &str) -> Option<f64> {
    rules[key].as_f64().or_else(|| rules[key].as_str()?.parse().ok())
}

fn text_faults(rules: &Value, text: &str) -> Vec<String> {
    let number = text.parse::<f64>().ok();
    let length = u32::try_from(text.chars().count()).ok().map(f64::from);
    let within = |value: Option<f64>, min, max| {
        value.is_none_or(|value| {
            bound(rules, min).is_none_or(|min| value >= min)
                && bound(rules, max).is_none_or(|max| value <= max)
        })
    };
    let well_typed = match rules["type"].as_str() {
        Some("boolean") => matches!(text, "0" | "1"),
        Some("integer") => text.parse::<i64>().is_ok(),
        Some("number") => number.is_some(),
        _ => true,
    };
    let checks = [
        (well_typed, "has the wrong type"),
        (within(number, "minimum", "maximum"), "is out of range"),
        (within(length, "minLength", "maxLength"), "has the wrong length"),
        (
            rules["enum"]
                .as_array()
                .is_none_or(|choices| choices.iter().any(|choice| choice == text)),
            "is not one of the choices",
        ),
        (
            rules["pattern"].as_str().is_none_or(|pattern| fits(pattern, text)),
            "does not match the pattern",
        ),
    ];
    let mut faults: Vec<_> =
        checks.iter().filter(|(holds, _)| !holds).map(|(_, fault)| (*fault).to_owned()).collect();
    if let Some(keys) = rules["format"].as_object() {
        faults.extend(
            parameter_faults(&rules["format"], &properties(keys, text))
                .into_iter()
                .map(|fault| format!("key {fault}")),
        );
    }
    faults
}

/// Splits a property string, resolving its default key, aliases and spellings of booleans.
fn properties(keys: &Map<String, Value>, text: &str) -> Map<String, Value> {
    let default =
        keys.iter().find(|(_, rules)| rules["default_key"] == 1).map_or("", |(name, _)| name);
    let mut found = Map::new();
    for part in text.split(',').filter(|part| !part.trim().is_empty()) {
        let (name, value) = part.split_once('=').unwrap_or((default, part));
        let rule = |name: &str, rule: &str| keys.get(name)?[rule].as_str();
        found.extend(rule(name, "keyAlias").map(|named| (named.to_owned(), name.into())));
        let name = rule(name, "alias").unwrap_or(name);
        let value = match (rule(name, "type"), value) {
            (Some("boolean"), "on" | "yes" | "true") => "1",
            (Some("boolean"), "off" | "no" | "false") => "0",
            _ => value,
        };
        found.insert(name.to_owned(), value.into());
    }
    found
}

/// A Perl pattern that the regex crate cannot read, such as one with look-around, lets all through.
fn fits(pattern: &str, text: &str) -> bool {
    thread_local!(static COMPILED: RefCell<HashMap<String, Option<Regex>>> = RefCell::default());
    let compile =
        || Regex::new(&format!("^(?:{})$", pattern.replace("(?^", "(?").replace("{,", "{0,"))).ok();
    COMPILED.with_borrow_mut(|compiled| {
        compiled
            .entry(pattern.to_owned())
            .or_insert_with(compile)
            .as_ref()
            .is_none_or(|regex| regex.is_match(text))
    })
}

pub(super) fn answer_faults(at: &str, rules: &Value, value: &Value) -> Vec<String> {
    match (rules["type"].as_str(), value) {
        (None | Some("any"), _) | (Some("null"), Value::Null) => Vec::new(),
        (_, Value::Null) if rules["optional"] == 1 => Vec::new(),
        (Some("array"), Value::Array(items)) => items
            .iter()
            .flat_map(|item| answer_faults(&format!("{at}[]"), &rules["items"], item))
            .collect(),
        (Some("object"), Value::Object(members)) => {
            let mut faults: Vec<_> = missing(&rules["properties"], members)
                .map(|name| format!("{at}.{name} is missing"))
                .collect();
            for (name, member) in members {
                match declaration(&rules["properties"], name) {
                    Some((name, rules)) => {
                        faults.extend(answer_faults(&format!("{at}.{name}"), rules, member));
                    }
                    None if rules["additionalProperties"] == 0 => {
                        faults.push(format!("{at}.{name} is unknown"));
                    }
                    None => {}
                }
            }
            faults
        }
        (Some("string"), Value::String(text)) => {
            text_faults(rules, text).iter().map(|fault| format!("{at} {fault}")).collect()
        }
        (Some("integer" | "number" | "boolean"), Value::Number(number)) => {
            text_faults(rules, &number.to_string())
                .iter()
                .map(|fault| format!("{at} {fault}"))
                .collect()
        }
        (Some(declared), _) => {
            let found = [
                (value.is_string(), "text"),
                (value.is_number(), "a number"),
                (value.is_null(), "null"),
            ];
            let found = found.iter().find(|(is, _)| *is).map_or("something else", |(_, name)| name);
            vec![format!("{at} is {found}, not {declared}")]
        }
    }
}
