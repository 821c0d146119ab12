//! hashicorp/tls.

mod inspect;
mod issue;
mod keys;
mod names;
mod openssh;
mod server;
mod x509;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use stead_der as der;
use stead_hcl::Value;
use stead_provider::schema::string;

use self::keys::{PrivateKey, PublicKey};
use crate::fields::{Attributes, between, exactly_one, preset, replacing, results, schema, wrong};
use crate::hashes::{md5, sha1, sha256};
use crate::run::Run;
use crate::table::{Outcome, Resource, Table, anything};

const PRIVATE_FORMS: [&str; 3] =
    ["private_key_pem", "private_key_pem_pkcs8", "private_key_openssh"];
const PUBLIC_FORMS: [&str; 4] = [
    "public_key_pem",
    "public_key_openssh",
    "public_key_fingerprint_md5",
    "public_key_fingerprint_sha256",
];
const READABLE_FORMS: [&str; 2] = ["private_key_pem", "private_key_openssh"];

pub(crate) fn table() -> Table {
    let pair = || {
        let arguments = replacing(vec![
            ("algorithm", string().required().one_of(&["RSA", "ECDSA", "ED25519"])),
            ("rsa_bits", preset(between(0, 16384), 2048)),
            ("ecdsa_curve", preset(string(), "P224").one_of(&["P224", "P256", "P384", "P521"])),
        ]);
        let private = results(string().sensitive(), &PRIVATE_FORMS);
        [arguments, private, results(string(), &PUBLIC_FORMS)].concat()
    };
    let public = || {
        let given = READABLE_FORMS.map(|name| (name, string().sensitive())).into();
        schema([given, results(string(), &PUBLIC_FORMS), results(string(), &["algorithm", "id"])])
    };
    let one_key = |config: &Value| exactly_one(config, &READABLE_FORMS);
    let stored = schema([pair(), results(string(), &["id"])]).version(1);
    let table = Table::default()
        .settings(server::settings(), server::check_settings)
        .resource("tls_private_key", stored, Resource { upgrade, ..Resource::made_by(generate) })
        .ephemeral("tls_private_key", schema([pair()]), anything, generate)
        .data("tls_public_key", public(), one_key, read_public)
        .ephemeral("tls_public_key", public(), one_key, read_public)
        .data("tls_certificate", inspect::schema(), inspect::check, inspect::read);
    issue::add(table)
}

/// The upstream provider trims white space even from bytes that are not text.
fn hash_id(bytes: &[u8]) -> String {
    let space = bytes.utf8_chunks().last().filter(|chunk| chunk.invalid().is_empty());
    let space = space.map_or(0, |chunk| chunk.valid().len() - chunk.valid().trim_end().len());
    hex::encode(sha1(&bytes[..bytes.len() - space]))
}

fn private_key(object: &Value, name: &str) -> Outcome<PrivateKey> {
    PrivateKey::from_pem(object.text(name)).ok_or_else(|| {
        wrong(name, "is not an RSA, ECDSA or Ed25519 key in PEM form with no passphrase")
    })
}

fn generate(_: &Run<'_>, planned: &Value) -> Outcome {
    let (algorithm, bits) = (planned.text("algorithm"), planned.size("rsa_bits"));
    if algorithm == "RSA" && bits < 1024 {
        return Err(wrong("rsa_bits", "must be at least 1024"));
    }
    let key = PrivateKey::generate(algorithm, bits, planned.text("ecdsa_curve"))?;
    Ok(with_key(planned, &key))
}

fn with_key(object: &Value, key: &PrivateKey) -> Value {
    let forms = [key.pem(), key.pkcs8_pem(), openssh::private(key).unwrap_or_default()];
    with_public(&object.with_all(PRIVATE_FORMS.into_iter().zip(forms)), &key.public)
}

fn with_public(object: &Value, key: &PublicKey) -> Value {
    let [line, md5, sha256] =
        openssh::public(key).map_or_else(Default::default, |(kind, bytes)| {
            let pairs: Vec<_> = md5(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
            [
                format!("{kind} {}\n", BASE64_STANDARD.encode(&bytes)),
                pairs.join(":"),
                format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(sha256(&bytes))),
            ]
        });
    let forms = [der::to_pem("PUBLIC KEY", &key.info()), line, md5, sha256];
    object.with_all(PUBLIC_FORMS.into_iter().zip(forms).chain([("id", hash_id(&key.info()))]))
}

/// Adds the forms that earlier releases did not have, and keeps those that they did.
fn upgrade(old: &Value) -> Outcome {
    let kept = PRIVATE_FORMS.map(|name| (name, old.text(name)));
    let new = with_key(old, &private_key(old, "private_key_pem")?);
    Ok(new.with_all(kept.into_iter().filter(|(_, text)| !text.is_empty())))
}

fn read_public(_: &Run<'_>, config: &Value) -> Outcome {
    let name = READABLE_FORMS[usize::from(config.is_set("private_key_openssh"))];
    let key = match openssh::read_public(config.text(name)) {
        Some(key) => key,
        None => private_key(config, name)?.public,
    };
    Ok(with_public(config, &key).with("algorithm", key.algorithm().into()))
}
