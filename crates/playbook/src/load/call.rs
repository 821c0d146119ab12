//! A task's action and arguments, in all the ways that they can be written.

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_module::{Args, Spec, render_options};
use stead_template::{Dict, Str, Value, builtin_name};

use super::arguments::{arguments, module_defaults, split_action};
use super::common::keywords_with;

use super::task::TASK_KEYWORDS;
use super::{Loader, at_key};
use crate::actions::{self, Builtin};
use crate::fallback::Foreign;
use crate::keywords::Keywords;
use crate::model::{Action, Call, Meta};

const LANGUAGE_ACTIONS: [&str; 5] =
    ["meta", "include_tasks", "import_tasks", "include_role", "import_role"];

/// An action whose arguments have not been parsed, since that depends on the action.
pub(super) struct Written {
    pub(super) name: Str,
    /// The key of the task that names the action.
    pub(super) key: String,
    /// Text, mappings or null. Later ones win.
    pub(super) args: Vec<Value>,
}

impl Loader<'_> {
    pub(super) fn written_call(&mut self, fields: &Dict, keywords: &[&str]) -> Option<Written> {
        let is_keyword = |key: &str| keywords.contains(&key) || key.starts_with("with_");
        let mut keys: Vec<String> = fields.keys().map(ToString::to_string).collect();
        let names_action = |key: &str| matches!(key, "action" | "local_action");
        keys.retain(|key| !is_keyword(key) || names_action(key));
        let known = keys.iter().position(|key| names_action(key) || self.is_action(key));
        let likely = || {
            keys.iter().position(|key| stead_core::nearest(key, keywords.iter().copied()).is_none())
        };
        let Some(key) =
            known.or_else(likely).or((!keys.is_empty()).then_some(0)).map(|at| keys.remove(at))
        else {
            self.found.push(at_key(Diagnostic::error("this task names no module"), fields, "name"));
            return None;
        };
        for other in &keys {
            let error = if self.is_action(other) {
                Diagnostic::error(format!(
                    "a task runs one module, but this has `{key}` and `{other}`"
                ))
            } else {
                let error = Diagnostic::error(format!("`{other}` is not a keyword of a task"));
                match self.setup.registry.module(&key).and_then(|module| module.spec.arg(other)) {
                    Some(_) => error.hint(format!("indent it under `{key}`, whose argument it is")),
                    None => error.suggest(other, keywords.iter().copied()),
                }
            };
            self.found.push(at_key(error, fields, other));
        }
        let value = fields.get(&key).cloned().unwrap_or_default();
        let (name, own) = match key.as_str() {
            "action" | "local_action" => {
                self.found.keep(split_action(value).map_err(|e| at_key(e, fields, &key)))?
            }
            _ => (key.as_str().into(), vec![value]),
        };
        Some(Written {
            name,
            key,
            args: fields.get("args").cloned().into_iter().chain(own).collect(),
        })
    }

    fn is_action(&self, name: &str) -> bool {
        LANGUAGE_ACTIONS.contains(&builtin_name(name)) || self.find_action(name).is_some()
    }

    fn find_action(&self, name: &str) -> Option<Action> {
        let module =
            if builtin_name(name) == "gather_facts" { "ansible.builtin.setup" } else { name };
        let module = || Some(Action::Module(self.setup.registry.module(module)?.clone()));
        Builtin::find(builtin_name(name)).map(Action::Builtin).or_else(module)
    }

    pub(super) fn call(
        &mut self,
        written: &Written,
        fields: &Dict,
        keywords: &Keywords,
    ) -> Option<Call> {
        let name = written.name.as_str();
        let is_own = self.setup.fallback.is_users_own(name, &keywords.collections, self.setup);
        let action = match (builtin_name(name), self.find_action(name).filter(|_| !is_own)) {
            _ if written.name.is_template() => {
                let action = Action::Named(written.name.clone().into(), fields.clone());
                return Some(Call { written: name.to_owned(), action, args: Vec::new() });
            }
            ("meta", _) => meta(written.args.last()).map(Action::Meta),
            (_, Some(action)) => Ok(action),
            (_, None) => self.foreign(written, fields, keywords),
        };
        let action =
            self.found.keep(action.map_err(|error| at_key(error, fields, &written.key)))?;
        self.modules.extend(action.spec().map(Spec::name));
        // With no place, so that it is said once however many tasks have the name.
        if let Some(notice) = action.spec().and_then(|spec| spec.notice_for(name)) {
            self.found.push(Diagnostic::warning(notice));
        }
        let mut args = module_defaults(&action, builtin_name(name), keywords);
        if !matches!(action, Action::Meta(_)) {
            match arguments(written, fields, action.spec()) {
                Ok(layers) => args.extend(layers),
                Err(error) => {
                    self.mistake(error.clone());
                    return Some(Call {
                        written: name.to_owned(),
                        action: Action::Broken(error),
                        args,
                    });
                }
            }
        }
        if builtin_name(name) == "gather_facts" {
            // There is one module of facts here, so nothing to run side by side.
            args.iter_mut()
                .filter_map(Value::as_dict_mut)
                .for_each(|given| drop(given.remove("parallel")));
        }
        for layer in &args {
            self.check_arguments(layer, &action, fields, keywords);
        }
        Some(Call { written: name.to_owned(), action, args })
    }

    /// The call of a task whose module's name has just come to `name`. Gives the warnings too.
    pub(crate) fn named_call(
        mut self,
        name: String,
        fields: &Dict,
        keywords: &Keywords,
    ) -> Result<(Call, Diagnostics), Diagnostics> {
        if LANGUAGE_ACTIONS.contains(&builtin_name(&name)) {
            return Err(Diagnostic::error(format!(
                "`{name}` must be written out, not come from a template"
            ))
            .into());
        }
        let written = self.written_call(fields, &keywords_with(&TASK_KEYWORDS));
        let call = written.and_then(|written| {
            self.call(&Written { name: name.into(), ..written }, fields, keywords)
        });
        match (call, self.finish().1) {
            (Some(call), found) if !found.has_errors() => Ok((call, found)),
            (_, found) => Err(found),
        }
    }

    fn foreign(&self, written: &Written, fields: &Dict, keywords: &Keywords) -> Result<Action> {
        let name = written.name.as_str();
        let unknown = at_key(self.unknown_module(name), fields, &written.key);
        if builtin_name(name) == "include" {
            return Err(
                unknown.hint("Ansible has dropped it too: use include_tasks or import_tasks")
            );
        }
        let collections =
            if name.contains('.') { Vec::new() } else { keywords.collections.clone() };
        let module = Foreign { name: name.to_owned(), collections, kind: "module" };
        let is_private = keywords.get(crate::keywords::Setting::NO_LOG).is_some();
        let unknown = if is_private { unknown.without_quote() } else { unknown };
        self.leave_to_ansible(&module, unknown)?;
        Ok(Action::Foreign(module))
    }

    fn unknown_module(&self, name: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("the module `{name}` is unknown or not built in"));
        let modules = self.setup.registry.module_names();
        error.suggest(builtin_name(name), modules.chain(actions::names()).chain(LANGUAGE_ACTIONS))
    }

    fn check_arguments(
        &mut self,
        layer: &Value,
        action: &Action,
        fields: &Dict,
        keywords: &Keywords,
    ) {
        let Value::Dict(given) = layer else { return self.check_templates(layer) };
        for name in given.names().filter(|name| name.starts_with("_ansible_")) {
            let text = "the prefix `_ansible_` is reserved for internal use only.";
            self.found.push(at_key(Diagnostic::error(text), given, name).without_quote());
        }
        let mut given = given.clone();
        let mut has_secret = false;
        if let Some(spec) = action.spec() {
            for error in Args::check(spec, &given) {
                self.mistake(error.maybe_at(fields.span()));
            }
            has_secret = !Args::secrets(spec, &given, &stead_core::Env::default()).is_empty();
            match spec.name() {
                "ansible.builtin.assert" => {
                    let conditions = given.remove("that").unwrap_or_default();
                    for condition in crate::vars::items_of(&conditions) {
                        self.check_condition(condition);
                    }
                }
                "ansible.builtin.template" => self.check_template_file(&given, keywords),
                _ => {}
            }
        }
        let shape = if has_secret { Diagnostic::without_quote } else { |error| error };
        self.check(shape, |checker| checker.value(&given.into()));
    }

    /// A file that is not there yet may be made by an earlier task.
    fn check_template_file(&mut self, given: &Dict, keywords: &Keywords) {
        let is_open = |name: &str| name == "src" || name.ends_with("_string");
        if given.iter().any(|(name, value)| is_open(&name.to_string()) && value.has_templates()) {
            return;
        }
        let name = given.get("src").map(ToString::to_string).unwrap_or_default();
        let path = self.search_path(keywords).find("templates", &name, &self.setup.env);
        if let Ok(source) = path.and_then(|path| self.setup.vault.read(&path)) {
            self.check(|error| error, |checker| checker.file(&source, &render_options(given)));
        }
    }
}

fn meta(value: Option<&Value>) -> Result<Meta> {
    let name = value.map(ToString::to_string).unwrap_or_default();
    let found = Meta::NAMES.iter().find(|(known, _)| *known == name);
    found.map(|(_, meta)| *meta).ok_or_else(|| {
        Diagnostic::error(format!("`{name}` is not an action of `meta`"))
            .suggest(&name, Meta::NAMES.map(|(known, _)| known))
    })
}
