//! From YAML to the model, refusing whatever is unknown or not supported.

mod call;
mod common;
mod include;
mod limits;
mod play;
mod preview;
mod role;
mod task;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_inventory::VarsFolder;
use stead_template::{Checker, Dict, Value, yaml};

pub(crate) use self::play::read_vars_file;
use crate::config::VarsRoot;
use crate::fallback::Foreign;
use crate::keywords::Keywords;
use crate::model::Additions;
use crate::search::SearchPath;
use crate::vars::{PlayVars, Resolver, Scope, at_value, reserved_names};
use crate::{Playbook, Setup, lookups};

type Shape = fn(Diagnostic) -> Diagnostic;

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
            vars_folders: HashMap::new(),
            depth: 0,
            parts: 0,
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

    /// Has ansible-core asked about a lookup, filter or test, but not for a file that may never be
    /// included. `shape` makes what is said if it lacks that too.
    fn plugin_check(
        &self,
        shape: Shape,
    ) -> impl Fn(&'static str, &str, Diagnostic) -> Result<()> + use<'a> {
        let (setup, is_supposed) = (self.setup, self.is_supposed);
        let is_harmless = self.expects_failure || setup.options.only_lists;
        move |kind, name, unknown| {
            let plugin = Foreign { name: name.to_owned(), collections: Vec::new(), kind };
            match shape(unknown) {
                _ if is_supposed => Ok(()),
                unknown if is_harmless && setup.fallback.is_usable(setup) => {
                    setup.fallback.note(&plugin, unknown.into_warning(), setup)
                }
                unknown => setup.fallback.note(&plugin, unknown, setup),
            }
        }
    }

    fn check_lookup(&self, name: &str, place: &Span, shape: Shape) -> Result<()> {
        lookups::check_name(name)
            .or_else(|unknown| self.plugin_check(shape)("lookup", name, unknown.at(place)))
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

    /// Reports what `work` finds, as `shape` makes it.
    fn check(&mut self, shape: Shape, work: impl FnOnce(&Checker<'_>) -> Diagnostics) {
        let check_lookup = |name: &str, place: &Span| self.check_lookup(name, place, shape);
        let found = work(&Checker::new(&check_lookup).with_others(&self.plugin_check(shape)));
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
        self.found.extend(reserved_names(vars));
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

/// Reads a file of plays or tasks. A key that is given twice, such as `when`, is reported.
fn read_document(path: &Path, setup: &Setup, found: &mut Diagnostics) -> Result<Value> {
    let mut twice = Diagnostics::default();
    let document = yaml::load_noting(&setup.vault.read(path)?, &setup.vault, &mut twice);
    found.extend(twice.into_iter().filter_map(|key| setup.config.duplicate_keys.apply(key)));
    document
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
