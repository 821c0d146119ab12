//! Takes a state's lock, and gets rid of one that a killed run in this folder left behind.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use stead_backends::{Attempt, Holder};
use stead_core::{Diagnostic, Result};

use super::{LANGUAGE_VERSION, Location};
use crate::Engine;

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub enum Locking {
    Off,
    /// Waits this long for another run's lock.
    Wait(Duration),
}

pub(super) struct Lock(Option<Claim>);

/// A file that the run keeps locked, with the id of each remote lock that it asks for. Whoever
/// gets to lock it next knows that those ids belong to a run that has ended.
struct Claim {
    file: File,
    abandoned: Vec<String>,
}

impl Claim {
    fn take(path: &Path, holder: &Holder) -> io::Result<Option<Self>> {
        let mut options = OpenOptions::new();
        let mut file = options.read(true).append(true).create(true).mode(0o600).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            result => result?,
        }
        // A copy of the folder has the ids too, while their run may be alive.
        let (mark, mut text) = (format!(" {} {}", holder.who, file.metadata()?.ino()), Vec::new());
        file.read_to_end(&mut text)?;
        let text = String::from_utf8_lossy(&text);
        let abandoned =
            text.lines().filter_map(|it| it.strip_suffix(&mark)).map(str::to_owned).collect();
        file.write_all(format!("\n{}{mark}", holder.id).as_bytes())?;
        file.sync_data()?;
        Ok(Some(Self { file, abandoned }))
    }
}

impl Lock {
    pub(super) fn acquire(
        engine: &Engine,
        location: &mut Location,
        operation: &str,
        timeout: Duration,
    ) -> Result<Self> {
        let holder = Holder::new(operation, &LANGUAGE_VERSION.to_string(), &engine.env);
        let (mut lock, started, mut wait) = (Self(None), Instant::now(), FIRST_WAIT);
        loop {
            let place = location.place();
            let locked_out = Diagnostic::error(format!("{place} is locked by another run"))
                .hint("wait for that run, or pass -lock-timeout=5m");
            let refusal = match lock.attempt(engine, location, &holder)? {
                Attempt::Locked => return Ok(lock),
                Attempt::Unenforced => {
                    engine.warn(Diagnostic::warning(format!("the store of {place} does not enforce locks"))
                        .detail("It ignores If-None-Match, so two runs that start together may both go ahead."));
                    return Ok(lock);
                }
                Attempt::Busy(other) => {
                    other.iter().map(Holder::to_string).fold(locked_out, Diagnostic::detail)
                }
                Attempt::Taken(other) if other.id.is_empty() => {
                    locked_out.detail(other.to_string())
                }
                Attempt::Taken(other) => locked_out.detail(other.to_string()).hint(format!(
                    "if it has died, `stead force-unlock {}` removes its lock",
                    other.id.escape_default()
                )),
            };
            let left = timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(refusal);
            }
            engine.cancel.sleep(wait.min(left))?;
            if location.as_file().is_none() {
                wait = LONGEST_WAIT.min(wait * 2);
            }
        }
    }

    fn attempt(
        &mut self,
        engine: &Engine,
        location: &mut Location,
        holder: &Holder,
    ) -> Result<Attempt> {
        if location.as_file().is_some() {
            return location.slot.lock(holder);
        }
        if self.0.is_none() {
            let path = location.side("lock");
            self.0 = Claim::take(&path, holder).map_err(|it| Diagnostic::io("lock", &path, &it))?;
        }
        let Some(claim) = &self.0 else { return Ok(Attempt::Busy(None)) };
        match location.slot.lock(holder)? {
            Attempt::Taken(other) if claim.abandoned.contains(&other.id) => {
                location.slot.force_unlock(&other.id)?;
                engine.warn(Diagnostic::warning("removed the lock of an interrupted run"));
                location.slot.lock(holder)
            }
            attempt => Ok(attempt),
        }
    }

    pub(super) fn release(self, location: &mut Location) -> Result<()> {
        location.slot.unlock().map_err(|error| {
            error
                .context("the lock was not released")
                .hint("if it is still there, the next run in this folder removes it")
        })?;
        if let Some(claim) = self.0 {
            let _ = claim.file.set_len(0);
        }
        Ok(())
    }
}
