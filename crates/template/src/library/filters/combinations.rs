//! Filters that make tuples from the items of lists.

use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call};
use crate::{Error, List, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("zip", "* strict", |call| {
        let lists = lists(call)?;
        if call.flag("strict") && lists.iter().any(|list| list.len() != lists[0].len()) {
            return Err(Error::new("the lists differ in length"));
        }
        Ok(zip(&lists, lists.iter().map(|list| list.len()).min(), &Value::None))
    }),
    Builtin::shallow("zip_longest", "* fillvalue", |call| {
        let lists = lists(call)?;
        Ok(zip(&lists, lists.iter().map(|list| list.len()).max(), &call.get("fillvalue").into()))
    }),
    Builtin::shallow("product", "* repeat", |call| {
        let lists = lists(call)?;
        let count = lists.len() * call.size("repeat")?.unwrap_or(1);
        pick(&lists.iter().cycle().take(count).collect::<Vec<_>>(), |_, _| true)
    }),
    Builtin::shallow("permutations", "r", |call| {
        let items = call.items()?;
        pick(&vec![&items; call.size("r")?.unwrap_or(items.len())], |taken, next| {
            !taken.contains(&next)
        })
    }),
    Builtin::shallow("combinations", "r", |call| {
        let count = call.need("r").and_then(|_| call.size("r"))?.unwrap_or(0);
        pick(&vec![&call.items()?; count], |taken, next| {
            taken.last().is_none_or(|last| *last < next)
        })
    }),
    Builtin::shallow("subelements", "subelements skip_missing", subelements),
];

fn lists(call: &Call<'_>) -> Result<Vec<List>> {
    std::iter::once(&call.input).chain(call.rest()).map(operators::items).collect()
}

fn zip(lists: &[List], length: Option<usize>, fill: &Value) -> Value {
    let row = |index| List::tuple(lists.iter().map(|list| list.get(index).unwrap_or(fill)));
    (0..length.unwrap_or(0)).map(row).collect()
}

/// Every way to take one item from each list, where `may_follow` allows its index.
fn pick(lists: &[&List], may_follow: fn(&[usize], usize) -> bool) -> Result<Value> {
    let mut ways = vec![Vec::new()];
    for (depth, list) in lists.iter().enumerate() {
        operators::check_size(ways.len().saturating_mul(list.len()).saturating_mul(depth + 1))?;
        let mut longer = Vec::new();
        for taken in &ways {
            let allowed = (0..list.len()).filter(|next| may_follow(taken, *next));
            longer.extend(allowed.map(|next| [&taken[..], &[next]].concat()));
        }
        ways = longer;
    }
    Ok(ways
        .iter()
        .map(|way| List::tuple(way.iter().zip(lists).map(|(index, list)| &list[*index])))
        .collect())
}

fn subelements(call: &Call<'_>) -> Result<Value> {
    let path = call.need("subelements")?;
    if !matches!(path, Value::Str(_) | Value::List(_)) {
        return Err(Error::expected("a key or a list of keys", path));
    }
    let parents =
        call.input.as_dict().map_or_else(|| call.items(), |dict| Ok(dict.values().collect()))?;
    let mut pairs = Vec::new();
    for parent in &parents {
        let children = match path {
            Value::List(keys) => {
                keys.iter().try_fold(parent.clone(), |it, key| call.templar.member(&it, key))?
            }
            _ => call.attribute(parent, path)?,
        };
        match &children {
            Value::List(children) => {
                pairs.extend(children.iter().map(|child| List::tuple([parent, child])));
            }
            _ if !children.is_undefined()? => return Err(Error::expected("a list", &children)),
            _ if call.flag("skip_missing") => {}
            _ => {
                return Err(Error::new(format!(
                    "an item has no {path:?}; `skip_missing=true` allows that"
                )));
            }
        }
    }
    Ok(pairs.into())
}
