//! Bytes as labelled text.

use base64::prelude::{BASE64_STANDARD, Engine};

pub fn to_pem(label: &str, bytes: &[u8]) -> String {
    let lines: Vec<_> =
        bytes.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN {label}-----\n{}-----END {label}-----\n", lines.concat())
}

/// The label and the bytes of the first block. `openssl ecparam` puts a needless one in front.
pub fn from_pem(text: &str) -> Option<(&str, Vec<u8>)> {
    let mut blocks = text.split("-----BEGIN ").skip(1);
    let (label, rest) = blocks.find(|it| !it.starts_with("EC PARAMETERS"))?.split_once("-----")?;
    let encoded: String = rest.split_once("-----END")?.0.split_whitespace().collect();
    Some((label, BASE64_STANDARD.decode(encoded).ok()?))
}
