//! The tasks that a play has without listing them.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_inventory::read_vars;
use stead_template::{Dict, Value, dict};

use super::{Loader, Purpose, at_key};
use crate::keywords::Keywords;
use crate::model::{Item, Task};
use crate::search::not_found;

impl Loader<'_> {
    /// `None` if the play turns it off for good.
    pub(super) fn gather_facts(&mut self, play: &Dict, keywords: &Keywords) -> Option<Arc<Task>> {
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
    pub(super) fn play_validation(
        &mut self,
        play: &Dict,
        keywords: &Keywords,
    ) -> Option<Arc<Task>> {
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
        // A play's `run_once` would give every host the facts of the first.
        fields.insert("run_once", false);
        fields.extend(keywords.tags.is_empty().then_some(("tags", "always")));
        match self.task(&fields.at(play.span()?.clone()), keywords, Purpose::Tasks).pop()? {
            Item::Task(task) => Some(task),
            _ => None,
        }
    }
}
