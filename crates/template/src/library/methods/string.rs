use crate::error::Result;
use crate::eval::operators;
use crate::library::call::string;
use crate::library::{Builtin, Call, format, ok};
use crate::{Error, List, Value};

pub(super) const METHODS: &[Builtin] = &[
    Builtin::new("split", "sep maxsplit", split),
    Builtin::new("rsplit", "sep maxsplit", rsplit),
    Builtin::new("splitlines", "keepends", |call| ok(lines(call.str()?, call.flag("keepends")))),
    Builtin::new("strip", "chars", strip),
    Builtin::new("lstrip", "chars", |call| ok(call.str()?.trim_start_matches(stripped(call)?))),
    Builtin::new("rstrip", "chars", |call| ok(call.str()?.trim_end_matches(stripped(call)?))),
    Builtin::new("startswith", "sub start end", |call| {
        has_affix(call, |it, sub| it.starts_with(sub))
    }),
    Builtin::new("endswith", "sub start end", |call| has_affix(call, |it, sub| it.ends_with(sub))),
    Builtin::new("find", "sub start end", |call| {
        ok(find(call, false)?.map_or(Value::Int(-1), Value::from))
    }),
    Builtin::new("rfind", "sub start end", |call| {
        ok(find(call, true)?.map_or(Value::Int(-1), Value::from))
    }),
    Builtin::new("index", "sub start end", |call| ok(find(call, false)?.ok_or_else(not_found)?)),
    Builtin::new("rindex", "sub start end", |call| ok(find(call, true)?.ok_or_else(not_found)?)),
    Builtin::new("count", "sub start end", |call| {
        ok(window(call)?.matches(call.need_string("sub")?).count())
    }),
    Builtin::new("upper", "", |call| ok(call.str()?.to_uppercase())),
    Builtin::new("lower casefold", "", |call| ok(call.str()?.to_lowercase())),
    Builtin::new("capitalize", "", |call| ok(capitalized(call.str()?, |_| false))),
    Builtin::new("title", "", |call| ok(capitalized(call.str()?, |c| !c.is_alphabetic()))),
    Builtin::new("swapcase", "", |call| {
        ok(call.str()?.chars().map(|c| in_case(c, c.is_lowercase())).collect::<String>())
    }),
    Builtin::new("replace", "old new count", replace),
    Builtin::new("join", "iterable", |call| {
        let items = operators::items(call.need("iterable")?)?;
        ok(operators::join(&items.iter().map(string).collect::<Result<Vec<_>>>()?, call.str()?)?)
    }),
    Builtin::new("format", "* **", |call| {
        ok(format::braces(call.str()?, call.rest(), &call.other_named().collect())?)
    }),
    Builtin::new("isdigit isdecimal isnumeric", "", |call| consists_of(call, char::is_numeric)),
    Builtin::new("isalpha", "", |call| consists_of(call, char::is_alphabetic)),
    Builtin::new("isalnum", "", |call| consists_of(call, char::is_alphanumeric)),
    Builtin::new("isspace", "", |call| consists_of(call, char::is_whitespace)),
    Builtin::new("isascii", "", |call| ok(call.str()?.is_ascii())),
    Builtin::new("islower", "", is_lower),
    Builtin::new("isupper", "", is_upper),
    Builtin::new("ljust", "width fillchar", |call| pad(call, |_, _| 0)),
    Builtin::new("rjust", "width fillchar", |call| pad(call, |missing, _| missing)),
    Builtin::new("center", "width fillchar", center),
    Builtin::new("zfill", "width", |call| {
        let text = call.str()?;
        let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
        let missing = call.size("width")?.unwrap_or(0).saturating_sub(text.chars().count());
        ok([sign, &"0".repeat(missing), digits].concat())
    }),
    Builtin::new("partition", "sep", |call| {
        let (text, separator) = (call.str()?, call.need_string("sep")?);
        ok(List::tuple(
            text.split_once(separator).map_or([text, "", ""], |(a, b)| [a, separator, b]),
        ))
    }),
    Builtin::new("rpartition", "sep", |call| {
        let (text, separator) = (call.str()?, call.need_string("sep")?);
        ok(List::tuple(
            text.rsplit_once(separator).map_or(["", "", text], |(a, b)| [a, separator, b]),
        ))
    }),
    Builtin::new("removeprefix", "sub", |call| {
        ok(call.str()?.strip_prefix(call.need_string("sub")?).unwrap_or(call.str()?))
    }),
    Builtin::new("removesuffix", "sub", |call| {
        ok(call.str()?.strip_suffix(call.need_string("sub")?).unwrap_or(call.str()?))
    }),
];

pub(in crate::library) fn split(call: &Call<'_>) -> Result<Value> {
    ok(pieces(call.str()?, call.string("sep")?, call.size("maxsplit")?)?)
}

fn rsplit(call: &Call<'_>) -> Result<Value> {
    let reverse = |text: &str| text.chars().rev().collect::<String>();
    let (text, separator) = (reverse(call.str()?), call.string("sep")?.map(reverse));
    Ok(pieces(&text, separator.as_deref(), call.size("maxsplit")?)?
        .into_iter()
        .rev()
        .map(reverse)
        .collect())
}

fn pieces<'a>(text: &'a str, separator: Option<&str>, cuts: Option<usize>) -> Result<Vec<&'a str>> {
    let most = cuts.map_or(usize::MAX, |cuts| cuts + 1);
    match separator {
        Some("") => Err(Error::new("the separator is empty")),
        Some(separator) => Ok(text.splitn(most, separator).collect()),
        None => {
            let mut words = Vec::new();
            let mut rest = text.trim_start();
            while !rest.is_empty() {
                let cut = rest.split_once(char::is_whitespace).filter(|_| words.len() + 1 < most);
                let (word, after) = cut.unwrap_or((rest, ""));
                words.push(word);
                rest = after.trim_start();
            }
            Ok(words)
        }
    }
}

pub(in crate::library) fn lines(mut text: &str, keep_ends: bool) -> Vec<&str> {
    let is_break =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (length, ending) = text.match_indices(is_break).next().unwrap_or((text.len(), ""));
        let next = length + ending.len() + usize::from(text[length..].starts_with("\r\n"));
        lines.push(&text[..if keep_ends { next } else { length }]);
        text = &text[next..];
    }
    lines
}

fn stripped(call: &Call<'_>) -> Result<impl Fn(char) -> bool> {
    let chars = call.string("chars")?;
    Ok(move |c: char| chars.map_or(c.is_whitespace(), |chars| chars.contains(c)))
}

pub(in crate::library) fn strip(call: &Call<'_>) -> Result<Value> {
    ok(call.text().trim_matches(stripped(call)?))
}

pub(in crate::library) fn replace(call: &Call<'_>) -> Result<Value> {
    let (old, new) = (call.need("old")?.to_string(), call.need("new")?.to_string());
    let (text, most) = (call.text(), call.size("count")?.unwrap_or(usize::MAX));
    operators::check_text(text.matches(&old).take(most).count().saturating_mul(new.len()))?;
    ok(text.replacen(&old, &new, most))
}

/// The part of the string between the arguments `start` and `end`.
fn window(call: &Call<'_>) -> Result<String> {
    Ok(operators::slice(&call.input, [call.integer("start")?, call.integer("end")?, None])?
        .to_string())
}

fn has_affix(call: &Call<'_>, has: fn(&str, &str) -> bool) -> Result<Value> {
    let (text, wanted) = (window(call)?, call.need("sub")?);
    let choices = wanted.one_or_many();
    ok(choices
        .iter()
        .map(string)
        .collect::<Result<Vec<_>>>()?
        .iter()
        .any(|affix| has(&text, affix)))
}

/// In characters.
fn find(call: &Call<'_>, last: bool) -> Result<Option<usize>> {
    let (text, wanted) = (window(call)?, call.need_string("sub")?);
    let skipped = operators::slice(&call.input, [None, call.integer("start")?.or(Some(0)), None])?;
    let found = if last { text.rfind(wanted) } else { text.find(wanted) };
    Ok(found.map(|at| skipped.to_string().chars().count() + text[..at].chars().count()))
}

fn not_found() -> Error {
    Error::new("the text was not found")
}

fn in_case(c: char, upper: bool) -> String {
    if upper { c.to_uppercase().collect() } else { c.to_lowercase().collect() }
}

/// Lower case, but for the first character and each that follows the end of a word.
pub(in crate::library) fn capitalized(text: &str, ends_word: fn(char) -> bool) -> String {
    let mut upper = true;
    text.chars().map(|c| in_case(c, std::mem::replace(&mut upper, ends_word(c)))).collect()
}

fn consists_of(call: &Call<'_>, class: fn(char) -> bool) -> Result<Value> {
    ok(!call.str()?.is_empty() && call.str()?.chars().all(class))
}

pub(in crate::library) fn is_lower(call: &Call<'_>) -> Result<Value> {
    ok(call.text().contains(char::is_lowercase) && !call.text().contains(char::is_uppercase))
}

pub(in crate::library) fn is_upper(call: &Call<'_>) -> Result<Value> {
    ok(call.text().contains(char::is_uppercase) && !call.text().contains(char::is_lowercase))
}

pub(in crate::library) fn center(call: &Call<'_>) -> Result<Value> {
    // Python puts an odd space on the left if the width is odd too.
    pad(call, |missing, width| missing / 2 + (missing & width & 1))
}

/// `on_left` divides the padding, given its amount and the width.
fn pad(call: &Call<'_>, on_left: fn(usize, usize) -> usize) -> Result<Value> {
    let (text, width) = (call.text(), call.size("width")?.unwrap_or(80));
    let fill = call.string("fillchar")?.unwrap_or(" ");
    if fill.chars().count() != 1 {
        return Err(Error::new("the fill must be one character"));
    }
    let missing = width.saturating_sub(text.chars().count());
    let left = on_left(missing, width);
    ok([&fill.repeat(left), &*text, &fill.repeat(missing - left)].concat())
}
