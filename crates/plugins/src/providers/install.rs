//! The part of `init` that is about providers.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, parallel_map};

use super::lock::{self, Lock, Pin};
use super::origins::{Content, Package};
use super::{Job, Need};
use crate::{Address, Origin, Report, Workdir, files, hash, platform};

const DOWNLOADS_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct InstallOptions {
    /// Choose versions anew.
    pub upgrade: bool,
    pub lock_is_readonly: bool,
    /// In place of every other origin.
    pub folders: Vec<PathBuf>,
}

impl Workdir {
    /// The lock file is written only if all went well.
    pub fn install(
        &self,
        needs: &[Need],
        options: &InstallOptions,
        report: &dyn Report,
    ) -> Result<(), Diagnostics> {
        let old = Lock::read(&self.dir)?;
        let origins: Vec<_> = options.folders.iter().cloned().map(Origin::Folder).collect();
        let results = parallel_map(needs, DOWNLOADS_AT_ONCE, |need| {
            let kept =
                || old.find(&need.address).map(|(address, pin)| (address.clone(), pin.clone()));
            if need.is_built_in {
                report.step(&format!("{} is built in", need.address.short()));
                return Ok(kept());
            }
            if let Some(folder) = self.dev_override(&need.address)? {
                report.step(&format!(
                    "{} is taken from {}",
                    need.address.short(),
                    folder.display()
                ));
                return Ok(kept());
            }
            let job = Job::new(self, need, &origins, report)?;
            job.install(&old, options).map(Some).map_err(|error| need.placed(error))
        });
        let mut found = Diagnostics::default();
        let new = Lock(results.into_iter().filter_map(|result| found.keep(result)?).collect());
        found.into_result()?;
        if new.selects_as(&old) {
            return Ok(());
        }
        if options.lock_is_readonly {
            report.warn(Diagnostic::warning(format!(
                "{} is out of date, and was left so",
                lock::NAME
            )));
            return Ok(());
        }
        Ok(self.write_lock(&new, report)?)
    }

    pub(super) fn write_lock(&self, lock: &Lock, report: &dyn Report) -> Result<()> {
        files::write_shared(&self.dir.join(lock::NAME), &lock.to_string())?;
        report.step(&format!("wrote {}, which belongs in version control", lock::NAME));
        Ok(())
    }
}

fn is_intact(folder: &Path, hashes: &BTreeSet<String>) -> bool {
    hash::of_folder(folder).is_ok_and(|hash| hashes.contains(&hash))
}

impl Job<'_> {
    fn install(&self, lock: &Lock, options: &InstallOptions) -> Result<(Address, Pin)> {
        let (address, locked) = (&self.need.address, lock.find(&self.need.address));
        if options.lock_is_readonly && locked.is_none() {
            return Err(Diagnostic::error(format!(
                "it is not in {}, and -lockfile=readonly forbids adding it",
                lock::NAME
            )));
        }
        let version = self.version(locked.map(|it| it.1).filter(|_| !options.upgrade))?;
        let mut pin = Pin {
            version,
            constraints: self.need.constraints.canonical(),
            hashes: BTreeSet::new(),
        };
        let name = format!("{} {}", address.short(), pin.version);
        if let Some((locked_as, old)) = locked.filter(|it| it.1.version == pin.version) {
            if is_intact(&self.workdir.provider_folder(locked_as, &pin.version), &old.hashes) {
                self.report.step(&format!("{name} is installed already"));
                return Ok((locked_as.clone(), Pin { hashes: old.hashes.clone(), ..pin }));
            }
            // The other public registry builds some providers itself, so its hashes differ.
            if locked_as == address {
                pin.hashes.clone_from(&old.hashes);
            } else if options.lock_is_readonly {
                return Err(Diagnostic::error(format!(
                    "it is locked for {}, and -lockfile=readonly forbids changing that",
                    locked_as.host()
                )));
            }
        }
        let assurance = self.put_in_place(&mut pin)?;
        self.report.step(&format!("installed {name} ({assurance})"));
        Ok((address.clone(), pin))
    }

    /// Adds the package's hashes to `pin`, and says how it was checked.
    fn put_in_place(&self, pin: &mut Pin) -> Result<String> {
        let (address, settings) = (&self.need.address, self.workdir.settings()?);
        let target = self.workdir.provider_folder(address, &pin.version);
        let cached = settings
            .cache
            .as_ref()
            .map(|root| root.join(address.folder(&pin.version, &platform())));
        let from_cache = |folder: &Path, assurance: &str| Package {
            content: Content::Unpacked(folder.to_owned()),
            promised: Vec::new(),
            vouched: Vec::new(),
            assurance: assurance.to_owned(),
        };
        let is_usable = |folder: &Path| {
            is_intact(folder, &pin.hashes)
                || settings.trusts_cache && pin.hashes.is_empty() && folder.is_dir()
        };
        let package = match &cached {
            Some(folder) if is_usable(folder) => from_cache(folder, "from the shared cache"),
            Some(folder) => {
                let package = self.fetch(&pin.version, &platform())?;
                self.place(&package, folder, pin)?;
                from_cache(folder, &package.assurance)
            }
            None => self.fetch(&pin.version, &platform())?,
        };
        self.place(&package, &target, pin)?;
        Ok(package.assurance)
    }

    fn place(&self, package: &Package, target: &Path, pin: &mut Pin) -> Result<()> {
        let staged = package.stage(target, &pin.hashes)?;
        let stem = self.need.address.file_stem();
        let program = files::program(&staged.staging.path(), &stem);
        let program = program
            .ok_or_else(|| Diagnostic::error(format!("the package has no program `{stem}`")))?;
        // An archive that was made on Windows has no modes.
        if package.content.archive().is_some() {
            let made = std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755));
            made.map_err(|error| Diagnostic::io("set the mode of", &program, &error))?;
        }
        // Another run may be using what is there, or it may be the mirror itself.
        if !is_intact(target, &BTreeSet::from([staged.hash])) {
            staged.staging.commit()?;
        }
        pin.hashes.extend(staged.hashes);
        Ok(())
    }
}
