//! One call of a lookup, as its code sees it.

use std::path::PathBuf;

use stead_core::Diagnostic;
use stead_template::{Dict, Error, Templar, Value};

use super::{Found, Library, mistake};
use crate::key_value;

pub(super) struct Query<'a> {
    pub(super) name: &'a str,
    /// The options that the lookup has.
    pub(super) known: &'a [&'a str],
    pub(super) terms: &'a [Value],
    pub(super) options: &'a Dict,
    pub(super) templar: &'a Templar<'a>,
    pub(super) library: &'a Library<'a>,
}

impl Query<'_> {
    pub(super) fn check_options(&self) -> Result<(), Error> {
        let Some(option) = self.options.names().find(|option| !self.known.contains(option)) else {
            return Ok(());
        };
        let text =
            format!("the lookup `{}` has no option `{option}`, or it is not supported", self.name);
        Err(Diagnostic::error(text).suggest(option, self.known.iter().copied()).into())
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = String> {
        self.terms.iter().map(ToString::to_string)
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.options.get(name).and_then(Value::to_bool)
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.options.get(name).filter(|value| !value.is_none()).map(ToString::to_string)
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, Error> {
        let parse = |text: String| {
            text.trim().parse().map_err(|_| mistake(format!("`{name}` cannot be `{text}`")))
        };
        self.text(name).map(parse).transpose()
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<usize>, Error> {
        self.number(name)
    }

    /// One of `choices`, by default the first.
    pub(super) fn choice(
        &self,
        name: &str,
        choices: &[&'static str],
    ) -> Result<&'static str, Error> {
        let given = self.text(name);
        let chosen =
            choices.iter().find(|choice| given.as_ref().is_none_or(|given| given == *choice));
        chosen
            .copied()
            .ok_or_else(|| mistake(format!("`{name}` must be one of {}", choices.join(", "))))
    }

    /// A file as `src` would find it; `kind` is a role's folder for such files.
    pub(super) fn find(&self, kind: &str, name: &str) -> Result<PathBuf, Error> {
        Ok(self.library.search.find(kind, name, &self.library.setup.env)?)
    }

    /// For lookups whose terms may carry options after a space: `key file=a.ini`.
    pub(super) fn each_with_inline_options(
        &self,
        look: impl Fn(&str, &Query<'_>) -> Found,
    ) -> Found {
        let mut found = Vec::new();
        for term in self.texts() {
            let is_option = |(at, _): &(usize, &str)| {
                term[at + 1..].split(' ').next().is_some_and(|word| word.contains('='))
            };
            let (key, inline) = term
                .split_at(term.match_indices(' ').find(is_option).map_or(term.len(), |(at, _)| at));
            let words = key_value::parse(&inline.into())?;
            if words.rest.is_some() {
                return Err(mistake(
                    "only `name=value` may follow an option; put quotes around a value that has spaces",
                ));
            }
            let mut options = self.options.clone();
            options.extend(words.pairs);
            let query = Query { options: &options, ..*self };
            query.check_options()?;
            found.extend(look(key.trim(), &query)?);
        }
        Ok(found)
    }
}
