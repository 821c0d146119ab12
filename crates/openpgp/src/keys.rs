//! Public keys: their names, and when they expire. Nothing is verified here: that is for the
//! package manager, when it uses a key.

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use crate::armor::unarmored;
use crate::packets::{PRIMARY_KEY, SIGNATURE, SUBKEY, counted, number, packet, sized};

/// A primary key with all that belongs to it.
#[derive(Clone, Default)]
pub struct Certificate {
    /// The primary key first.
    pub keys: Vec<Key>,
    pub bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Key {
    pub fingerprint: String,
    pub id: String,
    created: usize,
    /// When the newest signature on it by its owner was made, and the lifetime that this gives.
    terms: (usize, Option<usize>),
}

/// The certificates of a keyring or of armored text. `None` if it is neither.
pub fn certificates(bytes: &[u8]) -> Option<Vec<Certificate>> {
    let bytes = unarmored(bytes)?;
    let mut found: Vec<Certificate> = Vec::new();
    let mut rest = &bytes[..];
    while !rest.is_empty() {
        let start = rest;
        let (tag, body) = packet(&mut rest)?;
        if tag == PRIMARY_KEY {
            found.push(Certificate::default());
        }
        let certificate = found.last_mut()?;
        certificate.bytes.extend(&start[..start.len() - rest.len()]);
        match tag {
            PRIMARY_KEY | SUBKEY => certificate.keys.push(Key::parse(body)?),
            SIGNATURE => drop(certificate.note_signature(body)),
            _ => {}
        }
    }
    Some(found)
}

/// An id or a fingerprint as users write it, in the form that [`Key`] has.
pub fn normal_id(text: &str) -> Option<String> {
    let id = text.trim().to_uppercase().replace(' ', "");
    let id = id.strip_prefix("0X").unwrap_or(&id);
    let is_id = (id.len() == 8 || id.len() >= 16) && id.chars().all(|c| c.is_ascii_hexdigit());
    is_id.then(|| id.to_owned())
}

impl Key {
    pub(crate) fn parse(body: &[u8]) -> Option<Self> {
        let length = u32::try_from(body.len()).ok()?.to_be_bytes();
        let (fingerprint, id) = match body.first()? {
            4 => {
                let hash =
                    digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&[0x99], &length[2..], body].concat());
                (hex::encode_upper(hash), hex::encode_upper(&hash.as_ref()[12..]))
            }
            6 => {
                let hash = digest(&SHA256, &[&[0x9b], &length[..], body].concat());
                (hex::encode_upper(hash), hex::encode_upper(&hash.as_ref()[..8]))
            }
            _ => return None,
        };
        Some(Self { fingerprint, id, created: number(&mut &body[1..], 4)?, terms: (0, None) })
    }

    /// `wanted` is from [`normal_id`].
    pub fn is(&self, wanted: &str) -> bool {
        self.id.ends_with(wanted) || self.fingerprint.ends_with(wanted)
    }

    fn has_expired(&self, now: i64) -> bool {
        let now = usize::try_from(now).unwrap_or_default();
        self.terms.1.is_some_and(|lifetime| self.created.saturating_add(lifetime) <= now)
    }
}

impl Certificate {
    pub fn has(&self, wanted: &str) -> bool {
        self.keys.iter().any(|key| key.is(wanted))
    }

    pub fn valid_keys(&self, now: i64) -> impl Iterator<Item = &Key> {
        let is_valid = self.keys.first().is_some_and(|primary| !primary.has_expired(now));
        self.keys.iter().filter(move |key| is_valid && !key.has_expired(now))
    }

    /// Takes the lifetime of the last key from a signature by which its owner binds it.
    fn note_signature(&mut self, body: &[u8]) -> Option<()> {
        let [version @ (4 | 6), 0x10..=0x13 | 0x18 | 0x1f, _, _, ref areas @ ..] = *body else {
            return None;
        };
        let (mut rest, mut made, mut lifetime, mut is_own) = (areas, 0, None, false);
        for _hashed_then_not in 0..2 {
            let mut area = sized(&mut rest, if version == 4 { 2 } else { 4 })?;
            while let Some((kind, mut value)) = counted(&mut area).and_then(<[u8]>::split_first) {
                match kind & 0x7f {
                    2 => made = number(&mut value, 4)?,
                    9 => lifetime = number(&mut value, 4).filter(|seconds| *seconds > 0),
                    16 => is_own |= self.keys.first()?.id == hex::encode_upper(value),
                    33 => {
                        is_own |=
                            self.keys.first()?.fingerprint == hex::encode_upper(value.get(1..)?);
                    }
                    _ => {}
                }
            }
        }
        let key = self.keys.last_mut().filter(|key| is_own && made >= key.terms.0)?;
        key.terms = (made, lifetime);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::armor;

    #[test]
    fn any_bytes_are_read_or_refused_and_survive_armor() {
        let config =
            Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        proptest!(config, |(tail in prop::collection::vec(any::<u8>(), 0..100))| {
            let length = u8::try_from(tail.len() + 4).unwrap();
            let key = [&[0xc6, 5, 4, 0, 0, 0, 1, 0xc2, length, 4, 0x13, 0, 0], &tail[..]].concat();
            prop_assert_eq!(&certificates(armor(&key).as_bytes()).unwrap()[0].bytes, &key);
            prop_assert!(certificates(&key[..key.len() - 1]).is_none());
            certificates(&tail);
        });
    }
}
