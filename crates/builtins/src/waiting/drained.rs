//! Whether a port has no connections left, by Linux's tables.

use std::net::IpAddr;

use stead_module::Args;

use crate::Result;
use crate::remote::{Remote, Sections, script};

/// In the order of the kernel's numbers, from 1.
pub(super) const STATES: [&str; 6] =
    ["ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT"];

const LOOK: &str = r#"_addresses() { _s "$1"; shift; for _name do printf '%s\n' "$_name"; getent ahosts "$_name" 2>/dev/null; done; }
_s table; cat /proc/net/tcp || exit; cat /proc/net/tcp6 2>/dev/null"#;

pub(super) fn is_drained(remote: Remote<'_>, args: &Args, port: i64) -> Result<bool> {
    let probe = (script().then(LOOK))
        .then_command(["_addresses", "own", args.text("host")])
        .then_command(["_addresses", "spared"])
        .words(args.strings("exclude_hosts"));
    let found = remote.ask("list the connections", &probe.then(":"))?;
    let (own, spared) = (addresses(&found, "own"), addresses(&found, "spared"));
    let states = args.strings("active_connection_states");
    let counts = |line: &str| {
        let mut fields = line.split_whitespace().skip(1);
        let ((local, local_port), (peer, _)) =
            (endpoint(fields.next()?)?, endpoint(fields.next()?)?);
        let state = STATES.get(usize::from_str_radix(fields.next()?, 16).ok()?.checked_sub(1)?)?;
        let is_own = own.iter().any(|address| address.is_unspecified() || *address == local);
        Some(local_port == port && is_own && states.contains(state) && !spared.contains(&peer))
    };
    Ok(!found.text("table").lines().filter_map(counts).any(|counts| counts))
}

fn addresses(found: &Sections, name: &str) -> Vec<IpAddr> {
    found
        .text(name)
        .lines()
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect()
}

/// `0100007F:0016`: words in the byte order of a little-endian host.
fn endpoint(text: &str) -> Option<(IpAddr, i64)> {
    let (address, port) = text.split_once(':')?;
    let mut bytes = hex::decode(address).ok()?;
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some((address.to_canonical(), i64::from_str_radix(port, 16).ok()?))
}
