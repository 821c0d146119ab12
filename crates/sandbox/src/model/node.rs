//! A node and its network interfaces.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::fields;
use crate::api::Fields;
use crate::options::Options;

pub(crate) const NODE_MEMORY: u64 = 256 << 30;
pub(crate) const NODE_DISK: u64 = 96 << 30;

pub(crate) fn node_name(index: usize) -> String {
    format!("pve{}", index + 1)
}

pub(crate) struct Node {
    pub(crate) address: Ipv4Addr,
    pub(crate) cpus: u32,
    /// The interfaces in effect, by name, as the API lists them.
    pub(crate) interfaces: BTreeMap<String, Value>,
    pub(crate) dns: Fields,
    /// The sizes of files that lie outside any storage, by path.
    pub(crate) files: BTreeMap<String, u64>,
}

impl Node {
    pub(super) fn new(index: usize, options: &Options) -> Self {
        let offset = u32::try_from(index).unwrap_or_default();
        let address = Ipv4Addr::from(options.node_address.addr().to_bits().wrapping_add(offset));
        let prefix = options.node_address.prefix_len();
        let bridge = json!({
            "iface": "vmbr0", "type": "bridge", "active": 1, "autostart": 1, "priority": 3,
            "families": ["inet"], "method": "static", "method6": "manual",
            "address": address.to_string(), "netmask": prefix.to_string(), "cidr": format!("{address}/{prefix}"),
            "bridge_ports": "", "bridge_stp": "off", "bridge_fd": "0",
        });
        Self {
            address,
            cpus: options.node_cpus,
            files: BTreeMap::new(),
            interfaces: BTreeMap::from([("vmbr0".to_owned(), bridge)]),
            dns: fields([
                ("search", "example.test"),
                ("dns1", &crate::machines::GATEWAY.to_string()),
            ]),
        }
    }

    pub(crate) fn has_bridge(&self, name: &str) -> bool {
        self.interfaces.get(name).is_some_and(|interface| {
            matches!(interface["type"].as_str(), Some("bridge" | "OVSBridge"))
        })
    }
}
