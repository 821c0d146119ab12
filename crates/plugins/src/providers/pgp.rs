//! Checks a detached OpenPGP signature of version 4, as registries serve for their checksums.
//!
//! The registry hands out the key along with the signature, so who vouches for the key, and until
//! when, is not looked at. The arithmetic is ring's.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{self, digest};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};

const SIGNATURE: u8 = 2;
const PUBLIC_KEY: u8 = 6;
const PUBLIC_SUBKEY: u8 = 14;

const RSA: [u8; 2] = [1, 3];
const ECDSA: u8 = 19;
const EDDSA: u8 = 22;

const SHA1: u8 = 2;
const SHA256: u8 = 8;
const SHA384: u8 = 9;
const SHA512: u8 = 10;

/// The ID of the key in `armored_keys` that signed `document`, if one did.
pub(super) fn signer(document: &[u8], signature: &[u8], armored_keys: &str) -> Option<String> {
    let unwrapped = std::str::from_utf8(signature).ok().and_then(dearmor);
    let signatures: Vec<_> =
        packets(unwrapped.as_deref().unwrap_or(signature)).filter(|it| it.0 == SIGNATURE).collect();
    let (keys, mut primary) = (dearmor(armored_keys)?, None);
    for (tag, key) in packets(&keys).filter(|it| matches!(it.0, PUBLIC_KEY | PUBLIC_SUBKEY)) {
        primary = primary.filter(|_| tag == PUBLIC_SUBKEY).or(Some(key));
        if signatures.iter().any(|(_, signature)| verify(document, signature, key).is_some()) {
            return primary.map(key_id);
        }
    }
    None
}

fn key_id(key: &[u8]) -> String {
    let hashed = [&[0x99], &key.len().to_be_bytes()[size_of::<usize>() - 2..], key].concat();
    hex::encode_upper(&digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &hashed).as_ref()[12..])
}

fn dearmor(text: &str) -> Option<Vec<u8>> {
    let lines = text.split_once("-----BEGIN PGP")?.1.lines().skip(1).map(str::trim);
    let lines =
        lines.filter(|line| !line.contains(':')).take_while(|line| !line.starts_with(['=', '-']));
    BASE64_STANDARD.decode(lines.collect::<String>()).ok()
}

fn number(rest: &mut &[u8], width: usize) -> Option<usize> {
    Some(rest.split_off(..width)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

fn sized<'a>(rest: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = number(rest, width)?;
    rest.split_off(..length)
}

/// A number that follows its length in bits, with zeros in front up to `width` bytes.
fn big(rest: &mut &[u8], width: usize) -> Option<Vec<u8>> {
    let length = number(rest, 2)?.div_ceil(8);
    Some([&vec![0; width.saturating_sub(length)], rest.split_off(..length)?].concat())
}

fn packets(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let first = *rest.split_off_first()?;
        if first & 0x40 == 0 {
            let body = if first & 3 == 3 {
                std::mem::take(&mut rest)
            } else {
                sized(&mut rest, 1 << (first & 3))?
            };
            return Some((first >> 2 & 0xf, body));
        }
        let length = match number(&mut rest, 1)? {
            short @ ..192 => short,
            high @ 192..224 => ((high - 192) << 8) + number(&mut rest, 1)? + 192,
            255 => number(&mut rest, 4)?,
            _ => return None,
        };
        Some((first & 0x3f, rest.split_off(..length)?))
    })
}

fn verify(document: &[u8], packet: &[u8], key: &[u8]) -> Option<()> {
    let (&[4, kind @ (0 | 1), algorithm, hash], mut values) = packet.split_first_chunk()? else {
        return None;
    };
    let (&[4, _, _, _, _, key_algorithm], mut key) = key.split_first_chunk()? else { return None };
    let covered = &packet[..6 + sized(&mut values, 2)?.len()];
    let (_uncovered, _hint) = (sized(&mut values, 2)?, number(&mut values, 2)?);
    let as_text = (kind == 1)
        .then(|| String::from_utf8_lossy(document).replace("\r\n", "\n").replace('\n', "\r\n"));
    let length = u32::try_from(covered.len()).ok()?.to_be_bytes();
    let message =
        [as_text.as_ref().map_or(document, String::as_bytes), covered, &[4, 0xff], &length]
            .concat();

    if RSA.contains(&algorithm) && RSA.contains(&key_algorithm) {
        let parameters = match hash {
            SHA1 => &signature::RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY,
            SHA256 => &signature::RSA_PKCS1_2048_8192_SHA256,
            SHA384 => &signature::RSA_PKCS1_2048_8192_SHA384,
            SHA512 => &signature::RSA_PKCS1_2048_8192_SHA512,
            _ => return None,
        };
        let public = RsaPublicKeyComponents { n: big(&mut key, 0)?, e: big(&mut key, 0)? };
        return public.verify(parameters, &message, &big(&mut values, public.n.len())?).ok();
    }
    let (_curve, point) = (sized(&mut key, 1)?, big(&mut key, 0)?);
    let mut halves = |width| Some([big(&mut values, width)?, big(&mut values, width)?].concat());
    let verified = match (Some(algorithm).filter(|it| *it == key_algorithm)?, hash) {
        (ECDSA, SHA256) => UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_FIXED, point)
            .verify(&message, &halves(32)?),
        (ECDSA, SHA384) => UnparsedPublicKey::new(&signature::ECDSA_P384_SHA384_FIXED, point)
            .verify(&message, &halves(48)?),
        (EDDSA, SHA256 | SHA384 | SHA512) => {
            let hash =
                [&digest::SHA256, &digest::SHA384, &digest::SHA512][usize::from(hash - SHA256)];
            UnparsedPublicKey::new(&signature::ED25519, point.get(1..)?)
                .verify(digest(hash, &message).as_ref(), &halves(32)?)
        }
        _ => return None,
    };
    verified.ok()
}
