//! The functions `lookup` and `query`.

use super::{Call, builtin_name};
use crate::error::Result;
use crate::eval::Form;
use crate::{Dict, Error, Lookup, Templar, Value};

pub(super) fn lookup(call: &Call<'_>, always_list: bool) -> Result<Value> {
    let as_list = always_list
        || call.get("wantlist").map(Value::defined).transpose()?.is_some_and(Value::is_truthy);
    let errors = call.choice("errors", &["strict", "warn", "ignore"])?;
    let lookups = call.templar.lookups.ok_or_else(|| Error::new("lookups cannot be used here"))?;
    let name = call.need_string("name")?;
    let (terms, options) = arguments(builtin_name(name), call)?;
    let request =
        Lookup { name, terms: &terms, options: &options, span: call.arguments.span.as_ref() };
    let mut found: Vec<Value> = match lookups.lookup(&request, call.templar) {
        Ok(found) => found.iter().map(Value::with_dates).collect(),
        Err(error) if errors == "strict" || error.is_exhausted() => return Err(error),
        Err(error) => {
            if errors == "warn" {
                call.templar.warn(error.maybe_at(request.span).into());
            }
            return Ok(if as_list { Vec::<Value>::new().into() } else { Value::None });
        }
    };
    let texts: Option<Vec<&str>> = found.iter().map(Value::as_str).collect();
    Ok(match texts {
        _ if as_list || found.is_empty() => found.into(),
        Some(texts) => texts.join(",").into(),
        None if found.len() == 1 => found.remove(0),
        None => found.into(),
    })
}

/// The terms and the options. Two lookups can do with some that are undefined.
fn arguments(name: &str, call: &Call<'_>) -> Result<(Vec<Value>, Dict)> {
    let finish = |value: &Value| match name {
        "first_found" => without_undefined(value, call.templar),
        _ => call.templar.finish(value, Form::Argument).map(Some),
    };
    let terms = call.rest().iter().filter_map(|term| finish(term).transpose());
    let mut options = Dict::new();
    for (key, value) in call.other_named() {
        let is_handed_back = key.as_str() == "default" && name == "env";
        let value =
            if is_handed_back && value.is_undefined()? { Some(value) } else { finish(&value)? };
        options.extend(value.map(|value| (key, value)));
    }
    Ok((terms.collect::<Result<_>>()?, options))
}

fn without_undefined(value: &Value, templar: &Templar<'_>) -> Result<Option<Value>> {
    match value {
        Value::List(items) => {
            let kept = items.iter().filter_map(|item| without_undefined(item, templar).transpose());
            kept.collect::<Result<Value>>().map(Some)
        }
        Value::Dict(entries) => {
            let mut kept = Dict::new();
            for (key, value) in entries {
                kept.extend(without_undefined(value, templar)?.map(|value| (key, value)));
            }
            Ok(Some(kept.into()))
        }
        _ if value.is_undefined()? || value.is_omit() => Ok(None),
        _ => templar.finish(value, Form::Argument).map(Some),
    }
}

impl Templar<'_> {
    /// Like [`Templar::resolve`], without the items and entries that use an undefined variable.
    pub fn resolve_defined(&self, value: &Value) -> Result<Value> {
        Ok(without_undefined(&self.expand(value)?, self)?.unwrap_or_default())
    }
}
