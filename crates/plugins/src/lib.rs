//! Providers and modules from elsewhere: installing them as OpenTofu does, and running plugins.
//!
//! A [`Workdir`] is a root module with its `.terraform` folder and lock file. `init` fills it
//! through [`ModuleInstaller`] and [`Workdir::install`]; every other command only looks things up,
//! with [`Workdir::find_module`] and [`Workdir::plugin`], and contacts no registry.
//!
//! This crate must never start a program that fails the lock file's hashes, leave a plugin running,
//! or send a token to a host that it is not for.

mod address;
mod archive;
mod files;
mod hash;
mod modules;
mod protocol;
mod providers;
mod remote;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use address::Address;
pub use modules::{ModuleCall, ModuleInstaller};
pub use providers::{InstallOptions, Need};
pub use settings::Origin;
use stead_core::{Cancel, Diagnostic, Env, Result};

use crate::settings::Settings;

/// Where an installation says what it does.
pub trait Report: Send + Sync {
    /// A lower-case phrase.
    fn step(&self, text: &str);
    fn warn(&self, warning: Diagnostic);
}

pub struct Workdir {
    dir: PathBuf,
    env: Env,
    cancel: Cancel,
    settings: OnceLock<Result<Settings>>,
    connections: remote::Connections,
    plugins: providers::Known,
}

impl Workdir {
    /// Reads nothing yet.
    pub fn new(dir: &Path, env: Env, cancel: Cancel) -> Self {
        Self {
            dir: dir.to_owned(),
            env,
            cancel,
            settings: OnceLock::new(),
            connections: remote::Connections::default(),
            plugins: providers::Known::default(),
        }
    }

    fn settings(&self) -> Result<&Settings> {
        self.settings
            .get_or_init(|| Settings::load(&self.dir, &self.env))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// From the root module.
    fn data_dir_name(&self) -> &Path {
        Path::new(self.env.non_empty("TF_DATA_DIR").unwrap_or(".terraform"))
    }

    fn data_dir(&self) -> PathBuf {
        self.dir.join(self.data_dir_name())
    }
}

/// This system, as Go names it: `linux_amd64`.
pub fn platform() -> String {
    let system = std::env::consts::OS.replace("macos", "darwin");
    let names = [("x86_64", "amd64"), ("aarch64", "arm64"), ("x86", "386")];
    let machine = names.iter().find(|it| it.0 == std::env::consts::ARCH);
    format!("{system}_{}", machine.map_or(std::env::consts::ARCH, |it| it.1))
}
