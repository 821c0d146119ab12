//! Lists of tasks and blocks.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Diagnostic, Span};

use stead_template::{Dict, Value, builtin_name};

use super::common::keywords_with;
use super::{Loader, Purpose, at_key, entry, read_document};
use crate::keywords::{Keywords, Setting};
use crate::model::{Action, Async, Call, Item, Loop, Retry, Task};
use crate::search::folder_of;
use crate::vars::{at_value, items_of};

pub(super) const TASK_KEYWORDS: [&str; 14] = [
    "action",
    "local_action",
    "args",
    "async",
    "poll",
    "changed_when",
    "failed_when",
    "register",
    "loop",
    "loop_control",
    "until",
    "retries",
    "delay",
    "listen",
];
const LOOP_CONTROLS: [&str; 7] =
    ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"];

impl Loader<'_> {
    pub(super) fn items_under(
        &mut self,
        fields: &Dict,
        key: &str,
        outer: &Keywords,
        purpose: Purpose,
    ) -> Vec<Item> {
        let entries = self.list(fields, key);
        self.items(entries, outer, purpose)
    }

    pub(crate) fn tasks_file(
        &mut self,
        path: &Path,
        outer: &Keywords,
        purpose: Purpose,
    ) -> Vec<Item> {
        let document = read_document(path, self.setup, &mut self.found);
        let entries = match self.found.keep(document) {
            Some(Value::List(entries)) => entries,
            None | Some(Value::None) => return Vec::new(),
            Some(other) => {
                let text =
                    format!("{} must hold a list of tasks, not {}", path.display(), other.kind());
                self.found.push(at_value(Diagnostic::error(text), &other));
                return Vec::new();
            }
        };
        let mut keywords = outer.clone();
        keywords.include_folders.push(folder_of(path));
        self.items(&entries, &keywords, purpose)
    }

    fn items(&mut self, entries: &[Value], outer: &Keywords, purpose: Purpose) -> Vec<Item> {
        let items = self.nested(entries.len(), |loader| loader.each_item(entries, outer, purpose));
        self.found.keep(items).unwrap_or_default()
    }

    fn each_item(&mut self, entries: &[Value], outer: &Keywords, purpose: Purpose) -> Vec<Item> {
        let mut items = Vec::new();
        for value in entries {
            match self.found.keep(entry(value, "a task")) {
                Some(fields) if fields.contains_key("block") => {
                    items.push(self.block(fields, outer, purpose));
                }
                Some(fields) => {
                    let ignores = fields
                        .get(Setting::IGNORE_ERRORS.name)
                        .or(outer.get(Setting::IGNORE_ERRORS));
                    let expects =
                        outer.is_rescued || ignores.and_then(Value::to_bool) == Some(true);
                    let expected = std::mem::replace(&mut self.expects_failure, expects);
                    items.extend(self.task_keeping_secrets(fields, outer, purpose));
                    self.expects_failure = expected;
                }
                None => {}
            }
        }
        items
    }

    fn block(&mut self, fields: &Dict, outer: &Keywords, purpose: Purpose) -> Item {
        self.check_keys(fields, "a block", &keywords_with(&["block", "rescue", "always"]));
        if purpose == Purpose::Handlers {
            let inner = fields.get("block").map(items_of).unwrap_or_default().iter();
            for inner in inner.filter(|entry| entry.get("block").is_some()) {
                let error = Diagnostic::error("among handlers, a block cannot hold a block");
                self.found.push(at_value(error, inner));
            }
        }
        let keywords = self.inherit(outer, fields);
        let is_rescued = keywords.is_rescued || fields.get("rescue").is_some_and(Value::is_truthy);
        let tasks = self.items_under(
            fields,
            "block",
            &Keywords { is_rescued, ..keywords.clone() },
            purpose,
        );
        let [rescue, always] =
            ["rescue", "always"].map(|key| self.items_under(fields, key, &keywords, purpose));
        Item::Block { tasks, rescue, always }
    }

    /// Adds the handlers in `items`. A role that is used again replaces its own.
    pub(super) fn add_handlers(&mut self, items: Vec<Item>) {
        for item in items {
            match item {
                Item::Task(handler) => self.additions.add_handler(handler),
                Item::Role { tasks, .. } => self.add_handlers(tasks),
                Item::Block { tasks, rescue, always } => {
                    self.add_handlers(tasks);
                    if let Some(Item::Task(task)) = rescue.first().or(always.first()) {
                        let text = "as in Ansible, `rescue` and `always` never run around handlers";
                        let hint = "put the block in a file, and make the handler an include_tasks";
                        self.found.push(
                            Diagnostic::warning(text).hint(hint).at(&task.span).without_quote(),
                        );
                    }
                }
            }
        }
    }

    /// Errors quote the user's lines, but not those of a task with `no_log`.
    fn task_keeping_secrets(
        &mut self,
        fields: &Dict,
        outer: &Keywords,
        purpose: Purpose,
    ) -> Vec<Item> {
        let no_log = fields.get(Setting::NO_LOG.name).or(outer.get(Setting::NO_LOG));
        if no_log.is_none_or(|value| value.to_bool() == Some(false)) {
            return self.task(fields, outer, purpose);
        }
        let earlier = std::mem::take(&mut self.found);
        let items = self.task(fields, outer, purpose);
        let own = std::mem::replace(&mut self.found, earlier);
        self.found.extend(own.into_iter().map(Diagnostic::without_quote));
        items
    }

    /// One task, or the tasks that it imports.
    pub(super) fn task(&mut self, fields: &Dict, outer: &Keywords, purpose: Purpose) -> Vec<Item> {
        let known = keywords_with(&TASK_KEYWORDS);
        let Some((written, span)) = self.written_call(fields, &known).zip(fields.span()) else {
            return Vec::new();
        };
        let mut keywords = self.inherit(outer, fields);
        if fields.contains_key("local_action") {
            keywords.settings.insert(Setting::DELEGATE_TO.name, "localhost");
        }
        let call = match builtin_name(&written.name) {
            name @ ("import_role" | "include_role") if purpose == Purpose::Handlers => {
                let error = Diagnostic::error(format!("`{name}` cannot be used as a handler"));
                self.found.push(at_key(error.hint("use include_tasks"), fields, &written.key));
                None
            }
            "import_tasks" | "import_role" => {
                return self.import(&written, fields, &keywords, purpose);
            }
            "include_tasks" | "include_role" => {
                Some(self.include(&written, fields, outer, purpose))
            }
            _ => self.call(&written, fields, &keywords),
        };
        let task = call.map(|call| self.complete(call, fields, span, keywords, purpose));
        task.map(|task| Item::Task(Arc::new(task))).into_iter().collect()
    }

    fn complete(
        &mut self,
        call: Call,
        fields: &Dict,
        span: &Span,
        mut keywords: Keywords,
        purpose: Purpose,
    ) -> Task {
        keywords.vars_folders = self.vars_folders(&keywords);
        let given = |key| fields.get(key).filter(|value| !value.is_none());
        let seconds = given("async").filter(|seconds| seconds.is_truthy());
        if seconds.is_some() && !call.action.is_module() {
            let error = Diagnostic::error(format!(
                "`{}` runs on the controller and cannot be `async`",
                call.written
            ));
            self.found.push(at_key(error, fields, "async"));
        }
        let (register, projections) = self.register(fields);
        let conditions = keywords.when.iter().chain(fields.values());
        let reads_results = !projections.is_empty() || conditions.into_iter().any(reads_results);
        if purpose == Purpose::Tasks && fields.contains_key("listen") {
            self.found.push(at_key(
                Diagnostic::error("only a handler can `listen`"),
                fields,
                "listen",
            ));
        }
        let [until, changed_when, failed_when] = ["until", "changed_when", "failed_when"]
            .map(|key| given(key).filter(|conditions| !items_of(conditions).is_empty()))
            .map(|condition| {
                condition.inspect(|condition| self.check_condition(condition)).cloned()
            });
        let retry = (until.is_some() || given("retries").is_some()).then(|| Retry {
            until,
            retries: given("retries").cloned().unwrap_or(Value::Int(3)),
            delay: given("delay").cloned().unwrap_or(Value::Int(5)),
        });
        let looping = self.looping(fields);
        if looping.is_some() && matches!(call.action, Action::Meta(_)) {
            self.found.push(Diagnostic::error("`meta` cannot be looped").at(span));
        }
        Task {
            name: given("name").filter(|name| name.is_truthy()).cloned(),
            span: span.clone(),
            call,
            search: self.search_path(&keywords),
            keywords,
            register,
            projections,
            reads_results,
            background: seconds
                .map(|seconds| Async { seconds: seconds.clone(), poll: given("poll").cloned() }),
            looping,
            retry,
            changed_when,
            failed_when,
            listen: given("listen")
                .map(items_of)
                .unwrap_or_default()
                .iter()
                .map(ToString::to_string)
                .collect(),
        }
    }

    /// A name for the result, or names with an expression each.
    fn register(&mut self, fields: &Dict) -> (Option<String>, Dict) {
        let mut name_of = |name: &Value| {
            let checked = crate::vars::check_name(&name.to_string());
            self.found.keep(checked.map_err(|error| at_key(error, fields, "register")));
            name.to_string()
        };
        let template = |expression: &Value| match expression {
            Value::Str(text) => text.part(&format!("{{{{ {text} }}}}")).into(),
            other => other.clone(),
        };
        match fields.get("register").filter(|given| !given.is_none()) {
            Some(Value::Dict(given)) => {
                let projections: Dict =
                    given.iter().map(|(name, value)| (name_of(name), template(value))).collect();
                self.check_templates(&projections.clone().into());
                (None, projections)
            }
            name => (name.map(name_of), Dict::new()),
        }
    }

    fn looping(&mut self, fields: &Dict) -> Option<Loop> {
        let mut keys = fields.names().filter(|key| *key == "loop" || key.starts_with("with_"));
        let key = keys.next()?;
        if let Some(second) = keys.next() {
            self.found.push(at_key(
                Diagnostic::error("a task can have only one loop"),
                fields,
                second,
            ));
        }
        let lookup = key.strip_prefix("with_");
        let unknown = lookup.and_then(|name| {
            self.check_lookup(name, fields.span_of_key(key)?, |error| error).err()
        });
        self.found.extend(unknown.map(|error| at_key(error, fields, key)));
        let over = fields.get(key)?.clone();
        if over.is_none() {
            self.found.push(at_key(
                Diagnostic::error(format!("`{key}` has no value")),
                fields,
                key,
            ));
        }
        self.check_templates(&over);
        let control = self.mapping(fields, "loop_control");
        self.check_keys(&control, "loop_control", &LOOP_CONTROLS);
        Some(Loop { lookup: lookup.map(String::from), over, control })
    }
}

/// Whether `value` may use the variable `_task`, which costs a loop time for each item.
fn reads_results(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.contains("_task.") || text.contains("_task["),
        Value::List(items) => items.iter().any(reads_results),
        Value::Dict(entries) => entries.values().any(reads_results),
        _ => false,
    }
}
