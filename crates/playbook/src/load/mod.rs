//! From YAML to the model, refusing whatever is unknown or not supported.

mod arguments;
mod call;
mod checks;
mod common;
mod implied;
mod include;
mod limits;
mod play;
mod playbook;
mod preview;
mod role;
mod task;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_inventory::VarsFolder;
use stead_template::{Dict, Value, yaml};

pub(crate) use self::play::read_vars_file;
use crate::config::VarsRoot;
use crate::keywords::Keywords;
use crate::model::Additions;
use crate::search::SearchPath;
use crate::vars::{PlayVars, Resolver, Scope, at_value};
use crate::{Playbook, Setup};

/// Whether a list holds tasks or handlers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Tasks,
    Handlers,
}

/// Reads the parts of one play. It goes on after a mistake, so that all are reported at once.
pub(crate) struct Loader<'a> {
    setup: &'a Setup,
    /// That of the playbook.
    folder: PathBuf,
    /// What the names of imports may use.
    vars: PlayVars,
    additions: Additions,
    found: Diagnostics,
    /// The files and roles that are being imported, to notice a circle.
    open: Vec<PathBuf>,
    /// The includes that have been checked ahead of their turn.
    previewed: HashSet<String>,
    /// The files that have been checked because an include might name them.
    supposed: HashSet<PathBuf>,
    is_preview: bool,
    /// In a file that an include may or may not name.
    is_supposed: bool,
    /// In a task with `ignore_errors` or a `rescue`.
    expects_failure: bool,
    /// An include may add handlers when the play runs.
    adds_handlers: bool,
    vars_folders: HashMap<PathBuf, VarsFolder>,
    depth: usize,
    /// The tasks and roles so far.
    parts: usize,
    modules: HashSet<&'static str>,
}

impl Playbook {
    /// Gives the warnings too.
    pub fn load(path: &Path, setup: &Setup) -> Result<(Self, Diagnostics), Diagnostics> {
        let mut found = Diagnostics::default();
        let plays = playbook::read_playbook(path, setup, &playbook::Import::default(), &mut found);
        found.extend(setup.fallback.settle(setup));
        Ok((Self { path: path.to_owned(), plays }, found.into_result()?))
    }

    /// Plays that are in no file, as if their playbook were in `folder`.
    pub fn from_plays(
        entries: &[Value],
        folder: &Path,
        setup: &Setup,
    ) -> Result<(Self, Diagnostics), Diagnostics> {
        let (path, mut found) = (folder.join("adhoc"), Diagnostics::default());
        let plays = playbook::read_plays(
            Ok(entries.to_vec()),
            &path,
            setup,
            &playbook::Import::default(),
            &mut found,
        );
        found.extend(setup.fallback.settle(setup));
        Ok((Self { path, plays }, found.into_result()?))
    }
}

impl<'a> Loader<'a> {
    pub(crate) fn new(setup: &'a Setup, folder: &Path, vars: PlayVars) -> Self {
        Self {
            setup,
            folder: folder.to_owned(),
            vars,
            additions: Additions::default(),
            found: Diagnostics::default(),
            open: Vec::new(),
            previewed: HashSet::new(),
            supposed: HashSet::new(),
            is_preview: false,
            is_supposed: false,
            expects_failure: false,
            adds_handlers: false,
            vars_folders: HashMap::new(),
            depth: 0,
            parts: 0,
            modules: HashSet::new(),
        }
    }

    pub(crate) fn finish(mut self) -> (Additions, Diagnostics) {
        self.found.extend(self.setup.fallback.settle(self.setup));
        (self.additions, self.found)
    }

    /// Resolves what must be known before there are hosts.
    fn resolve_now(&self, value: &Value, keywords: &Keywords) -> Result<Value> {
        if !value.has_templates() {
            return Ok(value.clone());
        }
        let mut strongest = self.setup.options.extra_vars.clone();
        strongest.extend(
            self.setup.magic_vars().with("playbook_dir", self.folder.display().to_string()),
        );
        let scope = Scope::at_load(&self.vars, keywords, &strongest);
        let search = self.search_path(keywords);
        Resolver::new(&scope, self.setup, &search)
            .optional(Some(value))
            .map(Option::unwrap_or_default)
            .map_err(|error| {
                error.hint(
                    "this is needed before the play starts, so it cannot use a host's variables",
                )
            })
    }

    /// Like [`Loader::resolve_now`]. A preview lacks the include's own variables, and lets that pass.
    fn keep_resolved(&mut self, value: &Value, keywords: &Keywords) -> Option<Value> {
        let resolved = self.resolve_now(value, keywords);
        if self.is_preview { resolved.ok() } else { self.found.keep(resolved) }
    }

    /// Those that `playbook_vars_root` puts in the place of the playbook's.
    fn vars_folders(&mut self, keywords: &Keywords) -> Option<Vec<VarsFolder>> {
        let most = match self.setup.config.vars_root {
            VarsRoot::Playbook => return None,
            VarsRoot::Nearest => 1,
            VarsRoot::All => usize::MAX,
        };
        let roles = keywords.roles.iter().rev().map(|role| &role.path);
        let read = |path: &PathBuf| {
            let known = self.vars_folders.entry(path.clone()).or_insert_with(|| {
                let read = VarsFolder::read(path, &self.setup.vault).and_then(VarsFolder::whole);
                self.found.keep(read).unwrap_or_default()
            });
            known.clone()
        };
        Some(roles.chain(keywords.include_folders.last()).take(most).map(read).collect())
    }

    fn search_path(&self, keywords: &Keywords) -> SearchPath {
        let roles = keywords.roles.iter().rev().map(|role| &role.path);
        SearchPath::new(roles.chain(keywords.include_folders.last()).chain([&self.folder]).cloned())
    }

    /// Reports each key of `fields` that is not one of `known`.
    fn check_keys(&mut self, fields: &Dict, what: &str, known: &[&str]) {
        for key in
            fields.keys().map(ToString::to_string).filter(|key| !known.contains(&key.as_str()))
        {
            let error = Diagnostic::error(format!("`{key}` is not a keyword of {what}"));
            self.found.push(at_key(error.suggest(&key, known.iter().copied()), fields, &key));
        }
    }

    /// The items of the list under `key`, if there is one.
    fn list<'v>(&mut self, fields: &'v Dict, key: &str) -> &'v [Value] {
        match fields.get(key) {
            Some(Value::List(items)) => return items,
            None | Some(Value::None) => {}
            Some(other) => self.found.push(wrong_kind(fields, key, "a list", other)),
        }
        &[]
    }

    fn mapping(&mut self, fields: &Dict, key: &str) -> Dict {
        match fields.get(key) {
            Some(Value::Dict(dict)) => return dict.clone(),
            None | Some(Value::None) => {}
            Some(other) => self.found.push(wrong_kind(fields, key, "a mapping", other)),
        }
        Dict::new()
    }
}

/// Reads a file of plays or tasks. A key that is given twice, such as `when`, is reported.
fn read_document(path: &Path, setup: &Setup, found: &mut Diagnostics) -> Result<Value> {
    let mut twice = Diagnostics::default();
    let document = yaml::load_noting(&setup.vault.read(path)?, &setup.vault, &mut twice);
    found.extend(twice.into_iter().filter_map(|key| setup.config.duplicate_keys.apply(key)));
    document
}

fn at_key(diagnostic: Diagnostic, fields: &Dict, key: &str) -> Diagnostic {
    diagnostic.maybe_at(fields.span_of_key(key))
}

fn wrong_kind(fields: &Dict, key: &str, wanted: &str, got: &Value) -> Diagnostic {
    at_key(Diagnostic::error(format!("`{key}` must be {wanted}, not {}", got.kind())), fields, key)
}

/// An entry of a list of plays or tasks.
fn entry<'v>(value: &'v Value, what: &str) -> Result<&'v Dict> {
    value.as_dict().ok_or_else(|| {
        at_value(
            Diagnostic::error(format!("{what} must be a mapping, not {}", value.kind())),
            value,
        )
    })
}
