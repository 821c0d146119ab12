use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use uuid::Uuid;

use super::random::entropy;
use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

const CRYPT_DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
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
        .map(|byte| crypt_digit(u32::from(*byte)))
        .collect(),
    };
    if salt.len() > LONGEST_SALT || !salt.bytes().all(|byte| CRYPT_DIGITS.contains(&byte)) {
        return Err(Error::new("a salt is at most 16 letters, digits, dots and slashes"));
    }
    let rounds = call.integer("rounds")?.unwrap_or(if is_long { 656_000 } else { 535_000 });
    let params = u32::try_from(rounds).ok().and_then(|rounds| sha_crypt::Params::new(rounds).ok());
    let params = params.ok_or_else(|| Error::new("`rounds` must be from 1000 to 999999999"))?;
    let password = call.str()?.as_bytes();
    let (id, hash) = if is_long {
        (6, crypt_text(&sha_crypt::sha512_crypt(password, salt.as_bytes(), params), 1))
    } else {
        (5, crypt_text(&sha_crypt::sha256_crypt(password, salt.as_bytes(), params), 2))
    };
    let rounds = if rounds == 5000 { String::new() } else { format!("rounds={rounds}$") };
    ok(format!("${id}${rounds}{salt}${hash}"))
}

/// crypt(3) writes a byte from each third of the hash at a time, and turns their order by `turn`
/// places for each group.
fn crypt_text(hash: &[u8], turn: usize) -> String {
    let third = hash.len() / 3;
    let mut groups: Vec<Vec<u8>> = (0..third)
        .map(|group| (0..3).map(|at| hash[group + third * ((at + group * turn) % 3)]).collect())
        .collect();
    groups.push(hash[third * 3..].iter().rev().copied().collect());
    let digits = |bytes: &Vec<u8>| {
        let bits = bytes.iter().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        (0..=bytes.len()).map(move |at| crypt_digit(bits >> (6 * at)))
    };
    groups.iter().flat_map(digits).collect()
}

fn crypt_digit(bits: u32) -> char {
    CRYPT_DIGITS[bits as usize % 64].into()
}
