//! The lookups behind `lookup()`, `query()` and `with_*`.

mod controller;
mod files;
mod lists;
mod render;
mod sequence;

use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_inventory::Inventory;
use stead_template::{Dict, Error, Lookup, Lookups, Templar, Value};

pub(crate) use self::render::render_file;
use crate::Setup;
use crate::search::SearchPath;

type Found = Result<Vec<Value>, Error>;
type Code = fn(&Query<'_>) -> Found;

/// Each lookup's name, its options, and its code.
const LOOKUPS: &[(&str, &[&str], Code)] = &[
    ("dict", &[], lists::dict),
    ("env", &["default"], controller::env),
    ("file", &["lstrip", "rstrip"], files::file),
    ("fileglob", &[], files::fileglob),
    ("first_found", &["files", "paths", "skip"], files::first_found),
    ("flattened", &[], lists::flattened),
    ("indexed_items", &[], lists::indexed_items),
    ("inventory_hostnames", &[], controller::inventory_hostnames),
    ("items", &[], lists::items),
    ("lines", &[], controller::lines),
    ("list", &[], lists::list),
    ("nested", &[], lists::nested),
    ("pipe", &[], controller::pipe),
    ("random_choice", &[], lists::random_choice),
    ("sequence", &sequence::OPTIONS, sequence::sequence),
    ("subelements", &[], lists::subelements),
    ("template", &render::OPTIONS, render::template),
    ("together", &[], lists::together),
    ("varnames", &[], controller::varnames),
    ("vars", &["default"], controller::vars),
];

#[derive(Clone, Copy)]
pub(crate) struct Library<'a> {
    setup: &'a Setup,
    search: &'a SearchPath,
    inventory: Option<&'a Inventory>,
    /// Where `first_found` looks first, which `with_first_found` takes from the task's action.
    pub(crate) first_found_in: &'static str,
}

struct Query<'a> {
    terms: &'a [Value],
    options: &'a Dict,
    templar: &'a Templar<'a>,
    library: &'a Library<'a>,
}

impl<'a> Library<'a> {
    pub(crate) fn new(
        setup: &'a Setup,
        search: &'a SearchPath,
        inventory: Option<&'a Inventory>,
    ) -> Self {
        Self { setup, search, inventory, first_found_in: "files" }
    }

    pub(crate) fn run(
        &self,
        name: &str,
        terms: &[Value],
        options: &Dict,
        templar: &Templar<'_>,
    ) -> Found {
        let (name, known, code) = &LOOKUPS[position(name)?];
        if let Some(option) = options.names().find(|option| !known.contains(option)) {
            let error = Diagnostic::error(format!("the lookup `{name}` has no option `{option}`"));
            return Err(error.suggest(option, known.iter().copied()).into());
        }
        code(&Query { terms, options, templar, library: self })
    }
}

impl Lookups for Library<'_> {
    fn lookup(&self, call: &Lookup<'_>, templar: &Templar<'_>) -> Found {
        self.run(call.name, call.terms, call.options, templar)
    }

    fn include(&self, name: &str, from: &Path) -> Result<Option<Arc<Source>>> {
        let candidates = self.search.candidates("templates", name, &self.setup.env);
        let found =
            candidates.into_iter().chain([from.with_file_name(name)]).find(|path| path.is_file());
        found.map(|path| self.setup.vault.read(&path)).transpose()
    }
}

impl Query<'_> {
    fn texts(&self) -> impl Iterator<Item = String> {
        self.terms.iter().map(ToString::to_string)
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.options.get(name).and_then(Value::to_bool)
    }
}

/// Each lookup's full name, with the names of its options.
pub fn signatures() -> impl Iterator<Item = (String, Vec<&'static str>)> {
    LOOKUPS.iter().map(|(name, options, _)| (format!("ansible.builtin.{name}"), options.to_vec()))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    position(name).map(drop)
}

fn position(name: &str) -> Result<usize> {
    let collections = ["ansible.builtin.", "ansible.legacy.", "community.general."];
    let short = collections.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    LOOKUPS.iter().position(|(known, ..)| *known == short).ok_or_else(|| {
        Diagnostic::error(format!("the lookup `{name}` is unknown or not supported yet"))
            .suggest(short, LOOKUPS.iter().map(|(known, ..)| *known))
    })
}

fn mistake(text: impl Into<String>) -> Error {
    Diagnostic::error(text).into()
}
