//! Which workspace a folder is in.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Env, Result};

use super::DEFAULT_WORKSPACE;
use crate::under;

pub struct Workspaces {
    data_dir: PathBuf,
    forced: Option<String>,
}

/// `.terraform`, unless `TF_DATA_DIR` says otherwise.
pub(super) fn data_dir(dir: &Path, env: &Env) -> PathBuf {
    under(dir, env.non_empty("TF_DATA_DIR").unwrap_or(".terraform"))
}

impl Workspaces {
    pub fn new(dir: &Path, env: &Env) -> Self {
        Self {
            data_dir: data_dir(dir, env),
            forced: env.non_empty("TF_WORKSPACE").map(str::to_owned),
        }
    }

    pub fn current(&self) -> Result<String> {
        let chosen = || std::fs::read_to_string(self.data_dir.join("environment")).ok();
        let name = self.forced.clone().or_else(chosen).unwrap_or_default();
        let name = if name.trim().is_empty() { DEFAULT_WORKSPACE } else { name.trim() };
        check_name(name).map(|()| name.to_owned())
    }

    pub fn select(&self, name: &str) -> Result<()> {
        if self.forced.as_deref().is_some_and(|forced| forced != name) {
            return Err(
                Diagnostic::error("TF_WORKSPACE selects another workspace").hint("unset it")
            );
        }
        let file = self.data_dir.join("environment");
        let written =
            std::fs::create_dir_all(&self.data_dir).and_then(|()| std::fs::write(&file, name));
        written.map_err(|error| Diagnostic::io("write", &file, &error))
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_plain) && !name.trim_matches('.').is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` cannot be the name of a workspace"))
        .hint("use letters, digits, `-` and `_`"))
}
