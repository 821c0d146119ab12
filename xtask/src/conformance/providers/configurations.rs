//! What the sandbox holds, in a form in which two tools' results compare.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use crate::Lab;

/// The `data` of the sandbox's answer.
pub(crate) fn get(lab: &Lab<'_>, path: &str) -> Result<Value> {
    let endpoint = lab.variable("PROXMOX_VE_ENDPOINT")?;
    let url = format!("{}/api2/json{path}", endpoint.trim_end_matches('/'));
    let login = format!("Authorization: PVEAPIToken={}", lab.variable("PROXMOX_VE_API_TOKEN")?);
    Ok(lab.command("curl").args(["-fsSk", "-H", &login, &url]).ok()?.json()?["data"].take())
}

pub(super) fn vms(lab: &Lab<'_>, step: &str) -> Result<String> {
    let get = |path: &str| get(lab, path);
    let mut lines = Vec::new();
    for node in ["pve1", "pve2"] {
        for vm in get(&format!("/nodes/{node}/qemu"))?.as_array().into_iter().flatten() {
            let prefix = format!("{step} {node}/{}", vm["vmid"]);
            lines.push(format!("{prefix} {}\n", vm["status"]));
            let config = get(&format!("/nodes/{node}/qemu/{}/config", vm["vmid"]))?;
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

pub(super) fn vms_and_files(lab: &Lab<'_>, step: &str) -> Result<String> {
    let files = get(lab, "/nodes/pve1/storage/local/content")?;
    let line = |file: &Value| format!("{step} {} {}\n", file["volid"], file["size"]);
    let mut lines: Vec<String> = files.as_array().into_iter().flatten().map(line).collect();
    lines.sort();
    Ok(vms(lab, step)? + &lines.concat())
}

/// PVE's defaults, which bpg spells out and stead does not.
const DEFAULTS: &[&str] = &[
    "acpi=1",
    "aio=io_uring",
    "backup=1",
    "bios=seabios",
    "cache=none",
    "cores=1",
    "discard=ignore",
    "firewall=0",
    "fstrim_cloned_disks=0",
    "iothread=0",
    "numa=0",
    "onboot=0",
    "protection=0",
    "replicate=1",
    "sockets=1",
    "ssd=0",
    "tablet=1",
    "template=0",
    "type=virtio",
];

/// An option without its defaults, its order, and what PVE makes up anew each time.
fn meaning(option: &str, text: &str) -> Option<String> {
    let is_default =
        |name: &str, value: &str| DEFAULTS.contains(&format!("{name}={value}").as_str());
    if matches!(option, "digest" | "meta" | "smbios1" | "vmgenid") || is_default(option, text) {
        return None;
    }
    let parts: BTreeMap<&str, &str> = text
        .split(',')
        .map(|part| match part.split_once('=') {
            Some((name, mac)) if mac.starts_with("BC:24:11") => (name, "MAC"),
            Some(("enabled" | "cputype", value)) => (value, ""),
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
