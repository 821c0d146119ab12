//! The state during an apply: each step goes to the journal, and the whole to the backend.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use stead_backends::fingerprint;
use stead_core::fs::write_atomically;
use stead_core::{Cancel, Diagnostic, Result, lock};

use super::journal::{self, Entry, Journal};
use super::store::ERRORED;
use super::{State, Store};
use crate::address::ObjectAddr;

/// Other tools and other machines do not read the journal, so the state itself is kept fresh too.
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(2);

/// Shared by the threads of the apply.
pub(crate) struct Recorder<'a> {
    journal: Journal,
    state: Mutex<State>,
    store: Mutex<&'a mut Store>,
    /// Something outside has been touched since the last snapshot.
    is_ahead: AtomicBool,
}

impl Store {
    /// Starts recording changes to `state`, which is saved first.
    pub(crate) fn record_from(&mut self, state: State) -> Result<Recorder<'_>> {
        self.save(state)?;
        let (path, cipher) = (self.location.side("journal"), self.location.cipher.clone());
        Ok(Recorder {
            journal: Journal::create(path, cipher, self.state())?,
            state: Mutex::new(self.state().clone()),
            store: Mutex::new(self),
            is_ahead: AtomicBool::new(false),
        })
    }
}

struct StopOnDrop(Cancel);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Recorder<'_> {
    /// Changes the state, in a way that survives a kill. [`Self::sync`] covers a loss of power.
    pub(crate) fn record(&self, entries: &[Entry<'_>]) -> Result<()> {
        let mut state = lock(&self.state);
        for (addr, record) in entries {
            state.set(addr, record.clone());
        }
        self.journal.record(entries)
    }

    /// Notes that `addr` is about to be created, or else updated or destroyed.
    pub(crate) fn intend(&self, addr: &ObjectAddr, is_new: bool) -> Result<()> {
        self.journal.intend(addr, is_new)
    }

    /// Notes that an operation on `addr` failed and changed nothing.
    pub(crate) fn settled(&self, addr: &ObjectAddr) -> Result<()> {
        self.journal.settled(addr)
    }

    pub(crate) fn sync(&self) -> Result<()> {
        self.is_ahead.store(true, Ordering::Relaxed);
        self.journal.sync()
    }

    /// Saves the state now and then while `work` runs, without holding it up.
    pub(crate) fn with_snapshots<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let stop = StopOnDrop(Cancel::default());
            let stopped = stop.0.clone();
            scope.spawn(move || self.snapshot_until(&stopped));
            work()
        })
    }

    fn snapshot_until(&self, stop: &Cancel) {
        let mut pause = SNAPSHOT_INTERVAL;
        while stop.sleep(pause).is_ok() {
            let started = Instant::now();
            if self.is_ahead.swap(false, Ordering::Relaxed) {
                let (mut store, state) = (lock(&self.store), lock(&self.state).clone());
                if let Err(error) = self.save(&mut store, state) {
                    self.is_ahead.store(true, Ordering::Relaxed);
                    store
                        .engine
                        .warn(error.detail("The apply goes on, and its journal has every step."));
                }
            }
            // However large the state, writing it takes a small share of the time.
            pause = SNAPSHOT_INTERVAL.max(started.elapsed() * 10);
        }
    }

    /// Gives what was written, if anything was.
    fn save(&self, store: &mut Store, state: State) -> Result<Option<Vec<u8>>> {
        let Some(state) = store.successor(state) else { return Ok(None) };
        let (bytes, serial) = (state.seal(&store.location.cipher)?, state.serial);
        // Even with a journal that cannot be written, the state must be tried.
        let _ = self.journal.saving(fingerprint(&bytes)).and_then(|()| self.journal.sync());
        store.write(state, &bytes)?;
        let _ = self.journal.saved(serial);
        Ok(Some(bytes))
    }

    /// Makes the last edits, saves the state and removes the journal.
    pub(crate) fn finish(self, edit: impl FnOnce(&mut State)) -> Result<()> {
        let (mut store, mut state) = (lock(&self.store), lock(&self.state));
        edit(&mut state);
        match self.save(&mut store, state.clone()) {
            Ok(written) => written.iter().for_each(|bytes| store.remember_latest(bytes)),
            Err(error) => return Err(self.rescue(&store, &state, error)),
        }
        journal::remove(&store.location.side("journal"))
    }

    /// Leaves a state that could not be saved on this machine, and says where.
    fn rescue(&self, store: &Store, state: &State, error: Diagnostic) -> Diagnostic {
        let state = store.successor(state.clone()).unwrap_or_else(|| state.clone());
        let mut error = error.context("the state was not saved");
        if self.journal.conclude(&state).and_then(|()| self.journal.sync()).is_ok() {
            error = error.hint("the next `stead plan` in this folder saves it, unless another run has changed the state");
        }
        let stamped = format!("errored.{}.tfstate", jiff::Timestamp::now().as_millisecond());
        let dir = &store.engine.dir;
        let temp = PathBuf::from(store.engine.env.non_empty("TMPDIR").unwrap_or("/tmp"));
        let paths = [crate::under(dir, ERRORED), crate::under(dir, &stamped), temp.join(&stamped)];
        let bytes = state.seal(&store.location.cipher);
        let write = |path: &&PathBuf| {
            !path.exists() && bytes.as_ref().is_ok_and(|it| write_atomically(path, it).is_ok())
        };
        match paths.iter().find(write).map(|path| path.display()) {
            Some(path) => error
                .detail(format!("Nothing is lost: it is in {path}."))
                .hint(format!("from anywhere else, `stead state push {path}` does")),
            None => error.detail("No copy of it could be written on this machine either."),
        }
    }
}
