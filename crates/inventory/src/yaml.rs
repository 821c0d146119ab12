//! Inventories in YAML or JSON form.

use stead_core::{Diagnostic, Result};
use stead_module::Listing;
use stead_template::{Dict, Value};

use crate::reader::add_hosts;

const PARTS: [&str; 3] = ["hosts", "vars", "children"];

pub(crate) fn parse(groups: &Dict) -> Result<Listing> {
    let mut listing = Listing::default();
    for (name, body) in groups {
        group(&mut listing, name, body)?;
    }
    Ok(listing)
}

fn group(listing: &mut Listing, key: &Value, body: &Value) -> Result<()> {
    let name = key.to_string();
    listing.group(&name);
    for (part, content) in &mapping(key, body)? {
        let entries = match content {
            Value::Str(_) => Dict::new().with(content, Value::None),
            _ => mapping(part, content)?,
        };
        match part.as_str() {
            Some("vars") => listing.group(&name).vars.extend(mapping(part, content)?),
            Some("hosts") => {
                for (pattern, vars) in &entries {
                    if pattern.as_str().is_none() {
                        let text = format!("Host pattern {pattern} must be a string");
                        let hint = "put quotes around it: YAML reads `010` as 8, and Ansible refuses the file";
                        listing.warnings.push(at(Diagnostic::warning(text).hint(hint), part));
                    }
                    add_hosts(listing, &name, &pattern.to_string(), &mapping(pattern, vars)?)
                        .map_err(|error| at(error, pattern))?;
                }
            }
            Some("children") => {
                for (child, body) in &entries {
                    group(listing, child, body)?;
                    listing.add_child(&name, &child.to_string());
                }
            }
            _ => {
                let text = format!("`{part}` in the group `{name}` has no effect");
                let warning = Diagnostic::warning(text)
                    .suggest(&part.to_string(), PARTS)
                    .hint("a group has only `hosts`, `vars` and `children`");
                listing.warnings.push(at(warning, part).without_quote());
            }
        }
    }
    Ok(())
}

fn mapping(key: &Value, value: &Value) -> Result<Dict> {
    match value {
        Value::Dict(dict) => Ok(dict.clone()),
        Value::None => Ok(Dict::new()),
        _ => {
            let error =
                Diagnostic::error(format!("`{key}` must be a mapping, not {}", value.kind()));
            Err(at(error.hint("write each entry as `name:`, with no dash before it"), key))
        }
    }
}

fn at(diagnostic: Diagnostic, value: &Value) -> Diagnostic {
    diagnostic.maybe_at(value.span())
}
