//! `template_dir`. It owns its destination: whatever else is there is deleted.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{Group, User};
use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::string;
use stead_provider::{Impact, Note, Schema};

use crate::fields::{Attributes, legacy, not_empty, replacing, string_map, wrong};
use crate::hashes::sha1;
use crate::local;
use crate::run::Run;
use crate::table::{Outcome, Resource};

const TAR_BLOCK: usize = 512;

pub(super) const RESOURCE: Resource = Resource {
    plan: |run, request, planned| {
        if request.prior.is_none() && request.replaces.is_none() && request.config.is_wholly_known()
        {
            spare_the_project(run, request.config)?;
            planned.notes = loss(run, request.config);
        }
        Ok(())
    },
    read: |run, prior| {
        let is_there = destination(run, prior).exists();
        Ok((is_there && id(run, prior)? == prior.text("id")).then(|| prior.clone()))
    },
    plan_destroy: loss,
    destroy,
    ..Resource::made_by(create)
};

pub(super) fn schema() -> Schema {
    legacy([replacing(vec![
        ("source_dir", string().required()),
        ("destination_dir", not_empty().required()),
        ("vars", string_map()),
    ])])
}

fn source(run: &Run<'_>, object: &Value) -> PathBuf {
    run.place.to_read(object.text("source_dir"))
}

fn destination(run: &Run<'_>, object: &Value) -> PathBuf {
    run.place.to_write(object.text("destination_dir"))
}

/// Counts the files that would not be written again.
fn loss(run: &Run<'_>, object: &Value) -> Vec<Note> {
    let (source, there) =
        (source(run, object), walk(&destination(run, object)).unwrap_or_default());
    let lost =
        there.iter().filter(|(path, it)| !it.is_dir() && !source.join(path).exists()).count();
    let text = format!("deletes the files in the destination that have no template ({lost})");
    (lost > 0).then(|| Note::new(Impact::Loss, text)).into_iter().collect()
}

fn spare_the_project(run: &Run<'_>, object: &Value) -> Outcome<()> {
    let Ok(doomed) = destination(run, object).canonicalize() else { return Ok(()) };
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&doomed));
    if is_inside(&source(run, object)) || is_inside(&run.place.dir) {
        return Err(wrong(
            "destination_dir",
            "is emptied, so it cannot hold the templates or the root module",
        ));
    }
    Ok(())
}

fn destroy(run: &Run<'_>, prior: &Value) -> Outcome<()> {
    spare_the_project(run, prior)?;
    let path = destination(run, prior);
    match fs::remove_dir_all(&path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Diagnostic::io("delete", &path, &error).into())
        }
        _ => Ok(()),
    }
}

fn create(run: &Run<'_>, planned: &Value) -> Outcome {
    let (source, destination) = (source(run, planned), destination(run, planned));
    let mut files = Vec::new();
    for (path, metadata) in walk(&source)?.into_iter().filter(|(_, it)| !it.is_dir()) {
        let from = source.join(&path);
        let text =
            fs::read_to_string(&from).map_err(|error| Diagnostic::io("read", &from, &error))?;
        files.push((path, super::render(run, &from, &text, planned)?, metadata.mode() & 0o777));
    }
    destroy(run, planned)?;
    stead_core::fs::make_folder(&destination)?;
    for (path, text, mode) in files {
        local::write(&destination.join(path), text.as_bytes(), mode, 0o777)?;
    }
    Ok(planned.with("id", id(run, planned)?.into()))
}

/// `root` and all below it, by their paths from it, sorted.
fn walk(root: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(relative) = pending.pop() {
        let path = root.join(&relative);
        let failed = |error| Diagnostic::io("read", &path, &error);
        let metadata = path.symlink_metadata().map_err(failed)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&path).map_err(failed)? {
                pending.push(relative.join(entry.map_err(failed)?.file_name()));
            }
        }
        found.push((relative, metadata));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// The real provider hashes a tar archive of each folder, times and owners included.
fn id(run: &Run<'_>, object: &Value) -> Result<String> {
    let mut hashes = String::new();
    for root in [source(run, object), destination(run, object)] {
        let mut archive = Vec::new();
        for (relative, metadata) in walk(&root)? {
            archive.extend(tar_header(&relative, &metadata));
            if !metadata.is_dir() {
                let path = root.join(relative);
                archive.extend(
                    fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))?,
                );
                archive.resize(archive.len().next_multiple_of(TAR_BLOCK), 0);
            }
        }
        hashes += &hex::encode(sha1(&archive));
    }
    Ok(hex::encode(sha1(hashes.as_bytes())))
}

fn tar_header(path: &Path, metadata: &Metadata) -> Vec<u8> {
    let text = |text: &str, width: usize| format!("{text:\0<width$}");
    let octal = |number: u64, width: usize| format!("{number:0digits$o}\0", digits = width - 1);
    let name = path.to_string_lossy();
    let user = User::from_uid(metadata.uid().into()).ok().flatten().map(|it| it.name);
    let group = Group::from_gid(metadata.gid().into()).ok().flatten().map(|it| it.name);
    let seconds = metadata.mtime().unsigned_abs() + u64::from(metadata.mtime_nsec() >= 500_000_000);
    let mut fields = [
        text(if name.is_empty() { "." } else { &name }, 100),
        octal((metadata.mode() & 0o7777).into(), 8),
        octal(metadata.uid().into(), 8),
        octal(metadata.gid().into(), 8),
        octal(if metadata.is_dir() { 0 } else { metadata.len() }, 12),
        octal(seconds, 12),
        " ".repeat(8),
        text(if metadata.is_dir() { "5" } else { "0" }, 101),
        ["ustar\0", "00"].concat(),
        text(&user.unwrap_or_default(), 32),
        text(&group.unwrap_or_default(), 32),
        text(&octal(0, 8).repeat(2), 183),
    ];
    fields[6] = octal(fields.concat().bytes().map(u64::from).sum(), 7) + " ";
    fields.concat().into_bytes()
}
