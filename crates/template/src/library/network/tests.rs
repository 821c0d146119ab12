//! What follows `is` for addresses. Unlike the filters, these take no network with host bits.

use std::net::ToSocketAddrs;

use super::{LOOPBACK, MULTICAST, Net};
use crate::Value;
use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::regex::Regex;

const SHARED: &str = "100.64.0.0/10";
const RESERVED: &str =
    "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

pub(in crate::library) const TESTS: &[Builtin] = &[
    Builtin::new("ansible.utils.ip", "", |call| ok(network(&call.input).is_some())),
    Builtin::new("ansible.utils.ipv4", "", |call| ok(network(&call.input).is_some_and(Net::is_v4))),
    Builtin::new("ansible.utils.ipv6", "", |call| {
        ok(network(&call.input).is_some_and(|it| !it.is_v4()))
    }),
    Builtin::new("ansible.utils.ip_address", "", |call| address(call, |_| true)),
    Builtin::new("ansible.utils.ipv4_address", "", |call| address(call, Net::is_v4)),
    Builtin::new("ansible.utils.ipv6_address", "", |call| address(call, |it| !it.is_v4())),
    Builtin::new("ansible.utils.ipv4_netmask", "", |call| {
        address(call, |it| it.is_v4() && it.as_netmask().is_some())
    }),
    Builtin::new("ansible.utils.ipv4_hostmask", "", |call| {
        address(call, |it| it.is_v4() && it.as_hostmask().is_some() && it.as_netmask().is_none())
    }),
    Builtin::new("ansible.utils.ipv6_ipv4_mapped", "", |call| {
        address(call, |it| it.is_in("::ffff:0:0/96"))
    }),
    Builtin::new("ansible.utils.ipv6_sixtofour", "", |call| {
        address(call, |it| it.is_in("2002::/16"))
    }),
    Builtin::new("ansible.utils.ipv6_teredo", "", |call| address(call, |it| it.is_in("2001::/32"))),
    Builtin::new("ansible.utils.loopback", "", |call| address(call, |it| it.is_in(LOOPBACK))),
    Builtin::new("ansible.utils.multicast", "", |call| address(call, |it| it.is_in(MULTICAST))),
    Builtin::new("ansible.utils.private", "", |call| {
        address(call, |it| !it.is_global() && !it.is_in(SHARED))
    }),
    Builtin::new("ansible.utils.public", "", |call| address(call, Net::is_global)),
    Builtin::new("ansible.utils.reserved", "", |call| {
        address(call, |it| it.is_in(RESERVED) && !it.is_in("2000::/3 ::ffff:0:0/96"))
    }),
    Builtin::new("ansible.utils.unspecified", "", |call| address(call, |it| it.ip == 0)),
    Builtin::new("ansible.utils.in_network ansible.utils.subnet_of", "network", |call| {
        ok(is_within(&call.input, call.need("network")?))
    }),
    Builtin::new("ansible.utils.supernet_of", "network", |call| {
        ok(is_within(call.need("network")?, &call.input))
    }),
    Builtin::new("ansible.utils.in_any_network", "networks", |call| ok(holders(call)? > 0)),
    Builtin::new("ansible.utils.in_one_network", "networks", |call| ok(holders(call)? == 1)),
    Builtin::new("ansible.utils.mac", "", |call| {
        let forms =
            "(?i)^(([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}[.]){2}[0-9a-f]{4}|[0-9a-f]{12})$";
        ok(Regex::new(forms)?.is_found(call.str()?)?)
    }),
    Builtin::new("ansible.utils.resolvable", "", |call| {
        ok((call.str()?, 0).to_socket_addrs().is_ok())
    }),
];

fn network(value: &Value) -> Option<Net> {
    Net::from_text(value.as_str()?).filter(|net| net.ip == net.first())
}

#[expect(clippy::unnecessary_wraps, reason = "it keeps table entries to one line")]
fn address(call: &Call<'_>, holds: fn(Net) -> bool) -> Result<Value> {
    Ok(call.text().parse().map(Net::of).is_ok_and(holds).into())
}

fn is_within(inner: &Value, outer: &Value) -> bool {
    network(inner).zip(network(outer)).is_some_and(|(inner, outer)| outer.contains(inner))
}

fn holders(call: &Call<'_>) -> Result<usize> {
    Ok(operators::items(call.need("networks")?)?
        .iter()
        .filter(|it| is_within(&call.input, it))
        .count())
}
