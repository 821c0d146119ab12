//! Fabrics, and the nodes that take part in them.

use std::sync::LazyLock;

use super::{FABRIC_NODES, FABRICS, MAY_SEE, lock_token};
use crate::Version;
use crate::api::Param;
use crate::routes::collection::{Collection, Edit, Store};
use crate::routes::prelude::*;

fn fabric_id(name: &'static str) -> Param {
    text(name).pattern("[a-zA-Z0-9]([a-zA-Z0-9-]{0,6}[a-zA-Z0-9])?").required()
}

fn protocol() -> Param {
    one_of("protocol", "openfabric ospf").required()
}

static FABRIC: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        protocol(),
        text("area"),
        number("csnp_interval").range(1, 600),
        number("hello_interval").range(1, 600),
        text("ip_prefix").format(formats::cidr),
        text("ip6_prefix").format(formats::cidr),
        lock_token(),
    ],
    required_in_update: "protocol",
    unlisted: "lock-token",
    contexts: Some(["adding fabric failed", "updating fabric failed", "deleting fabric failed"]),
    exists: "duplicate fabric with id '{}'",
    missing: "fabric '{}' does not exist in fabric configuration",
    check: |_, edit| {
        keep_protocol(edit)?;
        match (edit.get("ip_prefix"), edit.get("ip6_prefix")) {
            (None, None) => fail!("fabric '{}' has no IP prefix", edit.id),
            _ if (edit.get("protocol") == Some("ospf")) != edit.get("area").is_some() => {
                fail!("an area is for OSPF, and OSPF needs one")
            }
            _ => Ok(()),
        }
    },
    release: |cx, id, _| {
        cx.file_mut(FABRIC_NODES).retain(|_, node| !has(node, "fabric_id", id));
        Ok(())
    },
    is_listed: |cx, _, id, _| cx.may_any(&format!("/sdn/fabrics/{id}"), MAY_SEE),
    ..Collection::new("/cluster/sdn/fabrics/fabric", fabric_id("id"), Store::File(FABRICS))
});

static NODE: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        protocol(),
        fabric_id("fabric_id"),
        array("interfaces"),
        text("ip").format(formats::ipv4),
        text("ip6").format(formats::ipv6),
        lock_token(),
    ],
    required_in_update: "protocol fabric_id",
    unlisted: "lock-token",
    contexts: Some(["adding node failed", "updating node failed", "deleting node failed"]),
    exists: "duplicate node with id '{}'",
    missing: "node '{}' does not exist in fabric configuration",
    identify: Some(|cx, args| {
        let fabric = args.text("fabric_id");
        cx.file(FABRICS).get(fabric).ok_or_else(|| FABRIC.no_such(fabric))?;
        Ok(format!("{fabric}_{}", args.text("node_id")))
    }),
    check: |_, edit| {
        keep_protocol(edit)?;
        match edit.get("ip").or(edit.get("ip6")) {
            None => fail!("node '{}' has no IP address", edit.id),
            Some(_) => Ok(()),
        }
    },
    is_listed: |_, args, _, node| has(node, "fabric_id", args.text("fabric_id")),
    show: |_, id, shown| shown["node_id"] = id.split_once('_').map(|(_, node)| node).into(),
    ..Collection::new(
        "/cluster/sdn/fabrics/node/{fabric_id}",
        text("node_id").format(formats::node),
        Store::File(FABRIC_NODES),
    )
});

fn keep_protocol(edit: &Edit) -> Result<()> {
    if edit.changes("protocol") {
        fail!("mismatched protocol for '{}'", edit.id);
    }
    Ok(())
}

/// Here `delete` is a repeated parameter.
fn update(collection: &'static Collection, delete: Param) -> Route {
    Route::new("PUT", collection.entry_path(), |cx, args| collection.update(cx, args))
        .params([collection.key.clone(), delete, digest_param()])
        .params(collection.options.clone())
}

pub(super) fn routes() -> Vec<Route> {
    let one = "/sdn/fabrics/{id}";
    let views = || [flag("pending").unmodelled(), flag("running").unmodelled()];
    let of_node = |route: Route| {
        route.guarded(|cx, args| {
            cx.require(&format!("/sdn/fabrics/{}", args.text("fabric_id")), "SDN.Allocate")?;
            cx.require(&format!("/nodes/{}", args.text("node_id")), "Sys.Modify")
        })
    };
    let routes = [
        FABRIC.list_route().logged_in().params(views()),
        FABRIC.read_route().lenient().needs_any(one, MAY_SEE),
        FABRIC.create_route().needs("/sdn/fabrics", &["SDN.Allocate"]).params([digest_param()]),
        update(&FABRIC, array("delete")).needs(one, &["SDN.Allocate"]),
        FABRIC.delete_route().needs(one, &["SDN.Allocate"]),
        NODE.list_route()
            .needs("/sdn/fabrics/{fabric_id}", &["SDN.Audit"])
            .params([fabric_id("fabric_id")])
            .params(views()),
        NODE.read_route().lenient().params([fabric_id("fabric_id")]).guarded(|cx, args| {
            cx.require_any(&format!("/sdn/fabrics/{}", args.text("fabric_id")), MAY_SEE)?;
            cx.require_any(
                &format!("/nodes/{}", args.text("node_id")),
                &["Sys.Audit", "Sys.Modify"],
            )
        }),
        of_node(NODE.create_route()).params([digest_param()]),
        of_node(update(&NODE, array("delete"))),
        of_node(NODE.delete_route()).params([fabric_id("fabric_id")]),
    ];
    routes.map(|route| route.only_in(Version::Pve9)).into()
}
