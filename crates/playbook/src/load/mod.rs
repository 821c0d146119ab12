//! From YAML to the model, refusing whatever is unknown or not supported.

mod call;
mod common;
mod include;
mod play;
mod preview;
mod role;
mod task;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_template::{Checker, Dict, Value, yaml};

pub(crate) use self::play::read_vars_file;
use crate::fallback::{Foreign, note_lookup};
use crate::keywords::Keywords;
use crate::model::Additions;
use crate::search::SearchPath;
use crate::vars::{PlayVars, Resolver, Scope, at_value};
use crate::{Playbook, Setup, lookups};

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
}

impl Playbook {
    /// Gives the warnings too.
    pub fn load(path: &Path, setup: &Setup) -> Result<(Self, Diagnostics), Diagnostics> {
        let mut found = Diagnostics::default();
        let plays = play::read_playbook(path, setup, &play::Import::default(), &mut found);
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
        let plays = play::read_plays(
            Ok(entries.to_vec()),
            &path,
            setup,
            &play::Import::default(),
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

    /// A file that may never be included does not get ansible-core asked.
    fn lookup_check(&self) -> impl Fn(&str, &Span) -> Result<()> + use<'a> {
        let (setup, is_supposed) = (self.setup, self.is_supposed);
        move |name, place| match lookups::check_name(name) {
            Err(unknown) if !is_supposed => note_lookup(name, unknown, place, setup),
            _ => Ok(()),
        }
    }

    fn search_path(&self, keywords: &Keywords) -> SearchPath {
        let roles = keywords.roles.iter().rev().map(|role| &role.path);
        SearchPath::new(roles.chain(keywords.include_folders.last()).chain([&self.folder]).cloned())
    }

    /// Reports what `work` finds, as `shape` makes it.
    fn check(
        &mut self,
        shape: fn(Diagnostic) -> Diagnostic,
        work: impl FnOnce(&Checker<'_>) -> Diagnostics,
    ) {
        let found = work(&Checker::new(&self.lookup_check()));
        found.into_iter().for_each(|error| self.mistake(shape(error)));
    }

    fn leave_to_ansible(&self, plugin: &Foreign, unknown: Diagnostic) -> Result<()> {
        let may_not_run = self.is_supposed || self.is_preview && self.setup.options.only_lists;
        let unknown = if may_not_run { preview::supposed(unknown) } else { unknown };
        self.setup.fallback.note(plugin, unknown, self.setup)
    }

    /// Reports what is wrong with a task's values. If Ansible would fail the task too, and the
    /// playbook has provided for its failure, the run may go ahead.
    fn mistake(&mut self, error: Diagnostic) {
        let is_gap = error.summary().contains("not supported");
        let is_harmless = self.expects_failure && !is_gap || self.setup.options.only_lists;
        self.found.push(if is_harmless { error.into_warning() } else { error });
    }

    fn check_templates(&mut self, value: &Value) {
        self.check(|error| error, |checker| checker.value(value));
    }

    fn check_condition(&mut self, condition: &Value) {
        self.check(|error| error, |checker| checker.condition(condition));
    }

    /// A variable may never be used, so what is wrong with it is only a warning.
    fn check_vars(&mut self, vars: &Dict) {
        self.check(
            |error| error.into_warning().without_quote(),
            |checker| checker.value(&vars.clone().into()),
        );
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

/// Reads a file of plays or tasks. A key that is given twice, such as `when`, gets a warning.
fn read_document(path: &Path, setup: &Setup, found: &mut Diagnostics) -> Result<Value> {
    yaml::load_noting(&setup.vault.read(path)?, &setup.vault, found)
}

fn at_key(diagnostic: Diagnostic, fields: &Dict, key: &str) -> Diagnostic {
    fields.span_of_key(key).into_iter().fold(diagnostic, Diagnostic::at)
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

/// An action's name without the collection that built-in ones may be given.
fn builtin_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}
