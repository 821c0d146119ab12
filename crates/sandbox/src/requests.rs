//! The record of what clients asked.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

/// Older requests are forgotten, so that a sandbox left serving does not grow. Counts stay whole.
const KEPT: usize = 100_000;

const SECRET_PARAMETERS: [&str; 6] =
    ["password", "cipassword", "confirmation-password", "client-key", "encryption-key", "keyring"];

/// One API request, in the order of answering.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Request {
    pub method: String,
    /// Decoded, below `/api2/json`, without the query.
    pub path: String,
    /// The route's pattern, such as `/nodes/{node}/qemu`; the path where no route matched.
    pub route: String,
    /// Query and body. Repeated keys are joined by a line feed, and passwords are masked.
    pub params: BTreeMap<String, String>,
    /// The user or token, once accepted.
    pub user: Option<String>,
    /// 0 when a fault closed the connection.
    pub status: u16,
}

impl Request {
    /// Whether it could change the cluster. Logging in does not.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.path != "/access/ticket"
    }

    /// Whether `METHOD /path` fits the pattern, in which `*` stands for any text.
    pub fn matches(&self, pattern: &str) -> bool {
        crate::faults::matches(pattern, &format!("{} {}", self.method, self.path))
    }
}

#[derive(Default)]
pub(crate) struct RequestLog {
    pub(crate) requests: VecDeque<Request>,
    pub(crate) counts: BTreeMap<String, usize>,
}

impl RequestLog {
    pub(crate) fn record(&mut self, mut request: Request) {
        for name in SECRET_PARAMETERS {
            if let Some(value) = request.params.get_mut(name) {
                "**********".clone_into(value);
            }
        }
        *self.counts.entry(format!("{} {}", request.method, request.route)).or_default() += 1;
        if self.requests.len() == KEPT {
            self.requests.pop_front();
        }
        self.requests.push_back(request);
    }
}

/// Whole exchanges on disk, for checking against the API's schema.
pub(crate) struct ExchangeLog(File);

impl ExchangeLog {
    pub(crate) fn create(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        File::create_new(folder.join(format!("{}.jsonl", uuid::Uuid::new_v4()))).map(Self)
    }

    pub(crate) fn append(&mut self, exchange: &Value) -> io::Result<()> {
        self.0.write_all(format!("{exchange}\n").as_bytes())
    }
}
