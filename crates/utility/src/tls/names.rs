//! Whom a certificate is for: its subject, and its other names.

use std::fmt::Write;
use std::net::IpAddr;

use stead_hcl::Value;
use stead_provider::schema::{blocks, string};

use crate::fields::{Attributes, Fields, replacing, strings, wrong};
use crate::table::Outcome;
use stead_der::{Item, SEQUENCE, SET, item, oid, sequence};

const UTF8: u8 = 12;
const PRINTABLE: u8 = 19;
const IA5: u8 = 22;
const BMP: u8 = 30;

/// In the order of a certificate: the argument, the identifier and the short name.
const PARTS: [(&str, &str, Option<&str>); 10] = [
    ("country", "2.5.4.6", Some("C")),
    ("province", "2.5.4.8", Some("ST")),
    ("locality", "2.5.4.7", Some("L")),
    ("street_address", "2.5.4.9", Some("STREET")),
    ("postal_code", "2.5.4.17", Some("POSTALCODE")),
    ("organization", "2.5.4.10", Some("O")),
    ("organizational_unit", "2.5.4.11", Some("OU")),
    ("common_name", "2.5.4.3", Some("CN")),
    ("serial_number", "2.5.4.5", Some("SERIALNUMBER")),
    ("email_address", "1.2.840.113549.1.9.1", None),
];

const DNS_NAME: u8 = 0x82;
const URI: u8 = 0x86;
const ADDRESS: u8 = 0x87;

pub(super) fn fields() -> Fields {
    let part =
        |(name, ..): (_, _, _)| (name, if name == "street_address" { strings() } else { string() });
    replacing(vec![
        ("subject", blocks(PARTS.map(part)).max(1)),
        ("dns_names", strings()),
        ("ip_addresses", strings()),
        ("uris", strings()),
    ])
}

pub(super) fn subject(config: &Value) -> Vec<u8> {
    let given = config.items("subject").first().unwrap_or(&Value::NULL);
    let mut sets = Vec::new();
    for (name, id, short) in PARTS {
        let single = given.attr(name).as_str();
        let single =
            single.filter(|it| !it.is_empty() || !matches!(short, Some("CN" | "SERIALNUMBER")));
        let member = |text: &str| {
            let value = if short.is_some() { encode(text) } else { item(IA5, text.as_bytes()) };
            sequence(&[&oid(id), &value])
        };
        let mut members: Vec<_> = given.texts(name).into_iter().chain(single).map(member).collect();
        members.sort();
        if !members.is_empty() {
            sets.extend(item(SET, &members.concat()));
        }
    }
    item(SEQUENCE, &sets)
}

/// The items of `subjectAltName`. Those that are not known yet are left out.
pub(super) fn alternatives(config: &Value) -> Outcome<Vec<u8>> {
    let mut names = Vec::new();
    for (argument, tag) in [("dns_names", DNS_NAME), ("ip_addresses", ADDRESS), ("uris", URI)] {
        for text in config.texts(argument) {
            let bytes = match text.parse().map(|address: IpAddr| address.to_canonical()) {
                Ok(IpAddr::V4(address)) if tag == ADDRESS => address.octets().to_vec(),
                Ok(IpAddr::V6(address)) if tag == ADDRESS => address.octets().to_vec(),
                _ if tag == ADDRESS => return Err(wrong(argument, "must hold only IP addresses")),
                _ if text.is_ascii() => text.as_bytes().to_vec(),
                _ => return Err(wrong(argument, "must be ASCII: write a domain in Punycode")),
            };
            names.extend(item(tag, &bytes));
        }
    }
    Ok(names)
}

/// As Go writes a name: the parts that it knows in reverse order, then the others in hex.
pub(super) fn describe(name: Item<'_>) -> String {
    let members = name.children().flat_map(Item::children).filter_map(Item::parts);
    let members: Vec<_> = members.map(|[id, value]| (id.dotted(), text_of(value))).collect();
    let mut sets = Vec::new();
    for (_, id, short) in PARTS.iter().rev() {
        let Some(short) = short else { continue };
        let own = members.iter().filter(|(other, _)| other == id);
        let own: Vec<_> = own.map(|(_, text)| format!("{short}={}", escape(text))).collect();
        sets.extend((!own.is_empty()).then(|| own.join("+")));
    }
    for (id, text) in members.iter().rev() {
        if !PARTS.iter().any(|(_, known, short)| known == id && short.is_some()) {
            sets.push(format!("{id}=#{}", hex::encode(encode(text))));
        }
    }
    sets.join(",")
}

fn encode(text: &str) -> Vec<u8> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " '()+,-./:=?".contains(c);
    item(if text.chars().all(is_plain) { PRINTABLE } else { UTF8 }, text.as_bytes())
}

fn text_of(value: Item<'_>) -> String {
    if value.tag != BMP {
        return String::from_utf8_lossy(value.content).into_owned();
    }
    let units: Vec<_> =
        value.content.as_chunks().0.iter().map(|it| u16::from_be_bytes(*it)).collect();
    String::from_utf16_lossy(&units)
}

fn escape(text: &str) -> String {
    text.char_indices().fold(String::new(), |mut escaped, (at, c)| {
        let is_special = match c {
            ' ' => at == 0 || at == text.len() - 1,
            '#' => at == 0,
            _ => ",+\"\\<>;".contains(c),
        };
        let _ = write!(escaped, "{}{c}", if is_special { "\\" } else { "" });
        escaped
    })
}
