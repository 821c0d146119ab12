//! The data source `tls_certificate`.

use dashu_int::UBig;
use stead_hcl::{Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{boolean, list, string};

use super::keys::{EC, ED25519, RSA};
use super::x509::Certificate;
use super::{hash_id, names, server};
use crate::fields::{Attributes, at, at_most_one, exactly_one, wrong};
use crate::hashes::sha1;
use crate::run::Run;
use crate::table::Outcome;
use stead_der::{self as der, Item};

/// In the order in which they make up the `id`.
const FACTS: [(&str, Type); 12] = [
    ("signature_algorithm", Type::String),
    ("public_key_algorithm", Type::String),
    ("serial_number", Type::String),
    ("is_ca", Type::Bool),
    ("max_path_length", Type::Number),
    ("version", Type::Number),
    ("issuer", Type::String),
    ("subject", Type::String),
    ("not_before", Type::String),
    ("not_after", Type::String),
    ("sha1_fingerprint", Type::String),
    ("cert_pem", Type::String),
];

pub(super) fn schema() -> Schema {
    let url = string().check(|url| server::address(url.as_str().unwrap_or_default()).map(drop));
    Schema::new([
        ("url", url),
        ("content", string()),
        ("verify_chain", boolean().default(true)),
        ("certificates", list(Type::object(FACTS)).read_only()),
        ("id", string().read_only()),
    ])
}

pub(super) fn check(config: &Value) -> Outcome<()> {
    exactly_one(config, &["content", "url"])?;
    at_most_one(config, &["content", "verify_chain"])
}

pub(super) fn read(run: &Run<'_>, config: &Value) -> Outcome {
    let source = if config.is_set("url") { "url" } else { "content" };
    let invalid = || wrong(source, "gives no certificate that can be read");
    let chain = if config.is_set("url") {
        server::chain(run, config.text("url"), config.is_on("verify_chain"))
            .map_err(|it| at("url", it))?
    } else {
        let block = der::from_pem(config.text("content")).filter(|it| it.0 == "CERTIFICATE");
        vec![block.ok_or_else(invalid)?.1]
    };
    let all: Option<Vec<_>> = chain.iter().rev().map(|bytes| facts(bytes)).collect();
    let all = all.ok_or_else(invalid)?;
    let as_go_prints = |facts: &[Value; 12]| {
        let one = |it: &Value| {
            it.as_str()
                .map_or_else(|| it.to_plain_json().unwrap_or_default(), |text| format!("{text:?}"))
        };
        format!("{{{}}}", facts.each_ref().map(one).join(" "))
    };
    let id = hash_id(
        format!("[{}]", all.iter().map(as_go_prints).collect::<Vec<_>>().join(" ")).as_bytes(),
    );
    let objects =
        all.into_iter().map(|facts| Value::object(FACTS.map(|it| it.0).into_iter().zip(facts)));
    Ok(config.with("certificates", Value::list(Type::object(FACTS), objects)).with("id", id.into()))
}

fn facts(bytes: &[u8]) -> Option<[Value; 12]> {
    let certificate = Certificate::read(bytes)?;
    let key_algorithm = match certificate.key_info.inner()?.inner()?.dotted().as_str() {
        RSA => "RSA",
        EC => "ECDSA",
        ED25519 => "Ed25519",
        "1.2.840.10040.4.1" => "DSA",
        _ => "0",
    };
    let [start, end] = certificate.validity.map(|time| format!("{time}Z"));
    Some([
        signature_name(certificate.signature_algorithm).unwrap_or("0").into(),
        key_algorithm.into(),
        UBig::from_be_bytes(certificate.serial).to_string().into(),
        certificate.is_authority().into(),
        certificate.max_path_length().into(),
        certificate.version.into(),
        names::describe(certificate.issuer).into(),
        names::describe(certificate.subject).into(),
        start.into(),
        end.into(),
        hex::encode(sha1(bytes)).into(),
        der::to_pem("CERTIFICATE", bytes).into(),
    ])
}

fn signature_name(algorithm: Item<'_>) -> Option<&'static str> {
    Some(match algorithm.inner()?.dotted().as_str() {
        "1.2.840.113549.1.1.4" => "MD5-RSA",
        "1.2.840.113549.1.1.5" => "SHA1-RSA",
        "1.2.840.113549.1.1.11" => "SHA256-RSA",
        "1.2.840.113549.1.1.12" => "SHA384-RSA",
        "1.2.840.113549.1.1.13" => "SHA512-RSA",
        "1.2.840.113549.1.1.10" => {
            let hash = algorithm.children().nth(1)?.inner()?.inner()?.inner()?;
            let names = ["SHA256-RSAPSS", "SHA384-RSAPSS", "SHA512-RSAPSS"];
            names.get(usize::from(hash.content.last()?.checked_sub(1)?))?
        }
        "1.2.840.10045.4.1" => "ECDSA-SHA1",
        "1.2.840.10045.4.3.2" => "ECDSA-SHA256",
        "1.2.840.10045.4.3.3" => "ECDSA-SHA384",
        "1.2.840.10045.4.3.4" => "ECDSA-SHA512",
        ED25519 => "Ed25519",
        _ => return None,
    })
}
