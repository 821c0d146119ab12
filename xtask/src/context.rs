//! What every check is given.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use crate::Lab;
use crate::rigs::{HostKind, Rigs};

#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
}

pub struct Context {
    stead: PathBuf,
    rigs: Rigs,
    record: bool,
}

impl Context {
    /// Builds stead, unless `STEAD_BIN` names the binary to test.
    pub fn new(profile: Profile, record: bool) -> Result<Self> {
        let stead = path_variable("STEAD_BIN").map_or_else(|| build(profile), Ok)?;
        Ok(Self { stead: std::path::absolute(stead)?, rigs: Rigs::locate()?, record })
    }

    /// A scratch folder and a network with only a loopback.
    pub fn lab(&self) -> Result<Lab<'_>> {
        Lab::new(self, None)
    }

    /// A lab whose network also has the SSH hosts `h1` to `h{count}`, in the group `test`.
    pub fn lab_with_hosts(&self, count: u8, kind: HostKind) -> Result<Lab<'_>> {
        self.lab_with_packages(count, kind, &[])
    }

    /// A lab whose hosts have these Debian packages too.
    pub fn lab_with_packages(
        &self,
        count: u8,
        kind: HostKind,
        packages: &[&str],
    ) -> Result<Lab<'_>> {
        Lab::new(self, Some((count, kind, packages)))
    }

    pub fn stead(&self) -> &Path {
        &self.stead
    }

    pub fn rigs(&self) -> &Rigs {
        &self.rigs
    }

    /// A path in the repository.
    pub fn repo(&self, path: impl AsRef<Path>) -> PathBuf {
        repository().join(path)
    }

    /// A path in the material that is kept beside the repository, such as `pve/recordings`.
    pub fn shared(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let shared = path_variable("STEAD_SHARED").unwrap_or_else(|| self.repo("../shared"));
        let path = shared.join(path);
        path.canonicalize().with_context(|| {
            format!(
                "this check reads {}; put the folder `shared` beside the repository, \
                 or name it in STEAD_SHARED",
                path.display()
            )
        })
    }

    /// Whether `--record` was given.
    pub fn recording(&self) -> bool {
        self.record
    }

    /// Checks that the repository's expected-result `file` holds what the real tool just gave.
    /// With `--record`, makes it so. Never pass stead's own output.
    pub fn recorded(&self, file: impl AsRef<Path>, from_real_tool: &str) -> Result<()> {
        let path = self.repo(&file);
        if self.record {
            fs::create_dir_all(path.parent().context("an expected-result file needs a name")?)?;
            return Ok(fs::write(path, from_real_tool)?);
        }
        let stale = || format!("{} is out of date; run with --record", file.as_ref().display());
        let kept = fs::read_to_string(path).with_context(stale)?;
        ensure_same(from_real_tool, &kept).with_context(stale)
    }
}

/// Fails with a diff unless the two texts are equal.
pub fn ensure_same(expected: &str, actual: &str) -> Result<()> {
    if expected == actual {
        return Ok(());
    }
    let diff = similar::TextDiff::from_lines(expected, actual);
    bail!("the texts differ\n{}", diff.unified_diff().header("expected", "actual"))
}

pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn cargo() -> Command {
    Command::new(path_variable("CARGO").unwrap_or_else(|| "cargo".into()))
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the repository")
}

fn build(profile: Profile) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--package=stead", "--message-format=json-render-diagnostics"]);
    if let Profile::Release = profile {
        cargo.arg("--release");
    }
    let output = cargo.current_dir(repository()).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run cargo")?;
    ensure!(output.status.success(), "stead does not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .filter_map(|message| message.ok()?["executable"].as_str().map(PathBuf::from))
        .last()
        .context("cargo built no binary")
}
