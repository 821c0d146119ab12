//! Python's `datetime` and `timedelta`, without time zones.

use std::fmt;

use jiff::civil::DateTime;
use jiff::fmt::strtime::{self, BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Builtin, Call, ok};
use crate::error::Result;
use crate::syntax::Arithmetic;
use crate::value::Kind;
use crate::{Error, Value};

const DAY: i64 = 86_400;

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("to_datetime", "format", |call| {
        let pattern = call.string("format")?.unwrap_or("%Y-%m-%d %H:%M:%S").replace(".%f", "%.f");
        let parsed = strtime::parse(pattern, call.str()?).and_then(|time| time.to_datetime());
        Ok(Value::object(Kind::Moment(Moment(parsed.map_err(failed)?))))
    }),
    Builtin::new("strftime", "second utc", |call| {
        let instant = call.given("second").map_or_else(|| Ok(Timestamp::now()), timestamp)?;
        strftime(call.str()?, &(&instant.to_zoned_datetime(zone(call))).into())
    }),
];

pub(super) const METHODS: &[Builtin] = &[
    Builtin::new("strftime", "format", |call| {
        strftime(call.need_string("format")?, &moment(call)?.0.into())
    }),
    Builtin::new("isoformat", "", |call| ok(moment(call)?.iso())),
    Builtin::new("weekday", "", |call| {
        ok(i64::from(moment(call)?.0.weekday().to_monday_zero_offset()))
    }),
    Builtin::new("timestamp", "", |call| {
        let instant = TimeZone::system().to_timestamp(moment(call)?.0).map_err(failed)?;
        ok(instant.as_duration().as_secs_f64())
    }),
    Builtin::new("total_seconds", "", |call| match call.input.as_object() {
        Some(Kind::Interval(interval)) => ok(interval.0.as_secs_f64()),
        _ => Err(Error::expected("the difference of two dates", &call.input)),
    }),
];

pub(crate) struct Moment(pub(crate) DateTime);

pub(crate) struct Interval(pub(crate) SignedDuration);

impl Moment {
    pub(crate) fn iso(&self) -> String {
        self.to_string().replace(' ', "T")
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<Value> {
        Some(Value::Int(match name {
            "year" => self.0.year().into(),
            "month" => self.0.month().into(),
            "day" => self.0.day().into(),
            "hour" => self.0.hour().into(),
            "minute" => self.0.minute().into(),
            "second" => self.0.second().into(),
            "microsecond" => (self.0.subsec_nanosecond() / 1000).into(),
            _ => return None,
        }))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0.subsec_nanosecond() < 1000;
        self.0.strftime(if whole { "%F %T" } else { "%F %T%.6f" }).fmt(f)
    }
}

impl Interval {
    /// Days, and the seconds and microseconds past them, which are never negative.
    fn parts(&self) -> (i64, i64, i64) {
        let micros = i64::try_from(self.0.as_micros()).unwrap_or_default();
        let seconds = micros.div_euclid(1_000_000);
        (seconds.div_euclid(DAY), seconds.rem_euclid(DAY), micros.rem_euclid(1_000_000))
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<Value> {
        let (days, seconds, micros) = self.parts();
        let parts = [("days", days), ("seconds", seconds), ("microseconds", micros)];
        parts.into_iter().find(|(part, _)| *part == name).map(|(_, number)| number.into())
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (days, seconds, micros) = self.parts();
        if days != 0 {
            write!(f, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(f, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if micros == 0 { Ok(()) } else { write!(f, ".{micros:06}") }
    }
}

pub(crate) fn arithmetic(operator: Arithmetic, left: &Value, right: &Value) -> Option<Value> {
    Some(Value::object(match (operator, left.as_object()?, right.as_object()?) {
        (Arithmetic::Subtract, Kind::Moment(end), Kind::Moment(start)) => {
            Kind::Interval(Interval(end.0.duration_since(start.0)))
        }
        (Arithmetic::Add, Kind::Moment(start), Kind::Interval(interval)) => {
            Kind::Moment(Moment(start.0.checked_add(interval.0).ok()?))
        }
        (Arithmetic::Subtract, Kind::Moment(end), Kind::Interval(interval)) => {
            Kind::Moment(Moment(end.0.checked_sub(interval.0).ok()?))
        }
        _ => return None,
    }))
}

pub(super) fn now(call: &Call<'_>) -> Result<Value> {
    let now = Timestamp::now().to_zoned_datetime(zone(call));
    match call.string("fmt")? {
        Some(pattern) => strftime(pattern, &(&now).into()),
        None => Ok(Value::object(Kind::Moment(Moment(now.datetime())))),
    }
}

fn moment<'a>(call: &'a Call<'_>) -> Result<&'a Moment> {
    match call.input.as_object() {
        Some(Kind::Moment(moment)) => Ok(moment),
        _ => Err(Error::expected("a date", &call.input)),
    }
}

fn zone(call: &Call<'_>) -> TimeZone {
    if call.flag("utc") { TimeZone::UTC } else { TimeZone::system() }
}

fn timestamp(seconds: &Value) -> Result<Timestamp> {
    let number = seconds.to_string().parse().map_err(|_| Error::expected("seconds", seconds))?;
    SignedDuration::try_from_secs_f64(number).and_then(Timestamp::from_duration).map_err(failed)
}

fn strftime(pattern: &str, time: &BrokenDownTime) -> Result<Value> {
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    time.to_string_with_config(&config, pattern.replace("%f", "%6f"))
        .map(Value::from)
        .map_err(failed)
}

fn failed(error: impl fmt::Display) -> Error {
    Error::new(error.to_string())
}

impl From<DateTime> for Value {
    fn from(time: DateTime) -> Self {
        Self::object(Kind::Moment(Moment(time)))
    }
}
