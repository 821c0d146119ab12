//! What writing `/etc/network/interfaces` and reading it again does to an interface.

use crate::routes::prelude::*;

/// The device under a VLAN.
fn parent<'a>(name: &'a str, interface: &'a Fields) -> Option<&'a str> {
    interface
        .get("vlan-raw-device")
        .map(String::as_str)
        .or(name.split_once('.').map(|(base, _)| base))
}

/// Nodes list no network cards, so any name that a card could have is taken to be one.
pub(super) fn check(all: &Sections) -> Result<()> {
    let exists = |name: &str| {
        let base = name.split('.').next().unwrap_or_default();
        all.contains_key(base)
            || ["en", "eth", "nic", "ib"].iter().any(|prefix| base.starts_with(prefix))
    };
    for (name, interface) in all {
        if let Some(port) = list_of(interface, "bridge_ports").find(|port| !exists(port)) {
            fail!("bridge '{name}' - unable to find bridge port '{port}'");
        }
        if let Some(slave) = list_of(interface, "slaves").find(|slave| !exists(slave)) {
            fail!("bond '{name}' - unable to find slave '{slave}'");
        }
        match parent(name, interface).filter(|_| has(interface, "type", "vlan")) {
            Some(parent) if !exists(parent) => {
                fail!("vlan '{name}' - unable to find parent '{parent}'")
            }
            None if has(interface, "type", "vlan") => fail!("missing vlan-raw-device option"),
            _ => {}
        }
    }
    Ok(())
}

/// Only flags and the priority read back as numbers, and a flag that is off not at all.
pub(super) fn read_back(name: &str, interface: &Fields) -> Value {
    let get = |key: &str| interface.get(key);
    let spaced = |key| list_of(interface, key).collect::<Vec<_>>().join(" ");
    let on = |key| has(interface, key, "1").then_some(1);
    let mut shown = compact(json!({
        "type": get("type"), "priority": get("priority").map(|priority| numeric(priority)),
        "autostart": on("autostart"), "mtu": get("mtu"),
        "comments": get("comments").or(get("comments6")).map(|text| format!("{}\n", text.trim_end_matches('\n'))),
    }));
    let mut families = Vec::new();
    for (suffix, family) in [("", "inet"), ("6", "inet6")] {
        let key = |name| format!("{name}{suffix}");
        let address = get(&key("address")).zip(get(&key("netmask")));
        shown[key("method")] = if address.is_some() { "static" } else { "manual" }.into();
        if let Some((address, length)) = address {
            families.push(family);
            let own = json!({
                key("address"): address, key("netmask"): length, key("cidr"): format!("{address}/{length}"),
                key("gateway"): get(&key("gateway")),
            });
            shown = merged(shown, own);
        }
    }
    shown["families"] = json!(if families.is_empty() { vec!["inet"] } else { families });
    let own = match get("type").map_or("", String::as_str) {
        "bridge" => json!({
            "bridge_ports": spaced("bridge_ports"), "bridge_stp": "off", "bridge_fd": "0",
            "bridge_vlan_aware": on("bridge_vlan_aware"),
            "bridge_vids": on("bridge_vlan_aware").map(|_| get("bridge_vids").map_or("2-4094".into(), |_| spaced("bridge_vids"))),
        }),
        "bond" => json!({
            "slaves": spaced("slaves"), "bond_miimon": "100",
            "bond_mode": get("bond_mode").map_or("balance-rr", String::as_str),
            "bond-primary": get("bond-primary").filter(|_| has(interface, "bond_mode", "active-backup")),
            "bond_xmit_hash_policy": get("bond_xmit_hash_policy")
                .filter(|_| has(interface, "bond_mode", "balance-xor") || has(interface, "bond_mode", "802.3ad")),
        }),
        "vlan" => {
            let in_name = name.split_once('.').map(|(_, id)| id).or(name.strip_prefix("vlan"));
            json!({ "vlan-raw-device": parent(name, interface), "vlan-id": get("vlan-id").map(String::as_str).or(in_name) })
        }
        _ => Value::Null,
    };
    merged(shown, own)
}

/// The stanzas that differ, as removed and added lines.
pub(super) fn diff(old: &Sections, new: &Sections) -> String {
    let mut lines = vec![
        "--- /etc/network/interfaces".to_owned(),
        "+++ /etc/network/interfaces.new".to_owned(),
    ];
    for (sign, own, other) in [('-', old, new), ('+', new, old)] {
        for (name, interface) in
            own.iter().filter(|(name, interface)| other.get(*name) != Some(interface))
        {
            lines.push(format!("{sign}iface {name}"));
            lines.extend(
                interface
                    .iter()
                    .map(|(key, value)| format!("{sign}\t{} {value}", key.replace('_', "-"))),
            );
        }
    }
    lines.join("\n") + "\n"
}
