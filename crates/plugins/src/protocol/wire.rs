//! Protocol buffers, read and written by field number.
//!
//! Protocols 5 and 6 differ in a few numbers only, so one reader serves both.

const VARINT: u64 = 0;
const SIZED: u64 = 2;

#[derive(Default)]
pub(super) struct Request(pub(super) Vec<u8>);

impl Request {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value.to_le_bytes()[0] | 0x80);
            value >>= 7;
        }
        self.0.push(value.to_le_bytes()[0]);
        self
    }

    pub(super) fn number(self, field: u64, value: u64) -> Self {
        self.varint(field << 3 | VARINT).varint(value)
    }

    /// Also for text and for messages.
    pub(super) fn bytes(self, field: u64, value: impl AsRef<[u8]>) -> Self {
        let mut longer = self.varint(field << 3 | SIZED).varint(value.as_ref().len() as u64);
        longer.0.extend(value.as_ref());
        longer
    }
}

impl AsRef<[u8]> for Request {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A field that is missing reads as empty or zero, and reading ends where the bytes are damaged.
#[derive(Clone, Copy, Default)]
pub(super) struct Message<'a>(pub(super) &'a [u8]);

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| *byte < 0x80)? + 1;
    let digits = rest.split_off(..length)?;
    Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

impl<'a> Message<'a> {
    /// Each field's number, with its value as a number or as bytes.
    fn fields(self) -> impl Iterator<Item = (u64, u64, &'a [u8])> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let key = varint(&mut rest)?;
            let length = match key & 7 {
                VARINT => return Some((key >> 3, varint(&mut rest)?, &[][..])),
                SIZED => varint(&mut rest)?.try_into().ok()?,
                1 => 8,
                5 => 4,
                _ => return None,
            };
            Some((key >> 3, 0, rest.split_off(..length)?))
        })
    }

    pub(super) fn all(self, field: u64) -> impl Iterator<Item = Self> {
        self.fields().filter(move |it| it.0 == field).map(|it| Self(it.2))
    }

    pub(super) fn find(self, field: u64) -> Option<Self> {
        self.all(field).last()
    }

    pub(super) fn get(self, field: u64) -> Self {
        self.find(field).unwrap_or_default()
    }

    pub(super) fn text(self, field: u64) -> String {
        String::from_utf8_lossy(self.get(field).0).into_owned()
    }

    pub(super) fn number(self, field: u64) -> u64 {
        self.fields().filter(|it| it.0 == field).last().map_or(0, |it| it.1)
    }

    pub(super) fn is_on(self, field: u64) -> bool {
        self.number(field) != 0
    }

    /// The entries of a map from text.
    pub(super) fn entries(self, field: u64) -> impl Iterator<Item = (String, Self)> {
        self.all(field).map(|entry| (entry.text(1), entry.get(2)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_of_the_specification_are_written_and_read() {
        let request = Request::default().number(1, 150).bytes(2, "testing");
        assert_eq!(hex::encode(&request), "089601120774657374696e67");
        let message = Message(&request.0);
        assert_eq!((message.number(1), message.text(2).as_str()), (150, "testing"));
        assert!(Message(&request.0[..8]).find(2).is_none());
    }
}
