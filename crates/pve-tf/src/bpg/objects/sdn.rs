//! Software-defined networks.

use stead_hcl::{Type, Value};
use stead_provider::{Impact, Note};
use stead_pve::Expected;
use stead_pve::objects::network::*;

use super::prelude::*;

pub(super) fn add(mut family: Family) -> Family {
    for (kind, own) in kinds() {
        let zone = Plain {
            imports: &["{zone}"],
            ..Plain::new(&ZONE, "", [zone(), own]).constant("type", kind)
        };
        family = with_source(family, &format!("sdn_zone_{kind}"), &zone, "id");
    }
    let openfabric = [texts("ip_prefix ip6_prefix"), numbers("csnp_interval hello_interval")];
    for (protocol, fabric, node) in [
        ("openfabric", all(openfabric), texts("ip ip6")),
        ("ospf", texts("area ip_prefix").required(), texts("ip").required()),
    ] {
        let fabric = Plain {
            imports: &["{id}"],
            ..Plain::new(&FABRIC, "", [texts("id").required(), fabric])
        };
        family = with_source(
            family,
            &format!("sdn_fabric_{protocol}"),
            &fabric.constant("protocol", protocol),
            "id",
        );
        let node = fabric_node(node).constant("protocol", protocol);
        family =
            with_source(family, &format!("sdn_fabric_node_{protocol}"), &node, "fabric_id node_id");
    }
    let source = subnet()
        .lookup("cidr vnet", "")
        .with(texts("id=.").read_only().coded((|_| json!({}), subnet_id)))
        .with(dhcp_range(texts(RANGE).read_only()).computed());
    with_source(family, "sdn_vnet", &vnet(), "id")
        .resource(Both, "sdn_subnet", &subnet())
        .data(Both, "sdn_subnet", &source)
        .resource(Short, "sdn_controller_evpn", &controller())
        .data(Short, "sdn_controller_evpn", &controller().lookup("id", "").zeroed())
        .resource(Both, "sdn_applier", &applier())
        .data(Both, "sdn_zones", &zones())
        .data(Both, "sdn_vnets", &vnets())
}

fn subnet_id(found: &Json) -> Json {
    format!(
        "{}/{}",
        found["vnet"].text().unwrap_or_default(),
        found["cidr"].text().unwrap_or_default()
    )
    .into()
}

fn with_source(family: Family, name: &str, plain: &Plain, inputs: &str) -> Family {
    family.resource(Both, name, plain).data(Both, name, &plain.lookup(inputs, ""))
}

fn node_set(name: &'static str) -> Attributes {
    sets(name).computed().when_unset(Value::set(Type::String, []))
}

fn zone() -> Attributes {
    all([
        texts("id=zone").required(),
        texts("dns dns_zone=dnszone ipam reverse_dns=reversedns"),
        numbers("mtu").computed(),
        node_set("nodes"),
        flags("pending").varying(),
        texts("state").varying(),
    ])
}

fn kinds() -> [(&'static str, Attributes); 5] {
    let evpn = [
        texts("controller").required(),
        numbers("vrf_vxlan").required(),
        flags("advertise_subnets disable_arp_nd_suppression exit_nodes_local_routing=exitnodes-local-routing").default(false),
        node_set("exit_nodes=exitnodes"),
        texts("primary_exit_node=exitnodes-primary rt_import"),
    ];
    let qinq = [
        texts("bridge").required(),
        numbers("service_vlan=tag").required(),
        choices("service_vlan_protocol=vlan-protocol", &["802.1ad", "802.1q"]).default("802.1q"),
    ];
    [
        ("evpn", all(evpn).dashed()),
        ("qinq", all(qinq)),
        ("simple", choices("dhcp", &["dnsmasq"])),
        ("vlan", texts("bridge").required()),
        ("vxlan", sets("peers").required()),
    ]
}

fn zones() -> Lookup {
    let [evpn, _, simple, _, vxlan] = kinds().map(|(_, own)| own);
    let qinq =
        all([texts("bridge service_vlan_protocol=vlan-protocol"), numbers("service_vlan=tag")]);
    let attributes =
        [texts("type"), objects("zones", List, [zone(), texts("type"), evpn, qinq, simple, vxlan])];
    Lookup::new(attributes, |client, key| {
        let mut zones = Vec::new();
        for zone in sorted(client, &path!["cluster", "sdn", "zones"], "zone")? {
            if key["type"].is_null() || key["type"] == zone["type"] {
                zones.extend(ZONE.read(client, &zone)?.map(|mut zone| {
                    if zone["type"] == "qinq" && zone["vlan-protocol"].is_null() {
                        zone["vlan-protocol"] = "802.1q".into();
                    }
                    zone
                }));
            }
        }
        Ok(json!({ "zones": zones }))
    })
    .zeroed()
}

fn vnet() -> Plain {
    let attributes = [
        texts("id=vnet zone").required(),
        texts("alias"),
        flags("isolate_ports=isolate-ports vlan_aware=vlanaware"),
        numbers("tag"),
    ];
    Plain {
        imports: &["{vnet}"],
        refine: |session, request, _| expect(session, request, Expected::Bridge, "id"),
        ..Plain::new(&VNET, "", attributes)
    }
}

fn vnets() -> Lookup {
    Lookup::new([objects("vnets", List, [vnet().attributes])], |client, _| {
        Ok(json!({ "vnets": sorted(client, &path!["cluster", "sdn", "vnets"], "vnet")? }))
    })
    .zeroed()
}

const RANGE: &str = "start_address=start-address end_address=end-address";

fn dhcp_range(bounds: Attributes) -> Attributes {
    nested("dhcp_range=dhcp-range", Single, [bounds])
        .coded((|range| json!([range]), |ranges| ranges[0].clone()))
}

fn subnet() -> Plain {
    let attributes = [
        texts("cidr vnet").required(),
        texts("id=subnet").read_only(),
        texts("dhcp_dns_server=dhcp-dns-server dns_zone_prefix=dnszoneprefix gateway"),
        flags("snat"),
        dhcp_range(texts(RANGE).required()),
    ];
    Plain {
        imports: &["{vnet}/{subnet}"],
        ..Plain::new(&SUBNET, "", attributes).constant("type", "subnet")
    }
}

fn controller() -> Plain {
    let attributes = [
        texts("id=controller").required(),
        numbers("asn").required(),
        texts("fabric"),
        sets("peers"),
        texts("digest").varying(),
    ];
    Plain {
        imports: &["{controller}"],
        rules: &[Rule::ExactlyOne("fabric peers")],
        ..Plain::new(&CONTROLLER, "", attributes).constant("type", "evpn")
    }
}

fn fabric_node(own: Attributes) -> Plain {
    let interfaces = sets("interface_names=interfaces").required().coded((
        |names| names.items().iter().map(|name| json!({ "name": name })).collect(),
        |interfaces| interfaces.items().iter().map(|interface| interface["name"].clone()).collect(),
    ));
    Plain::new(
        &FABRIC_NODE,
        "{fabric_id}/{node_id}",
        [texts("fabric_id node_id").required(), interfaces, own],
    )
}

fn applier() -> Plain {
    Plain {
        own_id: Some(|_| jiff::Timestamp::now().as_millisecond().to_string()),
        imports: &["{any}"],
        consequence: |applier, deleting| {
            let text = "applies all staged SDN changes, and reloads the network of every node";
            (applier[if deleting { "on_destroy" } else { "on_create" }] != "0")
                .then(|| Note::new(Impact::Disruption, text))
        },
        ..Plain::new(&SDN, "", [flags("on_create on_destroy").default(true).unread()])
    }
}
