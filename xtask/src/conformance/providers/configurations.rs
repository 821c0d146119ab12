//! What the sandbox holds, in a form in which two tools' results compare.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::api::get;
use crate::Lab;

pub(super) fn guests(lab: &Lab<'_>, step: &str) -> Result<String> {
    let get = |path: &str| get(lab, path);
    let mut lines = Vec::new();
    for place in ["pve1/qemu", "pve2/qemu", "pve1/lxc", "pve2/lxc"] {
        for vm in get(&format!("/nodes/{place}"))?.as_array().into_iter().flatten() {
            let prefix = format!("{step} {place}/{}", vm["vmid"]);
            lines.push(format!("{prefix} {}\n", vm["status"]));
            let config = get(&format!("/nodes/{place}/{}/config", vm["vmid"]))?;
            for (option, value) in config.as_object().into_iter().flatten() {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                lines.extend(
                    meaning(option, &text).map(|text| format!("{prefix} {option}: {text}\n")),
                );
            }
        }
    }
    lines.sort();
    Ok(lines.concat())
}

pub(super) fn guests_and_files(lab: &Lab<'_>, step: &str) -> Result<String> {
    let files = get(lab, "/nodes/pve1/storage/local/content")?;
    let line = |file: &Value| format!("{step} {} {}\n", file["volid"], file["size"]);
    let mut lines: Vec<String> = files.as_array().into_iter().flatten().map(line).collect();
    lines.sort();
    Ok(guests(lab, step)? + &lines.concat())
}

const OBJECTS: &str = "/access/roles /access/groups /access/users?full=1 /access/acl /access/domains /pools /storage \
    /nodes/pve1/network /nodes/pve1/dns /cluster/options /cluster/backup /cluster/ha/resources /cluster/ha/rules \
    /cluster/firewall/aliases /cluster/firewall/ipset /cluster/firewall/groups /cluster/sdn/zones /cluster/sdn/vnets";

/// These are there only while what holds them is.
const INNER_OBJECTS: &str = "/access/domains/directory /pools?poolid=lab /cluster/firewall/ipset/admins \
    /cluster/firewall/groups/web /nodes/pve1/qemu/201/firewall/rules /nodes/pve1/qemu/201/firewall/options \
    /cluster/sdn/vnets/labnet/subnets";

pub(super) fn objects(lab: &Lab<'_>, step: &str) -> Result<String> {
    let inner = if step == "destroyed" { "" } else { INNER_OBJECTS };
    Ok(guests(lab, step)? + &listing(lab, step, &format!("{OBJECTS} {inner}"))?)
}

const SETTINGS: &str = "/access/domains /storage /cluster/mapping/pci /cluster/mapping/usb /cluster/mapping/dir \
    /cluster/metrics/server /cluster/acme/plugins /cluster/acme/account /nodes/pve1/config /nodes/pve1/hosts \
    /cluster/firewall/options /nodes/pve1/firewall/options /nodes/pve1/network /cluster/sdn/zones \
    /cluster/sdn/controllers /cluster/sdn/fabrics/fabric /nodes/pve1/apt/repositories /nodes/pve1/disks/zfs";

const INNER_SETTINGS: &str = "/access/domains/login /cluster/metrics/server/graphite /cluster/metrics/server/influx \
    /cluster/sdn/fabrics/node/mesh";

pub(super) fn settings(lab: &Lab<'_>, step: &str) -> Result<String> {
    let inner = if step == "destroyed" { "" } else { INNER_SETTINGS };
    listing(lab, step, &format!("{SETTINGS} {inner}"))
}

fn listing(lab: &Lab<'_>, step: &str, paths: &str) -> Result<String> {
    let mut lines = Vec::new();
    for path in paths.split_whitespace() {
        let found = get(lab, path)?;
        for item in found.as_array().map_or(std::slice::from_ref(&found), Vec::as_slice) {
            lines.push(format!("{step} {path} {}\n", settled(item)));
        }
    }
    lines.sort();
    Ok(lines.concat())
}

/// Without what changes by itself, and without the order of keys and lists.
fn settled(value: &Value) -> String {
    let is_kept = |name: &str| !matches!(name, "digest" | "mac" | "next-run" | "uptime");
    let is_off_anyway = |name: &str| {
        ["default", "groups-autocreate", "groups-overwrite", "sparse", "strict"].contains(&name)
    };
    let mut parts: Vec<String> = match value {
        Value::Object(all) => all
            .iter()
            .filter(|(name, it)| is_kept(name) && !(is_off_anyway(name) && **it == 0))
            .map(|(name, it)| format!("{name}={}", settled(it)))
            .collect(),
        Value::Array(items) => items.iter().map(settled).collect(),
        Value::String(text) => {
            text.split([',', '\n']).map(|part| part.replace("domain=", "")).collect()
        }
        other => vec![other.to_string()],
    };
    parts.sort();
    parts.join(",")
}

/// PVE's defaults, which the real providers spell out and stead does not.
const DEFAULTS: &[&str] = &[
    "acl=0",
    "acpi=1",
    "aio=io_uring",
    "backup=1",
    "bios=seabios",
    "cache=none",
    "cmode=tty",
    "console=1",
    "cores=1",
    "cpulimit=0",
    "discard=ignore",
    "firewall=0",
    "format=raw",
    "fstrim_cloned_disks=0",
    "host-managed=0",
    "hotplug=network,disk,usb",
    "iothread=0",
    "kvm=1",
    "numa=0",
    "onboot=0",
    "protection=0",
    "quota=0",
    "replicate=1",
    "scsihw=lsi",
    "sockets=1",
    "ssd=0",
    "tablet=1",
    "template=0",
    "tty=2",
    "type=virtio",
];

/// An option without its defaults, its order, and what PVE makes up anew each time.
fn meaning(option: &str, text: &str) -> Option<String> {
    let is_default =
        |name: &str, value: &str| DEFAULTS.contains(&format!("{name}={value}").as_str());
    if matches!(option, "digest" | "meta" | "smbios1" | "vmgenid") || is_default(option, text) {
        return None;
    }
    // bpg marks a new container as a template and leaves its volume as it was. It also turns
    // replication off whenever it changes a root volume, and gives that volume's size in bytes.
    let text = &match option {
        "rootfs" => text
            .replace(":base-", ":vm-")
            .replace(",replicate=0", "")
            .replace("size=6442450944", "size=6G"),
        "mp0" => text.replace(",backup=0", ""),
        "sshkeys" => text.trim_end_matches("%0A").to_owned(),
        _ if option.starts_with("net") => text.to_ascii_lowercase(),
        _ => text.to_owned(),
    };
    let parts: BTreeMap<&str, &str> = text
        .split(',')
        .map(|part| match part.split_once('=') {
            Some((name, mac)) if mac.matches(':').count() == 5 && !mac.starts_with("02:00") => {
                (name, "MAC")
            }
            Some(("enabled" | "cputype", value) | ("host", value @ "spice")) => (value, ""),
            Some(("rate", rate)) if rate.contains('.') => ("rate", rate.trim_end_matches('0')),
            // Disks are numbered in the order in which they happen to be made.
            None if part.contains("-disk-") => (part.trim_end_matches(char::is_numeric), ""),
            other => other.unwrap_or((part, "")),
        })
        .filter(|(name, value)| !is_default(name, value))
        // PVE notes the size of a cloud-init drive that it has cloned, but not of a new one.
        .filter(|(name, _)| *name != "size" || !text.contains("cloudinit"))
        .collect();
    Some(format!("{parts:?}"))
}
