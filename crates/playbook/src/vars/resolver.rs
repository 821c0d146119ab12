//! Resolving keywords and arguments to values of the type that is needed.

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Templar, Value};

use super::Scope;
use crate::Setup;
use crate::keywords::{Keywords, Setting};
use crate::lookups::Library;
use crate::search::SearchPath;

/// A scope with the lookups that go with it.
pub(crate) struct Resolver<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) library: Library<'a>,
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(scope: &'a Scope, setup: &'a Setup, search: &'a SearchPath) -> Self {
        let inventory = scope.world().map(|world| &*world.inventory);
        Self { scope, library: Library::new(setup, search, inventory) }
    }

    pub(crate) fn templar(&self) -> Templar<'_> {
        Templar::new(self.scope).with_lookups(&self.library)
    }

    pub(crate) fn resolve(&self, value: &Value) -> Result<Value> {
        Ok(self.templar().resolve(value)?)
    }

    /// `None` if the value is absent, null or `omit`.
    pub(crate) fn optional(&self, value: Option<&Value>) -> Result<Option<Value>> {
        let Some(value) = value else { return Ok(None) };
        Ok(self.templar().resolve_optional(value)?.filter(|value| !value.is_none()))
    }

    /// The keywords in which `setting` counts: `omit` leaves it to those further out.
    pub(crate) fn deciding<'k>(&self, keywords: &'k Keywords, setting: Setting) -> &'k Keywords {
        let is_omitted = |value: &Value| {
            value.has_templates() && matches!(self.templar().resolve_optional(value), Ok(None))
        };
        match &keywords.replaced {
            Some(outer) if keywords.get(setting).is_some_and(is_omitted) => {
                self.deciding(outer, setting)
            }
            _ => keywords,
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.templar().variable(name)?)
    }

    pub(crate) fn condition(&self, condition: &Value) -> Result<bool> {
        Ok(self.templar().condition(condition)?)
    }

    /// Empty text counts as none.
    pub(crate) fn text(&self, value: Option<&Value>) -> Result<Option<String>> {
        Ok(self.optional(value)?.map(|value| value.to_string()).filter(|text| !text.is_empty()))
    }

    pub(crate) fn flag(&self, fields: &Dict, name: &str) -> Result<Option<bool>> {
        self.typed(fields, name, "true or false", Value::to_bool)
    }

    pub(crate) fn number<T: std::str::FromStr>(
        &self,
        name: &str,
        value: Option<&Value>,
    ) -> Result<Option<T>> {
        let Some(resolved) = self.optional(value)? else { return Ok(None) };
        let error = || Diagnostic::error(format!("`{name}` must be a number, not `{resolved}`"));
        let number = resolved.to_string().trim().parse().ok();
        number.map(Some).ok_or_else(|| value.into_iter().fold(error(), at_value))
    }

    fn typed<T>(
        &self,
        fields: &Dict,
        name: &str,
        wanted: &str,
        read: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.optional(fields.get(name))? else { return Ok(None) };
        read(&value).map(Some).ok_or_else(|| {
            let error = Diagnostic::error(format!("`{name}` must be {wanted}, not `{value}`"));
            error.maybe_at(fields.span_of(name))
        })
    }
}

/// Points at `value`, if it has a place.
pub(crate) fn at_value(diagnostic: Diagnostic, value: &Value) -> Diagnostic {
    diagnostic.maybe_at(value.span())
}

/// The items of a list. Anything else is one item, and null is none.
pub(crate) fn items_of(value: &Value) -> &[Value] {
    if value.is_none() { &[] } else { value.one_or_many() }
}
