//! Text files that are not in UTF-8.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use stead_module::{Args, Failure};

use crate::Result;

/// An encoding, by one of Python's names for it.
#[derive(Clone, Copy, Default)]
pub enum Charset {
    #[default]
    Utf8,
    /// ASCII or Latin-1: each byte is the character of that number.
    UpTo(u8),
    /// Little-endian, with a byte order mark unless the name gives the order.
    Wide {
        is_big_endian: bool,
        has_mark: bool,
    },
    Other(&'static Encoding),
}

impl Charset {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace('_', "-");
        let wide = |is_big_endian, has_mark| Self::Wide { is_big_endian, has_mark };
        Some(match name.replace('-', "").as_str() {
            "ascii" | "usascii" => Self::UpTo(0x7f),
            "latin1" | "iso88591" => Self::UpTo(0xff),
            "utf16" => wide(false, true),
            "utf16le" => wide(false, false),
            "utf16be" => wide(true, false),
            _ => match Encoding::for_label_no_replacement(name.as_bytes())? {
                encoding if encoding == UTF_8 => Self::Utf8,
                encoding => Self::Other(encoding),
            },
        })
    }

    pub fn from_arg(args: &Args, name: &str) -> Result<Self> {
        let unknown = |text| args.error(name, format!("the encoding `{text}` is not supported"));
        let given = args.str(name).filter(|text| !text.is_empty());
        let named = given.map(|text| Self::named(text).ok_or_else(|| unknown(text)));
        Ok(named.transpose()?.unwrap_or_default())
    }

    /// What is not valid becomes U+FFFD, which [`Charset::encode`] refuses for most encodings.
    pub fn to_utf8(self, bytes: &[u8]) -> Vec<u8> {
        let text = match self {
            Self::Utf8 => return bytes.to_vec(),
            Self::UpTo(_) => bytes.iter().copied().map(char::from).collect(),
            Self::Wide { has_mark: true, .. } => UTF_16LE.decode(bytes).0,
            Self::Wide { is_big_endian, .. } => {
                if is_big_endian { UTF_16BE } else { UTF_16LE }.decode_without_bom_handling(bytes).0
            }
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
        };
        text.into_owned().into()
    }

    pub fn encode(self, utf8: Vec<u8>) -> Result<Vec<u8>> {
        let text = String::from_utf8_lossy(&utf8);
        let bytes = match self {
            Self::Utf8 => return Ok(utf8),
            Self::UpTo(last) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect()
            }
            Self::Wide { is_big_endian, has_mark } => {
                let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(units.flat_map(bytes).collect())
            }
            Self::Other(encoding) => {
                let (bytes, _, is_lossy) = encoding.encode(&text);
                (!is_lossy).then(|| bytes.into_owned())
            }
        };
        bytes.ok_or_else(|| Failure::new("the text has a character that its encoding lacks"))
    }
}
