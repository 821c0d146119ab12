//! Lookups that find or read files on the controller.

use std::path::{Path, PathBuf};

use stead_core::Diagnostic;
use stead_template::{Dict, Value};

use super::{Found, Query, mistake};
use crate::search::{not_found, tidy};
use crate::vars::items_of;

pub(super) fn file(query: &Query<'_>) -> Found {
    let content = |name: String| {
        let source = query.library.setup.vault.read(&query.find("files", &name)?)?;
        let text = source.text();
        let text = if query.flag("lstrip") == Some(true) { text.trim_start() } else { text };
        Ok(if query.flag("rstrip") == Some(false) { text } else { text.trim_end() }.into())
    };
    query.texts().map(content).collect()
}

pub(super) fn unvault(query: &Query<'_>) -> Found {
    let vault = &query.library.setup.vault;
    let content = |name: String| {
        let source = vault.read(&query.find("files", &name)?)?;
        vault.secrets().add(source.text());
        Ok(source.text().into())
    };
    query.texts().map(content).collect()
}

/// For each pattern, the files of the first place that has any. Only the last part is a pattern.
pub(super) fn fileglob(query: &Query<'_>) -> Found {
    let mut found = Vec::new();
    for term in query.texts() {
        let name = term.rsplit('/').next().unwrap_or_default();
        let pattern = glob::Pattern::new(name)
            .map_err(|error| mistake(format!("`{term}`: {}", error.msg)))?;
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = |place: PathBuf| -> Vec<PathBuf> {
            let entries =
                place.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
            let named = entries.filter(|entry| {
                pattern.matches_with(&entry.file_name().to_string_lossy(), options)
            });
            named.map(|entry| tidy(&entry.path())).filter(|path| path.is_file()).collect()
        };
        let places = query.library.search.candidates("files", &term, &query.library.setup.env);
        let mut paths =
            places.into_iter().map(matches).find(|paths| !paths.is_empty()).unwrap_or_default();
        paths.sort();
        found.extend(paths.iter().map(|path| path.display().to_string().into()));
    }
    Ok(found)
}

/// Where `first_found` looks first.
fn folder_for(action: &str) -> &'static str {
    let kinds = [("template", "templates"), ("var", "vars")];
    kinds.into_iter().find(|(word, _)| action.contains(word)).map_or("files", |(_, folder)| folder)
}

pub(super) fn first_found(query: &Query<'_>) -> Found {
    let mut options = query.options.clone();
    let mut names = Vec::new();
    let own_files = options.get("files").cloned().unwrap_or_default();
    let terms = if query.terms.is_empty() { items_of(&own_files) } else { query.terms };
    add_names(terms, &mut options, &mut names);
    let library = query.library;
    let places = |name: &String| {
        library.search.candidates(folder_for(library.action), name, &library.setup.env)
    };
    let candidates: Vec<PathBuf> = names.iter().flat_map(places).collect();
    match candidates.iter().find(|path| path.exists()) {
        Some(path) => Ok(vec![tidy(path).display().to_string().into()]),
        None if options.get("skip").and_then(Value::to_bool) == Some(true) => Ok(Vec::new()),
        None => Err(Diagnostic::hint(
            not_found("any of the files", &candidates),
            "`skip: true` allows that",
        )
        .into()),
    }
}

/// A term is a name, a list of terms, or a mapping of options that also hold for later terms.
fn add_names(terms: &[Value], options: &mut Dict, names: &mut Vec<String>) {
    let split = |value: Option<&Value>, separators: &[char]| -> Vec<String> {
        let texts = value.map(items_of).unwrap_or_default().iter().map(ToString::to_string);
        texts
            .flat_map(|text| {
                text.split(separators).map(|part| part.trim().to_owned()).collect::<Vec<_>>()
            })
            .filter(|part| !part.is_empty())
            .collect()
    };
    for term in terms {
        let files = match term {
            Value::List(terms) => {
                add_names(terms, options, names);
                continue;
            }
            Value::Dict(own) => {
                options.extend(own);
                options.get("files")
            }
            _ => Some(term),
        };
        let files = split(files, &[',', ';']);
        let folders = split(options.get("paths"), &[',', ':', ';']);
        let join = |folder: &String| {
            files
                .iter()
                .map(|file| Path::new(folder).join(file).display().to_string())
                .collect::<Vec<_>>()
        };
        names.extend(if folders.is_empty() {
            files.clone()
        } else {
            folders.iter().flat_map(join).collect()
        });
    }
}
