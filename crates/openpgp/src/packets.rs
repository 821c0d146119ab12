//! Packets and the numbers in them. Each function takes what it reads off the front of `rest`.

pub(crate) const SIGNATURE: u8 = 2;
pub(crate) const PRIMARY_KEY: u8 = 6;
pub(crate) const SUBKEY: u8 = 14;

pub(crate) fn number(rest: &mut &[u8], width: usize) -> Option<usize> {
    Some(rest.split_off(..width)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

/// A length of `width` bytes, and that many bytes.
pub(crate) fn sized<'a>(rest: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = number(rest, width)?;
    rest.split_off(..length)
}

/// A length in the newer format, and that many bytes.
pub(crate) fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match number(rest, 1)? {
        short @ ..192 => short,
        255 => number(rest, 4)?,
        high => ((high - 192) << 8) + number(rest, 1)? + 192,
    };
    rest.split_off(..length)
}

/// The tag and the body. Keys and signatures never come in parts.
pub(crate) fn packet<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    match *rest.split_off_first()? {
        0xc0.. if matches!(rest.first(), Some(224..=254)) => None,
        head @ 0xc0.. => Some((head & 0x3f, counted(rest)?)),
        head @ 0x80.. if head & 3 == 3 => Some((head >> 2 & 0xf, std::mem::take(rest))),
        head @ 0x80.. => Some((head >> 2 & 0xf, sized(rest, 1 << (head & 3))?)),
        _ => None,
    }
}
