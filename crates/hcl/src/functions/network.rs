//! Functions on IP addresses.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;

use super::arguments::Arguments;
use super::signature::{BOOL, Function, NUMBER, Outcome, STRING, STRINGS, bad, function};
use crate::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("cidrcontains", &[STRING, STRING], BOOL, contains),
    function("cidrhost", &[STRING, NUMBER], STRING, host),
    function("cidrnetmask", &[STRING], STRING, netmask),
    function("cidrsubnet", &[STRING, NUMBER, NUMBER], STRING, subnet),
    function("cidrsubnets", &[STRING, NUMBER.repeated()], STRINGS, subnets),
];

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    length: u32,
    /// 32 or 128.
    width: u32,
}

impl Network {
    fn address(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Some(Self { first: address.into(), length: 128, width: 128 });
        }
        // Unlike `Ipv4Addr`, OpenTofu takes leading zeros, as decimal.
        let octets: Vec<u8> = text.split('.').map(decimal).collect::<Option<_>>()?;
        Some(Self {
            first: u32::from_be_bytes(octets.try_into().ok()?).into(),
            length: 32,
            width: 32,
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let network = Self { length: decimal(length)?.into(), ..Self::address(address)? };
        (network.length <= network.width)
            .then(|| Self { first: network.first & !network.host_mask(), ..network })
    }

    fn host_mask(self) -> u128 {
        u128::MAX.checked_shr(128 - (self.width - self.length)).unwrap_or(0)
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    fn show(self, address: u128) -> String {
        match u32::try_from(address) {
            Ok(address) if self.width == 32 => Ipv4Addr::from(address).to_string(),
            _ => Ipv6Addr::from(address).to_canonical().to_string(),
        }
    }

    /// The first subnet whose prefix is longer by the number in the argument `index`.
    fn extended(self, args: &Arguments<'_>, index: usize) -> Outcome<Self> {
        let room = self.width - self.length;
        let bits = u32::try_from(args.size(index)?).ok().filter(|bits| *bits <= room);
        let bits = bits.ok_or_else(|| {
            bad(index, format!("a /{} prefix can grow by at most {room} bits", self.length))
        })?;
        Ok(Self { length: self.length + bits, ..self })
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.show(self.first), self.length)
    }
}

fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn network(args: &Arguments<'_>) -> Outcome<Network> {
    Network::parse(args.text(0)).ok_or_else(|| {
        bad(0, format!("{:?} is not a network such as \"10.0.0.0/24\"", args.text(0)))
    })
}

fn whole(args: &Arguments<'_>, index: usize) -> Outcome<IBig> {
    args.number(index).to_integer().ok_or_else(|| bad(index, "expected a whole number"))
}

fn contains(args: &Arguments<'_>) -> Outcome {
    let outer = network(args)?;
    let inner = Network::address(args.text(1)).or_else(|| Network::parse(args.text(1)));
    let inner = inner
        .ok_or_else(|| bad(1, format!("{:?} is neither an address nor a network", args.text(1))))?;
    if inner.width != outer.width {
        return Err(bad(1, "one is IPv4 and the other IPv6"));
    }
    Ok((outer.first <= inner.first && inner.last() <= outer.last()).into())
}

fn host(args: &Arguments<'_>) -> Outcome {
    let (network, number) = (network(args)?, whole(args, 1)?);
    let offset =
        if number < IBig::ZERO { &number + network.host_mask() + 1u8 } else { number.clone() };
    let offset = u128::try_from(offset).ok().filter(|offset| *offset <= network.host_mask());
    let offset = offset.ok_or_else(|| bad(1, format!("{network} has no host number {number}")))?;
    Ok(network.show(network.first | offset).into())
}

fn netmask(args: &Arguments<'_>) -> Outcome {
    let network = Some(network(args)?).filter(|network| network.width == 32);
    let network = network.ok_or_else(|| bad(0, "IPv6 networks have no netmask"))?;
    Ok(network.show(u128::from(u32::MAX) & !network.host_mask()).into())
}

fn subnet(args: &Arguments<'_>) -> Outcome {
    let (outer, number) = (network(args)?, whole(args, 2)?);
    let inner = outer.extended(args, 1)?;
    let offset = u128::try_from(&number * (IBig::from(inner.host_mask()) + 1u8))
        .ok()
        .filter(|offset| *offset <= outer.host_mask());
    let offset = offset.ok_or_else(|| {
        bad(2, format!("{outer} has no /{} subnet number {number}", inner.length))
    })?;
    Ok(Network { first: outer.first | offset, ..inner }.to_string().into())
}

fn subnets(args: &Arguments<'_>) -> Outcome {
    let outer = network(args)?;
    let (mut free, mut found) = (Some(outer.first), Vec::new());
    for index in 1..args.values.len() {
        if !(1..=32).contains(&args.int(index)?) {
            return Err(bad(index, "a prefix must grow by 1 to 32 bits"));
        }
        let mut inner = outer.extended(args, index)?;
        let aligned = free
            .and_then(|free| free.checked_add(inner.host_mask()))
            .map(|end| end & !inner.host_mask());
        inner.first = aligned.filter(|first| *first <= outer.last()).ok_or_else(|| {
            bad(index, format!("{outer} has no room left for a /{}", inner.length))
        })?;
        free = inner.last().checked_add(1);
        found.push(inner.to_string());
    }
    Ok(Value::string_list(found))
}
