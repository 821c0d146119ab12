//! What an apply has done since the state file was last written. The next run replays it.
//!
//! The file is a sequence of JSON values, one to a line. The first is a header with the format's
//! version, and each later one is applied whole or, if a crash cut it short, not at all. Those
//! of an encrypted state are each encrypted as it is.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stead_backends::Cipher;
use stead_core::{Diagnostic, Result, lock};
use stead_hcl::Name;

use super::format::{Decoder, encode_resource};
use super::location::Found;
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
    /// An object that is about to be updated or destroyed.
    #[serde(skip_serializing_if = "Option::is_none")]
    changing: Option<String>,
    /// An object whose operation has failed, and changed nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    settled: Option<String>,
    /// Resources as in the state file, with one instance each.
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    set: Vec<&'a RawValue>,
    /// Instance addresses, each with its deposed key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    remove: Vec<(String, Option<Name>)>,
    /// The fingerprint of a state that is about to be written, which the journal continues too.
    /// Its serial would not do: if the write fails, another run may take that.
    #[serde(skip_serializing_if = "Option::is_none")]
    saving: Option<u32>,
    /// The serial of a state that has been written.
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<u64>,
    /// The whole state at the end of a run that could not save it.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<String>,
}

pub(super) struct Journal {
    path: PathBuf,
    file: File,
    cipher: Cipher,
    /// Fails for good after a failed write: a line after a torn one would never be read.
    intact: Mutex<bool>,
    written: AtomicU64,
    synced: Mutex<u64>,
}

impl Journal {
    pub(super) fn create(path: PathBuf, cipher: Cipher, state: &State) -> Result<Self> {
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
        Ok(Self {
            path,
            file,
            cipher,
            intact: Mutex::new(true),
            written: 1.into(),
            synced: Mutex::new(0),
        })
    }

    pub(super) fn intend(&self, addr: &ObjectAddr, is_new: bool) -> Result<()> {
        let addr = Some(addr.to_string());
        let (creating, changing) = if is_new { (addr, None) } else { (None, addr) };
        self.append(&Line { creating, changing, ..Line::default() })
    }

    pub(super) fn settled(&self, addr: &ObjectAddr) -> Result<()> {
        self.append(&Line { settled: Some(addr.to_string()), ..Line::default() })
    }

    pub(super) fn saving(&self, fingerprint: u32) -> Result<()> {
        self.append(&Line { saving: Some(fingerprint), ..Line::default() })
    }

    pub(super) fn saved(&self, serial: u64) -> Result<()> {
        self.append(&Line { saved: Some(serial), ..Line::default() })
    }

    pub(super) fn conclude(&self, state: &State) -> Result<()> {
        self.append(&Line { state: Some(state.to_json()?), ..Line::default() })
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
            let text = serde_json::to_string(line)?.replace('\n', " ");
            let mut bytes = self.cipher.seal(text.into_bytes(), None).map_err(io::Error::other)?;
            bytes.push(b'\n');
            let mut intact = lock(&self.intact);
            if !std::mem::take(&mut *intact) {
                return Err(io::Error::other("an earlier write failed"));
            }
            (&self.file).write_all(&bytes)?;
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
    /// The objects whose operation has no result, and whether it was their creation.
    pub(super) in_doubt: BTreeMap<String, bool>,
}

/// The state with the journal applied, or `None` if there is no journal.
pub(super) fn replay(path: &Path, cipher: &Cipher, found: &Found) -> Result<Option<Replay>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.map_err(|error| Diagnostic::io("read", path, &error))?,
    };
    let replayed = apply_lines(&bytes, cipher, found).map_err(|error| {
        error
            .context(format!("cannot use the journal {}", path.display()))
            .detail("It records what an interrupted run did. It was left as it is.")
    });
    replayed.map(Some)
}

fn apply_lines(bytes: &[u8], cipher: &Cipher, found: &Found) -> Result<Replay> {
    let mut replay = Replay { state: found.state.clone(), fits: true, in_doubt: BTreeMap::new() };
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
    // After a loss of power, blocks that were never synced can read as zeros.
    let lines = lines.take_while(|line| !line.contains(&0));
    let lines =
        lines.map(|line| Ok(cipher.open(line.to_vec())?.plain)).collect::<Result<Vec<_>>>()?;
    let (Replay { state, fits, in_doubt }, mut decoder) = (&mut replay, Decoder::default());
    let continues =
        |serial| (&header.lineage, serial) == (&found.state.lineage, found.state.serial);
    *fits = false;
    for (number, line) in (2..).zip(&lines) {
        let line: Line = serde_json::from_slice(line).map_err(|_| damaged(number))?;
        *fits |= line.saved.is_some_and(continues) || line.saving == Some(found.fingerprint);
        in_doubt.extend(line.creating.map(|addr| (addr, true)));
        in_doubt.extend(line.changing.map(|addr| (addr, false)));
        line.settled.map(|addr| in_doubt.remove(&addr));
        for (instance, deposed) in line.remove {
            let addr = ObjectAddr { instance: instance.parse()?, deposed };
            in_doubt.remove(&addr.to_string());
            state.set(&addr, None);
        }
        for resource in line.set {
            for (addr, record) in decoder.resource(resource)? {
                in_doubt.remove(&addr.to_string());
                state.set(&addr, Some(Arc::new(record)));
            }
        }
        if let Some(whole) = line.state {
            *state = State::from_json(&whole)?;
        }
    }
    *fits |= continues(header.serial);
    Ok(replay)
}
