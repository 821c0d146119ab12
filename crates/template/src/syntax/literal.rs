//! String literals. Ansible keeps their backslashes in some places and reads them as Python does
//! in others, so the parser is never shown one, and literals are read from the original text.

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

pub(super) fn with_newlines(text: &str, newline: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\n', newline)
}
