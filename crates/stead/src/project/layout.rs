//! Where a project keeps its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use toml::Spanned;

use super::settings::{FILE as SETTINGS_FILE, Settings};

const TERRAFORM_DIRS: [&str; 3] = ["", "terraform", "tofu"];
const PLAYBOOKS: [&str; 4] = ["site.yml", "site.yaml", "ansible/site.yml", "ansible/site.yaml"];
const INVENTORIES: [&str; 8] = [
    "inventory",
    "inventory.ini",
    "inventory.yml",
    "inventory.yaml",
    "hosts",
    "hosts.ini",
    "hosts.yml",
    "hosts.yaml",
];

pub(crate) struct Layout {
    dir: PathBuf,
    source: Arc<Source>,
    settings: Settings,
}

impl Layout {
    pub(crate) fn read(dir: &Path) -> Result<Self> {
        dir.read_dir().map_err(|error| Diagnostic::io("open the project", dir, &error))?;
        // So that messages say `main.tf`, not `./main.tf`.
        let dir = dir.strip_prefix(".").unwrap_or(dir).to_owned();
        let (settings, source) = Settings::read(&dir)?;
        Ok(Self { dir, source, settings })
    }

    /// The root module, if the project has one.
    pub(crate) fn terraform(&self) -> Result<Option<PathBuf>> {
        if let Some(named) = &self.settings.terraform {
            return self.existing(named).map(Some);
        }
        let dirs = TERRAFORM_DIRS.iter().map(|name| self.folder(name));
        self.only("terraform", dirs.filter(|dir| stead_infra::has_files(dir)).collect())
    }

    pub(crate) fn playbooks(&self) -> Result<Vec<PathBuf>> {
        if let Some(named) = &self.settings.playbooks {
            return named.iter().map(|path| self.existing(path)).collect();
        }
        let files = PLAYBOOKS.iter().map(|name| self.dir.join(name));
        Ok(self
            .only("playbooks", files.filter(|file| file.is_file()).collect())?
            .into_iter()
            .collect())
    }

    /// The inventory that `stead.toml` names.
    pub(crate) fn named_inventory(&self) -> Result<Vec<PathBuf>> {
        self.settings.inventory.iter().map(|path| self.existing(path)).collect()
    }

    /// An inventory with one of the usual names in `dir`.
    pub(crate) fn usual_inventory(&self, dir: &Path) -> Result<Option<PathBuf>> {
        let paths = INVENTORIES.iter().map(|name| dir.join(name));
        self.only("inventory", paths.filter(|path| path.exists()).collect())
    }

    /// Where the user would run `ansible-playbook`: the nearest folder above `playbook` that has an
    /// `ansible.cfg` and is part of the project, or else the playbook's own.
    pub(crate) fn ansible_dir(&self, playbook: &Path) -> PathBuf {
        let mut within = playbook.ancestors().skip(1).filter(|dir| dir.starts_with(&self.dir));
        let configured = within.find(|dir| dir.join("ansible.cfg").is_file());
        openable(configured.or(playbook.parent()).unwrap_or(&self.dir))
    }

    pub(crate) fn nothing_found(&self, what: &str) -> Diagnostic {
        Diagnostic::error(format!("found no {what} in {}", self.folder("").display()))
            .detail(
                "Terraform files are looked for there and in terraform/ and tofu/, \
                 and site.yml there and in ansible/.",
            )
            .hint(format!("name the project's folder, or name other paths in {SETTINGS_FILE}"))
    }

    fn folder(&self, name: &str) -> PathBuf {
        openable(self.dir.join(name).components().as_path())
    }

    fn existing(&self, named: &Spanned<PathBuf>) -> Result<PathBuf> {
        let path = self.dir.join(named.get_ref());
        match path.metadata() {
            Ok(_) => Ok(path),
            Err(error) => {
                Err(Diagnostic::io("open", &path, &error).at(&self.source.span(named.span())))
            }
        }
    }

    /// Guessing between two could run the wrong one.
    fn only(&self, key: &str, mut found: Vec<PathBuf>) -> Result<Option<PathBuf>> {
        let [first, second, ..] = found.as_slice() else { return Ok(found.pop()) };
        Err(Diagnostic::error(format!("found both {} and {}", first.display(), second.display()))
            .hint(format!("say which with `{key}` in {}", self.source.path().display())))
    }
}

/// An empty path joins like the current folder, but does not open like it.
pub(super) fn openable(dir: &Path) -> PathBuf {
    if dir.as_os_str().is_empty() { ".".into() } else { dir.to_owned() }
}
