//! A time with its offset from UTC, and Go's arithmetic on it.

use std::fmt;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use stead_hcl::Value;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    local: DateTime,
    offset: Offset,
}

impl Moment {
    pub(super) fn now() -> Self {
        Self::utc(Timestamp::now())
    }

    pub(super) fn utc(time: Timestamp) -> Self {
        Self { local: Offset::UTC.to_datetime(time), offset: Offset::UTC }
    }

    /// RFC 3339, and no other form of ISO 8601.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let spelled =
            text.strip_suffix('Z').map_or_else(|| text.to_owned(), |it| format!("{it}+00:00"));
        let parts = jiff::fmt::strtime::parse("%Y-%m-%dT%H:%M:%S%.f%:z", &spelled).ok()?;
        let is_padded = text.as_bytes().get(16) == Some(&b':');
        is_padded.then_some(Self { local: parts.to_datetime().ok()?, offset: parts.offset()? })
    }

    pub(super) fn unix(self) -> i64 {
        let since = self.local.duration_since(jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0));
        since.as_secs() - i64::from(since.subsec_nanos() < 0) - i64::from(self.offset.seconds())
    }

    /// `unit` is a plural such as `days`. The 31st of a shorter month spills into the next.
    pub(super) fn add(self, unit: &str, count: i64) -> Option<Self> {
        let (months, seconds) = match unit {
            "years" => (count.checked_mul(12)?, 0),
            "months" => (count, 0),
            "days" => (0, count.checked_mul(86400)?),
            "hours" => (0, count.checked_mul(3600)?),
            "minutes" => (0, count.checked_mul(60)?),
            _ => (0, count),
        };
        let month = (i64::from(self.local.year()) * 12 + i64::from(self.local.month()) - 1)
            .checked_add(months)?;
        let first =
            Date::new((month / 12).try_into().ok()?, (month % 12 + 1).try_into().ok()?, 1).ok()?;
        let seconds = seconds.checked_add(i64::from(self.local.day() - 1) * 86400)?;
        let local =
            first.to_datetime(self.local.time()).checked_add(SignedDuration::from_secs(seconds));
        Some(Self { local: local.ok()?, ..self })
    }

    /// Everything that a resource or a function tells of a time.
    pub(super) fn parts(self) -> [(&'static str, Value); 14] {
        let (local, week) = (self.local, self.local.iso_week_date());
        let number = |small: i16| Value::from(i32::from(small));
        [
            ("year", number(local.year())),
            ("month", number(local.month().into())),
            ("day", number(local.day().into())),
            ("hour", number(local.hour().into())),
            ("minute", number(local.minute().into())),
            ("second", number(local.second().into())),
            ("year_day", number(local.day_of_year())),
            ("month_name", local.strftime("%B").to_string().into()),
            ("weekday", number(local.weekday().to_sunday_zero_offset().into())),
            ("weekday_name", local.strftime("%A").to_string().into()),
            ("iso_year", number(week.year())),
            ("iso_week", number(week.week().into())),
            ("unix", self.unix().into()),
            ("rfc3339", self.to_string().into()),
        ]
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.local.strftime("%Y-%m-%dT%H:%M:%S"))?;
        let minutes = self.offset.seconds() / 60;
        let sign = if minutes < 0 { '-' } else { '+' };
        match minutes.abs() {
            0 => f.write_str("Z"),
            minutes => write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60),
        }
    }
}
