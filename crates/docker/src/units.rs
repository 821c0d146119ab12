//! Values as tasks write them, in the form that Docker takes.

use std::net::IpAddr;

use serde_json::{Map, Value as Json};
use stead_template::Value;

/// What is wrong with a value.
pub(crate) type Converted<T = Json> = Result<T, String>;

/// `512M`, `1.5 GB` or `1024`.
#[expect(clippy::cast_possible_truncation, reason = "it saturates, far beyond any size")]
pub(crate) fn bytes(text: &str) -> Converted<i64> {
    let count = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let unit = text[count.len()..].trim().to_uppercase();
    let power = ["", "K", "M", "G", "T", "P"]
        .iter()
        .zip(0..)
        .find(|(name, _)| **name == unit.trim_end_matches('B'));
    match (count.trim().parse::<f64>(), power) {
        (Ok(count), Some((_, power))) if count >= 0.0 => {
            Ok((count * 1024_f64.powi(power)).round() as i64)
        }
        _ => Err(format!("`{text}` is not a size such as 512M")),
    }
}

/// `1m30s`, in nanoseconds.
pub(crate) fn duration(text: &str) -> Converted<u64> {
    let units =
        [("us", 1), ("ms", 1000), ("s", 1_000_000), ("m", 60_000_000), ("h", 3_600_000_000_u64)];
    let parse = || {
        let (mut rest, mut total) = (text, 0_u64);
        while !rest.is_empty() {
            let (count, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            let (unit, factor) = units.iter().find(|(unit, _)| tail.starts_with(unit))?;
            total = total.checked_add(count.parse::<u64>().ok()?.checked_mul(factor * 1000)?)?;
            rest = &tail[unit.len()..];
        }
        Some(total)
    };
    parse().ok_or_else(|| format!("`{text}` is not a duration such as 1m30s"))
}

/// A driver's options, all as text.
pub(crate) fn options(value: Option<&Value>) -> Json {
    let pairs = value.and_then(Value::as_dict).into_iter().flatten();
    pairs.map(|(name, value)| (name.to_string(), word(value).into())).collect::<Map<_, _>>().into()
}

/// YAML would turn `yes` into `True`, and `1.10` into `1.1`.
pub(crate) fn labels(value: Option<&Value>) -> Converted {
    let mut pairs = value.and_then(Value::as_dict).into_iter().flatten();
    match pairs.find(|(_, value)| matches!(value, Value::Bool(_) | Value::Float(_))) {
        Some((name, _)) => Err(format!("the value of `{name}` must be in quotes")),
        None => Ok(options(value)),
    }
}

/// The one spelling of an address or a network.
pub(crate) fn address(text: &str) -> String {
    let address = text.parse::<IpAddr>().map(|address| address.to_string()).ok();
    address
        .or_else(|| Some(text.parse::<ipnet::IpNet>().ok()?.to_string()))
        .unwrap_or_else(|| text.to_owned())
}

/// `name` with a tag, unless it has a tag or a digest, or is an ID.
pub(crate) fn reference(name: &str, tag: &str) -> String {
    match name.rsplit('/').next() {
        Some(last) if last.contains(':') => name.to_owned(),
        _ if tag.starts_with("sha256:") => format!("{name}@{tag}"),
        _ => format!("{name}:{}", if tag.is_empty() { "latest" } else { tag }),
    }
}

/// Whether an image is for a platform such as `linux/arm64/v8`, `amd64` or `linux`.
pub(crate) fn is_for_platform(image: &Json, platform: &str) -> bool {
    let fits = |part: &str| {
        let part = match part {
            "x86_64" | "x86-64" => "amd64",
            "aarch64" => "arm64",
            "armhf" | "armel" => "arm",
            "i386" => "386",
            part => part,
        };
        // An image need not name the usual variant of its architecture.
        ["Os", "Architecture", "Variant"].iter().any(|field| image[field] == part)
            || image["Variant"].is_null() && matches!(part, "v1" | "v7" | "v8")
    };
    platform.to_lowercase().split('/').all(fits)
}

/// A value as the daemon reads it, with booleans in lower case.
pub(crate) fn word(value: &Value) -> String {
    value.as_bool().map_or_else(|| value.to_string(), |truth| truth.to_string())
}
