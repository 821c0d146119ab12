//! A guest, and its options as variables.

use std::net::IpAddr;

use stead_pve::Interface;
use stead_pve_api::{Json, Loose, Path, path};
use stead_template::{Dict, Value, dict};

/// Options that start like these are read as disks. `scsihw` and `virtiofs0` are among them,
/// as they are upstream, and users' expressions count on it.
const DISK_PREFIXES: &[&str] = &["rootfs", "virtio", "sata", "ide", "scsi"];

pub(super) struct Guest {
    /// From `/cluster/resources`.
    pub(super) entry: Json,
    /// By their names without the prefix.
    pub(super) facts: Dict,
}

impl Guest {
    pub(super) fn new(entry: Json) -> Self {
        Self { entry, facts: Dict::new() }
    }

    pub(super) fn text(&self, field: &str) -> String {
        self.entry[field].text().unwrap_or_default()
    }

    pub(super) fn is_template(&self) -> bool {
        self.entry["template"].flag() == Some(true)
    }

    pub(super) fn path(&self) -> Path {
        path!["nodes", self.text("node"), self.text("type"), self.text("vmid")]
    }

    /// Whether the list knows nothing of it yet but its id, as for some seconds after it is made.
    pub(super) fn is_new(&self) -> bool {
        self.entry["name"].is_null() || self.entry["status"] == "unknown"
    }

    pub(super) fn variables(&self) -> Dict {
        let mut variables = dict! {
            "node" => self.text("node"),
            "vmid" => self.entry["vmid"].integer(),
            "vmtype" => self.text("type"),
            "name" => self.text("name"),
            "status" => self.text("status"),
            "template" => self.is_template(),
        };
        variables.extend(Some(("tags", self.text("tags"))).filter(|(_, tags)| !tags.is_empty()));
        variables.extend(&self.facts);
        variables
    }

    /// What its first NIC is set to, or else what the guest says that one of its NICs has.
    pub(super) fn address(&self) -> Option<IpAddr> {
        let options = ["ipconfig0", "net0"].into_iter().filter_map(|option| self.facts.get(option));
        let fixed = options.flat_map(|option| ["ip", "ip6"].map(|name| option.get(name))).flatten();
        // The others are the guest's own bridges, such as Docker's.
        let nics = self.facts.iter().filter(|(name, _)| name.to_string().starts_with("net"));
        let nics = nics.map(|(_, nic)| nic.to_string().to_lowercase()).collect::<Vec<_>>().concat();
        let is_nic = |interface: &&Value| {
            let mac =
                interface.get("mac-address").or(interface.get("hwaddr")).and_then(Value::as_str);
            mac.is_some_and(|mac| !mac.is_empty() && nics.contains(&mac.to_lowercase()))
        };
        let lists = ["agent_interfaces", "lxc_interfaces"]
            .into_iter()
            .filter_map(|name| self.facts.get(name)?.as_list());
        let reported = lists.flatten().filter(is_nic).flat_map(|interface| {
            let listed =
                interface.get("ip-addresses").and_then(Value::as_list).into_iter().flatten();
            listed.chain(interface.get("inet")).chain(interface.get("inet6"))
        });
        let all =
            fixed.chain(reported).filter_map(|text| text.as_str()?.split('/').next()?.parse().ok());
        all.filter(Interface::is_routable).min_by_key(IpAddr::is_ipv6)
    }

    pub(super) fn add_options(&mut self, config: &Json) {
        for (option, value) in config.as_object().into_iter().flatten() {
            self.facts.insert(option, option_value(option, value));
        }
        let tags = config["tags"].text().unwrap_or_default();
        if !tags.trim().is_empty() {
            self.facts
                .insert("tags_parsed", tags.split([',', ';']).map(str::trim).collect::<Value>());
        }
    }
}

/// Text whose every part is `key=value` becomes a mapping.
fn option_value(option: &str, value: &Json) -> Value {
    let text = match (option, value.as_str()) {
        ("lxc", _) => {
            let setting = |pair: &Json| {
                let key = pair[0].as_str().unwrap_or_default();
                (key.strip_prefix("lxc.").unwrap_or(key).to_owned(), Value::from(&pair[1]))
            };
            return Value::Dict(value.items().iter().map(setting).collect());
        }
        ("description", _) | (_, None) => return value.into(),
        (_, Some(text)) if DISK_PREFIXES.iter().any(|it| option.starts_with(it)) => {
            format!("disk_image={text}")
        }
        (_, Some(text)) => text.to_owned(),
    };
    let properties: Option<Dict> = text.split(',').map(|part| part.split_once('=')).collect();
    properties.map_or_else(|| text.as_str().into(), Value::Dict)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The expected values are what community.proxmox 2.1.0 made of a PVE 9.2 container.
    #[test]
    fn a_containers_options_become_variables() {
        let mut guest = Guest::new(json!({"type": "lxc"}));
        guest.add_options(&json!({
            "rootfs": "data:200/subvol-200-disk-0.subvol,size=0T", "memory": 512, "tags": "web",
            "net0": "name=eth0,bridge=vmbr0,ip=dhcp",
        }));
        let expected = json!({
            "rootfs": {"disk_image": "data:200/subvol-200-disk-0.subvol", "size": "0T"}, "memory": 512, "tags": "web",
            "net0": {"name": "eth0", "bridge": "vmbr0", "ip": "dhcp"}, "tags_parsed": ["web"],
        });
        assert_eq!(Value::from(guest.facts).to_json(), expected);
    }
}
