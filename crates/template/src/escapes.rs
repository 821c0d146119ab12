//! Backslash escapes. An unknown one stays as it is.

use crate::regex::control_escape;

/// The character that an escape stands for, if any, and its length after the backslash.
type Escape = (Option<char>, usize);

/// Reads them as Python does in a string literal.
pub fn in_literal(text: &str) -> String {
    replace(text, |after| match after.chars().next()? {
        '\n' => Some((None, 1)),
        '0'..='7' => (1..=3).rev().find_map(|length| numbered(after, 0, length, 8)),
        _ => common(after),
    })
}

/// Reads them as Ansible does in `name=value`, where `\1` is left for a regular expression.
pub fn in_argument(text: &str) -> String {
    replace(text, common)
}

fn common(after: &str) -> Option<Escape> {
    match after.chars().next()? {
        quote @ ('\'' | '"') => Some((Some(quote), 1)),
        'x' => numbered(after, 1, 2, 16),
        'u' => numbered(after, 1, 4, 16),
        'U' => numbered(after, 1, 8, 16),
        letter => Some((Some(control_escape(letter)?), 1)),
    }
}

fn numbered(after: &str, skip: usize, length: usize, radix: u32) -> Option<Escape> {
    let code = u32::from_str_radix(after.get(skip..skip + length)?, radix).ok()?;
    Some((Some(char::from_u32(code)?), skip + length))
}

fn replace(mut text: &str, read: fn(&str) -> Option<Escape>) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        let (meant, length) = read(after).unwrap_or((Some('\\'), 0));
        plain.push_str(before);
        plain.extend(meant);
        text = &after[length..];
    }
    plain + text
}

/// `text` without a pair of quotes around it.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
