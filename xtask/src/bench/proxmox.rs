//! VMs in the sandbox, 10 ms away, beside OpenTofu with bpg/proxmox.
#![expect(clippy::print_stdout, reason = "this is the report")]

use std::time::Duration;

use anyhow::Result;

use super::{median, peak_memory, report};
use crate::conformance::providers::api::request;
use crate::conformance::providers::{BPG, tofu};
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("proxmox/empty-plan", empty_plan),
    Check::new("proxmox/clones", clones),
    Check::new("proxmox/growth", growth),
];

const PEER: &str = "OpenTofu with bpg";
const PLAN: [&str; 2] = ["plan", "-detailed-exitcode"];
const APPLY: [&str; 2] = ["apply", "-auto-approve"];

/// Running clones of the sandbox's template, with a cloud-init address each.
fn fleet(count: usize) -> String {
    format!(
        r#"terraform {{
  required_providers {{
    proxmox = {{ source = "bpg/proxmox" }}
  }}
}}

resource "proxmox_virtual_environment_vm" "guest" {{
  count     = {count}
  name      = "guest-${{count.index}}"
  node_name = "pve1"
  clone {{
    vm_id = 9000
  }}
  cpu {{
    cores = 2
  }}
  memory {{
    dedicated = 2048
  }}
  network_device {{}}
  initialization {{
    ip_config {{
      ipv4 {{
        address = "${{cidrhost("198.18.0.0/15", 1000 + count.index)}}/15"
      }}
    }}
  }}
}}
"#
    )
}

/// The time of a command, and the requests that it sends.
fn measure(lab: &Lab<'_>, command: Cmd) -> Result<(Duration, u64)> {
    let sent = || -> Result<u64> {
        let counts = request(lab, "/sandbox/counts", &[])?;
        Ok(counts.as_object().into_iter().flatten().filter_map(|(_, it)| it.as_u64()).sum())
    };
    let before = sent()?;
    let elapsed = command.ok()?.elapsed;
    Ok((elapsed, sent()? - before))
}

/// Makes the fleet, with tasks that take no time.
fn populate(lab: &mut Lab<'_>, count: usize) -> Result<()> {
    lab.write("main.tf", fleet(count))?;
    lab.start_sandbox(&["--latency", "10", "--time-scale", "0"])?;
    lab.stead().args(APPLY).arg("-parallelism=50").ok().map(drop)
}

fn empty_plan(context: &Context) -> Result<()> {
    let mut lab = BPG.lab(context)?;
    populate(&mut lab, 200)?;
    let (_, own_requests) = measure(&lab, lab.stead().args(PLAN))?;
    let (_, peer_requests) = measure(&lab, tofu(&lab)?.args(PLAN))?;
    let own = median(3, || Ok(lab.stead().args(PLAN).ok()?.elapsed))?;
    let peer = median(3, || Ok(tofu(&lab)?.args(PLAN).ok()?.elapsed))?;
    report("plan of 200 VMs with no change", own, &[(PEER, peer)]);
    println!("  requests: stead {own_requests}, {PEER} {peer_requests}");
    Ok(())
}

/// With the sandbox's tasks at their full length.
fn clones(context: &Context) -> Result<()> {
    let run = |tool: fn(&Lab<'_>) -> Result<Cmd>| {
        let mut lab = BPG.lab(context)?;
        lab.write("main.tf", fleet(50))?;
        lab.start_sandbox(&["--latency", "10"])?;
        measure(&lab, tool(&lab)?.args(APPLY))
    };
    let ((own, own_requests), (peer, peer_requests)) = (run(|lab| Ok(lab.stead()))?, run(tofu)?);
    report("making and starting 50 clones", own, &[(PEER, peer)]);
    println!("  requests: stead {own_requests}, {PEER} {peer_requests}");
    Ok(())
}

fn growth(context: &Context) -> Result<()> {
    for count in [1000, 5000] {
        let mut lab = context.lab()?;
        populate(&mut lab, count)?;
        let ((time, requests), peak) =
            peak_memory(&lab, context.stead(), |stead| measure(&lab, stead.args(PLAN)))?;
        println!("plan of {count} VMs with no change: {time:.2?}, {requests} requests, {peak} MB");
    }
    Ok(())
}
