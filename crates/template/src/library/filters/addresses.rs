//! The common IP address filters of `ansible.utils`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("ipaddr ansible.utils.ipaddr ansible.netcommon.ipaddr", "query", |call| {
        ipaddr(call, |_| true)
    }),
    Builtin::new("ipv4 ansible.utils.ipv4 ansible.netcommon.ipv4", "query", |call| {
        ipaddr(call, IpAddr::is_ipv4)
    }),
    Builtin::new("ipv6 ansible.utils.ipv6 ansible.netcommon.ipv6", "query", |call| {
        ipaddr(call, IpAddr::is_ipv6)
    }),
    Builtin::new("ipwrap ansible.utils.ipwrap ansible.netcommon.ipwrap", "", |call| {
        Ok(call
            .input
            .as_list()
            .map_or_else(|| wrap(&call.input), |list| list.iter().map(wrap).collect()))
    }),
    Builtin::new("ipmath ansible.utils.ipmath ansible.netcommon.ipmath", "amount", |call| {
        let address =
            Address::parse(&call.input).ok_or_else(|| Error::new("expected an IP address"))?;
        let moved = shifted(address.net.addr(), operators::integer(call.need("amount")?)?);
        ok(moved.ok_or_else(|| Error::new("the result is not an IP address"))?.to_string())
    }),
    Builtin::new("nthhost ansible.utils.nthhost ansible.netcommon.nthhost", "query", |call| {
        let index = call.need("query")?.to_string().parse().ok();
        let host = Address::parse(&call.input).and_then(|address| address.nth(index?));
        ok(host.map_or(false.into(), text))
    }),
];

/// What is not an address gives false, and a list keeps only the answers that say something.
fn ipaddr(call: &Call<'_>, is_wanted: fn(&IpAddr) -> bool) -> Result<Value> {
    let query = call.given("query").map(Value::to_string).unwrap_or_default();
    let answer =
        |value| match Address::parse(value).filter(|address| is_wanted(&address.net.addr())) {
            Some(address) => address.answer(&query),
            None => ok(false),
        };
    let Some(list) = call.input.as_list() else { return answer(&call.input) };
    list.iter()
        .map(answer)
        .filter(|answer| answer.as_ref().map_or(true, Value::is_truthy))
        .collect()
}

fn wrap(value: &Value) -> Value {
    match Address::parse(value).filter(|address| address.net.addr().is_ipv6()) {
        Some(Address { net, has_prefix: true }) => {
            format!("[{}]/{}", net.addr(), net.prefix_len()).into()
        }
        Some(Address { net, .. }) => format!("[{}]", net.addr()).into(),
        None => value.clone(),
    }
}

fn text(address: impl std::fmt::Display) -> Value {
    address.to_string().into()
}

fn shifted(address: IpAddr, by: i64) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(v4) => {
            Ipv4Addr::from_bits(i64::from(v4.to_bits()).checked_add(by)?.try_into().ok()?).into()
        }
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits().checked_add_signed(by.into())?).into(),
    })
}

struct Address {
    net: IpNet,
    has_prefix: bool,
}

impl Address {
    fn parse(value: &Value) -> Option<Self> {
        let alone = |address: IpAddr| Self { net: address.into(), has_prefix: false };
        if let Some(number) = value.as_int() {
            return Some(alone(Ipv4Addr::from_bits(number.try_into().ok()?).into()));
        }
        let Some((address, prefix)) = value.as_str()?.split_once('/') else {
            return value.as_str()?.parse().ok().map(alone);
        };
        let length =
            prefix.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(prefix.parse().ok()?).ok());
        Some(Self { net: IpNet::new(address.parse().ok()?, length?).ok()?, has_prefix: true })
    }

    fn nth(&self, index: i64) -> Option<IpAddr> {
        let address = match index {
            0.. => shifted(self.net.network(), index),
            _ => shifted(self.net.broadcast(), index + 1),
        };
        address.filter(|address| self.net.contains(address))
    }

    fn is_private(&self) -> bool {
        match self.net.addr() {
            IpAddr::V4(v4) => {
                let is_shared = v4.to_bits() >> 22 == Ipv4Addr::new(100, 64, 0, 0).to_bits() >> 22;
                is_shared
                    || v4.is_private()
                    || v4.is_loopback()
                    || v4.is_link_local()
                    || v4.is_documentation()
            }
            IpAddr::V6(v6) => {
                v6.is_unique_local() || v6.is_unicast_link_local() || v6.is_loopback()
            }
        }
    }

    fn answer(&self, query: &str) -> Result<Value> {
        let net = self.net;
        let host_bits = net.max_prefix_len() - net.prefix_len();
        let is_network = net.addr() == net.network();
        // A network of one or two addresses sets none aside.
        let spare = i64::from(host_bits > 1);
        let is_host = !is_network || spare == 0;
        let itself = if self.has_prefix { text(net) } else { text(net.addr()) };
        Ok(match query {
            "" => itself,
            "bool" => true.into(),
            "address" | "ip" => is_host.then(|| text(net.addr())).into(),
            "host" => is_host.then(|| text(net)).into(),
            "host/prefix" | "address/prefix" => {
                if is_host {
                    text(net)
                } else {
                    false.into()
                }
            }
            "net" => (is_network && host_bits > 0).then(|| text(net)).into(),
            "cidr" => text(net),
            "subnet" | "network/prefix" => text(net.trunc()),
            "prefix" => net.prefix_len().into(),
            "netmask" => text(net.netmask()),
            "hostmask" | "wildcard" => text(net.hostmask()),
            "network" | "network_id" => text(net.network()),
            "broadcast" => (spare == 1).then(|| text(net.broadcast())).into(),
            "first_usable" => self.nth(spare).map(text).into(),
            "last_usable" => self.nth(-1 - spare).map(text).into(),
            "size" => 2_i64
                .checked_pow(host_bits.into())
                .ok_or_else(|| Error::new("the size does not fit 64 bits"))?
                .into(),
            "version" => if net.addr().is_ipv4() { 4 } else { 6 }.into(),
            "private" => self.is_private().then_some(itself).into(),
            "public" => (!self.is_private() && !net.addr().is_multicast()).then_some(itself).into(),
            _ => match (query.parse::<i64>(), Self::parse(&query.into())) {
                (Ok(_), _) if host_bits == 0 => itself,
                (Ok(index), _) => self
                    .nth(index)
                    .map_or(false.into(), |host| format!("{host}/{}", net.prefix_len()).into()),
                (_, Some(range)) => range.net.contains(&net).then_some(itself).into(),
                _ => {
                    return Err(Error::new(format!(
                        "the query `{query}` is unknown or not supported yet"
                    )));
                }
            },
        })
    }
}
