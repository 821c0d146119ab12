//! Arguments written on one line: `src=a dest="{{ dir }}/b c"`, or a command with options.

use std::ops::Range;

use stead_core::{Diagnostic, Result};
use stead_template::escapes::{in_argument, unquote};
use stead_template::{Dict, Str};

/// The only words that are taken out of a command line.
const COMMAND_OPTIONS: [&str; 8] = [
    "creates",
    "removes",
    "chdir",
    "executable",
    "warn",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
];

#[derive(Debug)]
pub(crate) struct Words {
    pub(crate) pairs: Dict,
    /// The text without the pairs, if any is left.
    pub(crate) rest: Option<Str>,
}

struct Word {
    range: Range<usize>,
    /// The first `=` outside quotes and templates.
    equals: Option<usize>,
}

pub(crate) fn parse(text: &Str) -> Result<Words> {
    let (words, closed) = split(text);
    if !closed {
        let error = Diagnostic::error("a quote or a template is not closed in these arguments");
        return Err(error.maybe_at(text.span()));
    }
    Ok(collect(text, &words, |_| true))
}

/// An open quote is no mistake here: it may be an apostrophe in a script's comment.
pub(crate) fn parse_command(text: &Str) -> Words {
    collect(text, &split(text).0, |name| COMMAND_OPTIONS.contains(&name))
}

fn collect(text: &Str, words: &[Word], is_name: impl Fn(&str) -> bool) -> Words {
    let mut pairs = Dict::new();
    let mut rest = String::new();
    let mut copied = 0;
    for Word { range, equals } in words {
        let gap = &text[copied..range.start];
        copied = range.end;
        match equals.map(|at| (&text[range.start..at], &text[at + 1..range.end])) {
            Some((name, value)) if is_name(name) => {
                pairs.insert(text.part(name), text.part(&in_argument(unquote(value))));
                rest.extend(gap.matches('\n'));
            }
            // A line that ends in a backslash goes on in the next.
            _ if text[range.start..].starts_with("\\\n") && range.len() == 1 => {
                rest.push_str(gap);
                copied += 1;
            }
            _ => rest.extend([gap, &text[range.clone()]]),
        }
    }
    rest.push_str(&text[copied..]);
    let rest = (!rest.trim().is_empty()).then(|| text.part(rest.trim_matches(' ')));
    Words { pairs, rest }
}

/// Splits at white space outside quotes and templates, and says whether all of those are closed.
fn split(text: &str) -> (Vec<Word>, bool) {
    let bytes = text.as_bytes();
    let mut words = Vec::new();
    let mut word: Option<Word> = None;
    let mut quote = None;
    let mut depth = 0_usize;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let is_bare = quote.is_none() && depth == 0;
        if is_bare && matches!(byte, b' ' | b'\n') {
            words.extend(word.take());
            at += 1;
            continue;
        }
        let current = word.get_or_insert(Word { range: at..at, equals: None });
        match bytes[at..] {
            [b'\\', b'\'' | b'"' | b'\\' | b'=', ..] => at += 1,
            [b'{', b'{' | b'%', ..] => (depth, at) = (depth + 1, at + 1),
            [b'}' | b'%', b'}', ..] if depth > 0 => (depth, at) = (depth - 1, at + 1),
            [b'\'' | b'"', ..] if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            [b'=', ..] if is_bare && at > current.range.start => {
                current.equals = current.equals.or(Some(at));
            }
            _ => {}
        }
        at += 1;
        current.range.end = at;
    }
    words.extend(word);
    (words, quote.is_none() && depth == 0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use stead_template::dict;

    use super::*;

    #[test]
    fn a_command_keeps_all_but_its_options() {
        let words =
            parse_command(&"A=1 make  x={{ a | f(b=1) }} chdir='/my dir' \\\n all\n".into());
        assert_eq!(words.pairs, dict! { "chdir" => "/my dir" });
        assert_eq!(words.rest.unwrap().as_str(), "A=1 make  x={{ a | f(b=1) }}  all\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn quoted_values_arrive_whole(values in prop::collection::vec("[ -z\né实]{0,12}", 1..4)) {
            let quote = |value: &String| value.replace('\\', r"\\").replace('"', "\\\"");
            let pairs = values.iter().enumerate().map(|(at, value)| format!("k{at}=\"{}\"", quote(value)));
            let words = parse(&pairs.collect::<Vec<_>>().join(" ").into()).unwrap();
            prop_assert!(words.rest.is_none());
            let parsed: Vec<String> = words.pairs.values().map(ToString::to_string).collect();
            prop_assert_eq!(parsed, values);
        }

        #[test]
        fn a_command_without_options_is_unchanged(text in r#"a[ab =é'"{}%\\\n]{0,30}b"#) {
            let _ = parse(&text.as_str().into());
            prop_assume!(!text.contains("\\\n"));
            let rest = parse_command(&text.as_str().into()).rest.unwrap();
            prop_assert_eq!(rest.as_str(), text);
        }
    }
}
