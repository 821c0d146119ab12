//! Installing collections, for their roles and for the modules that run through ansible-core.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use stead_core::{Diagnostic, Result};
use stead_template::Value;

use crate::installed::{self, COLLECTION_META, Stage, collection_folder, collection_info};
use crate::requirements::{Origin, is_name, text};
use crate::server::{Api, shown};
use crate::{Collection, Installer, Server, archive, version};

struct Work<'a> {
    /// New ones go to the first.
    roots: &'a [PathBuf],
    /// Gives the line to print for a collection that needs no download.
    built_in: &'a dyn Fn(&str) -> Option<String>,
    /// Installed by this run, and so never replaced by it.
    done: HashSet<String>,
}

impl Installer<'_> {
    /// Each gets the newest version in its range. A conflict between ranges is an error: no other
    /// choice is tried.
    pub fn install_collections(
        &self,
        mut queue: Vec<Collection>,
        roots: &[PathBuf],
        built_in: &dyn Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let mut work = Work { roots, built_in, done: HashSet::new() };
        let asked_for = queue.len();
        let mut next = 0;
        while let Some(wanted) = queue.get(next).cloned() {
            let force = self.force_dependencies || self.force && next < asked_for;
            let outcome =
                self.install_collection(&wanted, force, &mut work).map(|more| queue.extend(more));
            let (Origin::Galaxy(name) | Origin::Git(name) | Origin::Archive(name)) = &wanted.origin;
            self.tolerate(&shown(name), outcome)?;
            next += 1;
        }
        Ok(())
    }

    /// Gives its dependencies.
    fn install_collection(
        &self,
        wanted: &Collection,
        force: bool,
        work: &mut Work<'_>,
    ) -> Result<Vec<Collection>> {
        let root = work
            .roots
            .first()
            .ok_or_else(|| Diagnostic::error("`collections_path` names no folder"))?;
        let bytes = match &wanted.origin {
            Origin::Galaxy(name) if self.is_satisfied(name, wanted, force, work)? => {
                return Ok(Vec::new());
            }
            Origin::Galaxy(name) => {
                let own = wanted.server.clone().map(|url| [Server { url, token: None }]);
                let servers = own.as_ref().map_or(&self.servers[..], |own| own);
                self.search(servers, "v3", |api| {
                    self.download_collection(api, name, &wanted.version)
                })?
            }
            Origin::Git(url) if url.contains('#') => {
                return Err(Diagnostic::error("a `#folder` in a git URL is not supported"));
            }
            Origin::Git(url) => self.export_repository(url, &wanted.version)?,
            Origin::Archive(place) => self.read_archive(place)?,
        };
        let stage = Stage::within(&collection_folder(root, ""))?;
        archive::unpack(&bytes, &COLLECTION_META, &stage.path())?;
        let info = collection_info(&stage.path())?.unwrap_or_default();
        let field = |key| text(&info, key).unwrap_or_default();
        let name = format!("{}.{}", field("namespace"), field("name"));
        if !is_name(&name) || matches!(&wanted.origin, Origin::Galaxy(asked) if *asked != name) {
            return Err(Diagnostic::error(format!("its archive calls itself `{name}`")));
        }
        let place = collection_folder(root, &name);
        installed::refuse_working_copy(&place)?;
        stage.replace(&place)?;
        self.say(format!("{name}:{} was installed successfully", field("version")));
        work.done.insert(name);
        let dependencies =
            info.get("dependencies").and_then(Value::as_dict).filter(|_| self.with_dependencies);
        let dependency = |(name, range): (&Value, &Value)| {
            let name = Some(name.to_string()).filter(|name| is_name(name));
            let name = name.ok_or_else(|| {
                Diagnostic::error("one of its dependencies is not `namespace.name`")
            })?;
            Ok(Collection {
                origin: Origin::Galaxy(name),
                version: range.to_string(),
                server: wanted.server.clone(),
            })
        };
        dependencies.into_iter().flatten().map(dependency).collect()
    }

    fn is_satisfied(
        &self,
        name: &str,
        wanted: &Collection,
        force: bool,
        work: &Work<'_>,
    ) -> Result<bool> {
        if let Some(line) = (work.built_in)(name) {
            self.say(line);
            return Ok(true);
        }
        let is_new = work.done.contains(name);
        match work.roots.iter().find_map(|root| installed_version(root, name)) {
            Some(version)
                if version::satisfies(&version, &wanted.version) && (is_new || !force) =>
            {
                self.say(format!("'{name}:{version}' is already installed, skipping."));
                Ok(true)
            }
            Some(version) if is_new => Err(Diagnostic::error(format!(
                "one requirement chose {version}, and another needs {}",
                wanted.version
            ))
            .hint("name a version that suits both in your requirements")),
            _ => Ok(false),
        }
    }

    fn download_collection(
        &self,
        api: &Api<'_>,
        name: &str,
        range: &str,
    ) -> Result<Option<Vec<u8>>> {
        let path = format!("collections/{}/versions/", name.replace('.', "/"));
        let releases = api.list(&format!("{path}?limit=100"))?;
        let versions: Vec<String> =
            releases.iter().filter_map(|release| text(release, "version")).collect();
        let fits = |it: &&String| {
            version::satisfies(it, range) && (!it.contains('-') || range.contains('-'))
        };
        let Some(version) = versions.iter().filter(fits).max_by_key(|it| version::key(it)) else {
            let error = Diagnostic::error(format!("none of its versions is `{range}`"));
            return if versions.is_empty() { Ok(None) } else { Err(error) };
        };
        let about = api.json(&format!("{path}{version}/"), &[])?.unwrap_or_default();
        let url = text(&about, "download_url")
            .ok_or_else(|| Diagnostic::error("the server names no archive for it"))?;
        self.say(format!("Downloading {}", shown(&url)));
        let bytes = api.download(&url)?;
        let promised = about.get("artifact").and_then(|artifact| text(artifact, "sha256"));
        if promised.is_some_and(|promised| promised != hex::encode(Sha256::digest(&bytes))) {
            return Err(Diagnostic::error(
                "the archive does not have the checksum that the server gives for it",
            ));
        }
        Ok(Some(bytes))
    }
}

fn installed_version(root: &Path, name: &str) -> Option<String> {
    text(&collection_info(&collection_folder(root, name)).ok()??, "version")
}
