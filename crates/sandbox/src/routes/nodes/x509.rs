//! A certificate as the server describes it.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use yasna::models::TaggedDerValue as Item;

use crate::model::fingerprint;

/// The first of a chain in PEM.
pub(super) fn describe(chain: &str) -> Option<Value> {
    let der = CertificateDer::from_pem_slice(chain.as_bytes()).ok()?;
    let signed = items(items(&der).first()?.value());
    let body = items(signed.first()?.value());
    let [_version, _serial, _algorithm, issuer, validity, subject, key, rest @ ..] = &body[..]
    else {
        return None;
    };
    let (validity, key) = (items(validity.value()), items(key.value()));
    let (kind, bits) = key_size(key.get(1)?.value().get(1..)?);
    Some(json!({
        "filename": "pveproxy-ssl.pem",
        "fingerprint": fingerprint(&der),
        "issuer": slashed(issuer),
        "subject": slashed(subject),
        "notbefore": seconds(validity.first()?)?,
        "notafter": seconds(validity.get(1)?)?,
        "pem": chain.split_inclusive("-----END CERTIFICATE-----\n").next(),
        "public-key-bits": bits,
        "public-key-type": kind,
        "san": rest.last().and_then(other_names).unwrap_or_default(),
    }))
}

/// The values that follow one another in these bytes.
fn items(bytes: &[u8]) -> Vec<Item> {
    let read = |one: yasna::BERReader<'_, '_>| one.read_tagged_der();
    let sequence =
        yasna::construct_der(|out| out.write_sequence(|out| out.next().write_der(bytes)));
    yasna::parse_der(&sequence, |all| all.collect_sequence_of(read)).unwrap_or_default()
}

/// The members of each member.
fn nested(item: &Item) -> impl Iterator<Item = Vec<Item>> + use<> {
    items(item.value()).into_iter().map(|member| items(member.value()))
}

/// As OpenSSL writes a name on one line.
fn slashed(name: &Item) -> String {
    let part = |part: Item| {
        let [kind, value] = &items(part.value())[..] else { return None };
        let kind = match kind.value() {
            [0x55, 4, 3] => "CN",
            [0x55, 4, 6] => "C",
            [0x55, 4, 7] => "L",
            [0x55, 4, 8] => "ST",
            [0x55, 4, 10] => "O",
            [0x55, 4, 11] => "OU",
            _ => return None,
        };
        Some(format!("/{kind}={}", String::from_utf8_lossy(value.value())))
    };
    nested(name).flatten().filter_map(part).collect()
}

fn seconds(time: &Item) -> Option<i64> {
    let format = if time.value().len() == 13 { "%y%m%d%H%M%SZ" } else { "%Y%m%d%H%M%SZ" };
    let time = jiff::civil::DateTime::strptime(format, time.value()).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second())
}

/// An RSA key is a sequence that starts with its modulus, and any other is taken for a point.
fn key_size(key: &[u8]) -> (&'static str, usize) {
    match items(key).first().and_then(|numbers| items(numbers.value()).into_iter().next()) {
        Some(modulus) if key.starts_with(&[0x30]) => {
            ("rsaEncryption", modulus.value().len() / 8 * 64)
        }
        _ => ("id-ecPublicKey", key.len() / 2 * 8),
    }
}

fn other_names(extensions: &Item) -> Option<Vec<String>> {
    let is_it = |parts: &Vec<Item>| parts.first().is_some_and(|id| id.value() == [0x55, 29, 17]);
    let extension = nested(items(extensions.value()).first()?).find(is_it)?;
    let name = |name: Item| match (name.tag().tag_number, name.value()) {
        (2, host) => Some(String::from_utf8_lossy(host).into_owned()),
        (7, [a, b, c, d]) => Some(format!("{a}.{b}.{c}.{d}")),
        _ => None,
    };
    Some(nested(extension.last()?).flatten().filter_map(name).collect())
}
