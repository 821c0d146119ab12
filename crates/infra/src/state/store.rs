//! A state, opened for a run that may change it.

use std::path::PathBuf;

use serde::Deserialize;
use stead_backends::fingerprint;
use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Result};

use super::journal::{self, Replay};
use super::lock::Lock;
use super::{Location, Locking, State};
use crate::Engine;

/// Where a state goes that its backend would not take.
pub(super) const ERRORED: &str = "errored.tfstate";

pub struct Store {
    pub(super) engine: Engine,
    pub(super) location: Location,
    lock: Option<Lock>,
    saved: State,
    /// What is stored is not encrypted as it would be now.
    is_outdated: bool,
    backup: Option<PathBuf>,
    has_written: bool,
    /// The serials and fingerprints of writes that failed, but may have arrived.
    doubtful: Vec<(u64, u32)>,
}

/// Readable even in a state that is encrypted.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Label {
    lineage: String,
    serial: u64,
}

impl Store {
    /// Locks the state until the store is dropped, and recovers what an interrupted run did.
    /// `operation` is what others who find it locked are told.
    pub fn open(
        engine: &Engine,
        mut location: Location,
        operation: &str,
        locking: Locking,
    ) -> Result<Self> {
        let journal = location.side("journal");
        if let Some(folder) = location.as_file().unwrap_or(&journal).parent() {
            stead_core::fs::make_folder(folder)?;
        }
        let lock = match locking {
            Locking::Off => None,
            Locking::Wait(timeout) => {
                Some(Lock::acquire(engine, &mut location, operation, timeout)?)
            }
        };
        let mut store = Self {
            engine: engine.clone(),
            backup: location.backup(),
            location,
            lock,
            saved: State::default(),
            is_outdated: false,
            has_written: false,
            doubtful: Vec::new(),
        };
        let found = store.location.find()?;
        let replay = journal::replay(&journal, &store.location.cipher, &found)?;
        (store.saved, store.is_outdated) = (found.state, found.is_outdated);
        store.location.note_sighting(&store.saved);
        if let Some(replay) = replay {
            if store.lock.is_none() {
                return Err(Diagnostic::error(
                    "another run is using the state, or was interrupted",
                )
                .hint("run once without -lock=false to recover what it did"));
            }
            store.recover(replay)?;
            journal::remove(&journal)?;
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

    pub fn location(&self) -> &Location {
        &self.location
    }

    fn recover(&mut self, replay: Replay) -> Result<()> {
        for (addr, is_new) in &replay.in_doubt {
            self.engine.warn(if *is_new {
                Diagnostic::warning(format!("an interrupted run was creating {addr}"))
                    .detail("It may exist although the state does not hold it.")
            } else {
                Diagnostic::warning(format!("an interrupted run was changing or destroying {addr}"))
                    .detail("The plan starts from what the refresh finds of it.")
            });
        }
        if !replay.state.same_content(&self.saved) {
            if !replay.fits {
                return self.set_aside(&replay.state);
            }
            self.save(replay.state)?;
            self.engine.warn(Diagnostic::warning("recovered the work of an interrupted run"));
        }
        let errored = self.engine.dir.join(ERRORED);
        let copy = State::read_copy(&errored, self.location.cipher.clone());
        if copy
            .is_ok_and(|copy| copy.lineage == self.saved.lineage && copy.same_content(&self.saved))
        {
            let _ = std::fs::remove_file(errored);
        }
        Ok(())
    }

    /// Neither the journal nor the state is known to be right, so the user gets both.
    fn set_aside(&self, recovered: &State) -> Result<()> {
        let (stamp, usual) = (
            jiff::Timestamp::now().as_second(),
            crate::under(&self.engine.dir, "terraform.tfstate"),
        );
        let path = self
            .location
            .as_file()
            .unwrap_or(&usual)
            .with_added_extension(format!("{stamp}.recovered"));
        write_atomically(&path, &recovered.seal(&self.location.cipher)?)?;
        let objects =
            recovered.objects.iter().filter(|it| self.saved.objects.get(it.0) != Some(it.1));
        let objects: Vec<String> = objects.map(|(addr, _)| addr.to_string()).collect();
        self.engine.warn(
            Diagnostic::warning("the state was changed after a run that was interrupted")
                .detail(format!("What that run recorded was not applied: {}", objects.join(", ")))
                .hint(format!("{} is the state with those records", path.display())),
        );
        Ok(())
    }

    /// Writes `state` with the next serial, unless nothing has changed.
    pub fn save(&mut self, state: State) -> Result<()> {
        self.successor(state).map_or(Ok(()), |state| self.overwrite(state))
    }

    /// Makes the workspace exist. A local one does with its folder.
    pub fn create(&mut self) -> Result<()> {
        if self.location.as_file().is_some() || self.saved.is_stored() {
            Ok(())
        } else {
            self.save(State::default())
        }
    }

    /// Removes the state and its workspace.
    pub fn delete(mut self) -> Result<()> {
        if self.location.as_file().is_none() {
            self.keep_old()?;
        }
        self.location.slot.delete()?;
        self.location.note_sighting(&State::default());
        Ok(())
    }

    /// Leaves only the backup of a file.
    pub(super) fn put_away(&mut self) -> Result<()> {
        self.keep_old()?;
        self.location.slot.write(&[])
    }

    /// `state` as it would be saved, or `None` if there is no need to.
    pub(super) fn successor(&self, mut state: State) -> Option<State> {
        let is_settled = !self.is_outdated && self.doubtful.is_empty();
        if self.saved.is_stored() && is_settled && state.same_content(&self.saved) {
            return None;
        }
        if !self.saved.lineage.is_empty() {
            state.lineage.clone_from(&self.saved.lineage);
        } else if state.lineage.is_empty() {
            state.lineage = uuid::Uuid::new_v4().to_string();
        }
        state.serial = self.doubtful.last().map_or(self.saved.serial, |it| it.0).saturating_add(1);
        Some(state)
    }

    /// Writes `state` with its own lineage and serial.
    pub(super) fn overwrite(&mut self, state: State) -> Result<()> {
        let bytes = state.seal(&self.location.cipher)?;
        self.write(state, &bytes)?;
        self.remember_latest(&bytes);
        Ok(())
    }

    /// `bytes` hold `state`.
    pub(super) fn write(&mut self, state: State, bytes: &[u8]) -> Result<()> {
        if !self.has_written {
            self.keep_old()?;
        } else if self.lock.is_none() || self.location.as_file().is_none() {
            self.read_unchanged()?;
        }
        if let Err(error) = self.location.slot.write(bytes) {
            self.doubtful.push((state.serial, fingerprint(bytes)));
            return Err(error);
        }
        self.location.note_sighting(&state);
        (self.saved, self.is_outdated, self.doubtful) = (state, false, Vec::new());
        Ok(())
    }

    /// So that a remote state which is lost can be restored as it last was.
    pub(super) fn remember_latest(&self, bytes: &[u8]) {
        if self.location.as_file().is_none()
            && !self.saved.is_empty()
            && let Err(error) = self.location.remember(&self.saved, bytes)
        {
            self.engine.warn(error);
        }
    }

    /// A lock can be off, forced or lost. Then this is what keeps another's save from being undone.
    fn read_unchanged(&mut self) -> Result<Vec<u8>> {
        let bytes = self.location.slot.read()?;
        let label = serde_json::from_slice::<Label>(&bytes).or_else(|_| {
            let state = self.location.decode(bytes.clone())?.state;
            Ok::<_, Diagnostic>(Label { lineage: state.lineage, serial: state.serial })
        })?;
        let is_same = (&label.lineage, label.serial) == (&self.saved.lineage, self.saved.serial);
        if is_same || self.doubtful.contains(&(label.serial, fingerprint(&bytes))) {
            return Ok(bytes);
        }
        let place = self.location.place();
        Err(Diagnostic::error(format!("another run has changed {place} during this one")))
    }

    /// Makes the backup, and adds to the history.
    fn keep_old(&mut self) -> Result<()> {
        let mut old = self.read_unchanged()?;
        if self.is_outdated {
            self.location.reseal_copies()?;
            old = self.saved.seal(&self.location.cipher)?;
        }
        if let Some(backup) = self.backup.as_ref().filter(|_| self.saved.is_stored()) {
            write_atomically(backup, &old)?;
        }
        if !self.saved.is_empty() {
            self.location.remember(&self.saved, &old)?;
        }
        self.has_written = true;
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.lock.take().map(|lock| lock.release(&mut self.location)) {
            self.engine.warn(error);
        }
    }
}
