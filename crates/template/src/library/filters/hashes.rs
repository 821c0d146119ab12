use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use uuid::Uuid;

use crate::crypt::{Recipe, Scheme};
use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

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
    Builtin::new("password_hash", "hashtype salt salt_size rounds ident", password_hash),
];

fn digest<D: Digest>(call: &Call<'_>) -> Result<Value> {
    ok(hex::encode(D::digest(call.text().as_bytes())))
}

fn password_hash(call: &Call<'_>) -> Result<Value> {
    let recipe = Recipe {
        scheme: Scheme::named(call.string("hashtype")?.unwrap_or("sha512"))?,
        salt: call.given("salt").map(Value::to_string).filter(|salt| !salt.is_empty()),
        salt_size: call.size("salt_size")?,
        rounds: call.integer("rounds")?.map(|rounds| rounds.try_into().unwrap_or(u32::MAX)),
        ident: call.string("ident")?.map(String::from),
    };
    ok(recipe.hash(call.str()?)?)
}
