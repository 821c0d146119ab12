//! The bytes that are to be uploaded.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use stead_core::{Diagnostic, Result};
use stead_pve_api::Tls;

use crate::session::Session;

pub(crate) struct Content {
    pub(super) reader: Box<dyn Read + Send>,
    pub(crate) length: u64,
    pub(crate) sha256: String,
    pub(crate) modified: Option<Timestamp>,
    /// What its server calls this version.
    pub(crate) tag: Option<String>,
}

impl Content {
    pub(crate) fn of_bytes(bytes: Vec<u8>) -> Self {
        let (length, sha256) = (bytes.len() as u64, hex::encode(Sha256::digest(&bytes)));
        Self { reader: Box::new(Cursor::new(bytes)), length, sha256, modified: None, tag: None }
    }

    pub(crate) fn of_path(path: &Path) -> Result<Self> {
        File::open(path)
            .and_then(Self::of_file)
            .map_err(|error| Diagnostic::io("read", path, &error))
    }

    /// Kept in a file in `folder` that has no name, so nothing is left behind.
    pub(crate) fn of_url(
        on: &Session,
        url: &str,
        tls: &Tls,
        folder: &Path,
        timeout: Duration,
    ) -> Result<Self> {
        let unusable = |error| Diagnostic::io("keep a download in", folder, &error);
        let mut file = tempfile::tempfile_in(folder).map_err(unusable)?;
        let fetched = on.surroundings.access.clusters.fetch(url, tls, timeout, &mut file)?;
        let modified = fetched.modified.and_then(|date| jiff::fmt::rfc2822::parse(&date).ok());
        let modified = modified.map(|date| date.timestamp());
        Ok(Self { modified, tag: fetched.tag, ..Self::of_file(file).map_err(unusable)? })
    }

    fn of_file(mut file: File) -> io::Result<Self> {
        let (mut hasher, mut buffer, mut length) = (Sha256::new(), vec![0; 1 << 16], 0);
        file.rewind()?;
        while let count @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            length += count as u64;
        }
        file.rewind()?;
        let modified = file.metadata()?.modified().ok().and_then(|time| time.try_into().ok());
        let sha256 = hex::encode(hasher.finalize());
        Ok(Self { reader: Box::new(file), length, sha256, modified, tag: None })
    }
}
