//! The lock of OpenTofu's local backend: an `fcntl` write lock on the state file itself, and a
//! note beside it that says who holds it.
//!
//! Closing any descriptor of a file drops the process's `fcntl` lock on it, so all reading and
//! writing of a locked state goes through this type.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use stead_core::{Cancel, Diagnostic, Env, Result};

use super::LANGUAGE_VERSION;

const RETRY_INTERVAL: Duration = Duration::from_millis(100);

const REPLACED_NOTICE: &[u8] = b"The state changed while you waited for its lock. Run again.\n";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
struct Holder {
    #[serde(rename = "ID")]
    id: String,
    operation: String,
    info: String,
    who: String,
    version: String,
    created: String,
    path: String,
}

pub(super) struct LockedFile {
    path: PathBuf,
    file: File,
    /// Earlier versions of the file, which others may have opened to wait for the lock.
    replaced: Vec<File>,
}

impl LockedFile {
    /// Makes an empty file if there is none, and removes it again if nothing is written.
    pub(super) fn acquire(
        path: &Path,
        operation: &str,
        timeout: Duration,
        env: &Env,
        cancel: &Cancel,
    ) -> Result<Self> {
        let started = Instant::now();
        let file = loop {
            match try_lock(path).map_err(|error| Diagnostic::io("lock", path, &error))? {
                Some(file) => break file,
                None if started.elapsed() >= timeout => return Err(held_elsewhere(path)),
                None => cancel.sleep(RETRY_INTERVAL)?,
            }
        };
        let locked = Self { path: path.to_owned(), file, replaced: Vec::new() };
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let holder = Holder {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: format!("stead, process {}", std::process::id()),
            who: format!("{}@{host}", env.get("USER").unwrap_or_default()),
            version: LANGUAGE_VERSION.to_string(),
            created: jiff::Timestamp::now().to_string(),
            path: path.display().to_string(),
        };
        let note = note_path(path);
        std::fs::write(&note, serde_json::to_vec(&holder).unwrap_or_default())
            .map_err(|error| Diagnostic::io("write", &note, &error))?;
        Ok(locked)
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
        let mut new = tempfile::Builder::new().prefix(".tfstate.").tempfile_in(folder)?;
        fcntl_lock(new.as_file(), FlockOperation::NonBlockingLockExclusive)?;
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        let old = std::mem::replace(&mut self.file, new.persist(&path)?);
        self.replaced.push(old);
        File::open(folder)?.sync_all()
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // A `tofu` that waits for the lock keeps the file it opened, and would go on to plan from
        // an old state and save into a file with no name. Make it fail instead.
        for old in &mut self.replaced {
            if old.metadata().is_ok_and(|metadata| metadata.nlink() == 0) {
                let _ = old.rewind().and_then(|()| old.write_all(REPLACED_NOTICE));
            }
        }
        let _ = std::fs::remove_file(note_path(&self.path));
        let is_empty = |metadata: std::fs::Metadata| metadata.is_file() && metadata.len() == 0;
        if self.path.symlink_metadata().is_ok_and(is_empty) {
            let _ = std::fs::remove_file(&self.path);
        }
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

fn held_elsewhere(path: &Path) -> Diagnostic {
    let error = Diagnostic::error(format!("{} is locked by another run", path.display()))
        .hint("wait for that run, or pass -lock-timeout=5m; the lock ends with its process");
    let note = std::fs::read(note_path(path)).unwrap_or_default();
    match serde_json::from_slice(&note) {
        Ok(Holder { operation, who, created, info, .. }) => {
            error.detail(format!("{who} has held it since {created} for {operation}. {info}"))
        }
        Err(_) => error,
    }
}
