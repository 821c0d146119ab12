//! Keys in OpenSSH's forms.

use stead_der::ssh::{KeyFile, LABEL, MAGIC, strings, take};

use super::keys::{CURVES, PrivateKey, PublicKey};
use stead_der::{self as der, Item};

/// The key's type and its bytes, if OpenSSH has such keys.
pub(super) fn public(key: &PublicKey) -> Option<(String, Vec<u8>)> {
    let (kind, body) = match key {
        PublicKey::Rsa { modulus, exponent } => {
            ("ssh-rsa".to_owned(), strings(&[&der::signed(exponent), &der::signed(modulus)]))
        }
        PublicKey::Ec(curve, point) => {
            let name = curve.ssh_name?;
            (format!("ecdsa-sha2-{name}"), strings(&[name.as_bytes(), point]))
        }
        PublicKey::Ed25519(bytes) => ("ssh-ed25519".to_owned(), strings(&[bytes])),
    };
    let bytes = [strings(&[kind.as_bytes()]), body].concat();
    Some((kind, bytes))
}

/// With no passphrase and no comment.
pub(super) fn private(key: &PrivateKey) -> Option<String> {
    let (kind, public) = public(&key.public)?;
    let body = match &key.public {
        PublicKey::Rsa { .. } => {
            let parts = Item::read(&key.secret)?.parts::<9>()?;
            // n, e, d, the coefficient, p and q, by their places in PKCS #1.
            let numbers = [1, 2, 3, 8, 4, 5].map(|place| parts[place].content);
            [strings(&[kind.as_bytes()]), strings(&numbers)].concat()
        }
        PublicKey::Ec(..) => [public.clone(), strings(&[&der::signed(&key.secret)])].concat(),
        PublicKey::Ed25519(bytes) => {
            [public.clone(), strings(&[&[&key.secret[..], bytes].concat()])].concat()
        }
    };
    // Any number will do, twice: it tells a wrong passphrase, and there is none.
    let check = &crate::hashes::sha256(&public)[..4];
    let mut section = [check, check, &body, &strings(&[b""])].concat();
    section.extend((1..8u8).take(section.len().next_multiple_of(8) - section.len()));
    let header = strings(&[b"none", b"none", b""]);
    let file = [MAGIC, &header, &1u32.to_be_bytes(), &strings(&[&public, &section])].concat();
    Some(der::to_pem(LABEL, &file))
}

/// The public half of a private key's file.
pub(super) fn read_public(pem: &str) -> Option<PublicKey> {
    let (_, bytes) = der::from_pem(pem).filter(|(label, _)| *label == LABEL)?;
    let mut key = KeyFile::read(&bytes)?.public;
    let mut next = || take(&mut key).map(<[u8]>::to_vec);
    match &next()?[..] {
        b"ssh-rsa" => Some(PublicKey::Rsa { exponent: next()?, modulus: next()? }),
        b"ssh-ed25519" => Some(PublicKey::Ed25519(next()?)),
        _ => {
            let name = next()?;
            let curve = CURVES.iter().find(|it| it.ssh_name.map(str::as_bytes) == Some(&name))?;
            Some(PublicKey::Ec(curve, next()?))
        }
    }
}
