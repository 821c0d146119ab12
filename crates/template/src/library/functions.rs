use std::sync::atomic::AtomicUsize;

use super::lookup::lookup;
use super::{Builtin, Call, ok, time};
use crate::error::Result;
use crate::eval::operators;
use crate::value::Kind;
use crate::{Dict, Error, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    Builtin::new("range", "*", range),
    Builtin::shallow("dict namespace", "* **", |call| entries(call).map(Value::Dict)),
    Builtin::raw("lookup", "name * wantlist errors allow_unsafe **", |call| lookup(call, false)),
    Builtin::raw("query q", "name * wantlist errors allow_unsafe **", |call| lookup(call, true)),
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
