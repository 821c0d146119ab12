//! Looking ahead for what would otherwise stop a run after its first changes.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Env};
use stead_inventory::read_yaml;
use stead_module::Args;
use stead_template::{Dict, Templar, Value};

use super::{Loader, Purpose};
use crate::keywords::{Keywords, Setting};
use crate::model::{Included, Item, Play, Task};
use crate::search::tidy;
use crate::vars::{at_value, items_of};

impl Loader<'_> {
    /// Loads what an include will name, as far as that is known, and keeps only the findings.
    pub(super) fn preview(
        &mut self,
        included: Included,
        given: &Dict,
        fields: &Dict,
        keywords: &Keywords,
        purpose: Purpose,
    ) {
        let was_preview = std::mem::replace(&mut self.is_preview, true);
        let (additions, vars) = (std::mem::take(&mut self.additions), self.vars.clone());
        let open = std::mem::take(&mut self.open);
        let certain = certain_args(included, given, fields);
        for args in &certain {
            self.preview_certain(included, args, keywords, purpose);
        }
        if certain.is_empty() && included == Included::Tasks {
            let names = fields.get("with_first_found").or(given.get("file"));
            for path in possible_files(names.unwrap_or(&Value::None), keywords) {
                self.preview_possible(&path, keywords, purpose);
            }
        }
        self.adds_handlers |= !self.additions.handlers.is_empty() || included == Included::Role;
        (self.is_preview, self.additions, self.vars, self.open) =
            (was_preview, additions, vars, open);
    }

    /// What is missing now may be there when the task runs, or the task may never run.
    fn preview_certain(
        &mut self,
        included: Included,
        args: &Args,
        keywords: &Keywords,
        purpose: Purpose,
    ) {
        let missing = match included {
            Included::Role if self.previewed.insert(format!("{:?}", args.all())) => {
                self.named_role(args, keywords, false).err().map(|error| (error, "name"))
            }
            Included::Role => None,
            Included::Tasks => match self.find_tasks(args.text("file"), keywords) {
                Ok(path) if self.previewed.insert(path.display().to_string()) => {
                    self.tasks_file(&path, keywords, purpose);
                    None
                }
                found => found.err().map(|error| (error, "file")),
            },
        };
        self.found
            .extend(missing.map(|(error, arg)| args.error(arg, error.summary()).into_warning()));
    }

    /// `setup-RedHat.yml` must not keep Debian hosts from being set up, so this only warns.
    fn preview_possible(&mut self, path: &Path, keywords: &Keywords, purpose: Purpose) {
        let is_task = |entry: &Value| {
            entry.as_dict().is_some_and(|entry| {
                !entry.names().any(|key| key == "hosts" || key.ends_with("import_playbook"))
            })
        };
        let vault = &self.setup.vault;
        let has_tasks = || matches!(read_yaml(path, vault), Ok(Value::List(entries)) if entries.iter().all(is_task));
        if self.supposed.insert(path.to_owned()) && has_tasks() {
            let earlier = (std::mem::take(&mut self.found), self.previewed.clone());
            let was_supposed = std::mem::replace(&mut self.is_supposed, true);
            self.tasks_file(path, keywords, purpose);
            self.is_supposed = was_supposed;
            let own = std::mem::take(&mut self.found);
            (self.found, self.previewed) = earlier;
            self.found.extend(
                own.into_iter().map(|found| if found.is_error() { supposed(found) } else { found }),
            );
        }
    }

    /// A missing handler is noticed only once the task has changed something, and the next run,
    /// which changes nothing, does not notify it again.
    pub(super) fn check_notifications(&mut self, play: &Play) {
        let mut tasks: Vec<&Task> = play.additions.handlers.iter().map(AsRef::as_ref).collect();
        let mut topics = Vec::new();
        for handler in &tasks {
            topics
                .extend(handler.name.iter().flat_map(|name| handler.spellings(&name.to_string())));
            topics.extend(handler.topics());
        }
        for section in &play.sections {
            collect_tasks(section, &mut tasks);
        }
        // A handler that could not be loaded has been reported already.
        if self.adds_handlers
            || self.found.has_errors()
            || topics.iter().any(|topic| topic.contains("{{"))
        {
            return;
        }
        let notified =
            tasks.iter().filter_map(|task| task.keywords.get(Setting::NOTIFY)).flat_map(items_of);
        for topic in
            notified.filter(|topic| !topic.has_templates() && !topics.contains(&topic.to_string()))
        {
            let warning =
                Diagnostic::warning(format!("no handler is named `{topic}` or listens to it"))
                    .suggest(&topic.to_string(), topics.iter().map(String::as_str))
                    .hint("the run stops if this task changes something");
            self.found.push(at_value(warning, topic));
        }
    }
}

fn collect_tasks<'a>(items: &'a [Item], found: &mut Vec<&'a Task>) {
    for item in items {
        match item {
            Item::Task(task) => found.push(task),
            Item::Role { tasks, .. } => collect_tasks(tasks, found),
            Item::Block { tasks, rescue, always } => {
                for part in [tasks, rescue, always] {
                    collect_tasks(part, found);
                }
            }
        }
    }
}

/// The arguments for each item of a loop that is written out. Any variable but the item may have
/// another value by the time the task runs.
fn certain_args(included: Included, given: &Dict, fields: &Dict) -> Vec<Args> {
    let over = fields.get("loop").or(fields.get("with_items")).filter(|over| !over.has_templates());
    let variable = fields.get("loop_control").and_then(|control| control.get("loop_var"));
    let variable = variable.cloned().unwrap_or("item".into());
    let scopes = match over {
        Some(over) => items_of(over).iter().map(|item| Dict::new().with(&variable, item)).collect(),
        None => vec![Dict::new()],
    };
    let bind = |vars: &Dict| {
        let given = Templar::new(vars).resolve(&given.clone().into()).ok()?;
        Args::bind(included.spec(), given.as_dict()?, &Env::default()).ok()
    };
    scopes.iter().filter_map(bind).collect()
}

/// The files beside the including one that a name such as `setup-{{ os }}.yml` could come to.
fn possible_files(names: &Value, keywords: &Keywords) -> Vec<PathBuf> {
    match (names, keywords.include_folders.last()) {
        (Value::List(names), _) => {
            names.iter().flat_map(|name| possible_files(name, keywords)).collect()
        }
        (Value::Dict(options), _) => {
            possible_files(options.get("files").unwrap_or(&Value::None), keywords)
        }
        (Value::Str(name), Some(folder)) if !name.ends_with("}}") => {
            let literal =
                name.split("{{").map(|part| part.split_once("}}").map_or(part, |(_, after)| after));
            let pattern = literal.map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
            let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
            glob::glob(&pattern).into_iter().flatten().flatten().map(|path| tidy(&path)).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn supposed(error: Diagnostic) -> Diagnostic {
    error.into_warning().hint("the run stops if it comes to include this file")
}
