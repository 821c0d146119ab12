//! The filters and methods of dates, and Python's `timedelta`.

use std::fmt;

use jiff::fmt::strtime::{self, BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Builtin, Call, ok};
use crate::error::Result;
use crate::syntax::Arithmetic;
use crate::value::{Kind, Moment};
use crate::{Error, Value};

const DAY: i64 = 86_400;

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("to_datetime", "format", |call| {
        let pattern = call.string("format")?.unwrap_or("%Y-%m-%d %H:%M:%S").replace(".%f", "%.f");
        let text = call.str()?;
        // Python's `%z` takes `Z` and `+01:00` too.
        let parsed = strtime::parse(&pattern, text)
            .or_else(|error| strtime::parse(pattern.replace("%z", "%:z"), text).or(Err(error)))
            .or_else(|error| strtime::parse(&pattern, text.replace('Z', "+0000")).or(Err(error)))
            .map_err(failed)?;
        ok(Moment::new(parsed.to_datetime().map_err(failed)?, parsed.offset()))
    }),
    Builtin::new("strftime", "second utc", |call| {
        let instant = call.given("second").map_or_else(|| Ok(Timestamp::now()), timestamp)?;
        strftime(call.str()?, &(&instant.to_zoned_datetime(zone(call))).into())
    }),
];

pub(super) const METHODS: &[Builtin] = &[
    Builtin::new("strftime", "format", |call| {
        let mut time = BrokenDownTime::from(moment(call)?.time);
        time.set_offset(moment(call)?.offset);
        strftime(call.need_string("format")?, &time)
    }),
    Builtin::new("isoformat", "", |call| ok(moment(call)?.iso())),
    Builtin::new("date", "", |call| {
        ok(Moment { time: moment(call)?.time.start_of_day(), offset: None, is_date: true })
    }),
    Builtin::new("time", "", |call| {
        let text = Moment::new(moment(call)?.time, None).to_string();
        ok(text.rsplit(' ').next())
    }),
    Builtin::new("weekday", "", |call| {
        ok(i64::from(moment(call)?.time.weekday().to_monday_zero_offset()))
    }),
    Builtin::new("timestamp", "", |call| {
        let zone = moment(call)?.offset.map_or_else(TimeZone::system, TimeZone::fixed);
        let instant = zone.to_timestamp(moment(call)?.time).map_err(failed)?;
        ok(instant.as_duration().as_secs_f64())
    }),
    Builtin::new("total_seconds", "", |call| match call.input.as_object() {
        Some(Kind::Interval(interval)) => ok(interval.0.as_secs_f64()),
        _ => Err(Error::expected("the difference of two dates", &call.input)),
    }),
];

pub(crate) struct Interval(pub(crate) SignedDuration);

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
            Kind::Interval(Interval(end.since(start)?))
        }
        (Arithmetic::Add, Kind::Moment(start), Kind::Interval(interval)) => {
            Kind::Moment(Moment { time: start.time.checked_add(interval.0).ok()?, ..*start })
        }
        (Arithmetic::Subtract, Kind::Moment(end), Kind::Interval(interval)) => {
            Kind::Moment(Moment { time: end.time.checked_sub(interval.0).ok()?, ..*end })
        }
        _ => return None,
    }))
}

pub(super) fn now(call: &Call<'_>) -> Result<Value> {
    let now = Timestamp::now().to_zoned_datetime(zone(call));
    match call.string("fmt")? {
        Some(pattern) => strftime(pattern, &(&now).into()),
        None => ok(now.datetime()),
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
