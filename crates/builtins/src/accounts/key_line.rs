//! A line of `authorized_keys`, as sshd(8) describes it.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct KeyLine {
    pub(super) options: Vec<String>,
    kind: String,
    /// The key itself, by which two lines are about the same key.
    pub(super) blob: String,
    pub(super) comment: String,
}

impl KeyLine {
    /// `None` for a comment, or anything else that is no key.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let first =
            split_unquoted(line, &[' ', '\t']).next().filter(|word| !word.starts_with('#'))?;
        let (options, rest) =
            if is_key_type(first) { ("", line) } else { line.split_at(first.len()) };
        let mut words = rest.split_whitespace();
        Some(Self {
            options: parse_options(options),
            kind: words.next().filter(|word| is_key_type(word))?.to_owned(),
            blob: words.next()?.to_owned(),
            comment: words.collect::<Vec<_>>().join(" "),
        })
    }

    /// The order of options means nothing.
    pub(super) fn means_the_same(&self, other: &Self) -> bool {
        let sorted = |line: &Self| {
            let mut line = line.clone();
            line.options.sort();
            line
        };
        sorted(self) == sorted(other)
    }
}

impl fmt::Display for KeyLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.options.is_empty() {
            write!(f, "{} ", self.options.join(","))?;
        }
        write!(f, "{} {} {}", self.kind, self.blob, self.comment)
    }
}

pub(super) fn parse_options(text: &str) -> Vec<String> {
    let options = split_unquoted(text.trim(), &[',']).filter(|option| !option.is_empty());
    options.map(str::to_owned).collect()
}

fn is_key_type(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-", "webauthn-sk-"]
        .iter()
        .any(|start| word.starts_with(start))
}

fn split_unquoted<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\';
        !quoted && separators.contains(&c)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_options_may_hold_anything() {
        let text = r#"command="echo \"a, b\" ssh-rsa x",no-pty ssh-ed25519 AAAA me at home"#;
        let line = KeyLine::parse(text).unwrap();
        assert_eq!((line.options.len(), line.blob.as_str()), (2, "AAAA"));
        assert_eq!(line.to_string(), text);
        for text in ["", "# ssh-rsa AAAA", "ssh-rsa", "not a key"] {
            assert_eq!(KeyLine::parse(text), None, "{text}");
        }
    }
}
