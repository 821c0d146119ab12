//! Checks a detached OpenPGP signature of version 4, as registries serve for their checksums.
//! Who vouches for the key, and until when, is not looked at. The arithmetic is ring's.

use ring::digest::{self, digest};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};

use crate::Key;
use crate::armor::unarmored;
use crate::packets::{PRIMARY_KEY, SIGNATURE, SUBKEY, number, packet, sized};

const RSA: [u8; 2] = [1, 3];
const ECDSA: u8 = 19;
const EDDSA: u8 = 22;

const SHA1: u8 = 2;
const SHA256: u8 = 8;
const SHA384: u8 = 9;
const SHA512: u8 = 10;

/// The ID of the primary key in `armored_keys` that signed `document`, itself or by a subkey.
pub fn signer(document: &[u8], signature: &[u8], armored_keys: &str) -> Option<String> {
    let (signature, keys) = (unarmored(signature)?, unarmored(armored_keys.as_bytes())?);
    let signatures: Vec<_> = packets(&signature).filter(|it| it.0 == SIGNATURE).collect();
    let mut primary = None;
    for (tag, key) in packets(&keys).filter(|it| matches!(it.0, PRIMARY_KEY | SUBKEY)) {
        primary = primary.filter(|_| tag == SUBKEY).or(Some(key));
        if signatures.iter().any(|(_, signature)| verify(document, signature, key).is_some()) {
            return Some(Key::parse(primary?)?.id);
        }
    }
    None
}

fn packets(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || packet(&mut rest))
}

/// A number that follows its length in bits, with zeros in front up to `width` bytes.
fn big(rest: &mut &[u8], width: usize) -> Option<Vec<u8>> {
    let length = number(rest, 2)?.div_ceil(8);
    Some([&vec![0; width.saturating_sub(length)], rest.split_off(..length)?].concat())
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
