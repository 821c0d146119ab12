use std::ops::RangeInclusive;

/// Private characters that stand for the bytes of a file which are not UTF-8.
const RAW_BYTES: RangeInclusive<char> = '\u{10ff00}'..='\u{10ffff}';

/// A file as plain text with `\n` line ends. An edit keeps what it does not touch: a byte order
/// mark, CRLF line ends, and bytes in another encoding.
pub struct Document {
    pub text: String,
    has_bom: bool,
    has_crlf: bool,
}

impl Document {
    pub fn decode(bytes: &[u8]) -> Self {
        let raw = |byte: &u8| char::from_u32(u32::from(*RAW_BYTES.start()) + u32::from(*byte));
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().chars() {
                if RAW_BYTES.contains(&c) {
                    text.extend(c.to_string().as_bytes().iter().filter_map(raw));
                } else {
                    text.push(c);
                }
            }
            text.extend(chunk.invalid().iter().filter_map(raw));
        }
        let has_bom = text.starts_with('\u{feff}');
        if has_bom {
            text.remove(0);
        }
        let line_ends = text.matches('\n').count();
        let has_crlf = line_ends > 0 && text.matches("\r\n").count() == line_ends;
        Self { text: if has_crlf { text.replace("\r\n", "\n") } else { text }, has_bom, has_crlf }
    }

    /// `text` in the form that this document had.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = Vec::from(if self.has_bom { "\u{feff}" } else { "" });
        for c in text.chars() {
            match c {
                '\n' if self.has_crlf => bytes.extend(b"\r\n"),
                _ if RAW_BYTES.contains(&c) => bytes.push(u32::from(c).to_le_bytes()[0]),
                _ => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn any_bytes_survive() {
        let pieces: [&[u8]; 8] = [
            b"a",
            b"\r",
            b"\n",
            b"\r\n",
            b"\xe9",
            b"\xef\xbb\xbf",
            "\u{10ff41}".as_bytes(),
            "é".as_bytes(),
        ];
        let config =
            Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        proptest!(config, |(chosen in prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..8))| {
            let bytes = chosen.concat();
            let document = Document::decode(&bytes);
            prop_assert_eq!(document.encode(&document.text), bytes);
        });
    }
}
