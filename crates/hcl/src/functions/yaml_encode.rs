//! `yamlencode`, byte for byte as OpenTofu writes it: the text often ends up in state, where any
//! other layout would show as a change.

use std::fmt::Write;

use crate::{Kind, Name, Value};

/// A quoted string is folded at its first space after this column.
const FOLD_COLUMN: usize = 80;
/// A longer key is written after `?`, on a line of its own.
const MAX_KEY_BYTES: usize = 128;

pub(super) fn encode(value: &Value) -> String {
    let mut out = String::new();
    match value.kind() {
        Kind::String(text) => write_string(text, 2, &mut out),
        _ => write_value(value, 0, &mut out),
    }
    start_line(0, &mut out);
    if value.as_str().is_none() && value.count().is_none() {
        out.push_str("...\n");
    }
    out
}

fn start_line(indent: usize, out: &mut String) {
    if !out.ends_with('\n') {
        out.push('\n');
    }
    out.push_str(&" ".repeat(indent));
}

/// Starts where `out` ends; further lines start at `indent`.
fn write_value(value: &Value, indent: usize, out: &mut String) {
    match value.kind() {
        Kind::Null(_) | Kind::Unknown(_) => out.push_str("null"),
        Kind::Bool(flag) => _ = write!(out, "{flag}"),
        Kind::Number(number) => _ = write!(out, "{number}"),
        Kind::String(text) => write_string(text, indent, out),
        Kind::List([]) | Kind::Set([]) | Kind::Tuple([]) => out.push_str("[]"),
        Kind::Map([]) | Kind::Object([]) => out.push_str("{}"),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    start_line(indent, out);
                }
                out.push_str("- ");
                write_value(item, indent + 2, out);
            }
        }
        Kind::Map(entries) | Kind::Object(entries) => {
            for (position, entry) in entries.iter().enumerate() {
                if position > 0 {
                    start_line(indent, out);
                }
                write_entry(entry, indent, out);
            }
        }
    }
}

fn write_entry((key, value): &(Name, Value), indent: usize, out: &mut String) {
    if key.len() > MAX_KEY_BYTES || key.contains(is_break) {
        out.push_str("? ");
        write_string(key, indent + 2, out);
        start_line(indent, out);
        out.push_str(": ");
        return write_value(value, indent + 2, out);
    }
    write_quoted(key, None, out);
    out.push(':');
    let filled = value.count() > Some(0);
    let inner = if filled && value.as_items().is_some() { indent } else { indent + 2 };
    if filled {
        start_line(inner, out);
    } else {
        out.push(' ');
    }
    write_value(value, inner, out);
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}' && !is_break(c)
}

fn write_string(text: &str, indent: usize, out: &mut String) {
    let visible =
        text.split('\n').all(|line| !line.ends_with(' ') && line.chars().all(is_printable));
    if !visible || !text.contains('\n') {
        return write_quoted(text, Some(indent), out);
    }
    out.push_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
    out.push_str(match text.strip_suffix('\n') {
        None => "-\n",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
        Some(_) => "\n",
    });
    for line in text.split_inclusive('\n') {
        if line != "\n" {
            start_line(indent, out);
        }
        out.push_str(line);
    }
}

/// Folds long text only if there is an indent to go on at.
fn write_quoted(text: &str, indent: Option<usize>, out: &mut String) {
    out.push('"');
    let mut column = out.chars().rev().take_while(|c| *c != '\n').count();
    // OpenTofu escapes every character of a string that starts with a byte order mark.
    let escape_all = text.starts_with('\u{feff}');
    for (at, c) in text.char_indices() {
        let start = out.len();
        if escape_all || !is_printable(c) || c == '"' || c == '\\' {
            write_escape(c, out);
        } else if let Some(indent) = indent
            && c == ' '
            && column > FOLD_COLUMN
            && (1..text.len() - 1).contains(&at)
            && !text[..at].ends_with(' ')
        {
            start_line(indent, out);
            out.push_str(if text[at + 1..].starts_with(' ') { "\\" } else { "" });
            column = out.len() - start - 1;
            continue;
        } else {
            out.push(c);
        }
        column += out[start..].chars().count();
    }
    out.push('"');
}

fn write_escape(c: char, out: &mut String) {
    const ESCAPED: &str = "\0\u{7}\u{8}\t\n\u{b}\u{c}\r\u{1b}\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const LETTERS: &str = "0abtnvfre\"\\N_LP";
    let code = u32::from(c);
    _ = match ESCAPED.chars().zip(LETTERS.chars()).find(|(escaped, _)| *escaped == c) {
        Some((_, letter)) => write!(out, "\\{letter}"),
        None if code <= 0xff => write!(out, "\\x{code:02X}"),
        None if code <= 0xffff => write!(out, "\\u{code:04X}"),
        None => write!(out, "\\U{code:08X}"),
    };
}
