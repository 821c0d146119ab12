//! Unquoted YAML scalars as kubectl reads them. Ansible's reading differs: it takes `y`, `1e3`
//! and `0o17` for text, and `1:30` and dates for numbers and times.

use stead_template::Value;

/// `None` if the scalar is text.
pub(super) fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::None),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = text.replace('_', "");
            integer(&digits).map(Value::Int).or_else(|| float(&digits))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<i64> {
    let (sign, rest) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match rest.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &rest[2..]),
        [b'0', b'o' | b'O', ..] => (8, &rest[2..]),
        [b'0', b'b' | b'B', ..] => (2, &rest[2..]),
        [b'0', ..] => (8, rest),
        _ => (10, rest),
    };
    let unsigned = !digits.starts_with(['+', '-']);
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().filter(|_| unsigned)
}

/// A whole number is sent as an integer, which is what the server's fields take.
fn float(text: &str) -> Option<Value> {
    let number: f64 = text.parse().ok().filter(|number: &f64| number.is_finite())?;
    Some(number.to_string().parse().map_or(Value::Float(number), Value::Int))
}
