//! A node's network interfaces.

use super::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    let kinds = "bridge bond eth alias vlan fabric OVSBridge OVSBond OVSPort OVSIntPort vnet any_bridge any_local_bridge include_sdn";
    vec![get("/nodes/{node}/network", list).logged_in().params([one_of("type", kinds)])]
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    let node = &cx.nodes[&cx.node];
    let wanted = |(name, interface): &(&String, &Value)| match args.get("type") {
        None | Some("include_sdn") => true,
        Some("any_bridge" | "any_local_bridge") => node.has_bridge(name),
        Some(kind) => interface["type"] == kind,
    };
    let interfaces = node.interfaces.iter().filter(wanted);
    let visible = interfaces.filter(|(name, _)| !node.has_bridge(name) || may_see_bridge(cx, name));
    Ok(visible.map(|(_, interface)| interface.clone()).collect())
}

/// The right to one VLAN of a bridge is enough to see it.
fn may_see_bridge(cx: &Cx, name: &str) -> bool {
    let path = format!("/sdn/zones/localnetwork/{name}");
    let vlans = cx.access.acl.keys().filter(|other| other.starts_with(&format!("{path}/")));
    vlans.chain([&path]).any(|path| cx.may_any(path, &["SDN.Audit", "SDN.Use"]))
}
