//! Who holds a lock, in the JSON form that every backend of OpenTofu uses.

use std::fmt;

use serde::{Deserialize, Serialize};
use stead_core::Env;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Holder {
    #[serde(rename = "ID")]
    pub id: String,
    operation: String,
    info: String,
    /// `user@machine`
    pub who: String,
    version: String,
    created: String,
    path: String,
}

impl Holder {
    /// This process, with a new id.
    pub fn new(operation: &str, version: &str, env: &Env) -> Self {
        let system = rustix::system::uname();
        let (user, host) = (env.get("USER").unwrap_or_default(), system.nodename());
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.to_owned(),
            info: format!("stead, process {}", std::process::id()),
            who: format!("{user}@{}", host.to_string_lossy()),
            version: version.to_owned(),
            created: jiff::Timestamp::now().to_string(),
            path: String::new(),
        }
    }

    /// For an unlock by id alone. Servers in Go refuse a time that is empty.
    pub(crate) fn with_id(id: &str) -> Self {
        Self { id: id.to_owned(), created: "0001-01-01T00:00:00Z".to_owned(), ..Self::default() }
    }

    pub(crate) fn from_json(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub(crate) fn to_json(&self, path: &str) -> Vec<u8> {
        serde_json::to_vec(&Self { path: path.to_owned(), ..self.clone() }).unwrap_or_default()
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { who, created, operation, info, .. } = self;
        let text = if who.is_empty() {
            "The store does not say who holds the lock.".to_owned()
        } else {
            format!("{who} has held it since {created} for {operation}. {info}")
        };
        f.write_str(text.replace(char::is_control, " ").trim_end())
    }
}
