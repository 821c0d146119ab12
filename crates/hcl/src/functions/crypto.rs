//! Hashes, ciphers and unique ids.

use std::io::{BufRead, BufReader};

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::arguments::Arguments;
use super::files;
use super::signature::{Function, NUMBER, Outcome, STRING, bad, function};
use crate::{Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("base64sha256", &[STRING], STRING, |args| Ok(in_base64(Sha256::digest(args.text(0))))),
    function("base64sha512", &[STRING], STRING, |args| Ok(in_base64(Sha512::digest(args.text(0))))),
    function("bcrypt", &[STRING, NUMBER.optional()], STRING, bcrypt),
    function("filebase64sha256", &[STRING], STRING, |args| {
        hash_file::<Sha256>(args).map(in_base64)
    }),
    function("filebase64sha512", &[STRING], STRING, |args| {
        hash_file::<Sha512>(args).map(in_base64)
    }),
    function("filemd5", &[STRING], STRING, |args| hash_file::<Md5>(args).map(in_hex)),
    function("filesha1", &[STRING], STRING, |args| hash_file::<Sha1>(args).map(in_hex)),
    function("filesha256", &[STRING], STRING, |args| hash_file::<Sha256>(args).map(in_hex)),
    function("filesha512", &[STRING], STRING, |args| hash_file::<Sha512>(args).map(in_hex)),
    function("md5", &[STRING], STRING, |args| Ok(in_hex(Md5::digest(args.text(0))))),
    function("rsadecrypt", &[STRING, STRING], STRING, super::rsa::decrypt),
    function("sha1", &[STRING], STRING, |args| Ok(in_hex(Sha1::digest(args.text(0))))),
    function("sha256", &[STRING], STRING, |args| Ok(in_hex(Sha256::digest(args.text(0))))),
    function("sha512", &[STRING], STRING, |args| Ok(in_hex(Sha512::digest(args.text(0))))),
    function("uuid", &[], STRING, random_uuid),
    function("uuidv5", &[STRING, STRING], STRING, named_uuid),
];

fn in_hex(hash: impl AsRef<[u8]>) -> Value {
    hex::encode(hash).into()
}

fn in_base64(hash: impl AsRef<[u8]>) -> Value {
    BASE64_STANDARD.encode(hash).into()
}

/// Reads in pieces, since the file may be a disk image.
fn hash_file<D: Digest>(args: &Arguments<'_>) -> Outcome<Vec<u8>> {
    files::reading(args, |path| {
        let (mut file, mut hash) =
            (BufReader::with_capacity(1 << 16, std::fs::File::open(path)?), D::new());
        while let piece @ [_, ..] = file.fill_buf()? {
            let length = piece.len();
            hash.update(piece);
            file.consume(length);
        }
        Ok(hash.finalize().to_vec())
    })
}

fn random_uuid(args: &Arguments<'_>) -> Outcome {
    Ok(if args.context.planning {
        Value::unknown(Type::String)
    } else {
        Uuid::new_v4().to_string().into()
    })
}

fn named_uuid(args: &Arguments<'_>) -> Outcome {
    let namespace = match args.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other
            .parse()
            .map_err(|_| bad(0, "the namespace must be dns, url, oid, x500 or a UUID"))?,
    };
    let hash = Sha1::new().chain_update(namespace.as_bytes()).chain_update(args.text(1)).finalize();
    Ok(uuid::Builder::from_sha1_bytes(std::array::from_fn(|index| hash[index]))
        .into_uuid()
        .to_string()
        .into())
}

fn bcrypt(args: &Arguments<'_>) -> Outcome {
    if args.context.planning {
        return Ok(Value::unknown(Type::String));
    }
    if args.text(0).len() > 72 {
        return Err(bad(0, "the text must not be longer than 72 bytes"));
    }
    let cost = (args.values.len() > 1)
        .then(|| args.int(1))
        .transpose()?
        .filter(|cost| *cost >= 4)
        .unwrap_or(10);
    let mut salt = [0; 16];
    getrandom::fill(&mut salt).map_err(|error| bad(0, format!("cannot make a salt: {error}")))?;
    let hash = bcrypt::hash_with_salt(args.text(0), cost.try_into().unwrap_or(u32::MAX), salt);
    Ok(hash
        .map_err(|_| bad(1, "the cost must not be above 31"))?
        .format_for_version(bcrypt::Version::TwoA)
        .into())
}
