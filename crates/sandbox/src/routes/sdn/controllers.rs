//! Routing controllers.

use std::sync::LazyLock;

use super::{CONTROLLERS, MAY_SEE, ZONES, lock_token, views};
use crate::routes::collection::{Collection, Store};
use crate::routes::network::interface_name;
use crate::routes::prelude::*;

const TYPES: &str = "bgp evpn faucet isis";

static COLLECTION: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        one_of("type", TYPES).required(),
        int("asn").range(0, 4_294_967_295),
        flag("bgp-multipath-as-path-relax"),
        flag("ebgp"),
        int("ebgp-multihop"),
        text("fabric").format(formats::config_id).since_9(),
        text("isis-domain"),
        text("isis-ifaces").list(interface_name),
        text("isis-net").pattern(r"[a-fA-F0-9]{2}(\.[a-fA-F0-9]{4}){3,9}\.[a-fA-F0-9]{2}"),
        lock_token(),
        text("loopback"),
        text("node").format(formats::node),
        text("peers").list(formats::ip),
    ],
    kinds: &[
        ("bgp", "node* asn* peers* bgp-multipath-as-path-relax ebgp ebgp-multihop loopback"),
        ("evpn", "asn* peers fabric"),
        ("faucet", ""),
        ("isis", "isis-domain* isis-net* isis-ifaces* node* loopback"),
    ],
    unlisted: "lock-token",
    noun: "sdn controller object",
    exists: "sdn controller object ID '{}' already defined",
    missing: "sdn '{}' does not exist",
    check: |_, edit| match edit.kind() {
        "evpn" if edit.others.values().any(|other| has(other, "type", "evpn")) => {
            fail!("only 1 global evpn controller can be defined")
        }
        "evpn" if edit.get("peers").is_some() == edit.get("fabric").is_some() => {
            fail!("must have exactly one of peers / fabric defined")
        }
        _ => Ok(()),
    },
    release: |cx, id, _| match cx.file(ZONES).iter().find(|(_, zone)| has(zone, "controller", id)) {
        Some((zone, _)) => fail!("controller {id} is used by {zone}"),
        None => Ok(()),
    },
    is_listed: |cx, _, id, _| cx.may_any(&format!("/sdn/controllers/{id}"), MAY_SEE),
    ..Collection::new(
        "/cluster/sdn/controllers",
        text("controller").format(formats::config_id),
        Store::File(CONTROLLERS),
    )
});

pub(super) fn routes() -> Vec<Route> {
    let change = |route: Route| route.needs("/sdn/controllers", &["SDN.Allocate"]);
    let [list, read] = views(&COLLECTION);
    vec![
        list.logged_in().params([one_of("type", TYPES)]),
        read.needs("/sdn/controllers/{controller}", &["SDN.Allocate"]),
        change(COLLECTION.create_route()),
        change(COLLECTION.update_route()),
        change(COLLECTION.delete_route()).params([lock_token()]),
    ]
}
