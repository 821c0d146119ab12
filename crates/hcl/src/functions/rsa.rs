//! `rsadecrypt`: RSA with the padding of PKCS #1 v1.5.
//!
//! It does not run in constant time. The key and the message are both the user's own, and no one
//! else can have messages decrypted or time that.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;
use stead_der::{Item, from_pem, ssh};

use super::arguments::Arguments;
use super::encoding::{from_base64, utf8};
use super::signature::{Outcome, bad};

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
    let (label, bytes) = from_pem(pem)?;
    let (modulus, exponent) = match label {
        "RSA PRIVATE KEY" => pkcs1(&bytes)?,
        "PRIVATE KEY" => pkcs1(Item::read(&bytes)?.children().nth(2)?.content)?,
        ssh::LABEL => openssh(&bytes)?,
        _ => return None,
    };
    Some((UBig::from_be_bytes(modulus), UBig::from_be_bytes(exponent)))
}

fn pkcs1(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let [_version, modulus, _public_exponent, exponent] = Item::read(bytes)?.parts()?;
    Some((modulus.content, exponent.content))
}

fn openssh(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let file = ssh::KeyFile::read(bytes).filter(|file| file.cipher == b"none")?;
    let mut rest = file.private.get(8..)?;
    let [kind, modulus, _public_exponent, exponent] = [(); 4].map(|()| ssh::take(&mut rest));
    modulus.zip(exponent).filter(|_| kind == Some(b"ssh-rsa"))
}
