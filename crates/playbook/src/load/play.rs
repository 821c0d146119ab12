//! Playbook files and their plays.

use std::path::Path;

use stead_core::{Diagnostic, Result};
use stead_inventory::{VarsFolder, read_listed_vars};
use stead_template::{Dict, Value};

use super::common::keywords_with;
use super::playbook::Import;
use super::{Loader, Purpose, at_key, entry};
use crate::Setup;
use crate::keywords::{Keywords, Setting};
use crate::model::{Play, Prompt, Strategy, VarsFile};
use crate::search::SearchPath;
use crate::vars::{at_value, items_of};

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

impl Loader<'_> {
    pub(super) fn play(
        &mut self,
        fields: &Dict,
        import: &Import,
        vars_folder: &VarsFolder,
    ) -> Option<Play> {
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
            modules: std::mem::take(&mut self.modules),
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
