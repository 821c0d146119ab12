//! State files, laid out as by OpenTofu's local backend.

mod lock;

use std::io;
use std::path::{Component, Path, PathBuf};

use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Result};

use self::lock::LockedFile;
use crate::settings::{Given, Kind, Shape, argument};
use crate::{Attempt, Backend, DEFAULT_WORKSPACE, Holder, Slot};

const STATE_NAME: &str = "terraform.tfstate";

pub(crate) const KIND: Kind = Kind {
    name: "local",
    arguments: &[argument("path", Shape::Text), argument("workspace_dir", Shape::Text)],
    open,
};

struct Local {
    default: PathBuf,
    workspaces: PathBuf,
}

fn open(given: &Given<'_>) -> Result<Box<dyn Backend>> {
    let path = |name: &str, default: &str| {
        if given.written(name).is_some() && given.text(name).is_none() {
            return Err(given.fault(name, "must not be empty"));
        }
        let path = given.dir.join(given.text(name).unwrap_or(default));
        Ok(path.components().filter(|part| *part != Component::CurDir).collect())
    };
    let workspaces = path("workspace_dir", "terraform.tfstate.d")?;
    Ok(Box::new(Local { default: path("path", STATE_NAME)?, workspaces }))
}

impl Backend for Local {
    fn workspaces(&self) -> Result<Vec<String>> {
        let entries = match std::fs::read_dir(Path::new(".").join(&self.workspaces)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            result => result.map_err(|error| Diagnostic::io("read", &self.workspaces, &error))?,
        };
        let folders = entries.flatten().filter(|entry| entry.path().is_dir());
        Ok(folders.filter_map(|it| it.file_name().into_string().ok()).collect())
    }

    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>> {
        if workspace == DEFAULT_WORKSPACE {
            return Ok(file_slot(&self.default));
        }
        let folder = self.workspaces.join(workspace);
        Ok(Box::new(File { path: folder.join(STATE_NAME), own_folder: Some(folder), locked: None }))
    }
}

pub fn file_slot(path: &Path) -> Box<dyn Slot> {
    Box::new(File { path: path.to_owned(), own_folder: None, locked: None })
}

struct File {
    path: PathBuf,
    /// That of a workspace, which holds nothing else.
    own_folder: Option<PathBuf>,
    locked: Option<LockedFile>,
}

impl Slot for File {
    fn place(&self) -> String {
        self.path.display().to_string()
    }

    fn identity(&self) -> String {
        let real = self.path.canonicalize().or_else(|_| std::path::absolute(&self.path));
        real.map_or_else(|_| self.place(), |path| path.display().to_string())
    }

    fn file(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        match self.locked.as_mut().map_or_else(|| std::fs::read(&self.path), LockedFile::read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            result => result.map_err(|error| Diagnostic::io("read", &self.path, &error)),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.locked {
            Some(file) => {
                file.replace(bytes).map_err(|it| Diagnostic::io("write", &self.path, &it))
            }
            None => write_atomically(&self.path, bytes),
        }
    }

    fn delete(&mut self) -> Result<()> {
        let folder = self.own_folder.as_ref();
        let removed =
            folder.map_or_else(|| std::fs::remove_file(&self.path), std::fs::remove_dir_all);
        removed.map_err(|error| Diagnostic::io("remove", &self.path, &error))
    }

    fn lock(&mut self, holder: &Holder) -> Result<Attempt> {
        self.locked = LockedFile::acquire(&self.path, holder)?;
        Ok(match self.locked {
            Some(_) => Attempt::Locked,
            None => Attempt::Busy(lock::holder(&self.path)),
        })
    }

    fn unlock(&mut self) -> Result<()> {
        self.locked = None;
        Ok(())
    }

    fn force_unlock(&mut self, _id: &str) -> Result<()> {
        let error = Diagnostic::error("a local state cannot be unlocked by another process");
        Err(error.detail("Its lock ends with the process that holds it."))
    }
}
