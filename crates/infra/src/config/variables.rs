//! The values of the root module's variables, from every place that can set them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Source, Span};
use stead_hcl::{Name, Type, Value, parse_expression, parse_file, parse_json_values};

use super::load::{file_names, is_json};
use super::{Config, Variable};
use crate::{Engine, Event};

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

type Ask<'a> = dyn Fn(&Question<'_>) -> Option<String> + 'a;

enum Given {
    /// With the name of the option or environment variable.
    Text(String, String),
    Value(Value, Span),
}

struct Collector<'a> {
    engine: &'a Engine,
    config: &'a Config,
    given: BTreeMap<Name, Given>,
}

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
        let mut collector = Collector { engine, config, given: BTreeMap::new() };
        for (key, text) in engine.env.iter() {
            if let Some(name) = key.strip_prefix("TF_VAR_") {
                collector.given.insert(name.into(), Given::Text(text.to_owned(), key.to_owned()));
            }
        }
        let mut found = Diagnostics::default();
        for assignment in automatic_files(&engine.dir)?.iter().chain(assignments) {
            found.keep(match assignment {
                Assignment::Text(text) => collector.add_text(text),
                Assignment::File(path) => collector.add_file(&crate::under(&engine.dir, path)),
            });
        }
        let mut found = found.into_result()?;
        let mut inputs = Self::default();
        for (name, variable) in &config.root().variables {
            let given = collector.given.remove(name);
            if let (Some(_), Some(advice)) = (&given, &variable.deprecated) {
                engine.events.emit(Event::Warning(variable.deprecation(advice).at(&variable.span)));
            }
            let value = found.keep(value_of(variable, given, ask));
            inputs.0.extend(value.map(|value| (name.clone(), value)));
        }
        found.into_result().map(|_| inputs)
    }
}

fn automatic_files(dir: &Path) -> Result<Vec<Assignment>> {
    let is_main = |name: &str| matches!(name, "terraform.tfvars" | "terraform.tfvars.json");
    let mut names = file_names(dir)?;
    names.retain(|name| is_main(name) || name.trim_end_matches(".json").ends_with(".auto.tfvars"));
    names.sort_by_key(|name| !is_main(name));
    Ok(names.into_iter().map(|name| Assignment::File(name.into())).collect())
}

impl Collector<'_> {
    fn undeclared(&self, name: &str) -> Option<Diagnostic> {
        let declared = &self.config.root().variables;
        (!declared.contains_key(name)).then(|| {
            Diagnostic::error(format!("`{name}` is given a value, but no variable has that name"))
                .suggest(name, declared.keys().map(|name| &**name))
        })
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        let Some((name, value)) = text.split_once('=') else {
            return Err(Diagnostic::error("a -var option has no `=`").hint("write -var name=value"));
        };
        self.given.insert(name.into(), Given::Text(value.to_owned(), "-var".to_owned()));
        self.undeclared(name).map_or(Ok(()), Err)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        for (name, value, span) in read_values(path).map_err(Diagnostic::without_quote)? {
            if let Some(problem) = self.undeclared(&name) {
                let warning = problem.into_warning().at(&span).without_quote();
                self.engine.events.emit(Event::Warning(warning));
            }
            self.given.insert(name, Given::Value(value, span));
        }
        Ok(())
    }
}

fn read_values(path: &Path) -> Result<Vec<(Name, Value, Span)>> {
    let source = Source::read(path)?;
    let body = if is_json(&source) { parse_json_values(&source)? } else { parse_file(&source)? };
    if let Some(block) = body.blocks.first() {
        return Err(Diagnostic::error("a file of variables holds only `name = value` lines")
            .at(&block.header));
    }
    body.attributes.into_iter().map(|it| Ok((it.name, it.expr.constant()?, it.name_span))).collect()
}

fn value_of(variable: &Variable, given: Option<Given>, ask: Option<&Ask<'_>>) -> Result<Value> {
    let Variable { name, description, sensitive, .. } = variable;
    let asked = || {
        let question =
            Question { name, description: description.as_deref(), sensitive: *sensitive };
        Some(Given::Text(ask?(&question)?, "the answer".to_owned()))
    };
    match (given, &variable.default) {
        (None, Some(default)) => Ok(default.clone()),
        (None, None) if ask.is_none() => variable.accept(&Value::UNKNOWN),
        (given, _) => match given.or_else(asked) {
            Some(Given::Value(value, span)) => {
                variable.accept(&value).map_err(|error| error.at(&span).without_quote())
            }
            Some(Given::Text(text, origin)) => (variable.parse(&text, &origin))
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
        if value.is_null() && !self.nullable {
            return self.default.clone().ok_or_else(|| invalid(&"it must not be null"));
        }
        value.convert(self.ty.as_ref().unwrap_or(&Type::Dynamic)).map_err(|error| invalid(&error))
    }

    pub(crate) fn deprecation(&self, advice: &str) -> Diagnostic {
        Diagnostic::warning(format!("the variable `{}` is deprecated", self.name)).detail(advice)
    }
}
