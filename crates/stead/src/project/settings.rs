//! `stead.toml`

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use stead_core::{Diagnostic, Result, Source};
use stead_pve_api::{Fence, IdRange, Safeguards};
use toml::{Spanned, Value};

pub(super) const FILE: &str = "stead.toml";

/// Its paths are relative to it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) terraform: Option<Spanned<PathBuf>>,
    pub(super) playbooks: Option<Vec<Spanned<PathBuf>>>,
    #[serde(default)]
    pub(super) inventory: Vec<Spanned<PathBuf>>,
    backup_before_destroy: Option<Spanned<String>>,
    #[serde(default)]
    fingerprints: Vec<Spanned<String>>,
    fence: Option<FenceSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FenceSettings {
    vmids: Option<Spanned<Vec<Spanned<Value>>>>,
    pools: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    protected_tags: Vec<Spanned<String>>,
}

impl Settings {
    /// Empty if `dir` has no such file.
    pub(super) fn read(dir: &Path) -> Result<(Self, Arc<Source>)> {
        let path = dir.join(FILE);
        // A broken link is an error: it may have been the fence.
        let source = if path.symlink_metadata().is_ok() {
            Source::read(&path)?
        } else {
            Source::new(path, "")
        };
        let settings = toml::from_str(source.text()).map_err(|error| {
            Diagnostic::error(error.message()).at(&source.span(error.span().unwrap_or_default()))
        })?;
        Ok((settings, source))
    }

    /// The nearer file is added first, and keeps its storage and its fingerprints.
    fn add_to(self, source: &Arc<Source>, safeguards: &mut Safeguards) -> Result<()> {
        if safeguards.backup_storage.is_none() {
            safeguards.backup_storage =
                self.backup_before_destroy.map(|it| name(it, source)).transpose()?;
        }
        let pin = |text: &Spanned<String>| {
            text.get_ref().parse().map_err(|error: Diagnostic| error.at(&source.span(text.span())))
        };
        let pins = self.fingerprints.iter().map(pin).collect::<Result<Vec<_>>>()?;
        if safeguards.fingerprints.is_empty() && !pins.is_empty() {
            require_trusted_owner(source.path())?;
            safeguards.fingerprints = pins;
        }
        let fence = self.fence.map(|fence| fence.checked(source)).transpose()?;
        safeguards.fences.extend(fence.filter(|fence| !safeguards.fences.contains(fence)));
        Ok(())
    }
}

impl FenceSettings {
    fn checked(self, source: &Arc<Source>) -> Result<Fence> {
        let range = |item: Spanned<Value>| {
            let text =
                item.get_ref().as_str().map_or_else(|| item.get_ref().to_string(), str::to_owned);
            IdRange::parse(&text).map_err(|error| error.at(&source.span(item.span())))
        };
        Ok(Fence {
            origin: source.path().display().to_string(),
            vmids: limit(self.vmids, source)?.into_iter().map(range).collect::<Result<_>>()?,
            pools: limit(self.pools, source)?,
            protected_tags: (self.protected_tags.into_iter().map(|it| name(it, source)))
                .collect::<Result<_>>()?,
        })
    }
}

/// A tag that no guest can have would protect nothing, in silence.
fn name(text: Spanned<String>, source: &Arc<Source>) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
    if text.get_ref().is_empty() || !text.get_ref().chars().all(is_allowed) {
        return Err(Diagnostic::error("Proxmox VE allows no such name")
            .at(&source.span(text.span()))
            .hint("write one name, of ASCII letters, digits and `-_.+`"));
    }
    Ok(text.into_inner())
}

/// An empty list could mean nothing as well as everything.
fn limit<T>(list: Option<Spanned<Vec<T>>>, source: &Arc<Source>) -> Result<Vec<T>> {
    match list {
        Some(list) if list.get_ref().is_empty() => Err(Diagnostic::error("this list is empty")
            .at(&source.span(list.span()))
            .hint("name what is allowed, or leave the key out to set no limit")),
        list => Ok(list.map(Spanned::into_inner).unwrap_or_default()),
    }
}

/// Whoever can write to a folder above the project, such as /tmp, must not choose whom we trust.
fn require_trusted_owner(file: &Path) -> Result<()> {
    let owner = |path: &Path| path.metadata().ok().map(|about| about.uid());
    let trusted =
        [Some(0), Some(rustix::process::geteuid().as_raw()), file.parent().and_then(owner)];
    if trusted.contains(&owner(file)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "{} pins certificates, but belongs to another user",
        file.display()
    )))
}

/// Adds those of every `stead.toml` in `dir` and above it.
pub(crate) fn add_safeguards(dir: &Path, safeguards: &mut Safeguards) -> Result<()> {
    let dir = super::layout::openable(dir);
    // Whoever opens the folder next says what is wrong with it.
    let Ok(dir) = dir.canonicalize() else { return Ok(()) };
    dir.ancestors().try_for_each(|dir| {
        let (settings, source) = Settings::read(dir)?;
        settings.add_to(&source, safeguards)
    })
}
