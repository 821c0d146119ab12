//! `file`: a text, a file or a folder, copied to the host.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_host::{Host, Input, Output, Script};

use crate::{Runner, connection, text, unreadable};

/// A link to a folder above it would never end.
const MAX_DEPTH: usize = 64;

pub(crate) fn upload(runner: &Runner<'_>, config: &Value, connection: &Value) -> Result<()> {
    let destination =
        text(config, "destination").ok_or_else(|| Diagnostic::error("`destination` is empty"))?;
    if let Some(content) = config.get("content").and_then(Value::as_str) {
        let host = connection::open(runner, connection)?;
        return send(&*host, destination, &mut content.as_bytes(), content.len() as u64, "");
    }
    let source = text(config, "source").ok_or_else(|| Diagnostic::error("`source` is empty"))?;
    let path = runner.path(source);
    let metadata = path.metadata().map_err(|error| unreadable("`source`", &path, &error))?;
    let host = &*connection::open(runner, connection)?;
    // As with scp, a folder goes into a destination that exists, and otherwise becomes it.
    let name = path.file_name().filter(|_| metadata.is_dir() && !source.ends_with(['/', '.']));
    match name {
        Some(name) if host.run(&at(destination).then(r#"[ -d "$file" ]"#))?.success() => {
            copy(host, &path, &format!("{destination}/{}", name.to_string_lossy()), 0)
        }
        _ => copy(host, &path, destination, 0),
    }
}

fn copy(host: &dyn Host, source: &Path, destination: &str, depth: usize) -> Result<()> {
    let failed = |error| unreadable("`source`", source, &error);
    let metadata = source.metadata().map_err(failed)?;
    if metadata.is_file() {
        return send(
            host,
            destination,
            &mut File::open(source).map_err(failed)?,
            metadata.len(),
            "",
        );
    }
    if !metadata.is_dir() || depth > MAX_DEPTH {
        return Err(failed(std::io::Error::other("it is no regular file, or lies too deep")));
    }
    succeeded(host, &host.run(&at(destination).then(r#"[ -d "$file" ] || mkdir "$file""#))?)?;
    for entry in source.read_dir().map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let inner = format!("{destination}/{}", entry.file_name().to_string_lossy());
        copy(host, &entry.path(), &inner, depth + 1)?;
    }
    Ok(())
}

/// A script in which `$file` is `path`, which starts at the user's home.
pub(crate) fn at(path: &str) -> Script {
    Script::new(r"case $file in '~' | '~/'*) file=$HOME${file#?} ;; /*) ;; *) file=./$file ;; esac")
        .var("file", path)
}

/// Writes in place, so a file that exists keeps its owner and, unless one is given, its `mode`.
pub(crate) fn send(
    host: &dyn Host,
    path: &str,
    reader: &mut dyn Read,
    length: u64,
    mode: &str,
) -> Result<()> {
    let script = at(path).var("length", length.to_string()).var("mode", mode).then(
        r#"[ -z "$mode" ] || { umask 077; : >"$file" && chmod "$mode" "$file"; } || exit
        cat >"$file" || exit
        [ ! -f "$file" ] || [ ! -r "$file" ] || [ $(wc -c <"$file") = "$length" ] ||
            { echo "$file arrived cut short" >&2; exit 1; }"#,
    );
    succeeded(host, &host.run_with(&script, Input::Stream { reader, length })?)
}

fn succeeded(host: &dyn Host, output: &Output) -> Result<()> {
    if output.success() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("cannot write a file on {}", host.name()))
        .detail(output.stderr_text().trim()))
}
