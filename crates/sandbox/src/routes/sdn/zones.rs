//! Zones.

use std::sync::LazyLock;

use super::{CONTROLLERS, MAY_SEE, SUBNETS, VNETS, ZONES, lock_token, short_id, views};
use crate::api::Param;
use crate::routes::collection::{Collection, Edit, Store};
use crate::routes::prelude::*;

const TYPES: &str = "evpn faucet qinq simple vlan vxlan";

macro_rules! zone {
    ($own:literal) => {
        concat!($own, " nodes dns reversedns dnszone ipam")
    };
}

static COLLECTION: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: options(),
    kinds: &[
        (
            "evpn",
            zone!(
                "vrf-vxlan* controller* exitnodes exitnodes-local-routing exitnodes-primary advertise-subnets \
                disable-arp-nd-suppression bridge-disable-mac-learning rt-import vxlan-port mtu mac"
            ),
        ),
        ("faucet", zone!("dp-id* controller*")),
        ("qinq", zone!("tag* bridge* bridge-disable-mac-learning mtu vlan-protocol")),
        ("simple", zone!("mtu dhcp")),
        ("vlan", zone!("bridge* bridge-disable-mac-learning mtu")),
        ("vxlan", zone!("peers vxlan-port mtu fabric")),
    ],
    unlisted: "lock-token",
    noun: "sdn zone object",
    exists: "sdn zone object ID '{}' already defined",
    missing: "sdn '{}' does not exist",
    check,
    release: |cx, id, _| match cx.file(VNETS).iter().find(|(_, vnet)| has(vnet, "zone", id)) {
        Some((vnet, _)) => {
            fail!(
                "zone {id} is used by vnet {vnet} at /usr/share/perl5/PVE/Network/SDN/Zones/Plugin.pm line 149."
            )
        }
        None => Ok(()),
    },
    is_listed: |cx, _, id, _| cx.may_any(&format!("/sdn/zones/{id}"), MAY_SEE),
    ..Collection::new(
        "/cluster/sdn/zones",
        text("zone").format(|id| short_id(id, "zone")).max_len(8),
        Store::File(ZONES),
    )
});

fn options() -> Vec<Param> {
    let flags = "advertise-subnets bridge-disable-mac-learning disable-arp-nd-suppression exitnodes-local-routing";
    let mut options = vec![
        one_of("type", TYPES).required(),
        one_of("dhcp", "dnsmasq"),
        text("dnszone").format(formats::dns_name),
        int("dp-id"),
        text("exitnodes").list(formats::node),
        text("exitnodes-primary").format(formats::node),
        text("fabric").format(formats::config_id).since_9(),
        lock_token(),
        text("mac").format(formats::mac),
        int("mtu"),
        text("nodes").list(formats::node),
        text("peers").list(formats::ip),
        text("rt-import").list(|target| {
            let valid = target
                .split_once(':')
                .is_some_and(|(a, b)| formats::is_digits(a) && formats::is_digits(b));
            formats::ensure(valid, || "value does not look like a valid bgp route-target".into())
        }),
        int("tag").min(0),
        one_of("vlan-protocol", "802.1q 802.1ad"),
        int("vrf-vxlan").range(1, 16_777_215),
        int("vxlan-port").range(1, 65536),
    ];
    options.extend(
        flags
            .split(' ')
            .map(flag)
            .chain("bridge controller dns ipam reversedns".split(' ').map(text)),
    );
    options
}

pub(super) fn routes() -> Vec<Route> {
    let own = |route: Route| route.needs("/sdn/zones/{zone}", &["SDN.Allocate"]);
    let [list, read] = views(&COLLECTION);
    vec![
        list.logged_in().params([one_of("type", TYPES)]),
        own(read),
        COLLECTION.create_route().needs("/sdn/zones", &["SDN.Allocate"]),
        own(COLLECTION.update_route()),
        own(COLLECTION.delete_route()).params([lock_token()]),
    ]
}

/// There are no DNS plugins, and no IPAM but the built-in one.
fn check(cx: &Cx, edit: &mut Edit) -> Result<()> {
    edit.sort("nodes");
    edit.sort("exitnodes");
    if edit.changes("ipam")
        && cx.file(SUBNETS).keys().any(|id| id.split('-').next() == Some(edit.id))
    {
        return Err(Failure::param(
            "ipam",
            "can't change ipam if a subnet is already defined in this zone",
        ));
    }
    for (name, value) in &edit.new {
        let text = match name.as_str() {
            "dns" | "reversedns" => format!("{value} don't exist"),
            "dnszone" => "missing dns server".into(),
            "ipam" if value != "pve" => format!("{value} not existing"),
            _ => continue,
        };
        return Err(Failure::param(name, text));
    }
    match edit.kind() {
        "evpn" => check_evpn(cx, edit),
        "vxlan" if edit.get("peers").is_some() == edit.get("fabric").is_some() => {
            Err(Failure::param("peers", "must have exactly one of peers / fabric defined"))
        }
        _ => Ok(()),
    }
}

fn check_evpn(cx: &Cx, edit: &mut Edit) -> Result<()> {
    let (name, vni) =
        (edit.get("controller").unwrap_or_default(), edit.get("vrf-vxlan").unwrap_or_default());
    match cx.file(CONTROLLERS).get(name) {
        None => fail!("controller {name} don't exist"),
        Some(controller) if !has(controller, "type", "evpn") => {
            fail!("{name} is not a evpn controller type")
        }
        Some(_) => {}
    }
    if let Some((other, _)) = edit.others.iter().find(|(_, zone)| has(zone, "vrf-vxlan", vni)) {
        fail!("vrf-vxlan {vni} is already declared in {other}");
    }
    edit.new.entry("mac".into()).or_insert_with(|| cx.new_mac());
    Ok(())
}
