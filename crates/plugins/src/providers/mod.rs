//! Chooses a version of each provider, fetches it, and pins it in the lock file.

mod install;
mod installed;
pub(crate) mod lock;
mod origins;

mod publish;

use std::collections::BTreeSet;
use std::path::Path;

use stead_core::{Diagnostic, Result, Span};
use stead_provider::{Constraints, Version};

pub use self::install::InstallOptions;
pub(crate) use self::installed::Known;
use self::lock::Pin;
use self::origins::{Content, Package};
use crate::files::Staging;
use crate::settings::implied_mirrors;
use crate::{Address, Origin, Report, Workdir, archive, files, hash};

/// A provider that the files or the state use.
pub struct Need {
    pub address: Address,
    pub constraints: Constraints,
    /// It is not installed, but its entry in the lock file stays, for those who use OpenTofu.
    pub is_built_in: bool,
    pub span: Option<Span>,
}

impl Need {
    fn placed(&self, error: Diagnostic) -> Diagnostic {
        error.context(self.address.short()).maybe_at(self.span.as_ref())
    }
}

/// The work on one provider.
struct Job<'a> {
    workdir: &'a Workdir,
    need: &'a Need,
    origins: Vec<Origin>,
    report: &'a dyn Report,
}

impl<'a> Job<'a> {
    /// With no `origins` given, the CLI configuration says which.
    fn new(
        workdir: &'a Workdir,
        need: &'a Need,
        origins: &[Origin],
        report: &'a dyn Report,
    ) -> Result<Self> {
        let address = &need.address;
        let origins = match (origins, &workdir.settings()?.methods) {
            ([], Some(methods)) => {
                methods.iter().filter(|it| it.serves(address)).map(|it| it.origin.clone()).collect()
            }
            ([], None) => {
                let mut folders = implied_mirrors(&workdir.dir, &workdir.env);
                folders.retain(|root| !files::names(&root.join(address.to_string())).is_empty());
                let registry = folders.is_empty().then_some(Origin::Registry);
                folders.into_iter().map(Origin::Folder).chain(registry).collect()
            }
            (given, _) => given.to_vec(),
        };
        Ok(Self { workdir, need, origins, report })
    }

    fn not_found(&self, what: &str) -> Diagnostic {
        let places: Vec<_> =
            self.origins.iter().map(|it| it.describe(&self.need.address)).collect();
        if places.is_empty() {
            return Diagnostic::error("`provider_installation` names no way to get it");
        }
        Diagnostic::error(format!("there is {what} in {}", places.join(" or ")))
    }

    /// That of `pin`, or else the newest that the files allow.
    fn version(&self, pin: Option<&Pin>) -> Result<Version> {
        let Need { address, constraints, .. } = self.need;
        if let Some(Pin { version, .. }) = pin {
            return installed::check_allowed(version, constraints).map(|()| version.clone());
        }
        let mut offered = Vec::new();
        for origin in &self.origins {
            offered.extend(origin.versions(self.workdir, address, self.report)?);
        }
        constraints.newest(&offered).cloned().ok_or_else(|| match offered.iter().max() {
            Some(newest) => self
                .not_found(&format!("no release for `{constraints}`"))
                .detail(format!("The newest is {newest}.")),
            None => self
                .not_found("no such provider")
                .hint("check its `source` in `required_providers`"),
        })
    }

    fn fetch(&self, version: &Version, platform: &str) -> Result<Package> {
        let mut found = self
            .origins
            .iter()
            .map(|it| it.fetch(self.workdir, &self.need.address, version, platform));
        let first = found.find_map(Result::transpose);
        first.unwrap_or_else(|| {
            Err(self.not_found(&format!("no package of {version} for {platform}")))
        })
    }
}

/// A package that is unpacked and has passed its checks, but is not yet in its place.
struct Staged {
    staging: Staging,
    /// Its own `h1:`.
    hash: String,
    /// With that, all that the lock file may take over.
    hashes: BTreeSet<String>,
}

impl Package {
    /// If there are `locked` hashes, it must have one of them.
    fn stage(&self, target: &Path, locked: &BTreeSet<String>) -> Result<Staged> {
        let staging = Staging::beside(target)?;
        match (&self.content, self.content.archive()) {
            (Content::Unpacked(original), _) => staging.link_to(original)?,
            (_, archive) => {
                archive.iter().try_for_each(|it| archive::unpack(it, "zip", &staging.path()))?;
            }
        }
        let hash = hash::of_folder(&staging.path())?;
        let own: Vec<String> = self
            .content
            .archive()
            .map(hash::of_archive)
            .transpose()?
            .into_iter()
            .chain([hash.clone()])
            .collect();
        let kept: Vec<_> = own.iter().filter(|it| self.promised.contains(it)).collect();
        if kept.is_empty() && !self.promised.is_empty() {
            return Err(Diagnostic::error(
                "the archive does not have the checksum that the mirror gave",
            ));
        }
        if !locked.is_empty() && !own.iter().any(|it| locked.contains(it)) {
            return Err(Diagnostic::error(format!("the package has none of the hashes in {}", lock::NAME))
                .hint("if the file was made on another platform, add this one with `stead providers lock`"));
        }
        let hashes = self.vouched.iter().chain(kept).chain([&hash]).cloned().collect();
        Ok(Staged { staging, hash, hashes })
    }
}
