//! `fmt`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Diagnostics, Result, Source};
use stead_infra::under;

use super::flags::Flag;
use super::{Command, Outcome, Session};

const FLAGS: &[Flag] = &[
    ("check", "Change nothing, and exit with 3 if a file would change"),
    ("diff", "Show the changes"),
    ("recursive", "Go into folders too"),
    ("list=false", "Do not list the files that change"),
    ("write=false", "Change no file"),
];

pub(super) const COMMANDS: &[Command] = &[Command {
    name: "fmt",
    operands: &["[PATH...]"],
    about: "Lay files out in the standard way; `-` reads stdin",
    flags: &[FLAGS],
    run: format,
}];

const EXTENSIONS: [&str; 4] = [".tf", ".tofu", ".tfvars", ".tftest.hcl"];

fn format(session: &Session<'_>) -> Outcome {
    let (mut found, mut changed) = (Diagnostics::default(), false);
    let here = [".".to_owned()];
    let operands = &session.args.operands;
    for operand in if operands.is_empty() { &here } else { &operands[..] } {
        if operand == "-" {
            changed |= format_stdin(session)?;
            continue;
        }
        for path in files(&session.path(operand), session.args.is_on("recursive"))? {
            changed |= found.keep(format_file(session, &path)) == Some(true);
        }
    }
    found.into_result()?;
    Ok(ExitCode::from(if changed && session.args.is_on("check") { 3 } else { 0 }))
}

fn has_syntax(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| path.to_string_lossy().ends_with(extension))
}

fn files(path: &Path, recursive: bool) -> Result<Vec<PathBuf>> {
    let failed = |error| Diagnostic::io("read", path, &error);
    if !path.metadata().map_err(failed)?.is_dir() {
        let error =
            || Diagnostic::error(format!("{} is not a .tf or .tfvars file", path.display()));
        return has_syntax(path).then(|| vec![path.to_owned()]).ok_or_else(error);
    }
    let mut found = Vec::new();
    for entry in std::fs::read_dir(path).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let inner = under(path, entry.file_name());
        match entry.file_type().map_err(failed)?.is_dir() {
            _ if entry.file_name().to_string_lossy().starts_with('.') => {}
            true if recursive => found.extend(files(&inner, true)?),
            false if has_syntax(&inner) => found.push(inner),
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

fn format_stdin(session: &Session<'_>) -> Result<bool> {
    let source = Source::read(Path::new("/dev/stdin"))?;
    let formatted = stead_hcl::format(&source)?;
    if !session.args.is_on("check") {
        session.ui.data(&formatted);
    }
    Ok(formatted != source.text())
}

/// Tells whether the file was not in the standard layout.
fn format_file(session: &Session<'_>, path: &Path) -> Result<bool> {
    let (args, source) = (&session.args, Source::read(path)?);
    let formatted = stead_hcl::format(&source)?;
    if formatted == source.text() {
        return Ok(false);
    }
    let name = path.strip_prefix(&session.engine.dir).unwrap_or(path).display();
    if args.flag("list") != Some(false) {
        session.ui.data(&format!("{name}\n"));
    }
    if args.is_on("diff") {
        let diff = similar::TextDiff::from_lines(source.text(), &formatted);
        session.ui.data(
            &diff.unified_diff().header(&format!("old/{name}"), &format!("new/{name}")).to_string(),
        );
    }
    if args.flag("write") != Some(false) && !args.is_on("check") {
        let failed = |error| Diagnostic::io("write", path, &error);
        let permissions = path.metadata().map_err(failed)?.permissions();
        write_atomically(path, formatted.as_bytes())?;
        std::fs::set_permissions(path, permissions).map_err(failed)?;
    }
    Ok(true)
}
