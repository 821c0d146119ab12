//! The cluster's answers, kept in a file between runs if the user asks for that.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::Map;
use sha2::{Digest, Sha256};
use stead_core::{Result, lock};
use stead_module::{Arg, Args, InventoryContext};
use stead_pve_api::{Client, Error, Json, Method, Params, Path};

use crate::arguments::text;

pub(super) const ARGS: &[Arg] = &[
    Arg::bool("cache").default("false"),
    Arg::str("cache_plugin").default("memory"),
    Arg::str("cache_connection"),
    Arg::str("cache_prefix").default("ansible_inventory_"),
    Arg::int("cache_timeout").default("3600"),
];

/// Those that decide which requests are made.
const DECISIVE: [&str; 4] = ["exclude_vms", "filters", "want_facts", "want_post_filter_facts"];

pub(super) struct Answers<'a> {
    pub(super) client: &'a Client,
    /// By path. `None` if there is no cache.
    known: Option<Mutex<Map<String, Json>>>,
    /// Where they are to be saved, unless they have just come from there.
    file: Option<PathBuf>,
}

impl<'a> Answers<'a> {
    pub(super) fn new(
        client: &'a Client,
        options: &Args,
        context: &dyn InventoryContext,
    ) -> Result<Self> {
        let plugin = options.text("cache_plugin");
        match plugin.rsplit('.').next() {
            _ if !options.flag("cache") => return Ok(Self { client, known: None, file: None }),
            Some("memory") => return Ok(Self { client, known: None, file: None }),
            Some("jsonfile" | "pickle" | "yaml") => {}
            _ => {
                return Err(options
                    .error("cache_plugin", format!("the cache `{plugin}` is not supported"))
                    .hint("use `jsonfile`"));
            }
        }
        let folder = text(options, "cache_connection").ok_or_else(|| {
            options.error("cache_plugin", "this cache needs a folder in `cache_connection`")
        })?;
        let key = format!("{client:?} {:?}", DECISIVE.map(|name| options.get(name)));
        let name = format!(
            "{}stead_proxmox_{}",
            options.text("cache_prefix"),
            hex::encode(&Sha256::digest(key)[..8])
        );
        let file = context.env().expand_home(folder).join(name);
        let lifetime =
            Duration::from_secs(options.int("cache_timeout").unwrap_or_default().unsigned_abs());
        let age =
            file.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        let is_fresh =
            !context.refreshes() && age.is_some_and(|age| lifetime.is_zero() || age < lifetime);
        // A damaged file is as good as none.
        let saved =
            is_fresh.then(|| serde_json::from_slice(&std::fs::read(&file).ok()?).ok()).flatten();
        Ok(Self {
            client,
            file: saved.is_none().then_some(file),
            known: Some(Mutex::new(saved.unwrap_or_default())),
        })
    }

    pub(super) fn get(&self, path: &Path) -> Result<Json, Error> {
        self.query(path, &Params::new())
    }

    /// A path must always be asked with the same query.
    pub(super) fn query(&self, path: &Path, query: &Params) -> Result<Json, Error> {
        self.remember(path, || self.client.request(Method::Get, path, query))
    }

    pub(super) fn remember(
        &self,
        path: &Path,
        ask: impl FnOnce() -> Result<Json, Error>,
    ) -> Result<Json, Error> {
        let Some(known) = &self.known else { return ask() };
        let key = path.to_string();
        if let Some(answer) = lock(known).get(&key) {
            return Ok(answer.clone());
        }
        let answer = ask()?;
        lock(known).insert(key, answer.clone());
        Ok(answer)
    }

    pub(super) fn save(&self) -> Result<()> {
        let Some((file, known)) = self.file.as_ref().zip(self.known.as_ref()) else {
            return Ok(());
        };
        let folder = file.parent().unwrap_or(file);
        stead_core::fs::make_folder(folder)?;
        stead_core::fs::write_atomically(
            file,
            Json::Object(std::mem::take(&mut lock(known))).to_string().as_bytes(),
        )
    }
}
