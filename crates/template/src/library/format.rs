//! Python's `%` and `str.format`.

use crate::error::Result;
use crate::eval::operators;
use crate::{Dict, Error, Value};

/// `pattern % values`
pub(crate) fn percent(pattern: &str, values: &Value) -> Result<String> {
    let tuple = values.as_list().filter(|list| list.is_tuple());
    let mut unused = tuple.map_or(std::slice::from_ref(values), |tuple| tuple).iter();
    let mut out = String::new();
    let mut rest = Scanner(pattern);
    while let Some(text) = rest.until('%') {
        out.push_str(text);
        if rest.one_of("%").is_some() {
            out.push('%');
            continue;
        }
        let value = match rest.one_of("(").and_then(|_| rest.until(')')) {
            Some(key) => {
                values.get(key).ok_or_else(|| Error::new(format!("`{key}` has no value")))?
            }
            None => unused.next().ok_or_else(|| Error::new("too few values for the format"))?,
        };
        out.push_str(&Spec::after_percent(&mut rest)?.apply(value)?);
    }
    if unused.len() > 0 && values.as_dict().is_none() {
        return Err(Error::new("too many values for the format"));
    }
    Ok(out + rest.0)
}

/// `pattern.format(*positional, **named)`
pub(super) fn braces(pattern: &str, positional: &[Value], named: &Dict) -> Result<String> {
    let mut automatic = 0..;
    let mut out = String::new();
    let mut rest = Scanner(pattern);
    while let Some(text) = rest.until('{') {
        out.push_str(&text.replace("}}", "}"));
        if rest.one_of("{").is_some() {
            out.push('{');
            continue;
        }
        let field = rest.until('}').ok_or_else(|| Error::new("a `{` has no `}`"))?;
        let (field, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = field.split_once('!').unwrap_or((field, ""));
        let mut parts = path.split(['.', '[']).map(|part| part.trim_end_matches(']'));
        let first = match parts.next().unwrap_or_default() {
            "" => automatic.next().and_then(|index| positional.get(index)),
            name => {
                name.parse().map_or_else(|_| named.get(name), |index: usize| positional.get(index))
            }
        };
        let step = |value: &'_ Value, part: &str| match (value, part.parse::<usize>()) {
            (Value::List(list), Ok(index)) => list.get(index).cloned(),
            _ => value.get(part).cloned(),
        };
        let value =
            first.and_then(|first| parts.try_fold(first.clone(), |it, part| step(&it, part)));
        let value = value.ok_or_else(|| Error::new(format!("`{{{path}}}` has no value")))?;
        let value = match conversion {
            "" => value,
            "s" => value.to_string().into(),
            _ => format!("{value:?}").into(),
        };
        out.push_str(&Spec::in_braces(spec)?.apply(&value)?);
    }
    Ok(out + &rest.0.replace("}}", "}"))
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, after) = self.0.split_once(end)?;
        self.0 = after;
        Some(before)
    }

    fn one_of(&mut self, choices: &str) -> Option<char> {
        let c = self.0.chars().next().filter(|c| choices.contains(*c))?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn number(&mut self) -> Result<usize> {
        let digits: String = std::iter::from_fn(|| self.one_of("0123456789")).collect();
        let number = if digits.is_empty() { Ok(0) } else { digits.parse::<u16>() };
        number.map(usize::from).map_err(|_| Error::new("the width in the format is too large"))
    }

    fn precision(&mut self) -> Result<Option<usize>> {
        self.one_of(".").map(|_| Ok(self.number()?.min(1000))).transpose()
    }
}

#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

impl Spec {
    fn after_percent(rest: &mut Scanner<'_>) -> Result<Self> {
        let flags: String = std::iter::from_fn(|| rest.one_of("-+ #0")).collect();
        let mut spec = Self {
            sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
            alternate: flags.contains('#'),
            width: rest.number()?,
            precision: rest.precision()?,
            kind: Some(rest.one_of("srcdiuxXoeEfFgG").ok_or_else(invalid)?),
            ..Self::default()
        };
        spec.zeros =
            flags.contains('0') && !flags.contains('-') && !matches!(spec.kind, Some('s' | 'r'));
        spec.align = (!spec.zeros).then_some(if flags.contains('-') { '<' } else { '>' });
        Ok(spec)
    }

    fn in_braces(text: &str) -> Result<Self> {
        let mut chars = text.chars();
        let fill = chars.next().filter(|_| chars.as_str().starts_with(['<', '>', '^', '=']));
        let mut rest = Scanner(if fill.is_some() { chars.as_str() } else { text });
        let spec = Self {
            fill,
            align: rest.one_of("<>^="),
            sign: rest.one_of("+- ").filter(|sign| *sign != '-'),
            alternate: rest.one_of("#").is_some(),
            zeros: rest.one_of("0").is_some(),
            width: rest.number()?,
            grouping: rest.one_of(",_"),
            precision: rest.precision()?,
            kind: rest.one_of("scdxXobeEfFgG%"),
        };
        if rest.0.is_empty() { Ok(spec) } else { Err(invalid()) }
    }

    fn apply(&self, value: &Value) -> Result<String> {
        let text = match (self.kind, value) {
            (None, Value::Float(_)) if self.precision.is_some() => return self.number('g', value),
            (None, Value::Int(_) | Value::Float(_)) => return self.number(' ', value),
            (Some('r'), _) => format!("{value:?}"),
            (Some('c'), Value::Int(code)) => {
                u32::try_from(*code).ok().and_then(char::from_u32).ok_or_else(invalid)?.to_string()
            }
            (None | Some('s' | 'c'), _) => value.to_string(),
            (Some(kind), _) => return self.number(kind, value),
        };
        Ok(self.pad(
            "",
            &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
            '<',
        ))
    }

    fn number(&self, kind: char, value: &Value) -> Result<String> {
        let number = value.number().ok_or_else(|| Error::expected("a number", value))?;
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        let whole = || operators::integer(value).map(i64::unsigned_abs);
        let (prefix, digits) = match kind.to_ascii_lowercase() {
            ' ' => ("", value.to_string().trim_start_matches('-').to_owned()),
            'x' => ("0x", format!("{:x}", whole()?)),
            'o' => ("0o", format!("{:o}", whole()?)),
            'b' => ("0b", format!("{:b}", whole()?)),
            'f' => ("", format!("{size:.precision$}")),
            '%' => ("", format!("{:.precision$}%", size * 100.0)),
            'e' => ("", scientific(size, precision).0),
            'g' => ("", general(size, precision.max(1))),
            _ => ("", whole().map_or_else(|_| format!("{:.0}", size.trunc()), |it| it.to_string())),
        };
        let sign = if number < 0.0 { Some('-') } else { self.sign };
        let prefix = String::from_iter(sign) + if self.alternate { prefix } else { "" };
        let case = |text: String| if kind.is_uppercase() { text.to_uppercase() } else { text };
        Ok(self.pad(&case(prefix), &case(self.group(digits)), if self.zeros { '=' } else { '>' }))
    }

    fn group(&self, mut digits: String) -> String {
        let Some(separator) = self.grouping else { return digits };
        let whole = digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len());
        (1..whole).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, separator));
        digits
    }

    fn pad(&self, prefix: &str, body: &str, default_align: char) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.chars().count());
        let fill = self.fill.unwrap_or(if self.zeros { '0' } else { ' ' }).to_string();
        let (before, between, after) = match self.align.unwrap_or(default_align) {
            '<' => (0, 0, missing),
            '^' => (missing / 2, 0, missing - missing / 2),
            '=' => (0, missing, 0),
            _ => (missing, 0, 0),
        };
        [&fill.repeat(before), prefix, &fill.repeat(between), body, &fill.repeat(after)].concat()
    }
}

fn invalid() -> Error {
    Error::new("the format is invalid or not supported")
}

/// The text and its exponent.
fn scientific(size: f64, precision: usize) -> (String, isize) {
    let text = format!("{size:.precision$e}");
    let Some((digits, power)) = text.split_once('e') else { return (text, 0) };
    let power = power.parse().unwrap_or_default();
    (format!("{digits}e{power:+03}"), power)
}

fn general(size: f64, significant: usize) -> String {
    let (text, power) = scientific(size, significant - 1);
    let decimals = (significant - 1).checked_add_signed(-power).filter(|_| power >= -4);
    let text = decimals.map_or(text, |decimals| format!("{size:.decimals$}"));
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let trimmed = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
    format!("{}{exponent}", trimmed.trim_end_matches('.'))
}
