//! Python's `str()` and `repr()`.

use std::fmt::{self, Write};

use super::Value;

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Str(text) => f.pad(text),
            _ => write!(f, "{self:?}"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(&float_repr(*value)),
            Self::Str(text) => write_quoted(f, text),
            Self::List(list) => list.fmt(f),
            Self::Dict(dict) => dict.fmt(f),
            Self::Object(object) => write!(f, "{}", object.kind()),
        }
    }
}

/// The shortest digits that read back equal; an exponent has a sign and at least two digits.
fn float_repr(value: f64) -> String {
    let text = format!("{value:?}").to_ascii_lowercase();
    match text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse().ok()?))) {
        Some::<(_, i32)>((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for c in text.chars() {
        match c {
            '\n' => f.write_str("\\n"),
            '\r' => f.write_str("\\r"),
            '\t' => f.write_str("\\t"),
            _ if c == quote || c == '\\' => write!(f, "\\{c}"),
            '\0'..='\x1f' | '\x7f'..='\u{a0}' | '\u{ad}' => write!(f, "\\x{:02x}", u32::from(c)),
            '\u{2000}'..='\u{200f}' | '\u{2028}'..='\u{202f}' | '\u{3000}' | '\u{feff}' => {
                write!(f, "\\u{:04x}", u32::from(c))
            }
            _ => f.write_char(c),
        }?;
    }
    f.write_char(quote)
}
