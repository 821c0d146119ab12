//! The backend's part of `init`: remembers it, and brings the states along when it has changed.

use stead_backends::{Cipher, Record, Settings};
use stead_core::{Diagnostic, Result};

use super::storage::{changed, record_path};
use super::{DEFAULT_WORKSPACE, Location, Locking, Storage, Store};
use crate::Engine;

pub struct BackendSetup<'a> {
    pub engine: &'a Engine,
    pub block: Option<Settings>,
    /// Each `-backend-config`.
    pub options: Vec<&'a str>,
    /// Forgets the old backend.
    pub reconfigure: bool,
    pub migrate: bool,
    pub locking: Locking,
    /// Called only if a state has to be read.
    pub cipher: &'a dyn Fn() -> Result<Cipher>,
    pub confirm: &'a dyn Fn(&str) -> Result<bool>,
    pub say: &'a dyn Fn(&str),
}

impl BackendSetup<'_> {
    pub fn run(&self) -> Result<Storage> {
        let (engine, path) = (self.engine, record_path(self.engine));
        let record = if self.reconfigure { None } else { Record::read(&path)? };
        let block = self.block.clone().unwrap_or_default();
        let settings = match &record {
            Some(record) if record.is_of(&block) && self.options.is_empty() => {
                record.settings.clone()
            }
            _ => self.amended(block.clone())?,
        };
        let mut new = Storage::with(engine, &settings)?;
        // Nothing is remembered of a backend that does not answer.
        new.workspaces()?;
        new.location(DEFAULT_WORKSPACE, Cipher::default())?.is_vacant()?;
        let earlier = record.as_ref().map(|record| record.settings.clone()).unwrap_or_default();
        let old = Storage::with(engine, &earlier);
        let has_moved =
            earlier != settings && !old.as_ref().is_ok_and(|old| old.is_same_place(&new));
        if has_moved {
            if record.is_some() && !self.migrate {
                return Err(changed(&earlier, &settings));
            }
            // Both are open at once, so they cannot share their side files.
            new.side.push("migration");
            self.migrate(&old?, &new, record.is_none())?;
            new.side.pop();
        }
        if has_moved || self.reconfigure {
            Location::forget_sightings(&new.side);
        }
        if self.block.is_some() {
            Record::new(&block, settings).write(&path)?;
        } else if path.exists() {
            std::fs::remove_file(&path).map_err(|error| Diagnostic::io("remove", &path, &error))?;
        }
        Ok(new)
    }

    fn amended(&self, mut settings: Settings) -> Result<Settings> {
        if self.block.is_none() && self.options.iter().any(|option| !option.is_empty()) {
            self.engine.warn(Diagnostic::warning(
                "-backend-config does nothing without a `backend` block",
            ));
            return Ok(settings);
        }
        for option in &self.options {
            let amended = crate::config::amend_backend(&mut settings, self.engine, option);
            amended.map_err(|error| error.context("-backend-config"))?;
        }
        Ok(settings)
    }

    /// A `leftover` is a file that no block names. Once copied it is put away, or every fresh
    /// set-up would offer to copy it again, over newer work.
    fn migrate(&self, old: &Storage, new: &Storage, leftover: bool) -> Result<()> {
        let mut moves = Vec::new();
        for name in old.workspaces()?.into_iter().filter(|it| old.identity(it) != new.identity(it))
        {
            if old.location(&name, Cipher::default())?.is_vacant()? && name == DEFAULT_WORKSPACE {
                continue;
            }
            let cipher = (self.cipher)()?;
            let mut from = old.location(&name, cipher.clone())?;
            if !from.read()?.is_empty() || name != DEFAULT_WORKSPACE && !leftover {
                let to = new.location(&name, cipher);
                moves.push((
                    from,
                    to.map_err(|it| it.context(format!("cannot copy the workspace `{name}`")))?,
                ));
            }
        }
        moves.into_iter().try_for_each(|(from, to)| self.copy(from, to, leftover))
    }

    fn copy(&self, mut from: Location, mut to: Location, leftover: bool) -> Result<()> {
        let (source, target) = (from.place(), to.place());
        // They may be one place under two names, which cannot be locked twice.
        let state = from.read()?;
        if state.is_stored() && state == to.read()? && !leftover {
            return Ok(());
        }
        let open = |location| Store::open(self.engine, location, "migration", self.locking);
        let (mut from, mut to) = (open(from)?, open(to)?);
        let (state, count) =
            (from.state().clone(), |store: &Store| store.state().managed().count());
        if state.is_empty() {
            return to.create();
        }
        if !state.same_content(to.state()) {
            let loss = if to.state().is_empty() {
                String::new()
            } else {
                format!(", in place of the state with {} that is there", count(&to))
            };
            let amount = count(&from);
            if !(self.confirm)(&format!(
                "Copy the state with {amount} resources from {source} to {target}{loss}?"
            ))? {
                return Ok(());
            }
            to.push(state, true)?;
            (self.say)(&format!("Copied the state from {source} to {target}."));
        }
        if leftover { from.put_away() } else { Ok(()) }
    }
}
