//! A JSON reader that keeps what `serde_json` drops: places, repeated keys and every digit.

use std::borrow::Cow;
use std::ops::Range;

use crate::MAX_DEPTH;

pub(crate) struct Json<'a> {
    pub(crate) data: Data<'a>,
    pub(crate) range: Range<usize>,
}

pub(crate) enum Data<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    Object(Vec<Member<'a>>),
}

pub(crate) struct Member<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) name_range: Range<usize>,
    pub(crate) value: Json<'a>,
}

pub(crate) struct SyntaxError {
    pub(crate) message: &'static str,
    pub(crate) at: usize,
}

type Result<T> = std::result::Result<T, SyntaxError>;

pub(crate) fn parse(text: &str) -> Result<Json<'_>> {
    let mut reader = Reader { text, at: 0 };
    let json = reader.value(0)?;
    match reader.peek() {
        Some(_) => Err(reader.error("there is more text after the value")),
        None => Ok(json),
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, message: &'static str) -> SyntaxError {
        SyntaxError { message, at: self.at }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.at += self
            .rest()
            .bytes()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))
            .count();
        self.rest().bytes().next()
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn eat_sign(&mut self, sign: &str) -> bool {
        self.peek();
        self.eat(sign)
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>> {
        let next = self.peek();
        let start = self.at;
        let data = match next {
            // A type takes two levels of JSON for each of its own.
            _ if depth > MAX_DEPTH * 2 + 8 => return Err(self.error("it is nested too deeply")),
            Some(b'"') => Data::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => Data::Number(self.number()?),
            Some(b'[') => Data::Array(self.list("]", |reader| reader.value(depth + 1))?),
            Some(b'{') => Data::Object(self.list("}", |reader| reader.member(depth + 1))?),
            _ if self.eat("null") => Data::Null,
            _ if self.eat("true") => Data::Bool(true),
            _ if self.eat("false") => Data::Bool(false),
            _ => return Err(self.error("expected a value")),
        };
        Ok(Json { data, range: start..self.at })
    }

    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat_sign(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.error("expected a comma or a closing bracket"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn member(&mut self, depth: usize) -> Result<Member<'a>> {
        if self.peek() != Some(b'"') {
            return Err(self.error("expected a name in double quotes"));
        }
        let start = self.at;
        let (name, name_range) = (self.string()?, start..self.at);
        if !self.eat_sign(":") {
            return Err(self.error("expected a colon"));
        }
        Ok(Member { name, name_range, value: self.value(depth)? })
    }

    fn digits(&mut self) -> bool {
        let count = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        count > 0
    }

    fn number(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.eat("-");
        let mut valid = (self.eat("0") || self.digits()) && (!self.eat(".") || self.digits());
        if self.eat("e") || self.eat("E") {
            let _sign = self.eat("+") || self.eat("-");
            valid &= self.digits();
        }
        if valid { Ok(&self.text[start..self.at]) } else { Err(self.error("invalid number")) }
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        self.at += 1;
        let mut text = Cow::Borrowed("");
        loop {
            let length = self
                .rest()
                .bytes()
                .take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20))
                .count();
            text += &self.rest()[..length];
            self.at += length;
            if self.eat("\"") {
                return Ok(text);
            }
            if !self.eat("\\") {
                return Err(self.error("a string is not closed, or holds a control character"));
            }
            text.to_mut().push(self.escape().ok_or_else(|| self.error("invalid escape sequence"))?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        const SHORT: [(&str, char); 8] = [
            ("\"", '"'),
            ("\\", '\\'),
            ("/", '/'),
            ("b", '\u{8}'),
            ("f", '\u{c}'),
            ("n", '\n'),
            ("r", '\r'),
            ("t", '\t'),
        ];
        if let Some((_, character)) = SHORT.iter().find(|(letter, _)| self.eat(letter)) {
            return Some(*character);
        }
        let unit = |text: &str| {
            let digits =
                text.strip_prefix('u')?.get(..4).filter(|digits| !digits.starts_with('+'))?;
            u16::from_str_radix(digits, 16).ok()
        };
        let first = unit(self.rest())?;
        self.at += 5;
        let second = self.rest().strip_prefix('\\').and_then(unit);
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next()?;
        let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
        self.at += 6 * (character.len_utf16() - 1);
        Some(character)
    }
}
