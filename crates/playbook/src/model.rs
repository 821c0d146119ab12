//! A playbook once it is loaded: imports are expanded, and every task has its keywords.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Span};
use stead_inventory::VarsFolder;
use stead_module::{Entry, Module, Spec};
use stead_template::{Dict, Value};

use crate::actions::Builtin;
use crate::fallback::Foreign;
use crate::keywords::Keywords;
use crate::search::SearchPath;
use crate::vars::Resolver;

pub struct Playbook {
    pub(crate) path: PathBuf,
    pub(crate) plays: Vec<Play>,
}

impl Playbook {
    /// As it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether a task, also one that may be included later, has a module of `collection`.
    pub fn uses_collection(&self, collection: &str) -> bool {
        let mut modules = self.plays.iter().flat_map(|play| &play.modules);
        modules.any(|name| name.rsplit_once('.').is_some_and(|it| it.0 == collection))
    }
}

pub(crate) struct Play {
    /// As written, for the keywords that are resolved when the play starts.
    pub(crate) fields: Dict,
    pub(crate) span: Span,
    pub(crate) folder: PathBuf,
    pub(crate) vars_folder: VarsFolder,
    pub(crate) tags: Vec<String>,
    pub(crate) vars: Dict,
    pub(crate) vars_files: Vec<VarsFile>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) gather_facts: Option<Arc<Task>>,
    /// The task of `validate_argspec`.
    pub(crate) validation: Option<Arc<Task>>,
    /// `pre_tasks`, the roles with `tasks`, and `post_tasks`. Handlers run after each.
    pub(crate) sections: [Vec<Item>; 3],
    pub(crate) additions: Additions,
    /// The full names of the modules that were met in loading it.
    pub(crate) modules: HashSet<&'static str>,
}

impl Play {
    pub(crate) fn search_path(&self) -> SearchPath {
        SearchPath::new([self.folder.clone()])
    }

    /// Its name, or else its host patterns.
    pub(crate) fn title(&self, resolver: &Resolver<'_>, patterns: &[String]) -> String {
        match self.fields.get("name").filter(|name| name.is_truthy()) {
            Some(name) => {
                resolver.resolve(name).as_ref().unwrap_or(name).to_string().trim().to_owned()
            }
            None => patterns.join(","),
        }
    }
}

/// What roles give to the whole play.
#[derive(Clone, Default)]
pub(crate) struct Additions {
    pub(crate) handlers: Vec<Arc<Task>>,
    /// Each with whether every task sees its defaults and variables.
    pub(crate) roles: Vec<(Arc<Role>, bool)>,
}

impl Additions {
    /// The handler of a role that is used again replaces that of the earlier use.
    pub(crate) fn add_handler(&mut self, handler: Arc<Task>) {
        match self.handlers.iter_mut().find(|known| known.span == handler.span) {
            Some(known) => *known = handler,
            None => self.handlers.push(handler),
        }
    }
}

pub(crate) enum VarsFile {
    Read(Dict),
    /// A name that depends on the host, or a list of which the first that exists is read.
    Named(Value),
}

pub(crate) struct Prompt {
    pub(crate) name: String,
    pub(crate) question: Value,
    pub(crate) default: Option<Value>,
    pub(crate) private: bool,
    pub(crate) confirm: bool,
    /// The answer is never taken for a template.
    pub(crate) is_unsafe: bool,
    /// The options of `password_hash`, if the answer is to be hashed.
    pub(crate) hashing: Option<Dict>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    Linear,
    Free,
    /// Like `Free`, but a host keeps its fork until its play is over.
    Pinned,
}

impl Strategy {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let short = name.rsplit('.').next().unwrap_or(name);
        match short.strip_prefix("mitogen_").unwrap_or(short) {
            "linear" | "mitogen" => Ok(Self::Linear),
            "free" => Ok(Self::Free),
            "host_pinned" => Ok(Self::Pinned),
            _ => Err(Diagnostic::error(format!(
                "the strategy `{name}` is unknown or not supported"
            ))
            .hint("use linear, free or host_pinned; the keyword `debugger` stands for `debug`")),
        }
    }
}

pub(crate) struct Role {
    /// With its collection, if it has one.
    pub(crate) name: String,
    pub(crate) collection: Option<String>,
    /// The names of all that it depends on.
    pub(crate) dependencies: Vec<String>,
    pub(crate) path: PathBuf,
    /// Over those of its dependencies, as are `vars`.
    pub(crate) defaults: Dict,
    pub(crate) vars: Dict,
    /// Uses of a role with the same identity run once on a host, unless `repeats`.
    pub(crate) identity: String,
    pub(crate) repeats: bool,
}

impl Role {
    /// Without its collection.
    pub(crate) fn short_name(&self) -> &str {
        let within =
            self.collection.as_ref().and_then(|collection| self.name.strip_prefix(collection));
        within.map_or(&self.name, |rest| rest.trim_start_matches('.'))
    }
}

pub(crate) enum Item {
    Task(Arc<Task>),
    Block { tasks: Vec<Item>, rescue: Vec<Item>, always: Vec<Item> },
    Role { role: Arc<Role>, tasks: Vec<Item> },
}

#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) name: Option<Value>,
    pub(crate) span: Span,
    pub(crate) call: Call,
    pub(crate) keywords: Keywords,
    pub(crate) search: SearchPath,
    pub(crate) register: Option<String>,
    /// `register` as a mapping, with each expression as a template.
    pub(crate) projections: Dict,
    /// It uses the variable `_task`.
    pub(crate) reads_results: bool,
    pub(crate) background: Option<Async>,
    pub(crate) looping: Option<Loop>,
    pub(crate) retry: Option<Retry>,
    pub(crate) changed_when: Option<Value>,
    pub(crate) failed_when: Option<Value>,
    /// The topics that a handler answers to beside its name.
    pub(crate) listen: Vec<String>,
}

impl Task {
    /// What a handler listens to.
    pub(crate) fn topics(&self) -> impl Iterator<Item = String> {
        self.listen.iter().flat_map(|topic| self.spellings(topic))
    }

    /// The ways to notify `name`: by itself, and after its role with or without the collection.
    pub(crate) fn spellings(&self, name: &str) -> Vec<String> {
        let roles =
            self.keywords.roles.last().into_iter().flat_map(|role| [&role.name, role.short_name()]);
        roles
            .map(|role| format!("{role} : {}", name.trim()))
            .chain([name.into(), name.trim().into()])
            .collect()
    }

    /// `name` as a banner shows it.
    pub(crate) fn title(&self, name: Option<&Value>) -> String {
        if let Action::Include(Included::Role, _) = self.call.action {
            let role = self.call.args.iter().find_map(|args| args.get("name").or(args.get("role")));
            let unnamed =
                || format!("{} : {}", self.call.written, role.cloned().unwrap_or_default());
            return name.map_or_else(unnamed, ToString::to_string);
        }
        let name = name.map_or_else(|| self.call.written.clone(), ToString::to_string);
        match self.keywords.roles.last() {
            Some(role) => format!("{} : {}", role.name, name.trim()),
            None => name.trim().to_owned(),
        }
    }
}

/// What a task runs, and with which arguments.
#[derive(Clone)]
pub(crate) struct Call {
    /// The action's name as the user wrote it.
    pub(crate) written: String,
    pub(crate) action: Action,
    /// Mappings, or templates that give mappings. Later ones win.
    pub(crate) args: Vec<Value>,
}

#[derive(Clone)]
pub(crate) enum Action {
    Module(Arc<Entry<dyn Module>>),
    Builtin(&'static Builtin),
    Foreign(Foreign),
    /// A module whose name is a template, with the task that is loaded again once that is resolved.
    Named(Value, Dict),
    /// Its arguments make no sense, which the playbook has provided for.
    Broken(Diagnostic),
    Meta(Meta),
    /// With the keywords that the included tasks take over.
    Include(Included, Box<Keywords>),
}

impl Action {
    /// Whether it needs a host, and so may keep its thread waiting.
    pub(crate) fn is_module(&self) -> bool {
        matches!(self, Self::Module(_) | Self::Foreign(_) | Self::Named(..))
    }

    /// `None` for an action that takes any argument.
    pub(crate) fn spec(&self) -> Option<&Spec> {
        match self {
            Self::Module(module) => Some(&module.spec),
            Self::Builtin(builtin) => builtin.spec(),
            Self::Include(included, _) => Some(included.spec()),
            Self::Meta(_) | Self::Foreign(_) | Self::Named(..) | Self::Broken(_) => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Included {
    Tasks,
    Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meta {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

impl Meta {
    pub(crate) const NAMES: [(&str, Self); 10] = [
        ("clear_facts", Self::ClearFacts),
        ("clear_host_errors", Self::ClearHostErrors),
        ("end_batch", Self::EndBatch),
        ("end_host", Self::EndHost),
        ("end_play", Self::EndPlay),
        ("end_role", Self::EndRole),
        ("flush_handlers", Self::FlushHandlers),
        ("noop", Self::Noop),
        ("refresh_inventory", Self::RefreshInventory),
        ("reset_connection", Self::ResetConnection),
    ];
}

#[derive(Clone)]
pub(crate) struct Loop {
    /// The `items` of `with_items`; none for `loop`.
    pub(crate) lookup: Option<String>,
    pub(crate) over: Value,
    /// `loop_control`, as written.
    pub(crate) control: Dict,
}

#[derive(Clone)]
pub(crate) struct Retry {
    /// Without it, the task is retried until it does not fail.
    pub(crate) until: Option<Value>,
    pub(crate) retries: Value,
    pub(crate) delay: Value,
}

#[derive(Clone)]
pub(crate) struct Async {
    pub(crate) seconds: Value,
    pub(crate) poll: Option<Value>,
}
