use std::sync::Arc;

use stead_core::{Diagnostic, Source};

use crate::error::Result;
use crate::eval::{self, Form};
use crate::syntax::Unit;
use crate::{Error, Lookups, RenderOptions, Str, Value, Vars};

/// Evaluates templates with one set of variables. It holds no state and is free to make.
#[derive(Clone, Copy)]
pub struct Templar<'a> {
    pub(crate) vars: &'a dyn Vars,
    pub(crate) lookups: Option<&'a dyn Lookups>,
}

impl<'a> Templar<'a> {
    pub fn new(vars: &'a dyn Vars) -> Self {
        Self { vars, lookups: None }
    }

    pub fn with_lookups(self, lookups: &'a dyn Lookups) -> Self {
        Self { lookups: Some(lookups), ..self }
    }

    pub fn vars(&self) -> &'a dyn Vars {
        self.vars
    }

    pub fn warn(&self, warning: Diagnostic) {
        if let Some(lookups) = self.lookups {
            lookups.warn(warning.into_warning());
        }
    }

    /// Evaluates every template in `value`. One that is a single expression keeps its type.
    /// Items and entries that come out as `omit` are dropped.
    pub fn resolve(&self, value: &Value) -> Result<Value> {
        self.resolve_optional(value)?.ok_or_else(|| {
            let error = Error::new("this value is `omit`, but it cannot be left out here");
            error.maybe_at(value.span())
        })
    }

    /// Like [`Templar::resolve`], with `None` if the value as a whole is `omit`.
    pub fn resolve_optional(&self, value: &Value) -> Result<Option<Value>> {
        let resolved = self.result(self.expand(value))?;
        Ok(Some(resolved).filter(|resolved| !resolved.is_omit()))
    }

    /// The resolved variable, or `None` if there is none or it is `omit`.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.vars.get(name).map_or(Ok(None), |value| self.resolve_optional(&value))
    }

    /// Evaluates `when` and its like: a boolean, an expression, or a list that must all hold.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        match condition {
            Value::List(all) => {
                all.iter().try_fold(true, |held, one| Ok(held && self.condition(one)?))
            }
            Value::None => Ok(true),
            Value::Str(text) if text.trim().is_empty() => Ok(true),
            Value::Str(text) if is_wrapped(text) => match self.resolve(condition)? {
                Value::Str(inner) => self.holds(&inner),
                other => self.truth(&other),
            }
            .map_err(|error| error.maybe_at(text.span())),
            Value::Str(text) => self.holds(text),
            Value::Dict(dict) => {
                let error = Diagnostic::error("a condition cannot be a mapping")
                    .hint("put quotes around a condition that contains `: `");
                Err(error.maybe_at(dict.span()).into())
            }
            other => self.truth(other),
        }
    }

    /// Evaluates text that is written without braces, such as `debug`'s `var`. `omit` is none.
    pub fn expression(&self, text: &Str) -> Result<Value> {
        Ok(self.expression_optional(text)?.unwrap_or_default())
    }

    /// Like [`Templar::expression`], with `None` for `omit`.
    pub fn expression_optional(&self, text: &Str) -> Result<Option<Value>> {
        let value = self.result(eval::run(self, &Unit::expression(text)?))?;
        Ok(Some(value).filter(|value| !value.is_omit()))
    }

    /// Renders a template file.
    pub fn render(&self, source: &Arc<Source>, options: &RenderOptions) -> Result<String> {
        Ok(self.render_optional(source, options)?.unwrap_or_default())
    }

    /// Like [`Templar::render`], with `None` if the file prints nothing at all.
    pub fn render_optional(
        &self,
        source: &Arc<Source>,
        options: &RenderOptions,
    ) -> Result<Option<String>> {
        let value = self.result(eval::run(self, &Unit::file(source, options)?))?;
        if value.holds_binary() {
            return Err(Error::binary().at(&source.span(0..0)));
        }
        let value = value.with_dates();
        Ok((!value.is_none() && !value.is_omit()).then(|| value.to_string()))
    }

    fn holds(&self, text: &Str) -> Result<bool> {
        let value = eval::run(self, &Unit::condition(text)?);
        let truth = value.and_then(|value| self.truth(&value));
        truth.map_err(|error| error.maybe_at(text.span()).explained(self.vars))
    }

    fn truth(&self, value: &Value) -> Result<bool> {
        if value.as_bool().is_none() && self.lookups.is_some_and(Lookups::needs_booleans) {
            return Err(Error::expected("a condition that is true or false", value));
        }
        eval::is_true(value)
    }

    fn result(&self, value: Result<Value>) -> Result<Value> {
        value
            .and_then(|value| self.finish(&value, Form::Result))
            .map_err(|error| error.explained(self.vars))
    }
}

/// A condition in braces is a template whose result is the condition.
pub(crate) fn is_wrapped(text: &Str) -> bool {
    text.is_template() && ["{{", "{%"].iter().any(|start| text.trim_start().starts_with(start))
}
