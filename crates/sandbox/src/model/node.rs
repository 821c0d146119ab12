//! A node and its network interfaces.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use indexmap::IndexMap;

use super::{Sections, fields};
use crate::api::Fields;
use crate::options::Options;

pub(crate) const NODE_MEMORY: u64 = 256 << 30;
pub(crate) const NODE_DISK: u64 = 96 << 30;

pub(crate) struct Node {
    pub(crate) address: Ipv4Addr,
    pub(crate) cpus: u32,
    /// The interfaces in effect, by name.
    pub(crate) interfaces: Sections,
    /// What they will be after the next reload, if that differs.
    pub(crate) staged: Option<Sections>,
    /// The SDN networks in effect here, with their zones.
    pub(crate) vnets: Fields,
    pub(crate) dns: Fields,
    pub(crate) time_zone: String,
    /// The text of `/etc/hosts`.
    pub(crate) hosts: String,
    pub(crate) config: Fields,
    /// A custom one, in PEM.
    pub(crate) certificate: Option<String>,
    /// The handles of the package sources, and whether each is enabled.
    pub(crate) repositories: IndexMap<String, bool>,
    /// With their devices.
    pub(crate) zfs_pools: BTreeMap<String, Vec<String>>,
    /// The sizes of files that lie outside any storage, by path.
    pub(crate) files: BTreeMap<String, u64>,
}

impl Node {
    pub(super) fn new(index: usize, name: &str, options: &Options) -> Self {
        let offset = u32::try_from(index).unwrap_or_default();
        let address = Ipv4Addr::from(options.node_address.addr().to_bits().wrapping_add(offset));
        let prefix = options.node_address.prefix_len();
        let bridge = fields([
            ("type", "bridge"),
            ("autostart", "1"),
            ("priority", "3"),
            ("address", &address.to_string()),
            ("netmask", &prefix.to_string()),
        ]);
        Self {
            time_zone: "UTC".into(),
            hosts: format!("127.0.0.1 localhost\n{address} {name}.example.test {name}\n"),
            config: Fields::new(),
            certificate: None,
            repositories: IndexMap::from([("enterprise".to_owned(), true)]),
            zfs_pools: BTreeMap::new(),
            address,
            cpus: options.node_cpus,
            files: BTreeMap::new(),
            interfaces: BTreeMap::from([("vmbr0".to_owned(), bridge)]),
            staged: None,
            vnets: Fields::new(),
            dns: fields([
                ("search", "example.test"),
                ("dns1", &crate::machines::GATEWAY.to_string()),
            ]),
        }
    }

    pub(crate) fn has_bridge(&self, name: &str) -> bool {
        let kind = self.interfaces.get(name).and_then(|interface| interface.get("type"));
        self.vnets.contains_key(name)
            || kind.is_some_and(|kind| kind == "bridge" || kind == "OVSBridge")
    }
}
