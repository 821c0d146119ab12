//! Folders that are replaced whole, and what is in them.

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result};
use tempfile::TempDir;

/// Sorted. A folder that cannot be read has none.
pub(crate) fn names(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The file in `dir` that is called `stem`, perhaps with a version or an extension after it.
pub(crate) fn program(dir: &Path, stem: &str) -> Option<PathBuf> {
    let is_meant = |name: &String| {
        name.strip_prefix(stem).is_some_and(|it| it.is_empty() || it.starts_with(['_', '.']))
    };
    let found =
        names(dir).into_iter().filter(is_meant).map(|name| dir.join(name)).find(|it| it.is_file());
    std::path::absolute(found?).ok()
}

/// Atomically, and for all to read: these files hold no secret, and are committed or served.
pub(crate) fn write_shared(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    make_parent(path)?;
    stead_core::fs::write_atomically(path, text.as_bytes())?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o644))
        .map_err(|it| Diagnostic::io("write", path, &it))
}

fn make_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)
        .map_err(|error| Diagnostic::io("make the folder", parent, &error))?;
    Ok(parent)
}

/// A place beside `target` to build its successor in, so that a failure leaves it as it was.
pub(crate) struct Staging {
    folder: TempDir,
    target: PathBuf,
}

impl Staging {
    pub(crate) fn beside(target: &Path) -> Result<Self> {
        let parent = make_parent(target)?;
        let folder = TempDir::with_prefix_in(".stead-", parent);
        let folder = folder.map_err(|error| Diagnostic::io("write in", parent, &error))?;
        Ok(Self { folder, target: target.to_owned() })
    }

    /// It does not exist yet.
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("new")
    }

    pub(crate) fn link_to(&self, original: &Path) -> Result<()> {
        let linked = original.canonicalize().and_then(|absolute| symlink(absolute, self.path()));
        linked.map_err(|error| Diagnostic::io("link to", original, &error))
    }

    /// A link in the target's place is replaced, and what it led to is left alone.
    pub(crate) fn commit(self) -> Result<()> {
        let moved = match fs::rename(&self.target, self.folder.path().join("old")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => fs::rename(self.path(), &self.target),
        };
        moved.map_err(|error| Diagnostic::io("replace", &self.target, &error))
    }
}

pub(crate) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, to) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy_folder(&entry.path(), &to)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, to)?;
        } else {
            fs::copy(entry.path(), to)?;
        }
    }
    Ok(())
}
