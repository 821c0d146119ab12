//! A version becomes a list of numbers and words that sorts as the version does.

use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::regex::{Match, Regex};
use crate::{Error, Value};

pub(super) const TESTS: &[Builtin] =
    &[Builtin::new("version version_compare", "version operator strict version_type", compare)];

const OPERATORS: &[&str] =
    &["eq", "==", "=", "ne", "!=", "<>", "lt", "<", "le", "<=", "gt", ">", "ge", ">="];

fn compare(call: &Call<'_>) -> Result<Value> {
    if call.given("strict").is_some() && call.given("version_type").is_some() {
        return Err(Error::new("give only one of `strict` and `version_type`"));
    }
    let parse =
        match call.choice("version_type", &["loose", "strict", "semver", "semantic", "pep440"])? {
            "loose" if !call.flag("strict") => loose,
            "loose" | "strict" => strict,
            "pep440" => pep440,
            _ => semantic,
        };
    let key = |value: &Value, what: &str| {
        let text = value.to_string();
        if text.is_empty() {
            return Err(Error::new(format!("the version {what} cannot be empty")));
        }
        parse(&text)?.ok_or_else(|| Error::new(format!("`{text}` is not a version of this type")))
    };
    let order = operators::order(
        &key(&call.input, "value")?,
        &key(call.need("version")?, "to compare against")?,
    )
    .map_err(|_| Error::new("one version has a word where the other has a number"))?;
    ok(match call.choice("operator", OPERATORS)? {
        "ne" | "!=" | "<>" => order.is_ne(),
        "lt" | "<" => order.is_lt(),
        "le" | "<=" => order.is_le(),
        "gt" | ">" => order.is_gt(),
        "ge" | ">=" => order.is_ge(),
        _ => order.is_eq(),
    })
}

fn part(text: &str) -> Value {
    let number = text.parse().ok().filter(|_| !text.starts_with(['+', '-']));
    number.map_or_else(|| text.into(), Value::Int)
}

fn numbers(found: &Match<'_>) -> Vec<Value> {
    (1..=3).map(|index| part(found.group(index).unwrap_or("0"))).collect()
}

pub(in crate::library) fn loose(text: &str) -> Result<Option<Value>> {
    let parts = Regex::new("[0-9]+|[a-z]+|[^0-9a-z.]+")?.find_all(text)?;
    Ok(Some(parts.iter().map(|found| part(&text[found.range()])).collect()))
}

fn strict(text: &str) -> Result<Option<Value>> {
    let found = Regex::new(r"^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$")?.search(text)?;
    Ok(found.map(|found| {
        // A release comes after its alphas and betas.
        let stage = [found.group(4).unwrap_or("release"), found.group(5).unwrap_or("0")];
        numbers(&found).into_iter().chain(stage.map(part)).collect()
    }))
}

fn semantic(text: &str) -> Result<Option<Value>> {
    let found = Regex::new(r"^(\d+)\.(\d+)\.(\d+)(?:-([\w.-]+))?(?:\+[\w.-]+)?$")?.search(text)?;
    Ok(found.map(|found| {
        // A release comes after its previews, and in those a word comes after a number.
        let preview = found.group(4).into_iter().flat_map(|preview| preview.split('.')).map(part);
        let preview = preview.map(|part| Value::from([part.as_str().is_some().into(), part]));
        numbers(&found)
            .into_iter()
            .chain([found.group(4).is_none().into()])
            .chain(preview)
            .collect()
    }))
}

/// Python's packages: `1!2.0rc1.post2.dev3+local`.
fn pep440(text: &str) -> Result<Option<Value>> {
    let pattern = r"(?i)^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|preview|pre|a|b|c|rc)[-_.]?(\d*))?(?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([a-z\d._-]+))?$";
    Ok(Regex::new(pattern)?.search(text.trim())?.map(|found| {
        let number = |index, absent: i64| {
            Value::Int(found.group(index).map_or(absent, |it| it.parse().unwrap_or(0)))
        };
        let mut release: Vec<Value> =
            found.group(2).unwrap_or_default().split('.').map(part).collect();
        while release.pop_if(|last| *last == Value::Int(0)).is_some() {}
        // A bare development release comes before the alphas, and the release after its previews.
        let stage = match found.group(3).map(|word| word.to_lowercase().remove(0)) {
            None if found.group(5).is_none() && found.group(6).is_some() => 0,
            Some('a') => 1,
            Some('b') => 2,
            Some(_) => 3,
            None => 4,
        };
        let local =
            found.group(7).into_iter().flat_map(|local| local.split(['.', '_', '-'])).map(part);
        let local = local.map(|part| Value::from([part.as_int().is_some().into(), part])).collect();
        [
            number(1, 0),
            release.into(),
            stage.into(),
            number(4, 0),
            number(5, -1),
            number(6, i64::MAX),
            local,
        ]
        .into()
    }))
}
