//! Functions on strings. A character is what a reader sees as one: a grapheme cluster.

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::Arguments;
use super::signature::{
    BOOL, Function, NUMBER, Outcome, STRING, STRINGS, bad, check_product, function,
};
use crate::{Type, Value};

/// The most padding that a function adds, so that a wrong number cannot use up the memory.
pub(super) const MAX_WIDTH: usize = 1 << 20;

pub(super) const FUNCTIONS: &[Function] = &[
    function("chomp", &[STRING], STRING, |args| {
        Ok(args.text(0).trim_end_matches(['\r', '\n']).into())
    }),
    function("endswith", &[STRING, STRING], BOOL, |args| {
        Ok(args.text(0).ends_with(args.text(1)).into())
    }),
    function("indent", &[NUMBER, STRING], STRING, indent),
    function("join", &[STRING, STRINGS.at_least_one()], STRING, join),
    function("lower", &[STRING], STRING, |args| {
        Ok(args.text(0).chars().map(lower).collect::<String>().into())
    }),
    function("split", &[STRING, STRING], STRINGS, split),
    function("startswith", &[STRING.unknown(), STRING], BOOL, starts_with),
    function("strcontains", &[STRING, STRING], BOOL, |args| {
        Ok(args.text(0).contains(args.text(1)).into())
    }),
    function("strrev", &[STRING], STRING, |args| {
        Ok(args.text(0).graphemes(true).rev().collect::<String>().into())
    }),
    function("substr", &[STRING, NUMBER, NUMBER], STRING, substring),
    function("title", &[STRING], STRING, title),
    function("trim", &[STRING, STRING], STRING, |args| {
        Ok(args.text(0).trim_matches(|c| args.text(1).contains(c)).into())
    }),
    function("trimprefix", &[STRING, STRING], STRING, |args| {
        Ok(args.text(0).strip_prefix(args.text(1)).unwrap_or(args.text(0)).into())
    }),
    function("trimspace", &[STRING], STRING, |args| Ok(args.text(0).trim().into())),
    function("trimsuffix", &[STRING, STRING], STRING, |args| {
        Ok(args.text(0).strip_suffix(args.text(1)).unwrap_or(args.text(0)).into())
    }),
    function("upper", &[STRING], STRING, |args| {
        Ok(args.text(0).chars().map(upper).collect::<String>().into())
    }),
];

/// One letter always gives one letter, so `ß` stays as it is.
fn upper(c: char) -> char {
    let mut letters = c.to_uppercase();
    letters.next().filter(|_| letters.next().is_none()).unwrap_or(c)
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn title(args: &Arguments<'_>) -> Outcome {
    let separates =
        |c: char| c.is_whitespace() || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
    let before = " ".chars().chain(args.text(0).chars());
    let letters = before
        .zip(args.text(0).chars())
        .map(|(before, c)| if separates(before) { upper(c) } else { c });
    Ok(letters.collect::<String>().into())
}

fn indent(args: &Arguments<'_>) -> Outcome {
    let width = Some(args.size(0)?)
        .filter(|width| *width <= MAX_WIDTH)
        .ok_or_else(|| bad(0, "the indent is too wide"))?;
    check_product(args.text(1).matches('\n').count(), width)?;
    Ok(args.text(1).replace('\n', &format!("\n{}", " ".repeat(width))).into())
}

fn join(args: &Arguments<'_>) -> Outcome {
    let lists =
        (1..args.values.len()).map(|index| args.texts(index)).collect::<Outcome<Vec<_>>>()?;
    check_product(lists.iter().map(Vec::len).sum(), args.text(0).len())?;
    Ok(lists.concat().join(args.text(0)).into())
}

fn split(args: &Arguments<'_>) -> Outcome {
    Ok(match args.text(0) {
        "" => Value::string_list(args.text(1).chars().map(String::from)),
        separator => Value::string_list(args.text(1).split(separator)),
    })
}

fn starts_with(args: &Arguments<'_>) -> Outcome {
    let (known, prefix) = (args[0].refinements().prefix.unwrap_or_default(), args.text(1));
    let decided = !args[0].is_unknown() || known.len() >= prefix.len();
    Ok(if decided { known.starts_with(prefix).into() } else { Value::unknown(Type::Bool) })
}

fn substring(args: &Arguments<'_>) -> Outcome {
    let characters = args.text(0).graphemes(true);
    let (offset, length) = (args.int(1)?, args.int(2)?);
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let start =
        if offset < 0 { characters.clone().count().saturating_sub(distance) } else { distance };
    // OpenTofu reads a length of 0 as "to the end" when the offset is negative.
    let length = usize::try_from(length).ok().filter(|length| *length > 0 || offset >= 0);
    Ok(characters.skip(start).take(length.unwrap_or(usize::MAX)).collect::<String>().into())
}
