//! The `jsonfile` fact cache, in files that ansible-core reads and writes too.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value, dict, json};

/// ansible-core 2.19 and later put the facts, as JSON text, under this key.
const PAYLOAD: &str = "__payload__";

#[derive(Clone, Debug)]
pub(crate) struct FactCache {
    pub(crate) folder: PathBuf,
    pub(crate) prefix: String,
    /// Zero keeps facts for ever.
    pub(crate) lifetime: Duration,
}

impl FactCache {
    /// The file of today's format, and that of the older one.
    fn files(&self, host: &str) -> [PathBuf; 2] {
        let name = host.replace('%', "%25").replace('/', "%2F");
        ["s1_", ""].map(|format| self.folder.join(format!("{}{format}{name}", self.prefix)))
    }

    /// A file that is stale or damaged holds nothing; the facts are gathered anew.
    pub(crate) fn read(&self, host: &str) -> Option<Dict> {
        let file = self.files(host).into_iter().find(|path| path.is_file())?;
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if !self.lifetime.is_zero() && age > self.lifetime {
            return None;
        }
        let mut facts: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        if let Some(text) = facts.get(PAYLOAD).and_then(Value::as_str) {
            facts = serde_json::from_str(text).ok()?;
        }
        untagged(&facts).as_dict().cloned()
    }

    /// With no facts, the host's files are removed.
    pub(super) fn write(&self, host: &str, facts: &Dict) -> Result<()> {
        let files = self.files(host);
        if facts.is_empty() {
            return files.iter().try_for_each(|file| match std::fs::remove_file(file) {
                Err(e) if e.kind() != ErrorKind::NotFound => {
                    Err(Diagnostic::io("remove", file, &e))
                }
                _ => Ok(()),
            });
        }
        stead_core::fs::make_folder(&self.folder)?;
        let content = dict! { PAYLOAD => json::dumps(&facts.clone().into()) };
        stead_core::fs::write_atomically(&files[0], json::dumps(&content.into()).as_bytes())
    }
}

/// Without the wrappers in which ansible-core notes where a value came from.
fn untagged(value: &Value) -> Value {
    match (value, value.get("__ansible_type").and(value.get("value"))) {
        (_, Some(inner)) => untagged(inner),
        (Value::List(items), _) => items.iter().map(untagged).collect(),
        (Value::Dict(entries), _) => {
            entries.iter().map(|(key, item)| (key, untagged(item))).collect::<Dict>().into()
        }
        _ => value.clone(),
    }
}
