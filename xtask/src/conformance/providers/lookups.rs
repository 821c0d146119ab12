//! What bpg's data sources find on one cluster, with each tool.

use anyhow::Result;
use serde_json::Value;

use super::{BPG, ROOT_LOGIN, Tool, tofu};
use crate::{Cmd, Context, Lab, ensure_same};

/// These move by themselves.
const MOVING: [&str; 6] =
    ["cpu_utilization", "local_time", "memory_available", "memory_used", "uptime", "utc_time"];

pub(super) fn compare(context: &Context) -> Result<()> {
    let mut lab = BPG.lab(context)?;
    lab.start_sandbox(&["--nodes", "2", "--time-scale", "0"])?;
    let apply = |tool: Cmd, folder: &str, cases: &[&str]| -> Result<()> {
        for case in cases {
            let file = format!("proxmox_{case}.tf");
            let text = std::fs::read(context.repo("crates/stead/tests/cases").join(&file))?;
            lab.write(format!("{folder}/{file}"), text)?;
        }
        let tool = ROOT_LOGIN.iter().fold(tool, |tool, (name, value)| tool.env(name, value));
        tool.dir(folder).args(["apply", "-auto-approve", "-no-color"]).ok().map(drop)
    };
    apply(lab.stead(), "objects", &["objects"])?;
    apply(lab.stead(), "settings", &["settings", "services"])?;
    let found = |tool: Tool, folder: &str| {
        apply(tool(&lab)?, folder, &["lookups"])?;
        lines(&lab, folder)
    };
    ensure_same(&found(tofu, "theirs")?, &found(|lab| Ok(lab.stead()), "ours")?)
}

fn lines(lab: &Lab<'_>, folder: &str) -> Result<String> {
    let mut state: Value = serde_json::from_str(&lab.read(format!("{folder}/terraform.tfstate"))?)?;
    state.sort_all_objects();
    let mut lines = Vec::new();
    for resource in state["resources"].as_array().into_iter().flatten() {
        let attributes = resource["instances"][0]["attributes"].as_object().into_iter().flatten();
        let steady = attributes.filter(|(name, _)| !MOVING.contains(&name.as_str()));
        // bpg makes up a new id for each search, and leaves a block that is not there null.
        let is_search = resource["type"] == "proxmox_virtual_environment_vms";
        let steady = steady.filter(|(name, _)| !is_search || *name == "vms");
        lines.extend(
            steady.map(|(name, value)| format!("{} => {name}: {value}\n", resource["type"])),
        );
    }
    lines.sort();
    // The one plugin that has no settings.
    Ok(lines.concat().replace(r#""data":null"#, r#""data":{}"#))
}
