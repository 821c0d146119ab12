//! As much of DER and PEM as keys and certificates need.

use base64::prelude::{BASE64_STANDARD, Engine};

pub(super) const BOOLEAN: u8 = 1;
pub(super) const INTEGER: u8 = 2;
pub(super) const OCTETS: u8 = 4;
pub(super) const OID: u8 = 6;
pub(super) const SEQUENCE: u8 = 0x30;
pub(super) const SET: u8 = 0x31;
/// Plus the number of a field that holds other items.
pub(super) const TAGGED: u8 = 0xa0;
pub(super) const NULL: [u8; 2] = [5, 0];
pub(super) const TRUE: [u8; 3] = [BOOLEAN, 1, 0xff];

pub(super) fn trimmed(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|byte| **byte == 0).count()..]
}

pub(super) fn item(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = content.len().to_be_bytes();
    let length = match u8::try_from(content.len()) {
        Ok(short @ ..0x80) => vec![short],
        _ => {
            [&[0x80 | u8::try_from(trimmed(&length).len()).unwrap_or(0)], trimmed(&length)].concat()
        }
    };
    [&[tag], &length[..], content].concat()
}

pub(super) fn sequence(items: &[&[u8]]) -> Vec<u8> {
    item(SEQUENCE, &items.concat())
}

/// A number that is not negative, with the zero in front that says so where it is needed.
pub(super) fn signed(number: &[u8]) -> Vec<u8> {
    let number = trimmed(number);
    let pad: &[u8] = if number.first().is_none_or(|first| *first >= 0x80) { &[0] } else { &[] };
    [pad, number].concat()
}

pub(super) fn integer(number: &[u8]) -> Vec<u8> {
    item(INTEGER, &signed(number))
}

pub(super) fn bits(bytes: &[u8]) -> Vec<u8> {
    item(3, &[&[0], bytes].concat())
}

/// `dotted` is one of our constants.
pub(super) fn oid(dotted: &str) -> Vec<u8> {
    let arcs: Vec<u64> = dotted.split('.').filter_map(|arc| arc.parse().ok()).collect();
    let mut content = Vec::new();
    for arc in [arcs[0] * 40 + arcs[1]].iter().chain(&arcs[2..]) {
        for place in (0..=arc.checked_ilog2().unwrap_or(0) / 7).rev() {
            content.push((arc >> (7 * place)).to_le_bytes()[0] & 0x7f | u8::from(place > 0) << 7);
        }
    }
    item(OID, &content)
}

#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) tag: u8,
    pub(super) content: &'a [u8],
    /// With the tag and the length.
    pub(super) whole: &'a [u8],
}

impl<'a> Item<'a> {
    /// The item that `bytes` start with.
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let ([tag, first], rest) = bytes.split_first_chunk()?;
        let (length, rest) = match usize::from(*first) {
            short @ ..=0x7f => (short, rest),
            long @ 0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(long - 0x80)?;
                (digits.iter().fold(0, |sum, digit| sum << 8 | usize::from(*digit)), rest)
            }
            _ => return None,
        };
        let content = rest.get(..length)?;
        Some(Self { tag: *tag, content, whole: &bytes[..bytes.len() - rest.len() + length] })
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = self.content;
        std::iter::from_fn(move || Self::read(rest).inspect(|it| rest = &rest[it.whole.len()..]))
    }

    /// The first `N` children.
    pub(super) fn parts<const N: usize>(self) -> Option<[Self; N]> {
        self.children().take(N).collect::<Vec<_>>().try_into().ok()
    }

    pub(super) fn child(self, tag: u8) -> Option<Self> {
        self.children().find(|child| child.tag == tag)
    }

    /// The item inside an octet string or a tagged field.
    pub(super) fn inner(self) -> Option<Self> {
        Self::read(self.content)
    }

    pub(super) fn bits(self) -> Option<&'a [u8]> {
        self.content.get(1..)
    }

    /// An object identifier as text.
    pub(super) fn dotted(self) -> String {
        let groups = self.content.split_inclusive(|byte| *byte < 0x80);
        let mut arcs =
            groups.map(|it| it.iter().fold(0u64, |arc, byte| arc << 7 | u64::from(byte & 0x7f)));
        let first = arcs.next().unwrap_or_default();
        let top = (first / 40).min(2);
        let all: Vec<_> =
            [top, first - top * 40].into_iter().chain(arcs).map(|it| it.to_string()).collect();
        all.join(".")
    }
}

pub(super) fn to_pem(label: &str, bytes: &[u8]) -> String {
    let lines: Vec<_> =
        bytes.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk) + "\n").collect();
    format!("-----BEGIN {label}-----\n{}-----END {label}-----\n", lines.concat())
}

/// The label and the bytes of the first block. `openssl ecparam` puts a needless one in front.
pub(super) fn from_pem(text: &str) -> Option<(&str, Vec<u8>)> {
    let mut blocks = text.split("-----BEGIN ").skip(1);
    let (label, rest) = blocks.find(|it| !it.starts_with("EC PARAMETERS"))?.split_once("-----")?;
    let encoded: String = rest.split_once("-----END")?.0.split_whitespace().collect();
    Some((label, BASE64_STANDARD.decode(encoded).ok()?))
}
