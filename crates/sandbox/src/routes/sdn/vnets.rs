//! Networks, which guests use as bridges.

use std::sync::LazyLock;

use super::{MAY_SEE, SUBNETS, VNETS, ZONES, lock_token, running, short_id, views};
use crate::api::Param;
use crate::routes::collection::{Collection, Edit, Store, Verb};
use crate::routes::prelude::*;

static COLLECTION: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        text("alias").max_len(256).pattern(r"[(-_.\w\s]*"),
        flag("isolate-ports"),
        lock_token(),
        int("tag").range(1, 16_777_215),
        one_of("type", "vnet"),
        flag("vlanaware"),
        text("zone").required(),
    ],
    kinds: &[("vnet", "zone* tag alias vlanaware isolate-ports")],
    default_kind: Some("vnet"),
    unlisted: "lock-token",
    noun: "sdn vnet object",
    exists: "sdn vnet object ID '{}' already defined",
    missing: "sdn vnet '{}' does not exist",
    admit: |cx, args, verb| match verb {
        Verb::List | Verb::Create => Ok(()),
        _ => require_vnet(cx, args.text("vnet"), verb == Verb::Read),
    },
    check,
    release: |cx, id, _| {
        if has_subnets(cx, id) {
            return Err(Failure::param("vnet", "Can't delete vnet if subnets exists"));
        }
        Ok(())
    },
    is_listed: |cx, _, id, _| cx.may_any(&format!("/sdn/zones/{}/{id}", zone_of(cx, id)), MAY_SEE),
    ..Collection::new("/cluster/sdn/vnets", vnet_param(), Store::File(VNETS))
});

pub(in crate::routes) fn vnet_param() -> Param {
    text("vnet").format(|id| {
        short_id(id, "vnet")?;
        formats::ensure(id.len() <= 8, || {
            format!("vnet ID '{id}' can't be more length than 8 characters")
        })
    })
}

pub(super) fn routes() -> Vec<Route> {
    let mut routes = Vec::from(views(&COLLECTION).map(Route::logged_in));
    routes.extend([
        COLLECTION.create_route().needs("/sdn/zones/{zone}", &["SDN.Allocate"]),
        COLLECTION.update_route().logged_in(),
        COLLECTION.delete_route().logged_in().params([lock_token()]),
    ]);
    routes
}

/// The zone under which a bridge has its permissions.
pub(in crate::routes) fn zone_of<'a>(world: &'a World, bridge: &str) -> &'a str {
    let vnet = world.file(VNETS).get(bridge).or(running(world, VNETS).get(bridge));
    vnet.and_then(|vnet| vnet.get("zone")).map_or("localnetwork", String::as_str)
}

/// The network must exist, and the caller be allowed to read or else to change it.
pub(in crate::routes) fn require_vnet(cx: &Cx, id: &str, reading: bool) -> Result<()> {
    if !cx.file(VNETS).contains_key(id) {
        return Err(COLLECTION.no_such(id));
    }
    cx.require_any(
        &format!("/sdn/zones/{}/{id}", zone_of(cx, id)),
        if reading { MAY_SEE } else { &["SDN.Allocate"] },
    )
}

fn has_subnets(world: &World, id: &str) -> bool {
    world.file(SUBNETS).values().any(|subnet| has(subnet, "vnet", id))
}

fn check(cx: &Cx, edit: &mut Edit) -> Result<()> {
    let zone = edit.get("zone").unwrap_or_default();
    let Some(kind) = cx.file(ZONES).get(zone).and_then(|zone| zone.get("type")) else {
        fail!("cannot lookup undefined type!");
    };
    let tag = edit.get("tag").unwrap_or_default();
    let twin =
        edit.others.iter().find(|(_, other)| has(other, "zone", zone) && has(other, "tag", tag));
    let is_vlan_aware = edit.get("vlanaware") == Some("1");
    let (name, text) = match (kind.as_str(), tag.parse::<u32>().ok(), twin) {
        _ if edit.changes("zone") && has_subnets(cx, edit.id) => {
            ("zone", "can't change zone if subnets exist".into())
        }
        ("simple", Some(_), _) => ("tag", "vlan tag is not allowed on simple zone".into()),
        ("vlan", None, _) => ("tag", "missing vlan tag".into()),
        ("vxlan" | "evpn", None, _) => ("tag", "missing vxlan tag".into()),
        ("vlan" | "qinq", Some(4097..), _) => ("tag", "vlan tag max value is 4096".into()),
        (.., Some((other, _))) => ("tag", format!("tag {tag} already exist in vnet {other}")),
        ("evpn", ..) if is_vlan_aware => {
            ("vlan-aware", "vlan-aware option can't be enabled with evpn".into())
        }
        _ if is_vlan_aware && has_subnets(cx, edit.id) => {
            ("vlanaware", "vlanaware vnet is not compatible with subnets".into())
        }
        _ => return Ok(()),
    };
    Err(Failure::param(name, text))
}
