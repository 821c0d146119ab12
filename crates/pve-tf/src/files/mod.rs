//! What all resources that stand for a file on a storage have in common.

mod content;

use std::time::Duration;

pub(crate) use content::Content;
use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{Call, Impact, Note, Planned};
use stead_pve::{Download, Expected, FilePlace, Needs, Timeouts};
use stead_pve_api::Upload;

use crate::relay::with_job;
use crate::session::Session;

/// With the name that the file will really have. `None` while any part is unknown.
pub(crate) fn place_of(parts: [Option<&str>; 4]) -> Option<FilePlace> {
    let [node, storage, content, name] = parts.map(|part| part.map(str::to_owned));
    let mut place = FilePlace { node: node?, storage: storage?, content: content?, name: name? };
    if place.goes_through_api() {
        place.name = FilePlace::stored_name(&place.name);
    }
    Some(place)
}

/// From an import's `NODE/STORAGE:TYPE/NAME`.
pub(crate) fn imported_place(id: &str) -> Result<FilePlace> {
    id.split_once('/').and_then(|(node, id)| FilePlace::parse(node, id)).ok_or_else(|| {
        Diagnostic::error(format!("`{id}` does not name a file"))
            .hint("write it as `NODE/STORAGE:TYPE/NAME`, such as `pve1/local:iso/debian.iso`")
    })
}

/// Checks that the file can be made, and lets the guests of this plan count on it.
pub(crate) fn plan_new(on: &Session, place: &FilePlace) -> Result<()> {
    on.cluster.expect(Expected::File, &place.id());
    if place.goes_through_api() {
        let needs = Needs::to_upload(&place.storage);
        on.cluster.check_privileges(&needs)?;
        if on.cluster.lacks(&needs) {
            return Ok(());
        }
    }
    on.cluster.check_file_place(place)
}

pub(crate) fn is_there(on: &Session, place: &FilePlace) -> bool {
    matches!(on.cluster.find_file(place), Ok(Some(_)))
}

/// The loss of a file that is in the way, unless it is the one that this resource replaces.
pub(crate) fn overwriting(
    on: &Session,
    place: &FilePlace,
    own: Option<&FilePlace>,
) -> Option<Note> {
    (own != Some(place) && is_there(on, place))
        .then(|| Note::new(Impact::Loss, format!("overwrites the file {place}")))
}

pub(crate) fn plan_deletion(on: &Session, place: Option<FilePlace>) -> Result<Vec<Note>> {
    let Some(place) = place else { return Ok(Vec::new()) };
    on.cluster.check_privileges(&Needs::to_delete_file(&place.storage))?;
    Ok(vec![Note::new(Impact::Loss, format!("deletes the file {place}"))])
}

/// Tries the shell, if the file needs one.
pub(crate) fn prepare(on: &Session, place: &FilePlace) -> Result<()> {
    if place.goes_through_api() {
        return Ok(());
    }
    let shell = on.shell(&place.node)?;
    // A storage that this apply is yet to make has no folder to try.
    on.cluster.folder_of(place).map_or(Ok(()), |folder| shell.check_write(&folder, &place.name))
}

/// Overwrites a file of that name. `mode` is in octal, and only for a file that needs a shell.
pub(crate) fn upload(
    on: &Session,
    (place, mode): (&FilePlace, Option<&str>),
    Content { mut reader, length, .. }: Content,
    timeout: Duration,
    call: Call<'_>,
) -> Result<()> {
    on.note_written(place);
    if place.goes_through_api() {
        let upload = Upload { file_name: place.name.clone(), content: reader, length };
        return with_job(call, timeout, |job| on.cluster.upload_file(place, upload, job));
    }
    let folder = on.cluster.folder_of(place)?;
    let written = on.shell(&place.node)?.write((&folder, &place.name, mode), &mut reader, length);
    on.cluster.forget_files();
    written
}

/// PVE does not download over a file, so one that is there is deleted first.
pub(crate) fn download(
    on: &Session,
    place: &FilePlace,
    from: Download<'_>,
    timeout: Duration,
    call: Call<'_>,
) -> Result<u64> {
    on.note_written(place);
    with_job(call, timeout, |job| {
        if on.cluster.find_file(place)?.is_some() {
            on.cluster.delete_file(place, job)?;
        }
        on.cluster.download_file(place, from, job)
    })?;
    let stored = on.cluster.find_file(place)?;
    stored
        .map(|file| file.size)
        .ok_or_else(|| Diagnostic::error(format!("{place} has not appeared")))
}

pub(crate) fn delete(on: &Session, place: Option<FilePlace>, call: Call<'_>) -> Result<()> {
    // With `create_before_destroy` it is its successor that has this name now.
    let Some(place) = place.filter(|place| !on.has_written(place)) else { return Ok(()) };
    with_job(call, Timeouts::default().task, |job| on.cluster.delete_file(&place, job))
}

/// PVE keeps no record of where an imported file came from, so learning that replaces nothing.
pub(crate) fn keep_imported(planned: &mut Planned, before: &Value) {
    planned.requires_replace.retain(|path| before.at(path).is_some_and(|it| !it.is_null()));
}
