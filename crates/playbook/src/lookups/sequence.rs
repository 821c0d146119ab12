//! The `sequence` lookup: `start=1 end=9 stride=2 format=web%02d`, or `1-9/2:web%02d`.

use stead_core::Diagnostic;
use stead_template::{Dict, Error, Str, Templar, Value, dict};

use super::{Found, Query, check_length, mistake};
use crate::key_value;

pub(super) const OPTIONS: [&str; 5] = ["start", "end", "count", "stride", "format"];

pub(super) fn sequence(query: &Query<'_>) -> Found {
    if query.terms.is_empty() {
        return generate(query.options);
    }
    let mut values = Vec::new();
    for term in query.texts() {
        let mut options = query.options.clone();
        options.extend(read_term(&term)?);
        values.extend(generate(&options)?);
    }
    Ok(values)
}

fn read_term(term: &str) -> Result<Dict, Error> {
    let words = key_value::parse(&term.into())?;
    if words.rest.is_none() {
        return match words.pairs.names().find(|name| !OPTIONS.contains(name)) {
            Some(name) => Err(Diagnostic::error(format!("`sequence` has no option `{name}`"))
                .suggest(name, OPTIONS)
                .into()),
            None => Ok(words.pairs.clone()),
        };
    }
    let (range, format) = term.split_once(':').unwrap_or((term, "%d"));
    let (range, stride) = range.split_once('/').unwrap_or((range, "1"));
    let (start, end) = range.split_once('-').unwrap_or(("1", range));
    Ok(dict! { "start" => start, "end" => end, "stride" => stride, "format" => format })
}

fn generate(options: &Dict) -> Found {
    let number = |name: &str| -> Result<Option<i64>, Error> {
        let Some(text) = options.get(name).map(ToString::to_string) else { return Ok(None) };
        let parsed =
            text.strip_prefix("0x").map_or(text.parse(), |hex| i32::from_str_radix(hex, 16));
        let error =
            |_| mistake(format!("`{name}` of a sequence must be a whole number, not `{text}`"));
        parsed.map(|number| Some(number.into())).map_err(error)
    };
    let (start, stride) = (number("start")?.unwrap_or(1), number("stride")?.unwrap_or(1));
    let count = match (number("end")?, number("count")?) {
        (Some(_), None) | (None, Some(_)) if stride == 0 => 0,
        // Ansible's end lies one below the last step, which is one too far when counting down.
        (None, Some(count)) if stride < 0 && count > 0 => (count * stride - 1) / stride + 1,
        (None, Some(count)) => count,
        (Some(end), None) if (end - start).signum() * stride >= 0 => (end - start) / stride + 1,
        (Some(_), None) => {
            return Err(mistake("the `stride` of this sequence leads away from its `end`"));
        }
        _ => return Err(mistake("a sequence needs either `end` or `count`")),
    };
    check_length(count.try_into().unwrap_or(0))?;
    let format = options.get("format").cloned().unwrap_or("%d".into());
    let expression = Str::written("sequence", "format % number");
    let text = |at| -> Result<Value, Error> {
        Templar::new(&dict! { "format" => &format, "number" => start + at * stride })
            .expression(&expression)
    };
    (0..count).map(text).collect()
}
