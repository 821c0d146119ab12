//! Servers, hosts and files have a say in what is printed, and must not be able to drive the terminal.

use std::borrow::Cow;

/// With a mark for each control character, but for line feeds and tabs.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The same for text that must stay on one line, with each control character spelt out.
pub(crate) fn escaped(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\t';
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let escape = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// [`printable`], but the codes for colours stay.
pub(super) fn colours_only(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let mut parts = text.split('\x1b');
    let mut safe = printable(parts.next().unwrap_or_default());
    for part in parts {
        let code = part
            .strip_prefix('[')
            .map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';'));
        safe.push(if code.is_some_and(|it| it.starts_with('m')) { '\x1b' } else { '\u{fffd}' });
        safe += &printable(part);
    }
    safe
}
