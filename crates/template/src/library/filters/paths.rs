//! Python's `os.path`. Those that look at files look at the controller's.

use std::path::{Path, PathBuf};

use stead_core::fs::tidy_parts;

use crate::error::Result;
use crate::library::call::string;
use crate::library::{Builtin, Call, ok};
use crate::regex::Regex;
use crate::{Dict, Error, List, Lookup, Value};

const POSIX: &[char] = &['/'];
const WINDOWS: &[char] = &['/', '\\'];

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("basename", "", |call| ok(split(call.str()?, POSIX).1)),
    Builtin::new("dirname", "", |call| ok(split(call.str()?, POSIX).0)),
    Builtin::new("splitext", "", |call| {
        let path = call.str()?;
        let name = split(path, POSIX).1.trim_start_matches('.');
        let extension = name.rfind('.').map_or(0, |dot| name.len() - dot);
        ok(List::tuple(<[&str; 2]>::from(path.split_at(path.len() - extension))))
    }),
    Builtin::new("normpath", "", |call| ok(normalized(call.str()?))),
    Builtin::new("path_join", "", |call| match &call.input {
        Value::List(parts) => {
            ok(parts.iter().map(string).collect::<Result<PathBuf>>()?.to_string_lossy())
        }
        _ => ok(call.str()?),
    }),
    Builtin::new("relpath", "start", relative),
    Builtin::new("commonpath", "", common),
    Builtin::new("realpath", "", |call| {
        let path = absolute(call.str()?)?;
        let resolve =
            |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
        ok(normalized(
            &path.ancestors().find_map(resolve).as_ref().unwrap_or(&path).to_string_lossy(),
        ))
    }),
    Builtin::new("fileglob", "", |call| {
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
        let found = glob::glob_with(call.str()?, options).map_err(|error| Error::new(error.msg))?;
        Ok(found
            .flatten()
            .filter(|path| path.is_file())
            .map(|path| path.display().to_string())
            .collect())
    }),
    Builtin::new("expanduser", "", |call| match call.str()?.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            ok(environment(call, "HOME")?.unwrap_or("~".to_owned()) + rest)
        }
        _ => ok(&call.input),
    }),
    Builtin::new("expandvars", "", expand_variables),
    Builtin::new("win_basename", "", |call| ok(split(split_drive(call.str()?)[1], WINDOWS).1)),
    Builtin::new("win_dirname", "", |call| {
        let [drive, path] = split_drive(call.str()?);
        ok([drive, split(path, WINDOWS).0].concat())
    }),
    Builtin::new("win_splitdrive", "", |call| ok(List::tuple(split_drive(call.str()?)))),
];

/// The folder and the name.
fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (Some(folder.trim_end_matches(separators)).filter(|it| !it.is_empty()).unwrap_or(folder), name)
}

fn split_drive(path: &str) -> [&str; 2] {
    let length = match path.as_bytes() {
        [_, b':', ..] => 2,
        [b'\\', b'\\', ..] => path.match_indices(WINDOWS).nth(3).map_or(path.len(), |(at, _)| at),
        _ => 0,
    };
    path.split_at(length).into()
}

fn or_dot(path: String) -> String {
    if path.is_empty() { ".".to_owned() } else { path }
}

fn normalized(path: &str) -> String {
    let slashes = path.len() - path.trim_start_matches('/').len();
    or_dot("/".repeat(if slashes > 2 { 1 } else { slashes }) + &tidy_parts(path).join("/"))
}

fn absolute(path: &str) -> Result<PathBuf> {
    std::path::absolute(or_dot(path.to_owned())).map_err(|error| Error::new(error.to_string()))
}

fn shared_length(left: &[&str], right: &[&str]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

fn relative(call: &Call<'_>) -> Result<Value> {
    let (path, start) = (absolute(call.str()?)?, absolute(call.string("start")?.unwrap_or("."))?);
    let (path, start) = (path.to_string_lossy(), start.to_string_lossy());
    let (path, start) = (tidy_parts(&path), tidy_parts(&start));
    let shared = shared_length(&path, &start);
    ok(or_dot([&vec![".."; start.len() - shared], &path[shared..]].concat().join("/")))
}

fn common(call: &Call<'_>) -> Result<Value> {
    let items = call.items()?;
    let paths = items.iter().map(string).collect::<Result<Vec<_>>>()?;
    let first = paths.first().ok_or_else(|| Error::new("the list is empty"))?;
    if paths.iter().any(|path| path.starts_with('/') != first.starts_with('/')) {
        return Err(Error::new("cannot mix absolute and relative paths"));
    }
    let mut shared = tidy_parts(first);
    for path in &paths {
        shared.truncate(shared_length(&shared, &tidy_parts(path)));
    }
    ok(format!("{}{}", if first.starts_with('/') { "/" } else { "" }, shared.join("/")))
}

/// Through the `env` lookup, since only the caller has the environment.
fn environment(call: &Call<'_>, name: &str) -> Result<Option<String>> {
    let Some(lookups) = call.templar.lookups else { return Ok(None) };
    let lookup = Lookup { name: "env", terms: &[name.into()], options: &Dict::new(), span: None };
    let found = lookups.lookup(&lookup, call.templar)?;
    Ok(found.first().filter(|value| value.is_truthy()).map(Value::to_string))
}

fn expand_variables(call: &Call<'_>) -> Result<Value> {
    let mut text = call.str()?.to_owned();
    for found in Regex::new(r"\$(?:(\w+)|\{([^}]*)\})")?.find_all(call.str()?)?.iter().rev() {
        if let Some(value) =
            environment(call, found.group(1).or(found.group(2)).unwrap_or_default())?
        {
            text.replace_range(found.range(), &value);
        }
    }
    ok(text)
}
