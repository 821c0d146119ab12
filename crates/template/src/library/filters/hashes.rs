use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use uuid::Uuid;

use super::random::entropy;
use crate::crypt::{self, Scheme};
use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

const LONGEST_SALT: usize = 16;
const ANSIBLE_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("md5", "", digest::<Md5>),
    Builtin::new("sha1 checksum", "", digest::<Sha1>),
    Builtin::new("hash", "hashtype", |call| {
        match call.choice("hashtype", &["sha1", "md5", "sha224", "sha256", "sha384", "sha512"])? {
            "md5" => digest::<Md5>(call),
            "sha224" => digest::<Sha224>(call),
            "sha256" => digest::<Sha256>(call),
            "sha384" => digest::<Sha384>(call),
            "sha512" => digest::<Sha512>(call),
            _ => digest::<Sha1>(call),
        }
    }),
    Builtin::new("to_uuid", "namespace", |call| {
        let namespace = Uuid::parse_str(call.string("namespace")?.unwrap_or(ANSIBLE_NAMESPACE))
            .map_err(|_| Error::new("`namespace` is not a UUID"))?;
        let hash = Sha1::new().chain_update(namespace).chain_update(&*call.text()).finalize();
        ok(uuid::Builder::from_sha1_bytes(std::array::from_fn(|at| hash[at]))
            .into_uuid()
            .to_string())
    }),
    Builtin::new("password_hash", "hashtype salt salt_size rounds", password_hash),
];

fn digest<D: Digest>(call: &Call<'_>) -> Result<Value> {
    ok(hex::encode(D::digest(call.text().as_bytes())))
}

fn password_hash(call: &Call<'_>) -> Result<Value> {
    let is_long = call
        .choice("hashtype", &["sha512", "sha256", "sha512_crypt", "sha256_crypt"])?
        .starts_with("sha512");
    let salt = match call.given("salt") {
        Some(salt) => salt.to_string(),
        None => (entropy::<LONGEST_SALT>()?
            .iter()
            .take(call.size("salt_size")?.unwrap_or(LONGEST_SALT)))
        .map(|byte| crypt::digit(u32::from(*byte)))
        .collect(),
    };
    if salt.len() > LONGEST_SALT || !salt.bytes().all(|byte| crypt::DIGITS.contains(&byte)) {
        return Err(Error::new("a salt is at most 16 letters, digits, dots and slashes"));
    }
    let rounds = call.integer("rounds")?.unwrap_or(if is_long { 656_000 } else { 535_000 });
    let scheme = if is_long { Scheme::Sha512 } else { Scheme::Sha256 };
    let hash = crypt::make(scheme, call.str()?, &salt, rounds.try_into().unwrap_or(0));
    ok(hash.ok_or_else(|| Error::new("`rounds` must be from 1000 to 999999999"))?)
}
