//! What a file is to hold.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use md5::Md5;
use sha1::{Digest, Sha1};
use stead_core::{Change, Diagnostic};
use stead_host::Input;
use stead_module::Context;

use crate::Result;

/// Larger files get no diff. This is Ansible's default.
pub const DIFF_LIMIT: u64 = 104_448;

/// From this size on, a file's two checksums are taken side by side.
const WORTH_A_THREAD: u64 = 4 << 20;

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

    /// Hands the bytes to `run` as a script's input, if they are on the controller.
    pub fn send<T>(content: Option<&Self>, run: impl FnOnce(Input<'_>) -> Result<T>) -> Result<T> {
        match (content, content.map(Self::reader).transpose()?.flatten()) {
            (Some(Self::Bytes(bytes)), _) => run(Input::Bytes(bytes)),
            (Some(content), Some(mut reader)) => {
                run(Input::Stream { reader: &mut reader, length: content.size() })
            }
            _ => run(Input::None),
        }
    }

    pub fn digests(&self) -> Result<Option<Digests>> {
        Ok(match self {
            Self::Bytes(bytes) => Some(Digests {
                sha1: Sha1::new_with_prefix(bytes),
                md5: Md5::new_with_prefix(bytes),
            }),
            Self::Local { path, size } => Some(
                Digests::of_file(path, *size)
                    .map_err(|error| Diagnostic::io("read", path, &error))?,
            ),
            Self::Remote { .. } => None,
        })
    }
}

fn hash<D: Digest>(path: &Path) -> io::Result<D> {
    let (mut file, mut digest, mut buffer) = (File::open(path)?, D::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(digest),
            Ok(count) => digest.update(&buffer[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

impl Digests {
    fn of_file(path: &Path, size: u64) -> io::Result<Self> {
        if size < WORTH_A_THREAD {
            return Ok(Self { sha1: hash(path)?, md5: hash(path)? });
        }
        std::thread::scope(|scope| {
            let (other, sha1) = (scope.spawn(|| hash(path)), hash(path)?);
            Ok(Self { sha1, md5: other.join().unwrap_or_else(|it| std::panic::resume_unwind(it))? })
        })
    }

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
