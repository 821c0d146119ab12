//! Finds a provider that `init` installed, holds it to the lock file, and starts it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Result, lock};
use stead_provider::{Constraints, Provider, Version};

use super::lock::{Lock, NAME};
use crate::protocol::{Described, Launch, Plugin};
use crate::{Address, Workdir, files, hash, platform};

/// The plugins that this run has checked and asked for their schemas.
pub(crate) type Known = Mutex<BTreeMap<String, (Arc<Launch>, Arc<Described>)>>;

pub(super) fn check_allowed(locked: &Version, constraints: &Constraints) -> Result<()> {
    if constraints.allows(locked) {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "{NAME} has version {locked}, but the files ask for `{constraints}`"
    ))
    .hint("run `stead init -upgrade`"))
}

impl Workdir {
    pub(super) fn provider_folder(&self, address: &Address, version: &Version) -> PathBuf {
        self.data_dir().join("providers").join(address.folder(version, &platform()))
    }

    /// The folder that `dev_overrides` names for it.
    pub fn dev_override(&self, address: &Address) -> Result<Option<&Path>> {
        let mut overrides = self.settings()?.dev_overrides.iter();
        Ok(overrides.find(|it| it.0.short() == address.short()).map(|it| it.1.as_path()))
    }

    /// The versions in the lock file.
    pub fn locked_versions(&self) -> Result<BTreeMap<Address, Version>> {
        Ok(Lock::read(&self.dir)?
            .0
            .into_iter()
            .map(|(address, pin)| (address, pin.version))
            .collect())
    }

    pub fn plugin(
        &self,
        address: &Address,
        constraints: &Constraints,
    ) -> Result<Box<dyn Provider>> {
        let mut known = lock(&self.plugins);
        if let Some((launch, described)) = known.get(address.short()).cloned() {
            return Ok(Box::new(Plugin::new(launch, described)));
        }
        let (name, folder) = match self.dev_override(address)? {
            Some(folder) => (address.short().to_owned(), folder.to_owned()),
            None => self.verified(address, constraints)?,
        };
        let stem = address.file_stem();
        let program = files::program(&folder, &stem);
        let program = program.ok_or_else(|| {
            Diagnostic::error(format!("{} has no program `{stem}`", folder.display()))
        })?;
        let plugin = Plugin::describe(Launch {
            name,
            program,
            dir: self.dir.clone(),
            env: self.env.clone(),
        })?;
        known.insert(address.short().to_owned(), plugin.pattern());
        Ok(Box::new(plugin))
    }

    /// Its name with its version, and its folder.
    fn verified(&self, address: &Address, constraints: &Constraints) -> Result<(String, PathBuf)> {
        let short = address.short();
        let missing = || {
            Diagnostic::error(format!("the provider `{short}` is not installed"))
                .hint("run `stead init`")
        };
        let lock = Lock::read(&self.dir)?;
        let (locked_as, pin) = lock.find(address).ok_or_else(missing)?;
        check_allowed(&pin.version, constraints).map_err(|error| error.context(short))?;
        let folder = Some(self.provider_folder(locked_as, &pin.version))
            .filter(|it| it.is_dir())
            .ok_or_else(missing)?;
        if !pin.hashes.is_empty() && !pin.hashes.contains(&hash::of_folder(&folder)?) {
            return Err(Diagnostic::error(format!(
                "the installed `{short}` has none of the hashes in {NAME}"
            ))
            .detail(format!("It is in {}, and was not started.", folder.display()))
            .hint("run `stead init` to install it again"));
        }
        Ok((format!("{short} {}", pin.version), folder))
    }
}
