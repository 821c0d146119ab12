//! The only way from a resource to files, programs and the network.

use std::path::{Component, Path, PathBuf};

use stead_core::{Diagnostic, Env, Result};
use stead_hcl::Value;
use stead_provider::Call;

/// How much of the outside a run may touch.
#[derive(Clone, Debug, Default)]
pub enum Reach {
    #[default]
    Everything,
    /// A rehearsal in namespaces, which keep its writes and connections in.
    Enclosure,
    /// A rehearsal with no namespaces: no program runs, nothing is contacted, and files are
    /// written under this folder.
    Folder(PathBuf),
}

impl Reach {
    /// Refuses what only namespaces could keep from the real world.
    pub fn allow(&self, action: &str) -> Result<()> {
        let Self::Folder(_) = self else { return Ok(()) };
        Err(Diagnostic::error(format!("this system cannot rehearse {action}"))
            .detail("Without namespaces, nothing would keep it from real files and hosts."))
    }
}

pub(crate) struct Place {
    /// The root module's folder.
    pub(crate) dir: PathBuf,
    pub(crate) env: Env,
    pub(crate) reach: Reach,
}

impl Place {
    pub(crate) fn to_write(&self, given: impl AsRef<Path>) -> PathBuf {
        let path = self.real(given);
        let Reach::Folder(folder) = &self.reach else { return path };
        let mut inside = PathBuf::new();
        for part in std::path::absolute(&path).unwrap_or(path).components() {
            match part {
                Component::Normal(name) => inside.push(name),
                Component::ParentDir => drop(inside.pop()),
                _ => {}
            }
        }
        folder.join(inside)
    }

    /// What this run wrote there, or else what was there.
    pub(crate) fn to_read(&self, given: impl AsRef<Path>) -> PathBuf {
        let written = self.to_write(&given);
        if written.exists() { written } else { self.real(given) }
    }

    fn real(&self, given: impl AsRef<Path>) -> PathBuf {
        if self.dir == Path::new(".") { given.as_ref().to_owned() } else { self.dir.join(given) }
    }

    pub(crate) fn read(&self, given: &str) -> Result<Vec<u8>> {
        let path = self.to_read(given);
        std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))
    }
}

pub(crate) struct Run<'a> {
    pub(crate) place: &'a Place,
    /// The provider's block.
    pub(crate) settings: &'a Value,
    pub(crate) call: Call<'a>,
}
