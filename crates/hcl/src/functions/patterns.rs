//! Functions that take regular expressions, in the syntax of RE2.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};

use super::arguments::Arguments;
use super::signature::{ANY, Function, LIST, Outcome, STRING, bad, check_product, function};
use crate::{Type, Value};

const CACHE_SIZE: usize = 64;

pub(super) const FUNCTIONS: &[Function] = &[
    function("regex", &[STRING, STRING], ANY, first_match).typed(match_type_of),
    function("regexall", &[STRING, STRING], LIST, all_matches)
        .typed(|args| match_type_of(args).map(Type::list)),
    function("replace", &[STRING, STRING, STRING], STRING, replace),
];

fn compile(pattern: &str, argument: usize) -> Outcome<Rc<Regex>> {
    thread_local! {
        /// One pattern is often used by every instance of a resource, and compiling is slow.
        static CACHE: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
    }
    CACHE.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(pattern) {
            return Ok(Rc::clone(regex));
        }
        let regex = RegexBuilder::new(&translate(pattern))
            .octal(true)
            .size_limit(1 << 27)
            .build()
            .map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                bad(argument, format!("invalid regular expression: {cause}"))
            })?;
        if cache.len() == CACHE_SIZE {
            cache.clear();
        }
        Ok(Rc::clone(cache.entry(pattern.to_owned()).or_insert(Rc::new(regex))))
    })
}

/// To the syntax of the `regex` crate, where `\d` and the like cover all of Unicode, classes have
/// set operators, and a stray `{` is an error.
fn translate(pattern: &str) -> String {
    let (mut rest, mut out, mut in_class) = (pattern, String::new(), false);
    while let Some(c) = rest.chars().next() {
        let before = rest;
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => rest = translate_escape(rest, &mut out),
            '[' if !in_class => {
                in_class = true;
                rest = rest.strip_prefix('^').unwrap_or(rest);
                rest = rest.strip_prefix(']').unwrap_or(rest);
                out.push_str(&before[..before.len() - rest.len()]);
            }
            '[' if let Some((name, after)) =
                rest.strip_prefix(':').and_then(|rest| rest.split_once(":]")) =>
            {
                out.extend(["[:", name, ":]"]);
                rest = after;
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '-' if in_class && (out.ends_with('-') || out.ends_with(":]")) => out.push_str("\\-"),
            '{' if !in_class && !is_repetition(rest) => out.push_str("\\{"),
            _ => {
                in_class &= c != ']';
                out.push(c);
            }
        }
    }
    out
}

fn is_repetition(after_brace: &str) -> bool {
    let counts = after_brace.split_once('}').map_or("", |(counts, _)| counts);
    counts.starts_with(|c: char| c.is_ascii_digit())
        && counts.replacen(',', "", 1).bytes().all(|byte| byte.is_ascii_digit())
}

/// Translates what follows a backslash, and gives the text after it.
fn translate_escape<'a>(text: &'a str, out: &mut String) -> &'a str {
    let mut rest = text.chars();
    match rest.next() {
        Some('Q') => {
            let (literal, after) = rest.as_str().split_once("\\E").unwrap_or((rest.as_str(), ""));
            out.push_str(&regex::escape(literal));
            return after;
        }
        Some('p' | 'P' | 'x')
            if text[1..].starts_with('{')
                && let Some((name, after)) = text.split_once('}') =>
        {
            out.extend(["\\", name, "}"]);
            return after;
        }
        Some('d') => out.push_str("[[:digit:]]"),
        Some('D') => out.push_str("[[:^digit:]]"),
        Some('w') => out.push_str("[[:word:]]"),
        Some('W') => out.push_str("[[:^word:]]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some('b') => out.push_str(r"(?-u:\b)"),
        Some('B') => out.push_str(r"(?-u:\B)"),
        Some(c @ ('<' | '>')) => out.push(c),
        // A lone digit would be a back-reference, which must fail and not be read as octal.
        Some('1'..='7') if !rest.as_str().starts_with(|c: char| c.is_digit(8)) => {
            out.push_str(r"\8");
        }
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    rest.as_str()
}

fn match_type_of(args: &[Value]) -> Option<Type> {
    match_type(&*compile(args[0].as_str()?, 0).ok()?).ok()
}

fn match_type(regex: &Regex) -> Outcome<Type> {
    let groups = regex.captures_len() - 1;
    match regex.capture_names().flatten().count() {
        0 if groups == 0 => Ok(Type::String),
        0 => Ok(Type::tuple(vec![Type::String; groups])),
        named if named == groups => {
            Ok(Type::object(regex.capture_names().flatten().map(|name| (name, Type::String))))
        }
        _ => Err(bad(0, "either all groups must have names, or none")),
    }
}

fn match_value(found: &Captures<'_>, ty: &Type) -> Value {
    let text = |group: Option<regex::Match<'_>>| {
        group.map_or(Value::null(Type::String), |group| group.as_str().into())
    };
    match ty {
        Type::Object(object) => Value::object(
            object
                .attributes()
                .iter()
                .map(|each| (each.name.clone(), text(found.name(&each.name)))),
        ),
        Type::Tuple(_) => Value::tuple(found.iter().skip(1).map(text)),
        _ => text(found.get(0)),
    }
}

fn first_match(args: &Arguments<'_>) -> Outcome {
    let regex = compile(args.text(0), 0)?;
    let ty = match_type(&regex)?;
    let found = regex
        .captures(args.text(1))
        .ok_or_else(|| bad(1, "the pattern matches no part of the string"))?;
    Ok(match_value(&found, &ty))
}

fn all_matches(args: &Arguments<'_>) -> Outcome {
    let regex = compile(args.text(0), 0)?;
    let ty = match_type(&regex)?;
    Ok(Value::list(
        ty.clone(),
        regex.captures_iter(args.text(1)).map(|found| match_value(&found, &ty)),
    ))
}

fn replace(args: &Arguments<'_>) -> Outcome {
    let (text, search, replacement) = (args.text(0), args.text(1), args.text(2));
    let Some(pattern) = search.strip_prefix('/').and_then(|search| search.strip_suffix('/')) else {
        check_product(text.matches(search).count(), replacement.len())?;
        return Ok(text.replace(search, replacement).into());
    };
    let regex = compile(pattern, 1)?;
    check_product(regex.find_iter(text).count(), replacement.len())?;
    Ok(Value::from(&*regex.replace_all(text, replacement)))
}
