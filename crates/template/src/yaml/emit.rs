//! Writes YAML with PyYAML's layout, so that a file made by `to_yaml` does not change when
//! stead takes over from Ansible.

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
pub(super) struct Place {
    /// That of the enclosing collection.
    indent: Option<usize>,
    pub(super) in_flow: bool,
    pub(super) role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Item,
    /// A key that fits on one line with its colon.
    Key,
    /// The value after such a key.
    Value,
}

pub(super) struct Writer<'a> {
    pub(super) style: &'a Style,
    out: String,
    column: usize,
    /// The next token needs no space before it.
    spaced: bool,
    /// The line holds only indentation and dashes so far.
    in_margin: bool,
}

impl Writer<'_> {
    pub(super) fn push(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
        (self.spaced, self.in_margin) = (false, false);
    }

    pub(super) fn push_char(&mut self, c: char) {
        self.push(c.encode_utf8(&mut [0; 4]));
    }

    pub(super) fn token(&mut self, text: &str) {
        if !self.spaced {
            self.push(" ");
        }
        self.push(text);
    }

    pub(super) fn newline(&mut self) {
        self.out.push('\n');
        (self.column, self.spaced, self.in_margin) = (0, true, true);
    }

    /// Moves to column `indent`, on a new line unless this one is still in its margin.
    pub(super) fn line(&mut self, indent: usize) {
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

    pub(super) fn is_overlong(&self) -> bool {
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
