//! Where a task's files are looked for.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use stead_core::{Diagnostic, Env, Result};

/// Folders, nearest first: the roles', that of the task's file, the playbook's.
#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath(Vec<PathBuf>);

impl SearchPath {
    pub(crate) fn new(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut folders: Vec<PathBuf> = folders.into_iter().collect();
        folders.dedup();
        Self(folders)
    }

    pub(crate) fn folders(&self) -> &[PathBuf] {
        &self.0
    }

    /// Each place that `name` could be: in `kind` (`files`, `vars`) of a folder, or in the folder.
    pub(crate) fn candidates(&self, kind: &str, name: &str, env: &Env) -> Vec<PathBuf> {
        let name = env.expand_home(name);
        if name.is_absolute() {
            return vec![name];
        }
        self.0.iter().flat_map(|dir| [dir.join(kind).join(&name), dir.join(&name)]).collect()
    }

    pub(crate) fn find(&self, kind: &str, name: &str, env: &Env) -> Result<PathBuf> {
        let candidates = self.candidates(kind, name, env);
        match candidates.iter().find(|path| !name.is_empty() && path.exists()) {
            Some(path) => Ok(tidy(path)),
            None => Err(not_found(&format!("`{name}`"), &candidates)),
        }
    }
}

pub(crate) fn not_found(what: &str, tried: &[PathBuf]) -> Diagnostic {
    let places: IndexSet<String> =
        tried.iter().map(|path| format!("  {}", path.display())).collect();
    Diagnostic::error(format!("cannot find {what}"))
        .detail(format!("Looked for:\n{}", Vec::from_iter(places).join("\n")))
}

/// Absolute, and without `..` unless a symbolic link gives it a meaning of its own.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut tidy = PathBuf::new();
    for part in absolute.components() {
        if part == std::path::Component::ParentDir && !tidy.is_symlink() && !tidy.ends_with("..") {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// The folder that holds `file`.
pub(crate) fn folder_of(file: &Path) -> PathBuf {
    let mut path = tidy(file);
    path.pop();
    path
}
