//! The methods of Python's strings, lists and dicts.

pub(super) mod string;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use super::filters::ordering::sorted_by;
use super::{Arguments, Builtin, Call, Table, functions, ok, time};
use crate::error::Result;
use crate::eval::operators;
use crate::value::Kind;
use crate::{Dict, Error, List, Templar, Value};

const LIST_METHODS: &[Builtin] = &[
    Builtin::shallow("index", "value", |call| ok(index(&call.items()?, call.need("value")?)?)),
    Builtin::shallow("count", "value", |call| {
        let wanted = call.need("value")?;
        ok(call.items()?.iter().filter(|item| *item == wanted).count())
    }),
    Builtin::shallow("copy", "", |call| ok(call.input.shallow_copy())),
];

const DICT_METHODS: &[Builtin] = &[
    Builtin::raw("keys", "", |call| ok(call.items()?)),
    Builtin::shallow("values", "", |call| Ok(call.dict()?.values().collect())),
    Builtin::shallow("items", "", |call| Ok(pairs(call.dict()?).collect())),
    Builtin::shallow("copy", "", |call| ok(call.input.shallow_copy())),
    Builtin::raw("get", "key default", |call| {
        let key = call.need("key")?.defined()?;
        if operators::contains(&call.input, key)? {
            return call.templar.member(&call.input, key);
        }
        ok(call.get("default"))
    }),
];

const CYCLER_METHODS: &[Builtin] = &[Builtin::raw("next", "", |call| {
    let current = call.templar.member(&call.input, &"current".into());
    if let Some(Kind::Cycler { turns, .. }) = call.input.as_object() {
        turns.fetch_add(1, Ordering::Relaxed);
    }
    current
})];

static STRINGS: LazyLock<Table> = LazyLock::new(|| Table::new(&[string::METHODS]));

pub(crate) fn method(object: &Value, name: &str) -> Option<&'static Builtin> {
    let methods = match (object, object.as_object()) {
        (Value::Str(_), _) => return STRINGS.get(name),
        (Value::List(_), _) => LIST_METHODS,
        (Value::Dict(_), _) | (_, Some(Kind::Lazy { .. })) => DICT_METHODS,
        (_, Some(Kind::Moment(_) | Kind::Interval(_))) => time::METHODS,
        (_, Some(Kind::Cycler { .. })) => CYCLER_METHODS,
        _ => return None,
    };
    methods.iter().find(|method| method.names().any(|known| known == name))
}

pub(super) fn pairs(dict: &Dict) -> impl Iterator<Item = Value> {
    dict.iter().map(|(key, value)| List::tuple([key, value]))
}

fn index(items: &[Value], wanted: &Value) -> Result<usize> {
    items
        .iter()
        .position(|item| item == wanted)
        .ok_or_else(|| Error::new("the value is not in the list"))
}

/// The methods that change their object, and their parameters.
const MUTATORS: &[(&str, &str)] = &[
    ("append", "value"),
    ("extend", "value"),
    ("insert", "key value"),
    ("remove", "value"),
    ("pop", "key default"),
    ("sort", "* reverse"),
    ("reverse", ""),
    ("clear", ""),
    ("update", "* **"),
    ("setdefault", "key value"),
    ("__setitem__", "key value"),
];

pub(crate) fn is_mutator(name: &str) -> bool {
    MUTATORS.iter().any(|(mutator, _)| *mutator == name)
}

pub(crate) fn mutate(
    templar: &Templar<'_>,
    object: &mut Value,
    name: &str,
    arguments: Arguments,
) -> Result<Value> {
    let parameters = MUTATORS.iter().find(|(mutator, _)| *mutator == name).map_or("", |it| it.1);
    let call = Call { templar, parameters, input: Value::None, arguments };
    call.check()?;
    let result = match object {
        Value::List(list) if !list.is_tuple() => mutate_list(list.items_mut(), name, &call)?,
        Value::Dict(dict) => mutate_dict(dict, name, &call)?,
        _ => object.defined().map(|_| None)?,
    };
    result.ok_or_else(|| Error::missing(&name.into(), Some(object)))
}

fn mutate_list(items: &mut Vec<Value>, name: &str, call: &Call<'_>) -> Result<Option<Value>> {
    let index_given = || call.integer("key").map(|index| index.unwrap_or(-1));
    let position = |length| {
        operators::position(index_given()?, length)
            .ok_or_else(|| Error::new("the list has no such index"))
    };
    let value = || call.need("value")?.defined().cloned();
    match name {
        "append" => items.push(value()?),
        "extend" => items.extend(operators::items(&value()?)?),
        "insert" => {
            let nearest_end = if index_given()? < 0 { 0 } else { items.len() };
            items.insert(position(items.len()).unwrap_or(nearest_end), value()?);
        }
        "remove" => drop(items.remove(index(items, &value()?)?)),
        "pop" => return Ok(Some(items.remove(position(items.len())?))),
        "sort" => *items = sorted_by(items, call.flag("reverse"), |item| Ok(item.clone()))?,
        "reverse" => items.reverse(),
        "clear" => items.clear(),
        "__setitem__" => {
            let position = position(items.len())?;
            items[position] = value()?;
        }
        _ => return Ok(None),
    }
    Ok(Some(Value::None))
}

fn mutate_dict(dict: &mut Dict, name: &str, call: &Call<'_>) -> Result<Option<Value>> {
    let key = || call.need("key")?.defined().cloned();
    match name {
        "update" => dict.extend(functions::entries(call)?),
        "clear" => dict.entries_mut().clear(),
        "__setitem__" => drop(dict.insert(key()?, call.need("value")?)),
        "setdefault" => {
            return Ok(Some(
                dict.entries_mut().entry(key()?).or_insert(call.get("value").into()).clone(),
            ));
        }
        "pop" => {
            let key = key()?;
            let removed = dict.entries_mut().shift_remove(&key).or(call.get("default").cloned());
            return removed
                .map(Some)
                .ok_or_else(|| Error::new(format!("the mapping has no key {key:?}")));
        }
        _ => return Ok(None),
    }
    Ok(Some(Value::None))
}
