//! Regular expressions with the syntax and behaviour of Python's `re`.

mod translate;

use std::ops::Range;
use std::sync::Arc;

use stead_core::{Diagnostic, Result};

use crate::cache::Cache;

/// Enough for a look-around at each position of a large file.
const BACKTRACK_LIMIT: usize = 100_000_000;

static COMPILED: Cache<(String, Flags), Regex> = Cache::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

/// Compiled once for each pattern, and cheap to clone.
#[derive(Clone, Debug)]
pub struct Regex(Arc<fancy_regex::Regex>);

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, Flags::default())
    }

    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self> {
        let compile = || {
            let mut builder =
                fancy_regex::RegexBuilder::new(&translate::translate(pattern, flags)?);
            // The engine's positions are in the translated pattern, and would mislead.
            let cause = |error| match error {
                fancy_regex::Error::ParseError(_, cause) => cause.to_string().to_lowercase(),
                other => other.to_string(),
            };
            Ok(Self(Arc::new(builder.backtrack_limit(BACKTRACK_LIMIT).build().map_err(cause)?)))
        };
        COMPILED.get_or_make(&(pattern.to_owned(), flags), compile).map_err(|cause: String| {
            Diagnostic::error(format!("invalid regular expression `{pattern}`: {cause}"))
        })
    }

    /// Whether `re.search` finds anything.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(|error| gave_up(&error))
    }

    /// `re.search`
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.search_from(text, 0)
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// `re.finditer`: unlike in Rust, an empty match may directly follow another match.
    pub fn find_all<'t>(&self, text: &'t str) -> Result<Vec<Match<'t>>> {
        let mut all = Vec::new();
        let mut position = 0;
        while position <= text.len()
            && let Some(found) = self.search_from(text, position)?
        {
            position = found.range().end;
            if found.range().is_empty() {
                position += text[position..].chars().next().map_or(1, char::len_utf8);
            }
            all.push(found);
        }
        Ok(all)
    }

    /// `re.subn`: the new text and the number of replacements. A `count` of 0 replaces all.
    pub fn replace(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let mut all = self.find_all(text)?;
        if count > 0 {
            all.truncate(count);
        }
        let mut out = String::new();
        let mut copied = 0;
        for found in &all {
            out.push_str(&text[copied..found.range().start]);
            out.push_str(&found.expand(replacement)?);
            crate::eval::operators::check_text(out.len())?;
            copied = found.range().end;
        }
        Ok((out + &text[copied..], all.len()))
    }

    fn search_from<'t>(&self, text: &'t str, position: usize) -> Result<Option<Match<'t>>> {
        let captures = self.0.captures_from_pos(text, position).map_err(|error| gave_up(&error))?;
        Ok(captures.map(|captures| Match {
            regex: self.clone(),
            text,
            groups: captures.iter().map(|group| group.map(|group| group.range())).collect(),
        }))
    }
}

fn gave_up(error: &fancy_regex::Error) -> Diagnostic {
    Diagnostic::error(format!("the regular expression is too costly for this text: {error}"))
}

pub struct Match<'t> {
    regex: Regex,
    text: &'t str,
    groups: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    /// In bytes.
    pub fn range(&self) -> Range<usize> {
        self.groups.first().cloned().flatten().unwrap_or_default()
    }

    /// Group 0 is the whole match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        self.text.get(self.groups.get(index)?.clone()?)
    }

    /// From group 1 on.
    pub fn groups(&self) -> impl Iterator<Item = Option<&'t str>> {
        (1..self.groups.len()).map(|index| self.group(index))
    }

    pub fn named_groups(&self) -> impl Iterator<Item = (&str, Option<&'t str>)> {
        let names = self.regex.0.capture_names().enumerate();
        names.filter_map(|(index, name)| Some((name?, self.group(index))))
    }

    pub(crate) fn group_count(&self) -> usize {
        self.groups.len() - 1
    }

    /// The group with this number or name, which must exist but need not have matched.
    pub(crate) fn reference(&self, name: &str) -> Result<Option<&'t str>> {
        let by_name = || self.regex.0.capture_names().position(|group| group == Some(name));
        match name.parse().ok().or_else(by_name).filter(|index| *index < self.groups.len()) {
            Some(index) => Ok(self.group(index)),
            None => Err(Diagnostic::error(format!("the pattern has no group `{name}`"))),
        }
    }

    /// Fills in `\1`, `\g<name>` and escapes such as `\n`.
    pub fn expand(&self, replacement: &str) -> Result<String> {
        let invalid = |what: &str| Diagnostic::error(format!("the replacement {what}"));
        let mut out = String::new();
        let mut rest = replacement;
        while let Some((before, after)) = rest.split_once('\\') {
            out.push_str(before);
            let c = after.chars().next().ok_or_else(|| invalid("ends with a backslash"))?;
            let digits =
                |limit, radix| after.chars().take(limit).take_while(move |c| c.is_digit(radix));
            let mut length = c.len_utf8();
            if c == '0' || digits(3, 8).count() == 3 {
                length = digits(3, 8).count();
                out.extend(u32::from_str_radix(&after[..length], 8).ok().and_then(char::from_u32));
            } else if c.is_ascii_digit() {
                length = digits(2, 10).count();
                out.extend(self.reference(&after[..length])?);
            } else if let Some((name, _)) = after.strip_prefix("g<").and_then(|s| s.split_once('>'))
            {
                length = name.len() + "g<>".len();
                out.extend(self.reference(name)?);
            } else if let Some(control) = control_escape(c) {
                out.push(control);
            } else if c.is_ascii_alphabetic() {
                return Err(invalid(&format!("has the unknown escape `\\{c}`")));
            } else {
                out.extend(['\\', c]);
            }
            rest = &after[length..];
        }
        Ok(out + rest)
    }
}

/// What Python reads a backslash and `c` as, in string literals and replacements alike.
pub(crate) fn control_escape(c: char) -> Option<char> {
    let index = "abfnrtv\\".find(c)?;
    "\x07\x08\x0c\n\r\t\x0b\\".chars().nth(index)
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    escape_these(text, "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c")
}

pub(crate) fn escape_these(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_its_newline_matches_as_in_python() {
        let regex = Regex::new(r"^#?(Port) (?P<n>\d+)$").unwrap();
        let found = regex.match_start("#Port 22\n").unwrap().unwrap();
        assert_eq!(found.expand(r"\1=\g<n>").unwrap(), "Port=22");
        assert!(!Regex::new(r"22\Z").unwrap().is_found("Port 22\n").unwrap());
    }

    #[test]
    fn a_long_text_does_not_exhaust_the_engine() {
        let text = "some ordinary line\n".repeat(60_000) + "end\n";
        assert!(Regex::new("end$").unwrap().is_found(&text).unwrap());
    }
}
