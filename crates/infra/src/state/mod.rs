//! What is known to exist: the state, its file format, and how it survives a crash.

mod edit;
mod fields;
mod format;
mod journal;
mod location;
mod lock;
mod place;
mod recorder;
pub(crate) mod remote;
mod setup;
mod storage;
mod store;

use std::collections::BTreeMap;
use std::sync::Arc;

use format::Extra;
pub(crate) use format::{decode_path, encode_path};
pub(crate) use journal::Entry;
pub use location::Location;
pub use lock::Locking;
pub use place::Workspaces;
pub(crate) use recorder::Recorder;
use serde_json::value::RawValue;
pub use setup::BackendSetup;
pub use stead_backends::DEFAULT_WORKSPACE;
use stead_core::Result;
use stead_hcl::{Name, Path, Value};
use stead_provider::{Mode, Version};
pub use storage::Storage;
pub use store::Store;

use crate::address::{InstanceAddr, ObjectAddr, ProviderAddr};

/// The release of OpenTofu whose language and file formats are implemented.
pub const LANGUAGE_VERSION: Version = Version::new(1, 11, 5);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Stays the same through the state's life. Empty until it is first saved.
    pub(crate) lineage: String,
    pub(crate) serial: u64,
    pub(crate) outputs: BTreeMap<Name, Output>,
    pub(crate) objects: BTreeMap<ObjectAddr, Arc<Record>>,
    /// How the conditions in the files last came out, as the file has it. Null if there are none.
    pub(crate) check_results: serde_json::Value,
    pub(crate) extra: Extra,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// Without marks.
    pub value: Value,
    pub sensitive: bool,
    pub(crate) extra: Extra,
}

/// One object as it is stored. Its attributes stay JSON, so that no provider is needed to keep it.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub provider: Arc<ProviderAddr>,
    pub schema_version: u64,
    pub(crate) attributes: Json,
    pub sensitive: Vec<Path>,
    pub(crate) private: Vec<u8>,
    /// Every resource block that it depends on, however indirectly.
    pub dependencies: Arc<[Name]>,
    pub(crate) create_before_destroy: bool,
    /// Its creation did not finish, so the next apply replaces it.
    pub tainted: bool,
    pub(crate) extra: Extra,
    /// The unknown fields of the resource that holds it.
    pub(crate) resource_extra: Extra,
}

/// Valid JSON, kept as it was written.
#[derive(Clone, Debug)]
pub(crate) struct Json(pub(crate) Arc<RawValue>);

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Json {
    pub(crate) fn parse(text: String) -> Result<Self> {
        let raw = RawValue::from_string(text).map_err(|error| format::malformed(&error))?;
        Ok(Self(raw.into()))
    }
}

impl Record {
    /// The attributes as the file has them: lists and sets are tuples, and maps are objects.
    pub fn attributes(&self) -> Result<Value> {
        Ok(Value::from_plain_json(self.attributes.0.get())?)
    }
}

impl State {
    /// Whether it holds no object and no output.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.outputs.is_empty()
    }

    /// Whether there is a state file at all.
    pub fn is_stored(&self) -> bool {
        !self.lineage.is_empty() || !self.is_empty()
    }

    pub fn outputs(&self) -> &BTreeMap<Name, Output> {
        &self.outputs
    }

    /// Data sources and deposed objects too.
    pub fn objects(&self) -> impl Iterator<Item = (&ObjectAddr, &Record)> {
        self.objects.iter().map(|(addr, record)| (addr, &**record))
    }

    /// The current object of each instance of a `resource` block.
    pub fn managed(&self) -> impl Iterator<Item = (&InstanceAddr, &Record)> {
        self.objects()
            .filter(|(addr, _)| addr.deposed.is_none() && addr.resource().mode == Mode::Managed)
            .map(|(addr, record)| (&addr.instance, record))
    }

    pub(crate) fn set(&mut self, addr: &ObjectAddr, record: Option<Arc<Record>>) {
        match record {
            Some(record) => self.objects.insert(addr.clone(), record),
            None => self.objects.remove(addr),
        };
    }

    /// Like `==`, but lineage and serial do not count.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        self.objects == other.objects
            && self.outputs == other.outputs
            && self.check_results == other.check_results
    }
}
