//! The address filters and tests of `ansible.utils`.

pub(super) mod hardware;
pub(super) mod queries;
pub(super) mod subnets;
pub(super) mod tests;

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Value;

/// What IANA's registries list as not reachable from everywhere, and the exceptions in that.
const NOT_GLOBAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const GLOBAL_EVEN_SO: &str =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/27";
const LOOPBACK: &str = "127.0.0.0/8 ::1";
const MULTICAST: &str = "224.0.0.0/4 ff00::/8";

/// An address with the length of its network's prefix. Displays as `10.0.0.5/24`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Net {
    /// 32 or 128.
    width: u32,
    ip: u128,
    prefix: u32,
}

impl Net {
    fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(v4) => Self { width: 32, ip: v4.to_bits().into(), prefix: 32 },
            IpAddr::V6(v6) => Self { width: 128, ip: v6.to_bits(), prefix: 128 },
        }
    }

    /// An address, with or without a prefix length, a netmask or a hostmask after a slash.
    fn from_text(text: &str) -> Option<Self> {
        let (address, suffix) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        let host = Self::of(address.parse().ok()?);
        let Some(suffix) = suffix else { return Some(host) };
        let by_mask = || {
            let mask =
                Some(Self::of(suffix.parse().ok()?)).filter(|mask| mask.width == host.width)?;
            mask.as_netmask().or_else(|| mask.as_hostmask())
        };
        host.with_prefix(suffix.parse().ok().or_else(by_mask)?)
    }

    /// Also takes an address as a number.
    fn parse(value: &Value) -> Option<Self> {
        let text = Some(value)
            .filter(|it| it.is_truthy() && (it.as_str().is_some() || it.as_int().is_some()))?
            .to_string();
        let (number, prefix) = text.split_once('/').unwrap_or((&text, ""));
        let Ok(ip) = number.parse::<u128>() else { return Self::from_text(&text) };
        let in_width = |width| {
            let host = Self { width, ip: 0, prefix: width }.at(ip)?;
            if text.contains('/') { host.with_prefix(prefix.parse().ok()?) } else { Some(host) }
        };
        in_width(32).or_else(|| in_width(128))
    }

    fn with_prefix(self, prefix: u32) -> Option<Self> {
        (prefix <= self.width).then_some(Self { prefix, ..self })
    }

    /// Another address of the same family.
    fn at(self, ip: u128) -> Option<Self> {
        (ip <= ones(self.width)).then_some(Self { ip, ..self })
    }

    fn shifted(self, by: i64) -> Option<Self> {
        self.at(self.ip.checked_add_signed(by.into())?)
    }

    /// As netaddr spells it, with dots in an IPv6 address that fits 32 bits.
    fn address(self) -> String {
        match u32::try_from(self.ip) {
            Ok(bits) if self.is_v4() => Ipv4Addr::from_bits(bits).to_string(),
            Ok(bits) if bits > 0xffff => format!("::{}", Ipv4Addr::from_bits(bits)),
            _ => Ipv6Addr::from_bits(self.ip).to_string(),
        }
    }

    /// The address `ip` of this family, as text.
    fn spell(self, ip: u128) -> Value {
        Self { ip, ..self }.address().into()
    }

    fn is_v4(self) -> bool {
        self.width == 32
    }

    fn host_bits(self) -> u32 {
        self.width - self.prefix
    }

    fn hostmask(self) -> u128 {
        ones(self.host_bits())
    }

    fn netmask(self) -> u128 {
        ones(self.width) ^ self.hostmask()
    }

    fn first(self) -> u128 {
        self.ip & self.netmask()
    }

    fn last(self) -> u128 {
        self.ip | self.hostmask()
    }

    fn network(self) -> Self {
        Self { ip: self.first(), ..self }
    }

    /// Whether it names a network and not a host in one.
    fn is_network(self) -> bool {
        self.host_bits() > 0 && self.ip == self.first()
    }

    /// A network of two addresses sets none aside, and one of one has none to give.
    fn usable(self) -> Option<std::ops::RangeInclusive<u128>> {
        let spare = u128::from(self.host_bits() > 1);
        (self.host_bits() > 0).then(|| self.first() + spare..=self.last() - spare)
    }

    /// A negative index counts from the end.
    fn nth(self, index: i64) -> Option<Self> {
        let end = if index < 0 {
            Self { ip: self.last(), ..self }.shifted(index + 1)
        } else {
            self.network().shifted(index)
        };
        end.filter(|host| host.first() == self.first())
    }

    fn contains(self, other: Self) -> bool {
        self.width == other.width && self.first() <= other.first() && other.last() <= self.last()
    }

    /// Whether the address is in one of the networks, which have spaces between them.
    fn is_in(self, networks: &str) -> bool {
        networks
            .split(' ')
            .filter_map(Self::from_text)
            .any(|network| network.contains(Self { prefix: self.width, ..self }))
    }

    fn is_global(self) -> bool {
        !self.is_in(NOT_GLOBAL) || self.is_in(GLOBAL_EVEN_SO)
    }

    /// The prefix length that the address stands for, if it is a netmask.
    fn as_netmask(self) -> Option<u32> {
        Self { ip: self.ip ^ ones(self.width), ..self }.as_hostmask()
    }

    fn as_hostmask(self) -> Option<u32> {
        (self.ip == ones(self.ip.count_ones())).then(|| self.width - self.ip.count_ones())
    }
}

/// The number whose lowest `count` bits are set.
fn ones(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// One that does not fit 64 bits becomes text, which prints the same.
fn number(value: u128) -> Value {
    i64::try_from(value).map_or_else(|_| value.to_string().into(), Value::Int)
}

impl fmt::Display for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(), self.prefix)
    }
}

impl From<Net> for Value {
    fn from(net: Net) -> Self {
        net.to_string().into()
    }
}
