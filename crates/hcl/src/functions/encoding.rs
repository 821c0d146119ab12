//! Functions that turn values into text and back.

use std::fmt::Write as _;
use std::io::Read;

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::Encoding;

use super::arguments::Arguments;
use super::signature::{ANY, Function, Outcome, STRING, bad, function};
use super::{csv, yaml_decode, yaml_encode};
use crate::Value;

const MAX_UNPACKED: u64 = 1 << 28;

pub(super) const FUNCTIONS: &[Function] = &[
    function("base64decode", &[STRING], STRING, |args| utf8(from_base64(args)?)),
    function("base64encode", &[STRING], STRING, |args| {
        Ok(BASE64_STANDARD.encode(args.text(0)).into())
    }),
    function("base64gunzip", &[STRING], STRING, gunzip),
    function("base64gzip", &[STRING], STRING, gzip),
    function("csvdecode", &[STRING], ANY, csv::decode),
    function("jsondecode", &[STRING], ANY.nullable(), |args| {
        Ok(Value::from_plain_json(args.text(0))?)
    }),
    function("jsonencode", &[ANY.nullable()], STRING, |args| Ok(args[0].to_plain_json()?.into())),
    function("textdecodebase64", &[STRING, STRING], STRING, decode_text),
    function("textencodebase64", &[STRING, STRING], STRING, encode_text),
    function("urldecode", &[STRING], STRING, url_decode),
    function("urlencode", &[STRING], STRING, url_encode),
    function("yamldecode", &[STRING], ANY.nullable(), yaml_decode::decode),
    function("yamlencode", &[ANY.nullable()], STRING.nullable(), |args| {
        Ok(yaml_encode::encode(&args[0]).into())
    }),
];

/// The bytes that the first argument stands for.
pub(super) fn from_base64(args: &Arguments<'_>) -> Outcome<Vec<u8>> {
    let lenient = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    lenient
        .decode(args.text(0).replace(['\r', '\n'], ""))
        .map_err(|_| bad(0, "the text is not valid base64"))
}

pub(super) fn utf8(bytes: Vec<u8>) -> Outcome {
    String::from_utf8(bytes).map(Value::from).map_err(|_| bad(0, "the result is not UTF-8 text"))
}

fn gzip(args: &Arguments<'_>) -> Outcome {
    Ok(BASE64_STANDARD.encode(super::gzip::compress(args.text(0).as_bytes(), true)).into())
}

fn gunzip(args: &Arguments<'_>) -> Outcome {
    let (packed, mut bytes) = (from_base64(args)?, Vec::new());
    let mut decoder = flate2::read::MultiGzDecoder::new(&packed[..]).take(MAX_UNPACKED);
    decoder
        .read_to_end(&mut bytes)
        .map_err(|error| bad(0, format!("invalid gzip data: {error}")))?;
    if decoder.limit() == 0 {
        Err(bad(0, "the data unpacks to 256 MiB or more"))
    } else {
        utf8(bytes)
    }
}

enum Charset {
    Utf16 {
        big_endian: bool,
        with_mark: bool,
    },
    /// Each byte up to this one is the code point of the same number.
    Direct(u8),
    Other(&'static Encoding),
}

/// The web's names that `encoding_rs` knows are IANA's, but for the ones singled out here.
fn charset(args: &Arguments<'_>) -> Outcome<Charset> {
    Ok(match args.text(1).to_lowercase().as_str() {
        "utf-16" => Charset::Utf16 { big_endian: true, with_mark: true },
        "utf-16be" => Charset::Utf16 { big_endian: true, with_mark: false },
        "utf-16le" => Charset::Utf16 { big_endian: false, with_mark: false },
        "iso-8859-1" | "iso_8859-1" | "latin1" | "l1" => Charset::Direct(0xff),
        "us-ascii" => Charset::Direct(0x7f),
        name => {
            let known = Encoding::for_label_no_replacement(name.as_bytes())
                .filter(|known| known.output_encoding() == *known);
            Charset::Other(
                known.ok_or_else(|| bad(1, format!("the encoding {name:?} is not supported")))?,
            )
        }
    })
}

fn encode_text(args: &Arguments<'_>) -> Outcome {
    let text = args.text(0);
    let bytes = match charset(args)? {
        Charset::Utf16 { big_endian, with_mark } => {
            let units = (with_mark && !text.is_empty())
                .then_some(0xfeff)
                .into_iter()
                .chain(text.encode_utf16());
            Some(
                units
                    .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                    .collect(),
            )
        }
        Charset::Direct(last) => {
            text.chars().map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last)).collect()
        }
        Charset::Other(encoding) => {
            let (bytes, _, lossy) = encoding.encode(text);
            (!lossy).then(|| bytes.into_owned())
        }
    };
    Ok(BASE64_STANDARD
        .encode(bytes.ok_or_else(|| bad(0, "the encoding lacks a character of the text"))?)
        .into())
}

fn decode_text(args: &Arguments<'_>) -> Outcome {
    let bytes = from_base64(args)?;
    let text: String = match charset(args)? {
        Charset::Utf16 { with_mark: true, .. } => encoding_rs::UTF_16BE.decode(&bytes).0.into(),
        Charset::Utf16 { big_endian: true, .. } => {
            encoding_rs::UTF_16BE.decode_without_bom_handling(&bytes).0.into()
        }
        Charset::Utf16 { .. } => encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes).0.into(),
        Charset::Direct(last) => bytes
            .iter()
            .map(|byte| if *byte <= last { char::from(*byte) } else { char::REPLACEMENT_CHARACTER })
            .collect(),
        Charset::Other(encoding) => encoding.decode_without_bom_handling(&bytes).0.into(),
    };
    if text.contains(char::REPLACEMENT_CHARACTER) {
        Err(bad(0, "the bytes are not valid in this encoding"))
    } else {
        Ok(text.into())
    }
}

fn url_encode(args: &Arguments<'_>) -> Outcome {
    let mut text = String::new();
    for byte in args.text(0).bytes() {
        match byte {
            b' ' => text.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => text.push(byte.into()),
            _ => _ = write!(text, "%{byte:02X}"),
        }
    }
    Ok(text.into())
}

fn url_decode(args: &Arguments<'_>) -> Outcome {
    let text = args.text(0).replace('+', " ");
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let escaped = part.get(..2).and_then(|digits| hex::decode(digits).ok());
        bytes.extend(
            escaped.ok_or_else(|| bad(0, "`%` must be followed by two hexadecimal digits"))?,
        );
        bytes.extend(part[2..].bytes());
    }
    utf8(bytes)
}
