//! `format` and `formatlist`.

use dashu_int::ops::UnsignedAbs;
use unicode_segmentation::UnicodeSegmentation;

use super::arguments::Arguments;
use super::signature::{ANY, Function, Outcome, STRING, STRINGS, bad, check_product, function};
use super::strings::MAX_WIDTH;
use crate::eval::unknown_with_prefix;
use crate::{Kind, Number, Type, Value, ValueError};

pub(super) const FUNCTIONS: &[Function] = &[
    function("format", &[STRING, ANY.nullable().unknown().repeated()], STRING, format),
    function("formatlist", &[STRING, ANY.nullable().unknown().repeated()], STRINGS, format_list),
];

fn format(args: &Arguments<'_>) -> Outcome {
    if args.values.iter().all(Value::is_wholly_known) {
        return fill(args.text(0), &args.values[1..]);
    }
    Ok(unknown_with_prefix(args.text(0).split_once('%').map_or("", |(prefix, _)| prefix)))
}

fn format_list(args: &Arguments<'_>) -> Outcome {
    let values = &args.values[1..];
    let open_ended = |value: &Value| match value.kind() {
        Kind::Unknown(ty) => {
            matches!(ty, Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_))
        }
        Kind::Set(items) => items.len() > 1 && !value.is_wholly_known(),
        _ => false,
    };
    if values.iter().any(open_ended) {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let count = values.iter().find_map(Value::as_items).map_or(1, <[_]>::len);
    if let Some(at) =
        values.iter().position(|value| value.as_items().is_some_and(|items| items.len() != count))
    {
        return Err(bad(
            at + 1,
            format!("every list must have as many items as the first, {count}"),
        ));
    }
    let mut length = 0;
    let rows = (0..count).map(|index| {
        let row: Vec<_> = values
            .iter()
            .map(|value| value.as_items().map_or(value, |items| &items[index]).clone())
            .collect();
        if row.iter().all(Value::is_wholly_known) {
            let text = fill(args.text(0), &row)?;
            length += text.as_str().map_or(0, str::len);
            check_product(1, length).map(|()| text)
        } else {
            Ok(Value::unknown_not_null(Type::String))
        }
    });
    Ok(Value::list(Type::String, rows.collect::<Outcome<Vec<_>>>()?))
}

fn fill(mut rest: &str, values: &[Value]) -> Outcome {
    let (mut text, mut next, mut used) = (String::new(), 0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        text.push_str(literal);
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        rest = after;
        let verb = Verb::parse(&mut rest)
            .ok_or_else(|| bad(0, "invalid text after `%`; write `%%` for a percent sign"))?;
        next = verb.position.unwrap_or(next + 1);
        used = used.max(next);
        let value = values
            .get(next - 1)
            .ok_or_else(|| bad(0, format!("the format needs {next} values or more")))?;
        text.push_str(&verb.apply(value).map_err(|error| {
            bad(next, format!("cannot format with `%{}`: {error}", verb.letter))
        })?);
        check_product(1, text.len())?;
    }
    if used < values.len() {
        return Err(bad(used + 1, "the format does not use this value"));
    }
    Ok((text + rest).into())
}

/// `%[flags][width][.precision][[position]]letter`
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let take = |rest: &mut &'a str, set: &str| {
            let (taken, after) =
                rest.split_at(rest.find(|c| !set.contains(c)).unwrap_or(rest.len()));
            *rest = after;
            taken
        };
        let number = |rest: &mut &'a str| match take(rest, "0123456789") {
            "" => Some(0),
            digits => digits.parse().ok().filter(|number| *number <= MAX_WIDTH),
        };
        let mut verb = Self {
            flags: take(rest, "0#-+ "),
            width: number(rest)?,
            precision: None,
            position: None,
            letter: ' ',
        };
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            verb.precision = Some(number(rest)?);
        }
        if let Some(after) = rest.strip_prefix('[') {
            *rest = after;
            verb.position = Some(number(rest).filter(|position| *position > 0)?);
            *rest = rest.strip_prefix(']')?;
        }
        verb.letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
        *rest = &rest[1..];
        Some(verb)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value) -> Result<String, ValueError> {
        let ty = match self.letter {
            'v' => return self.any(value).map(|text| self.pad(&text, self.has('0'))),
            't' => Type::Bool,
            's' | 'q' => Type::String,
            'b' | 'd' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'g' | 'G' => Type::Number,
            _ => return Err(ValueError::new("there is no such verb")),
        };
        match value.convert(&ty)?.kind() {
            Kind::Bool(flag) => Ok(flag.to_string()),
            Kind::String(text) => self.string(text),
            Kind::Number(number) if "bdoxX".contains(self.letter) => self.integer(number),
            Kind::Number(number) => Ok(self.float(number)),
            _ => Err(ValueError::new("the value is null")),
        }
    }

    fn any(&self, value: &Value) -> Result<String, ValueError> {
        match value.kind() {
            Kind::String(text) if !self.has('#') => Ok(text.to_owned()),
            Kind::Number(number) if !self.has('#') => Ok(match number.digits(true) {
                Some(digits) => format!(
                    "{}{}",
                    if number.is_negative() { "-" } else { "" },
                    digits.general(None)
                ),
                None => number.to_string(),
            }),
            _ => value.to_plain_json(),
        }
    }

    fn string(&self, text: &str) -> Result<String, ValueError> {
        let limit = self.precision.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let text: String = text.graphemes(true).take(limit).collect();
        let text = if self.letter == 'q' { Value::from(text).to_plain_json()? } else { text };
        Ok(self.pad(&text, self.has('0')))
    }

    fn integer(&self, number: &Number) -> Result<String, ValueError> {
        let size = number
            .to_integer()
            .ok_or_else(|| ValueError::new("the number is not whole"))?
            .unsigned_abs();
        let (prefix, digits) = match self.letter {
            _ if self.precision == Some(0) && number.is_zero() => return Ok(String::new()),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        Ok(self.signed(
            number,
            if self.has('#') { prefix } else { "" },
            &(zeros + &digits),
            self.precision.is_none(),
        ))
    }

    fn float(&self, number: &Number) -> String {
        let precision = self.precision.map(usize::cast_signed);
        let general = self.letter.eq_ignore_ascii_case(&'g');
        let Some(digits) = number.digits(general && precision.is_none()) else {
            return self.pad(&number.to_string(), false);
        };
        let text = match self.letter {
            _ if general => digits.general(precision),
            'f' => digits.plain(precision.or(Some(6))),
            _ => digits.scientific(precision.unwrap_or(6)),
        };
        self.signed(
            number,
            "",
            &if self.letter.is_uppercase() { text.to_uppercase() } else { text },
            true,
        )
    }

    fn signed(
        &self,
        number: &Number,
        prefix: &str,
        digits: &str,
        may_pad_with_zeros: bool,
    ) -> String {
        let sign = if number.is_negative() {
            "-"
        } else {
            ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or_default()
        };
        let missing = self.width.saturating_sub(sign.len() + prefix.len() + digits.len());
        let zeros = if may_pad_with_zeros && self.has('0') && !self.has('-') { missing } else { 0 };
        self.pad(&[sign, prefix, &"0".repeat(zeros), digits].concat(), false)
    }

    fn pad(&self, text: &str, zeros: bool) -> String {
        let padding = if zeros { "0" } else { " " }
            .repeat(self.width - text.graphemes(true).take(self.width).count());
        if self.has('-') { [text, &padding] } else { [&padding, text] }.concat()
    }
}
