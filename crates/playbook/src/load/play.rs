//! Playbook files and their plays.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_inventory::{VarsFolder, read_listed_vars, read_vars};
use stead_template::{Dict, Value, dict};

use super::common::keywords_with;
use super::limits::{MOST_PLAYS, check_depth};
use super::{Loader, Purpose, at_key, builtin_name, entry, read_document};
use crate::keywords::{Keywords, Setting};
use crate::model::{Item, Play, Prompt, Strategy, Task, VarsFile};
use crate::search::{SearchPath, folder_of, not_found, tidy};
use crate::vars::{PlayVars, at_value, items_of};
use crate::{Setup, collections};

const PLAY_KEYWORDS: [&str; 19] = [
    "hosts",
    "gather_facts",
    "gather_subset",
    "gather_timeout",
    "fact_path",
    "vars_files",
    "vars_prompt",
    "roles",
    "handlers",
    "pre_tasks",
    "tasks",
    "post_tasks",
    "force_handlers",
    "max_fail_percentage",
    "serial",
    "strategy",
    "order",
    "validate_argspec",
    "user",
];
const NOT_OF_PLAYS: [&str; 4] = ["when", "notify", "delegate_to", "delegate_facts"];

/// What the `import_playbook` entries above a file give to its plays.
#[derive(Clone, Default)]
pub(super) struct Import {
    keywords: Keywords,
    files: Vec<PathBuf>,
    span: Option<Span>,
}

pub(super) fn read_playbook(
    path: &Path,
    setup: &Setup,
    import: &Import,
    found: &mut Diagnostics,
) -> Vec<Play> {
    let name = path.to_string_lossy();
    let in_collection = collections::find_playbook(&name, setup).filter(|_| !path.exists());
    let mut import = import.clone();
    import
        .keywords
        .collections
        .splice(..0, in_collection.iter().map(|(_, name)| (*name).to_owned()));
    let (path, import) = (in_collection.as_ref().map_or(path, |(file, _)| file), &import);
    read_plays(entries(path, import, setup, found), path, setup, import, found)
}

pub(super) fn read_plays(
    entries: Result<Vec<Value>>,
    path: &Path,
    setup: &Setup,
    import: &Import,
    found: &mut Diagnostics,
) -> Vec<Play> {
    let folder = folder_of(path);
    setup.fallback.add_root(&folder, setup);
    let read = || Ok((entries?, VarsFolder::read(&folder, &setup.vault)?));
    let Some((entries, vars_folder)) =
        found.keep(read().map_err(|error| import.span.iter().fold(error, Diagnostic::at)))
    else {
        return Vec::new();
    };
    let mut plays = Vec::new();
    for value in &entries {
        let Some(fields) = found.keep(entry(value, "a play")) else { continue };
        let mut loader = Loader::new(
            setup,
            &folder,
            PlayVars { merging: setup.config.merging, ..PlayVars::default() },
        );
        match fields.names().find(|key| builtin_name(key) == "import_playbook") {
            Some(key) => plays.extend(loader.import_playbook(fields, key, path, import)),
            None => plays.extend(loader.play(fields, import, &vars_folder)),
        }
        found.extend(loader.found);
        if plays.len() > MOST_PLAYS {
            found.push(Diagnostic::error(format!(
                "the imports come to more than {MOST_PLAYS} plays"
            )));
            break;
        }
    }
    plays
}

fn entries(
    path: &Path,
    import: &Import,
    setup: &Setup,
    found: &mut Diagnostics,
) -> Result<Vec<Value>> {
    if import.files.contains(&tidy(path)) {
        return Err(Diagnostic::error(format!("{} imports itself", path.display())));
    }
    check_depth(import.files.len())?;
    match read_document(path, setup, found)? {
        Value::List(entries) if !entries.is_empty() => Ok(entries.to_vec()),
        Value::List(_) | Value::None => {
            Err(Diagnostic::error(format!("{} has no plays", path.display())))
        }
        other => {
            let text = format!("a playbook must be a list of plays, not {}", other.kind());
            Err(at_value(Diagnostic::error(text).hint("start each play with `- hosts:`"), &other))
        }
    }
}

impl Loader<'_> {
    fn import_playbook(
        &mut self,
        fields: &Dict,
        key: &str,
        from: &Path,
        outer: &Import,
    ) -> Vec<Play> {
        self.check_keys(fields, "import_playbook", &[key, "name", "vars", "tags", "when"]);
        let mut import = outer.clone();
        import.keywords = self.inherit(&outer.keywords, fields);
        import.files.push(tidy(from));
        import.span = fields.span_of(key).cloned();
        let name = fields.get(key).and_then(|name| self.keep_resolved(name, &import.keywords));
        let Some(name) = name else { return Vec::new() };
        let name = name.to_string();
        let near = tidy(&self.folder.join(name.trim()));
        let is_in_collection =
            !near.exists() && collections::find_playbook(name.trim(), self.setup).is_some();
        let path = if is_in_collection { name.trim().into() } else { near };
        read_playbook(&path, self.setup, &import, &mut self.found)
    }

    fn play(&mut self, fields: &Dict, import: &Import, vars_folder: &VarsFolder) -> Option<Play> {
        self.check_play(fields);
        self.vars.vars = self.vars_of(fields);
        self.vars.vars.extend(&import.keywords.vars);
        let vars_files = self.vars_files(fields);
        let mut keywords = self.inherit(&import.keywords, fields);
        keywords.vars = Dict::new();
        keywords.include_folders.push(self.folder.clone());
        keywords.settings.extend(fields.get("user").map(|user| (Setting::REMOTE_USER.name, user)));

        let mut main = Vec::new();
        for role in self.list(fields, "roles") {
            main.extend(self.listed_role(role, &keywords));
        }
        let own_handlers = self.items_under(fields, "handlers", &keywords, Purpose::Handlers);
        self.add_handlers(own_handlers);
        let before = self.items_under(fields, "pre_tasks", &keywords, Purpose::Tasks);
        main.extend(self.items_under(fields, "tasks", &keywords, Purpose::Tasks));
        let after = self.items_under(fields, "post_tasks", &keywords, Purpose::Tasks);
        let play = Play {
            span: fields.span()?.clone(),
            folder: self.folder.clone(),
            vars_folder: vars_folder.clone(),
            vars: self.vars.vars.clone(),
            vars_files,
            prompts: self.prompts(fields),
            gather_facts: self.gather_facts(fields, &keywords),
            validation: self.play_validation(fields, &keywords),
            sections: [before, main, after],
            additions: std::mem::take(&mut self.additions),
            tags: keywords.tags,
            fields: fields.clone(),
        };
        self.check_notifications(&play);
        Some(play)
    }

    fn check_play(&mut self, fields: &Dict) {
        let mut known = keywords_with(&PLAY_KEYWORDS);
        known.retain(|keyword| !NOT_OF_PLAYS.contains(keyword));
        self.check_keys(fields, "a play", &known);
        match fields.get("hosts").filter(|hosts| hosts.is_truthy()) {
            Some(hosts) => self.check_templates(hosts),
            None => self.found.push(at_key(
                Diagnostic::error("this play has no `hosts`"),
                fields,
                "hosts",
            )),
        }
        let strategy =
            fields.get("strategy").filter(|name| !name.has_templates() && !name.is_none());
        let unknown = strategy.and_then(|name| Strategy::named(&name.to_string()).err());
        self.found.extend(unknown.map(|error| at_key(error, fields, "strategy")));
        if fields.contains_key("user") && fields.contains_key("remote_user") {
            let error = Diagnostic::error("`user` is the old name of `remote_user`; give only one");
            self.found.push(at_key(error, fields, "user"));
        }
    }

    fn vars_files(&mut self, fields: &Dict) -> Vec<VarsFile> {
        let mut files = Vec::new();
        for names in fields.get("vars_files").map(items_of).unwrap_or_default() {
            // A name with a template is settled for each host, but an import may need it now.
            let resolved = self.resolve_now(names, &Keywords::default());
            let read = resolved.and_then(|names| read_vars_file(&names, &self.folder, self.setup));
            let missing = read.as_ref().err().filter(|error| {
                !names.has_templates() && error.summary().starts_with("cannot find")
            });
            // An earlier play may write it.
            self.found.extend(missing.map(|error| {
                error
                    .clone()
                    .into_warning()
                    .hint("the run stops if it is missing when this play starts")
            }));
            let vars = if names.has_templates() || missing.is_some() {
                files.push(VarsFile::Named(names.clone()));
                read.unwrap_or_default()
            } else {
                let vars = self.found.keep(read).unwrap_or_default();
                files.push(VarsFile::Read(vars.clone()));
                vars
            };
            self.check_vars(&vars);
            self.vars.merging.extend(&mut self.vars.files, &vars);
        }
        files
    }

    fn prompts(&mut self, play: &Dict) -> Vec<Prompt> {
        let mut prompts = Vec::new();
        for value in play.get("vars_prompt").map(items_of).unwrap_or_default() {
            let Some(fields) = self.found.keep(entry(value, "a prompt")) else { continue };
            let known = [
                "name",
                "prompt",
                "default",
                "private",
                "confirm",
                "unsafe",
                "encrypt",
                "salt",
                "salt_size",
            ];
            self.check_keys(fields, "a prompt", &known);
            let options = [("encrypt", "hashtype"), ("salt", "salt"), ("salt_size", "salt_size")];
            let hashing: Dict = options
                .iter()
                .filter_map(|(key, option)| Some((*option, fields.get(key)?)))
                .collect();
            let Some(name) = fields.get("name") else {
                self.found.push(at_value(Diagnostic::error("this prompt has no `name`"), value));
                continue;
            };
            let flag = |key| fields.get(key).and_then(Value::to_bool);
            prompts.push(Prompt {
                name: name.to_string(),
                question: fields.get("prompt").unwrap_or(name).clone(),
                default: fields.get("default").cloned(),
                private: flag("private").unwrap_or(true),
                confirm: flag("confirm").unwrap_or(false),
                is_unsafe: flag("unsafe").unwrap_or(false),
                hashing: fields.get("encrypt").is_some_and(Value::is_truthy).then_some(hashing),
            });
        }
        prompts
    }

    /// `None` if the play turns it off for good.
    fn gather_facts(&mut self, play: &Dict, keywords: &Keywords) -> Option<Arc<Task>> {
        if play.get("gather_facts").and_then(Value::to_bool) == Some(false) {
            return None;
        }
        let options = ["gather_subset", "gather_timeout", "fact_path"];
        let args: Dict =
            options.into_iter().filter_map(|key| Some((key, play.get(key)?))).collect();
        let fields = dict! { "name" => "Gathering Facts", "ansible.builtin.setup" => args };
        self.implied_task(fields, play, keywords)
    }

    /// The task that checks the play's variables against `site.meta.yml` beside `site.yml`.
    fn play_validation(&mut self, play: &Dict, keywords: &Keywords) -> Option<Arc<Task>> {
        let wanted =
            self.keep_resolved(play.get("validate_argspec")?, keywords).filter(Value::is_truthy)?;
        let name = if wanted == Value::Bool(true) {
            self.keep_resolved(play.get("name").unwrap_or(&Value::None), keywords)?
        } else {
            wanted
        };
        let file = play.span()?.source().path();
        let files =
            ["meta.yml", "meta.yaml", "meta.json", "meta"].map(|end| file.with_extension(end));
        let options = || {
            let file = files
                .iter()
                .find(|path| path.is_file())
                .ok_or_else(|| not_found("the playbook's argument specs", &files))?;
            let specs = read_vars(file, &self.setup.vault)?;
            let options = specs
                .get("argument_specs")
                .and_then(|specs| specs.get(&name.to_string())?.get("options"));
            options.cloned().ok_or_else(|| {
                Diagnostic::error(format!(
                    "{} has no `options` for `{name}` under `argument_specs`",
                    file.display()
                ))
            })
        };
        let options =
            self.found.keep(options().map_err(|error| at_key(error, play, "validate_argspec")))?;
        let fields = dict! {
            "name" => format!("Validating arguments against arg spec {name}"),
            "validate_argument_spec" => dict! { "argument_spec" => options },
        };
        self.implied_task(fields, play, keywords)
    }

    fn implied_task(
        &mut self,
        mut fields: Dict,
        play: &Dict,
        keywords: &Keywords,
    ) -> Option<Arc<Task>> {
        fields.extend(keywords.tags.is_empty().then_some(("tags", "always")));
        match self.task(&fields.at(play.span()?.clone()), keywords, Purpose::Tasks).pop()? {
            Item::Task(task) => Some(task),
            _ => None,
        }
    }
}

/// Reads the first of `names` that exists.
pub(crate) fn read_vars_file(names: &Value, folder: &Path, setup: &Setup) -> Result<Dict> {
    let search = SearchPath::new([folder.to_owned()]);
    let found =
        items_of(names).iter().map(|name| search.find("vars", &name.to_string(), &setup.env));
    let path =
        found.reduce(Result::or).unwrap_or_else(|| Err(Diagnostic::error("no file is named")));
    path.and_then(|path| read_listed_vars(&path, &setup.vault))
        .map_err(|error| at_value(error, names))
}
