//! Text that must not be shown.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

/// Clones share one set, which only grows.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<HashSet<String>>>);

impl Secrets {
    /// What ansible-core prints in place of a secret.
    pub const PLACEHOLDER: &str = "$REDACTED$";

    /// Adds `text` without the blank space around it, and as JSON would spell it.
    pub fn add(&self, text: &str) {
        let text = text.trim_matches([' ', '\t', '\r', '\n']);
        if text.is_empty() {
            return;
        }
        let quoted = serde_json::Value::from(text).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let mut ascii = String::new();
        for unit in escaped.encode_utf16() {
            let _ = match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => ascii.write_char(byte.into()),
                _ => write!(ascii, "\\u{unit:04x}"),
            };
        }
        let mut forms = self.0.write().unwrap_or_else(PoisonError::into_inner);
        forms.extend([text.to_owned(), escaped.to_owned(), ascii]);
    }

    /// `text` with one `placeholder` for each stretch that secrets cover.
    pub fn mask<'a>(&self, text: &'a str, placeholder: &str) -> Cow<'a, str> {
        let forms = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut found: Vec<_> = forms.iter().flat_map(|form| occurrences(text, form)).collect();
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|range| range.start);
        let (mut masked, mut done) = (String::new(), 0);
        for range in found {
            if range.start > done || done == 0 {
                masked.extend([&text[done..range.start], placeholder]);
            }
            done = done.max(range.end);
        }
        (masked + &text[done..]).into()
    }
}

/// Overlapping ones too.
fn occurrences(text: &str, form: &str) -> impl Iterator<Item = Range<usize>> {
    let find = move |from: usize| Some(from + text.get(from..)?.find(form)?);
    std::iter::successors(find(0), move |start| find(text.ceil_char_boundary(start + 1)))
        .map(|start| start..start + form.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_a_secret_is_left_in_any_spelling() {
        let secrets = Secrets::default();
        for secret in ["aba\n", "cd", "é\"", " "] {
            secrets.add(secret);
        }
        assert_eq!(secrets.mask(r#"ababa cdaba é" é\" \u00e9\" é"#, "*"), "* * * * * é");
    }
}
