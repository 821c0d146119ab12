//! A node's bridges, VLANs and bonds.

use stead_core::Diagnostic;
use stead_hcl::{Type, Value};
use stead_provider::{Impact, Note, PlanRequest, Planned, Problem};
use stead_pve::Expected;
use stead_pve::objects::network::INTERFACE;

use super::prelude::*;
use crate::fields::{integer, text_that};
use crate::session::Session;
use crate::values::Attributes as _;

pub(super) fn add(family: Family) -> Family {
    let bridge = [
        lists("ports=bridge_ports"),
        flags("vlan_aware=bridge_vlan_aware").computed().when_unset(false),
        texts("vids=bridge_vids").computed(),
    ];
    let bridge = Plain {
        refine: plan_bridge,
        rules: &[Rule::Own(vids_need_vlans)],
        ..interface("bridge", bridge)
    };
    let vlan = [texts("interface=vlan-raw-device").computed(), numbers("vlan=vlan-id").computed()];
    let modes = &[
        "balance-rr",
        "active-backup",
        "balance-xor",
        "broadcast",
        "802.3ad",
        "balance-tlb",
        "balance-alb",
    ];
    let bond = [
        lists("slaves").required(),
        choices("bond_mode", modes).computed(),
        texts("bond_primary").dashed(),
        choices("bond_xmit_hash_policy", &["layer2", "layer2+3", "layer3+4"]),
    ];
    family
        .resource(Both, "network_linux_bridge", &bridge)
        .resource(Both, "network_linux_vlan", &interface("vlan", vlan))
        .resource(Short, "network_linux_bond", &interface("bond", bond))
}

fn interface(kind: &'static str, own: impl IntoIterator<Item = Attributes>) -> Plain {
    let cidr = text_that(
        |text| text.parse::<ipnet::IpNet>().is_ok(),
        "must be an address with its prefix length".into(),
    );
    let address =
        text_that(|text| text.parse::<std::net::IpAddr>().is_ok(), "must be an IP address".into());
    let attributes = [
        texts("node_name=node name=iface").required(),
        of(&cidr, "address=cidr address6=cidr6"),
        of(&address, "gateway gateway6"),
        texts("comment=comments"),
        flags("autostart").default(true).when_unset(false),
        numbers("mtu"),
        of(&integer(5..=i64::MAX), "timeout_reload=timeout").default(100).unread(),
        all(own),
    ];
    Plain {
        imports: &["{node:[^:]+}:{iface}"],
        consequence: |interface, _| {
            let node = interface["node"].as_str().unwrap_or("its node");
            Some(Note::new(
                Impact::Disruption,
                format!("reloads the network of {node}, with any other staged edits"),
            ))
        },
        ..Plain::new(&INTERFACE, "{node}:{iface}", attributes).constant("type", kind)
    }
}

fn vids_need_vlans(config: &Value) -> Result<(), Problem> {
    if config.text("vids").is_some()
        && !config.is_on("vlan_aware")
        && !config.attr("vlan_aware").is_unknown()
    {
        return Err(Diagnostic::error("`vids` needs `vlan_aware = true`").into());
    }
    Ok(())
}

/// The server lists VLANs only while the bridge knows of them, and then chooses some if none are given.
fn plan_bridge(session: Option<&Session>, request: &PlanRequest<'_>, planned: &mut Planned) {
    expect(session, request, Expected::Bridge, "name");
    let value = &mut planned.object.value;
    if request.config.attr("vids").is_null() {
        let was_aware = request.prior.is_some_and(|prior| prior.value.is_on("vlan_aware"));
        match value.attr("vlan_aware").as_bool() {
            Some(false) => *value = value.with("vids", Value::null(Type::String)),
            Some(true) if was_aware => {}
            _ => *value = value.with("vids", Value::unknown(Type::String)),
        }
    }
}
