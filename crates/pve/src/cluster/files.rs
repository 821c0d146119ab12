//! The files on a storage: images, container templates, snippets and backups.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_pve_api::{ErrorKind, Json, Loose, Method, Params, Path, Upload, path};

use super::{Cluster, Expected, Job};

/// Where a file is, or is to be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FilePlace {
    pub node: String,
    pub storage: String,
    /// `iso`, `snippets` and so on.
    pub content: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredFile {
    pub content: String,
    pub format: Option<String>,
    pub size: u64,
    pub owner: Option<i64>,
}

/// A file that the node fetches itself.
#[derive(Clone, Copy, Default)]
pub struct Download<'a> {
    pub url: &'a str,
    /// The algorithm and the sum.
    pub checksum: Option<(&'a str, &'a str)>,
    pub compression: Option<&'a str>,
    pub insecure: bool,
}

impl FilePlace {
    /// From `STORAGE:CONTENT/NAME`.
    pub fn parse(node: &str, id: &str) -> Option<Self> {
        let (storage, rest) = id.split_once(':')?;
        let (content, name) = rest.split_once('/')?;
        let [node, storage, content, name] = [node, storage, content, name].map(str::to_owned);
        let is_whole = [&node, &storage, &content, &name].iter().all(|part| !part.is_empty());
        is_whole.then_some(Self { node, storage, content, name })
    }

    pub fn id(&self) -> String {
        format!("{}:{}/{}", self.storage, self.content, self.name)
    }

    /// The API takes no other content: the rest has to be written on the node.
    pub fn goes_through_api(&self) -> bool {
        matches!(self.content.as_str(), "iso" | "vztmpl" | "import")
    }

    /// The name that PVE gives to a file that is sent through the API as `name`.
    pub fn stored_name(name: &str) -> String {
        let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let is_kept = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        last.bytes().map(|byte| if is_kept(byte) { char::from(byte) } else { '_' }).collect()
    }

    fn storage_path(&self) -> Path {
        path!["nodes", self.node, "storage", self.storage]
    }

    fn check_name(&self) -> Result<()> {
        let endings: &[&str] = match self.content.as_str() {
            "iso" => &[".iso", ".img"],
            "vztmpl" => &[".tar", ".tar.gz", ".tar.xz", ".tar.zst", ".tar.bz2"],
            "import" => &[".qcow2", ".raw", ".vmdk", ".ova"],
            _ => &[""],
        };
        let Self { name, content, .. } = self;
        if name.contains(['/', '\n']) || matches!(name.as_str(), "." | "..") {
            return Err(Diagnostic::error(format!("{name:?} cannot be the name of a file")));
        }
        if endings.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{name}` is not a name for a file of the type `{content}`"))
            .hint(format!("give it a name that ends in one of: {}", endings.join(", "))))
    }
}

/// `local:iso/debian.iso on pve1`
impl std::fmt::Display for FilePlace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} on {}", self.id(), self.node)
    }
}

impl Cluster {
    /// By volume id. One request serves all that ask for the same list.
    pub fn files(
        &self,
        node: &str,
        storage: &str,
        content: Option<&str>,
    ) -> stead_pve_api::Result<Arc<BTreeMap<String, StoredFile>>> {
        let file = |entry: &Json| {
            let file = StoredFile {
                content: entry["content"].text()?,
                format: entry["format"].text(),
                size: entry["size"].integer().unwrap_or_default().unsigned_abs(),
                owner: entry["vmid"].integer(),
            };
            Some((entry["volid"].text()?, file))
        };
        self.files.get((node.into(), storage.into(), content.map(str::to_owned)), || {
            let (path, params) =
                (path!["nodes", node, "storage", storage, "content"], Params::new());
            let list =
                self.client.request(Method::Get, &path, &params.maybe("content", content))?;
            Ok(list.items().iter().filter_map(file).collect())
        })
    }

    /// `None` also where the whole storage is gone.
    pub fn find_file(&self, place: &FilePlace) -> stead_pve_api::Result<Option<StoredFile>> {
        match self.files(&place.node, &place.storage, Some(&place.content)) {
            Err(error) if error.says(&format!("storage '{}' does not exist", place.storage)) => {
                Ok(None)
            }
            files => Ok(files?.get(&place.id()).cloned()),
        }
    }

    /// After a write that this `Cluster` did not make itself.
    pub fn forget_files(&self) {
        self.files.clear();
    }

    /// Whether a file can be put there.
    pub fn check_file_place(&self, place: &FilePlace) -> Result<()> {
        let FilePlace { node, storage, content, .. } = place;
        self.check_node(node)?;
        place.check_name()?;
        if self.is_expected(Expected::Storage, storage) {
            return Ok(());
        }
        if self.find_storage(node, storage, content)?.takes(content) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("the storage `{storage}` does not take `{content}`"))
            .hint("add that type under Datacenter > Storage > Edit > Content"))
    }

    /// Overwrites a file of that name.
    pub fn upload_file(&self, place: &FilePlace, upload: Upload, job: &Job<'_>) -> Result<()> {
        let (path, params) = (place.storage_path().join("upload"), Params::new());
        let params = params.with("content", &place.content);
        let sent = self.shared.on_storage(&place.node, &place.storage, || {
            job.watcher.progress(&format!("uploading {place}"));
            self.client.upload(&path, &params, upload, job.timeouts.task)
        });
        self.files.clear();
        sent?.into_iter().for_each(|warning| job.watcher.warn(Diagnostic::warning(warning)));
        Ok(())
    }

    /// Fails if there is a file of that name.
    pub fn download_file(
        &self,
        place: &FilePlace,
        from: Download<'_>,
        job: &Job<'_>,
    ) -> Result<()> {
        let params = Params::new()
            .with("content", &place.content)
            .with("filename", &place.name)
            .with("url", from.url)
            .with("verify-certificates", !from.insecure)
            .maybe("checksum-algorithm", from.checksum.map(|(algorithm, _)| algorithm))
            .maybe("checksum", from.checksum.map(|(_, sum)| sum))
            .maybe("compression", from.compression);
        job.watcher.progress(&format!("downloading {place}"));
        let request = (Method::Post, &place.storage_path().join("download-url"), &params);
        let done = self.write(request, job.timeouts.task, job);
        self.files.clear();
        Ok(done?)
    }

    /// The name and the size that the node finds behind a URL.
    pub fn probe_url(&self, node: &str, at: Download<'_>) -> Result<(Option<String>, Option<u64>)> {
        let params = Params::new().with("url", at.url).with("verify-certificates", !at.insecure);
        let path = path!["nodes", node, "query-url-metadata"];
        let found = self.client.request(Method::Get, &path, &params)?;
        Ok((found["filename"].text(), found["size"].integer().map(i64::unsigned_abs)))
    }

    /// Succeeds once the file is gone, or if it already was.
    pub fn delete_file(&self, place: &FilePlace, job: &Job<'_>) -> Result<()> {
        let path = place.storage_path().join("content").join(place.id());
        let deleted =
            self.write((Method::Delete, &path, &Params::new()), Duration::from_mins(10), job);
        self.files.clear();
        match deleted {
            Err(error) if error.kind() == ErrorKind::Forbidden => Err(error.into()),
            Err(error) if !matches!(self.find_file(place), Ok(None)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The folder on the node that holds such files.
    pub fn folder_of(&self, place: &FilePlace) -> Result<String> {
        let FilePlace { storage, content, .. } = place;
        let settings = self.client.get(&path!["storage", storage])?;
        let root = settings["path"].text().ok_or_else(|| {
            Diagnostic::error(format!("the storage `{storage}` is not a folder on its node"))
        })?;
        let moved = settings["content-dirs"].text().unwrap_or_default();
        let moved = moved.split(',').find_map(|it| it.strip_prefix(content)?.strip_prefix('='));
        let usual = match content.as_str() {
            "backup" => "dump",
            "iso" => "template/iso",
            "vztmpl" => "template/cache",
            other => other,
        };
        Ok(format!("{root}/{}", moved.unwrap_or(usual).trim_start_matches('/')))
    }

    /// That of its interface with a gateway, or else any.
    pub fn node_address(&self, node: &str) -> Result<Option<String>> {
        let list = self.client.get(&path!["nodes", node, "network"])?;
        let mut interfaces: Vec<&Json> = list.items().iter().collect();
        interfaces.sort_by_key(|interface| interface["iface"].text());
        let find = |(address, with): (&str, &str)| {
            interfaces.iter().filter(|it| !it[with].is_null()).find_map(|it| it[address].text())
        };
        let kinds = [("address", "gateway"), ("address6", "gateway6"), ("address", "address")];
        let found = kinds.into_iter().find_map(find);
        Ok(found.and_then(|address| Some(address.split('/').next()?.to_owned())))
    }
}
