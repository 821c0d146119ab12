//! OpenTofu's encryption: AES-GCM with a key from PBKDF2, in an envelope of JSON.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::pbkdf2;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use stead_core::{Diagnostic, Result, lock};

const VERSION: &str = "v0";

/// How each key provider derived its key, as JSON in base64.
type Meta = BTreeMap<String, String>;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Envelope {
    /// Servers of the http backend read these two.
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    meta: Meta,
    encrypted_data: String,
    encryption_version: String,
}

/// The method that writes, and then those that may only read. With none, nothing is encrypted.
#[derive(Clone, Default)]
pub struct Cipher(pub Vec<Method>);

#[derive(Clone)]
pub enum Method {
    Unencrypted,
    AesGcm { keys: Arc<Pbkdf2>, aad: Vec<u8> },
}

pub struct Opened {
    pub plain: Vec<u8>,
    /// A fallback read it, so it is due to be written again.
    pub is_outdated: bool,
}

impl Cipher {
    pub fn encrypts(&self) -> bool {
        matches!(self.0.first(), Some(Method::AesGcm { .. }))
    }

    /// `label` is the lineage and serial of a state, which stay readable.
    pub fn seal(&self, mut plain: Vec<u8>, label: Option<(&str, u64)>) -> Result<Vec<u8>> {
        let Some(Method::AesGcm { keys, aad }) = self.0.first() else { return Ok(plain) };
        let failed = || Diagnostic::error("cannot encrypt with this key");
        let ((meta, key), nonce) = (keys.for_writing()?, random(NONCE_LEN)?);
        let once = Nonce::try_assume_unique_for_key(&nonce).map_err(|_| failed())?;
        let key = aes(&key).ok_or_else(failed)?;
        key.seal_in_place_append_tag(once, Aad::from(aad), &mut plain).map_err(|_| failed())?;
        let envelope = Envelope {
            serial: label.map(|it| it.1),
            lineage: label.map(|it| it.0.to_owned()),
            meta,
            encrypted_data: BASE64_STANDARD.encode([nonce, plain].concat()),
            encryption_version: VERSION.to_owned(),
        };
        serde_json::to_vec(&envelope).map_err(|_| failed())
    }

    /// An error's summary starts with "it".
    pub fn open(&self, bytes: Vec<u8>) -> Result<Opened> {
        let Some(envelope) = envelope(&bytes) else {
            let is_allowed = self.0.iter().any(|it| matches!(it, Method::Unencrypted));
            if self.encrypts() && !is_allowed && !bytes.is_empty() {
                return Err(Diagnostic::error("it is not encrypted, though the files say it must be")
                    .hint("to encrypt it, name a method of type `unencrypted` in `fallback` for one apply"));
            }
            return Ok(Opened { is_outdated: self.encrypts() && !bytes.is_empty(), plain: bytes });
        };
        if envelope.encryption_version != VERSION {
            return Err(Diagnostic::error("it is encrypted in a newer way"));
        }
        let sealed = BASE64_STANDARD.decode(&envelope.encrypted_data).unwrap_or_default();
        for (position, method) in self.0.iter().enumerate() {
            if let Some(plain) = method.decrypt(&envelope.meta, &sealed) {
                return Ok(Opened { plain, is_outdated: position > 0 });
            }
        }
        let used: Vec<String> =
            envelope.meta.keys().map(|it| it.escape_default().to_string()).collect();
        let used = format!("It was encrypted with {}.", used.join(" and "));
        Err(if self.0.iter().all(|it| matches!(it, Method::Unencrypted)) {
            Diagnostic::error("it is encrypted, and no key is configured for it")
                .hint(format!("{used} Add the `encryption` block or set TF_ENCRYPTION"))
        } else {
            Diagnostic::error("it cannot be decrypted: the key is wrong, or it is damaged")
                .hint(format!("{used} Check the passphrase, and that the name has not changed"))
        })
    }
}

fn envelope(bytes: &[u8]) -> Option<Envelope> {
    memchr::memmem::rfind(bytes, b"\"encryption_version\"")?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice::<Envelope>(json).ok().filter(|it| !it.encryption_version.is_empty())
}

impl Method {
    fn decrypt(&self, meta: &Meta, sealed: &[u8]) -> Option<Vec<u8>> {
        let Self::AesGcm { keys, aad } = self else { return None };
        let (nonce, data) = sealed.split_first_chunk()?;
        let (key, mut data) = (aes(&keys.for_reading(meta)?.1)?, data.to_vec());
        let plain =
            key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(aad), &mut data);
        let length = plain.ok()?.len();
        data.truncate(length);
        Some(data)
    }
}

fn aes(key: &[u8]) -> Option<LessSafeKey> {
    let algorithm = if key.len() == 16 { &AES_128_GCM } else { &AES_256_GCM };
    UnboundKey::new(algorithm, key).ok().map(LessSafeKey::new)
}

fn random(length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| Diagnostic::error("there are no random numbers"))?;
    Ok(bytes)
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Hash {
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub struct Derivation {
    pub iterations: NonZeroU32,
    pub hash_function: Hash,
    pub key_length: u16,
}

#[derive(Deserialize, Serialize)]
struct Salted {
    salt: String,
    #[serde(flatten)]
    derivation: Derivation,
}

pub enum Secret {
    Passphrase(String),
    /// The key of another provider.
    Chain(Arc<Pbkdf2>),
}

/// A key, and what it takes to derive it again.
type Derived = (Meta, Vec<u8>);

/// A key provider. A derivation is slow by design, so none is done twice, and what is written
/// keeps the salt of what was read. Each write has a random nonce of its own.
pub struct Pbkdf2 {
    /// In the envelope's `meta`.
    name: String,
    secret: Secret,
    derivation: Derivation,
    salt_length: u16,
    known: Mutex<Vec<Derived>>,
}

impl Pbkdf2 {
    pub fn new(name: String, secret: Secret, derivation: Derivation, salt_length: u16) -> Self {
        Self { name, secret, derivation, salt_length, known: Mutex::default() }
    }

    pub fn key_length(&self) -> u16 {
        self.derivation.key_length
    }

    /// This provider, and those that it is chained to.
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| match &it.secret {
            Secret::Chain(earlier) => Some(&**earlier),
            Secret::Passphrase(_) => None,
        })
    }

    fn stored(&self, meta: &Meta) -> Option<(Vec<u8>, Derivation)> {
        let json = BASE64_STANDARD.decode(meta.get(&self.name)?).ok()?;
        let Salted { salt, derivation } = serde_json::from_slice(&json).ok()?;
        Some((BASE64_STANDARD.decode(salt).ok()?, derivation))
    }

    fn for_reading(&self, meta: &Meta) -> Option<Derived> {
        let own = self.chain().map(|it| Some((it.name.clone(), meta.get(&it.name)?.clone())));
        let (own, mut known) = (own.collect::<Option<Meta>>()?, lock(&self.known));
        if let Some(derived) = known.iter().find(|derived| derived.0 == own) {
            return Some(derived.clone());
        }
        let secret = match &self.secret {
            Secret::Passphrase(text) => text.clone().into_bytes(),
            Secret::Chain(earlier) => earlier.for_reading(meta)?.1,
        };
        let (salt, Derivation { iterations, hash_function, key_length }) = self.stored(meta)?;
        let algorithm = match hash_function {
            Hash::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            Hash::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut key = vec![0; key_length.into()];
        pbkdf2::derive(algorithm, iterations, &salt, &secret, &mut key);
        known.push((own, key));
        known.last().cloned()
    }

    fn for_writing(&self) -> Result<Derived> {
        let is_as_configured = |provider: &Self, meta: &Meta| {
            let stored = provider.stored(meta).map(|(salt, derivation)| (salt.len(), derivation));
            stored == Some((provider.salt_length.into(), provider.derivation))
        };
        let is_current =
            |derived: &&Derived| self.chain().all(|it| is_as_configured(it, &derived.0));
        if let Some(derived) = lock(&self.known).iter().find(is_current) {
            return Ok(derived.clone());
        }
        let mut meta = Meta::new();
        for Self { name, derivation, salt_length, .. } in self.chain() {
            let salt = BASE64_STANDARD.encode(random((*salt_length).into())?);
            let json = serde_json::to_vec(&Salted { salt, derivation: *derivation });
            meta.insert(name.clone(), BASE64_STANDARD.encode(json.unwrap_or_default()));
        }
        self.for_reading(&meta).ok_or_else(|| Diagnostic::error("cannot derive the key"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn method(name: &str, passphrase: &str) -> Method {
        let derivation =
            Derivation { iterations: NonZeroU32::MIN, hash_function: Hash::Sha512, key_length: 32 };
        let keys = Pbkdf2::new(name.into(), Secret::Passphrase(passphrase.into()), derivation, 32);
        Method::AesGcm { keys: Arc::new(keys), aad: Vec::new() }
    }

    #[test]
    fn only_a_named_method_opens_and_a_fallback_asks_for_a_rewrite() {
        let sealed = Cipher(vec![method("old", "a")]).seal(b"{}".to_vec(), None).unwrap();
        let open = |methods, bytes: &[u8]| {
            Cipher(methods).open(bytes.to_vec()).map(|it| (it.plain, it.is_outdated)).ok()
        };
        let (current, outdated) = (Some((b"{}".to_vec(), false)), Some((b"{}".to_vec(), true)));
        assert_eq!(open(vec![method("old", "a")], &sealed), current);
        assert_eq!(open(vec![method("new", "b"), method("old", "a")], &sealed), outdated);
        assert_eq!(open(vec![Method::Unencrypted, method("old", "a")], &sealed), outdated);
        assert_eq!(open(vec![method("new", "b"), Method::Unencrypted], b"{}"), outdated);
        for methods in [vec![], vec![method("old", "b")], vec![method("new", "a")]] {
            assert_eq!(open(methods, &sealed), None);
        }
        assert_eq!(open(vec![method("new", "b")], b"{}"), None);
    }

    #[test]
    fn a_damaged_envelope_never_opens_to_something_else() {
        let cipher = Cipher(vec![method("key", "a")]);
        let sealed = cipher.seal(b"secret".to_vec(), Some(("lineage", 1))).unwrap();
        assert_ne!(sealed, cipher.seal(b"secret".to_vec(), Some(("lineage", 1))).unwrap());
        for position in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[position] ^= 1;
            assert!(cipher.open(damaged).ok().is_none_or(|opened| opened.plain == b"secret"));
        }
    }
}
