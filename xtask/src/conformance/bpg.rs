//! Our bpg/proxmox beside the real one under OpenTofu, both against the sandbox.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Context as _, Result, anyhow};
use serde_json::Value;

use crate::context::path_variable;
use crate::{Check, Cmd, Context, Lab, ensure_same, skip};

pub(super) const CHECKS: &[Check] = &[
    Check::new("bpg/schema", schema),
    Check::new("bpg/state-moves-both-ways", state_moves_both_ways),
];

const CASE: &str = "crates/stead/tests/cases/proxmox_vms.tf";
const VM: &str = "proxmox_virtual_environment_vm";

/// A lab with the case in it, in which `tofu` runs the real provider.
fn lab(context: &Context) -> Result<Lab<'_>> {
    let provider = path_variable("STEAD_BPG_PROVIDER").ok_or_else(|| {
        skip("STEAD_BPG_PROVIDER is not set: build bpg/terraform-provider-proxmox and name its binary there")
    })?;
    let lab = context.lab()?;
    lab.write("main.tf", std::fs::read_to_string(context.repo(CASE))?)?;
    let folder = lab.path("plugin");
    std::fs::create_dir(&folder)?;
    std::os::unix::fs::symlink(
        provider.canonicalize()?,
        folder.join("terraform-provider-proxmox"),
    )?;
    let overrides = format!("dev_overrides {{ \"bpg/proxmox\" = \"{}\" }}", folder.display());
    lab.write("tofurc", format!("provider_installation {{\n  {overrides}\n}}\n"))?;
    Ok(lab)
}

fn tofu(lab: &Lab<'_>) -> Result<Cmd> {
    Ok(lab.tofu()?.env("TF_CLI_CONFIG_FILE", lab.path("tofurc")))
}

/// A test of `stead-pve-tf` compares our schema with the recorded one.
fn schema(context: &Context) -> Result<()> {
    let schemas = tofu(&lab(context)?)?.args(["providers", "schema", "-json"]).ok()?.json()?;
    let schema = &schemas["provider_schemas"]["registry.opentofu.org/bpg/proxmox"];
    let mut text = String::new();
    describe("provider", &schema["provider"]["block"], &mut text)?;
    writeln!(text, "{VM} version={}", schema["resource_schemas"][VM]["version"])?;
    describe(VM, &schema["resource_schemas"][VM]["block"], &mut text)?;
    context.recorded("crates/pve-tf/tests/bpg-schema.txt", &text)
}

fn describe(prefix: &str, block: &Value, text: &mut String) -> Result<()> {
    for (name, attribute) in block["attributes"].as_object().into_iter().flatten() {
        write!(text, "{prefix}.{name} {}", attribute["type"])?;
        for flag in ["required", "optional", "computed", "sensitive", "deprecated"] {
            if attribute[flag] == true {
                write!(text, " {flag}")?;
            }
        }
        text.push('\n');
    }
    for (name, nested) in block["block_types"].as_object().into_iter().flatten() {
        let (mode, most) = (nested["nesting_mode"].as_str(), nested["max_items"].as_u64());
        writeln!(text, "{prefix}.{name} block {} max={}", mode.unwrap_or("?"), most.unwrap_or(0))?;
        describe(&format!("{prefix}.{name}"), &nested["block"], text)?;
    }
    Ok(())
}

type Tool = fn(&Lab<'_>) -> Result<Cmd>;

fn state_moves_both_ways(context: &Context) -> Result<()> {
    let stead: Tool = |lab| Ok(lab.stead());
    let (ours, theirs) = std::thread::scope(|scope| {
        let ours = scope.spawn(|| life_cycle(context, stead, tofu).context("with stead applying"));
        let theirs = life_cycle(context, tofu, stead).context("with OpenTofu applying");
        (ours.join().unwrap_or_else(|_| Err(anyhow!("a thread panicked"))), theirs)
    });
    ensure_same(&theirs?, &ours?)
}

/// After each apply of one tool the other must find nothing to do. Gives the VMs' configurations.
fn life_cycle(context: &Context, applier: Tool, other: Tool) -> Result<String> {
    let mut lab = lab(context)?;
    lab.start_sandbox(&["--nodes", "2", "--time-scale", "0.1"])?;
    let run =
        |tool: Tool, args: &[&str]| tool(&lab)?.args(args).args(["-no-color", "-input=false"]).ok();
    let mut configurations = String::new();
    for step in ["-var=later=false", "-var=later=true"] {
        run(applier, &["apply", "-auto-approve", step])?;
        run(other, &["plan", "-detailed-exitcode", step])?;
        configurations += &dump(&lab, step)?;
    }
    // What stead records of a VM's identity must not outlive the VM when the other tool replaces it.
    let replace = format!("-replace={VM}.empty");
    run(other, &["apply", "-auto-approve", "-var=later=true", &replace])?;
    run(applier, &["plan", "-detailed-exitcode", "-var=later=true"])?;
    run(other, &["destroy", "-auto-approve", "-var=later=true"])?;
    Ok(configurations + &dump(&lab, "destroyed")?)
}

fn dump(lab: &Lab<'_>, step: &str) -> Result<String> {
    let get = |path: &str| -> Result<Value> {
        let endpoint = lab.variable("PROXMOX_VE_ENDPOINT")?;
        let url = format!("{}/api2/json{path}", endpoint.trim_end_matches('/'));
        let login = format!("Authorization: PVEAPIToken={}", lab.variable("PROXMOX_VE_API_TOKEN")?);
        Ok(lab.command("curl").args(["-fsSk", "-H", &login, &url]).ok()?.json()?["data"].take())
    };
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
