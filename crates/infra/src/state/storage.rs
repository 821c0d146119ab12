//! The backend of a root module: the one that its files name and that its folder was set up with.

use std::path::PathBuf;

use stead_backends::{Backend, Cipher, Record, Settings};
use stead_core::{Diagnostic, Result};

use super::place::{check_name, data_dir};
use super::{DEFAULT_WORKSPACE, Location};
use crate::Engine;

pub struct Storage {
    backend: Box<dyn Backend>,
    /// For the journals, locks and histories of states that are not files.
    pub(super) side: PathBuf,
}

pub(super) fn record_path(engine: &Engine) -> PathBuf {
    data_dir(&engine.dir, &engine.env).join("terraform.tfstate")
}

impl Storage {
    pub(super) fn with(engine: &Engine, settings: &Settings) -> Result<Self> {
        let backend = engine.outside.backends.open(settings, &engine.env, &engine.dir)?;
        Ok(Self { backend, side: data_dir(&engine.dir, &engine.env).join("stead-state") })
    }

    /// Fails if the state may still be somewhere else: planning from a new and empty place would
    /// propose to make everything a second time.
    pub fn open(engine: &Engine, block: Option<Settings>) -> Result<Self> {
        let (path, block) = (record_path(engine), block.unwrap_or_default());
        block.check_support()?;
        let Some(record) = Record::read(&path)? else { return Self::first_use(engine, &block) };
        if record.is_of(&block) || record.settings == block {
            return Self::with(engine, &record.settings);
        }
        let [old, new] = [&record.settings, &block].map(|it| Self::with(engine, it));
        match (old, new) {
            (Ok(old), Ok(new)) if block.is_local() && old.is_same_place(&new) => Ok(new),
            _ => Err(changed(&record.settings, &block)),
        }
    }

    fn first_use(engine: &Engine, block: &Settings) -> Result<Self> {
        if !block.is_local() {
            let summary = format!("this folder is not set up for the backend `{}`", block.kind());
            return Err(Diagnostic::error(summary).hint("run `stead init`"));
        }
        let (usual, new) = (Self::with(engine, &Settings::default())?, Self::with(engine, block)?);
        if *block != Settings::default() {
            for name in usual.workspaces()? {
                let is_empty =
                    |storage: &Self| storage.backend.slot(&name)?.read().map(|it| it.is_empty());
                if !is_empty(&usual)? && is_empty(&new)? {
                    return Err(changed(&Settings::default(), block));
                }
            }
            // Only a later change of the block needs it, and the folder may be read-only.
            let _ = Record::new(block, block.clone()).write(&record_path(engine));
        }
        Ok(new)
    }

    pub(super) fn identity(&self, workspace: &str) -> Option<String> {
        self.backend.slot(workspace).ok().map(|slot| slot.identity())
    }

    pub(super) fn is_same_place(&self, other: &Self) -> bool {
        [DEFAULT_WORKSPACE, "other"].iter().all(|name| self.identity(name) == other.identity(name))
    }

    /// `default` first.
    pub fn workspaces(&self) -> Result<Vec<String>> {
        let mut names = self.backend.workspaces()?;
        names.retain(|name| name != DEFAULT_WORKSPACE && check_name(name).is_ok());
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.to_owned());
        Ok(names)
    }

    pub fn location(&self, workspace: &str, cipher: Cipher) -> Result<Location> {
        check_name(workspace)?;
        Ok(Location::new(self.backend.slot(workspace)?, cipher, self.side.join(workspace)))
    }
}

pub(super) fn changed(old: &Settings, new: &Settings) -> Diagnostic {
    let (old, new) = (old.kind(), new.kind());
    let summary = if old == new {
        format!("the settings of the backend `{old}` have changed")
    } else {
        format!("the backend has changed from `{old}` to `{new}`")
    };
    Diagnostic::error(summary)
        .detail("The state may still be in the old place.")
        .hint("`stead init -migrate-state` copies it to the new one")
        .hint("`stead init -reconfigure` uses the new one as it is")
}
