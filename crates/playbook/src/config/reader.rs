//! Taking one setting from the environment or from `ansible.cfg`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use stead_core::{Diagnostic, Diagnostics, Env, Span};
use stead_template::Value;

use super::file::Entry;

/// `keys` are `section.key` names and the names of environment variables, which come first in
/// rank. Each entry of the file is taken once, so that what is left over can be reported.
pub(super) struct Reader<'a> {
    pub(super) entries: IndexMap<String, Entry>,
    pub(super) folder: &'a Path,
    pub(super) env: &'a Env,
    pub(super) asked: Vec<&'static str>,
    pub(super) found: Diagnostics,
}

pub(super) struct Given {
    pub(super) name: &'static str,
    pub(super) text: String,
    span: Option<Span>,
}

impl Given {
    pub(super) fn locate(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.maybe_at(self.span.as_ref())
    }

    /// People write comments with `#` after a word, though the format has none.
    pub(super) fn word(&self) -> &str {
        self.text.split('#').next().unwrap_or_default().trim()
    }
}

impl Reader<'_> {
    pub(super) fn take(&mut self, keys: &[&'static str]) -> Option<Given> {
        self.asked.extend(keys);
        let mut given = None;
        for key in keys {
            if let Some(Entry { text, span }) = self.entries.shift_remove(*key) {
                let name = key.rsplit('.').next().unwrap_or(key);
                given = Some(Given { name, text: text.trim().to_owned(), span: Some(span) });
            }
        }
        let from_env = keys.iter().rev().find_map(|name| {
            Some(Given { name, text: self.env.non_empty(name)?.to_owned(), span: None })
        });
        from_env.or(given).filter(|given| !given.text.is_empty())
    }

    pub(super) fn text(&mut self, keys: &[&'static str]) -> Option<String> {
        self.take(keys).map(|given| given.text)
    }

    pub(super) fn parsed<T>(
        &mut self,
        keys: &[&'static str],
        wanted: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let given = self.take(keys)?;
        let value = parse(given.word());
        if value.is_none() {
            let text = format!("`{}` must be {wanted}, not `{}`", given.name, given.text);
            self.found.push(given.locate(Diagnostic::error(text)));
        }
        value
    }

    pub(super) fn flag(&mut self, keys: &[&'static str]) -> Option<bool> {
        self.parsed(keys, "true or false", |text| Value::from(text).to_bool())
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self, keys: &[&'static str]) -> Option<T> {
        self.parsed(keys, "a whole number", |text| text.parse().ok())
    }

    pub(super) fn list(&mut self, keys: &[&'static str]) -> Vec<String> {
        let text = self.text(keys).unwrap_or_default();
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }

    pub(super) fn path(&mut self, keys: &[&'static str]) -> Option<PathBuf> {
        self.paths(keys, '\n')?.pop()
    }

    /// Those from the file are relative to its folder.
    pub(super) fn paths(&mut self, keys: &[&'static str], separator: char) -> Option<Vec<PathBuf>> {
        let given = self.take(keys)?;
        let base = if given.span.is_some() { self.folder } else { Path::new("") };
        let parts = given.text.split(separator).map(str::trim).filter(|part| !part.is_empty());
        Some(
            parts
                .map(|part| base.join(self.env.expand_home(&self.env.expand_variables(part, None))))
                .collect(),
        )
    }
}
