//! String literals. Ansible keeps their backslashes in some places and reads them as Python does
//! in others, so the parser is never shown one, and literals are read from the original text.

use crate::regex::control_escape;

/// `text` with each backslash, and a quote or backslash after it, hidden at the same length.
pub(super) fn mask(text: &str) -> String {
    text.replace("\\\\", "$$").replace("\\'", "$$").replace("\\\"", "$$").replace('\\', "$")
}

/// What stands between the quotes of one or more adjacent literals.
pub(super) fn contents(mut quoted: &str) -> String {
    let mut text = String::new();
    while let Some(quote @ ('\'' | '"')) = quoted.chars().next()
        && let Some(length) = mask(&quoted[1..]).find(quote)
    {
        text.push_str(&quoted[1..=length]);
        quoted = quoted[length + 2..].trim_start();
    }
    text
}

/// Python's escapes. An unknown one stays as it is.
pub(super) fn unescape(text: &str) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let code = |skip: usize, length: usize, radix| {
            let code = u32::from_str_radix(after.get(skip..skip + length)?, radix).ok()?;
            Some((Some(char::from_u32(code)?), skip + length))
        };
        let escape = after.chars().next().and_then(|c| match c {
            '\n' => Some((None, 1)),
            '\'' | '"' => Some((Some(c), 1)),
            'x' => code(1, 2, 16),
            'u' => code(1, 4, 16),
            'U' => code(1, 8, 16),
            '0'..='7' => (1..=3).rev().find_map(|length| code(0, length, 8)),
            _ => Some((Some(control_escape(c)?), 1)),
        });
        let (c, length) = escape.unwrap_or((Some('\\'), 0));
        out.extend(c);
        rest = &after[length..];
    }
    out + rest
}

pub(super) fn with_newlines(text: &str, newline: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\n', newline)
}
