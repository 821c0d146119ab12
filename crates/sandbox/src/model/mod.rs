//! The state of the cluster. Nothing here waits or knows of HTTP.

mod access;
mod data;
mod firewall;
mod guest;
mod node;
mod privileges;
mod seed;
mod status;
mod storage;
mod task;
mod tickets;
mod twin;
mod volume;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

pub(crate) use access::*;
pub(crate) use firewall::*;
pub(crate) use guest::*;
pub(crate) use node::*;
pub(crate) use privileges::*;
pub(crate) use status::*;
pub(crate) use storage::*;
pub(crate) use task::*;
pub(crate) use volume::*;

use crate::api::{Fields, Result, fail};
use crate::cx::Locks;
use crate::faults::{Fault, Faults};
use crate::options::{Options, Version};

const CLUSTER_NAME: &str = "lab";

/// The entries of a configuration file, by id.
pub(crate) type Sections = BTreeMap<String, Fields>;

pub(crate) struct World {
    pub(crate) version: Version,
    pub(crate) fingerprint: String,
    pub(crate) started: Instant,
    time_scale: f64,
    /// The sandbox is being dropped: every wait fails.
    pub(crate) stopping: bool,
    pub(crate) faults: Faults,
    pub(crate) locks: Locks,
    /// By UPID, oldest first.
    pub(crate) tasks: IndexMap<String, Task>,
    pub(crate) nodes: IndexMap<String, Node>,
    /// `None` for a node that stands alone.
    pub(crate) cluster_name: Option<String>,
    pub(crate) datacenter: Fields,
    pub(crate) access: Access,
    pub(crate) guests: Guests,
    pub(crate) status: StatusCache,
    pub(crate) storages: BTreeMap<String, Storage>,
    pub(crate) volumes: Volumes,
    pub(crate) data: data::Data,
    /// The plain configuration files, by name.
    pub(crate) files: BTreeMap<String, Sections>,
    pub(crate) firewalls: BTreeMap<Level, Firewall>,
}

impl World {
    pub(crate) fn new(options: &Options, fingerprint: String) -> Self {
        let mut world = Self {
            version: options.version,
            fingerprint,
            started: Instant::now(),
            time_scale: options.time_scale,
            stopping: false,
            faults: Faults::default(),
            locks: Locks::default(),
            tasks: IndexMap::new(),
            nodes: (options.node_names().into_iter().enumerate())
                .map(|(index, name)| (name.clone(), Node::new(index, &name, options)))
                .collect(),
            cluster_name: (options.node_names().len() > 1).then(|| CLUSTER_NAME.to_owned()),
            datacenter: Fields::new(),
            access: Access::new(options.version),
            guests: Guests::default(),
            status: StatusCache::default(),
            storages: BTreeMap::new(),
            volumes: Volumes::default(),
            data: data::Data::default(),
            files: BTreeMap::new(),
            firewalls: BTreeMap::new(),
        };
        world.seed(options);
        world.refresh_status();
        world
    }

    /// How long `seconds` of the server's time take.
    pub(crate) fn scaled(&self, seconds: f64) -> Duration {
        let scale = if seconds.is_finite() { self.time_scale } else { 1.0 };
        Duration::from_secs_f64((seconds * scale).clamp(0.0, 1e8))
    }

    pub(crate) fn file(&self, name: &str) -> &Sections {
        static EMPTY: Sections = Sections::new();
        self.files.get(name).unwrap_or(&EMPTY)
    }

    pub(crate) fn file_mut(&mut self, name: &str) -> &mut Sections {
        self.files.entry(name.to_owned()).or_default()
    }

    pub(crate) fn is_pve8(&self) -> bool {
        self.version == Version::Pve8
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.cluster_name.is_some()
    }

    pub(crate) fn is_quorate(&self) -> bool {
        let votes = self.nodes.keys().filter(|node| !self.faults.is_dead(node)).count();
        2 * votes > self.nodes.len() && !self.faults.has(&Fault::NoQuorum)
    }

    /// Checks a node that a parameter names as the target of a clone or migration.
    pub(crate) fn require_node(&self, name: &str) -> Result<()> {
        if !self.nodes.contains_key(name) {
            fail!("no such cluster node '{name}'");
        }
        Ok(())
    }
}

/// Seconds since 1970.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

pub(crate) fn new_uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The checksum of a configuration, which changes whenever it does.
pub(crate) fn digest(contents: &impl std::fmt::Debug) -> String {
    use sha1::Digest;
    hex::encode(sha1::Sha1::digest(format!("{contents:?}")))
}

/// Of a certificate in DER.
pub(crate) fn fingerprint(certificate: &[u8]) -> String {
    use sha2::Digest;
    let octets = sha2::Sha256::digest(certificate);
    octets.iter().map(|octet| format!("{octet:02X}")).collect::<Vec<_>>().join(":")
}

pub(crate) fn fields<const N: usize>(pairs: [(&str, &str); N]) -> Fields {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
