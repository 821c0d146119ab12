//! The local state file, opened for a run that may change it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Result, lock};

use super::State;
use super::journal::{self, Entry, Journal, Replay};
use super::lock::LockedFile;
use crate::address::ObjectAddr;
use crate::{Engine, Event};

/// OpenTofu does not read the journal, so a long apply also keeps the state file itself fresh.
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub enum Locking {
    Off,
    /// Waits this long for another run's lock.
    Wait(Duration),
}

pub struct Store {
    path: PathBuf,
    backup: Option<PathBuf>,
    locked: Option<LockedFile>,
    saved: State,
}

impl State {
    /// Reads a state without locking it, with what a running or interrupted apply has done so far.
    pub fn read(path: &Path) -> Result<Self> {
        let state = decode(path, std::fs::read(path))?;
        let replay = journal::replay(&journal::path_for(path), &state)?;
        Ok(replay.filter(|replay| replay.fits).map_or(state, |replay| replay.state))
    }
}

fn decode(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<State> {
    let bytes = match bytes {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        result => result.map_err(|error| Diagnostic::io("read", path, &error))?,
    };
    let source = stead_core::Source::decode(path, bytes)?;
    State::from_json(source.text()).map_err(|error| {
        let error = error.context(format!("cannot use the state {}", path.display()));
        let error = error.detail("The file was left as it is.");
        let backup = backup_path(path);
        if backup.exists() {
            return error.hint(format!("{} holds the state before the last run", backup.display()));
        }
        error
    })
}

fn backup_path(path: &Path) -> PathBuf {
    path.with_added_extension("backup")
}

impl Store {
    /// Locks the state until the store is dropped, and recovers what an interrupted run did.
    /// `operation` is what others who find it locked are told.
    pub fn open(engine: &Engine, path: &Path, operation: &str, locking: Locking) -> Result<Self> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|it| Diagnostic::io("create", folder, &it))?;
        }
        let mut locked = match locking {
            Locking::Off => None,
            Locking::Wait(timeout) => {
                Some(LockedFile::acquire(path, operation, timeout, &engine.env, &engine.cancel)?)
            }
        };
        let saved = decode(path, read(path, locked.as_mut()))?;
        let backup = Some(backup_path(path));
        let mut store = Self { path: path.to_owned(), backup, locked, saved };
        if let Some(replay) = journal::replay(&store.journal_path(), &store.saved)? {
            if store.locked.is_none() {
                return Err(Diagnostic::error(
                    "another run is using the state, or was interrupted",
                )
                .hint("run once without -lock=false to recover what it did"));
            }
            for warning in store.recover(replay)? {
                engine.events.emit(Event::Warning(warning));
            }
        }
        Ok(store)
    }

    /// Where the first save copies the old state; by default beside it. `None` makes no copy.
    pub fn set_backup(&mut self, backup: Option<PathBuf>) {
        self.backup = backup;
    }

    pub fn state(&self) -> &State {
        &self.saved
    }

    fn journal_path(&self) -> PathBuf {
        journal::path_for(&self.path)
    }

    fn recover(&mut self, replay: Replay) -> Result<Vec<Diagnostic>> {
        let journal = self.journal_path();
        let doubt = |addr| {
            Diagnostic::warning(format!("an interrupted run was creating {addr}"))
                .detail("It may exist although the state does not hold it.")
        };
        let mut warnings: Vec<_> = replay.in_doubt.iter().map(doubt).collect();
        if !replay.state.same_content(&self.saved) {
            if !replay.fits {
                warnings.push(self.set_aside(&replay.state)?);
                return Ok(warnings);
            }
            self.save(replay.state)?;
            warnings.push(Diagnostic::warning("recovered the work of an interrupted run"));
        }
        journal::remove(&journal)?;
        Ok(warnings)
    }

    /// Neither the journal nor the state is known to be right, so the user gets both.
    fn set_aside(&self, recovered: &State) -> Result<Diagnostic> {
        let stamp = jiff::Timestamp::now().as_second();
        let path = self.path.with_added_extension(format!("{stamp}.recovered"));
        write_atomically(&path, recovered.to_json()?.as_bytes())?;
        journal::remove(&self.journal_path())?;
        let objects =
            recovered.objects.iter().filter(|it| self.saved.objects.get(it.0) != Some(it.1));
        let objects: Vec<String> = objects.map(|(addr, _)| addr.to_string()).collect();
        Ok(Diagnostic::warning("the state was changed after a run that was interrupted")
            .detail(format!("What that run recorded was not applied: {}", objects.join(", ")))
            .hint(format!("{} is the state with those records", path.display())))
    }

    /// Writes `state` with the next serial, unless nothing has changed.
    pub fn save(&mut self, mut state: State) -> Result<()> {
        if self.saved.is_stored() && state.same_content(&self.saved) {
            return Ok(());
        }
        if !self.saved.lineage.is_empty() {
            state.lineage.clone_from(&self.saved.lineage);
        } else if state.lineage.is_empty() {
            state.lineage = uuid::Uuid::new_v4().to_string();
        }
        state.serial = self.saved.serial.saturating_add(1);
        self.overwrite(state)
    }

    /// Writes `state` with its own lineage and serial.
    pub(super) fn overwrite(&mut self, state: State) -> Result<()> {
        let text = state.to_json()?;
        if let Some(backup) = self.backup.as_ref().filter(|_| self.saved.is_stored()) {
            let old = read(&self.path, self.locked.as_mut());
            write_atomically(backup, &old.map_err(|it| Diagnostic::io("read", &self.path, &it))?)?;
        }
        self.backup = None;
        match &mut self.locked {
            Some(file) => (file.replace(text.as_bytes()))
                .map_err(|error| Diagnostic::io("write", &self.path, &error))?,
            None => write_atomically(&self.path, text.as_bytes())?,
        }
        self.saved = state;
        Ok(())
    }

    /// Starts recording changes to `state`. It is saved first, which also proves that it can be.
    pub(crate) fn record_from(&mut self, state: State) -> Result<Recorder<'_>> {
        self.save(state)?;
        let journal = Journal::create(self.journal_path(), &self.saved)?;
        let (state, next_snapshot) = (self.saved.clone(), Instant::now() + SNAPSHOT_INTERVAL);
        Ok(Recorder { journal, working: Mutex::new(Working { store: self, state, next_snapshot }) })
    }
}

fn read(path: &Path, locked: Option<&mut LockedFile>) -> io::Result<Vec<u8>> {
    locked.map_or_else(|| std::fs::read(path), LockedFile::read)
}

/// The state during an apply, shared by its threads.
pub(crate) struct Recorder<'a> {
    journal: Journal,
    working: Mutex<Working<'a>>,
}

struct Working<'a> {
    store: &'a mut Store,
    state: State,
    next_snapshot: Instant,
}

impl Recorder<'_> {
    /// Changes the state, in a way that survives a kill. [`Self::sync`] covers a loss of power.
    pub(crate) fn record(&self, entries: &[Entry<'_>]) -> Result<()> {
        let mut working = lock(&self.working);
        for (addr, record) in entries {
            working.state.set(addr, record.clone());
        }
        self.journal.record(entries)
    }

    /// Notes that the creation of `addr` is about to be requested.
    pub(crate) fn creating(&self, addr: &ObjectAddr) -> Result<()> {
        self.journal.creating(addr)
    }

    /// Notes that the creation of `addr` failed and left nothing.
    pub(crate) fn settled(&self, addr: &ObjectAddr) -> Result<()> {
        self.journal.settled(addr)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.journal.sync()?;
        let mut working = lock(&self.working);
        let started = Instant::now();
        if started >= working.next_snapshot {
            self.save(&mut working)?;
            // However large the state, writing it takes a small share of the time.
            working.next_snapshot = Instant::now() + SNAPSHOT_INTERVAL.max(started.elapsed() * 20);
        }
        Ok(())
    }

    fn save(&self, working: &mut Working<'_>) -> Result<()> {
        // Even with a journal that cannot be written, the state file must be tried.
        let serial = working.store.saved.serial.saturating_add(1);
        let _ = self.journal.saving(serial).and_then(|()| self.journal.sync());
        working.store.save(working.state.clone())
    }

    /// Makes the last edits, writes the state file and removes the journal.
    pub(crate) fn finish(self, edit: impl FnOnce(&mut State)) -> Result<()> {
        let mut working = lock(&self.working);
        edit(&mut working.state);
        let journal = working.store.journal_path();
        self.save(&mut working).map_err(|error| {
            error.detail(format!("The next run recovers this one from {}.", journal.display()))
        })?;
        journal::remove(&journal)
    }
}
