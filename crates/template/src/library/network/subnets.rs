//! Arithmetic on addresses and networks.

use super::{Net, ones};
use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value, dict};

pub(in crate::library) const FILTERS: &[Builtin] = &[
    Builtin::new("ansible.utils.ipmath", "amount", |call| {
        let moved = need(&call.input)?.shifted(whole(call.need("amount")?)?);
        ok(moved.ok_or_else(|| Error::new("the result is not an IP address"))?.address())
    }),
    Builtin::new("ansible.utils.nthhost", "query", |call| {
        let index = call.need("query")?.to_string().parse().ok();
        let host = Net::parse(&call.input).and_then(|net| net.nth(index?));
        Ok(host.map_or(false.into(), |host| host.spell(host.ip)))
    }),
    Builtin::new("ansible.utils.next_nth_usable", "offset", |call| nth_usable(call, 1)),
    Builtin::new("ansible.utils.previous_nth_usable", "offset", |call| nth_usable(call, -1)),
    Builtin::new("ansible.utils.ipsubnet", "query index", subnet),
    Builtin::new("ansible.utils.cidr_merge", "action", merge),
    Builtin::new("ansible.utils.network_in_network", "test", |call| {
        ok(need(&call.input)?.contains(need(call.need("test")?)?))
    }),
    Builtin::new("ansible.utils.network_in_usable", "test", |call| {
        let (outer, inner) = (need(&call.input)?, need(call.need("test")?)?);
        let range = outer.usable().unwrap_or(outer.ip..=outer.ip);
        ok(outer.contains(inner) && range.contains(&inner.first()) && range.contains(&inner.last()))
    }),
    Builtin::new("ansible.utils.reduce_on_network", "network", |call| {
        let (network, items) = (need(call.need("network")?)?, call.items()?);
        Ok(items
            .iter()
            .filter(|item| Net::parse(item).is_some_and(|net| network.contains(net)))
            .collect())
    }),
    Builtin::new("ansible.utils.usable_range", "", |call| {
        let net = need(&call.input)?;
        let count = operators::check_size(
            net.hostmask().saturating_add(1).try_into().unwrap_or(usize::MAX),
        )?;
        if net.ip != net.first() {
            return Err(Error::new("expected a network, but the address has host bits"));
        }
        let all: Value = (net.first()..=net.last()).map(|ip| net.spell(ip)).collect();
        ok(dict! { "usable_ips" => all, "number_of_ips" => count })
    }),
    Builtin::new("ansible.utils.ip4_hex", "delimiter", |call| {
        let address: std::net::Ipv4Addr =
            call.str()?.parse().map_err(|_| Error::new("expected an IPv4 address"))?;
        ok(address
            .octets()
            .map(|byte| format!("{byte:02x}"))
            .join(call.string("delimiter")?.unwrap_or("")))
    }),
    Builtin::new("ansible.utils.ipv6form", "format", |call| {
        let net = need(&call.input)?;
        let groups = std::net::Ipv6Addr::from_bits(net.ip).segments();
        match call.choice("format", &["compress", "expand", "x509"])? {
            "expand" if !net.is_v4() => ok(groups.map(|it| format!("{it:04x}")).join(":")),
            "x509" if !net.is_v4() => ok(groups.map(|it| format!("{it:x}")).join(":")),
            _ => Ok(net.spell(net.ip)),
        }
    }),
    Builtin::new("ansible.utils.ipcut", "amount", cut),
];

fn need(value: &Value) -> Result<Net> {
    Net::parse(value).ok_or_else(|| Error::new("expected an IP address or network"))
}

/// These filters take a number as text too.
fn whole(value: &Value) -> Result<i64> {
    value.to_string().trim().parse().map_err(|_| Error::expected("a whole number", value))
}

fn nth_usable(call: &Call<'_>, direction: i64) -> Result<Value> {
    let Some(net) = Net::parse(&call.input) else { return ok(false) };
    let moved = net.shifted(whole(call.need("offset")?)?.saturating_mul(direction));
    ok(moved
        .zip(net.usable())
        .filter(|(it, range)| range.contains(&it.ip))
        .map(|(it, _)| net.spell(it.ip)))
}

/// With a prefix length: the subnets of a network, or the networks around an address. With a
/// network: which subnet of it the input is.
fn subnet(call: &Call<'_>) -> Result<Value> {
    let Some(net) = Net::parse(&call.input).map(Net::network) else { return ok(false) };
    let query = call.given("query").map(Value::to_string).unwrap_or_default();
    let index = call.given("index").map(whole).transpose()?;
    if query.is_empty() {
        return ok(net);
    }
    let Ok(prefix) = query.parse::<u32>() else {
        let outer = Some(need(&query.into())?).filter(|outer| outer.contains(net));
        let outer = outer.ok_or_else(|| Error::new(format!("{net} is not in that network")))?;
        return ok((net.ip - outer.first())
            .checked_shr(net.host_bits())
            .unwrap_or(0)
            .saturating_add(1)
            .to_string());
    };
    let Some(sized) = net.with_prefix(prefix) else { return ok(false) };
    let found = if net.host_bits() == 0 {
        let index = index.unwrap_or(0);
        let length = index.saturating_add(if index < 0 { net.width } else { prefix }.into());
        u32::try_from(length)
            .ok()
            .filter(|it| (prefix..net.width).contains(it))
            .map(|prefix| Net { prefix, ..net }.network())
    } else {
        let last = prefix.checked_sub(net.prefix).map(ones);
        let last =
            last.ok_or_else(|| Error::new(format!("{net} has no subnet as large as /{prefix}")))?;
        let Some(index) = index else { return ok(last.saturating_add(1).to_string()) };
        let place = if index < 0 {
            last.checked_add_signed((index + 1).into())
        } else {
            index.try_into().ok()
        };
        let offset = place
            .filter(|place| *place <= last)
            .map(|place| place.checked_shl(sized.host_bits()).unwrap_or(0));
        offset.and_then(|offset| sized.at(net.ip + offset))
    };
    Ok(found.map_or(false.into(), Value::from))
}

fn merge(call: &Call<'_>) -> Result<Value> {
    let given: Vec<Net> = call.items()?.iter().map(need).collect::<Result<_>>()?;
    let parent = |net: Net| Some(Net { prefix: net.prefix.checked_sub(1)?, ..net }.network());
    if call.choice("action", &["merge", "span"])? == "span" {
        let [first, _, ..] = given[..] else { return ok(given.first().copied()) };
        let mut wider = std::iter::successors(Some(first.network()), |net| parent(*net));
        let span = wider.find(|span| given.iter().all(|net| span.contains(*net)));
        return ok(span.ok_or_else(|| Error::new("no network holds both IPv4 and IPv6"))?);
    }
    let mut sorted = given;
    sorted.sort_by_key(|net| net.network());
    let mut merged: Vec<Net> = Vec::new();
    for mut net in sorted {
        if merged.last().is_some_and(|last| last.contains(net)) {
            continue;
        }
        while let Some(both) =
            parent(net).filter(|it| merged.last().is_some_and(|last| parent(*last) == Some(*it)))
        {
            merged.pop();
            net = both;
        }
        merged.push(net);
    }
    Ok(merged.into_iter().collect())
}

/// The first bits of an address, or with a negative amount the last.
fn cut(call: &Call<'_>) -> Result<Value> {
    let (net, amount) = (need(&call.input)?, whole(call.need("amount")?)?);
    let count =
        u32::try_from(amount.unsigned_abs()).map_or(net.width, |count| count.min(net.width));
    let bits = if amount < 0 {
        net.ip & ones(count)
    } else {
        net.ip.checked_shr(net.width - count).unwrap_or(0)
    };
    let size = if net.is_v4() { 8 } else { 16 };
    let group = |index: u32| {
        let left = count - index * size;
        let value = bits >> left.saturating_sub(size) & ones(left.min(size));
        if net.is_v4() { value.to_string() } else { format!("{value:x}") }
    };
    ok((0..count.div_ceil(size)).map(group).collect::<Vec<_>>().join(if net.is_v4() {
        "."
    } else {
        ":"
    }))
}
