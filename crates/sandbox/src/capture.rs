//! The configuration of a real cluster, as `stead sandbox capture` stores it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    /// The version of this format.
    pub stead_capture: u32,
    /// The major release of Proxmox VE.
    pub release: u32,
    pub nodes: BTreeMap<String, CapturedNode>,
    /// By name, each as in `storage.cfg`.
    pub storages: BTreeMap<String, BTreeMap<String, String>>,
    pub pools: BTreeMap<String, Option<String>>,
    pub guests: BTreeMap<u32, CapturedGuest>,
}

impl Capture {
    pub const FORMAT: u32 = 1;
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CapturedNode {
    pub cpus: Option<u32>,
    /// SDN networks too.
    pub bridges: Vec<String>,
    /// Images, templates and snippets, by volume id.
    pub files: BTreeMap<String, CapturedFile>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CapturedFile {
    pub format: String,
    pub size: u64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CapturedGuest {
    pub container: bool,
    pub node: String,
    pub pool: Option<String>,
    /// Whoever starts the sandbox starts the guest.
    pub running: bool,
    pub config: BTreeMap<String, String>,
}
