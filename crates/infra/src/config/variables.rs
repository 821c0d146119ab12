//! The values of the root module's variables, from every place that can set them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Source, Span};
use stead_hcl::{Name, Type, Value, parse_expression, parse_file, parse_json_values};

use super::files::{file_names, is_json};
use super::{Config, Variable};
use crate::Engine;

/// A value for each variable of the root module, of its type and without marks.
#[derive(Clone, Default)]
pub struct Inputs(pub(crate) BTreeMap<Name, Value>);

/// One `-var` or `-var-file`.
#[derive(Clone)]
pub enum Assignment {
    /// `name=value`
    Text(String),
    File(PathBuf),
}

/// A required variable that nothing sets.
pub struct Question<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub sensitive: bool,
}

/// Gives the text for a variable that nothing sets, if it can.
pub type Ask<'a> = dyn Fn(&Question<'_>) -> Option<String> + 'a;

#[derive(Clone)]
enum Setting {
    /// With the name of the option or environment variable.
    Text(String, String),
    Value(Value, Span),
}

/// All that sets a variable, in the order in which later ones win.
pub(super) struct Given(Vec<(Name, Setting)>);

const VAR_OPTION: &str = "-var";

impl Inputs {
    /// Later ones win: `TF_VAR_`, `terraform.tfvars`, `*.auto.tfvars` by name, `assignments` in
    /// order. `ask` gives the text for a variable that is still missing, if it can; with no `ask`
    /// such a variable is unknown.
    pub fn collect(
        engine: &Engine,
        config: &Config,
        assignments: &[Assignment],
        ask: Option<&Ask<'_>>,
    ) -> Result<Self, Diagnostics> {
        let given = Given::collect(engine, assignments)?;
        let (mut found, mut inputs) = (given.check_names(engine, config)?, Self::default());
        for (name, variable) in &config.root().variables {
            if let (Some(_), Some(advice)) = (given.last(name), &variable.deprecated) {
                engine.warn(variable.deprecation(advice).at(&variable.span));
            }
            let value = found.keep(given.value_of(variable, ask));
            inputs.0.extend(value.map(|value| (name.clone(), value)));
        }
        found.into_result().map(|_| inputs)
    }

    /// Adds the ephemeral variables, which a saved plan leaves out. An option that sets any other
    /// must give it the value that it had then.
    pub(crate) fn complete(
        &mut self,
        engine: &Engine,
        config: &Config,
        assignments: &[Assignment],
        ask: &Ask<'_>,
    ) -> Result<(), Diagnostics> {
        let given = Given::collect(engine, assignments)?;
        let explicit = Given(Vec::new()).with(engine, assignments)?;
        let mut found = explicit.check_names(engine, config)?;
        for (name, variable) in &config.root().variables {
            let saved = self.0.get(name).cloned();
            if saved.is_some() && explicit.last(name).is_none() {
                continue;
            }
            match (found.keep(given.value_of(variable, Some(ask))), saved) {
                (Some(value), None) => drop(self.0.insert(name.clone(), value)),
                (Some(value), Some(saved)) if value != saved => found.push(
                    Diagnostic::error(format!("`{name}` had another value when the plan was made"))
                        .at(&variable.span)
                        .hint("make a new plan"),
                ),
                _ => {}
            }
        }
        found.into_result().map(drop)
    }
}

fn automatic_files(dir: &Path) -> Result<Vec<Assignment>> {
    let is_main = |name: &str| matches!(name, "terraform.tfvars" | "terraform.tfvars.json");
    let mut names = file_names(dir)?;
    names.retain(|name| is_main(name) || name.trim_end_matches(".json").ends_with(".auto.tfvars"));
    names.sort_by_key(|name| !is_main(name));
    Ok(names.into_iter().map(|name| Assignment::File(name.into())).collect())
}

impl Given {
    pub(super) fn collect(
        engine: &Engine,
        assignments: &[Assignment],
    ) -> Result<Self, Diagnostics> {
        let from_env = engine.env.iter().filter_map(|(key, text)| {
            Some((key.strip_prefix("TF_VAR_")?.into(), Setting::Text(text.into(), key.into())))
        });
        Self(from_env.collect())
            .with(engine, &[&automatic_files(&engine.dir)?, assignments].concat())
    }

    fn with(mut self, engine: &Engine, assignments: &[Assignment]) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        for assignment in assignments {
            found.keep(match assignment {
                Assignment::Text(text) => self.add_text(text),
                Assignment::File(path) => self.add_file(&crate::under(&engine.dir, path)),
            });
        }
        found.into_result().map(|_| self)
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        let Some((name, value)) = text.split_once('=') else {
            return Err(Diagnostic::error("a -var option has no `=`").hint("write -var name=value"));
        };
        self.0.push((name.into(), Setting::Text(value.to_owned(), VAR_OPTION.to_owned())));
        Ok(())
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let values = read_values(path).map_err(Diagnostic::without_quote)?.into_iter();
        self.0.extend(values.map(|(name, value, span)| (name, Setting::Value(value, span))));
        Ok(())
    }

    /// A name that no variable has is an error in `-var`, and earns a warning in a file.
    fn check_names(&self, engine: &Engine, config: &Config) -> Result<Diagnostics, Diagnostics> {
        let (declared, mut found) = (&config.root().variables, Diagnostics::default());
        for (name, setting) in self.0.iter().filter(|(name, _)| !declared.contains_key(name)) {
            let problem = format!("`{name}` is given a value, but no variable has that name");
            let problem = Diagnostic::error(problem).suggest(name, declared.keys().map(|it| &**it));
            match setting {
                Setting::Value(_, span) => engine.warn(problem.at(span).without_quote()),
                Setting::Text(_, origin) if origin == VAR_OPTION => found.push(problem),
                Setting::Text(..) => {}
            }
        }
        found.into_result()
    }

    fn last(&self, name: &str) -> Option<&Setting> {
        self.0.iter().rfind(|(own, _)| &**own == name).map(|(_, setting)| setting)
    }

    pub(super) fn value_of(&self, variable: &Variable, ask: Option<&Ask<'_>>) -> Result<Value> {
        value_of(variable, self.last(&variable.name).cloned(), ask)
    }
}

pub(super) fn read_values(path: &Path) -> Result<Vec<(Name, Value, Span)>> {
    let source = Source::read(path)?;
    let body = if is_json(&source) { parse_json_values(&source)? } else { parse_file(&source)? };
    if let Some(block) = body.blocks.first() {
        return Err(Diagnostic::error("a file of variables holds only `name = value` lines")
            .at(&block.header));
    }
    body.attributes.into_iter().map(|it| Ok((it.name, it.expr.constant()?, it.name_span))).collect()
}

fn value_of(variable: &Variable, given: Option<Setting>, ask: Option<&Ask<'_>>) -> Result<Value> {
    let Variable { name, description, marks, .. } = variable;
    let asked = || {
        let question =
            Question { name, description: description.as_deref(), sensitive: !marks.is_empty() };
        Some(Setting::Text(ask?(&question)?, "the answer".to_owned()))
    };
    match (given, &variable.default) {
        (None, Some(default)) => Ok(default.clone()),
        (None, None) if ask.is_none() => variable.accept(&Value::UNKNOWN),
        (given, _) => match given.or_else(asked) {
            Some(Setting::Value(value, span)) => {
                variable.accept(&value).map_err(|error| error.at(&span).without_quote())
            }
            Some(Setting::Text(text, origin)) => (variable.parse(&text, &origin))
                .and_then(|value| variable.accept(&value))
                .map_err(|error| error.without_quote().context(origin).at(&variable.span)),
            None => Err(Diagnostic::error(format!("the variable `{name}` has no value"))
                .at(&variable.span)
                .hint(format!("set it with -var, in terraform.tfvars or as TF_VAR_{name}"))),
        },
    }
}

impl Variable {
    /// Text is taken as it is, unless the type asks for a collection or is `any`.
    fn parse(&self, text: &str, origin: &str) -> Result<Value> {
        if self.ty.as_ref().is_none_or(Type::is_primitive) {
            return Ok(text.into());
        }
        parse_expression(&Source::new(origin, text)).and_then(|it| it.constant()).map_err(|error| {
            error.context(format!("invalid value for the variable `{}`", self.name))
        })
    }

    /// The value that the variable has when it is given `value`.
    pub(crate) fn accept(&self, value: &Value) -> Result<Value> {
        let invalid = |reason: &dyn std::fmt::Display| {
            Diagnostic::error(format!("invalid value for the variable `{}`: {reason}", self.name))
        };
        if value.deep_marks().is_ephemeral() && !self.marks.is_ephemeral() {
            return Err(invalid(&"it is ephemeral").hint("add `ephemeral = true` to the variable"));
        }
        if value.is_null() && !self.nullable {
            return self.default.clone().ok_or_else(|| invalid(&"it must not be null"));
        }
        let ty = self.ty.as_ref().unwrap_or(&Type::Dynamic);
        value.convert(ty).map_err(|error| {
            if self.marks.is_empty() {
                return invalid(&error);
            }
            // The reason may quote the keys of a map.
            invalid(&format!("it is not of type {ty}"))
        })
    }

    pub(crate) fn deprecation(&self, advice: &str) -> Diagnostic {
        Diagnostic::warning(format!("the variable `{}` is deprecated", self.name)).detail(advice)
    }
}
