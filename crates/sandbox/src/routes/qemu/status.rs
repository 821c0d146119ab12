//! The list of a node's VMs, and the state of one.

use super::{VM, devices, vm};
use crate::routes::guests;
use crate::routes::prelude::*;

const BELOW_VM: &str = "config cloudinit pending status unlink vncproxy termproxy migrate resize move rrd rrddata \
    monitor agent snapshot spiceproxy sendkey firewall mtunnel remote_migrate";

pub(super) fn routes() -> Vec<Route> {
    vec![
        get("/nodes/{node}/qemu", list).logged_in().params([flag("full")]),
        get("/nodes/{node}/qemu/{vmid}", |_, _| Ok(index("subdir", BELOW_VM))).logged_in(),
        get("/nodes/{node}/qemu/{vmid}/status", |cx, args| {
            vm(cx, args.vmid())
                .map(|_| index("subdir", "current start stop reset shutdown suspend reboot"))
        })
        .logged_in(),
        get("/nodes/{node}/qemu/{vmid}/status/current", current).needs(VM, &["VM.Audit"]),
    ]
}

fn entry(cx: &Cx, guest: &Guest, full: bool) -> Value {
    let has_serial = guest.config.keys().any(|option| super::family(option) == "serial");
    let balloon =
        guest.get("balloon").and_then(|size| size.parse::<u64>().ok()).filter(|size| *size > 0);
    let more = json!({
        "memhost": (!cx.is_pve8()).then_some(0), "serial": has_serial.then_some(1),
        "balloon_min": balloon.map(|mebibytes| mebibytes.saturating_mul(1 << 20)),
        "shares": balloon.map(|_| numeric(guest.get("shares").unwrap_or("1000"))),
    });
    let mut entry = merged(guests::live_entry(cx, guest), more);
    if guest.run.is_some() && !cx.is_pve8() {
        for gauge in ["cpusome", "cpufull", "iosome", "iofull", "memorysome", "memoryfull"] {
            entry[format!("pressure{gauge}")] = 0.into();
        }
    }
    if full {
        entry["qmpstatus"] = guest
            .run
            .as_ref()
            .map_or("stopped", |run| if run.paused { "paused" } else { "running" })
            .into();
        let tap = |slot: &str| {
            (
                slot.replace("net", &format!("tap{}i", guest.vmid)),
                json!({ "netin": 0, "netout": 0 }),
            )
        };
        let nics: serde_json::Map<_, _> =
            devices::nics(&guest.config).map(|(slot, _)| tap(slot)).collect();
        if guest.run.is_some() && !nics.is_empty() {
            entry["nics"] = nics.into();
        }
    }
    entry
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    Ok(guests::visible(cx, GuestKind::Qemu)
        .map(|guest| entry(cx, guest, args.flag("full")))
        .collect())
}

fn current(cx: &mut Cx, args: &Args) -> Result<Value> {
    let guest = vm(cx, args.vmid())?;
    let spice = guest.get("vga").is_some_and(|vga| vga.contains("qxl") || vga.contains("virtio"));
    let more = json!({ "ha": crate::routes::ha::status(cx, guest), "agent": devices::has_agent(guest).then_some(1), "spice": spice.then_some(1) });
    Ok(merged(entry(cx, guest, true), more))
}
