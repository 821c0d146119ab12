//! `set_fact` and `include_vars`.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result};
use stead_inventory::read_vars;
use stead_module::{Arg, Args, Failure, Kind, Spec};
use stead_template::regex::Regex;
use stead_template::{Dict, Value};

use super::{Builtin, Invocation};
use crate::task::Attempt;
use crate::vars::{Merging, Update, at_value, name_from, reserved_names};

pub(super) fn set_fact() -> Builtin {
    Builtin { takes_any: true, ..Builtin::new(Spec::new("ansible.builtin.set_fact"), run_set_fact) }
}

fn run_set_fact(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let mut given = call.given.clone();
    let cacheable = given.remove("cacheable").and_then(|value| value.to_bool()) == Some(true);
    let mut vars = Dict::new();
    for (key, value) in &given {
        let name = call.resolver.resolve(key)?;
        name_from(&name).map_err(|error| at_value(error, key))?;
        vars.insert(name, value);
    }
    attempt.outcome.report.warnings.extend(reserved_names(&vars));
    if vars.is_empty() {
        return Err(Failure::new("set_fact needs at least one variable"));
    }
    attempt.learned.extend(cacheable.then(|| Update::Facts(vars.clone())));
    attempt.learned.push(Update::Set(vars.clone()));
    attempt.outcome.report.set_facts(vars);
    Ok(())
}

pub(super) fn include_vars() -> Builtin {
    let spec = Spec::new("ansible.builtin.include_vars")
        .args(&[
            Arg::path("file"),
            Arg::path("dir"),
            Arg::str("name"),
            Arg::int("depth").default("0"),
            Arg::str("files_matching").default(""),
            Arg::list("ignore_files", Kind::Str),
            Arg::list("extensions", Kind::Str).default("json,yaml,yml"),
            Arg::bool("ignore_unknown_extensions"),
            Arg::str("hash_behaviour").choices(&["replace", "merge"]),
        ])
        .free_form("file")
        .required_one_of(&["file", "dir"])
        .mutually_exclusive(&["file", "dir"]);
    Builtin::new(spec, |call, attempt| {
        run_include_vars(call, attempt).map_err(|failure| {
            let message = failure.message();
            failure.with("message", message)
        })
    })
}

fn run_include_vars(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let find =
        |name: &str| call.job.task.search.find("vars", name.trim(), &call.job.services.setup.env);
    let mut files = Vec::new();
    match call.args.str("dir") {
        Some(folder) => add_files(&find(folder)?, call.args, 1, &mut files)?,
        None => files.push(find(call.args.text("file"))?),
    }
    let mut vars = Dict::new();
    for file in &files {
        let read = read_vars(file, &call.job.services.setup.vault)?;
        // Masking leaves a vault's names and booleans to be seen.
        attempt.privacy.no_log |= read.span().is_some_and(|span| span.source().is_secret());
        vars.extend(read);
    }
    if let Some(name) = call.args.str("name") {
        vars = Dict::new().with(name, vars);
    }
    if call.args.str("hash_behaviour") == Some("merge") {
        for (name, value) in vars.entries_mut() {
            if let Some(old) = call.resolver.scope.explicit(&name.to_string()) {
                *value = Merging::Deep.value(old, value);
            }
        }
    }

    attempt.learned.push(Update::Included(vars.clone()));
    let report = &mut attempt.outcome.report;
    report.warnings.extend(reserved_names(&vars));
    report.set_facts(vars);
    let paths = files.iter().map(|file| file.display().to_string());
    report.set("ansible_included_var_files", paths.collect::<Value>());
    Ok(())
}

/// A folder's own files by name, then those of its folders.
fn add_files(folder: &Path, args: &Args, depth: i64, files: &mut Vec<PathBuf>) -> Result<()> {
    let entries =
        std::fs::read_dir(folder).map_err(|error| Diagnostic::io("list", folder, &error))?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort_by_key(|path| (path.is_dir(), path.clone()));
    for path in paths {
        if !path.is_dir() {
            files.extend(is_wanted(&path, args)?.then_some(path));
        } else if args.int("depth") != Some(depth) && !leads_back(&path) {
            add_files(&path, args, depth + 1, files)?;
        }
    }
    Ok(())
}

/// Whether `folder` is a link to one that it was reached through.
fn leads_back(folder: &Path) -> bool {
    let target = folder.canonicalize().ok();
    folder.is_symlink() && folder.ancestors().skip(1).any(|it| it.canonicalize().ok() == target)
}

fn is_wanted(path: &Path, args: &Args) -> Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    for ignored in args.strings("ignore_files") {
        if Regex::new(&format!("{ignored}$"))?.is_found(&name)? {
            return Ok(false);
        }
    }
    if !Regex::new(args.text("files_matching"))?.is_found(&name)? {
        return Ok(false);
    }
    let ending = path.extension().unwrap_or_default();
    let is_known = args.strings("extensions").iter().any(|known| ending == *known);
    if is_known || args.flag("ignore_unknown_extensions") {
        return Ok(is_known);
    }
    Err(Diagnostic::error(format!("{} has none of the endings in `extensions`", path.display()))
        .hint("`ignore_unknown_extensions: true` passes over such files"))
}
