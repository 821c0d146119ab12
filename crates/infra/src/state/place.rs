//! Where a root module keeps its state: the backend's path, and workspaces.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Env, Result};

use crate::config::backend_path;
use crate::under;

pub const DEFAULT_WORKSPACE: &str = "default";

const STATE_NAME: &str = "terraform.tfstate";
const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";

/// The workspaces of a root module, laid out as by OpenTofu's local backend.
pub struct Workspaces {
    dir: PathBuf,
    /// `.terraform`, unless `TF_DATA_DIR` says otherwise.
    data_dir: PathBuf,
    forced: Option<String>,
}

impl Workspaces {
    pub fn new(dir: &Path, env: &Env) -> Self {
        Self {
            dir: dir.to_owned(),
            data_dir: under(dir, env.non_empty("TF_DATA_DIR").unwrap_or(".terraform")),
            forced: env.non_empty("TF_WORKSPACE").map(str::to_owned),
        }
    }

    pub fn current(&self) -> Result<String> {
        let chosen = || std::fs::read_to_string(self.data_dir.join("environment")).ok();
        let name = self.forced.clone().or_else(chosen).unwrap_or_default();
        let name = if name.trim().is_empty() { DEFAULT_WORKSPACE } else { name.trim() };
        check_name(name).map(|()| name.to_owned())
    }

    /// `default` first.
    pub fn list(&self) -> Vec<String> {
        let entries = std::fs::read_dir(under(&self.dir, WORKSPACES_FOLDER)).into_iter().flatten();
        let folders = entries.flatten().filter(|entry| entry.path().is_dir());
        let mut names: Vec<_> =
            folders.filter_map(|it| it.file_name().into_string().ok()).collect();
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        names
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        check_name(name).map(|()| under(&self.dir, WORKSPACES_FOLDER).join(name))
    }

    /// Fails if the state is, or was until now, in a backend that is not the local one.
    pub fn state_path(&self, name: &str) -> Result<PathBuf> {
        let path = self.backend_path()?;
        if name == DEFAULT_WORKSPACE {
            return Ok(under(&self.dir, path.as_deref().unwrap_or(STATE_NAME)));
        }
        Ok(self.folder(name)?.join(STATE_NAME))
    }

    /// Planning from a new and empty place would propose to make everything a second time.
    fn backend_path(&self) -> Result<Option<String>> {
        let (declared, record) = (backend_path(&self.dir)?, self.data_dir.join(STATE_NAME));
        let text = std::fs::read(&record).unwrap_or_default();
        let initialised: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
        let Some(kind) = initialised["backend"]["type"].as_str() else { return Ok(declared) };
        let path = initialised["backend"]["config"]["path"].as_str().map(str::to_owned);
        if kind == "local" && (declared.is_none() || declared == path) {
            return Ok(path);
        }
        Err(Diagnostic::error(format!("this folder was set up with another backend (`{kind}`)"))
            .detail(format!("{} says so, and the state may still be there.", record.display()))
            .hint("`tofu init -migrate-state` moves it to where the files now say"))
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

    pub fn create(&self, name: &str) -> Result<()> {
        let folder = self.folder(name)?;
        std::fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let folder = self.folder(name)?;
        std::fs::remove_dir_all(&folder).map_err(|error| Diagnostic::io("remove", &folder, &error))
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+=:@".contains(c);
    if name.chars().all(is_plain) && !name.trim_matches('.').is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` cannot be the name of a workspace"))
        .hint("use letters, digits, `-` and `_`"))
}
