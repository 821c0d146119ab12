//! The settings of a container that have a syntax of their own.
#![expect(clippy::unnecessary_wraps, reason = "the table of fields takes one type of function")]

use std::net::IpAddr;
use std::ops::RangeInclusive;

use serde_json::{Map, Value as Json, json};
use stead_template::Value;

use crate::units::{Converted, bytes, duration, options};

fn each(list: &Value, convert: impl Fn(&Value) -> Converted) -> Converted {
    list.as_list().into_iter().flatten().map(convert).collect()
}

fn field(value: &Value, name: &str) -> Json {
    value.get(name).map(Value::to_json).unwrap_or_default()
}

#[expect(clippy::cast_possible_truncation, reason = "it saturates, far beyond any machine")]
pub(super) fn cpus(value: &Value) -> Converted {
    Ok(json!((value.as_float().unwrap_or_default() * 1e9).round() as i64))
}

pub(super) fn rates(list: &Value) -> Converted {
    each(list, |limit| {
        let rate = bytes(&limit.get("rate").map(ToString::to_string).unwrap_or_default())?;
        Ok(json!({"Path": field(limit, "path"), "Rate": rate}))
    })
}

pub(super) fn devices(list: &Value) -> Converted {
    each(list, |device| {
        let text = device.to_string();
        let parts: Vec<&str> = text.split(':').collect();
        let (inside, rights) = (parts.get(1).unwrap_or(&parts[0]), parts.get(2).unwrap_or(&"rwm"));
        Ok(json!({"PathOnHost": parts[0], "PathInContainer": inside, "CgroupPermissions": rights}))
    })
}

pub(super) fn device_requests(list: &Value) -> Converted {
    each(list, |request| {
        let names = [
            ("driver", "Driver"),
            ("count", "Count"),
            ("device_ids", "DeviceIDs"),
            ("capabilities", "Capabilities"),
            ("options", "Options"),
        ];
        Ok(names.into_iter().map(|(name, key)| (key, field(request, name))).collect())
    })
}

pub(super) fn hosts(hosts: &Value) -> Converted {
    Ok(hosts
        .as_dict()
        .into_iter()
        .flatten()
        .map(|(name, address)| format!("{name}:{address}"))
        .collect())
}

pub(super) fn tmpfs(list: &Value) -> Converted {
    let texts = list.as_list().into_iter().flatten().filter_map(Value::as_str);
    Ok(texts.map(|text| text.split_once(':').unwrap_or((text, ""))).collect())
}

pub(super) fn ulimits(list: &Value) -> Converted {
    each(list, |limit| {
        let text = limit.to_string();
        let (name, limits) = text.split_once(':').unwrap_or_default();
        let (soft, hard) = limits.split_once(':').unwrap_or((limits, limits));
        match (soft.parse::<i64>(), hard.parse::<i64>()) {
            (Ok(soft), Ok(hard)) => Ok(json!({"Name": name, "Soft": soft, "Hard": hard})),
            _ => Err(format!("`{text}` is not a limit such as nofile:1024:4096")),
        }
    })
}

pub(super) fn healthcheck(check: &Value) -> Converted {
    let mut result = Map::new();
    match check.get("test").filter(|test| test.is_truthy()) {
        Some(Value::List(words)) => {
            result.insert("Test".into(), words.iter().map(ToString::to_string).collect())
        }
        Some(line) => result.insert("Test".into(), json!(["CMD-SHELL", line.to_string()])),
        // The image's own test, with other timings.
        None if check.get("test").is_none() && field(check, "test_cli_compatible") == true => None,
        None => return Ok(json!({"Test": ["NONE"]})),
    };
    for (name, key) in [
        ("interval", "Interval"),
        ("timeout", "Timeout"),
        ("start_period", "StartPeriod"),
        ("start_interval", "StartInterval"),
    ] {
        let length = check.get(name).map(|text| duration(&text.to_string())).transpose()?;
        result
            .extend(length.filter(|length| *length > 0).map(|length| (key.into(), length.into())));
    }
    result.extend(
        check
            .get("retries")
            .filter(|count| count.is_truthy())
            .map(|count| ("Retries".into(), count.to_json())),
    );
    Ok(result.into())
}

/// The option of a mount, the type that has it, its place, and the first API that has it.
pub(super) const MOUNT_OPTIONS: &[(&str, &str, &[&str], u32)] = &[
    ("propagation", "bind", &["BindOptions", "Propagation"], 0),
    ("non_recursive", "bind", &["BindOptions", "NonRecursive"], 40),
    ("create_mountpoint", "bind", &["BindOptions", "CreateMountpoint"], 42),
    ("read_only_non_recursive", "bind", &["BindOptions", "ReadOnlyNonRecursive"], 44),
    ("read_only_force_recursive", "bind", &["BindOptions", "ReadOnlyForceRecursive"], 44),
    ("no_copy", "volume", &["VolumeOptions", "NoCopy"], 0),
    ("labels", "volume", &["VolumeOptions", "Labels"], 0),
    ("volume_driver", "volume", &["VolumeOptions", "DriverConfig", "Name"], 0),
    ("volume_options", "volume", &["VolumeOptions", "DriverConfig", "Options"], 0),
    ("subpath", "volume", &["VolumeOptions", "Subpath"], 45),
    ("subpath", "image", &["ImageOptions", "Subpath"], 48),
    ("tmpfs_size", "tmpfs", &["TmpfsOptions", "SizeBytes"], 0),
    ("tmpfs_mode", "tmpfs", &["TmpfsOptions", "Mode"], 0),
    ("tmpfs_options", "tmpfs", &["TmpfsOptions", "Options"], 46),
];

pub(super) fn mounts(list: &Value) -> Converted {
    each(list, |mount| {
        let names = [
            ("type", "Type"),
            ("source", "Source"),
            ("target", "Target"),
            ("read_only", "ReadOnly"),
            ("consistency", "Consistency"),
        ];
        let mut result: Json =
            names.into_iter().map(|(name, key)| (key, field(mount, name))).collect();
        let (kind, target) = (field(mount, "type"), field(mount, "target"));
        if result["Source"].is_null() && (kind == "bind" || kind == "npipe") {
            return Err(format!("the mount {target} needs `source`"));
        }
        for (name, value) in
            MOUNT_OPTIONS.iter().filter_map(|(name, ..)| Some((*name, mount.get(name)?)))
        {
            let option = MOUNT_OPTIONS.iter().find(|option| option.0 == name && kind == option.1);
            let (_, _, place, _) = option
                .ok_or_else(|| format!("the mount {target} of type {kind} cannot have `{name}`"))?;
            *place.iter().fold(&mut result, |json, key| &mut json[key]) = match name {
                "labels" | "volume_options" => options(Some(value)),
                "tmpfs_size" => bytes(&value.to_string())?.into(),
                "tmpfs_mode" => u32::from_str_radix(&value.to_string(), 8)
                    .map_err(|_| format!("`{value}` is not an octal mode"))?
                    .into(),
                "tmpfs_options" => each(value, |option| {
                    let words = option
                        .as_dict()
                        .into_iter()
                        .flatten()
                        .flat_map(|(name, value)| [name, value]);
                    Ok(words.filter(|word| !word.is_none()).map(ToString::to_string).collect())
                })?,
                _ => value.to_json(),
            };
        }
        Ok(result)
    })
}

fn is_volume_mode(text: &str) -> bool {
    let modes =
        "rw ro z Z consistent delegated cached rprivate private rshared shared rslave slave nocopy";
    text.split(',').all(|part| modes.split(' ').any(|mode| mode == part))
}

/// The source, target and mode of an entry of `volumes`. An anonymous volume has no source.
pub(super) fn volume(text: &str) -> Converted<(Option<&str>, &str, &str)> {
    match text.split(':').collect::<Vec<_>>()[..] {
        [source, target, mode] if is_volume_mode(mode) => Ok((Some(source), target, mode)),
        [source, target] if !is_volume_mode(target) => Ok((Some(source), target, "rw")),
        [_] | [_, _] => Ok((None, text, "")),
        _ => Err(format!("`{text}` is not a volume such as /srv/data:/data:ro")),
    }
}

fn range(text: &str) -> Converted<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err(format!("`{text}` is not a port or a range of ports")),
    }
}

/// `80-81/udp` as `80/udp` and `81/udp`.
pub(super) fn ports(text: &str) -> Converted<Vec<String>> {
    let (ports, protocol) = text.trim().split_once('/').unwrap_or((text, "tcp"));
    Ok(range(ports)?.map(|port| format!("{port}/{protocol}")).collect())
}

/// `[[address:]outside:]inside[/protocol]`, as Docker's `PortBindings`.
pub(super) fn bindings(published: &[&str], usual_address: &str) -> Converted {
    let mut bindings = json!({});
    for text in published {
        let mut parts = text.rsplitn(3, ':');
        let (inside, outside) =
            (ports(parts.next().unwrap_or_default())?, parts.next().unwrap_or_default());
        let address = match parts.next().map(|address| address.trim_matches(['[', ']'])) {
            None => usual_address,
            Some(address)
                if address.split('%').next().is_some_and(|ip| ip.parse::<IpAddr>().is_ok()) =>
            {
                address
            }
            Some(address) => {
                return Err(format!("ports are published on an address, and `{address}` is none"));
            }
        };
        // One port may take any of a range.
        let outside: Vec<String> = match (outside, inside.len()) {
            ("", count) => vec![String::new(); count],
            (_, 1) => range(outside).map(|_| vec![outside.to_owned()])?,
            _ => range(outside)?.map(|port| port.to_string()).collect(),
        };
        if outside.len() != inside.len() {
            return Err(format!("the ranges in `{text}` differ in length"));
        }
        for (inside, outside) in inside.iter().zip(outside) {
            let earlier = crate::compare::items(&bindings[inside]).iter().cloned();
            bindings[inside] =
                earlier.chain([json!({"HostIp": address, "HostPort": outside})]).collect();
        }
    }
    Ok(bindings)
}
