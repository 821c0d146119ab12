use crate::error::Result;
use crate::eval::{Form, operators};
use crate::library::call::string;
use crate::library::{Arguments, Builtin, Call, Callee, Family, ok};
use crate::syntax::Arithmetic;
use crate::{Error, List, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::raw("length count", "", |call| match &call.input {
        Value::Str(text) => ok(text.chars().count()),
        Value::Dict(dict) => ok(dict.len()),
        _ => ok(call.items()?.len()),
    }),
    Builtin::raw("list", "", |call| Ok(call.items()?.iter().collect())),
    Builtin::raw("first", "", |call| ok(call.items()?.first().ok_or_else(empty)?)),
    Builtin::raw("last", "", |call| ok(call.items()?.last().ok_or_else(empty)?)),
    Builtin::raw("reverse", "", |call| match &call.input {
        Value::Str(text) => ok(text.chars().rev().collect::<String>()),
        _ => Ok(call.items()?.iter().rev().collect()),
    }),
    Builtin::shallow("join", "d attribute", |call| {
        let text = |item| Ok(call.templar.finish(item, Form::Argument)?.to_string());
        let separator = call.get("d").map(Value::to_string).unwrap_or_default();
        let items = call.attributes()?.iter().map(text).collect::<Result<Vec<_>>>()?;
        ok(operators::join(&items, &separator)?)
    }),
    Builtin::shallow("sum", "attribute start", |call| {
        let start = call.get("start").cloned().unwrap_or(Value::Int(0));
        let add =
            |total, item: &Value| operators::arithmetic(Arithmetic::Add, &total, item.defined()?);
        call.attributes()?.iter().try_fold(start, add)
    }),
    Builtin::raw("map", "* **", map),
    Builtin::raw("select", "* **", |call| select(call, true)),
    Builtin::raw("reject", "* **", |call| select(call, false)),
    Builtin::raw("selectattr", "<path> * **", |call| select(call, true)),
    Builtin::raw("rejectattr", "<path> * **", |call| select(call, false)),
    Builtin::shallow("flatten", "levels skip_nulls", |call| {
        let mut flat = Vec::new();
        flatten(&call.items()?, call.size("levels")?, call.flag_or("skip_nulls", true), &mut flat)?;
        ok(flat)
    }),
    Builtin::shallow("batch", "linecount fill_with", |call| {
        let size = positive(call, "linecount")?;
        Ok(call.items()?.chunks(size).map(|batch| filled(call, batch, size)).collect())
    }),
    Builtin::shallow("slice", "slices fill_with", |call| {
        let (items, count) = (call.items()?, positive(call, "slices")?);
        let (size, longer) = (items.len() / count, items.len() % count);
        let start = |index: usize| index * size + index.min(longer);
        Ok((0..count)
            .map(|index| filled(call, &items[start(index)..start(index + 1)], size + 1))
            .collect())
    }),
];

pub(super) fn empty() -> Error {
    Error::undefined("the item is undefined: the list is empty")
}

/// The input's items; as in Jinja, none has none.
fn items_or_none(call: &Call<'_>) -> Result<List> {
    if operators::is_true(&call.input)? { call.items() } else { Ok(List::new()) }
}

/// The filter or test that the first argument names, and the other arguments for it.
fn delegate(call: &Call<'_>, family: Family) -> Result<Option<impl Fn(Value) -> Result<Value>>> {
    let Some((name, rest)) = call.rest().split_first() else { return Ok(None) };
    let callee = Callee::new(family, string(name)?);
    let arguments =
        Arguments { positional: rest.to_vec(), named: call.other_named().collect(), span: None };
    Ok(Some(move |item| callee.call(call.templar, item, arguments.clone())))
}

fn map(call: &Call<'_>) -> Result<Value> {
    let items = items_or_none(call)?;
    if let Some(filter) = delegate(call, Family::Filter)? {
        return items.into_iter().map(filter).collect();
    }
    let path = call.need("attribute")?;
    let attribute = |item| match (call.attribute(item, path)?, call.given("default")) {
        (value, Some(default)) if value.is_undefined()? => ok(default),
        (value, _) => Ok(value),
    };
    items.iter().map(attribute).collect()
}

fn select(call: &Call<'_>, wanted: bool) -> Result<Value> {
    let test = delegate(call, Family::Test)?;
    let mut chosen = Vec::new();
    for item in items_or_none(call)? {
        let value =
            call.get("<path>").map_or_else(|| ok(&item), |path| call.attribute(&item, path))?;
        let verdict = match &test {
            Some(test) => test(value)?,
            None => value,
        };
        if operators::is_true(&verdict)? == wanted {
            chosen.push(item);
        }
    }
    ok(chosen)
}

fn flatten(
    items: &[Value],
    levels: Option<usize>,
    skip_nulls: bool,
    flat: &mut Vec<Value>,
) -> Result<()> {
    for item in items {
        match item.defined()? {
            _ if skip_nulls && (item.is_none() || item == "None" || item == "null") => {}
            Value::List(inner) if levels != Some(0) => {
                flatten(inner, levels.map(|levels| levels - 1), skip_nulls, flat)?;
            }
            _ => flat.push(item.clone()),
        }
    }
    Ok(())
}

fn positive(call: &Call<'_>, name: &str) -> Result<usize> {
    call.size(name)?
        .filter(|size| *size > 0)
        .ok_or_else(|| Error::new(format!("`{name}` must be at least 1")))
}

fn filled(call: &Call<'_>, items: &[Value], size: usize) -> Value {
    items.iter().chain(call.given("fill_with").into_iter().cycle()).take(size).collect()
}
