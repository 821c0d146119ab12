//! The filters of `community.general` that reshape lists and mappings.

use super::mappings::{LIST_MERGES, merge};
use super::ordering::{set_of, sorted_by};
use crate::error::Result;
use crate::eval::{Form, operators};
use crate::library::tests::version;
use crate::library::{Builtin, Call, ok};
use crate::{Dict, Error, Value, dict};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("community.general.dict_kv", "key", |call| {
        ok(dict! { call.need("key")? => &call.input })
    }),
    Builtin::new("community.general.dict", "", |call| {
        let entry = |pair| match &operators::items(pair)?[..] {
            [key, value] => Ok((key.clone(), value.clone())),
            _ => Err(Error::new("expected pairs of a key and a value")),
        };
        ok(call.items()?.iter().map(entry).collect::<Result<Dict>>()?)
    }),
    Builtin::new("community.general.counter", "", |call| {
        let mut counts = Dict::new();
        for item in call.items()? {
            let count = counts.entries_mut().entry(item).or_default();
            *count = (count.as_int().unwrap_or(0) + 1).into();
        }
        ok(counts)
    }),
    Builtin::new("community.general.groupby_as_dict", "attribute", |call| {
        let mut keyed = Dict::new();
        for item in call.items()? {
            let key = call.templar.member(&item, call.need("attribute")?)?;
            if keyed
                .insert(
                    call.templar
                        .finish(&key, Form::Result)
                        .map_err(|_| Error::new("an item lacks the attribute"))?,
                    item,
                )
                .is_some()
            {
                return Err(Error::new(format!("two items have the key {key:?}")));
            }
        }
        ok(keyed)
    }),
    Builtin::new("community.general.version_sort", "reverse", |call| {
        let key = |item: &Value| Ok(version::loose(&item.to_string())?.into());
        ok(sorted_by(&call.items()?, call.flag("reverse"), key)?)
    }),
    Builtin::new("community.general.lists_mergeby", "* recursive list_merge", merge_by),
    Builtin::new("community.general.lists_union", "* flatten", |call| {
        fold_sets(call, |left, right| left || right)
    }),
    Builtin::new("community.general.lists_intersect", "* flatten", |call| {
        fold_sets(call, |left, right| left && right)
    }),
    Builtin::new("community.general.lists_difference", "* flatten", |call| {
        fold_sets(call, |left, right| left && !right)
    }),
    Builtin::new("community.general.lists_symmetric_difference", "* flatten", |call| {
        fold_sets(call, |left, right| left != right)
    }),
];

/// With `flatten`, the input and each argument is a list of the lists.
fn fold_sets(call: &Call<'_>, keep: fn(bool, bool) -> bool) -> Result<Value> {
    let terms = std::iter::once(&call.input).chain(call.rest());
    let mut lists = terms.map(operators::items).collect::<Result<Vec<_>>>()?;
    if call.flag("flatten") {
        lists = lists.iter().flatten().map(operators::items).collect::<Result<_>>()?;
    }
    let mut lists = lists.into_iter();
    let first = lists.next().unwrap_or_default();
    ok(lists.try_fold(first, |left, right| set_of(&left, &right, keep))?)
}

/// The last argument names the key; the input and the others are lists, or lists of lists.
fn merge_by(call: &Call<'_>) -> Result<Value> {
    let (index, others) =
        call.rest().split_last().ok_or_else(|| Error::new("the key to merge by is missing"))?;
    let how = call.choice("list_merge", LIST_MERGES)?;
    let mut lists = Vec::new();
    for term in std::iter::once(&call.input).chain(others) {
        let items = operators::items(term)?;
        let inner: Option<Vec<_>> = items.iter().map(|item| item.as_list().cloned()).collect();
        lists.extend(inner.unwrap_or_else(|| vec![items]));
    }
    if let [only] = &lists[..] {
        return ok(only.clone());
    }
    let mut merged = Dict::new();
    for item in lists.iter().flatten() {
        let fields = item.as_dict().ok_or_else(|| Error::expected("a mapping", item))?;
        let Some(key) = fields.get_value(index) else { continue };
        if let Value::Dict(earlier) =
            merged.entries_mut().entry(key.clone()).or_insert(Dict::new().into())
        {
            merge(earlier, fields, call.flag("recursive"), how);
        }
    }
    let merged: Vec<Value> = merged.values().cloned().collect();
    ok(sorted_by(&merged, false, |item| call.templar.member(item, index))?)
}
