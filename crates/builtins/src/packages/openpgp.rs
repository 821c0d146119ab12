//! As much of OpenPGP (RFC 9580) as it takes to tell public keys apart. Nothing is verified here:
//! that is for the package manager, when it uses a key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha1::{Digest, Sha1};
use sha2::Sha256;

const ARMOR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

const SIGNATURE: u8 = 2;
const PRIMARY_KEY: u8 = 6;
const SUBKEY: u8 = 14;

/// A primary key with all that belongs to it.
#[derive(Clone, Default)]
pub(super) struct Certificate {
    /// The primary key first.
    pub(super) keys: Vec<Key>,
    pub(super) bytes: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) fingerprint: String,
    pub(super) id: String,
    created: u32,
    /// When the newest signature on it by its owner was made, and the lifetime that this gives.
    terms: (u32, Option<u32>),
}

pub(super) fn is_armored(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(ARMOR)
}

/// The certificates of a keyring or of armored text. `None` if it is neither.
pub(super) fn certificates(bytes: &[u8]) -> Option<Vec<Certificate>> {
    let bytes =
        if is_armored(bytes) { dearmor(&String::from_utf8_lossy(bytes))? } else { bytes.to_vec() };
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

pub(super) fn armor(bytes: &[u8]) -> String {
    let text = STANDARD.encode(bytes);
    let lines = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect::<Vec<_>>();
    let checksum = bytes.iter().fold(0x00b7_04ce_u32, |crc, byte| {
        let shift = |crc: u32, _| (crc << 1) ^ if crc & 0x0080_0000 == 0 { 0 } else { 0x0186_4cfb };
        (0..8).fold(crc ^ (u32::from(*byte) << 16), shift)
    });
    let checksum = STANDARD.encode(&checksum.to_be_bytes()[1..]);
    format!("{ARMOR}\n\n{}\n={checksum}\n{}\n", lines.join("\n"), ARMOR.replace("BEGIN", "END"))
}

/// An id or a fingerprint as users write it, in the form that [`Key`] has.
pub(super) fn normal_id(text: &str) -> Option<String> {
    let id = text.trim().to_uppercase().replace(' ', "");
    let id = id.strip_prefix("0X").unwrap_or(&id);
    let is_id = (id.len() == 8 || id.len() >= 16) && id.chars().all(|c| c.is_ascii_hexdigit());
    is_id.then(|| id.to_owned())
}

fn dearmor(text: &str) -> Option<Vec<u8>> {
    let blocks = text.split(ARMOR).skip(1).map(|block| {
        let lines = block.split_once("-----END")?.0.lines().map(str::trim);
        let is_data =
            |line: &&str| !(line.contains(':') || line.starts_with('=') && line.len() == 5);
        STANDARD.decode(lines.filter(is_data).collect::<String>()).ok()
    });
    Some(blocks.collect::<Option<Vec<_>>>()?.concat())
}

fn number(rest: &mut &[u8], size: usize) -> Option<u32> {
    Some(rest.split_off(..size)?.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)))
}

/// Takes a length in the newer format, and that many bytes.
fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match number(rest, 1)? {
        short @ 0..192 => short,
        255 => number(rest, 4)?,
        high => ((high - 192) << 8) + number(rest, 1)? + 192,
    };
    rest.split_off(..usize::try_from(length).ok()?)
}

fn packet<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    match *rest.split_off_first()? {
        head @ 0xc0.. => Some((head & 0x3f, counted(rest)?)),
        head @ 0x80.. if head & 3 != 3 => {
            let length = number(rest, 1 << (head & 3))?;
            Some((head >> 2 & 0xf, rest.split_off(..usize::try_from(length).ok()?)?))
        }
        _ => None,
    }
}

impl Key {
    fn parse(body: &[u8]) -> Option<Self> {
        let length = u32::try_from(body.len()).ok()?.to_be_bytes();
        let (fingerprint, id) = match body.first()? {
            4 => {
                let hash = Sha1::digest([&[0x99], &length[2..], body].concat());
                (hex::encode_upper(hash), hex::encode_upper(&hash[12..]))
            }
            6 => {
                let hash = Sha256::digest([&[0x9b], &length[..], body].concat());
                (hex::encode_upper(hash), hex::encode_upper(&hash[..8]))
            }
            _ => return None,
        };
        Some(Self { fingerprint, id, created: number(&mut &body[1..], 4)?, terms: (0, None) })
    }

    /// `wanted` is from [`normal_id`].
    pub(super) fn is(&self, wanted: &str) -> bool {
        self.id.ends_with(wanted) || self.fingerprint.ends_with(wanted)
    }

    fn has_expired(&self, now: i64) -> bool {
        self.terms.1.is_some_and(|lifetime| i64::from(self.created) + i64::from(lifetime) <= now)
    }
}

impl Certificate {
    pub(super) fn has(&self, wanted: &str) -> bool {
        self.keys.iter().any(|key| key.is(wanted))
    }

    pub(super) fn valid_keys(&self, now: i64) -> impl Iterator<Item = &Key> {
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
            let length = number(&mut rest, if version == 4 { 2 } else { 4 })?;
            let mut area = rest.split_off(..usize::try_from(length).ok()?)?;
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
