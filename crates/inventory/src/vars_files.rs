//! Files of variables: `group_vars`, `host_vars`, and those that plays and roles name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value, yaml};
use stead_vault::Keyring;

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

/// Reads a YAML file that the user wrote, whose strings may be templates.
pub fn read_yaml(path: &Path, vault: &Keyring) -> Result<Value> {
    yaml::load_with(&vault.read(path)?, vault)
}

/// Reads a file that holds a mapping of variables, or nothing.
pub fn read_vars(path: &Path, vault: &Keyring) -> Result<Dict> {
    mapping_in(path, read_yaml(path, vault)?)
}

/// Like [`read_vars`], for `vars_files`, which may also hold a list of such mappings.
pub fn read_listed_vars(path: &Path, vault: &Keyring) -> Result<Dict> {
    match read_yaml(path, vault)? {
        Value::List(parts) => {
            let parts = parts.into_iter().map(|part| mapping_in(path, part));
            Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        }
        other => mapping_in(path, other),
    }
}

fn mapping_in(path: &Path, content: Value) -> Result<Dict> {
    match content {
        Value::Dict(vars) => Ok(vars),
        Value::None => Ok(Dict::new()),
        other => {
            let (path, kind) = (path.display(), other.kind());
            Err(Diagnostic::error(format!("{path} must hold a mapping of variables, not {kind}"))
                .hint("write each as `name: value`"))
        }
    }
}

/// The variables in `folder/name`: a file with or without a YAML ending, or a folder of them.
pub fn read_vars_named(folder: &Path, name: &str, vault: &Keyring) -> Result<Option<Dict>> {
    let with_endings = EXTENSIONS.iter().map(|ending| folder.join(format!("{name}.{ending}")));
    let found = std::iter::once(folder.join(name)).chain(with_endings).find(|path| path.exists());
    found.map(|path| read_tree(&path, vault)).transpose()
}

fn read_tree(path: &Path, vault: &Keyring) -> Result<Dict> {
    if !path.is_dir() {
        return read_vars(path, vault);
    }
    let mut vars = Dict::new();
    for entry in visible_entries(path)? {
        if entry.extension().is_none() || has_yaml_ending(&entry) && !entry.is_dir() {
            vars.extend(read_tree(&entry, vault)?);
        }
    }
    Ok(vars)
}

pub(crate) fn has_yaml_ending(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| EXTENSIONS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Sorted, without hidden files and editors' backups.
pub(crate) fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> std::io::Result<_> {
        std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
    };
    let mut paths: Vec<PathBuf> = list().map_err(|error| Diagnostic::io("list", folder, &error))?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.') && !name.ends_with('~')
    });
    paths.sort();
    Ok(paths)
}

/// The `group_vars` and `host_vars` beside an inventory or a playbook.
///
/// A file that cannot be read is an error only once its host or group exists.
#[derive(Clone, Default)]
pub struct VarsFolder {
    pub(crate) groups: Arc<HashMap<String, Result<Dict>>>,
    pub(crate) hosts: Arc<HashMap<String, Result<Dict>>>,
}

impl VarsFolder {
    pub fn read(parent: &Path, vault: &Keyring) -> Result<Self> {
        let groups = Arc::new(read_by_name(&parent.join("group_vars"), vault)?);

        Ok(Self { groups, hosts: Arc::new(read_by_name(&parent.join("host_vars"), vault)?) })
    }

    /// Fails if any of its files could not be read.
    pub fn whole(self) -> Result<Self> {
        let broken =
            self.groups.values().chain(self.hosts.values()).find_map(|it| it.clone().err());
        broken.map_or(Ok(self), Err)
    }
}

fn read_by_name(folder: &Path, vault: &Keyring) -> Result<HashMap<String, Result<Dict>>> {
    let mut by_name = HashMap::new();
    if !folder.is_dir() {
        return Ok(by_name);
    }
    for path in visible_entries(folder)? {
        let name = if has_yaml_ending(&path) { path.file_stem() } else { path.file_name() };
        let name = name.unwrap_or_default().to_string_lossy().into_owned();
        by_name.entry(name).or_insert_with_key(|name: &String| {
            read_vars_named(folder, name, vault).map(Option::unwrap_or_default)
        });
    }
    Ok(by_name)
}
