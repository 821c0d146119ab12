//! Sources in git, through the user's own `git` with its keys and helpers.

use std::path::Path;
use std::process::{Command, Stdio};

use stead_core::{Diagnostic, Result};

use crate::Installer;

impl Installer<'_> {
    /// `into` is an empty folder. An empty `version` is the default branch.
    pub(crate) fn clone_repository(&self, url: &str, version: &str, into: &Path) -> Result<()> {
        if version.starts_with('-') {
            return Err(Diagnostic::error(format!("`{version}` is not a branch, tag or commit")));
        }
        let lenient = self.ignore_certs.then_some(["-c", "http.sslVerify=false"]);
        self.git(
            Command::new("git")
                .args(lenient.into_iter().flatten())
                .args(["clone", "--quiet", "--", url])
                .arg(into),
        )?;
        if !matches!(version, "" | "*") {
            self.git(
                Command::new("git").current_dir(into).args(["checkout", "--quiet", version, "--"]),
            )?;
        }
        Ok(())
    }

    /// The files of `version` as a tar archive.
    pub(crate) fn export_repository(&self, url: &str, version: &str) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()
            .map_err(|error| Diagnostic::io("write to", &std::env::temp_dir(), &error))?;
        self.clone_repository(url, version, folder.path())?;
        self.git(Command::new("git").current_dir(folder.path()).args([
            "archive",
            "--format=tar",
            "HEAD",
        ]))
    }

    fn git(&self, command: &mut Command) -> Result<Vec<u8>> {
        // In a git hook these name the user's own repository.
        let env = self
            .env
            .iter()
            .filter(|(name, _)| !matches!(*name, "GIT_DIR" | "GIT_WORK_TREE" | "GIT_INDEX_FILE"));
        let output = (command.env_clear().envs(env).stdin(Stdio::inherit()).output())
            .map_err(|error| Diagnostic::io("run", Path::new("git"), &error).hint("install git"))?;
        if !output.status.success() {
            return Err(Diagnostic::error("git failed")
                .detail(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }
}
