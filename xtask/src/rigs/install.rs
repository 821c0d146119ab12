//! Installs what the rigs need. The only commands that reach the outside start here.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::Rigs;
use crate::Cmd;
use crate::command::SYSTEM_PATH;

/// A conda-forge environment, with packages from PyPI on top.
pub(super) struct Recipe {
    pub(super) name: &'static str,
    pub(super) conda: &'static [&'static str],
    pub(super) pip: &'static [&'static str],
}

impl Rigs {
    /// Gives the folder with the recipe's programs.
    pub(super) fn install(&self, recipe: &Recipe) -> Result<PathBuf> {
        let prefix = self.cache.join(recipe.name);
        let pins = [recipe.conda, recipe.pip].concat().join("\n");
        // An environment cannot be renamed into place, so a last file says that it is whole.
        let receipt = prefix.join("installed.txt");
        let _lock = self.lock(recipe.name)?;
        if fs::read_to_string(&receipt).ok().as_ref() != Some(&pins) {
            let micromamba = find("micromamba", &env::var_os("PATH").unwrap_or_default()).context(
                "the peers come from conda-forge: install micromamba and put it on PATH",
            )?;
            announce(recipe.name, &prefix);
            if prefix.exists() {
                fs::remove_dir_all(&prefix)?;
            }
            let create = ["create", "--yes", "--override-channels", "--channel=conda-forge"];
            installer(micromamba).args(create).arg("-p").arg(&prefix).args(recipe.conda).ok()?;
            if !recipe.pip.is_empty() {
                let pip = installer(prefix.join("bin/python")).args(["-I", "-m", "pip"]);
                pip.args(["install", "--no-compile"]).args(recipe.pip).ok()?;
            }
            fs::write(receipt, pins)?;
        }
        Ok(prefix.join("bin"))
    }

    /// A folder for Ansible's `PYTHONPATH`, with libraries that only some checks want it to have.
    pub fn python_libraries(&self, pins: &[&str]) -> Result<PathBuf> {
        let folder = self.cache.join(pins.join("+"));
        let python = self.ansible()?.join("python");
        let _lock = self.lock("python-libraries")?;
        let receipt = folder.join("installed.txt");
        if !receipt.exists() {
            announce(&pins.join(", "), &folder);
            let pip =
                installer(python).args(["-I", "-m", "pip", "install", "--upgrade", "--target"]);
            pip.arg(&folder).args(pins).ok()?;
            fs::write(receipt, "")?;
        }
        Ok(folder)
    }

    /// Installs the package of each `(program, package)` whose program is missing.
    pub fn debian_packages(&self, needed: &[(&str, &str)]) -> Result<()> {
        let _lock = self.lock("apt")?;
        let missing = needed.iter().filter(|(program, _)| find(program, SYSTEM_PATH).is_none());
        let packages: Vec<&str> = missing.map(|(_, package)| *package).collect();
        if packages.is_empty() {
            return Ok(());
        }
        let names = packages.join(", ");
        let apt_get = find("apt-get", SYSTEM_PATH).with_context(|| format!("install {names}"))?;
        announce(&names, Path::new("/usr"));
        let apt = || {
            let apt = installer(&apt_get).env("DEBIAN_FRONTEND", "noninteractive");
            apt.args(["--yes", "--no-install-recommends", "-oDPkg::Lock::Timeout=300"])
        };
        // One broken source fails the update; what matters is whether the install then works.
        apt().arg("update").output()?;
        apt().arg("install").args(packages).ok()?;
        Ok(())
    }

    /// Keeps other runs out until the file is dropped.
    pub(super) fn lock(&self, name: &str) -> Result<File> {
        let lock = || {
            fs::create_dir_all(&self.cache)?;
            let file = File::create(self.cache.join(format!("{name}.lock")))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("cannot write in {}; set STEAD_RIGS", self.cache.display()))
    }
}

/// A command that keeps the caller's proxies, mirrors and certificates.
pub(super) fn installer(program: impl AsRef<OsStr>) -> Cmd {
    let path = format!("{SYSTEM_PATH}:{}", env::var("PATH").unwrap_or_default());
    Cmd::new(program).envs(env::vars_os()).env("PATH", path).limit(Duration::from_mins(20))
}

#[expect(clippy::print_stderr, reason = "an install takes minutes")]
pub(super) fn announce(what: &str, folder: &Path) {
    eprintln!("installing {what} in {}", folder.display());
}

fn find(program: &str, path: &(impl AsRef<OsStr> + ?Sized)) -> Option<PathBuf> {
    env::split_paths(path).map(|folder| folder.join(program)).find(|file| file.is_file())
}
