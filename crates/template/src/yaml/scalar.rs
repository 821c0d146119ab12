//! What an unquoted scalar means in YAML 1.1, as PyYAML reads it.

use crate::Value;

/// The value of `text`, unless it is a string.
pub(super) fn implicit(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::None),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            integer(text).map(Value::Int).or_else(|| float(text).map(Value::Float))
        }
        _ => boolean(text).map(Value::Bool),
    }
}

/// Like [`implicit`], for what templates will see, which tell a date from a string.
pub(super) fn with_dates(text: &str) -> Option<Value> {
    implicit(text).or_else(|| Value::date(text))
}

/// Like [`implicit`], in a file that is JSON, where `1e3` is a number.
pub(super) fn json(text: &str) -> Option<Value> {
    implicit(text)
        .or_else(|| text.parse().ok().filter(|_| text.contains(['e', 'E'])).map(Value::Float))
}

/// Whether other readers would take the string `text` for something else, were it not quoted.
pub(super) fn is_ambiguous(text: &str) -> bool {
    let huge_number = || is_digits(split_sign(text).1, 10) && !text.starts_with(['0', '_']);
    implicit(text).is_some() || matches!(text, "<<" | "=") || is_timestamp(text) || huge_number()
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn digits(text: &str, radix: u32) -> Option<i64> {
    is_digits(text, radix).then(|| i64::from_str_radix(&text.replace('_', ""), radix).ok())?
}

fn integer(text: &str) -> Option<i64> {
    let (sign, text) = split_sign(text);
    let magnitude = match text.as_bytes() {
        [b'0', b'x', ..] => digits(&text[2..], 16),
        [b'0', b'b', ..] => digits(&text[2..], 2),
        [b'0', ..] => digits(text, 8),
        [b'1'..=b'9', ..] => base_sixty(text),
        _ => None,
    };
    Some(magnitude? * i64::from(sign))
}

/// `90` or `1:30`.
fn base_sixty(text: &str) -> Option<i64> {
    let mut parts = text.split(':');
    let first = digits(parts.next()?, 10)?;
    parts.try_fold(first, |total, part| {
        let unit =
            digits(part, 10).filter(|n| *n < 60 && part.len() <= 2 && !part.contains('_'))?;
        total.checked_mul(60)?.checked_add(unit)
    })
}

/// A float needs its dot, and an exponent its sign: `1e3` is a string.
fn float(text: &str) -> Option<f64> {
    let (sign, unsigned) = split_sign(text);
    let magnitude = match unsigned {
        ".inf" | ".Inf" | ".INF" => f64::INFINITY,
        ".nan" | ".NaN" | ".NAN" if text == unsigned => f64::NAN,
        _ => {
            let (whole, rest) = unsigned.split_once('.')?;
            let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
            let first = if whole.is_empty() && text == unsigned { fraction } else { whole };
            let well_formed = first.starts_with(|c: char| c.is_ascii_digit())
                && (fraction.is_empty() || is_digits(fraction, 10))
                && exponent.starts_with(['+', '-']);
            if !well_formed {
                return None;
            }
            let whole = if whole.contains(':') { &base_sixty(whole)?.to_string() } else { whole };
            format!("{whole}.{rest}").replace('_', "").parse().ok()?
        }
    };
    Some(magnitude * f64::from(sign))
}

fn is_timestamp(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, ""));
    let widths: Vec<usize> =
        date.split('-').map(|part| if is_digits(part, 10) { part.len() } else { 0 }).collect();
    match widths[..] {
        [4, 2, 2] if date == text => true,
        [4, 1 | 2, 1 | 2] => time.matches(':').count() >= 2,
        _ => false,
    }
}
