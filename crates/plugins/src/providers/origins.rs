//! Where packages come from: a registry, a mirror on the network, or a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use stead_core::{Diagnostic, Result};
use stead_provider::{PUBLIC_REGISTRIES, Version};
use stead_web::shown;
use tempfile::NamedTempFile;
use url::Url;

use crate::remote::{host, join};
use crate::{Address, Origin, Report, Workdir, files, hash};

pub(super) enum Content {
    Unpacked(PathBuf),
    Archive(PathBuf),
    Downloaded(NamedTempFile),
}

impl Content {
    pub(super) fn archive(&self) -> Option<&Path> {
        match self {
            Self::Unpacked(_) => None,
            Self::Archive(path) => Some(path),
            Self::Downloaded(file) => Some(file.path()),
        }
    }
}

pub(super) struct Package {
    pub(super) content: Content,
    /// What a mirror says that it hashes to. One must be right.
    pub(super) promised: Vec<String>,
    /// Those of its archives for all platforms, from a registry.
    pub(super) vouched: Vec<String>,
    /// How it was checked, in a word or two.
    pub(super) assurance: String,
}

#[derive(Deserialize)]
struct Releases {
    versions: Option<Vec<Release>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Deserialize)]
struct Download {
    protocols: Option<Vec<String>>,
    os: Option<String>,
    arch: Option<String>,
    filename: String,
    #[serde(rename = "download_url")]
    url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    #[serde(default)]
    signing_keys: serde_json::Value,
}

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Archives {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl Origin {
    pub(super) fn describe(&self, address: &Address) -> String {
        match self {
            Self::Registry => address.host().to_owned(),
            Self::Folder(path) => path.display().to_string(),
            Self::Mirror(url) => shown(url),
        }
    }

    pub(super) fn versions(
        &self,
        workdir: &Workdir,
        address: &Address,
        report: &dyn Report,
    ) -> Result<Vec<Version>> {
        let texts: Vec<String> = match self {
            Self::Folder(root) => {
                let prefix = format!("{}_", address.file_stem());
                let version = |name: String| match name.strip_prefix(&prefix) {
                    Some(rest) => rest.split('_').next().unwrap_or_default().to_owned(),
                    None => name,
                };
                files::names(&root.join(address.to_string())).into_iter().map(version).collect()
            }
            Self::Mirror(base) => {
                let index = workdir.get_json::<Index>(
                    &join(base, &format!("./{address}/index.json"))?,
                    host(base),
                )?;
                index.into_iter().flat_map(|(_, index)| index.versions.into_keys()).collect()
            }
            Self::Registry => {
                let url = registry_url(workdir, address, "versions")?;
                let Some((_, found)) = workdir.get_json::<Releases>(&url, address.host())? else {
                    return Ok(Vec::new());
                };
                for warning in found.warnings.into_iter().flatten() {
                    report.warn(
                        Diagnostic::warning(format!(
                            "the registry has a note on {}",
                            address.short()
                        ))
                        .detail(warning),
                    );
                }
                found.versions.into_iter().flatten().map(|release| release.version).collect()
            }
        };
        Ok(texts.iter().filter_map(|text| text.parse().ok()).collect())
    }

    /// `None` if it has no such package.
    pub(super) fn fetch(
        &self,
        workdir: &Workdir,
        address: &Address,
        version: &Version,
        platform: &str,
    ) -> Result<Option<Package>> {
        let (content, promised) = match self {
            Self::Registry => return from_registry(workdir, address, version, platform),
            Self::Folder(root) => {
                let unpacked = root.join(address.folder(version, platform));
                let archive =
                    root.join(address.to_string()).join(address.archive_name(version, platform));
                match (unpacked.is_dir(), archive.is_file()) {
                    (true, _) => (Content::Unpacked(unpacked), Vec::new()),
                    (_, true) => (Content::Archive(archive), Vec::new()),
                    _ => return Ok(None),
                }
            }
            Self::Mirror(base) => {
                let found = workdir.get_json::<Archives>(
                    &join(base, &format!("./{address}/{version}.json"))?,
                    host(base),
                )?;
                let Some((base, mut found)) = found else { return Ok(None) };
                let Some(archive) = found.archives.remove(platform) else { return Ok(None) };
                (
                    Content::Downloaded(workdir.download(
                        &join(&base, &archive.url)?,
                        workdir.settings()?.download_retries(self, address),
                    )?),
                    archive.hashes.unwrap_or_default(),
                )
            }
        };
        let assurance =
            if promised.is_empty() { "unauthenticated" } else { "verified checksum" }.to_owned();
        Ok(Some(Package { content, promised, vouched: Vec::new(), assurance }))
    }
}

fn registry_url(workdir: &Workdir, address: &Address, rest: &str) -> Result<Url> {
    join(&workdir.service(address.host(), "providers.v1")?, &format!("./{}/{rest}", address.path()))
}

fn from_registry(
    workdir: &Workdir,
    address: &Address,
    version: &Version,
    platform: &str,
) -> Result<Option<Package>> {
    let url = registry_url(
        workdir,
        address,
        &format!("{version}/download/{}", platform.replace('_', "/")),
    )?;
    let Some((base, download)) = workdir.get_json::<Download>(&url, address.host())? else {
        return Ok(None);
    };
    let offered =
        download.os.as_ref().zip(download.arch.as_ref()).map(|(os, arch)| format!("{os}_{arch}"));
    if let Some(other) = offered.filter(|offered| offered != platform) {
        return Err(Diagnostic::error(format!(
            "the registry offers a package for {other} in place of {platform}"
        )));
    }
    let protocols = download.protocols.as_deref().unwrap_or_default();
    if !protocols.is_empty()
        && !protocols.iter().any(|it| matches!(it.split('.').next(), Some("5" | "6")))
    {
        return Err(Diagnostic::error(format!(
            "it speaks protocol {}, and not 5 or 6",
            protocols.join(", ")
        )));
    }
    let sums = workdir.get_bytes(&join(&base, &download.shasums_url)?)?;
    let assurance = authenticate(workdir, address, &base, &download, &sums)?;
    let sums = String::from_utf8_lossy(&sums);
    let listed = || {
        sums.lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(sum, name)| (format!("zh:{sum}"), name.trim()))
    };
    let file = workdir.download(
        &join(&base, &download.url)?,
        workdir.settings()?.download_retries(&Origin::Registry, address),
    )?;
    let actual = hash::of_archive(file.path())?;
    if actual != format!("zh:{}", download.shasum)
        || !listed().any(|it| it == (actual.clone(), &*download.filename))
    {
        return Err(Diagnostic::error(
            "the archive does not have the checksum that its publisher gave",
        ));
    }
    let vouched = listed().map(|(sum, _)| sum).collect();
    Ok(Some(Package {
        content: Content::Downloaded(file),
        promised: Vec::new(),
        vouched,
        assurance,
    }))
}

fn authenticate(
    workdir: &Workdir,
    address: &Address,
    base: &Url,
    download: &Download,
    sums: &[u8],
) -> Result<String> {
    let keys = download.signing_keys["gpg_public_keys"].as_array().map_or(&[][..], Vec::as_slice);
    // OpenTofu's registry lacks the keys of some publishers.
    let may_be_unsigned = address.host() == PUBLIC_REGISTRIES[0]
        && workdir.env.get("OPENTOFU_ENFORCE_GPG_VALIDATION") != Some("true");
    let signature = match (keys, &download.shasums_signature_url) {
        ([], _) if may_be_unsigned => {
            return Ok("not signed: the registry has no key for it".to_owned());
        }
        ([], _) | (_, None) => {
            return Err(Diagnostic::error("the registry has no signature or no key for it"));
        }
        (_, Some(url)) => workdir.get_bytes(&join(base, url)?)?,
    };
    let signer = keys
        .iter()
        .find_map(|key| stead_openpgp::signer(sums, &signature, key["ascii_armor"].as_str()?));
    signer.map(|id| format!("signed, key ID {id}")).ok_or_else(|| {
        Diagnostic::error("its checksums are not signed by a key that the registry names")
            .detail("Keys of RSA with 2048 bits or more, Ed25519, P-256 and P-384 can be checked.")
    })
}
