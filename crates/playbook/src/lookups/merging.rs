//! `community.general.merge_variables`.

use stead_core::Diagnostic;
use stead_template::regex::Regex;
use stead_template::{Error, Templar, Value, Vars};

use super::{Found, Query, mistake};
use crate::vars::items_of;

pub(super) const OPTIONS: [&str; 6] =
    ["pattern_type", "initial_value", "override", "groups", "dict_merge", "list_merge"];

pub(super) fn merge_variables(query: &Query<'_>) -> Found {
    let groups = query.options.get("groups").filter(|groups| groups.is_truthy()).map(items_of);
    let merged = |pattern: String| {
        let pattern =
            Regex::new(&match query.choice("pattern_type", &["regex", "prefix", "suffix"])? {
                "prefix" => format!("^{}", stead_template::regex::escape(&pattern)),
                "suffix" => format!("{}$", stead_template::regex::escape(&pattern)),
                _ => pattern,
            })?;
        let mut merged = query.options.get("initial_value").cloned().unwrap_or_default();
        let Some(groups) = groups else {
            add_matching(&mut merged, &pattern, query.templar.vars(), query)?;
            return Ok(merged);
        };
        let hostvars = query.templar.vars().get("hostvars").unwrap_or_default();
        let hostvars = hostvars.as_lazy().ok_or_else(|| mistake("`groups` needs an inventory"))?;
        for host in hostvars.names().iter().filter_map(|name| hostvars.get(name)) {
            let Some(vars) = host.as_lazy() else { continue };
            let own = vars.get("group_names").unwrap_or_default();
            if groups
                .iter()
                .any(|group| group.as_str() == Some("all") || items_of(&own).contains(group))
            {
                add_matching(&mut merged, &pattern, vars, query)?;
            }
        }
        Ok(merged)
    };
    query.texts().map(merged).collect()
}

fn add_matching(
    merged: &mut Value,
    pattern: &Regex,
    vars: &dyn Vars,
    query: &Query<'_>,
) -> Result<(), Error> {
    let mut names = vars.names();
    names.retain(|name| pattern.is_found(name).unwrap_or(false));
    names.sort();
    names.dedup();
    for name in names {
        let value =
            Templar::new(vars).with_lookups(query.library).variable(&name)?.unwrap_or_default();
        let is_collection = matches!(value, Value::List(_) | Value::Dict(_));
        if !is_collection || !merged.is_none() && merged.kind() != value.kind() {
            return Err(mistake(format!(
                "`{name}` is {}; only lists, or only mappings, can be merged",
                value.kind()
            )));
        }
        *merged = if merged.is_none() { value } else { merge(merged, &value, &name, true, query)? };
    }
    Ok(())
}

fn merge(
    old: &Value,
    new: &Value,
    path: &str,
    is_top: bool,
    query: &Query<'_>,
) -> Result<Value, Error> {
    Ok(match (old, new) {
        (Value::List(first), Value::List(second)) => {
            match query.choice("list_merge", &["append", "prepend", "replace", "keep"])? {
                "append" => first.iter().chain(second).collect(),
                "prepend" => second.iter().chain(first).collect(),
                "keep" => old.clone(),
                _ => new.clone(),
            }
        }
        (Value::Dict(first), Value::Dict(second)) => {
            match query.choice("dict_merge", &["deep", "shallow", "replace", "keep"])? {
                "keep" => old.clone(),
                how if how == "replace" || how == "shallow" && !is_top => new.clone(),
                _ => {
                    let mut both = first.clone();
                    for (key, value) in second {
                        let inner = first
                            .get_value(key)
                            .map(|old| merge(old, value, &format!("{path}.{key}"), false, query));
                        both.insert(key, inner.transpose()?.as_ref().unwrap_or(value));
                    }
                    both.into()
                }
            }
        }
        _ => {
            let clash = || {
                Diagnostic::error(format!("`{path}` overwrites another value"))
                    .hint("`override='ignore'` allows that")
            };
            match query.choice("override", &["error", "warn", "ignore"])? {
                "error" if old != new => return Err(clash().into()),
                "warn" if old != new => query.templar.warn(clash()),
                _ => {}
            }
            new.clone()
        }
    })
}
