//! `ipaddr` and its queries.

use super::{LOOPBACK, MULTICAST, Net, number};
use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(in crate::library) const FILTERS: &[Builtin] = &[
    Builtin::new("ansible.utils.ipaddr", "query version", |call| {
        let width =
            call.get("version").and_then(Value::as_int).map(|it| if it == 4 { 32 } else { 128 });
        ipaddr(call, width)
    }),
    Builtin::new("ansible.utils.ipv4", "query", |call| ipaddr(call, Some(32))),
    Builtin::new("ansible.utils.ipv6", "query", |call| ipaddr(call, Some(128))),
    Builtin::new("ansible.utils.ipwrap", "query", |call| {
        let wrapped = |value: &Value, subject: Option<&Value>| {
            let found = answer(value, &query(call), None).ok().filter(Value::is_truthy);
            found
                .and_then(|found| answer(subject.unwrap_or(&found), "wrap", None).ok())
                .unwrap_or_else(|| value.clone())
        };
        Ok(match &call.input {
            Value::List(items) => items.iter().map(|item| wrapped(item, Some(item))).collect(),
            other => wrapped(other, None),
        })
    }),
];

fn query(call: &Call<'_>) -> String {
    call.given("query").map(Value::to_string).unwrap_or_default()
}

fn ipaddr(call: &Call<'_>, width: Option<u32>) -> Result<Value> {
    answer(&call.input, &query(call), width)
}

/// What is not an address gives false, and a list keeps only the answers that say something.
fn answer(value: &Value, query: &str, width: Option<u32>) -> Result<Value> {
    if let Value::List(items) = value {
        let answers = items.iter().map(|item| answer(item, query, width));
        return answers.filter(|answer| answer.as_ref().map_or(true, Value::is_truthy)).collect();
    }
    let text = value.to_string();
    let is_number = Net::from_text(&text).is_none();
    let net = Net::parse(value).map(|net| match width {
        Some(128) if is_number && !text.contains('/') => Net { width: 128, prefix: 128, ..net },
        _ => net,
    });
    let Some(net) = net.filter(|net| width.is_none_or(|width| width == net.width)) else {
        return ok(false);
    };
    let subject = Subject {
        net,
        has_prefix: text.contains('/'),
        written: if is_number { net.into() } else { value.clone() },
    };
    if let Some(answer) = subject.part(query).or_else(|| subject.kind(query)) {
        return Ok(answer);
    }
    subject.neighbour(query).unwrap_or_else(|| subject.member(query))
}

struct Subject {
    net: Net,
    has_prefix: bool,
    written: Value,
}

impl Subject {
    fn tidy(&self) -> Value {
        if self.has_prefix { self.net.into() } else { self.net.spell(self.net.ip) }
    }

    /// The queries that give a part of it, or another spelling.
    fn part(&self, query: &str) -> Option<Value> {
        let net = self.net;
        let pair = |left, right| Value::from(format!("{} {}", net.spell(left), net.spell(right)));
        let is_big = net.host_bits() > 1;
        // Only a network that has a broadcast address keeps its first address to itself.
        let is_host = !net.is_network() || !is_big;
        Some(match query {
            "" => self.tidy(),
            "bool" => true.into(),
            "address" | "ip" => (is_host || !net.is_v4()).then(|| net.spell(net.ip)).into(),
            "host" => is_host.then_some(net).into(),
            "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
                if is_big && [net.first(), net.last()].contains(&net.ip) {
                    false.into()
                } else {
                    net.into()
                }
            }
            "ip/prefix" => (is_host && net.host_bits() > 0).then_some(net).into(),
            "ip_netmask" => {
                (is_host && net.host_bits() > 0).then(|| pair(net.ip, net.netmask())).into()
            }
            "net" => net.is_network().then_some(net).into(),
            "cidr" => net.into(),
            "subnet" | "network/prefix" => net.network().into(),
            "prefix" => net.prefix.into(),
            "netmask" => net.spell(net.netmask()),
            "hostmask" | "wildcard" => net.spell(net.hostmask()),
            "network" | "network_id" => net.spell(net.first()),
            "network_netmask" => pair(net.first(), net.netmask()),
            "network_wildcard" => pair(net.first(), net.hostmask()),
            "broadcast" => is_big.then(|| net.spell(net.last())).into(),
            "size" => net
                .hostmask()
                .checked_add(1)
                .map_or_else(|| format!("{:.0}", 2_f64.powi(128)).into(), number),
            "size_usable" => {
                number(net.usable().map_or(0, |range| range.end() - range.start() + 1))
            }
            "int" if self.has_prefix => format!("{}/{}", net.ip, net.prefix).into(),
            "int" => number(net.ip),
            "version" => if net.is_v4() { 4 } else { 6 }.into(),
            "type" => if net.is_network() { "network" } else { "address" }.into(),
            "revdns" => reverse_name(net).into(),
            "wrap" | "ipv4" | "v4" if net.is_v4() => self.written.clone(),
            "wrap" if self.has_prefix => format!("[{}]/{}", net.address(), net.prefix).into(),
            "wrap" => format!("[{}]", net.address()).into(),
            "ipv4" | "v4" => {
                let prefix =
                    net.prefix.checked_sub(96).filter(|_| matches!(net.ip >> 32, 0 | 0xffff));
                prefix.map_or(false.into(), |prefix| {
                    Net { width: 32, ip: net.ip & 0xffff_ffff, prefix }.into()
                })
            }
            "ipv6" | "v6" if !net.is_v4() => self.written.clone(),
            "ipv6" | "v6" => {
                Net { width: 128, ip: 0xffff << 32 | net.ip, prefix: net.prefix + 96 }.into()
            }
            "6to4"
                if net.is_network()
                    || net.is_in(MULTICAST)
                    || !net.is_v4() && !net.is_in("2002::/16") =>
            {
                false.into()
            }
            "6to4" if net.is_v4() => {
                format!("2002:{:04x}:{:04x}::1/48", net.ip >> 16, net.ip & 0xffff).into()
            }
            "6to4" => self.written.clone(),
            _ => return None,
        })
    }

    /// The queries that keep an address of some kind.
    fn kind(&self, query: &str) -> Option<Value> {
        let net = self.net;
        let is_mask = net.as_netmask().or(net.as_hostmask()).is_some();
        let holds = match query {
            "private" => !net.is_global(),
            "public" => net.is_global() && !net.is_in(MULTICAST) && !is_mask,
            "link-local" => net.is_in("169.254.0.0/16 fe80::/10"),
            "loopback" | "lo" => net.is_in(LOOPBACK),
            "multicast" => net.is_in(MULTICAST),
            "unicast" => !net.is_in(MULTICAST),
            _ => return None,
        };
        Some(holds.then_some(&self.written).into())
    }

    /// The queries for other addresses of its network.
    fn neighbour(&self, query: &str) -> Option<Result<Value>> {
        let (net, usable) = (self.net, self.net.usable());
        let beside = |by| {
            net.shifted(by).filter(|it| usable.as_ref().is_some_and(|range| range.contains(&it.ip)))
        };
        let found = match query {
            "first_usable" => usable.map(|range| net.spell(*range.start())),
            "last_usable" => usable.map(|range| net.spell(*range.end())),
            "range_usable" => usable
                .map(|it| format!("{}-{}", net.spell(*it.start()), net.spell(*it.end())).into()),
            "next_usable" => beside(1).map(|it| net.spell(it.ip)),
            "previous_usable" => beside(-1).map(|it| net.spell(it.ip)),
            "peer" if net.host_bits() <= 2 && beside(0).is_some() => {
                Some(net.spell(net.ip ^ net.hostmask()))
            }
            "peer" => {
                return Some(Err(Error::new("only a host in a /30 or /31 network has a peer")));
            }
            _ => return None,
        };
        Some(if self.has_prefix {
            ok(found)
        } else {
            Err(Error::new(format!("`{query}` needs an address with a prefix")))
        })
    }

    /// A number picks an address of its network, and a network keeps what is in it.
    fn member(&self, query: &str) -> Result<Value> {
        match (query.parse(), Net::from_text(query)) {
            (Ok(_), _) if self.net.host_bits() == 0 => Ok(self.tidy()),
            (Ok(index), _) => Ok(self.net.nth(index).map_or(false.into(), Value::from)),
            (_, Some(range)) => ok(range.contains(self.net).then_some(&self.written)),
            _ => Err(Error::new(format!("the query `{query}` is unknown"))),
        }
    }
}

fn reverse_name(net: Net) -> String {
    let part = |at: u32| {
        if net.is_v4() {
            format!("{}.", net.ip >> (8 * at) & 0xff)
        } else {
            format!("{:x}.", net.ip >> (4 * at) & 0xf)
        }
    };
    let (count, zone) = if net.is_v4() { (4, "in-addr.arpa.") } else { (32, "ip6.arpa.") };
    (0..count).map(part).collect::<String>() + zone
}
