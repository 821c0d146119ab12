//! Key pairs: making, reading, writing and signing. The arithmetic is the libraries'.

use ring::signature::{Ed25519KeyPair, KeyPair};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey};
use rsa::signature::Signer;
use stead_core::{Diagnostic, Result};

use crate::entropy;
use stead_der::{self as der, Item, NULL, OCTETS, TAGGED, bits, integer, item, oid, sequence};

pub(super) const RSA: &str = "1.2.840.113549.1.1.1";
pub(super) const EC: &str = "1.2.840.10045.2.1";
pub(super) const ED25519: &str = "1.3.101.112";

pub(super) struct Curve {
    pub(super) name: &'static str,
    /// OpenSSH has no P-224.
    pub(super) ssh_name: Option<&'static str>,
    oid: &'static str,
    bits: usize,
    signature_oid: &'static str,
    /// From the scalar to the uncompressed point.
    point: fn(&[u8]) -> Option<Vec<u8>>,
    /// From the scalar and a message to `r` and `s`, side by side.
    sign: fn(&[u8], &[u8]) -> Option<Vec<u8>>,
}

macro_rules! curve {
    ($library:ident, $bits:literal, $ssh_name:expr, $oid:literal, $hash:literal) => {
        Curve {
            name: concat!("P", $bits),
            ssh_name: $ssh_name,
            oid: $oid,
            bits: $bits,
            signature_oid: concat!("1.2.840.10045.4.3.", $hash),
            point: |scalar| {
                let key = $library::ecdsa::SigningKey::from_slice(scalar).ok()?;
                Some(key.verifying_key().to_sec1_point(false).as_bytes().to_vec())
            },
            sign: |scalar, message| {
                let key = $library::ecdsa::SigningKey::from_slice(scalar).ok()?;
                let signature: $library::ecdsa::Signature = key.try_sign(message).ok()?;
                Some(signature.to_bytes().to_vec())
            },
        }
    };
}

pub(super) static CURVES: [Curve; 4] = [
    // The library's hash for this curve is SHA-224, which Go cannot verify.
    Curve { sign: sign_p224, ..curve!(p224, 224, None, "1.3.132.0.33", 2) },
    curve!(p256, 256, Some("nistp256"), "1.2.840.10045.3.1.7", 2),
    curve!(p384, 384, Some("nistp384"), "1.3.132.0.34", 3),
    curve!(p521, 521, Some("nistp521"), "1.3.132.0.35", 4),
];

fn sign_p224(scalar: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    use rsa::signature::hazmat::PrehashSigner;

    let key = p224::ecdsa::SigningKey::from_slice(scalar).ok()?;
    let signature: p224::ecdsa::Signature =
        key.sign_prehash(&crate::hashes::sha256(message)).ok()?;
    Some(signature.to_bytes().to_vec())
}

pub(super) enum PublicKey {
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    Ec(&'static Curve, Vec<u8>),
    Ed25519(Vec<u8>),
}

pub(super) struct PrivateKey {
    pub(super) public: PublicKey,
    /// PKCS #1's structure, the curve's scalar, or the seed.
    pub(super) secret: Vec<u8>,
}

impl PublicKey {
    pub(super) fn algorithm(&self) -> &'static str {
        match self {
            Self::Rsa { .. } => "RSA",
            Self::Ec(..) => "ECDSA",
            Self::Ed25519(_) => "ED25519",
        }
    }

    fn identifier(&self) -> Vec<u8> {
        match self {
            Self::Rsa { .. } => sequence(&[&oid(RSA), &NULL]),
            Self::Ec(curve, _) => sequence(&[&oid(EC), &oid(curve.oid)]),
            Self::Ed25519(_) => sequence(&[&oid(ED25519)]),
        }
    }

    /// X.509's `SubjectPublicKeyInfo`.
    pub(super) fn info(&self) -> Vec<u8> {
        let key = match self {
            Self::Rsa { modulus, exponent } => sequence(&[&integer(modulus), &integer(exponent)]),
            Self::Ec(_, bytes) | Self::Ed25519(bytes) => bytes.clone(),
        };
        sequence(&[&self.identifier(), &bits(&key)])
    }
}

impl PrivateKey {
    pub(super) fn generate(algorithm: &str, rsa_bits: usize, curve: &str) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| {
            Diagnostic::error(format!("cannot make the key: {cause}"))
        };
        let made = match (algorithm, CURVES.iter().find(|it| it.name == curve)) {
            ("RSA", _) => {
                let key = rsa::PrivateKey::new(&mut getrandom::SysRng, rsa_bits);
                let encoded = key.map_err(|error| failed(&error))?.to_pkcs1_der();
                Self::from_pkcs1(encoded.map_err(|error| failed(&error))?.as_bytes())
            }
            ("ECDSA", Some(curve)) => loop {
                let mut scalar = entropy::bytes(curve.bits.div_ceil(8))?;
                scalar[0] >>= scalar.len() * 8 - curve.bits;
                // A scalar beyond the curve's order is drawn again.
                if let Some(key) = Self::from_scalar(curve, &scalar) {
                    break Some(key);
                }
            },
            ("ED25519", _) => Self::from_seed(&entropy::bytes(32)?),
            _ => None,
        };
        made.ok_or_else(|| failed(&"there is no such algorithm"))
    }

    pub(super) fn from_pem(text: &str) -> Option<Self> {
        let (label, bytes) = der::from_pem(text)?;
        match label {
            "RSA PRIVATE KEY" => Self::from_pkcs1(&bytes),
            "EC PRIVATE KEY" => Self::from_sec1(Item::read(&bytes)?, None),
            "PRIVATE KEY" => {
                let [_version, algorithm, key] = Item::read(&bytes)?.parts()?;
                match algorithm.inner()?.dotted().as_str() {
                    RSA => Self::from_pkcs1(key.content),
                    EC => Self::from_sec1(key.inner()?, algorithm.children().nth(1)),
                    ED25519 => Self::from_seed(key.inner()?.content),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn from_pkcs1(bytes: &[u8]) -> Option<Self> {
        let [_version, modulus, exponent, _, _, _, _, _, _] = Item::read(bytes)?.parts()?;
        let (modulus, exponent) = (modulus.content.to_vec(), exponent.content.to_vec());
        Some(Self { public: PublicKey::Rsa { modulus, exponent }, secret: bytes.to_vec() })
    }

    fn from_sec1(key: Item<'_>, curve: Option<Item<'_>>) -> Option<Self> {
        let named = curve.or_else(|| key.child(TAGGED)?.inner())?.dotted();
        Self::from_scalar(CURVES.iter().find(|it| it.oid == named)?, key.child(OCTETS)?.content)
    }

    fn from_scalar(curve: &'static Curve, scalar: &[u8]) -> Option<Self> {
        let scalar = der::trimmed(scalar);
        let secret = [&vec![0; curve.bits.div_ceil(8).checked_sub(scalar.len())?], scalar].concat();
        Some(Self { public: PublicKey::Ec(curve, (curve.point)(&secret)?), secret })
    }

    fn from_seed(seed: &[u8]) -> Option<Self> {
        let public = Ed25519KeyPair::from_seed_unchecked(seed).ok()?.public_key().as_ref().to_vec();
        Some(Self { public: PublicKey::Ed25519(public), secret: seed.to_vec() })
    }

    /// In the form that is the algorithm's own, if it has one.
    pub(super) fn pem(&self) -> String {
        match &self.public {
            PublicKey::Rsa { .. } => der::to_pem("RSA PRIVATE KEY", &self.secret),
            PublicKey::Ec(curve, point) => {
                der::to_pem("EC PRIVATE KEY", &self.sec1(&item(TAGGED, &oid(curve.oid)), point))
            }
            PublicKey::Ed25519(_) => self.pkcs8_pem(),
        }
    }

    fn sec1(&self, curve: &[u8], point: &[u8]) -> Vec<u8> {
        sequence(&[
            &integer(&[1]),
            &item(OCTETS, &self.secret),
            curve,
            &item(TAGGED + 1, &bits(point)),
        ])
    }

    pub(super) fn pkcs8_pem(&self) -> String {
        let key = match &self.public {
            PublicKey::Rsa { .. } => self.secret.clone(),
            PublicKey::Ec(_, point) => self.sec1(&[], point),
            PublicKey::Ed25519(_) => item(OCTETS, &self.secret),
        };
        let info = sequence(&[&integer(&[]), &self.public.identifier(), &item(OCTETS, &key)]);
        der::to_pem("PRIVATE KEY", &info)
    }

    pub(super) fn signature_algorithm(&self) -> Vec<u8> {
        match &self.public {
            PublicKey::Rsa { .. } => sequence(&[&oid("1.2.840.113549.1.1.11"), &NULL]),
            PublicKey::Ec(curve, _) => sequence(&[&oid(curve.signature_oid)]),
            PublicKey::Ed25519(_) => self.public.identifier(),
        }
    }

    /// `body` with its signature, as in a certificate or a request for one.
    pub(super) fn signed(&self, body: &[u8]) -> Option<Vec<u8>> {
        let signature = match &self.public {
            PublicKey::Rsa { .. } => {
                let key = rsa::PrivateKey::from_pkcs1_der(&self.secret).ok()?;
                key.pkcs1v15_sign::<rsa::sha2::Sha256>(body).ok()?
            }
            PublicKey::Ec(curve, _) => {
                let both = (curve.sign)(&self.secret, body)?;
                let (r, s) = both.split_at(both.len() / 2);
                sequence(&[&integer(r), &integer(s)])
            }
            PublicKey::Ed25519(_) => {
                Ed25519KeyPair::from_seed_unchecked(&self.secret).ok()?.sign(body).as_ref().to_vec()
            }
        };
        Some(sequence(&[body, &self.signature_algorithm(), &bits(&signature)]))
    }
}
