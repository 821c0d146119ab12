//! The mistakes in an interface's arguments.

use std::net::IpAddr;

use stead_core::Result;
use stead_module::Args;
use stead_pve_api::list_items;

use super::network::OPTIONS;
use crate::arguments::text;

/// PVE stages many a mistake without a word, and only the reload that cuts the node off shows it.
pub(super) fn check(args: &Args) -> Result<()> {
    let (kind, name, mode) = (args.text("iface_type"), args.text("iface"), args.text("bond_mode"));
    let has = |name: &str| args.get(name).is_some_and(stead_template::Value::is_truthy);
    for (arg, kinds) in OPTIONS {
        if args.is_given(arg.name())
            && !kinds.is_empty()
            && !list_items(kinds).any(|own| own == kind)
        {
            return Err(args.error(
                arg.name(),
                format!("an interface of the type `{kind}` has no `{}`", arg.name()),
            ));
        }
    }
    let hashes = matches!(mode, "balance-xor" | "802.3ad");
    // An argument, whether it must be there, and whether it may.
    let dependent = [
        ("cidr", has("gateway"), true),
        ("cidr6", has("gateway6"), true),
        ("bridge_vlan_aware", has("bridge_vids"), true),
        ("bond_mode", matches!(kind, "bond" | "OVSBond"), true),
        ("slaves", kind == "bond", true),
        ("bond_primary", kind == "bond" && mode == "active-backup", mode == "active-backup"),
        ("bond_xmit_hash_policy", kind == "bond" && hashes, hashes),
        ("vlan_raw_device", kind == "vlan" && !name.contains('.'), !name.contains('.')),
        ("ovs_bonds", kind == "OVSBond", true),
        ("ovs_bridge", matches!(kind, "OVSBond" | "OVSIntPort"), true),
    ];
    for (argument, must, may) in dependent {
        if must && !has(argument) || !may && has(argument) {
            let verb = if must { "needs" } else { "takes no" };
            return Err(
                args.error(argument, format!("with these settings, {name} {verb} `{argument}`"))
            );
        }
    }
    let number = |text: Option<&str>| text.and_then(|it| it.parse::<u16>().ok());
    let is_within = |name, range: std::ops::RangeInclusive<i64>| {
        args.int(name).is_none_or(|it| it == -1 || range.contains(&it))
    };
    let is_address = |name, v6| {
        text(args, name).is_none_or(|it| {
            it.split('/')
                .next()
                .and_then(|it| it.parse::<IpAddr>().ok())
                .is_some_and(|it| it.is_ipv6() == v6)
        })
    };
    let is_ovs_mode = mode.ends_with("slb") || mode.starts_with("lacp");
    let tag = number(name.rsplit_once('.').map(|(_, tag)| tag).or(name.strip_prefix("vlan")));
    let conditions = [
        (
            "iface",
            !kind.to_lowercase().ends_with("bond")
                || number(name.strip_prefix("bond")).is_some_and(|it| it < 10_000),
            "`bond` and a number",
        ),
        (
            "iface",
            kind != "vlan" || tag.is_some_and(|tag| (1..=4094).contains(&tag)),
            "like `vlan100` or `eno1.100`",
        ),
        (
            "bond_mode",
            matches!(mode, "" | "active-backup") || is_ovs_mode == (kind == "OVSBond"),
            "a mode of this type of bond",
        ),
        (
            "bond_primary",
            text(args, "bond_primary")
                .is_none_or(|it| list_items(args.text("slaves")).any(|own| own == it)),
            "one of the `slaves`",
        ),
        ("mtu", is_within("mtu", 1280..=65520), "from 1280 to 65520, or -1 to remove it"),
        ("ovs_tag", is_within("ovs_tag", 1..=4094), "from 1 to 4094, or -1 to remove it"),
        ("cidr", is_address("cidr", false), "an IPv4 address with its prefix length"),
        ("gateway", is_address("gateway", false), "an IPv4 address"),
        ("cidr6", is_address("cidr6", true), "an IPv6 address with its prefix length"),
        ("gateway6", is_address("gateway6", true), "an IPv6 address"),
    ];
    match conditions.into_iter().find(|(_, holds, _)| !holds) {
        Some((argument, _, form)) => {
            Err(args.error(argument, format!("`{argument}` must be {form}")))
        }
        None => Ok(()),
    }
}
