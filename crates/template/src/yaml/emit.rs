//! Writes YAML with PyYAML's layout, so that a file made by `to_yaml` does not change when
//! stead takes over from Ansible.

use std::fmt::Write;

use super::scalar::is_ambiguous;
use crate::{Dict, Value};

pub(crate) struct Style {
    pub(crate) indent: usize,
    pub(crate) width: usize,
    /// With `None`, only collections of scalars are written in brackets.
    pub(crate) flow: Option<bool>,
    pub(crate) sort_keys: bool,
    /// Text of several lines is written after a `|`, without the blank space at their ends.
    pub(crate) literal: bool,
    pub(crate) explicit_start: bool,
    pub(crate) explicit_end: bool,
    pub(crate) keep_encrypted: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            indent: 2,
            width: 80,
            flow: None,
            sort_keys: true,
            literal: false,
            explicit_start: false,
            explicit_end: false,
            keep_encrypted: false,
        }
    }
}

impl Style {
    pub(crate) fn dump(&self, value: &Value) -> String {
        let mut writer =
            Writer { style: self, out: String::new(), column: 0, spaced: true, in_margin: true };
        if self.explicit_start {
            writer.token("---");
        }
        writer.node(value, Place { indent: None, in_flow: false, role: Role::Item });
        writer.line(0);
        if self.explicit_end {
            writer.out.push_str("...\n");
        }
        writer.out
    }
}

#[derive(Clone, Copy)]
struct Place {
    /// That of the enclosing collection.
    indent: Option<usize>,
    in_flow: bool,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Item,
    /// A key that fits on one line with its colon.
    Key,
    /// The value after such a key.
    Value,
}

struct Writer<'a> {
    style: &'a Style,
    out: String,
    column: usize,
    /// The next token needs no space before it.
    spaced: bool,
    /// The line holds only indentation and dashes so far.
    in_margin: bool,
}

impl Writer<'_> {
    fn push(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        (self.spaced, self.in_margin) = (false, false);
    }

    fn push_char(&mut self, c: char) {
        self.push(c.encode_utf8(&mut [0; 4]));
    }

    fn token(&mut self, text: &str) {
        if !self.spaced {
            self.push(" ");
        }
        self.push(text);
    }

    fn newline(&mut self) {
        self.out.push('\n');
        (self.column, self.spaced, self.in_margin) = (0, true, true);
    }

    /// Moves to column `indent`, on a new line unless this one is still in its margin.
    fn line(&mut self, indent: usize) {
        if !self.in_margin || self.column > indent || (self.column == indent && !self.spaced) {
            self.newline();
        }
        self.push(&" ".repeat(indent - self.column));
        (self.spaced, self.in_margin) = (true, true);
    }

    fn bullet(&mut self, indent: usize, mark: &str) {
        self.line(indent);
        self.push(mark);
        self.in_margin = true;
    }

    fn is_overlong(&self) -> bool {
        self.column > self.style.width
    }

    fn node(&mut self, value: &Value, place: Place) {
        let nested = place.indent.unwrap_or(0) + self.style.indent;
        let block = place.indent.map_or(0, |_| nested);
        let inside = |indent, in_flow| Place { indent: Some(indent), in_flow, role: Role::Item };
        if let Some(ciphertext) = value.ciphertext().filter(|_| self.style.keep_encrypted) {
            return self.encrypted(ciphertext, place, nested);
        }
        match value {
            Value::List(list) if self.is_flow(place, list.iter()) => {
                self.brackets(["[", "]"], list.iter(), nested, |writer, item| {
                    writer.node(item, inside(nested, true));
                });
            }
            Value::List(list) => {
                // A list under a key is not indented.
                let indent = place.indent.filter(|_| place.role == Role::Value).unwrap_or(block);
                for item in list {
                    self.bullet(indent, "-");
                    self.node(item, inside(indent, false));
                }
            }
            Value::Dict(dict) if self.is_flow(place, dict.values()) => {
                self.brackets(["{", "}"], self.entries(dict), nested, |writer, entry| {
                    writer.entry(entry, inside(nested, true));
                });
            }
            Value::Dict(dict) => {
                for entry in self.entries(dict) {
                    self.line(block);
                    self.entry(entry, inside(block, false));
                }
            }
            Value::Str(text) if text.moment().is_some() => {
                self.token(&value.with_dates().to_string());
            }
            Value::Str(text) => self.string(text, place, nested),
            Value::None => self.token("null"),
            Value::Bool(value) => self.token(if *value { "true" } else { "false" }),
            Value::Float(number) => self.token(&float(*number)),
            Value::Int(_) | Value::Object(_) => self.token(&value.to_string()),
        }
    }

    fn is_flow<'v>(
        &self,
        place: Place,
        mut items: impl ExactSizeIterator<Item = &'v Value>,
    ) -> bool {
        let is_scalar = |item: &Value| match item {
            Value::List(_) | Value::Dict(_) => false,
            _ => !self.style.keep_encrypted || item.ciphertext().is_none(),
        };
        place.in_flow || items.len() == 0 || self.style.flow.unwrap_or_else(|| items.all(is_scalar))
    }

    fn entries<'v>(&self, dict: &'v Dict) -> Vec<(&'v Value, &'v Value)> {
        if self.style.sort_keys { dict.sorted_entries() } else { dict.iter().collect() }
    }

    fn brackets<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = T>,
        indent: usize,
        write: impl Fn(&mut Self, T),
    ) {
        self.token(open);
        self.spaced = true;
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.push(",");
            }
            if self.is_overlong() {
                self.line(indent);
            }
            write(self, item);
        }
        self.push(close);
    }

    fn entry(&mut self, (key, value): (&Value, &Value), place: Place) {
        let is_simple = key.as_str().is_none_or(|key| key.len() <= 128 && !key.contains('\n'));
        if is_simple {
            self.node(key, Place { role: Role::Key, ..place });
            self.push(":");
            return self.node(value, Place { role: Role::Value, ..place });
        }
        self.token("?");
        self.node(key, place);
        if place.in_flow {
            self.token(":");
        } else {
            self.bullet(place.indent.unwrap_or(0), ":");
        }
        self.node(value, place);
    }

    fn encrypted(&mut self, ciphertext: &str, place: Place, indent: usize) {
        self.token("!vault");
        if place.in_flow {
            return self.double_quoted(ciphertext, indent, true);
        }
        self.token(if ciphertext.ends_with('\n') { "|" } else { "|-" });
        for line in ciphertext.lines() {
            self.line(indent);
            self.push(line);
        }
    }

    fn string(&mut self, text: &str, place: Place, indent: usize) {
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

    fn double_quoted(&mut self, text: &str, indent: usize, may_fold: bool) {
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

fn float(number: f64) -> String {
    let text = Value::Float(number).to_string();
    if !number.is_finite() {
        text.replace("inf", ".inf").replace("nan", ".nan")
    } else if text.contains('.') {
        text
    } else {
        text.replace('e', ".0e")
    }
}
