//! `import_tasks` and `import_role`, which are expanded now, and the two includes, which are only
//! checked now.

use std::path::PathBuf;
use std::sync::LazyLock;

use stead_core::{Diagnostic, Env, Result};
use stead_module::{Arg, Args, Spec};
use stead_template::{Dict, Value, builtin_name};

use super::arguments::arguments;
use super::call::Written;
use super::common::keywords_with;
use super::{Loader, Purpose, at_key};
use crate::keywords::Keywords;
use crate::model::{Action, Call, Included, Item};
use crate::search::{SearchPath, not_found, tidy};

const INCLUDE_KEYWORDS: [&str; 16] = [
    "action",
    "args",
    "collections",
    "debugger",
    "ignore_errors",
    "listen",
    "loop",
    "loop_control",
    "name",
    "no_log",
    "register",
    "run_once",
    "tags",
    "timeout",
    "vars",
    "when",
];

static TASKS: LazyLock<Spec> = LazyLock::new(|| {
    Spec::new("ansible.builtin.include_tasks")
        .args(&[Arg::path("file").required()])
        .free_form("file")
});
static ROLE: LazyLock<Spec> = LazyLock::new(|| {
    Spec::new("ansible.builtin.include_role").args(&[
        Arg::str("name").aliases(&["role"]).required(),
        Arg::str("tasks_from"),
        Arg::str("vars_from"),
        Arg::str("defaults_from"),
        Arg::str("handlers_from"),
        Arg::bool("allow_duplicates"),
        Arg::bool("public"),
        Arg::bool("rolespec_validate"),
        Arg::bool("rescuable"),
    ])
});

impl Included {
    pub(crate) fn spec(self) -> &'static Spec {
        match self {
            Self::Tasks => &TASKS,
            Self::Role => &ROLE,
        }
    }

    fn of(written: &Written) -> Self {
        if builtin_name(&written.name).ends_with("role") { Self::Role } else { Self::Tasks }
    }
}

impl Loader<'_> {
    pub(super) fn import(
        &mut self,
        written: &Written,
        fields: &Dict,
        keywords: &Keywords,
        purpose: Purpose,
    ) -> Vec<Item> {
        let included = Included::of(written);
        let mut known = keywords_with(&["action", "args", "listen"]);
        if let Some(key) = fields.names().find(|key| *key == "loop" || key.starts_with("with_")) {
            let error = Diagnostic::error("an import cannot be looped")
                .hint("use include_tasks or include_role");
            self.found.push(at_key(error, fields, key));
            return Vec::new();
        }
        // Ansible takes these on an import and does nothing with them.
        known.extend(["register", "changed_when", "failed_when", "until", "retries", "delay"]);
        let mut others = fields.clone();
        others.remove(&written.key);
        self.check_keys(&others, "an import", &known);
        let Some(layers) = self.found.keep(arguments(written, fields, Some(included.spec())))
        else {
            return Vec::new();
        };
        let Some(layers) = self.keep_resolved(&layers.into(), keywords) else { return Vec::new() };
        let given: Dict =
            crate::vars::items_of(&layers).iter().filter_map(Value::as_dict).flatten().collect();
        let at_task = |error| at_key(error, fields, &written.key);
        let args = Args::bind(included.spec(), &given, &Env::default());
        let args = args
            .map_err(|found| found.into_iter().map(at_task).collect::<stead_core::Diagnostics>());
        let Some(args) = self.found.keep(args) else { return Vec::new() };
        let items = match included {
            Included::Role => self.named_role(
                &args,
                keywords,
                args.bool("public").unwrap_or(self.setup.config.private_role_vars != Some(true)),
            ),
            Included::Tasks => self.import_tasks(args.text("file"), keywords, purpose),
        };
        self.found.keep(items.map_err(at_task)).unwrap_or_default()
    }

    fn import_tasks(
        &mut self,
        name: &str,
        keywords: &Keywords,
        purpose: Purpose,
    ) -> Result<Vec<Item>> {
        let path = self.find_tasks(name, keywords)?;
        if self.open.contains(&path) {
            return Err(Diagnostic::error(format!("{} imports itself", path.display())));
        }
        self.open.push(path.clone());
        let items = self.tasks_file(&path, keywords, purpose);
        self.open.pop();
        Ok(items)
    }

    /// Beside the including files, in the role's tasks, or beside the playbook.
    pub(crate) fn find_tasks(&self, name: &str, keywords: &Keywords) -> Result<PathBuf> {
        let name = name.trim();
        let near = keywords.include_folders.iter().rev().map(|folder| folder.join(name));
        let role = keywords.roles.last().map(|role| role.path.clone());
        let search = SearchPath::new(role.into_iter().chain([self.folder.clone()]));
        let candidates: Vec<PathBuf> =
            near.chain(search.candidates("tasks", name, &self.setup.env)).collect();

        let found = candidates.iter().find(|path| path.is_file()).map(|path| tidy(path));
        found.ok_or_else(|| not_found(&format!("`{name}`"), &candidates))
    }

    pub(super) fn include(
        &mut self,
        written: &Written,
        fields: &Dict,
        outer: &Keywords,
        purpose: Purpose,
    ) -> Call {
        let included = Included::of(written);
        for key in keywords_with(&["until", "retries", "changed_when", "failed_when"]) {
            if fields.contains_key(key) && !INCLUDE_KEYWORDS.contains(&key) {
                let error = Diagnostic::error(format!("`{key}` is not a keyword of an include"));
                self.found.push(at_key(
                    error.hint("put it under `apply`, or use an import"),
                    fields,
                    key,
                ));
            }
        }

        let mut inherited = outer.clone();
        inherited.params.extend(self.vars_of(fields));
        let collections = fields.get("collections").map(crate::vars::items_of).unwrap_or_default();
        inherited.collections.splice(..0, collections.iter().map(ToString::to_string));
        let mut args =
            self.found.keep(arguments(written, fields, Some(included.spec()))).unwrap_or_default();
        for given in args.iter_mut().filter_map(Value::as_dict_mut) {
            let applied = self.mapping(given, "apply");
            self.check_keys(&applied, "`apply`", &keywords_with(&[]));
            inherited = self.inherit(&inherited, &applied);
            given.remove("apply");
            Args::check(included.spec(), given).into_iter().for_each(|error| self.mistake(error));
            self.check_templates(&given.clone().into());
        }
        let given: Dict = args.iter().filter_map(Value::as_dict).flatten().collect();
        self.preview(included, &given, fields, &inherited, purpose);
        Call {
            written: written.name.to_string(),
            action: Action::Include(included, Box::new(inherited)),
            args,
        }
    }
}
