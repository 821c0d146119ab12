//! Where states are kept, as OpenTofu keeps and locks them: in files, S3, PostgreSQL or over HTTP.
//!
//! [`Settings`] are the arguments of a `backend` block, and a [`Record`] is what `init` remembers
//! of them. [`Backends::open`] gives a [`Backend`], which has a [`Slot`] for each workspace. A
//! [`Cipher`] encrypts what goes into one. States are only bytes here.
//!
//! This crate must never report a state as missing unless the store itself says so, put a
//! credential in a message, or look for one anywhere but in its settings and the user's files.

mod cipher;
mod holder;
mod http;
mod local;
mod pg;
mod record;
mod s3;
mod settings;
mod tls;
mod web;

use std::path::Path;

pub use cipher::{Cipher, Derivation, Hash, Method, Opened, Pbkdf2, Secret};
pub use holder::Holder;
pub use local::file_slot;
pub use record::Record;
pub use settings::Settings;
use stead_core::{Diagnostic, Env, Result};

pub const DEFAULT_WORKSPACE: &str = "default";

/// The CRC-32 of `bytes`.
pub fn fingerprint(bytes: &[u8]) -> u32 {
    let mut sum = flate2::Crc::new();
    sum.update(bytes);
    sum.sum()
}

/// The states of one root module.
pub trait Backend: Send + Sync {
    /// All but the default one, which always exists.
    fn workspaces(&self) -> Result<Vec<String>>;

    /// Contacts nothing.
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>>;
}

/// The place of one state.
pub trait Slot: Send {
    /// For messages, so it holds no secret.
    fn place(&self) -> String;

    /// The same for two slots only if they are the same place.
    fn identity(&self) -> String {
        self.place()
    }

    /// The state's file, if it is one on this machine.
    fn file(&self) -> Option<&Path> {
        None
    }

    /// Empty if there is no state.
    fn read(&mut self) -> Result<Vec<u8>>;

    /// Replaces the state whole or not at all.
    fn write(&mut self, bytes: &[u8]) -> Result<()>;

    /// Removes the state and its workspace.
    fn delete(&mut self) -> Result<()>;

    /// Tries once.
    fn lock(&mut self, holder: &Holder) -> Result<Attempt>;

    /// Gives up the lock that this slot took.
    fn unlock(&mut self) -> Result<()>;

    /// Removes the lock of another run.
    fn force_unlock(&mut self, id: &str) -> Result<()>;
}

pub enum Attempt {
    /// Also where the settings ask for no lock.
    Locked,
    /// The lock is in place, but the store would let a second one replace it.
    Unenforced,
    /// By a lock that ends with its process or connection.
    Busy(Option<Holder>),
    /// By a lock that stays until it is removed.
    Taken(Holder),
}

/// The only way to a backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backends {
    #[default]
    Real,
    /// Files only.
    Rehearsal,
}

impl Backends {
    /// Contacts nothing. Relative paths start at `dir`.
    pub fn open(self, settings: &Settings, env: &Env, dir: &Path) -> Result<Box<dyn Backend>> {
        if !self.reaches(settings) {
            let kind = settings.kind();
            return Err(Diagnostic::error(format!("a rehearsal does not reach `{kind}` backends")));
        }
        settings.open(env, dir)
    }

    pub fn reaches(self, settings: &Settings) -> bool {
        self == Self::Real || settings.is_local()
    }
}
