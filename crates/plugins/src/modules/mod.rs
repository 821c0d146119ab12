//! Modules from elsewhere, in `.terraform/modules` with the manifest that OpenTofu keeps there.

mod fetch;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use stead_core::{Diagnostic, Result, Source, lock};
use stead_provider::{Constraints, Version};

use self::source::{ModuleSource, Package, clean_subdir};
use crate::files::{self, Staging};
use crate::remote::{body, join};
use crate::{Report, Workdir};

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Option<Vec<Record>>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    key: String,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    dir: String,
}

/// A `module` block.
pub struct ModuleCall<'a> {
    /// The names of the blocks that lead to it, with dots between them.
    pub key: &'a str,
    pub source: &'a str,
    pub version: Option<&'a str>,
    /// For a source that starts with `./` or `../`, where that is from the root module.
    pub local_dir: Option<&'a str>,
}

impl ModuleCall<'_> {
    fn constraints(&self, source: Option<&ModuleSource>) -> Result<Constraints> {
        match (self.version, source.map(|it| &it.package)) {
            (None, _) => Ok(Constraints::default()),
            (Some(text), Some(Package::Registry(..))) => text.parse(),
            (Some(_), _) => Err(Diagnostic::error("only modules from a registry have a `version`")),
        }
    }
}

impl Workdir {
    fn manifest_path(&self) -> PathBuf {
        self.data_dir().join("modules/modules.json")
    }

    /// The record of `call`, if what is installed is still what it asks for.
    fn current(&self, call: &ModuleCall<'_>) -> Result<Option<Record>> {
        let source = call.source.parse::<ModuleSource>();
        let constraints = call.constraints(source.as_ref().ok())?;
        // A damaged manifest costs no more than fetching the modules again.
        let text = Source::read(&self.manifest_path()).ok();
        let manifest: Manifest =
            text.and_then(|it| serde_json::from_str(it.text()).ok()).unwrap_or_default();
        // Terraform spells the default registry otherwise.
        let spelling = |text: &str| stead_provider::short_source(text).to_owned();
        let wanted =
            spelling(&source.as_ref().map_or_else(|_| call.source.to_owned(), ToString::to_string));
        let record = manifest.modules.into_iter().flatten().find(|record| {
            let version = record.version.as_ref().and_then(|it| it.parse().ok());
            (record.key.as_str(), &spelling(&record.source)) == (call.key, &wanted)
                && version.is_none_or(|version| constraints.allows(&version))
                && self.dir.join(&record.dir).is_dir()
        });
        if record.is_some() { Ok(record) } else { source.map(|_| None) }
    }

    /// The folder of a module, from the root module. Nothing is fetched.
    pub fn find_module(&self, call: &ModuleCall<'_>) -> Result<String> {
        if let Some(dir) = call.local_dir {
            return call.constraints(None).map(|_| dir.to_owned());
        }
        match self.current(call)? {
            Some(record) => Ok(record.dir),
            None if call.source.starts_with('/') && Path::new(call.source).is_dir() => {
                Ok(call.source.to_owned())
            }
            None => Err(Diagnostic::error(
                "this module is not installed with this `source` and `version`",
            )
            .hint("run `stead init`")),
        }
    }
}

/// Fetches the modules that a loader asks for, and remembers all for the manifest.
pub struct ModuleInstaller {
    workdir: Arc<Workdir>,
    report: Arc<dyn Report>,
    upgrade: bool,
    records: Mutex<BTreeMap<String, Record>>,
    /// Where each package went in this run, and the folder in it that its server named.
    fetched: Mutex<BTreeMap<String, (PathBuf, String)>>,
}

impl ModuleInstaller {
    /// With `upgrade`, what is installed is fetched again.
    pub fn new(workdir: Arc<Workdir>, upgrade: bool, report: Arc<dyn Report>) -> Self {
        Self { workdir, report, upgrade, records: Mutex::default(), fetched: Mutex::default() }
    }

    /// Like [`Workdir::find_module`].
    pub fn install(&self, call: &ModuleCall<'_>) -> Result<String> {
        let record = if call.local_dir.is_some() {
            let (source, dir) = (local_spelling(call.source), self.workdir.find_module(call)?);
            Record { key: call.key.to_owned(), source, version: None, dir }
        } else {
            match self.workdir.current(call)? {
                Some(record) if !self.upgrade => record,
                _ => self.fetch(call).map_err(|error| {
                    error.context(format!("cannot install module.{}", call.key))
                })?,
            }
        };
        let dir = record.dir.clone();
        lock(&self.records).insert(call.key.to_owned(), record);
        Ok(dir)
    }

    /// Writes the manifest. Unless the files were loaded `whole`, the records of others stay.
    pub fn finish(&self, whole: bool) -> Result<()> {
        let (path, mut records) = (self.workdir.manifest_path(), lock(&self.records).clone());
        if records.is_empty() && !path.exists() {
            return Ok(());
        }
        let old = Source::read(&path).ok().filter(|_| !whole);
        let old: Manifest =
            old.and_then(|it| serde_json::from_str(it.text()).ok()).unwrap_or_default();
        for record in old
            .modules
            .into_iter()
            .flatten()
            .chain([Record { dir: ".".to_owned(), ..Record::default() }])
        {
            records.entry(record.key.clone()).or_insert(record);
        }
        let manifest = Manifest { modules: Some(records.into_values().collect()) };
        files::write_shared(&path, &serde_json::to_string(&manifest).unwrap_or_default())
    }

    fn fetch(&self, call: &ModuleCall<'_>) -> Result<Record> {
        let source: ModuleSource = call.source.parse()?;
        let (address, inner, version) = match &source.package {
            Package::Remote(address) => (address.clone(), String::new(), None),
            Package::Registry(host, path) => {
                let version = self.choose(host, path, &call.constraints(Some(&source))?)?;
                let (address, inner) = self.locate(host, path, &version)?;
                (address, inner, Some(version))
            }
        };
        let home = self.workdir.data_dir_name().join("modules").join(call.key);
        let target = self.workdir.dir.join(&home);
        let staging = Staging::beside(&target)?;
        let earlier = lock(&self.fetched).get(&address).cloned().filter(|it| !it.0.is_symlink());
        let referred = match earlier {
            Some((other, referred)) => {
                files::copy_folder(&other, &staging.path())
                    .map_err(|error| Diagnostic::io("copy", &other, &error))?;
                referred
            }
            None => fetch::fetch(&self.workdir, &address, &staging)?,
        };
        let subdir = resolve(
            &staging.path(),
            &clean_subdir(&format!("{referred}/{inner}/{}", source.subdir))?,
        )?;
        staging.commit()?;
        let from = match (&source.package, &version) {
            (Package::Registry(host, path), Some(version)) => format!("{host}/{path} {version}"),
            _ => fetch::describe(&address),
        };
        self.report.step(&format!("installed module.{} from {from}", call.key));
        lock(&self.fetched).insert(address, (target, referred));
        let dir =
            home.join(subdir).components().collect::<PathBuf>().to_string_lossy().into_owned();
        Ok(Record { key: call.key.to_owned(), source: source.to_string(), version, dir })
    }

    /// The version as the registry spells it.
    fn choose(&self, host: &str, path: &str, constraints: &Constraints) -> Result<String> {
        let url = join(&self.workdir.service(host, "modules.v1")?, &format!("./{path}/versions"))?;
        let found = self.workdir.get_json::<serde_json::Value>(&url, host)?;
        let (_, found) =
            found.ok_or_else(|| Diagnostic::error(format!("{host} has no module `{path}`")))?;
        let texts = found["modules"][0]["versions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["version"].as_str());
        let offered: BTreeMap<Version, &str> =
            texts.filter_map(|text| Some((text.parse().ok()?, text))).collect();
        constraints.newest(offered.keys()).map(|version| offered[version].to_owned()).ok_or_else(
            || {
                let newest = offered.values().last().unwrap_or(&"missing");
                Diagnostic::error(format!("`{path}` has no release for `{constraints}`"))
                    .detail(format!("The newest is {newest}."))
            },
        )
    }

    fn locate(&self, host: &str, path: &str, version: &str) -> Result<(String, String)> {
        let url = join(
            &self.workdir.service(host, "modules.v1")?,
            &format!("./{path}/{version}/download"),
        )?;
        let nowhere =
            || Diagnostic::error(format!("{host} does not say where `{path}` {version} is"));
        let response = self.workdir.get(&url, Some(host))?.ok_or_else(nowhere)?;
        let header = response
            .headers()
            .get("x-terraform-get")
            .and_then(|it| it.to_str().ok())
            .map(str::to_owned);
        let answer: serde_json::Value =
            serde_json::from_slice(&body(response)?).unwrap_or_default();
        fetch::follow(&url, answer["location"].as_str().or(header.as_deref()).ok_or_else(nowhere)?)
    }
}

/// A name with `*` in it must match one folder, as the top one of a release's archive does.
fn resolve(package: &Path, subdir: &str) -> Result<PathBuf> {
    subdir.split('/').try_fold(PathBuf::new(), |done, part| {
        let mut names = vec![part.to_owned()];
        if let Some((start, end)) = part.split_once('*') {
            names = files::names(&package.join(&done));
            names.retain(|name| name.strip_prefix(start).is_some_and(|it| it.ends_with(end)));
        }
        names.retain(|name| package.join(&done).join(name).is_dir());
        match &names[..] {
            [name] => Ok(done.join(name)),
            _ => {
                Err(Diagnostic::error(format!("the package has no folder `{subdir}`, or several")))
            }
        }
    })
}

/// `./a/../b/` as `./b`.
fn local_spelling(source: &str) -> String {
    let mut parts = Vec::new();
    for part in source.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match parts[..] {
        [".."] => "../".to_owned(),
        ["..", ..] => parts.join("/"),
        _ => format!("./{}", parts.join("/")),
    }
}
