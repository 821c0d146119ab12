//! The sandbox's route tables, fact by fact.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::Schema;
use crate::Context;

const FACTS: &str = "type optional minimum maximum minLength maxLength enum requires default_key";

/// Where the recordings, or their server's source, differ from the schema, which is of an older build.
const RECORDED: &[&str] = &[
    "PUT /access/users/{userid}/token/{tokenid}: regenerate is not in the schema",
    ": audiences is not in the schema",
    ": zone has maxLength 8, not null",
];

/// pve-container 6.1.10, which was recorded, has it.
const NEWER_MOUNT_KEY: &str = "key idmap is not in the schema";

pub(super) fn check(context: &Context) -> Result<()> {
    let (schema, routes) = (Schema::read(context)?, stead_sandbox::describe_routes());
    let (mut faults, mut count) = (Vec::new(), 0);
    for (name, own) in routes.as_object().into_iter().flatten() {
        let found = schema
            .routes
            .get(name)
            .map_or_else(|| vec!["no such route".to_owned()], |real| route_faults(own, real));
        faults.extend(found.into_iter().map(|fault| format!("{name}: {fault}")));
        count += 1;
    }
    println!("{count} of the schema's {} routes are modelled", schema.routes.len());
    faults.retain(|fault| {
        !RECORDED.iter().any(|known| fault.ends_with(known)) && !fault.ends_with(NEWER_MOUNT_KEY)
    });
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn route_faults(own: &Value, real: &Value) -> Vec<String> {
    let mut faults = parameter_faults(&own["parameters"], &real["parameters"]["properties"]);
    if own["allowtoken"] != real["allowtoken"] {
        faults.push("differs in whether tokens may call it".into());
    }
    let (gate, real) = (&own["permissions"], &real["permissions"]);
    let alike = match real["user"].as_str() {
        Some(user) => gate["user"] == user,
        None => {
            gate == "custom" && real["check"].is_array()
                || gate["check"] == real["check"] && gate["user"].is_null()
        }
    };
    faults.extend((!alike).then(|| format!("permissions are {gate}, not {real}")));
    faults
}

fn parameter_faults(own: &Value, real: &Value) -> Vec<String> {
    let names = |params: &Value| {
        params
            .as_object()
            .map(|params| params.keys().cloned().collect::<Vec<_>>())
            .unwrap_or_default()
    };
    let undeclared = names(real).into_iter().filter(|name| own[name].is_null());
    let mut faults: Vec<_> = undeclared.map(|name| format!("{name} is not declared")).collect();
    for name in names(own) {
        let found = if real[&name].is_null() {
            vec!["is not in the schema".to_owned()]
        } else {
            fact_faults(&own[&name], &real[&name])
        };
        faults.extend(found.into_iter().map(|fault| format!("{name} {fault}")));
    }
    faults
}

fn fact_faults(own: &Value, real: &Value) -> Vec<String> {
    if own["modelled"] == false {
        return Vec::new();
    }
    // A parameter with a form for each type of entry is optional in each of them.
    let real = real["oneOf"].get(0).unwrap_or(real);
    // The schema writes some numbers as text, and a flag that is off as 0.
    let plain = |rules: &Value, fact: &str| match rules[fact].to_string().replace('"', "") {
        text if text == "0" && fact == "optional" => "null".to_owned(),
        text => text,
    };
    let facts = if real["alias"].is_null() { FACTS } else { "alias keyAlias" };
    let differing = facts.split(' ').filter(|fact| plain(own, fact) != plain(real, fact));
    let mut faults: Vec<_> =
        differing.map(|fact| format!("has {fact} {}, not {}", own[fact], real[fact])).collect();
    let has_syntax =
        |rules: &Value| ["format", "pattern", "enum"].iter().any(|key| !rules[key].is_null());
    if real["format"].is_object() {
        faults.extend(
            parameter_faults(&own["format"], &real["format"])
                .into_iter()
                .map(|fault| format!("key {fault}")),
        );
    } else if has_syntax(real) && !has_syntax(own) {
        faults.push("has no check of its syntax".into());
    }
    faults
}
