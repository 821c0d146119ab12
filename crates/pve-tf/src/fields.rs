//! Kinds of attribute that recur.

use std::ops::RangeInclusive;
use std::time::Duration;

use stead_hcl::Type;
use stead_provider::schema::{Field, list, number, string};

pub(crate) fn integer(range: RangeInclusive<i64>) -> Field {
    number().check(move |value| match value.as_i64() {
        Some(number) if range.contains(&number) => Ok(()),
        _ if *range.end() == i64::MAX => {
            Err(format!("must be a whole number from {}", range.start()))
        }
        _ => Err(format!("must be a whole number from {} to {}", range.start(), range.end())),
    })
}

pub(crate) fn count() -> Field {
    integer(0..=i64::MAX)
}

pub(crate) fn vmid() -> Field {
    integer(100..=999_999_999)
}

pub(crate) fn strings() -> Field {
    list(Type::String)
}

/// Empty text is also taken, for modules that pass it on to mean none.
pub(crate) fn optional_choice(choices: &'static [&'static str]) -> Field {
    text_that(
        move |text| choices.contains(&text),
        format!("must be one of: {}", choices.join(", ")),
    )
}

/// A device of one of the families, such as `scsi0`.
pub(crate) fn slot(families: &'static [&'static str]) -> Field {
    let is_slot = move |text: &str| {
        families
            .iter()
            .any(|it| text.strip_prefix(it).is_some_and(|number| number.parse::<u8>().is_ok()))
    };
    text_that(is_slot, format!("must be a number after one of: {}", families.join(", ")))
}

pub(crate) fn file_id() -> Field {
    text_that(is_file_id, "must have the form `STORAGE:TYPE/NAME`".into())
}

pub(crate) fn is_file_id(text: &str) -> bool {
    text.split_once(':').is_some_and(|(storage, name)| !storage.is_empty() && !name.is_empty())
}

pub(crate) fn text_that(
    is_valid: impl Fn(&str) -> bool + Send + Sync + 'static,
    complaint: String,
) -> Field {
    string().check(move |value| match value.as_str() {
        Some(text) if !text.is_empty() && !is_valid(text) => Err(complaint.clone()),
        _ => Ok(()),
    })
}

pub(crate) fn duration() -> Field {
    text_that(|text| parse_duration(text).is_some(), "must be a duration such as `15m`".into())
}

pub(crate) fn is_url(text: &str) -> bool {
    text.starts_with("http://") || text.starts_with("https://")
}

pub(crate) fn url() -> Field {
    text_that(is_url, "must start with `http://` or `https://`".into())
}

pub(crate) fn checksum_algorithm() -> Field {
    optional_choice(&["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
}

pub(crate) fn pattern() -> Field {
    text_that(|text| regex(text).is_ok(), "must be a regular expression".into())
}

pub(crate) fn regex(text: &str) -> stead_core::Result<regex::Regex> {
    let malformed = |error: regex::Error| {
        stead_core::Diagnostic::error(format!("`{text}` is not a regular expression"))
            .detail(error.to_string())
    };
    regex::Regex::new(text).map_err(malformed)
}

/// As Go writes one: `15m`, `1h30m`, `1.5s`.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    stead_hcl::parse_duration(text)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_as_go_writes_them() {
        assert_eq!(parse_duration("1h30m"), Some(Duration::from_mins(90)));
        assert_eq!(parse_duration("1.5s"), Some(Duration::from_millis(1500)));
        assert_eq!(parse_duration("0"), Some(Duration::ZERO));
        for bad in ["15", "m", "15 m", "1d", "-1s", "99999999999999999999999h"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
    }
}
