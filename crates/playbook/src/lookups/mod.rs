//! The lookups behind `lookup()`, `query()` and `with_*`.

mod controller;
mod files;
mod kubernetes;
mod lists;
mod merging;
mod passwords;
mod query;
mod render;
mod sequence;
mod settings;
mod tables;
mod web;

use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_inventory::Inventory;
use stead_template::{Dict, Error, Lookup, Lookups, PluginCall, Templar, Value};
use stead_vault::Secrets;

use self::query::Query;
pub(crate) use self::render::render_file;
use crate::Setup;
use crate::fallback::{ForeignLookup, apply_foreign};
use crate::search::SearchPath;

type Found = Result<Vec<Value>, Error>;
type Code = fn(&Query<'_>) -> Found;

const GENERAL: &str = "community.general.";

/// Each lookup's name, its options, and its code. A name with no collection is ansible-core's.
const LOOKUPS: &[(&str, &[&str], Code)] = &[
    ("config", &settings::OPTIONS, settings::config),
    ("csvfile", &tables::CSV_OPTIONS, tables::csvfile),
    ("dict", &[], lists::dict),
    ("env", &["default"], controller::env),
    ("file", &["lstrip", "rstrip"], files::file),
    ("fileglob", &[], files::fileglob),
    ("first_found", &["files", "paths", "skip"], files::first_found),
    ("indexed_items", &[], lists::indexed_items),
    ("ini", &tables::INI_OPTIONS, tables::ini),
    ("inventory_hostnames", &[], controller::inventory_hostnames),
    ("items", &[], lists::items),
    ("k8s", &kubernetes::K8S_OPTIONS, kubernetes::k8s),
    ("lines", &[], controller::lines),
    ("list", &[], lists::list),
    ("nested", &[], lists::nested),
    ("password", &passwords::PASSWORD_OPTIONS, passwords::password),
    ("pipe", &[], controller::pipe),
    ("random_choice", &[], lists::random_choice),
    ("sequence", &sequence::OPTIONS, sequence::sequence),
    ("subelements", &["skip_missing"], lists::subelements),
    ("template", &render::OPTIONS, render::template),
    ("together", &[], lists::together),
    ("unvault", &[], files::unvault),
    ("url", &web::OPTIONS, web::url),
    ("varnames", &[], controller::varnames),
    ("vars", &["default"], controller::vars),
    ("community.general.cartesian", &[], lists::nested),
    ("community.general.flattened", &[], lists::flattened),
    ("community.general.merge_variables", &merging::OPTIONS, merging::merge_variables),
    ("community.general.random_string", &passwords::STRING_OPTIONS, passwords::random_string),
    ("community.kubernetes.k8s", &kubernetes::K8S_OPTIONS, kubernetes::k8s),
    ("kubernetes.core.k8s", &kubernetes::K8S_OPTIONS, kubernetes::k8s),
    ("kubernetes.core.kustomize", &kubernetes::KUSTOMIZE_OPTIONS, kubernetes::kustomize),
];

#[derive(Clone, Copy)]
pub(crate) struct Library<'a> {
    setup: &'a Setup,
    search: &'a SearchPath,
    inventory: Option<&'a Inventory>,
    /// The task's action as it is written, if this is for a task.
    pub(crate) action: &'a str,
}

impl<'a> Library<'a> {
    pub(crate) fn new(
        setup: &'a Setup,
        search: &'a SearchPath,
        inventory: Option<&'a Inventory>,
    ) -> Self {
        Self { setup, search, inventory, action: "" }
    }

    pub(crate) fn run(
        &self,
        name: &str,
        terms: &[Value],
        options: &Dict,
        templar: &Templar<'_>,
    ) -> Found {
        let (name, known, code) = match position(name) {
            Ok(position) => &LOOKUPS[position],
            Err(unknown) => {
                let foreign = ForeignLookup { name, terms, options, search: self.search.folders() };
                return Ok(foreign.run(unknown, templar, self.setup)?);
            }
        };
        let query = Query { name, known, terms, options, templar, library: self };
        query.check_options()?;
        code(&query)
    }

    /// That of the playbook.
    fn folder(&self) -> &Path {
        self.search.folders().last().map_or(Path::new("."), |folder| folder)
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

    fn apply(&self, call: PluginCall<'_>, unknown: Diagnostic) -> Result<Value> {
        apply_foreign(call, unknown, self.search.folders(), self.setup)
    }

    fn needs_booleans(&self) -> bool {
        !self.setup.config.broken_conditions
    }

    fn secrets(&self) -> Secrets {
        self.setup.vault.secrets().clone()
    }

    fn warn(&self, warning: Diagnostic) {
        self.setup.warnings.push(warning);
    }
}

/// Each lookup's full name, with the names of its options.
pub fn signatures() -> impl Iterator<Item = (String, Vec<&'static str>)> {
    let is_short_form =
        |name: &str| LOOKUPS.iter().any(|it| it.0.rsplit_once('.').is_some_and(|it| it.1 == name));
    LOOKUPS.iter().filter(move |it| !is_short_form(it.0)).map(|(name, options, _)| {
        (
            if name.contains('.') { (*name).into() } else { format!("ansible.builtin.{name}") },
            options.to_vec(),
        )
    })
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    position(name).map(drop)
}

fn position(name: &str) -> Result<usize> {
    let collections = ["ansible.builtin.", "ansible.legacy.", GENERAL];
    let short = collections.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    LOOKUPS.iter().position(|(known, ..)| known.trim_start_matches(GENERAL) == short).ok_or_else(
        || {
            Diagnostic::error(format!("the lookup `{name}` is unknown or not built in"))
                .suggest(short, LOOKUPS.iter().map(|(known, ..)| *known))
        },
    )
}

fn check_length(length: usize) -> Result<(), Error> {
    const LONGEST: usize = 1_000_000;
    if length > LONGEST {
        return Err(mistake(format!("the list would have more than {LONGEST} items")));
    }
    Ok(())
}

fn mistake(text: impl Into<String>) -> Error {
    Diagnostic::error(text).into()
}
