//! As much of DER as keys and certificates need.

pub const BOOLEAN: u8 = 1;
pub const INTEGER: u8 = 2;
pub const OCTETS: u8 = 4;
pub const OID: u8 = 6;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
/// Plus the number of a field that holds other items.
pub const TAGGED: u8 = 0xa0;
pub const NULL: [u8; 2] = [5, 0];
pub const TRUE: [u8; 3] = [BOOLEAN, 1, 0xff];

pub fn trimmed(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|byte| **byte == 0).count()..]
}

pub fn item(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = content.len().to_be_bytes();
    let length = match u8::try_from(content.len()) {
        Ok(short @ ..0x80) => vec![short],
        _ => {
            [&[0x80 | u8::try_from(trimmed(&length).len()).unwrap_or(0)], trimmed(&length)].concat()
        }
    };
    [&[tag], &length[..], content].concat()
}

pub fn sequence(items: &[&[u8]]) -> Vec<u8> {
    item(SEQUENCE, &items.concat())
}

/// A number that is not negative, with the zero in front that says so where it is needed.
pub fn signed(number: &[u8]) -> Vec<u8> {
    let number = trimmed(number);
    let pad: &[u8] = if number.first().is_none_or(|first| *first >= 0x80) { &[0] } else { &[] };
    [pad, number].concat()
}

pub fn integer(number: &[u8]) -> Vec<u8> {
    item(INTEGER, &signed(number))
}

pub fn bits(bytes: &[u8]) -> Vec<u8> {
    item(3, &[&[0], bytes].concat())
}

/// `dotted` is one of our constants.
pub fn oid(dotted: &str) -> Vec<u8> {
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
pub struct Item<'a> {
    pub tag: u8,
    pub content: &'a [u8],
    /// With the tag and the length.
    pub whole: &'a [u8],
}

impl<'a> Item<'a> {
    /// The item that `bytes` start with.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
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

    pub fn children(self) -> impl Iterator<Item = Self> {
        let mut rest = self.content;
        std::iter::from_fn(move || Self::read(rest).inspect(|it| rest = &rest[it.whole.len()..]))
    }

    /// The first `N` children.
    pub fn parts<const N: usize>(self) -> Option<[Self; N]> {
        self.children().take(N).collect::<Vec<_>>().try_into().ok()
    }

    pub fn child(self, tag: u8) -> Option<Self> {
        self.children().find(|child| child.tag == tag)
    }

    /// The item inside an octet string or a tagged field.
    pub fn inner(self) -> Option<Self> {
        Self::read(self.content)
    }

    pub fn bits(self) -> Option<&'a [u8]> {
        self.content.get(1..)
    }

    /// An object identifier as text.
    pub fn dotted(self) -> String {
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
