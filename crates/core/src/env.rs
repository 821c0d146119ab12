use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use crate::fs::is_executable;

/// Environment variables, passed in so that no engine reads the process's own.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<String, String>>);

impl Env {
    /// The process's variables, less those that are not UTF-8.
    pub fn from_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Like [`Env::get`], but a variable that is set to nothing counts as unset.
    pub fn non_empty(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }

    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every executable file of this name in the folders of `PATH`, in their order.
    pub fn programs<'a>(&'a self, name: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
        std::env::split_paths(self.get("PATH").unwrap_or_default())
            .map(move |folder| folder.join(name))
            .filter(|path| is_executable(path))
    }

    /// Expands `$NAME` and `${NAME}`. One that is not set becomes `unset`, or else stays as written.
    pub fn expand_variables(&self, text: &str, unset: Option<&str>) -> String {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let braced = part.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let (name, rest) = braced.unwrap_or(part.split_at(end.unwrap_or(part.len())));
            expanded.extend(self.get(name).or(unset).map_or(["$", part], |value| [value, rest]));
        }
        expanded
    }

    /// Expands a leading `~` to `$HOME`.
    pub fn expand_home(&self, path: &str) -> PathBuf {
        match (path.strip_prefix('~'), self.non_empty("HOME")) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
                PathBuf::from(format!("{home}{rest}"))
            }
            _ => PathBuf::from(path),
        }
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self(Arc::new(pairs.collect()))
    }
}

/// Names only: the values hold tokens.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_own_home_is_expanded() {
        let env = Env::from_iter([("HOME", "/home/me")]);
        assert_eq!(env.expand_home("~/.ssh/id"), PathBuf::from("/home/me/.ssh/id"));
        assert_eq!(env.expand_home("~other/x"), PathBuf::from("~other/x"));
    }

    #[test]
    fn debug_output_holds_no_values() {
        assert_eq!(format!("{:?}", Env::from_iter([("TOKEN", "secret")])), r#"{"TOKEN"}"#);
    }
}
