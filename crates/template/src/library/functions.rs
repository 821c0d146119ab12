use std::sync::atomic::AtomicUsize;

use super::{Builtin, Call, ok, time};
use crate::error::Result;
use crate::eval::operators;
use crate::value::Kind;
use crate::{Dict, Error, Lookup, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin::new("range", "*", range),
    Builtin::shallow("dict namespace", "* **", |call| entries(call).map(Value::Dict)),
    Builtin::new("lookup", "name * wantlist errors allow_unsafe **", |call| lookup(call, false)),
    Builtin::new("query q", "name * wantlist errors allow_unsafe **", |call| lookup(call, true)),
    Builtin::new("now", "utc fmt", time::now),
    Builtin::new("undef", "hint", |call| {
        Err(Error::undefined(call.string("hint")?.unwrap_or("this variable must be overridden")))
    }),
    Builtin::shallow("cycler", "*", |call| {
        let items = call.rest().iter().collect();
        ok(Value::object(Kind::Cycler { items, turns: AtomicUsize::new(0) }))
    }),
    Builtin::new("joiner", "sep", |call| {
        let separator = call.get("sep").map_or(", ".into(), Value::clone);
        ok(Value::object(Kind::Joiner { separator, turns: AtomicUsize::new(0) }))
    }),
];

fn range(call: &Call<'_>) -> Result<Value> {
    let bounds = call.rest().iter().map(operators::integer).collect::<Result<Vec<_>>>()?;
    let (first, end, stride) = match bounds[..] {
        [end] => (0, end, 1),
        [first, end] => (first, end, 1),
        [_, _, 0] => return Err(Error::new("the step cannot be zero")),
        [first, end, stride] => (first, end, stride),
        _ => return Err(Error::new("it takes one to three arguments")),
    };
    let count = (i128::from(end) - i128::from(first)) / i128::from(stride);
    operators::check_size(count.max(0).try_into().unwrap_or(usize::MAX))?;
    let numbers = std::iter::successors(Some(first), |number| number.checked_add(stride));
    Ok(numbers.take_while(|number| end.cmp(number) == stride.cmp(&0)).collect())
}

/// The arguments of `dict()` and `update()`: mappings, lists of pairs, and named values.
pub(super) fn entries(call: &Call<'_>) -> Result<Dict> {
    let mut dict = Dict::new();
    for source in call.rest() {
        if let Value::Dict(entries) = call.templar.open(source.clone())? {
            dict.extend(entries);
            continue;
        }
        for pair in operators::items(source)? {
            let [key, value] = &operators::items(&pair)?[..] else {
                return Err(Error::new("expected pairs of a key and a value"));
            };
            dict.insert(key.defined()?, value);
        }
    }
    dict.extend(call.other_named());
    Ok(dict)
}

fn lookup(call: &Call<'_>, always_list: bool) -> Result<Value> {
    let as_list = always_list || call.flag("wantlist");
    let errors = call.choice("errors", &["strict", "warn", "ignore"])?;
    let lookups = call.templar.lookups.ok_or_else(|| Error::new("lookups cannot be used here"))?;
    let request = Lookup {
        name: call.need_string("name")?,
        terms: call.rest(),
        options: &call.other_named().collect(),
        span: call.arguments.span.as_ref(),
    };
    let mut found = match lookups.lookup(&request, call.templar) {
        Ok(found) => found,
        Err(error) if errors == "strict" || error.is_exhausted() => return Err(error),
        Err(error) => {
            if errors == "warn" {
                call.templar.warn(request.span.into_iter().fold(error, Error::at).into());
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
