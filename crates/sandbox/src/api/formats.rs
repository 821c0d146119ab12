//! The named formats that many routes share, with the server's messages.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub(crate) type Verdict = Result<(), String>;

pub(crate) fn ensure(holds: bool, text: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(text()) }
}

fn looks_like(holds: bool, what: &str) -> Verdict {
    ensure(holds, || format!("value does not look like a valid {what}"))
}

pub(crate) fn split_list(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| matches!(c, ',' | ';' | '\0') || c.is_whitespace())
        .filter(|item| !item.is_empty())
}

pub(crate) fn is_digits(value: &str) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is not empty and has only ASCII letters, digits and `extra`.
pub(crate) fn is_word(value: &str, extra: &str) -> bool {
    !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

/// A word of at least two characters that starts with a letter.
pub(crate) fn is_identifier(value: &str, extra: &str) -> bool {
    value.len() > 1 && value.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(value, extra)
}

fn is_label(value: &str) -> bool {
    is_word(value, "-") && !value.starts_with('-') && !value.ends_with('-')
}

/// The spellings that a property string takes.
pub(crate) fn boolean(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    }
}

/// Bytes in a size such as `1.5G`.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the server truncates too"
)]
pub(crate) fn parse_size(value: &str) -> Option<u64> {
    let (digits, unit) =
        value.split_at(value.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(value.len()));
    let power = match unit {
        "" => 0,
        "K" | "KiB" => 1,
        "M" | "MiB" => 2,
        "G" | "GiB" => 3,
        "T" | "TiB" => 4,
        _ => return None,
    };
    let number: f64 = digits.parse().ok().filter(|_| digits.split('.').all(is_digits))?;
    Some((number * 1024_f64.powi(power)) as u64)
}

/// The largest unit that divides the size.
pub(crate) fn print_size(bytes: u64) -> String {
    let fitting = [(40, "T"), (30, "G"), (20, "M"), (10, "K")]
        .into_iter()
        .find(|(bits, _)| bytes.trailing_zeros() >= *bits);
    fitting.map_or_else(|| bytes.to_string(), |(bits, unit)| format!("{}{unit}", bytes >> bits))
}

pub(crate) fn anything(_: &str) -> Verdict {
    looks_like(true, "text")
}

pub(crate) fn disk_size(value: &str) -> Verdict {
    looks_like(parse_size(value).is_some(), &format!("disk size: {value}"))
}

pub(crate) fn vmid(value: &str) -> Verdict {
    looks_like(
        is_digits(value) && (3..=9).contains(&value.len()) && !value.starts_with('0'),
        "VM ID",
    )
}

pub(crate) fn node(value: &str) -> Verdict {
    looks_like(is_label(value), "node name")
}

pub(crate) fn dns_name(value: &str) -> Verdict {
    looks_like(value.split('.').all(is_label), "DNS name")
}

pub(crate) fn address(value: &str) -> Verdict {
    looks_like(ip(value).is_ok() || dns_name(value).is_ok(), &format!("address: {value}"))
}

pub(crate) fn ip(value: &str) -> Verdict {
    looks_like(value.parse::<IpAddr>().is_ok(), "IP address")
}

pub(crate) fn ipv4(value: &str) -> Verdict {
    looks_like(value.parse::<Ipv4Addr>().is_ok(), "IPv4 address")
}

pub(crate) fn ipv6(value: &str) -> Verdict {
    looks_like(value.parse::<Ipv6Addr>().is_ok(), "IPv6 address")
}

pub(crate) fn cidr_v4(value: &str) -> Verdict {
    looks_like(
        value.parse::<ipnet::Ipv4Net>().is_ok_and(|net| net.prefix_len() > 7),
        "IPv4 CIDR network",
    )
}

pub(crate) fn cidr_v6(value: &str) -> Verdict {
    looks_like(
        value.parse::<ipnet::Ipv6Net>().is_ok_and(|net| net.prefix_len() > 7),
        "IPv6 CIDR network",
    )
}

pub(crate) fn cidr(value: &str) -> Verdict {
    looks_like(cidr_v4(value).is_ok() || cidr_v6(value).is_ok(), "CIDR network")
}

pub(crate) fn ipv4_config(value: &str) -> Verdict {
    looks_like(
        matches!(value, "dhcp" | "manual") || cidr_v4(value).is_ok(),
        "ipv4 network configuration",
    )
}

pub(crate) fn ipv6_config(value: &str) -> Verdict {
    let valid = matches!(value, "auto" | "dhcp" | "manual") || cidr_v6(value).is_ok();
    looks_like(valid, "ipv6 network configuration")
}

pub(crate) fn mac(value: &str) -> Verdict {
    let octets: Option<Vec<[u8; 1]>> =
        value.split(':').map(|octet| hex::FromHex::from_hex(octet).ok()).collect();
    looks_like(
        octets.is_some_and(|octets| octets.len() == 6 && octets[0][0] % 2 == 0),
        "unicast MAC address",
    )
}

/// An address, or nothing.
pub(crate) fn optional_email(value: &str) -> Verdict {
    let valid = |(user, host): (&str, &str)| {
        user.split('.').all(|part| is_word(part, "_+-~"))
            && host.split('.').all(|part| is_word(part, "-"))
    };
    looks_like(value.is_empty() || value.split_once('@').is_some_and(valid), "email address")
}

pub(crate) fn urlencoded(value: &str) -> Verdict {
    ensure(value.is_empty() || is_word(value, "-%_.!~*'()"), || {
        format!("invalid urlencoded string: {value}")
    })
}

pub(crate) fn config_id(value: &str) -> Verdict {
    ensure(is_identifier(value, "_-"), || format!("invalid configuration ID '{value}'"))
}

pub(crate) fn storage_id(value: &str) -> Verdict {
    ensure(value.len() > 1, || {
        format!("storage ID '{value}' cannot be shorter than 2 characters")
    })?;
    let valid = is_identifier(value, "-_.") && value.ends_with(|c: char| c.is_ascii_alphanumeric());
    ensure(valid, || format!("storage ID '{value}' contains illegal characters"))
}

pub(crate) fn volume_id(value: &str) -> Verdict {
    let valid = value
        .split_once(':')
        .is_some_and(|(storage, name)| storage_id(storage).is_ok() && !name.is_empty());
    ensure(valid, || format!("unable to parse volume ID '{value}'"))
}

pub(crate) fn bridge_id(value: &str) -> Verdict {
    ensure(is_word(value, "-_."), || format!("invalid bridge ID '{value}'"))
}

pub(crate) fn tag(value: &str) -> Verdict {
    ensure(is_word(value, "_-+.") && !value.starts_with(['-', '+', '.']), || {
        "invalid characters in tag".into()
    })
}

pub(crate) fn startup_order(value: &str) -> Verdict {
    let valid = |part: &str| {
        let number = ["order=", "up=", "down="].iter().find_map(|key| part.strip_prefix(key));
        part.trim().is_empty() || is_digits(number.unwrap_or(part))
    };
    ensure(!value.is_empty() && value.split(',').all(valid), || {
        "unable to parse startup options".into()
    })
}

pub(crate) fn pool_id(value: &str) -> Verdict {
    ensure(value.split('/').count() <= 3, || {
        format!("pool name '{value}' nested too deeply (max levels = 3)")
    })?;
    let valid = value.split('/').all(|part| is_word(part, ".-_"));
    ensure(valid, || format!("pool name '{value}' contains invalid characters"))
}

pub(crate) fn realm(value: &str) -> Verdict {
    looks_like(is_identifier(value, ".-_"), "realm")
}

pub(crate) fn user_id(value: &str) -> Verdict {
    ensure(value.len() >= 3, || format!("user name '{value}' is too short"))?;
    ensure(value.len() <= 64, || {
        format!("user name '{value}' is too long ({} > 64)", value.len())
    })?;
    let valid = |(name, domain): (&str, &str)| {
        !name.is_empty()
            && !name.contains(|c: char| c.is_whitespace() || ":/".contains(c))
            && realm(domain).is_ok()
    };
    let valid = value.rsplit_once('@').is_some_and(valid);
    ensure(valid, || format!("value '{value}' does not look like a valid user name"))
}

pub(crate) fn group_id(value: &str) -> Verdict {
    ensure(is_word(value, ".-_"), || format!("group name '{value}' contains invalid characters"))
}
