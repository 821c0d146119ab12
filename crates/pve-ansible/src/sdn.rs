//! Zones, vnets and subnets. Each edit is applied at once, under PVE 9's lock on all of SDN.

use std::net::IpAddr;
use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::network::{SUBNET, VNET, ZONE};
use stead_pve::objects::{self, Table};
use stead_pve_api::{Json, Loose, Method, Params, list_items, path};
use stead_template::{Dict, Value};

use crate::arguments::text;
use crate::definition::{Definition, STATE, info, module};
use crate::object::{Edit, Object};
use crate::result::{listing, merged};
use crate::task::Task;

const UPDATE: Arg = Arg::bool("update").default("true");
const ZONE_TYPE: Arg =
    Arg::str("type").choices(&["evpn", "faucet", "qinq", "simple", "vlan", "vxlan"]);
const EDITING: &[Arg] =
    &[STATE, UPDATE, Arg::str("zone"), Arg::str("lock_token"), Arg::str("delete")];

const ZONE_ARGS: &[Arg] = &[
    STATE,
    UPDATE,
    ZONE_TYPE,
    Arg::str("zone"),
    Arg::bool("advertise_subnets"),
    Arg::str("bridge"),
    Arg::bool("bridge_disable_mac_learning"),
    Arg::str("controller"),
    Arg::str("dhcp").choices(&["dnsmasq"]),
    Arg::bool("disable_arp_nd_suppression"),
    Arg::str("dns"),
    Arg::str("dnszone"),
    Arg::int("dp_id"),
    Arg::str("exitnodes"),
    Arg::bool("exitnodes_local_routing"),
    Arg::str("exitnodes_primary"),
    Arg::str("fabric"),
    Arg::str("ipam"),
    Arg::str("mac"),
    Arg::int("mtu"),
    Arg::str("nodes"),
    Arg::str("peers"),
    Arg::str("reversedns"),
    Arg::str("rt_import"),
    Arg::int("tag"),
    Arg::str("vlan_protocol").choices(&["802.1q", "802.1ad"]),
    Arg::int("vrf_vxlan"),
    Arg::int("vxlan_port"),
];

const VNET_ARGS: &[Arg] = &[
    Arg::str("vnet"),
    Arg::str("alias"),
    Arg::bool("isolate_ports").default("false"),
    Arg::int("tag"),
    Arg::bool("vlanaware"),
];

const SUBNET_ARGS: &[Arg] = &[
    Arg::str("subnet").required(),
    Arg::str("vnet").required(),
    Arg::str("dhcp_dns_server"),
    Arg::str("dhcp_range_update_mode").default("append").choices(&["append", "overwrite"]),
    Arg::list("dhcp_range", Kind::Dict)
        .options(&[Arg::str("start").required(), Arg::str("end").required()]),
    Arg::str("dnszoneprefix"),
    Arg::str("gateway"),
    Arg::bool("snat").default("false"),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_zone", ZONE_ARGS, zone)
        .rules(|spec| spec.required_one_of(&["zone"]).required_if("state", "present", &["type"])),
    module!("proxmox_vnet", VNET_ARGS, vnet).rules(|spec| {
        spec.args(EDITING).required_one_of(&["vnet"]).required_if("state", "present", &["zone"])
    }),
    module!("proxmox_subnet", SUBNET_ARGS, subnet)
        .rules(|spec| spec.args(EDITING).required_one_of(&["zone"])),
    info!("proxmox_zone_info", &[ZONE_TYPE], |task| {
        let query = Params::new().maybe("type", text(task.args, "type"));
        Ok(listing("zones", task.select(&path!["cluster", "sdn", "zones"], &query)?))
    })
    .listing(&[Listing::Networks]),
    info!("proxmox_vnet_info", &[Arg::str("vnet")], vnets).listing(&[Listing::Networks]),
    info!("proxmox_ipam_info", &[Arg::str("ipam"), Arg::int("vmid")], addresses)
        .listing(&[Listing::Networks]),
];

/// Makes the edit and applies it. The lock is refused while other changes are staged, so that
/// those are neither applied nor rolled back with this one.
fn apply(task: &Task<'_>, edit: Edit) -> Result<()> {
    let (sdn, client) = (path!["cluster", "sdn"], task.client());
    if let Some(token) = text(task.args, "lock_token") {
        edit.with("lock-token", token).make(client)?;
        return task.send(
            Method::Put,
            &sdn,
            &Params::new().with("lock-token", token).with("release-lock", false),
        );
    } else if !task.cluster.is_at_least(9, 0) {
        edit.make(client)?;
        return task.send(Method::Put, &sdn, &Params::new());
    }
    let token = client
        .request(Method::Post, &sdn.clone().join("lock"), &Params::new())?
        .text()
        .unwrap_or_default();
    let releasing = Params::new().with("lock-token", &token).with("release-lock", true);
    let applied = edit
        .with("lock-token", &token)
        .make(client)
        .and_then(|_| Ok(client.request(Method::Put, &sdn, &releasing)?));
    match applied {
        Ok(answer) => {
            let reload = answer.as_str().and_then(stead_pve_api::Upid::parse);
            Ok(reload
                .map_or(Ok(()), |upid| client.wait(&upid, task.job().timeouts.task).map(drop))?)
        }
        Err(error) => Err(match task.send(Method::Post, &sdn.join("rollback"), &releasing) {
            Ok(()) => error,
            Err(_) => error.hint(
                "SDN may still be locked: `pvesh delete /cluster/sdn/lock --force 1` frees it",
            ),
        }),
    }
}

/// The task's object, less the options that `delete` names.
fn object(task: &Task<'_>, table: &'static Table, names: &str) -> Result<Object> {
    let mut object = Object::of(task, table, &format!("update= delete= lock_token= {names}"))?;
    for option in list_items(task.args.text("delete")) {
        if !table.has(option) {
            return Err(task
                .args
                .error("delete", format!("a {} has no option `{option}`", table.noun)));
        }
        object.wanted[option] = "".into();
    }
    Ok(object)
}

fn zone<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, zone) = (task.args, object(task, &ZONE, "")?.unless_kept(task));
    let needed: &[&str] = match args.text("type") {
        _ if zone.old.is_some() || task.wants_absent() => &[],
        "vlan" => &["bridge"],
        "qinq" => &["bridge", "tag", "vlan_protocol"],
        "vxlan" if !args.is_given("fabric") => &["peers"],
        "evpn" => &["controller", "vrf_vxlan"],
        _ => &[],
    };
    if let Some(name) = needed.iter().find(|name| !args.is_given(name)) {
        return Err(args
            .error("type", format!("a zone of the type `{}` needs `{name}`", args.text("type"))));
    }
    let mut plan = zone.plan_with(task, apply)?;
    plan.set("zone", args.text("zone"));
    Ok(plan)
}

fn vnet<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let vnet = object(task, &VNET, "")?;
    vnet.require_update(task)?;
    let mut plan = vnet.plan_with(task, apply)?;
    plan.set("vnet", task.args.text("vnet"));
    Ok(plan)
}

fn subnet<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    let mut subnet =
        object(task, &SUBNET, "subnet=cidr zone= dhcp_range= dhcp_range_update_mode=")?;
    subnet.wanted["type"] = "subnet".into();
    if subnet.wanted.get("dhcp-range").is_none() && !task.wants_absent() {
        subnet.wanted["dhcp-range"] = ranges(task, subnet.current("dhcp-range").items())?;
    }
    subnet.require_update(task)?;
    let mut plan = subnet.plan_with(task, apply)?;
    plan.set("subnet", format!("{}-{}", args.text("zone"), args.text("subnet").replace('/', "-")));
    Ok(plan)
}

/// The DHCP ranges that a subnet which has `old` is to have.
fn ranges(task: &Task<'_>, old: &[Json]) -> Result<Json> {
    let args = task.args;
    let bounds = |range: &Json| {
        ["start-address", "end-address"]
            .map(|name| objects::text(range, name).parse::<IpAddr>().ok())
    };
    let kept = if args.text("dhcp_range_update_mode") == "append" { old } else { &[] };
    let mut all = Vec::new();
    for given in args.list("dhcp_range").iter().map(Value::to_json) {
        let range = json!({ "start-address": given["start"], "end-address": given["end"] });
        let [start, end] = bounds(&range);
        match kept.iter().map(bounds).find(|[first, last]| start <= *last && *first <= end) {
            _ if start.is_none() || end.is_none() => {
                return Err(
                    args.error("dhcp_range", "a range's `start` and `end` must be addresses")
                );
            }
            Some(same) if same == [start, end] => {}
            Some(_) => {
                let error = args.error("dhcp_range", "a range overlaps one that the subnet has");
                return Err(error.hint("to replace them, add `dhcp_range_update_mode: overwrite`"));
            }
            None => all.push(range),
        }
    }
    Ok(all.into_iter().chain(kept.to_vec()).collect())
}

fn vnets(task: &Task<'_>) -> Result<Dict> {
    let mut vnets = task.list(&path!["cluster", "sdn", "vnets"])?;
    vnets.retain(|vnet| text(task.args, "vnet").is_none_or(|name| vnet["vnet"] == name));
    let whole = |vnet: &Json| {
        let own = path!["cluster", "sdn", "vnets", objects::text(vnet, "vnet")];
        let (subnets, rules) = (
            task.get(&own.clone().join("subnets"))?,
            task.get(&own.join("firewall").join("rules"))?,
        );
        Ok(merged(vnet, &json!({ "subnets": subnets, "firewall_rules": rules })))
    };
    Ok(listing("vnets", vnets.iter().map(whole).collect::<Result<Vec<_>>>()?))
}

fn addresses(task: &Task<'_>) -> Result<Dict> {
    let all = path!["cluster", "sdn", "ipams"];
    let status = |ipam: &str| task.list(&all.clone().join(ipam).join("status"));
    let id = task.id("vmid")?.map(|id| id.to_string());
    if let Some(ipam) = text(task.args, "ipam").filter(|_| id.is_none()) {
        return Ok(listing("ipams", status(ipam)?));
    }
    // Only PVE's own IPAM can be asked what it holds.
    let names = task
        .list(&all)?
        .into_iter()
        .filter(|ipam| ipam["type"] == "pve")
        .filter_map(|ipam| ipam["ipam"].text());
    let by_name = names.map(|name| Ok((status(&name)?, name))).collect::<Result<Vec<_>>>()?;
    Ok(if id.is_some() {
        listing(
            "ips",
            by_name
                .into_iter()
                .flat_map(|(entries, _)| entries)
                .filter(|entry| entry["vmid"].text() == id),
        )
    } else {
        Dict::new().with(
            "ipams",
            by_name.into_iter().map(|(entries, name)| (name, entries)).collect::<Dict>(),
        )
    })
}
