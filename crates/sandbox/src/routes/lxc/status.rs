//! The list of a node's containers, and the state and addresses of one.

use super::{CT, KIND, ct, options, power};
use crate::routes::guests;
use crate::routes::prelude::*;

const BELOW_CT: &str = "config pending status vncproxy termproxy vncwebsocket spiceproxy migrate clone rrd rrddata \
    firewall snapshot resize interfaces";

pub(super) fn routes() -> Vec<Route> {
    vec![
        get("/nodes/{node}/lxc", |cx, _| {
            Ok(guests::visible(cx, KIND).map(|guest| entry(cx, guest)).collect())
        })
        .logged_in(),
        get("/nodes/{node}/lxc/{vmid}", |cx, args| {
            ct(cx, args.vmid()).map(|_| index("subdir", BELOW_CT))
        })
        .logged_in(),
        get("/nodes/{node}/lxc/{vmid}/status", |cx, args| {
            ct(cx, args.vmid())
                .map(|_| index("subdir", "current start stop shutdown reboot migrate"))
        })
        .logged_in(),
        get("/nodes/{node}/lxc/{vmid}/status/current", current).needs(CT, &["VM.Audit"]),
        get("/nodes/{node}/lxc/{vmid}/interfaces", interfaces).needs(CT, &["VM.Audit"]),
    ]
}

fn entry(cx: &Cx, guest: &Guest) -> Value {
    let swap = guest.get("swap").and_then(|size| size.parse::<u64>().ok()).unwrap_or(0);
    let more = json!({ "type": "lxc", "maxswap": swap.saturating_mul(1 << 20), "swap": 0, "diskread": 0, "diskwrite": 0 });
    merged(guests::live_entry(cx, guest), more)
}

fn current(cx: &mut Cx, args: &Args) -> Result<Value> {
    let guest = ct(cx, args.vmid())?;
    Ok(merged(entry(cx, guest), json!({ "ha": crate::routes::ha::status(cx, guest) })))
}

/// Nothing for a container that is stopped, or does not exist.
fn interfaces(cx: &mut Cx, args: &Args) -> Result<Value> {
    let Ok(guest @ Guest { run: Some(run), .. }) = ct(cx, args.vmid()) else {
        return Ok(Value::Null);
    };
    let real = power::real_nic(guest).map(|(slot, _)| slot);
    let device = |(slot, nic): (&str, Fields)| {
        let get = |key| nic.get(key).map_or("", String::as_str);
        let leased =
            run.boot.address.filter(|_| real == Some(slot)).map(|address| address.to_string());
        let mut addresses =
            vec![leased.unwrap_or_else(|| get("ip").to_owned()), get("ip6").to_owned()];
        if get("link_down") != "1" {
            addresses.push(format!("{}/64", link_local(get("hwaddr"))));
        }
        interface(cx, get("name"), &get("hwaddr").to_lowercase(), &addresses)
    };
    let loopback =
        interface(cx, "lo", "00:00:00:00:00:00", &["127.0.0.1/8".into(), "::1/128".into()]);
    Ok(std::iter::once(loopback).chain(options::nics(&guest.config).map(device)).collect())
}

/// `inet` and `inet6` each hold the last address of their family.
fn interface(cx: &Cx, name: &str, mac: &str, addresses: &[String]) -> Value {
    let (mut entry, mut list) = (json!({ "name": name, "hwaddr": mac }), Vec::new());
    for net in addresses.iter().filter_map(|address| address.parse::<ipnet::IpNet>().ok()) {
        let family = if net.addr().is_ipv4() { "inet" } else { "inet6" };
        entry[family] = net.to_string().into();
        list.push(json!({ "ip-address": net.addr().to_string(), "ip-address-type": family, "prefix": net.prefix_len() }));
    }
    if cx.is_pve8() {
        entry
    } else {
        merged(entry, json!({ "hardware-address": mac, "ip-addresses": list }))
    }
}
