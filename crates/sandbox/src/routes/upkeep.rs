//! A node's power, services and subscription.

use super::prelude::*;
use crate::faults::Fault;

const NODE: &str = "/nodes/{node}";
const SUBSCRIPTIONS: &str = "subscriptions";
const SERVICES: &str = "chrony corosync cron ksmtuned lxcfs postfix proxmox-firewall pve-cluster pve-firewall pve-ha-crm \
    pve-ha-lrm pve-lxc-syscalld pvedaemon pvefw-logger pveproxy pvescheduler pvestatd qmeventd spiceproxy sshd syslog \
    systemd-journald systemd-timesyncd";

pub(super) fn routes() -> Vec<Route> {
    let modify = |route: Route| route.needs(NODE, &["Sys.Modify"]);
    let key = text("key").max_len(32).pattern(r"\s*pve([1248])([cbsp])-[0-9a-f]{10}\s*").required();
    vec![
        post("/nodes/{node}/status", power).needs(NODE, &["Sys.PowerMgmt"]).params([one_of(
            "command",
            "reboot shutdown",
        )
        .required()]),
        modify(post("/nodes/{node}/services/{service}/restart", |cx, args| {
            cx.fork("srvrestart", args.text("service"), |cx| cx.work(0.3))
        }))
        .params([one_of("service", SERVICES).required()]),
        get("/nodes/{node}/subscription", subscription).logged_in(),
        modify(put("/nodes/{node}/subscription", subscribe)).params([key]),
        modify(delete("/nodes/{node}/subscription", |cx, _| {
            let node = cx.node.clone();
            cx.file_mut(SUBSCRIPTIONS).remove(&node);
            Ok(Value::Null)
        })),
    ]
}

fn power(cx: &mut Cx, args: &Args) -> Result<Value> {
    if args.text("command") == "reboot" {
        return Err(Failure::unmodelled("rebooting a node"));
    }
    let node = cx.node.clone();
    let own: Vec<u32> =
        cx.guests.iter().filter(|guest| guest.node == node).map(|guest| guest.vmid).collect();
    for vmid in own {
        cx.power_off(vmid);
    }
    cx.inject(Fault::DeadNode { node });
    Ok(Value::Null)
}

/// No key is checked with Proxmox, so none ever becomes active.
fn subscription(cx: &mut Cx, _: &Args) -> Result<Value> {
    Ok(match cx.file(SUBSCRIPTIONS).get(&cx.node) {
        None => json!({ "status": "notfound", "message": "There is no subscription key" }),
        Some(_) if !cx.may(&format!("/nodes/{}", cx.node), "Sys.Audit") => {
            json!({ "status": "invalid" })
        }
        Some(own) => json!({ "status": "invalid", "key": own.get("key") }),
    })
}

fn subscribe(cx: &mut Cx, args: &Args) -> Result<Value> {
    let node = cx.node.clone();
    cx.file_mut(SUBSCRIPTIONS).insert(node, fields([("key", args.text("key").trim())]));
    Ok(Value::Null)
}
