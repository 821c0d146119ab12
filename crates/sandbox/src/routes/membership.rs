//! Founding a cluster, and what a node needs to join it. No other server is ever contacted.

use std::sync::LazyLock;

use super::prelude::*;

static LINK: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        text("address").format(formats::address).required().default_key(),
        int("priority").range(0, 255),
    ])
});

pub(super) fn routes() -> Vec<Route> {
    let member = || [text("link").slots(8).props(&LINK), int("nodeid").min(1)];
    vec![
        post("/cluster/config", create).params(member()).params([
            text("clustername").format(formats::node).max_len(15).required(),
            int("token-coefficient").min(0).unmodelled(),
            int("votes").min(1).unmodelled(),
        ]),
        get("/cluster/config/join", join_information)
            .needs("/", &["Sys.Audit"])
            .params([text("node").format(formats::node)]),
        post("/cluster/config/join", join).params(member()).params([
            text("fingerprint").pattern("([A-Fa-f0-9]{2}:){31}[A-Fa-f0-9]{2}").required(),
            flag("force"),
            text("hostname").required(),
            text("password").max_len(128).required(),
            int("votes").min(0),
        ]),
    ]
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    if cx.is_cluster() {
        fail!("cluster config '/etc/pve/corosync.conf' already exists");
    } else if args.get("nodeid").is_some_and(|id| id != "1") {
        return Err(Failure::unmodelled("a first node with an id other than 1"));
    }
    let name = args.text("clustername").to_owned();
    cx.fork("clustercreate", name.clone(), move |cx| {
        cx.work(0.3)?;
        cx.cluster_name = Some(name);
        Ok(())
    })
}

fn join_information(cx: &mut Cx, args: &Args) -> Result<Value> {
    let Some(name) = &cx.cluster_name else {
        return Err(Failure::with_status(424, "node is not in a cluster, no join info available!"));
    };
    let preferred = args.get("node").unwrap_or(&cx.node);
    if !cx.nodes.contains_key(preferred) {
        fail!("unknown node '{preferred}'");
    }
    let member = |((name, node), id): ((&String, &Node), u32)| {
        let address = node.address.to_string();
        json!({ "name": name, "nodeid": id, "pve_addr": address, "pve_fp": cx.fingerprint, "quorum_votes": 1, "ring0_addr": address })
    };
    Ok(json!({
        "config_digest": digest(name),
        "nodelist": cx.nodes.iter().zip(1..).map(member).collect::<Value>(),
        "preferred_node": preferred,
        "totem": { "cluster_name": name, "config_version": cx.nodes.len().to_string(), "secauth": "on", "version": "2" },
    }))
}

fn join(cx: &mut Cx, args: &Args) -> Result<Value> {
    let peer = args.text("hostname").to_owned();
    cx.fork("clusterjoin", "", move |cx| {
        if cx.is_cluster() || cx.guests.iter().next().is_some() {
            fail!("Check if node may join a cluster failed!");
        }
        fail!("500 Can't connect to {peer}:8006 (No route to host)")
    })
}
