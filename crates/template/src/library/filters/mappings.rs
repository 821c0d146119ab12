use crate::error::Result;
use crate::library::methods::pairs;
use crate::library::{Builtin, Call, ok};
use crate::{Dict, Error, List, Value, dict};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("items", "", |call| Ok(pairs(call.dict()?).collect())),
    Builtin::shallow("dict2items", "key_name value_name", |call| {
        let (key_name, value_name) = field_names(call)?;
        Ok(call
            .dict()?
            .iter()
            .map(|(key, value)| dict! { key_name => key, value_name => value })
            .collect())
    }),
    Builtin::shallow("items2dict", "key_name value_name", |call| {
        let (key_name, value_name) = field_names(call)?;
        let entry = |item| {
            Ok((field(call, item, &key_name.into())?, field(call, item, &value_name.into())?))
        };
        ok(call.items()?.iter().map(entry).collect::<Result<Dict>>()?)
    }),
    Builtin::shallow("combine", "* recursive list_merge", combine),
    Builtin::raw("extract", "container morekeys", |call| {
        let more = call.given("morekeys").map_or(&[][..], Value::one_or_many);
        let mut keys = std::iter::once(&call.input).chain(more);
        keys.try_fold(call.need("container")?.clone(), |value, key| {
            call.templar.member(&value, key)
        })
    }),
    Builtin::shallow("rekey_on_member", "key duplicates", rekey),
    // A dict's keys are not attributes.
    Builtin::shallow("attr", "name", |call| match &call.input {
        Value::Dict(_) => Err(Error::missing(call.need("name")?, Some(&call.input))),
        object => call.templar.member(object, call.need("name")?),
    }),
];

pub(super) const LIST_MERGES: &[&str] =
    &["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"];

fn field_names<'a>(call: &'a Call<'_>) -> Result<(&'a str, &'a str)> {
    Ok((call.string("key_name")?.unwrap_or("key"), call.string("value_name")?.unwrap_or("value")))
}

fn field(call: &Call<'_>, item: &Value, name: &Value) -> Result<Value> {
    let value = call.templar.member(item.defined()?, name)?;
    if value.is_undefined()? {
        Err(Error::new(format!("an item has no key {name:?}")))
    } else {
        Ok(value)
    }
}

fn rekey(call: &Call<'_>) -> Result<Value> {
    let overwrites = call.choice("duplicates", &["error", "overwrite"])? == "overwrite";
    let items =
        call.input.as_dict().map_or_else(|| call.items(), |dict| Ok(dict.values().collect()))?;
    let mut keyed = Dict::new();
    for item in items {
        let key = field(call, &item, call.need("key")?)?;
        if keyed.insert(&key, item).is_some() && !overwrites {
            return Err(Error::new(format!("two items have the key {key:?}")));
        }
    }
    ok(keyed)
}

fn combine(call: &Call<'_>) -> Result<Value> {
    let lists = call.choice("list_merge", LIST_MERGES)?;
    let mut combined = Dict::new();
    for source in std::iter::once(&call.input).chain(call.rest()).flat_map(Value::one_or_many) {
        match call.templar.open(source.clone())? {
            Value::None => {}
            Value::Dict(dict) => merge(&mut combined, &dict, call.flag("recursive"), lists),
            other => return Err(Error::expected("a mapping", &other)),
        }
    }
    ok(combined)
}

pub(super) fn merge(base: &mut Dict, over: &Dict, recursive: bool, lists: &str) {
    for (key, value) in over {
        match (base.entries_mut().entry(key.clone()).or_default(), value) {
            (Value::Dict(old), Value::Dict(new)) if recursive => merge(old, new, recursive, lists),
            (Value::List(old), Value::List(new)) => *old = merge_lists(old, new, lists),
            (slot, _) => *slot = value.clone(),
        }
    }
}

fn merge_lists(old: &List, new: &List, how: &str) -> List {
    let kept = old.iter().filter(|item| !(how.ends_with("_rp") && new.contains(item)));
    match how {
        "keep" => old.clone(),
        "append" | "append_rp" => kept.chain(new).collect(),
        "prepend" | "prepend_rp" => new.iter().chain(kept).collect(),
        _ => new.clone(),
    }
}
