//! What an apply has done since the state file was last written. The next run replays it.
//!
//! The file is a sequence of JSON values, one to a line. The first is a header with the format's
//! version, and each later one is applied whole or, if a crash cut it short, not at all.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stead_core::{Diagnostic, Result, lock};
use stead_hcl::Name;

use super::format::{Decoder, encode_resource};
use super::{Record, State};
use crate::address::ObjectAddr;

const FORMAT: u64 = 1;

/// An object's new record, or its end.
pub(crate) type Entry<'a> = (&'a ObjectAddr, Option<Arc<Record>>);

#[derive(Deserialize, Serialize)]
struct Header {
    format: u64,
    #[serde(default)]
    lineage: String,
    /// Of the state that the journal continues.
    #[serde(default)]
    serial: u64,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Line<'a> {
    /// An object whose creation is about to be requested.
    #[serde(skip_serializing_if = "Option::is_none")]
    creating: Option<String>,
    /// An object whose creation has ended, one way or another.
    #[serde(skip_serializing_if = "Option::is_none")]
    settled: Option<String>,
    /// Resources as in the state file, with one instance each.
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    set: Vec<&'a RawValue>,
    /// Instance addresses, each with its deposed key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remove: Vec<(String, Option<Name>)>,
    /// The serial of a state that is about to be written, which the journal continues too.
    #[serde(skip_serializing_if = "Option::is_none")]
    saving: Option<u64>,
}

/// Under `.terraform`, which people keep out of version control.
pub(super) fn path_for(state: &Path) -> PathBuf {
    let mut name = state.file_name().unwrap_or_default().to_owned();
    name.push(".journal");
    state.with_file_name(".terraform").join(name)
}

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    /// Fails for good after a failed write: a line after a torn one would never be read.
    intact: Mutex<bool>,
    written: AtomicU64,
    synced: Mutex<u64>,
}

impl Journal {
    pub(super) fn create(path: PathBuf, state: &State) -> Result<Self> {
        let header =
            Header { format: FORMAT, lineage: state.lineage.clone(), serial: state.serial };
        let open = || {
            let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
            DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
            let mut file =
                OpenOptions::new().append(true).create_new(true).mode(0o600).open(&path)?;
            file.write_all((serde_json::to_string(&header)? + "\n").as_bytes())?;
            for holder in [folder, &folder.join("..")] {
                File::open(holder)?.sync_all()?;
            }
            Ok(file)
        };
        let file = open().map_err(|error| Diagnostic::io("create", &path, &error))?;
        Ok(Self { path, file, intact: Mutex::new(true), written: 1.into(), synced: Mutex::new(0) })
    }

    pub(super) fn creating(&self, addr: &ObjectAddr) -> Result<()> {
        self.append(&Line { creating: Some(addr.to_string()), ..Line::default() })
    }

    pub(super) fn settled(&self, addr: &ObjectAddr) -> Result<()> {
        self.append(&Line { settled: Some(addr.to_string()), ..Line::default() })
    }

    pub(super) fn saving(&self, serial: u64) -> Result<()> {
        self.append(&Line { saving: Some(serial), ..Line::default() })
    }

    pub(super) fn record(&self, entries: &[Entry<'_>]) -> Result<()> {
        let (mut set, mut remove) = (Vec::new(), Vec::new());
        for (addr, record) in entries {
            if let Some(record) = record {
                let mut text = String::new();
                encode_resource(&mut text, &[(addr, record)]);
                set.push(super::Json::parse(text)?);
            } else {
                remove.push((addr.instance.to_string(), addr.deposed.clone()));
            }
        }
        let set = set.iter().map(|json| &*json.0).collect();
        self.append(&Line { set, remove, ..Line::default() })
    }

    /// Once this returns, the line survives the death of the process.
    fn append(&self, line: &Line<'_>) -> Result<()> {
        let write = || {
            // Stored attributes may be spread over lines; no JSON string holds a raw newline.
            let text = serde_json::to_string(line)?.replace('\n', " ") + "\n";
            let mut intact = lock(&self.intact);
            if !std::mem::take(&mut *intact) {
                return Err(io::Error::other("an earlier write failed"));
            }
            (&self.file).write_all(text.as_bytes())?;
            *intact = true;
            self.written.fetch_add(1, Ordering::SeqCst);
            Ok(())
        };
        write().map_err(|error| Diagnostic::io("write", &self.path, &error))
    }

    /// Makes all lines so far survive a loss of power. Threads that ask together share one sync.
    pub(super) fn sync(&self) -> Result<()> {
        let needed = self.written.load(Ordering::SeqCst);
        let mut synced = lock(&self.synced);
        if *synced < needed {
            let covered = self.written.load(Ordering::SeqCst);
            self.file.sync_data().map_err(|error| Diagnostic::io("write", &self.path, &error))?;
            *synced = covered;
        }
        Ok(())
    }
}

pub(super) fn remove(path: &Path) -> Result<()> {
    std::fs::remove_file(path).map_err(|error| Diagnostic::io("remove", path, &error))?;
    // It goes only if it is empty.
    let _ = path.parent().map(std::fs::remove_dir);
    Ok(())
}

pub(super) struct Replay {
    pub(super) state: State,
    /// Whether the journal continues this very state, and not one that something has since changed.
    pub(super) fits: bool,
    /// Objects that may exist though the journal holds no record of them.
    pub(super) in_doubt: BTreeSet<String>,
}

/// `state` with the journal applied, or `None` if there is no journal.
pub(super) fn replay(path: &Path, state: &State) -> Result<Option<Replay>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.map_err(|error| Diagnostic::io("read", path, &error))?,
    };
    let replayed = apply_lines(&bytes, state.clone()).map_err(|error| {
        error
            .context(format!("cannot use the journal {}", path.display()))
            .detail("It records what an interrupted run did. It was left as it is.")
    });
    replayed.map(Some)
}

fn apply_lines(bytes: &[u8], state: State) -> Result<Replay> {
    let mut replay = Replay { state, fits: true, in_doubt: BTreeSet::new() };
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|it| it.ends_with(b"\n"));
    let Some(header) = lines.next() else { return Ok(replay) };
    let damaged = |number: usize| Diagnostic::error(format!("line {number} is damaged"));
    let header: Header = serde_json::from_slice(header).map_err(|_| damaged(1))?;
    if header.format != FORMAT {
        return Err(Diagnostic::error(format!(
            "it has the newer format version {}",
            header.format
        )));
    }
    let state = &mut replay.state;
    let mut serials = vec![header.serial];
    let mut decoder = Decoder::default();
    // After a loss of power, blocks that were never synced can read as zeros.
    for (number, line) in (2..).zip(lines.take_while(|line| !line.contains(&0))) {
        let line: Line = serde_json::from_slice(line).map_err(|_| damaged(number))?;
        serials.extend(line.saving);
        replay.in_doubt.extend(line.creating);
        line.settled.map(|addr| replay.in_doubt.remove(&addr));
        for (instance, deposed) in line.remove {
            state.set(&ObjectAddr { instance: instance.parse()?, deposed }, None);
        }
        for resource in line.set {
            for (addr, record) in decoder.resource(resource)? {
                replay.in_doubt.remove(&addr.to_string());
                state.set(&addr, Some(Arc::new(record)));
            }
        }
    }
    replay.fits = header.lineage == state.lineage && serials.contains(&state.serial);
    Ok(replay)
}
