//! `providers lock` and `providers mirror`: packages for other platforms and other machines.
//!
//! Both take in the built-in providers too, since they also serve those who use OpenTofu.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use stead_core::{Diagnostic, Result, Source};

use super::lock::{Lock, Pin};
use super::{Job, Need};
use crate::files::{self, Staging};
use crate::{Origin, Report, Workdir};

impl Workdir {
    /// Adds the hashes of each platform's package to the lock file.
    pub fn lock(
        &self,
        needs: &[Need],
        platforms: &[String],
        origin: &Origin,
        report: &dyn Report,
    ) -> Result<()> {
        let old = Lock::read(&self.dir)?;
        let mut new = old.clone();
        for need in needs {
            let job = Job::new(self, need, std::slice::from_ref(origin), report)?;
            let pin =
                job.pin(old.0.get(&need.address), platforms).map_err(|error| need.placed(error))?;
            new.0.insert(need.address.clone(), pin);
        }
        if new == old { Ok(()) } else { self.write_lock(&new, report) }
    }

    /// Fills a folder that serves as a mirror, on disk or behind a web server.
    pub fn mirror(
        &self,
        needs: &[Need],
        platforms: &[String],
        root: &Path,
        report: &dyn Report,
    ) -> Result<()> {
        let lock = Lock::read(&self.dir)?;
        needs.iter().try_for_each(|need| {
            let job = Job::new(self, need, &[Origin::Registry], report)?;
            job.mirror(lock.0.get(&need.address), platforms, root)
                .map_err(|error| need.placed(error))
        })
    }
}

impl Job<'_> {
    fn pin(&self, old: Option<&Pin>, platforms: &[String]) -> Result<Pin> {
        let version = self.version(old)?;
        let mut hashes = old.map(|pin| pin.hashes.clone()).unwrap_or_default();
        for platform in platforms {
            let package = self.fetch(&version, platform)?;
            hashes.extend(
                package.stage(&std::env::temp_dir().join(platform), &BTreeSet::new())?.hashes,
            );
            let name = self.need.address.short();
            self.report
                .step(&format!("hashed {name} {version} for {platform} ({})", package.assurance));
        }
        Ok(Pin { version, constraints: self.need.constraints.canonical(), hashes })
    }

    fn mirror(&self, pin: Option<&Pin>, platforms: &[String], root: &Path) -> Result<()> {
        let (address, version) = (&self.need.address, self.version(pin)?);
        let folder = root.join(address.to_string());
        for platform in platforms {
            let (package, name) =
                (self.fetch(&version, platform)?, address.archive_name(&version, platform));
            let hash = package.stage(&folder.join(platform), &BTreeSet::new())?.hash;
            let staging = Staging::beside(&folder.join(&name))?;
            let copy = |from| {
                std::io::copy(
                    &mut std::fs::File::open(from)?,
                    &mut std::fs::File::create(staging.path())?,
                )
            };
            package
                .content
                .archive()
                .map(copy)
                .transpose()
                .map_err(|error| Diagnostic::io("write in", &folder, &error))?;
            staging.commit()?;
            add_to_index(
                &folder.join(format!("{version}.json")),
                ["archives", platform],
                json!({"hashes": [hash], "url": name}),
            )?;
            self.report.step(&format!(
                "mirrored {} {version} for {platform} ({})",
                address.short(),
                package.assurance
            ));
        }
        add_to_index(&folder.join("index.json"), ["versions", &version.to_string()], json!({}))
    }
}

fn add_to_index(path: &Path, [list, key]: [&str; 2], entry: Value) -> Result<()> {
    let old = Source::read(path).ok().and_then(|it| serde_json::from_str::<Value>(it.text()).ok());
    let mut entries = old.and_then(|it| it[list].as_object().cloned()).unwrap_or_default();
    entries.insert(key.to_owned(), entry);
    entries.sort_keys();
    files::write_shared(path, &format!("{:#}", json!({list: entries})))
}
