//! The keywords that plays, roles, blocks and tasks have in common.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_template::{Dict, Value, builtin_name};

use super::{Loader, at_key, wrong_kind};
use crate::keywords::{Keywords, Setting};
use crate::task::{OCCASIONS, become_method, is_local_connection};
use crate::vars::{at_value, check_name, items_of};

const OTHERS: [&str; 7] =
    ["name", "vars", "when", "tags", "environment", "module_defaults", "collections"];

/// The common keywords, and `own`.
pub(super) fn keywords_with(own: &[&'static str]) -> Vec<&'static str> {
    Setting::ALL
        .iter()
        .map(|setting| setting.name)
        .chain(OTHERS)
        .chain(own.iter().copied())
        .collect()
}

impl Loader<'_> {
    /// `outer`, with what `fields` adds to it or replaces.
    pub(super) fn inherit(&mut self, outer: &Keywords, fields: &Dict) -> Keywords {
        let given = |key| fields.get(key).filter(|value| !value.is_none());
        let mut keywords = outer.clone();
        keywords.vars.extend(self.vars_of(fields));
        let collections = given("collections").map(items_of).unwrap_or_default();
        keywords.collections.splice(..0, collections.iter().map(ToString::to_string));
        for setting in Setting::ALL {
            if let Some(value) = given(setting.name) {
                self.check_setting(*setting, fields, value);
                if value.has_templates() && outer.get(*setting).is_some() {
                    keywords.replaced = Some(Arc::new(outer.clone()));
                }
                keywords.settings.insert(setting.name, value);
            }
        }
        for condition in given("when").map(items_of).unwrap_or_default() {
            self.check_condition(condition);
            keywords.when.push(condition.clone());
        }
        for environment in given("environment").map(items_of).unwrap_or_default() {
            self.check_templates(environment);
            keywords.environment.push(environment.clone());
        }
        for defaults in given("module_defaults").map(items_of).unwrap_or_default() {
            match defaults {
                Value::Dict(defaults) => self.add_module_defaults(defaults, &mut keywords),
                other => self.found.push(wrong_kind(fields, "module_defaults", "a mapping", other)),
            }
        }
        if let Some(tags) = given("tags").and_then(|tags| self.keep_resolved(tags, &keywords)) {
            add_tags(&tags, &mut keywords.tags);
            let is_reserved = |tag: &&String| matches!(tag.as_str(), "all" | "tagged" | "untagged");
            if let Some(tag) = keywords.tags[outer.tags.len()..].iter().find(is_reserved) {
                let text =
                    format!("Found reserved tagnames: `{tag}` means something else to --tags");
                self.found.push(at_key(Diagnostic::warning(text), fields, "tags"));
            }
        }
        keywords
    }

    /// Old playbooks give `vars` as a list of mappings.
    pub(super) fn vars_of(&mut self, fields: &Dict) -> Dict {
        let mut vars = Dict::new();
        for part in fields.get("vars").map(items_of).unwrap_or_default() {
            match part {
                Value::Dict(part) => vars.extend(part),
                other => self.found.push(wrong_kind(fields, "vars", "a mapping", other)),
            }
        }
        for key in vars.keys() {
            let checked = check_name(&key.to_string()).map_err(|error| at_value(error, key));
            self.found.keep(checked);
        }
        self.check_vars(&vars);
        vars
    }

    fn check_setting(&mut self, setting: Setting, fields: &Dict, value: &Value) {
        if value.has_templates() {
            return self.check_templates(value);
        }
        let problem = match setting.name {
            "connection" => is_local_connection(&value.to_string()).err(),
            "become_method" => become_method(&value.to_string()).err(),
            "debugger" if !OCCASIONS.contains(&value.to_string().as_str()) => Some(
                Diagnostic::error(format!("`debugger` must be one of {}", OCCASIONS.join(", "))),
            ),

            name if setting.is_flag && value.to_bool().is_none() => {
                Some(Diagnostic::error(format!("`{name}` must be true or false, not `{value}`")))
            }
            _ => None,
        };
        if let Some(error) = problem {
            self.mistake(at_key(error, fields, setting.name));
        }
    }

    fn add_module_defaults(&mut self, defaults: &Dict, keywords: &mut Keywords) {
        for (name, args) in defaults {
            let name = name.to_string();
            self.check_templates(args);
            let module = self.setup.registry.module(&name);
            let key = module.map_or(builtin_name(&name), |module| module.spec.name());
            keywords.module_defaults.insert(key, args);
        }
    }
}

fn add_tags(value: &Value, tags: &mut Vec<String>) {
    match value {
        Value::List(items) => items.iter().for_each(|item| add_tags(item, tags)),
        _ => tags.extend(value.to_string().split(',').map(|tag| tag.trim().to_owned())),
    }
}
