//! What is recorded beside an object's attributes. Upstream providers leave it alone as long as it
//! is a JSON object of base64 texts, each of which holds JSON.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value as Json};

const KEY: &str = "stead";

/// Null if there is no record.
pub(crate) fn read(private: &[u8]) -> Json {
    let all: Json = serde_json::from_slice(private).unwrap_or_default();
    let record = all[KEY].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    record.and_then(|record| serde_json::from_slice(&record).ok()).unwrap_or_default()
}

/// `private` with this record in it.
pub(crate) fn with(private: &[u8], record: &Json) -> Vec<u8> {
    let mut all: Map<String, Json> = serde_json::from_slice(private).unwrap_or_default();
    all.insert(KEY.to_owned(), BASE64_STANDARD.encode(record.to_string()).into());
    Json::Object(all).to_string().into_bytes()
}
