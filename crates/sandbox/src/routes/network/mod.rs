//! A node's network interfaces. Edits are staged, and take effect on a reload.

mod file;

use std::sync::LazyLock;

use super::prelude::*;
use crate::api::Param;

const TYPES: &str = "bridge bond eth alias vlan fabric OVSBridge OVSBond OVSPort OVSIntPort vnet";
const PORT_LISTS: [&str; 4] = ["bridge_ports", "ovs_ports", "slaves", "ovs_bonds"];

static OPTIONS: LazyLock<Vec<Param>> = LazyLock::new(|| {
    let modes = "balance-rr active-backup balance-xor broadcast 802.3ad balance-tlb balance-alb balance-slb \
        lacp-balance-slb lacp-balance-tcp";
    let mut options = vec![
        text("address").format(formats::ipv4).requires("netmask"),
        text("address6").format(formats::ipv6).requires("netmask6"),
        flag("autostart"),
        one_of("bond_mode", modes),
        one_of("bond_xmit_hash_policy", "layer2 layer2+3 layer3+4"),
        text("bridge_vids").list(vlan_range),
        flag("bridge_vlan_aware"),
        text("cidr").format(formats::cidr_v4),
        text("cidr6").format(formats::cidr_v6),
        text("comments"),
        text("comments6"),
        text("gateway").format(formats::ipv4),
        text("gateway6").format(formats::ipv6),
        int("mtu").range(1280, 65520),
        text("netmask").format(|mask| prefix_length(mask).map(drop)).requires("address"),
        int("netmask6").range(0, 128).requires("address6"),
        text("ovs_options").max_len(1024),
        int("ovs_tag").range(1, 4094),
        one_of("type", &format!("{TYPES} unknown")).required(),
        int("vlan-id").range(1, 4094),
    ];
    options.extend(PORT_LISTS.map(|name| text(name).list(interface_name)));
    options.extend(
        ["bond-primary", "ovs_bridge", "vlan-raw-device"]
            .map(|name| text(name).format(interface_name)),
    );
    options
});

pub(super) fn interface_name(value: &str) -> formats::Verdict {
    let (base, number) = value.split_once(['.', ':']).unwrap_or((value, "0"));
    formats::ensure(formats::is_identifier(base, "_") && formats::is_digits(number), || {
        format!("invalid network interface name '{value}'")
    })
}

fn vlan_range(value: &str) -> formats::Verdict {
    let valid =
        value.splitn(2, '-').all(|id| id.parse().is_ok_and(|id: u16| (2..=4094).contains(&id)));
    formats::ensure(valid, || format!("invalid VLAN configuration '{value}'"))
}

fn prefix_length(mask: &str) -> Result<u8, String> {
    let dotted = || ipnet::ipv4_mask_to_prefix(mask.parse().ok()?).ok();
    let length = mask.parse().ok().filter(|length| *length <= 32).or_else(dotted);
    length.ok_or_else(|| "value does not look like a valid IP netmask".into())
}

pub(super) fn routes() -> Vec<Route> {
    const ALL: &str = "/nodes/{node}/network";
    const ONE: &str = "/nodes/{node}/network/{iface}";
    let name = || [text("iface").format(interface_name).min_len(2).max_len(20).required()];
    let change = |route: Route| route.needs("/nodes/{node}", &["Sys.Modify"]);
    vec![
        get(ALL, list)
            .logged_in()
            .params([one_of("type", &format!("{TYPES} any_bridge any_local_bridge include_sdn"))]),
        get(ONE, read).needs("/nodes/{node}", &["Sys.Audit"]).params(name()),
        change(post(ALL, create)).params(name()).params(OPTIONS.clone()),
        change(put(ONE, update))
            .params(name())
            .params(OPTIONS.clone())
            .params([text("delete").list(formats::config_id)]),
        change(delete(ONE, remove)).params(name()),
        change(put(ALL, reload)).params([flag("regenerate-frr").since_9()]),
        change(delete(ALL, |cx, _| {
            cx.own_node_mut().staged = None;
            Ok(Value::Null)
        })),
    ]
}

fn upcoming<'a>(cx: &'a Cx) -> &'a Sections {
    let node = cx.own_node();
    node.staged.as_ref().unwrap_or(&node.interfaces)
}

fn is_bridge(interface: &Fields) -> bool {
    has(interface, "type", "bridge") || has(interface, "type", "OVSBridge")
}

fn show(cx: &Cx, name: &str, interface: &Fields) -> Value {
    let active = cx.own_node().interfaces.contains_key(name);
    merged(file::read_back(name, interface), json!({ "active": active.then_some(1) }))
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    let node = cx.own_node();
    let wanted = |(name, interface): &(&String, &Fields)| {
        let of_type = match args.get("type") {
            None | Some("include_sdn") => true,
            Some("any_bridge" | "any_local_bridge") => is_bridge(interface),
            Some(kind) => has(interface, "type", kind),
        };
        of_type && (!is_bridge(interface) || may_see_bridge(cx, "localnetwork", name))
    };
    let own = upcoming(cx).iter().filter(wanted);
    let own =
        own.map(|(name, interface)| merged(show(cx, name, interface), json!({ "iface": name })));
    let with_vnets = matches!(args.text("type"), "any_bridge" | "include_sdn" | "vnet");
    let vnets =
        node.vnets.iter().filter(|(name, zone)| with_vnets && may_see_bridge(cx, zone, name));
    let list = own
        .chain(vnets.map(|(name, _)| json!({ "iface": name, "type": "vnet", "active": 1 })))
        .collect();
    let changes = node.staged.as_ref().map(|staged| file::diff(&node.interfaces, staged));
    cx.extra.extend(changes.map(|changes| ("changes".to_owned(), changes.into())));
    Ok(list)
}

/// The right to one VLAN of a bridge is enough to see it.
fn may_see_bridge(cx: &Cx, zone: &str, name: &str) -> bool {
    let path = format!("/sdn/zones/{zone}/{name}");
    let vlans = cx.access.acl.keys().filter(|other| other.starts_with(&format!("{path}/")));
    vlans.chain([&path]).any(|path| cx.may_any(path, &["SDN.Audit", "SDN.Use"]))
}

fn missing() -> Failure {
    Failure::param("iface", "interface does not exist")
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("iface");
    Ok(show(cx, name, upcoming(cx).get(name).ok_or_else(missing)?))
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let all = upcoming(cx).clone();
    if all.contains_key(args.text("iface")) {
        return Err(Failure::param("iface", "interface already exists"));
    }
    if args.text("type").starts_with("OVS") {
        fail!("Open VSwitch is not installed (need package 'openvswitch-switch')");
    }
    let last = all.values().filter_map(|other| other.get("priority")?.parse::<u32>().ok()).max();
    stage(cx, args, all, fields([("priority", &(last.unwrap_or(2) + 1).to_string())]))
}

fn update(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut all = upcoming(cx).clone();
    let mut interface = all.remove(args.text("iface")).ok_or_else(missing)?;
    // The method goes back to manual unless the request repeats the address, which is then lost.
    interface.retain(|name, _| {
        !["address", "netmask"].contains(&name.trim_end_matches('6'))
            && !args.list("delete").any(|doomed| doomed == name)
    });
    stage(cx, args, all, interface)
}

fn stage(cx: &mut Cx, args: &Args, mut others: Sections, mut interface: Fields) -> Result<Value> {
    let mut changes = given(args, &OPTIONS);
    refuse_duplicates(&changes, &others)?;
    for family in ["", "6"] {
        let (address, netmask) = (format!("address{family}"), format!("netmask{family}"));
        let Some(cidr) = changes.remove(&format!("cidr{family}")) else { continue };
        if changes.contains_key(&address) {
            return Err(Failure::param(&address, format!("{address} conflicts with cidr{family}")));
        }
        let (host, length) = cidr.split_once('/').unwrap_or_default();
        changes.extend([(address, host.to_owned()), (netmask, length.to_owned())]);
    }
    if let Some(mask) = changes.get_mut("netmask") {
        *mask = prefix_length(mask).unwrap_or_default().to_string();
    }
    interface.extend(changes);
    interface.retain(|_, value| !value.is_empty());
    others.insert(args.text("iface").to_owned(), interface);
    save(cx, others)
}

fn refuse_duplicates(changes: &Fields, others: &Sections) -> Result<()> {
    for (name, other) in others {
        for (key, what) in [("gateway", "Default gateway"), ("gateway6", "Default ipv6 gateway")] {
            if changes.contains_key(key) && other.contains_key(key) {
                return Err(Failure::param(
                    key,
                    format!("{what} already exists on interface '{name}'."),
                ));
            }
        }
        let is_taken = |port: &&str| {
            PORT_LISTS.iter().flat_map(|key| list_of(other, key)).any(|own| own == *port)
        };
        for key in PORT_LISTS {
            if let Some(port) = list_of(changes, key).find(is_taken) {
                return Err(Failure::param(
                    key,
                    format!("{port} is already used on interface '{name}'."),
                ));
            }
        }
    }
    Ok(())
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let mut all = upcoming(cx).clone();
    all.remove(args.text("iface")).ok_or_else(missing)?;
    save(cx, all)
}

fn save(cx: &mut Cx, all: Sections) -> Result<Value> {
    file::check(&all)?;
    let node = cx.own_node_mut();
    node.staged = Some(all).filter(|all| *all != node.interfaces);
    Ok(Value::Null)
}

fn reload(cx: &mut Cx, _: &Args) -> Result<Value> {
    cx.fork("srvreload", "networking", |cx| {
        cx.work(0.3)?;
        apply(cx.own_node_mut());
        Ok(())
    })
}

pub(super) fn apply(node: &mut Node) {
    if let Some(staged) = node.staged.take() {
        node.interfaces = staged;
    }
}
