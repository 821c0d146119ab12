use std::net::Ipv4Addr;

use stead_template::{Dict, Value, dict};

use super::Probe;

/// A line of `ip -o addr`.
struct Address<'a> {
    interface: &'a str,
    text: &'a str,
    is_v4: bool,
    facts: Dict,
}

pub(super) fn network(probe: &Probe<'_>) -> Dict {
    let addresses: Vec<Address<'_>> =
        probe.text("addresses").lines().filter_map(Address::parse).collect();
    let names = probe.names_between("/sys/class/net/", "/mtu");
    let all = |is_v4: bool| {
        let texts =
            addresses.iter().filter(|address| address.is_v4 == is_v4).map(|address| address.text);
        texts.filter(|text| !text.starts_with("127.") && *text != "::1").collect::<Value>()
    };
    let mut facts = dict! {
        "interfaces" => names.clone(),
        "all_ipv4_addresses" => all(true),
        "all_ipv6_addresses" => all(false),
        "default_ipv4" => default_route(probe, "route4", &addresses),
        "default_ipv6" => default_route(probe, "route6", &addresses),
        "locally_reachable_ips" => dict! { "ipv4" => local(probe, "local4"), "ipv6" => local(probe, "local6") },
    };
    for name in names {
        let own = |is_v4: bool| {
            let own = addresses
                .iter()
                .filter(move |address| address.interface == name && address.is_v4 == is_v4);
            own.map(|address| address.facts.clone())
        };
        let read = |file: &str| probe.line(&format!("/sys/class/net/{name}/{file}"));
        let flags =
            read("flags").and_then(|text| u32::from_str_radix(text.strip_prefix("0x")?, 16).ok());
        let mut interface = link(probe, name)
            .with("device", name)
            .with("active", read("operstate") != Some("down"))
            .with("promisc", flags.unwrap_or_default() & 0x100 != 0);
        interface.extend(
            read("speed").and_then(|text| text.parse::<i64>().ok()).map(|speed| ("speed", speed)),
        );
        interface.extend(own(true).next().map(|first| ("ipv4", first)));
        let lists: [(_, Vec<Dict>); 2] =
            [("ipv4_secondaries", own(true).skip(1).collect()), ("ipv6", own(false).collect())];
        interface.extend(lists.into_iter().filter(|(_, list)| !list.is_empty()));
        interface.extend(members(probe, name));
        facts.insert(name, interface);
    }
    facts
}

fn local(probe: &Probe<'_>, section: &str) -> Vec<String> {
    let routes = probe.text(section).lines().filter_map(|line| line.strip_prefix("local "));
    let mut addresses: Vec<String> =
        routes.filter_map(|it| it.split(' ').next()).map(str::to_owned).collect();
    addresses.dedup();
    addresses
}

/// What only a bridge, a bond or a card has.
fn members(probe: &Probe<'_>, name: &str) -> Dict {
    let folder = format!("/sys/class/net/{name}/");
    let read = |file: &str| probe.line(&format!("{folder}{file}"));
    let mut facts = Dict::new();
    if let Some(id) = read("bridge/bridge_id") {
        let ports = probe
            .text("present")
            .lines()
            .filter_map(|it| it.strip_prefix(&folder)?.strip_prefix("brif/"));
        facts = dict! { "id" => id, "stp" => read("bridge/stp_state") == Some("1"), "interfaces" => ports.collect::<Value>() };
    }
    facts.extend(
        read("bonding/slaves").map(|all| ("slaves", all.split_whitespace().collect::<Value>())),
    );
    for setting in ["mode", "miimon", "lacp_rate", "primary"] {
        let word =
            read(&format!("bonding/{setting}")).and_then(|text| text.split_whitespace().next());
        facts.extend(word.map(|word| (setting, word)));
    }
    let card = |key| probe.setting(&format!("{folder}device/uevent"), key);
    facts.extend(card("DRIVER").map(|driver| ("module", driver)));
    facts.extend(card("PCI_SLOT_NAME").map(|slot| ("pciid", slot)));
    facts
}

/// What an interface and a default route both say of the link.
fn link(probe: &Probe<'_>, name: &str) -> Dict {
    let path = |file: &str| format!("/sys/class/net/{name}/{file}");
    let kind = match (probe.setting(&path("uevent"), "DEVTYPE"), probe.line(&path("type"))) {
        (Some("bridge"), _) => "bridge",
        (Some("bond"), _) => "bonding",
        (_, Some("1")) => "ether",
        (_, Some("32")) => "infiniband",
        (_, Some("512")) => "ppp",
        (_, Some("772")) => "loopback",
        (_, Some("65534")) => "tunnel",
        _ => "unknown",
    };
    let mtu = probe.line(&path("mtu")).and_then(|text| text.parse::<u32>().ok());
    let mac =
        probe.line(&path("address")).filter(|mac| !mac.is_empty() && *mac != "00:00:00:00:00:00");
    let mut link = dict! { "type" => kind, "mtu" => mtu };
    link.extend(mac.map(|mac| ("macaddress", mac)));
    link
}

fn default_route(probe: &Probe<'_>, section: &str, addresses: &[Address<'_>]) -> Dict {
    let route = probe.text(section);
    let Some(interface) = word_after(route, "dev") else { return Dict::new() };
    let mut facts = link(probe, interface).with("interface", interface);
    facts.extend(word_after(route, "via").map(|gateway| ("gateway", gateway)));
    if let Some(address) =
        addresses.iter().find(|address| Some(address.text) == word_after(route, "src"))
    {
        facts.extend(address.facts.clone());
        facts.extend(address.is_v4.then_some(("alias", interface)));
    }
    facts
}

impl<'a> Address<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [_, interface, family, cidr] = line.split_whitespace().take(4).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        // A point-to-point address has its prefix on the peer.
        let (text, prefix) =
            cidr.split_once('/').unwrap_or((cidr, if family == "inet" { "32" } else { "128" }));
        let mut facts = dict! { "address" => text, "prefix" => prefix };
        match family {
            "inet" => {
                let mask =
                    u32::MAX.checked_shl(32_u32.checked_sub(prefix.parse().ok()?)?).unwrap_or(0);
                let network = text.parse::<Ipv4Addr>().ok()?.to_bits() & mask;
                facts.insert("netmask", Ipv4Addr::from_bits(mask).to_string());
                facts.insert("network", Ipv4Addr::from_bits(network).to_string());
                facts.insert("broadcast", word_after(line, "brd").unwrap_or_default());
            }
            "inet6" => drop(facts.insert("scope", word_after(line, "scope"))),
            _ => return None,
        }
        Some(Self { interface, text, is_v4: family == "inet", facts })
    }
}

fn word_after<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    text.split_whitespace().skip_while(|word| *word != keyword).nth(1)
}
