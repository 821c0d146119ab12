use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Diagnostic, Result};

/// A file that the user wrote, as text without a byte order mark. Line ends are as saved.
pub struct Source {
    path: PathBuf,
    text: String,
    is_secret: bool,
}

impl Source {
    /// `path` is what messages call the text; it need not exist.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Self::make(path.into(), text.into(), false)
    }

    /// Text that no message may quote, such as that of a decrypted file.
    pub fn secret(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Self::make(path.into(), text.into(), true)
    }

    fn make(path: PathBuf, mut text: String, is_secret: bool) -> Arc<Self> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Arc::new(Self { path, text, is_secret })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>> {
        Self::decode(path, crate::fs::read(path)?)
    }

    /// Takes UTF-8, and the UTF-16 with a byte order mark that PowerShell's `>` writes.
    pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<Arc<Self>> {
        let text = match bytes.as_slice() {
            [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
            _ => String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|byte| *byte == b'\n').count();
                format!("line {line} is not UTF-8")
            }),
        };
        text.map(|text| Self::new(path, text)).map_err(|cause| {
            Diagnostic::error(format!("cannot read {}: {cause}", path.display()))
                .hint("save the file with the encoding UTF-8")
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_secret(&self) -> bool {
        self.is_secret
    }

    /// The place of the bytes in `range`, moved to lie within the text and between characters.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        let end = self.text.ceil_char_boundary(range.end.max(start));
        Span { source: Arc::clone(self), start, end }
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .ok()
        .filter(|_| odd_byte.is_empty())
        .ok_or_else(|| "it starts as UTF-16 but does not go on so".to_owned())
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// A place in a user's file. Displays as `path:line:column`.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: usize,
    end: usize,
}

impl Span {
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Byte offsets into the source's text.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// From the start of this span to the end of `last`, which lies in the same file.
    pub fn to(&self, last: &Span) -> Span {
        self.source.span(self.start..last.end)
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.source.text[..self.start].matches('\n').count() + 1
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        self.source.text[..self.start].chars().rev().take_while(|c| *c != '\n').count() + 1
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.source.path == other.source.path
    }
}

impl Eq for Span {}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.path.display(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Result<String> {
        Source::decode(Path::new("a.tf"), bytes.to_vec()).map(|source| source.text().to_owned())
    }

    #[test]
    fn byte_order_marks_select_the_encoding() {
        assert_eq!(decode(b"\xef\xbb\xbfa").unwrap(), "a");
        assert_eq!(decode(b"\xff\xfea\0\x2d\x4e").unwrap(), "a中");
        assert_eq!(decode(b"\xfe\xff\0a").unwrap(), "a");
        assert!(decode(b"\xff\xfea").is_err());
    }

    #[test]
    fn another_encoding_is_named_by_line() {
        let error = decode(b"a\n# caf\xe9\n").unwrap_err();
        assert_eq!(error.summary(), "cannot read a.tf: line 2 is not UTF-8");
    }

    #[test]
    fn spans_count_characters_and_stay_inside_the_text() {
        let source = Source::new("a.tf", "x\r\n名前 = 1");
        assert_eq!(source.span(10..11).to_string(), "a.tf:2:4");
        assert_eq!(source.span(4..5).text(), "名");
        assert_eq!(source.span(99..120).text(), "");
    }
}
