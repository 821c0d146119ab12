//! Python's `date` and `datetime`.

use std::cmp::Ordering;
use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::{Kind, Str, Value};

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) time: DateTime,
    pub(crate) offset: Option<Offset>,
    /// It has no time of day.
    pub(crate) is_date: bool,
}

impl Moment {
    pub(crate) fn new(time: DateTime, offset: Option<Offset>) -> Self {
        Self { time, offset, is_date: false }
    }

    /// A YAML timestamp: `2024-01-02`, or `2024-1-2 3:04:05.6 +1` and its like.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text.as_bytes().get(4) != Some(&b'-') {
            return None;
        }
        let (day, clock) = text.split_once(['T', 't', ' ', '\t']).unwrap_or((text, ""));
        let [month, number] = fields(day.get(5..)?, '-')?;
        let date = Date::new(digits(&day[..4])?, month, number).ok()?;
        if day == text {
            return (day.len() == 10)
                .then(|| Self { is_date: true, ..Self::new(date.into(), None) });
        }
        let (clock, zone) = clock.split_at(clock.find(['Z', '+', '-']).unwrap_or(clock.len()));
        let (clock, fraction) = clock.trim().split_once('.').unwrap_or((clock.trim(), ""));
        let [hour, minute, second] = fields(clock, ':').filter(|_| clock.len() >= 7)?;
        let micros: i32 = digits(&format!("{fraction:0<6.6}"))?;
        let time = Time::new(hour, minute, second, micros * 1000).ok()?;
        let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
        Some(Self::new(date.to_datetime(time), offset))
    }

    pub(crate) fn iso(&self) -> String {
        self.to_string().replace(' ', "T")
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<Value> {
        Some(Value::Int(match name {
            "year" => self.time.year().into(),
            "month" => self.time.month().into(),
            "day" => self.time.day().into(),
            _ if self.is_date => return None,
            "hour" => self.time.hour().into(),
            "minute" => self.time.minute().into(),
            "second" => self.time.second().into(),
            "microsecond" => (self.time.subsec_nanosecond() / 1000).into(),
            _ => return None,
        }))
    }

    /// `None` unless both are dates, both have an offset, or both have a time and no offset.
    pub(crate) fn since(&self, start: &Self) -> Option<SignedDuration> {
        let shift = match (self.offset, start.offset) {
            (Some(own), Some(other)) => own.duration_since(other),
            (None, None) if self.is_date == start.is_date => SignedDuration::ZERO,
            _ => return None,
        };
        Some(self.time.duration_since(start.time) - shift)
    }

    pub(crate) fn order(&self, other: &Self) -> Option<Ordering> {
        Some(self.since(other)?.cmp(&SignedDuration::ZERO))
    }
}

fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// Numbers of one or two digits.
fn fields<const N: usize>(text: &str, separator: char) -> Option<[i8; N]> {
    let numbers = text.split(separator).map(|part| digits(part).filter(|_| part.len() <= 2));
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn offset(zone: &str) -> Option<Offset> {
    let (sign, size) = match zone.split_at(1) {
        ("Z", size) => return size.is_empty().then_some(Offset::UTC),
        (sign, size) => (if sign == "-" { -1 } else { 1 }, size),
    };
    let [hours, minutes] = fields(size, ':').or_else(|| fields(size, ':').map(|[it]| [it, 0]))?;
    Offset::from_seconds(sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60)).ok()
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pattern = match self.time.subsec_nanosecond() {
            _ if self.is_date => "%F",
            0..1000 => "%F %T",
            _ => "%F %T%.6f",
        };
        write!(f, "{}", self.time.strftime(pattern))?;
        self.offset.map_or(Ok(()), |offset| {
            let (sign, minutes) =
                (if offset.is_negative() { '-' } else { '+' }, offset.seconds().abs() / 60);
            write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
        })
    }
}

impl From<Moment> for Value {
    fn from(moment: Moment) -> Self {
        Self::object(Kind::Moment(moment))
    }
}

impl From<DateTime> for Value {
    fn from(time: DateTime) -> Self {
        Moment::new(time, None).into()
    }
}

impl Value {
    /// The date that `text` spells, if it is a YAML timestamp. See [`Str`].
    pub fn date(text: &str) -> Option<Self> {
        Moment::parse(text).map(|moment| Str::dated(moment).into())
    }

    /// With each string that stands for a date as that date.
    pub(crate) fn with_dates(&self) -> Self {
        if !self.has_templates() {
            return self.clone();
        }
        self.map_leaves(&|leaf| {
            if let Self::Str(it) = leaf { it.moment().map(Self::from) } else { None }
        })
    }
}
