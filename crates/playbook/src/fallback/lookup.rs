//! Lookups, filters and tests that are not built in, such as those of secret stores.

use std::path::PathBuf;

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, PluginCall, Templar, Value, dict};

use super::session::Session;
use crate::Setup;

/// `unknown` is the error if ansible-core cannot be asked, or lacks it too.
pub(crate) fn apply_foreign(
    PluginCall { kind, name, input, positional, named }: PluginCall<'_>,
    unknown: Diagnostic,
    search: &[PathBuf],
    setup: &Setup,
) -> Result<Value> {
    // The name goes into a template, and `map` may have it from a host.
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    if !is_name || !setup.fallback.is_usable(setup) {
        return Err(unknown);
    }
    let values = dict! { "input" => input, "positional" => positional, "named" => named };
    let call = dict! { "kind" => kind, "name" => name, "values" => values };
    let answer = ask("apply", call, search, setup)?;
    found(&answer, unknown).map(|mut found| found.pop().unwrap_or_default())
}

fn ask(what: &str, call: Dict, search: &[PathBuf], setup: &Setup) -> Result<Value> {
    let task = dict! { "stead" => dict! { what => call } };
    let session = Session { setup, host: None, search, deadline: None };
    session.run(dict! { "tasks" => [task] }).map_err(|failure| failure.diagnostic)
}

fn found(answer: &Value, unknown: Diagnostic) -> Result<Vec<Value>> {
    match (answer.get("found"), answer.get("error")) {
        (Some(Value::List(found)), _) => Ok(found.to_vec()),
        (_, Some(error)) => Err(Diagnostic::error(error.to_string())),
        _ => Err(unknown),
    }
}

pub(crate) struct ForeignLookup<'a> {
    pub(crate) name: &'a str,
    pub(crate) terms: &'a [Value],
    pub(crate) options: &'a Dict,
    pub(crate) search: &'a [PathBuf],
}

impl ForeignLookup<'_> {
    pub(crate) fn run(
        &self,
        unknown: Diagnostic,
        templar: &Templar<'_>,
        setup: &Setup,
    ) -> Result<Vec<Value>> {
        if !setup.fallback.is_usable(setup) {
            return Err(unknown);
        }
        let ask = |vars: Option<Dict>| {
            let call = dict! { "name" => self.name, "terms" => self.terms.to_vec(), "options" => self.options.clone(), "vars" => vars };
            ask("lookup", call, self.search, setup)
        };
        let mut answer = ask(None)?;
        // Some take their options from variables, and first say which.
        if let Some(names) = answer.get("wants").and_then(Value::as_list) {
            let mut vars = Dict::new();
            for name in names.iter().filter_map(Value::as_str) {
                vars.extend(templar.variable(name)?.map(|value| (name, value)));
            }
            answer = ask(Some(vars))?;
        }
        found(&answer, unknown)
    }
}
