//! `yamldecode`.

use std::collections::HashMap;
use std::sync::LazyLock;

use granit_parser::{Event, Options, Parser, ScalarStyle, Tag};
use regex::Regex;

use super::arguments::Arguments;
use super::signature::{Outcome, bad};
use super::time::Time;
use crate::{MAX_DEPTH, Number, Type, Value};

/// How many values a document may stand for. Ten nested aliases can stand for billions.
const MAX_VALUES: usize = 5_000_000;

pub(super) fn decode(args: &Arguments<'_>) -> Outcome {
    let mut options = Options::default();
    options.block_scalar_eof_without_line_feed = true;
    let mut loader = Loader::default();
    for next in
        Parser::new_from_str_with_options(args.text(0).trim_start_matches('\u{feff}'), options)
    {
        let (event, span) = next.map_err(|error| bad(0, format!("invalid YAML: {error}")))?;
        loader.take(event).map_err(|cause| {
            bad(0, format!("on line {} of the YAML: {cause}", span.start.line()))
        })?;
    }
    loader.document.ok_or_else(|| bad(0, "the text holds no YAML document"))
}

#[derive(Default)]
struct Loader {
    open: Vec<Open>,
    /// Each with the number of values in it.
    anchors: HashMap<usize, (Value, usize)>,
    count: usize,
    document: Option<Value>,
}

/// A sequence or mapping that is being read. A mapping's keys and values alternate.
struct Open {
    items: Vec<Value>,
    anchor: usize,
    count_before: usize,
}

impl Loader {
    fn take(&mut self, event: Event<'_>) -> Result<(), &'static str> {
        let count_before = self.count;
        let (value, anchor, count_before) = match event {
            Event::DocumentStart { .. } if self.document.is_some() => {
                return Err("there is more than one document");
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(Open { items: Vec::new(), anchor: anchor_id, count_before });
                return Ok(());
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { items, anchor, count_before } =
                    self.open.pop().ok_or("unexpected end")?;
                let value = if matches!(event, Event::SequenceEnd { .. }) {
                    Value::tuple(items)
                } else {
                    mapping(&items)?
                };
                (value, anchor, count_before)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (scalar(&value, style, tag.as_deref())?, anchor_id, count_before)
            }
            Event::Alias { anchor_id, .. } => {
                let (value, count) =
                    self.anchors.get(&anchor_id).ok_or("an alias refers to what contains it")?;
                self.count += count;
                (value.clone(), 0, count_before)
            }
            _ => return Ok(()),
        };
        self.count += 1;
        if self.count > MAX_VALUES || value.depth() > MAX_DEPTH {
            return Err("the document is too large or nested too deeply");
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.count - count_before));
        }
        match self.open.last_mut() {
            Some(open) => open.items.push(value),
            None => self.document = Some(value),
        }
        Ok(())
    }
}

/// As in OpenTofu, what `<<` merges in replaces the keys before it.
fn mapping(items: &[Value]) -> Result<Value, &'static str> {
    let mut entries = Vec::new();
    for [key, value] in items.as_chunks().0 {
        let key = key.convert(&Type::String).ok().and_then(|key| key.as_name().cloned());
        match key.ok_or("a key must be a string")? {
            key if &*key == "<<" => {
                entries.extend_from_slice(value.as_entries().ok_or("`<<` takes one mapping")?);
            }
            key => entries.push((key, value.clone())),
        }
    }
    Ok(Value::object(entries))
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
    let tag = tag.map(|tag| format!("{}{}", tag.handle(), tag.suffix()));
    let tag = tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or("unknown"));
    let quoted =
        matches!(style, ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. });
    let value = match tag {
        Some("str" | "binary") => return Ok(text.into()),
        None if !matches!(style, ScalarStyle::Plain { .. }) => return Ok(text.into()),
        None | Some("bool" | "int" | "float" | "null" | "timestamp") if quoted => {
            return Ok(text.into());
        }
        None | Some("bool" | "int" | "float" | "null" | "timestamp") => plain(text)?,
        Some(_) => return Err("the tag is not supported"),
    };
    match (tag, value.as_ref().map(Value::ty)) {
        (None, _)
        | (Some("bool"), Some(Type::Bool))
        | (Some("int" | "float"), Some(Type::Number))
        | (Some("null"), Some(Type::Dynamic))
        | (Some("timestamp"), Some(Type::String)) => Ok(value.unwrap_or_else(|| text.into())),
        _ => Err("the value does not fit its tag"),
    }
}

/// What unquoted text stands for, if not for itself.
fn plain(text: &str) -> Result<Option<Value>, &'static str> {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt ](\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?)?$").expect("the pattern is valid")
    });
    let based = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok().map(Value::from)
    };
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::NULL),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false.into())
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => {
            Number::from_f64(f64::INFINITY).map(Value::from)
        }
        "-.inf" | "-.Inf" | "-.INF" => Number::from_f64(f64::NEG_INFINITY).map(Value::from),
        ".nan" | ".NaN" | ".NAN" => return Err("NaN is not supported"),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
        _ => based("0x", 16)
            .or_else(|| based("0o", 8))
            .or_else(|| Number::parse(text).filter(Number::is_finite).map(Value::from))
            // A zone goes with a `T`, and none with a space.
            .or_else(|| {
                Time::parse(text, &TIMESTAMP)
                    .filter(|_| {
                        text.contains(['T', 't'])
                            == (text.ends_with('Z') || text.matches(':').count() == 3)
                    })
                    .map(Time::value)
            }),
    })
}
