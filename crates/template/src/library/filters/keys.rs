//! The filters of `community.general` that pick and rename the keys in a list of mappings.

use crate::error::Result;
use crate::library::call::string;
use crate::library::{Builtin, Call};
use crate::regex::Regex;
use crate::{Dict, Error, Value};

const PARAMETERS: &str = "target matching_parameter";

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("community.general.keep_keys", PARAMETERS, |call| pick(call, true)),
    Builtin::new("community.general.remove_keys", PARAMETERS, |call| pick(call, false)),
    Builtin::new("community.general.replace_keys", PARAMETERS, |call| {
        rekey(call, |key| {
            for rule in targets(call)? {
                let (Some(before), Some(after)) = (rule.get("before"), rule.get("after")) else {
                    return Err(Error::new("each target needs `before` and `after`"));
                };
                if matches(call, key, before)? {
                    return Ok(Some(after.clone()));
                }
            }
            Ok(Some(key.clone()))
        })
    }),
];

fn targets<'a>(call: &'a Call<'_>) -> Result<&'a [Value]> {
    match call.need("target")? {
        empty if !empty.is_truthy() => Err(Error::new("`target` cannot be empty")),
        Value::List(targets) => Ok(targets),
        one => Ok(std::slice::from_ref(one)),
    }
}

fn matches(call: &Call<'_>, key: &Value, target: &Value) -> Result<bool> {
    let (key, target) = (string(key)?, string(target)?);
    Ok(
        match call.choice("matching_parameter", &["equal", "starts_with", "ends_with", "regex"])? {
            "equal" => key == target,
            "starts_with" => key.starts_with(target),
            "ends_with" => key.ends_with(target),
            _ => Regex::new(target)?.match_start(key)?.is_some(),
        },
    )
}

fn pick(call: &Call<'_>, keeps: bool) -> Result<Value> {
    rekey(call, |key| {
        let mut each = targets(call)?.iter();
        let is_named =
            each.try_fold(false, |found, it| matches(call, key, it).map(|is| is || found))?;
        Ok((is_named == keeps).then(|| key.clone()))
    })
}

/// `new` gives each key's new name, or `None` to drop it.
fn rekey(call: &Call<'_>, new: impl Fn(&Value) -> Result<Option<Value>>) -> Result<Value> {
    let rekeyed = |item: &Value| {
        let mut kept = Dict::new();
        for (key, value) in item.as_dict().ok_or_else(|| Error::expected("a mapping", item))? {
            kept.extend(new(key)?.map(|key| (key, value)));
        }
        Ok(kept)
    };
    call.items()?.iter().map(rekeyed).collect()
}
