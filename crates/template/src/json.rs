//! JSON as Python's `json.dumps` prints it.

use std::fmt::Write;

use crate::Value;

/// The only key of the mapping that stands for a `!vault` value in JSON.
pub const VAULT_KEY: &str = "__ansible_vault";
/// The same for an `!unsafe` one.
pub const UNSAFE_KEY: &str = "__ansible_unsafe";

/// As Ansible prints results: sorted keys and no escapes for non-ASCII text. With no `indent`,
/// on one line.
pub fn dump(value: &Value, indent: Option<usize>) -> String {
    Style { sort_keys: true, ensure_ascii: false, ..Style::indented(indent) }.dump(value)
}

/// Python's `json.dumps` with no options.
pub fn dumps(value: &Value) -> String {
    Style::indented(None).dump(value)
}

/// The same for equal values: sorted keys, ASCII and no spaces.
pub fn canonical(value: &Value) -> String {
    let (item_separator, key_separator) = (",".to_owned(), ":".to_owned());
    Style { sort_keys: true, item_separator, key_separator, ..Style::indented(None) }.dump(value)
}

pub(crate) struct Style {
    pub(crate) indent: Option<usize>,
    pub(crate) sort_keys: bool,
    pub(crate) ensure_ascii: bool,
    pub(crate) item_separator: String,
    pub(crate) key_separator: String,
}

impl Style {
    pub(crate) fn indented(indent: Option<usize>) -> Self {
        Self {
            indent,
            sort_keys: false,
            ensure_ascii: true,
            item_separator: if indent.is_some() { "," } else { ", " }.to_owned(),
            key_separator: ": ".to_owned(),
        }
    }

    pub(crate) fn dump(&self, value: &Value) -> String {
        let mut out = String::new();
        self.value(&mut out, value, 0);
        out
    }

    fn value(&self, out: &mut String, value: &Value, depth: usize) {
        match value {
            Value::None => out.push_str("null"),
            Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Value::Int(_) | Value::Float(_) => {
                out.push_str(&value.to_string().replace("inf", "Infinity").replace("nan", "NaN"));
            }
            Value::Str(text) => self.string(out, text),
            Value::Object(_) => self.string(out, &value.to_string()),
            Value::List(list) => self.brackets(out, ['[', ']'], list, depth, |out, item| {
                self.value(out, item, depth + 1);
            }),
            Value::Dict(dict) => {
                let entries =
                    if self.sort_keys { dict.sorted_entries() } else { dict.iter().collect() };
                self.brackets(out, ['{', '}'], &entries, depth, |out, (key, value)| {
                    self.string(out, &key.json_key());
                    out.push_str(&self.key_separator);
                    self.value(out, value, depth + 1);
                });
            }
        }
    }

    fn brackets<T>(
        &self,
        out: &mut String,
        [open, close]: [char; 2],
        items: &[T],
        depth: usize,
        write: impl Fn(&mut String, &T),
    ) {
        out.push(open);
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                out.push_str(&self.item_separator);
            }
            self.line(out, depth + 1);
            write(out, item);
        }
        if !items.is_empty() {
            self.line(out, depth);
        }
        out.push(close);
    }

    fn line(&self, out: &mut String, depth: usize) {
        if let Some(indent) = self.indent {
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', indent * depth));
        }
    }

    fn string(&self, out: &mut String, text: &str) {
        out.push('"');
        for c in text.chars() {
            match c {
                '"' => out.push_str("\\\""),
                '\\' => out.push_str("\\\\"),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\x08' => out.push_str("\\b"),
                '\x0c' => out.push_str("\\f"),
                _ if c < ' ' || (c > '~' && self.ensure_ascii) => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        let _ = write!(out, "\\u{unit:04x}");
                    }
                }
                _ => out.push(c),
            }
        }
        out.push('"');
    }
}
