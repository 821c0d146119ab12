//! What a file is to hold.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use md5::Md5;
use sha1::{Digest, Sha1};
use stead_core::{Change, Diagnostic};
use stead_module::Context;

use crate::Result;

/// Larger files get no diff. This is Ansible's default.
pub const DIFF_LIMIT: u64 = 104_448;

#[derive(Clone)]
pub enum Content {
    Bytes(Vec<u8>),
    /// A file on the controller, which is streamed and never held in memory.
    Local {
        path: PathBuf,
        size: u64,
    },
    /// A file on the host.
    Remote {
        operand: String,
        size: u64,
    },
}

/// The checksums that results give, taken of whatever is written to this.
#[derive(Clone, Default)]
pub struct Digests {
    sha1: Sha1,
    md5: Md5,
}

impl Content {
    /// A file of the controller. With `decrypt`, what it holds if it is in a vault.
    pub fn of_local(context: &dyn Context, path: &Path, decrypt: bool) -> Result<Self> {
        let metadata = path.metadata().map_err(|error| Diagnostic::io("read", path, &error))?;
        if !metadata.is_file() {
            return Err(
                Diagnostic::error(format!("{} is not a regular file", path.display())).into()
            );
        }
        if decrypt && stead_vault::is_encrypted_file(path)? {
            return Ok(Self::Bytes(context.vault().read_bytes(path)?));
        }
        Ok(Self::Local { path: path.to_owned(), size: metadata.len() })
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Local { size, .. } | Self::Remote { size, .. } => *size,
        }
    }

    /// `None` if the bytes are not on the controller.
    pub fn reader(&self) -> Result<Option<Box<dyn Read + '_>>> {
        Ok(match self {
            Self::Bytes(bytes) => Some(Box::new(bytes.as_slice())),
            Self::Local { path, .. } => Some(Box::new(
                File::open(path).map_err(|error| Diagnostic::io("read", path, &error))?,
            )),
            Self::Remote { .. } => None,
        })
    }

    pub fn digests(&self) -> Result<Option<Digests>> {
        let Some(mut reader) = self.reader()? else { return Ok(None) };
        let mut digests = Digests::default();
        io::copy(&mut reader, &mut digests).map_err(|error| {
            let path = if let Self::Local { path, .. } = self { path } else { Path::new("") };
            Diagnostic::io("read", path, &error)
        })?;
        Ok(Some(digests))
    }
}

impl Digests {
    pub fn sha1(&self) -> String {
        hex::encode(self.sha1.clone().finalize())
    }

    pub fn md5(&self) -> String {
        hex::encode(self.md5.clone().finalize())
    }
}

impl Write for Digests {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sha1.update(bytes);
        self.md5.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives `change` a diff between two contents. `None` stands for one that was too large to fetch.
pub fn with_text_diff(change: Change, before: Option<&[u8]>, after: Option<&[u8]>) -> Change {
    match (before, after) {
        (Some(before), Some(after)) if !before.contains(&0) && !after.contains(&0) => {
            change.with_diff(String::from_utf8_lossy(before), String::from_utf8_lossy(after))
        }
        (Some(_), Some(_)) => change.with_diff("", "(no diff: the file is binary)\n"),
        _ => change.with_diff("", format!("(no diff: the file is over {DIFF_LIMIT} bytes)\n")),
    }
}
