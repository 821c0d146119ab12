//! Functions on timestamps, which are strings in the form of RFC 3339.

use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex::Regex;

use super::arguments::Arguments;
use super::signature::{Function, NUMBER, Outcome, STRING, bad, function};
use crate::{Number, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("formatdate", &[STRING, STRING], STRING, format_date),
    function("plantimestamp", &[], STRING, |args| Ok(stamp(args.context.plan_time))),
    function("timeadd", &[STRING, STRING], STRING, add),
    function("timecmp", &[STRING, STRING], NUMBER, compare),
    function("timestamp", &[], STRING, |args| {
        Ok(stamp((!args.context.planning).then(SystemTime::now)))
    }),
];

#[derive(Clone, Copy)]
pub(super) struct Time {
    local: DateTime,
    /// Minutes east of UTC.
    offset: i32,
}

impl Time {
    /// Reads the groups year, month, day, hour, minute, second, fraction and zone of `pattern`.
    pub(super) fn parse(text: &str, pattern: &Regex) -> Option<Self> {
        let found = pattern.captures(text)?;
        let group = |index| found.get(index).map_or("", |group| group.as_str());
        let part = |index| group(index).parse().unwrap_or(0);
        let nanoseconds = format!("{:0<9.9}", group(7)).parse().ok()?;
        let local = DateTime::new(
            group(1).parse().ok()?,
            part(2),
            part(3),
            part(4),
            part(5),
            part(6),
            nanoseconds,
        )
        .ok()?;
        let (hours, minutes) =
            group(8).get(1..).and_then(|zone| zone.split_once(':')).unwrap_or(("0", "0"));
        let (hours, minutes): (i32, i32) = (hours.parse().ok()?, minutes.parse().ok()?);
        let sign = if group(8).starts_with('-') { -1 } else { 1 };
        (hours < 24 && minutes < 60)
            .then_some(Self { local, offset: sign * (hours * 60 + minutes) })
    }

    fn zone(self, separator: &str) -> String {
        let sign = if self.offset < 0 { '-' } else { '+' };
        format!("{sign}{:02}{separator}{:02}", self.offset.abs() / 60, self.offset.abs() % 60)
    }

    fn field(self, letters: &str) -> Option<String> {
        let code = match letters {
            "Z" if self.offset == 0 => "Z",
            "ZZZ" if self.offset == 0 => "UTC",
            "Z" | "ZZZZZ" => return Some(self.zone(":")),
            "ZZZ" | "ZZZZ" => return Some(self.zone("")),
            "YY" => return Some(format!("{:02}", self.local.year() % 100)),
            _ => FIELDS.iter().find(|(name, _)| *name == letters)?.1,
        };
        Some(self.local.strftime(code).to_string())
    }

    pub(super) fn value(self) -> Value {
        format!(
            "{}{}",
            self.local.strftime("%Y-%m-%dT%H:%M:%S"),
            self.field("Z").unwrap_or_default()
        )
        .into()
    }
}

#[rustfmt::skip]
const FIELDS: &[(&str, &str)] = &[
    ("YYYY", "%Y"), ("MMMM", "%B"), ("MMM", "%b"), ("MM", "%m"), ("M", "%-m"), ("DD", "%d"),
    ("D", "%-d"), ("EEEE", "%A"), ("EEE", "%a"), ("hh", "%H"), ("h", "%-H"), ("HH", "%I"),
    ("H", "%-I"), ("AA", "%p"), ("aa", "%P"), ("mm", "%M"), ("m", "%-M"), ("ss", "%S"), ("s", "%-S"),
];

fn time(args: &Arguments<'_>, index: usize) -> Outcome<Time> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$",
        )
        .expect("the pattern is valid")
    });
    let text = args.text(index);
    Time::parse(text, &PATTERN).ok_or_else(|| {
        bad(index, format!("{text:?} is not a timestamp such as \"2024-01-31T12:00:00Z\""))
    })
}

fn stamp(time: Option<SystemTime>) -> Value {
    match time.and_then(|time| jiff::Timestamp::try_from(time).ok()) {
        Some(time) => time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string().into(),
        None => Value::unknown(Type::String),
    }
}

fn format_date(args: &Arguments<'_>) -> Outcome {
    let time = time(args, 1)?;
    let (mut rest, mut text, mut quoted) = (args.text(0), String::new(), false);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        if rest.starts_with("''") {
            text.push(c);
            length = 2;
        } else if c == '\'' {
            quoted = !quoted;
        } else if c.is_ascii_alphabetic() && !quoted {
            length = rest.len() - rest.trim_start_matches(c).len();
            let letters = &rest[..length];
            text += &time.field(letters).ok_or_else(|| {
                bad(
                    0,
                    format!("`{letters}` is no date field; put literal letters in single quotes"),
                )
            })?;
        } else {
            text.push(c);
        }
        rest = &rest[length..];
    }
    if quoted { Err(bad(0, "a single quote is never closed")) } else { Ok(text.into()) }
}

/// Reads `-1h30.5m` and the like.
pub fn duration(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let (numeric, mut total) = (|c: char| c.is_ascii_digit() || c == '.', 0i64);
    loop {
        let (amount, after) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let exact = Number::parse(amount)?.checked_mul(&nanoseconds.into())?;
        total = total.checked_add(exact.checked_add(&Number::parse("0.5")?)?.floor().as_i64()?)?;
        if after.is_empty() {
            return Some(SignedDuration::from_nanos(if text.starts_with('-') {
                -total
            } else {
                total
            }));
        }
        rest = after;
    }
}

fn add(args: &Arguments<'_>) -> Outcome {
    let time = time(args, 0)?;
    let duration = duration(args.text(1)).ok_or_else(|| {
        bad(1, "expected a duration such as \"1h30m\"; the largest unit is the hour")
    })?;
    let local =
        time.local.checked_add(duration).map_err(|_| bad(1, "the result is out of range"))?;
    Ok(Time { local, ..time }.value())
}

fn compare(args: &Arguments<'_>) -> Outcome {
    let (a, b) = (time(args, 0)?, time(args, 1)?);
    let ahead = SignedDuration::from_mins((a.offset - b.offset).into());
    Ok((a.local.duration_since(b.local).cmp(&ahead) as i32).into())
}
