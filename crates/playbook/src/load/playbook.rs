//! A playbook file, and those that it imports.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_inventory::VarsFolder;
use stead_template::{Dict, Value, builtin_name};

use super::limits::{MOST_PLAYS, check_depth};
use super::{Loader, entry, read_document};
use crate::keywords::Keywords;
use crate::model::Play;
use crate::search::{folder_of, tidy};
use crate::vars::{PlayVars, at_value};
use crate::{Setup, collections};

impl Loader<'_> {
    fn import_playbook(
        &mut self,
        fields: &Dict,
        key: &str,
        from: &Path,
        outer: &Import,
    ) -> Vec<Play> {
        self.check_keys(fields, "import_playbook", &[key, "name", "vars", "tags", "when"]);
        let mut import = outer.clone();
        import.keywords = self.inherit(&outer.keywords, fields);
        import.files.push(tidy(from));
        import.span = fields.span_of(key).cloned();
        let name = fields.get(key).and_then(|name| self.keep_resolved(name, &import.keywords));
        let Some(name) = name else { return Vec::new() };
        let name = name.to_string();
        let near = tidy(&self.folder.join(name.trim()));
        let is_in_collection =
            !near.exists() && collections::find_playbook(name.trim(), self.setup).is_some();
        let path = if is_in_collection { name.trim().into() } else { near };
        read_playbook(&path, self.setup, &import, &mut self.found)
    }
}

/// What the `import_playbook` entries above a file give to its plays.
#[derive(Clone, Default)]
pub(super) struct Import {
    pub(super) keywords: Keywords,
    files: Vec<PathBuf>,
    span: Option<Span>,
}

pub(super) fn read_playbook(
    path: &Path,
    setup: &Setup,
    import: &Import,
    found: &mut Diagnostics,
) -> Vec<Play> {
    let name = path.to_string_lossy();
    let in_collection = collections::find_playbook(&name, setup).filter(|_| !path.exists());
    let mut import = import.clone();
    import
        .keywords
        .collections
        .splice(..0, in_collection.iter().map(|(_, name)| (*name).to_owned()));
    let (path, import) = (in_collection.as_ref().map_or(path, |(file, _)| file), &import);
    read_plays(entries(path, import, setup, found), path, setup, import, found)
}

pub(super) fn read_plays(
    entries: Result<Vec<Value>>,
    path: &Path,
    setup: &Setup,
    import: &Import,
    found: &mut Diagnostics,
) -> Vec<Play> {
    let folder = folder_of(path);
    setup.fallback.add_root(&folder, setup);
    let read = || -> Result<_> { Ok((entries?, VarsFolder::read(&folder, &setup.vault)?)) };
    let Some((entries, vars_folder)) =
        found.keep(read().map_err(|error| error.maybe_at(import.span.as_ref())))
    else {
        return Vec::new();
    };
    let mut plays = Vec::new();
    for value in &entries {
        let Some(fields) = found.keep(entry(value, "a play")) else { continue };
        let mut loader = Loader::new(
            setup,
            &folder,
            PlayVars { merging: setup.config.merging, ..PlayVars::default() },
        );
        match fields.names().find(|key| builtin_name(key) == "import_playbook") {
            Some(key) => plays.extend(loader.import_playbook(fields, key, path, import)),
            None => plays.extend(loader.play(fields, import, &vars_folder)),
        }
        found.extend(loader.found);
        if plays.len() > MOST_PLAYS {
            found.push(Diagnostic::error(format!(
                "the imports come to more than {MOST_PLAYS} plays"
            )));
            break;
        }
    }
    plays
}

fn entries(
    path: &Path,
    import: &Import,
    setup: &Setup,
    found: &mut Diagnostics,
) -> Result<Vec<Value>> {
    if import.files.contains(&tidy(path)) {
        return Err(Diagnostic::error(format!("{} imports itself", path.display())));
    }
    check_depth(import.files.len())?;
    match read_document(path, setup, found)? {
        Value::List(entries) if !entries.is_empty() => Ok(entries.to_vec()),
        Value::List(_) | Value::None => {
            Err(Diagnostic::error(format!("{} has no plays", path.display())))
        }
        other => {
            let text = format!("a playbook must be a list of plays, not {}", other.kind());
            Err(at_value(Diagnostic::error(text).hint("start each play with `- hosts:`"), &other))
        }
    }
}
