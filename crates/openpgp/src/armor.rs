//! OpenPGP data as text.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const ARMOR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const ANY_ARMOR: &str = "-----BEGIN PGP ";

pub fn is_armored(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(ARMOR)
}

/// Public keys as text.
pub fn armor(bytes: &[u8]) -> String {
    let text = STANDARD.encode(bytes);
    let lines = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect::<Vec<_>>();
    let checksum = bytes.iter().fold(0x00b7_04ce_u32, |crc, byte| {
        let shift = |crc: u32, _| (crc << 1) ^ if crc & 0x0080_0000 == 0 { 0 } else { 0x0186_4cfb };
        (0..8).fold(crc ^ (u32::from(*byte) << 16), shift)
    });
    let checksum = STANDARD.encode(&checksum.to_be_bytes()[1..]);
    format!("{ARMOR}\n\n{}\n={checksum}\n{}\n", lines.join("\n"), ARMOR.replace("BEGIN", "END"))
}

/// The data of all the blocks in a text, or `bytes` if it holds none.
pub(crate) fn unarmored(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let text = String::from_utf8_lossy(bytes);
    if !text.contains(ANY_ARMOR) {
        return Some(bytes.into());
    }
    let blocks = text.split(ANY_ARMOR).skip(1).map(|block| {
        let lines = block.split_once("-----END")?.0.lines().skip(1).map(str::trim);
        let is_data =
            |line: &&str| !(line.contains(':') || line.starts_with('=') && line.len() == 5);
        STANDARD.decode(lines.filter(is_data).collect::<String>()).ok()
    });
    Some(blocks.collect::<Option<Vec<_>>>()?.concat().into())
}
