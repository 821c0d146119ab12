//! Installed collections, for the roles and playbooks in them.

use std::path::PathBuf;

use crate::Setup;
use crate::search::tidy;

/// `ns.coll.rest` as its collection and the rest.
pub(crate) fn split(name: &str) -> Option<(&str, &str)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
    let (at, _) = name.match_indices('.').nth(1)?;
    let (collection, rest) = (&name[..at], &name[at + 1..]);
    (collection.chars().all(is_word) && !rest.contains('/')).then_some((collection, rest))
}

/// The folder of `ns.coll`: beside a playbook, in `collections_path`, or installed with Python.
pub(crate) fn find(name: &str, setup: &Setup) -> Option<PathBuf> {
    let folder = |root: PathBuf| {
        let inner = "ansible_collections";
        let root = if root.ends_with(inner) { root } else { root.join(inner) };
        Some(root.join(name.replace('.', "/"))).filter(|path| path.is_dir())
    };
    let found = setup.fallback.collection_paths(setup).into_iter().find_map(folder);
    found.or_else(|| python_packages(setup).find_map(folder)).map(|path| tidy(&path))
}

fn python_packages(setup: &Setup) -> impl Iterator<Item = PathBuf> {
    let python = setup.fallback.python(&setup.env);
    let prefix = python.ancestors().nth(2).map(ToOwned::to_owned);
    prefix.into_iter().chain([setup.env.expand_home("~/.local")]).flat_map(|prefix| {
        let prefix = glob::Pattern::escape(&prefix.to_string_lossy());
        glob::glob(&format!("{prefix}/lib/python3*/*-packages")).into_iter().flatten().flatten()
    })
}

/// The file of the playbook `ns.coll.name`, and its collection.
pub(crate) fn find_playbook<'a>(name: &'a str, setup: &Setup) -> Option<(PathBuf, &'a str)> {
    let (collection, rest) = split(name)?;
    let rest = rest.strip_suffix(".yml").or(rest.strip_suffix(".yaml")).unwrap_or(rest);
    let folder = find(collection, setup)?.join("playbooks");
    let file = |ending| folder.join(format!("{}.{ending}", rest.replace('.', "/")));
    Some((["yml", "yaml"].map(file).into_iter().find(|path| path.is_file())?, collection))
}
