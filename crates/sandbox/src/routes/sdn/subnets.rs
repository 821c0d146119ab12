//! Subnets, whose ids are `zone-network-length`.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;

use super::{SUBNETS, VNETS, lock_token, require_vnet, views, vnet_param, zone_of};
use crate::routes::collection::{Collection, Edit, Store, Verb};
use crate::routes::prelude::*;

static RANGE: LazyLock<Props> = LazyLock::new(|| {
    Props::new(
        ["start-address", "end-address"].map(|name| text(name).format(formats::ip).required()),
    )
});

static COLLECTION: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        text("dhcp-dns-server").format(formats::ip),
        array("dhcp-range").format(|range| RANGE.parse_at("", range).map(drop)),
        text("dnszoneprefix").format(formats::dns_name),
        text("gateway").format(formats::ip),
        lock_token(),
        flag("snat"),
        one_of("type", "subnet").required(),
        text("vnet").required(),
    ],
    unlisted: "lock-token",
    noun: "sdn subnet object",
    exists: "sdn subnet object ID '{}' already defined",
    missing: "sdn subnet '{}' does not exist",
    admit: |cx, args, verb| {
        require_vnet(cx, args.text("vnet"), matches!(verb, Verb::List | Verb::Read))
    },
    identify: Some(|cx, args| {
        Ok(match args.text("subnet").split_once('/') {
            Some((network, length)) => {
                format!("{}-{network}-{length}", zone_of(cx, args.text("vnet")))
            }
            None => args.text("subnet").to_owned(),
        })
    }),
    check,
    is_listed: |_, args, _, subnet| has(subnet, "vnet", args.text("vnet")),
    show,
    ..Collection::new(
        "/cluster/sdn/vnets/{vnet}/subnets",
        text("subnet").format(|id| if network(id).is_some() { Ok(()) } else { formats::cidr(id) }),
        Store::File(SUBNETS),
    )
});

pub(super) fn routes() -> Vec<Route> {
    let [list, read] = views(&COLLECTION);
    let named = [list, read, COLLECTION.delete_route().params([lock_token()])];
    let named = named.map(|route| route.params([vnet_param().required()]));
    named
        .into_iter()
        .chain([COLLECTION.create_route(), COLLECTION.update_route()])
        .map(Route::logged_in)
        .collect()
}

fn network(id: &str) -> Option<IpNet> {
    id.split_once('-')?.1.replace('-', "/").parse().ok()
}

fn show(_: &Cx, id: &str, shown: &mut Value) {
    let Some(net) = network(id) else { return };
    let ranges = shown["dhcp-range"].as_array().into_iter().flatten();
    let ranges: Vec<_> = ranges.filter_map(|range| Some(RANGE.read(range.as_str()?))).collect();
    let derived = json!({
        "id": id, "zone": id.split('-').next(), "network": net.addr().to_string(),
        "mask": net.prefix_len().to_string(), "cidr": net.to_string(), "dhcp-range": ranges,
    });
    *shown = merged(shown.take(), derived);
}

fn check(cx: &Cx, edit: &mut Edit) -> Result<()> {
    let net = network(edit.id)
        .ok_or_else(|| Failure::param("subnet", "value does not look like a valid CIDR network"))?;
    let inside =
        |address: &str| address.parse::<IpAddr>().ok().filter(|address| net.contains(address));
    if cx.file(VNETS).get(edit.args.text("vnet")).is_some_and(|vnet| has(vnet, "vlanaware", "1")) {
        return Err(Failure::param("vnet", "you can't add a subnet on a vlanaware vnet"));
    }
    if let Some(gateway) =
        edit.get("gateway").filter(|gateway| inside(gateway).is_none() && net.prefix_len() != 32)
    {
        return Err(Failure::param("gateway", format!("{gateway} is not in subnet {net}")));
    }
    for range in edit.get("dhcp-range").unwrap_or_default().lines().map(|range| RANGE.read(range)) {
        let bound = |name: &str| {
            let text = format!("{name} {} is not in subnet {net}", range[name]);
            inside(&range[name]).ok_or_else(|| Failure::param("dhcp-range", text))
        };
        let (start, end) = (bound("start-address")?, bound("end-address")?);
        if start > end {
            let text = format!("start-address {start} must be smaller than end-address {end}");
            return Err(Failure::param("dhcp-range", text));
        }
    }
    Ok(())
}
