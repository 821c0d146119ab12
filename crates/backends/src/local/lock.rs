//! The lock of OpenTofu's local backend: an `fcntl` write lock on the state file itself, and a
//! note beside it that says who holds it.
//!
//! Closing any descriptor of a file drops the process's `fcntl` lock on it, so all reading and
//! writing of a locked state goes through this type.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use stead_core::{Diagnostic, Result};

use crate::Holder;

const OPEN_VERSIONS: usize = 8;

const REPLACED_NOTICE: &[u8] = b"The state changed while you waited for its lock. Run again.\n";

pub(super) struct LockedFile {
    path: PathBuf,
    file: File,
    /// Earlier versions of the file, which others may have opened to wait for the lock.
    replaced: Vec<File>,
}

impl LockedFile {
    /// Makes an empty file if there is none, and removes it again if nothing is written.
    /// `None` if another process holds the lock.
    pub(super) fn acquire(path: &Path, holder: &Holder) -> Result<Option<Self>> {
        let Some(file) = try_lock(path).map_err(|it| Diagnostic::io("lock", path, &it))? else {
            return Ok(None);
        };
        let locked = Self { path: path.to_owned(), file, replaced: Vec::new() };
        let note = note_path(path);
        std::fs::write(&note, holder.to_json(&path.to_string_lossy()))
            .map_err(|error| Diagnostic::io("write", &note, &error))?;
        Ok(Some(locked))
    }

    pub(super) fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Replaces the file atomically. The new one is locked before it gets its name.
    pub(super) fn replace(&mut self, bytes: &[u8]) -> io::Result<()> {
        let path = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path))?;
        let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
        // Under the lock one name is enough, and so copies that kills leave do not pile up.
        let name = format!(".{}.new", path.file_name().unwrap_or_default().display());
        let _ = std::fs::remove_file(folder.join(&name));
        let mut new = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(folder)?;
        fcntl_lock(new.as_file(), FlockOperation::NonBlockingLockExclusive)?;
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        let old = std::mem::replace(&mut self.file, new.persist(&path)?);
        self.replaced.push(old);
        // A long apply saves thousands of times, and each version kept open takes a descriptor.
        if self.replaced.len() > OPEN_VERSIONS {
            spoil(&mut self.replaced.remove(0));
        }
        File::open(folder)?.sync_all()
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        self.replaced.iter_mut().for_each(spoil);
        let _ = std::fs::remove_file(note_path(&self.path));
        let is_empty = |metadata: std::fs::Metadata| metadata.is_file() && metadata.len() == 0;
        if self.path.symlink_metadata().is_ok_and(is_empty) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// A `tofu` that waits for the lock keeps the file it opened, and would go on to plan from an old
/// state and save into a file with no name. This makes it fail instead.
fn spoil(old: &mut File) {
    if old.metadata().is_ok_and(|metadata| metadata.nlink() == 0) {
        let _ = old.rewind().and_then(|()| old.write_all(REPLACED_NOTICE));
    }
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    loop {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            result => result?,
        }
        // The last holder may have replaced or removed the file since it was opened.
        let opened = file.metadata()?.ino();
        if path.metadata().is_ok_and(|named| named.ino() == opened) {
            return Ok(Some(file));
        }
    }
}

fn note_path(state: &Path) -> PathBuf {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    state.with_file_name(format!(".{}.lock.info", name.trim_start_matches('.')))
}

pub(super) fn holder(path: &Path) -> Option<Holder> {
    Holder::from_json(&std::fs::read(note_path(path)).ok()?)
}
