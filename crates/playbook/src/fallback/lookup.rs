//! Lookups that are not built in, such as those of secret stores.

use std::path::PathBuf;

use stead_core::{Diagnostic, Result, Span};
use stead_template::{Dict, Templar, Value, dict};

use super::Foreign;
use super::session::Session;
use crate::Setup;

/// Has ansible-core confirm the lookup before the first task. `unknown` is the error if it cannot.
pub(crate) fn note_lookup(
    name: &str,
    unknown: Diagnostic,
    place: &Span,
    setup: &Setup,
) -> Result<()> {
    let lookup = Foreign { name: name.to_owned(), collections: Vec::new(), is_lookup: true };
    setup.fallback.note(&lookup, unknown.at(place), setup)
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
        if setup.options.no_fallback || setup.fallback.program(&setup.env).is_none() {
            return Err(unknown);
        }
        let session = Session { setup, host: None, search: self.search, deadline: None };
        let ask = |vars: Option<Dict>| {
            let call = dict! { "name" => self.name, "terms" => self.terms.to_vec(), "options" => self.options.clone(), "vars" => vars };
            let task = dict! { "stead" => dict! { "lookup" => call } };
            session.run(dict! { "tasks" => [task] }).map_err(|failure| failure.diagnostic)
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
        match (answer.get("found"), answer.get("error")) {
            (Some(Value::List(found)), _) => Ok(found.to_vec()),
            (_, Some(error)) => Err(Diagnostic::error(error.to_string())),
            _ => Err(unknown),
        }
    }
}
