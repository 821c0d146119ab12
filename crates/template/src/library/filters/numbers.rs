use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("int", "default base", |call| {
        let base = call.integer("base")?.unwrap_or(10);
        let exact = call.input.as_int().or_else(|| parse_integer(call.input.as_str()?, base));
        let number =
            exact.or_else(|| Value::Float(parse_float(&call.input)?.trunc()).whole_number());
        ok(number.map(Value::Int).or(call.get("default").cloned()).unwrap_or(Value::Int(0)))
    }),
    Builtin::shallow("float", "default", |call| {
        ok(parse_float(&call.input)
            .map(Value::Float)
            .or(call.get("default").cloned())
            .unwrap_or(0.0.into()))
    }),
    Builtin::new("abs", "", |call| {
        if number(&call.input)? < 0.0 { operators::negative(&call.input) } else { ok(&call.input) }
    }),
    Builtin::new("round", "precision method", round),
    Builtin::new("log", "base", |call| {
        let input = number(&call.input)?;
        real(match call.given("base") {
            None => input.ln(),
            Some(Value::Int(10)) => input.log10(),
            Some(base) => input.ln() / number(base)?.ln(),
        })
    }),
    Builtin::new("pow", "y", |call| real(number(&call.input)?.powf(number(call.need("y")?)?))),
    Builtin::new("root", "base", |call| {
        real(number(&call.input)?.powf(1.0 / call.given("base").map_or(Ok(2.0), number)?))
    }),
    Builtin::new("human_readable", "isbits unit", human_readable),
    Builtin::new("human_to_bytes", "default_unit isbits", human_to_bytes),
    Builtin::new("filesizeformat", "binary", file_size),
];

fn number(value: &Value) -> Result<f64> {
    value.number().ok_or_else(|| Error::expected("a number", value))
}

fn real(number: f64) -> Result<Value> {
    if number.is_finite() { ok(number) } else { Err(Error::new("the result is not a real number")) }
}

fn parse_float(value: &Value) -> Option<f64> {
    value.number().or_else(|| value.as_str()?.trim().replace('_', "").parse().ok())
}

fn parse_integer(text: &str, base: i64) -> Option<i64> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        Some((digits.strip_prefix(prefix).filter(|_| base == 0 || base == radix)?, radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    let radix = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix))?;
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}

fn round(call: &Call<'_>) -> Result<Value> {
    let input = number(&call.input)?;
    let precision =
        i32::try_from(call.integer("precision")?.unwrap_or(0).clamp(-300, 300)).unwrap_or(0);
    let scale = 10_f64.powi(precision);
    let rounded =
        match (call.choice("method", &["common", "ceil", "floor"])?, usize::try_from(precision)) {
            ("ceil", _) => return ok((input * scale).ceil() / scale),
            ("floor", _) => return ok((input * scale).floor() / scale),
            (_, Ok(_)) if call.input.as_int().is_some() => return ok(&call.input),
            // Printing rounds the exact value, as Python does; scaling would round twice.
            (_, Ok(decimals)) => format!("{input:.decimals$}").parse().unwrap_or(input),
            (_, Err(_)) => {
                (input / 10_f64.powi(-precision)).round_ties_even() * 10_f64.powi(-precision)
            }
        };
    let rounded = Value::Float(rounded);
    ok(call.input.as_int().and(rounded.whole_number()).map_or(rounded, Value::Int))
}

/// Each unit's letter and word.
const UNITS: [(&str, &str); 9] = [
    ("B", ""),
    ("K", "kilo"),
    ("M", "mega"),
    ("G", "giga"),
    ("T", "tera"),
    ("P", "peta"),
    ("E", "exa"),
    ("Z", "zetta"),
    ("Y", "yotta"),
];

/// The largest unit that `size` fills.
fn unit_of(size: f64, base: f64) -> u8 {
    (0..9).rev().find(|power| size >= base.powi((*power).into())).unwrap_or(0)
}

fn unit_named(unit: &str) -> Option<u8> {
    let letter = unit.get(..1)?.to_ascii_uppercase();
    UNITS.iter().position(|(known, _)| *known == letter)?.try_into().ok()
}

fn human_readable(call: &Call<'_>) -> Result<Value> {
    let size = number(&call.input)?;
    let power =
        call.string("unit")?.map_or(unit_of(size, 1024.0), |unit| unit_named(unit).unwrap_or(0));
    let (short, long) = if call.flag("isbits") { ("b", "bits") } else { ("B", "Bytes") };
    let unit = if power == 0 { long } else { &[UNITS[usize::from(power)].0, short].concat() };
    ok(format!("{:.2} {unit}", size / 1024_f64.powi(power.into())))
}

fn human_to_bytes(call: &Call<'_>) -> Result<Value> {
    let text = call.text();
    let invalid = || Error::new(format!("`{text}` is not a size such as `10 MB`"));
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
    let size: f64 = digits.parse().ok().filter(|size| *size >= 0.0).ok_or_else(invalid)?;
    let written = Some(text[digits.len()..].trim()).filter(|unit| !unit.is_empty());
    let unit = written.or(call.string("default_unit")?).unwrap_or("B");
    let power = unit_named(unit).ok_or_else(invalid)?;
    let (letter, word) = UNITS[usize::from(power)];
    let (short, long) = if call.flag("isbits") { ("b", "bit") } else { ("B", "byte") };
    if unit.len() > 1
        && unit != [letter, short].concat()
        && unit.to_lowercase() != [word, long].concat()
    {
        return Err(invalid());
    }
    let bytes = Value::Float((size * 1024_f64.powi(power.into())).round_ties_even());
    ok(bytes.whole_number().ok_or_else(invalid)?)
}

fn file_size(call: &Call<'_>) -> Result<Value> {
    let size = parse_float(&call.input).ok_or_else(|| Error::expected("a number", &call.input))?;
    let (base, suffix) = if call.flag("binary") { (1024.0, "iB") } else { (1000.0, "B") };
    let power = unit_of(size, base);
    let unit = [UNITS[usize::from(power)].0, suffix].concat().replace("KB", "kB");
    ok(match power {
        0 if Value::Float(size) == Value::Int(1) => "1 Byte".to_owned(),
        0 => format!("{:.0} Bytes", size.trunc()),
        _ => format!("{:.1} {unit}", size / base.powi(power.into())),
    })
}
