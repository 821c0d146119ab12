//! Filters that compare items: sorting, grouping and sets.

#![expect(clippy::mutable_key_type, reason = "what can change in a value is not hashed")]

use std::cmp::Ordering;
use std::collections::HashSet;

use super::lists::empty;
use crate::error::Result;
use crate::eval::operators;
use crate::library::methods::pairs;
use crate::library::{Builtin, Call, ok};
use crate::{Error, List, Value};

/// The set filters keep the order of their input, where Python's sets have none.
pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("sort", "reverse case_sensitive attribute", |call| {
        ok(sorted_by(&call.items()?, call.flag("reverse"), |item| key(call, item))?)
    }),
    Builtin::shallow("dictsort", "case_sensitive by reverse", |call| {
        let by = Value::from(usize::from(call.choice("by", &["key", "value"])? == "value"));
        let key = |pair: &Value| Ok(folded(call, call.attribute(pair, &by)?));
        ok(sorted_by(&pairs(call.dict()?).collect::<Vec<_>>(), call.flag("reverse"), key)?)
    }),
    Builtin::shallow("min", "case_sensitive attribute", |call| extreme(call, Ordering::Less)),
    Builtin::shallow("max", "case_sensitive attribute", |call| extreme(call, Ordering::Greater)),
    Builtin::shallow("groupby", "attribute default case_sensitive", group),
    Builtin::shallow("unique", "case_sensitive attribute", |call| {
        let is_whole = |item: &Value| matches!(item, Value::Dict(_) | Value::List(_));
        let folds = call.given("case_sensitive").is_some_and(|it| !it.is_truthy());
        if folds && call.given("attribute").is_none() && call.items()?.iter().any(is_whole) {
            return Err(Error::new("`case_sensitive=false` cannot apply to lists and mappings"));
        }
        let mut seen = HashSet::new();
        let first = |item| key(call, &item).map(|key| seen.insert(key).then_some(item)).transpose();
        call.items()?.into_iter().filter_map(first).collect()
    }),
    Builtin::shallow("union", "other", |call| combine_sets(call, |left, right| left || right)),
    Builtin::shallow("intersect", "other", |call| combine_sets(call, |left, right| left && right)),
    Builtin::shallow("difference", "other", |call| {
        combine_sets(call, |left, right| left && !right)
    }),
    Builtin::shallow("symmetric_difference", "other", |call| {
        combine_sets(call, |left, right| left != right)
    }),
];

fn folded(call: &Call<'_>, value: Value) -> Value {
    match value.as_str() {
        Some(text) if !call.flag("case_sensitive") => text.to_lowercase().into(),
        _ => value,
    }
}

/// What `item` is compared by. `attribute` may name several, with commas between them.
fn key(call: &Call<'_>, item: &Value) -> Result<Value> {
    let part = |path: &Value| Ok(folded(call, call.attribute(item, path)?.defined()?.clone()));
    match call.given("attribute") {
        None => Ok(folded(call, item.defined()?.clone())),
        Some(Value::Str(paths)) if paths.contains(',') => {
            paths.split(',').map(|path| part(&path.into())).collect()
        }
        Some(path) => part(path),
    }
}

/// Stable, also in reverse. A merge sort, because the standard one cannot be left with an error.
pub(in crate::library) fn sorted_by(
    items: &[Value],
    reverse: bool,
    key: impl Fn(&Value) -> Result<Value>,
) -> Result<Vec<Value>> {
    fn sort(mut left: Vec<(Value, &Value)>, ahead: Ordering) -> Result<Vec<(Value, &Value)>> {
        if left.len() < 2 {
            return Ok(left);
        }
        let mut right = sort(left.split_off(left.len() / 2), ahead)?.into_iter().peekable();
        let mut merged = Vec::new();
        for entry in sort(left, ahead)? {
            while let Some((key, _)) = right.peek()
                && operators::order(key, &entry.0)? == ahead
            {
                merged.extend(right.next());
            }
            merged.push(entry);
        }
        merged.extend(right);
        Ok(merged)
    }
    let keyed = items.iter().map(|item| Ok((key(item)?, item))).collect::<Result<_>>()?;
    let sorted = sort(keyed, if reverse { Ordering::Greater } else { Ordering::Less })?;
    Ok(sorted.into_iter().map(|(_, item)| item.clone()).collect())
}

fn extreme(call: &Call<'_>, better: Ordering) -> Result<Value> {
    let mut items = call.items()?.into_iter();
    let first = items.next().ok_or_else(empty)?;
    items.try_fold(first, |best, item| {
        Ok(if operators::order(&key(call, &item)?, &key(call, &best)?)? == better {
            item
        } else {
            best
        })
    })
}

fn group(call: &Call<'_>) -> Result<Value> {
    let name = |item: &Value| match (
        call.attribute(item, call.need("attribute")?)?,
        call.given("default"),
    ) {
        (value, Some(default)) if value.is_undefined()? => ok(default),
        (value, _) => value.defined().cloned(),
    };
    let mut groups: Vec<(Value, List)> = Vec::new();
    for item in sorted_by(&call.items()?, false, |item| Ok(folded(call, name(item)?)))? {
        let name = name(&item)?;
        match groups.last_mut() {
            Some((last, members)) if folded(call, last.clone()) == folded(call, name.clone()) => {
                members.push(item);
            }
            _ => groups.push((name, List::from_iter([item]))),
        }
    }
    Ok(groups.into_iter().map(|(name, members)| List::tuple([name, members.into()])).collect())
}

fn combine_sets(call: &Call<'_>, keep: fn(bool, bool) -> bool) -> Result<Value> {
    ok(set_of(&call.items()?, &operators::items(call.need("other")?)?, keep)?)
}

/// `keep` is told whether an item is in `left`, and whether in `right`.
pub(super) fn set_of(left: &List, right: &List, keep: fn(bool, bool) -> bool) -> Result<List> {
    let in_left: HashSet<&Value> = left.iter().map(Value::defined).collect::<Result<_>>()?;
    let in_right: HashSet<&Value> = right.iter().map(Value::defined).collect::<Result<_>>()?;
    let mut seen = HashSet::new();
    let kept = |item: &&Value| keep(in_left.contains(item), in_right.contains(item));
    Ok(left.iter().chain(right).filter(kept).filter(|item| seen.insert(*item)).collect())
}
