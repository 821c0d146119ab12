//! Roles and collections on disk.

use std::fs;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result};
use stead_template::{Value, dict, yaml};

use crate::archive::downward;
use crate::requirements::{read_yaml, text};

pub(crate) const ROLE_META: [&str; 2] = ["meta/main.yml", "meta/main.yaml"];
pub(crate) const COLLECTION_META: [&str; 2] = ["MANIFEST.json", "galaxy.yml"];
const INSTALL_INFO: &str = "meta/.galaxy_install_info";
const COLLECTIONS: &str = "ansible_collections";

pub struct Installed {
    pub name: String,
    /// Empty if it is not known.
    pub version: String,
}

pub(crate) fn first_file(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    names.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// `None` for a role that was not put there by `install`.
pub(crate) fn role_version(role: &Path) -> Option<String> {
    Some(text(&read_yaml(&role.join(INSTALL_INFO)).ok()?, "version").unwrap_or_default())
}

pub(crate) fn set_role_version(role: &Path, version: &str) -> Result<()> {
    let date = jiff::Timestamp::now().strftime("%a %b %e %T %Y").to_string();
    let text = yaml::dump(&dict! { "install_date" => date, "version" => version }.into());
    let path = role.join(INSTALL_INFO);
    // The role's author may have put a link there.
    let _ = fs::remove_file(&path);
    fs::write(&path, text).map_err(|error| Diagnostic::io("write", &path, &error))
}

pub(crate) fn role_folder(roles: &Path, name: &str) -> Result<PathBuf> {
    let path = downward(name.as_ref()).filter(|path| path.file_name().is_some());
    Ok(roles.join(path.ok_or_else(|| {
        Diagnostic::error(format!("the name `{name}` leads out of the folder for roles"))
    })?))
}

fn visible_names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

pub fn roles_in(folder: &Path) -> Vec<Installed> {
    let roles = visible_names(folder)
        .into_iter()
        .filter(|name| first_file(&folder.join(name), &ROLE_META).is_some());
    roles
        .map(|name| Installed {
            version: role_version(&folder.join(&name)).unwrap_or_default(),
            name,
        })
        .collect()
}

/// Whether there was such a role.
pub fn remove_role(roles: &Path, name: &str) -> Result<bool> {
    let role = role_folder(roles, name)?;
    if first_file(&role, &ROLE_META).is_none() {
        return Ok(false);
    }
    refuse_working_copy(&role)?;
    fs::remove_dir_all(&role).map_err(|error| Diagnostic::io("remove", &role, &error))?;
    Ok(true)
}

/// It may hold commits that exist nowhere else. Of a link, only the link would go.
pub(crate) fn refuse_working_copy(folder: &Path) -> Result<()> {
    if folder.join(".git").exists() && !folder.is_symlink() && role_version(folder).is_none() {
        let error =
            Diagnostic::error(format!("{} is a git repository of your own", folder.display()));
        return Err(error.hint("move it away first"));
    }
    Ok(())
}

/// Where the collection `name` is below a folder of `collections_path`.
pub(crate) fn collection_folder(root: &Path, name: &str) -> PathBuf {
    let root = if root.ends_with(COLLECTIONS) { root.to_owned() } else { root.join(COLLECTIONS) };
    root.join(name.replace('.', "/"))
}

/// Its `namespace`, `name`, `version` and `dependencies`.
pub(crate) fn collection_info(folder: &Path) -> Result<Option<Value>> {
    let info = first_file(folder, &COLLECTION_META).map(|path| read_yaml(&path)).transpose()?;
    Ok(info.map(|info| info.get("collection_info").unwrap_or(&info).clone()))
}

pub fn collections_in(root: &Path) -> Vec<Installed> {
    let below = |name: &str| visible_names(&collection_folder(root, name));
    let names = below("")
        .into_iter()
        .flat_map(|space| below(&space).into_iter().map(move |name| format!("{space}.{name}")));
    let installed = |name: String| {
        let info = collection_info(&collection_folder(root, &name)).ok()??;
        Some(Installed { name, version: text(&info, "version").unwrap_or_default() })
    };
    names.filter_map(installed).collect()
}

/// A hidden folder in which something new is made ready. What is not moved out of it goes with it.
pub(crate) struct Stage(tempfile::TempDir);

impl Stage {
    pub(crate) fn within(folder: &Path) -> Result<Self> {
        let make = || {
            fs::create_dir_all(folder)?;
            let stage = Self(tempfile::Builder::new().prefix(".stead-").tempdir_in(folder)?);
            fs::create_dir(stage.path()).map(|()| stage)
        };
        make().map_err(|error| Diagnostic::io("write to", folder, &error))
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.0.path().join("new")
    }

    pub(crate) fn replace(self, place: &Path) -> Result<()> {
        let old = self.0.path().join("old");
        let swap = || {
            fs::create_dir_all(place.parent().unwrap_or(place))?;
            if place.symlink_metadata().is_ok() {
                fs::rename(place, &old)?;
            }
            fs::rename(self.path(), place).inspect_err(|_| drop(fs::rename(&old, place)))
        };
        swap().map_err(|error| Diagnostic::io("write", place, &error))
    }
}
