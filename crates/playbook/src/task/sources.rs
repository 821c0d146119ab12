//! Where a connection's settings come from, strongest first.

use stead_core::{Diagnostic, Result};
use stead_host::Password;
use stead_template::Value;

use super::Privacy;
use crate::keywords::{Keywords, Setting};
use crate::vars::Resolver;

pub(super) struct Sources<'a> {
    pub(super) vars: Resolver<'a>,
    pub(super) own: Resolver<'a>,
    pub(super) keywords: &'a Keywords,
    pub(super) privacy: &'a mut Privacy,
    pub(super) secrets: &'a stead_vault::Secrets,
}

impl Sources<'_> {
    /// Of the variables in `names`, the last wins.
    fn value(&self, names: &[&str], keyword: Option<Setting>) -> Result<Option<Value>> {
        for name in names.iter().rev() {
            // The line of an inventory that has one of these may have a password too.
            let value = self
                .vars
                .optional(self.vars.scope.explicit(name))
                .map_err(Diagnostic::without_quote)?;
            if value.is_some() {
                return Ok(value);
            }
        }
        self.own.optional(keyword.and_then(|it| self.own.deciding(self.keywords, it).get(it)))
    }

    pub(super) fn text(&self, names: &[&str], keyword: Option<Setting>) -> Result<Option<String>> {
        Ok(self
            .value(names, keyword)?
            .map(|value| value.to_string())
            .filter(|text| !text.is_empty()))
    }

    pub(super) fn parsed<T>(
        &self,
        names: &[&str],
        keyword: Option<Setting>,
        parse: fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let parse = |value| {
            parse(&value)
                .ok_or_else(|| Diagnostic::error(format!("`{}` cannot be `{value}`", names[0])))
        };
        self.value(names, keyword)?.map(parse).transpose()
    }

    pub(super) fn words(
        &self,
        name: &str,
        keyword: Option<Setting>,
        setting: Option<&str>,
    ) -> Result<Vec<String>> {
        let text = self.value(&[name], keyword)?.map(|value| value.to_string());
        stead_core::split_words(text.as_deref().or(setting).unwrap_or_default())
            .ok_or_else(|| Diagnostic::error(format!("a quote is not closed in `{name}`")))
    }

    pub(super) fn password(
        &mut self,
        names: &[&str],
        asked: Option<&String>,
    ) -> Result<Option<Password>> {
        let password = self.text(names, None)?.or(asked.cloned());
        self.privacy.add(password.clone());
        self.secrets.add(password.as_deref().unwrap_or_default());
        Ok(password.map(Password::new))
    }
}
