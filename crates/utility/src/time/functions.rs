use jiff::{SignedDuration, Timestamp};
use stead_hcl::{Number, Type, Value, parse_duration};

use super::moment::Moment;
use crate::run::Place;
use crate::table::Table;

pub(super) fn add(table: Table) -> Table {
    let without = |name| describe(Moment::utc(Timestamp::UNIX_EPOCH), name).ty();
    table
        .function("rfc3339_parse", ("timestamp", Type::String), without("rfc3339"), from_text)
        .function(
            "unix_timestamp_parse",
            ("unix_timestamp", Type::Number),
            without("unix"),
            from_unix,
        )
        .function(
            "duration_parse",
            ("duration", Type::String),
            measure(SignedDuration::ZERO).ty(),
            from_duration,
        )
}

fn from_text(_: &Place, given: &Value) -> Result<Value, String> {
    let moment = given.as_str().and_then(Moment::parse);
    Ok(describe(moment.ok_or("expected a time such as 2025-01-31T08:00:00Z")?, "rfc3339"))
}

fn from_unix(_: &Place, given: &Value) -> Result<Value, String> {
    let time = given.as_i64().and_then(|seconds| Timestamp::from_second(seconds).ok());
    Ok(describe(Moment::utc(time.ok_or("expected whole seconds since 1970")?), "unix"))
}

fn from_duration(_: &Place, given: &Value) -> Result<Value, String> {
    Ok(measure(given.as_str().and_then(parse_duration).ok_or("expected a duration such as 1h30m")?))
}

fn describe(moment: Moment, without: &str) -> Value {
    Value::object(moment.parts().into_iter().filter(|(name, _)| *name != without))
}

#[expect(clippy::cast_precision_loss, reason = "the real provider gives 64-bit floats")]
fn measure(duration: SignedDuration) -> Value {
    let nanoseconds = i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX);
    let fraction = |seconds: i64| {
        let unit = seconds * 1_000_000_000;
        let float = (nanoseconds / unit) as f64 + (nanoseconds % unit) as f64 / unit as f64;
        Number::from_f64(float).map_or(Value::NULL, Value::from)
    };
    Value::object([
        ("hours", fraction(3600)),
        ("minutes", fraction(60)),
        ("seconds", fraction(1)),
        ("milliseconds", (nanoseconds / 1_000_000).into()),
        ("microseconds", (nanoseconds / 1000).into()),
        ("nanoseconds", nanoseconds.into()),
    ])
}
