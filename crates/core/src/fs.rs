//! Reading within a limit, and writing files that must survive a crash.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::{Diagnostic, Result};

/// The most that a file of the user's may hold, if it is to be parsed.
pub const FILE_MIB: u64 = 256;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = File::open(path).and_then(|file| read_at_most(file, FILE_MIB));
    bytes.map_err(|error| Diagnostic::io("read", path, &error))
}

/// For a stream that may never end.
pub fn read_at_most(stream: impl Read, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), mebibytes << 20);
    if stream.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large(mebibytes));
    }
    Ok(bytes)
}

pub fn too_large(mebibytes: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {mebibytes} MiB"))
}

/// Replaces `path` with an owner-only file. After a crash it holds the old bytes or the new ones.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).map_err(|error| Diagnostic::io("write", path, &error))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming over a symbolic link would cut it and leave its target stale.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut file = tempfile::Builder::new().prefix(".stead-").tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    File::open(folder)?.sync_all()
}

/// The shortest path to the same place, by its text alone.
pub fn tidy(path: &str) -> String {
    match tidy_parts(path).join("/") {
        joined if path.starts_with('/') => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

/// The names in [`tidy`].
pub fn tidy_parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if path.starts_with('/') || parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts
}

/// Whether `path` is a file, or a link to one, that someone may run.
pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
}

/// Makes a folder and those above it, unless they are there.
pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|error| Diagnostic::io("make", path, &error))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn writes_through_links_and_only_for_the_owner() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("state"), folder.path().join("link"));
        std::fs::write(&file, "old").unwrap();
        symlink(&file, &link).unwrap();
        write_atomically(&link, b"new").unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
