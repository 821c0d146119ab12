//! `rsadecrypt`: RSA with the padding of PKCS #1 v1.5.
//!
//! It does not run in constant time. The key and the message are both the user's own, and no one
//! else can have messages decrypted or time that.

use base64::prelude::{BASE64_STANDARD, Engine};
use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;

use super::encoding::{from_base64, utf8};
use super::signature::{Arguments, Outcome, bad};

pub(super) fn decrypt(args: &Arguments<'_>) -> Outcome {
    let ciphertext = UBig::from_be_bytes(&from_base64(args)?);
    let key = private_key(args.text(1)).filter(|(modulus, _)| *modulus > UBig::ONE);
    let (modulus, exponent) =
        key.ok_or_else(|| bad(1, "expected an RSA private key in PEM form, with no passphrase"))?;
    let length = modulus.to_be_bytes().len();
    let padded =
        ConstDivisor::new(modulus).reduce(ciphertext).pow(&exponent).residue().to_be_bytes();
    // The block is 0, 2, eight or more bytes that are not 0, 0, and the message.
    let end = padded
        .iter()
        .position(|byte| *byte == 0)
        .filter(|end| *end > 8 && padded[0] == 2 && padded.len() + 1 == length);
    let end = end.ok_or_else(|| bad(0, "the text was not encrypted for this key"))?;
    utf8(padded[end + 1..].to_vec())
}

/// The modulus and the private exponent.
fn private_key(pem: &str) -> Option<(UBig, UBig)> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let bytes = BASE64_STANDARD
        .decode(rest.split_once("-----END")?.0.split_whitespace().collect::<String>())
        .ok()?;
    let (modulus, exponent) = match label {
        "RSA PRIVATE KEY" => pkcs1(&bytes)?,
        "PRIVATE KEY" => pkcs1(der_items(der_items(&bytes).next()?).nth(2)?)?,
        "OPENSSH PRIVATE KEY" => openssh(&bytes)?,
        _ => return None,
    };
    Some((UBig::from_be_bytes(modulus), UBig::from_be_bytes(exponent)))
}

fn pkcs1(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut numbers = der_items(der_items(bytes).next()?);
    numbers.nth(1).zip(numbers.nth(1))
}

fn openssh(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut rest = bytes.strip_prefix(b"openssh-key-v1\0")?;
    let [cipher, _derivation, _options] = ssh_strings(&mut rest)?;
    let [_public, private] = ssh_strings(&mut rest.get(4..)?)?;
    let [kind, modulus, _public_exponent, exponent] = ssh_strings(&mut private.get(8..)?)?;
    (cipher == b"none" && kind == b"ssh-rsa").then_some((modulus, exponent))
}

fn ssh_strings<'a, const N: usize>(rest: &mut &'a [u8]) -> Option<[&'a [u8]; N]> {
    let strings: Option<Vec<_>> = (0..N).map(|_| sized(rest, 4)).collect();
    strings?.try_into().ok()
}

/// The contents of each DER item in `rest`.
fn der_items(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest.split_off_first()?;
        let width = if *rest.first()? < 0x80 { 1 } else { *rest.split_off_first()? - 0x80 };
        sized(&mut rest, width.into())
    })
}

/// Takes a length of `width` bytes, then that many bytes.
fn sized<'a>(rest: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = usize::try_from(UBig::from_be_bytes(rest.split_off(..width)?)).ok()?;
    rest.split_off(..length)
}
