//! Writes a string in the style that PyYAML would choose.

use std::fmt::Write;

use super::emit::{Place, Role, Writer};
use super::scalar::is_ambiguous;

impl Writer<'_> {
    pub(super) fn string(&mut self, text: &str, place: Place, indent: usize) {
        let may_fold = place.role != Role::Key;
        if self.style.literal && may_fold && text.contains('\n') {
            self.literal(text, indent);
        } else if !text.chars().all(is_printable) || text.contains(" \n") || text.contains("\n ") {
            self.double_quoted(text, indent, may_fold);
        } else if can_be_plain(text, place.in_flow) {
            self.token("");
            self.folded(text, indent, may_fold);
        } else {
            self.token("'");
            self.folded(&text.replace('\'', "''"), indent, may_fold);
            self.push("'");
        }
    }

    fn literal(&mut self, text: &str, indent: usize) {
        let body = text.trim_end();
        let margin = body.starts_with([' ', '\n']).then_some(self.style.indent);
        self.token(&format!("|{}-", margin.map(|width| width.to_string()).unwrap_or_default()));
        for line in body.lines().map(str::trim_end) {
            self.newline();
            if !line.is_empty() {
                self.line(indent);
                self.push(&line.replace('\t', "    ").replace(|c| !is_printable(c), ""));
            }
        }
    }

    /// A lone space past the width becomes a line break, and a line break gains a blank line.
    fn folded(&mut self, text: &str, indent: usize, may_fold: bool) {
        let mut previous = None;
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let next = chars.peek().copied();
            match c {
                ' ' if may_fold && self.is_overlong() && is_lone(previous, next) => {
                    self.line(indent);
                }
                '\n' => {
                    if previous != Some('\n') {
                        self.newline();
                    }
                    self.newline();
                    if next != Some('\n') {
                        self.line(indent);
                    }
                }
                _ => self.push_char(c),
            }
            previous = Some(c);
        }
    }

    pub(super) fn double_quoted(&mut self, text: &str, indent: usize, may_fold: bool) {
        self.token("\"");
        let mut previous = None;
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let next = chars.peek().copied();
            let starts_gap = c == ' ' && previous.is_some_and(|c| c != ' ') && next.is_some();
            if starts_gap && may_fold && self.is_overlong() {
                self.line(indent);
                if next == Some(' ') {
                    self.push("\\");
                }
            } else if is_printable(c) && !matches!(c, '\n' | '"' | '\\') {
                self.push_char(c);
            } else {
                self.push(&escape(c));
            }
            previous = Some(c);
        }
        self.push("\"");
    }
}

fn is_lone(before: Option<char>, after: Option<char>) -> bool {
    [before, after].iter().all(|c| c.is_some_and(|c| c != ' '))
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let starts_with_indicator = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?");
    !(starts_with_indicator
        || text.ends_with([' ', ':'])
        || ["\n", ": ", " #"].iter().any(|inner| text.contains(inner))
        || (in_flow && text.contains([',', '?', ':', '[', ']', '{', '}']))
        || is_ambiguous(text))
}

fn escape(c: char) -> String {
    const NAMED: &str = "\x000\x07a\x08b\tt\nn\x0bv\x0cf\rr\x1be\"\"\\\\\u{85}N\u{2028}L\u{2029}P";
    let mut named = NAMED.chars().step_by(2).zip(NAMED.chars().skip(1).step_by(2));
    let mut text = String::from('\\');
    let _ = match (named.find(|(raw, _)| *raw == c), u32::from(c)) {
        (Some((_, letter)), _) => text.write_char(letter),
        (None, code @ ..=0xff) => write!(text, "x{code:02X}"),
        (None, code @ ..=0xffff) => write!(text, "u{code:04X}"),
        (None, code) => write!(text, "U{code:08X}"),
    };
    text
}
