//! NICs and the other options that are property strings. A write replaces the whole value, so the
//! wanted properties are merged into those that are there.

use std::net::IpAddr;

use stead_core::Diagnostic;
use stead_pve_api::PropertyString;

use super::{Draft, Fault};
use crate::options::{Format, family};
use crate::wanted::Properties;
use crate::{Config, GuestKind, Want};

pub(super) fn reconcile(
    config: &Config,
    option: &str,
    format: Format,
    wanted: &Properties,
    draft: &mut Draft,
) -> Result<(), Fault> {
    if wanted.has_unknown() {
        draft.edit(config, option, Want::Unknown);
        return Ok(());
    }
    let current = config.properties(option);
    let is_plain = option == "smbios1" && !wanted.exact;
    let encoded = is_plain.then(|| super::smbios::encode(current.as_ref(), wanted));
    let wanted = encoded.as_ref().unwrap_or(wanted);
    // Without these PVE would make up new ones.
    let identity = [config.kind.mac_property(), "uuid"];
    let mut merged = merge(option, format, current.as_ref(), wanted, &identity, &[])?;
    if option == "boot" && wanted.get("order").is_some() {
        merged.remove("legacy");
    }
    if merged.is_empty() {
        draft.edit(config, option, Want::Unset);
    } else if !current.is_some_and(|current| format.same_properties(&current, &merged)) {
        check(config.kind, option, &merged)?;
        let says_it_all =
            |text: &String| format.same_properties(&PropertyString::parse(text, format.0), &merged);
        let spelling = wanted.spelling.clone().filter(says_it_all);
        draft.edit(
            config,
            option,
            Want::Set(spelling.unwrap_or_else(|| render(config.kind, option, merged))),
        );
    }
    Ok(())
}

/// `lasting` properties survive an exact setting; `foreign` ones are not for the string at all.
/// A default is left out, since some buses refuse even the mention of `ssd` or `iothread`.
pub(super) fn merge(
    option: &str,
    format: Format,
    current: Option<&PropertyString>,
    wanted: &Properties,
    lasting: &[&str],
    foreign: &[&str],
) -> Result<PropertyString, Fault> {
    let mut merged = PropertyString::parse("", format.0);
    let fault = |error| Fault::new(option, error);
    for (name, value) in current.into_iter().flat_map(PropertyString::iter) {
        let is_kept = wanted.wants.get(name) == Some(&Want::Keep) || lasting.contains(&name);
        if !wanted.exact || is_kept {
            merged.set(name, value).map_err(fault)?;
        }
    }
    for (name, want) in wanted.wants.iter().filter(|(name, _)| !foreign.contains(&name.as_str())) {
        if let Some((list, word)) = name.split_once(':') {
            set_member(&mut merged, list, word, want).map_err(fault)?;
            continue;
        }
        let is_default = |value: &str| {
            name != format.0
                && format.default_of(name).is_some_and(|it| format.same(name, it, value))
        };
        match want {
            Want::Set(value) if !is_default(value) => merged.set(name, value).map_err(fault)?,
            Want::Set(_) | Want::Unset => drop(merged.remove(name)),
            Want::Keep | Want::Unknown => {}
        }
    }
    Ok(merged)
}

fn set_member(
    properties: &mut PropertyString,
    list: &str,
    word: &str,
    want: &Want,
) -> Result<(), Diagnostic> {
    if matches!(want, Want::Keep | Want::Unknown) {
        return Ok(());
    }
    let old = properties.remove(list).unwrap_or_default();
    let mut words: Vec<&str> = old.split(';').filter(|it| !it.is_empty() && *it != word).collect();
    words.extend(want.text().filter(|flag| *flag == "1").map(|_| word));
    if words.is_empty() { Ok(()) } else { properties.set(list, &words.join(";")) }
}

/// In the spelling that other tools read most reliably.
fn render(kind: GuestKind, option: &str, mut properties: PropertyString) -> String {
    let mut parts = Vec::new();
    match family(option) {
        // Telmate's provider reads only the first character of `agent`.
        "agent" | "cpu" | "memory" => return properties.to_string(),
        "usb" if properties.get("host") == Some("spice") => return properties.to_string(),
        "net" if kind == GuestKind::Vm => {
            let head = [properties.remove("model"), properties.remove("macaddr")];
            parts.push(head.into_iter().flatten().collect::<Vec<_>>().join("="));
        }
        _ => {}
    }
    parts.extend(properties.iter().map(|(name, value)| format!("{name}={value}")));
    parts.join(",")
}

fn check(kind: GuestKind, option: &str, properties: &PropertyString) -> Result<(), Fault> {
    if family(option) == "net" {
        let (needed, example) =
            if kind == GuestKind::Vm { ("model", "virtio") } else { ("name", "eth0") };
        if properties.get(needed).is_none() {
            let error =
                Diagnostic::error(format!("`{option}` needs a {needed}, such as `{example}`"));
            return Err(Fault::of(option, needed, error));
        }
        if let Some(mac) = properties.get(kind.mac_property()).filter(|mac| !is_unicast_mac(mac)) {
            let error = Diagnostic::error(format!("`{mac}` is not a unicast MAC address"));
            return Err(Fault::of(option, kind.mac_property(), error));
        }
    }
    match family(option) {
        "net" | "ipconfig" => check_addresses(option, properties),
        _ => Ok(()),
    }
}

fn is_unicast_mac(text: &str) -> bool {
    let octet = |part: &str| u8::from_str_radix(part, 16).ok().filter(|_| part.len() == 2);
    let octets: Option<Vec<u8>> = text.split(':').map(octet).collect();
    octets.is_some_and(|octets| octets.len() == 6 && octets[0] & 1 == 0)
}

fn check_addresses(option: &str, properties: &PropertyString) -> Result<(), Fault> {
    let is_address = |text: &str, v6| text.parse::<IpAddr>().is_ok_and(|ip| ip.is_ipv6() == v6);
    for (address, gateway, v6, example) in
        [("ip", "gw", false, "192.0.2.10/24"), ("ip6", "gw6", true, "2001:db8::10/64")]
    {
        let is_network = |text: &str| match text.split_once('/') {
            Some((ip, prefix)) => is_address(ip, v6) && prefix.parse::<u8>().is_ok(),
            None => matches!(text, "dhcp" | "manual") || v6 && text == "auto",
        };
        if let Some(text) = properties.get(address).filter(|text| !is_network(text)) {
            let error =
                Diagnostic::error(format!("`{text}` is not an address with a prefix length"))
                    .hint(format!("write it as `{example}`, or as `dhcp`"));
            return Err(Fault::of(option, address, error));
        }
        if let Some(text) = properties.get(gateway).filter(|text| !is_address(text, v6)) {
            let error = Diagnostic::error(format!("`{text}` is not the address of a gateway"));
            return Err(Fault::of(option, gateway, error));
        }
    }
    Ok(())
}
