//! MAC addresses.

use super::Net;
use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Random, Value};

pub(in crate::library) const FILTERS: &[Builtin] = &[
    Builtin::new("ansible.utils.hwaddr ansible.utils.macaddr", "query", respell),
    Builtin::new("ansible.utils.slaac", "query", |call| {
        let net = Net::parse(&call.input).filter(|net| !net.is_v4());
        let Some((net, mac)) = net.zip(call.given("query").and_then(parse)) else {
            return ok(false);
        };
        let interface = (mac >> 24 << 40 | 0xfffe << 24 | mac & 0xff_ffff) ^ 2 << 56;
        Ok(net.spell(net.first() | u128::from(interface)))
    }),
    Builtin::new("community.general.random_mac", "seed", random),
];

/// In two, three or six groups of hexadecimal digits, or in none.
fn parse(value: &Value) -> Option<u64> {
    let text = value.as_str()?;
    let groups: Vec<&str> = text.split([':', '-', '.']).collect();
    let digits = [1, 2, 3, 6].contains(&groups.len()).then(|| 12 / groups.len())?;
    let fewest = [11, 5, 1][groups.len().min(3) - 1];
    groups.iter().try_fold(0, |mac, group| {
        let fits = (fewest..=digits).contains(&group.len()) && !group.starts_with('+');
        Some(mac << (4 * digits) | u64::from_str_radix(group, 16).ok().filter(|_| fits)?)
    })
}

fn respell(call: &Call<'_>) -> Result<Value> {
    let query = call.string("query")?.unwrap_or("");
    let Some(mac) = parse(&call.input) else {
        return if matches!(query, "" | "bool") {
            ok(Value::None)
        } else {
            Err(Error::new("expected a MAC address"))
        };
    };
    let spelled = |groups: usize, width: usize, separator| {
        let bits = 48 / groups;
        let group = |at: usize| format!("{:0width$x}", mac >> (bits * at) & ((1 << bits) - 1));
        (0..groups).rev().map(group).collect::<Vec<_>>().join(separator)
    };
    ok(match query {
        "" => return ok(&call.input),
        "bool" => return ok(true),
        "int" => return ok(mac),
        "bare" => spelled(1, 12, "").to_uppercase(),
        "cisco" => spelled(3, 4, "."),
        "eui48" | "win" => spelled(6, 2, "-").to_uppercase(),
        "linux" => spelled(6, 2, ":"),
        "unix" => spelled(6, 1, ":"),
        "pgsql" | "postgresql" | "psql" => spelled(2, 6, ":"),
        _ => return Err(Error::new(format!("the query `{query}` is unknown"))),
    })
}

/// With a seed it gives upstream's address, which guests already have.
fn random(call: &Call<'_>) -> Result<Value> {
    const LOWEST: u64 = 1 << 36;
    let mut bytes: Vec<String> = call.str()?.to_lowercase().split(':').map(String::from).collect();
    if bytes.len() > 5 || bytes.iter().any(|byte| byte.len() != 2 || hex::decode(byte).is_err()) {
        return Err(Error::new("expected up to five bytes of an address, such as 52:54:00"));
    }
    let number = LOWEST + Random::new(call.given("seed"))?.below((1 << 40) - LOWEST)?;
    bytes.extend(
        number.to_be_bytes()[3..].iter().take(6 - bytes.len()).map(|byte| format!("{byte:02x}")),
    );
    ok(bytes.join(":"))
}
