//! Lookups that reshape their terms, mostly met as `with_*`.

#![expect(clippy::unnecessary_wraps, reason = "all lookups have one signature")]

use stead_template::{Value, dict};

use super::{Found, Query, check_length, mistake};
use crate::vars::items_of;

pub(super) fn list(query: &Query<'_>) -> Found {
    Ok(query.terms.to_vec())
}

pub(super) fn items(query: &Query<'_>) -> Found {
    Ok(flatten_once(query.terms))
}

pub(super) fn flattened(query: &Query<'_>) -> Found {
    let mut flat = query.terms.to_vec();
    while flat.iter().any(|item| item.as_list().is_some()) {
        flat = flatten_once(&flat);
    }
    flat.retain(|item| !item.is_none());
    Ok(flat)
}

pub(super) fn indexed_items(query: &Query<'_>) -> Found {
    let items = flatten_once(query.terms).into_iter().enumerate();
    Ok(items.map(|(index, item)| [index.into(), item].into()).collect())
}

pub(super) fn dict(query: &Query<'_>) -> Found {
    let mut entries = Vec::new();
    for term in query.terms {
        let term = term.as_dict().ok_or_else(|| {
            mistake(format!("the `dict` lookup plugin expects a dictionary, not {}", term.kind()))
        })?;
        entries.extend(
            term.iter().map(|(key, value)| dict! { "key" => key, "value" => value }.into()),
        );
    }
    Ok(entries)
}

pub(super) fn nested(query: &Query<'_>) -> Found {
    check_length(
        query.terms.iter().fold(1, |rows, term| items_of(term).len().saturating_mul(rows)),
    )?;
    let mut rows = vec![Vec::new()];
    for term in query.terms {
        let longer = |row: &Vec<Value>| -> Vec<Vec<Value>> {
            items_of(term).iter().map(|item| [row, std::slice::from_ref(item)].concat()).collect()
        };
        rows = rows.iter().flat_map(longer).collect();
    }
    Ok(rows.iter().map(|row| flatten_once(row).into()).collect())
}

pub(super) fn together(query: &Query<'_>) -> Found {
    if query.terms.is_empty() {
        return Err(mistake("`together` needs at least one list"));
    }
    let longest = query.terms.iter().map(|term| items_of(term).len()).max().unwrap_or(0);
    let row = |at| -> Vec<Value> {
        query.terms.iter().map(|term| items_of(term).get(at).into()).collect()
    };
    Ok((0..longest).map(|at| flatten_once(&row(at)).into()).collect())
}

pub(super) fn random_choice(query: &Query<'_>) -> Found {
    Ok(fastrand::choice(query.terms).into_iter().cloned().collect())
}

pub(super) fn subelements(query: &Query<'_>) -> Found {
    let is_skipped = |owner: &Value| owner.get("skipped").is_some_and(Value::is_truthy);
    if query.terms.first().is_some_and(is_skipped) {
        return Ok(Vec::new());
    }
    let (owners, path, flags): (Vec<&Value>, _, _) = match query.terms {
        [Value::List(owners), Value::Str(path), flags @ ..] => {
            (owners.iter().collect(), path, flags)
        }
        [Value::Dict(owners), Value::Str(path), flags @ ..] => {
            (owners.values().collect(), path, flags)
        }
        _ => return Err(mistake("`subelements` needs a list and the name of a key")),
    };
    if !matches!(flags, [] | [Value::Dict(_)]) {
        return Err(mistake("only `{skip_missing: true}` may follow the key of `subelements`"));
    }
    let skip_missing = query.flag("skip_missing") == Some(true)
        || flags.iter().any(|flags| flags.get("skip_missing").is_some_and(Value::is_truthy));
    let mut pairs = Vec::new();
    for owner in owners.into_iter().filter(|owner| !is_skipped(owner)) {
        let elements = match path.split('.').try_fold(owner, |value, key| value.get(key)) {
            Some(Value::List(elements)) => elements,
            None if skip_missing => continue,
            _ => return Err(mistake(format!("an item of `subelements` has no list `{path}`"))),
        };
        let mut owner = owner.clone();
        let holder = path.rsplit_once('.').into_iter().flat_map(|(parents, _)| parents.split('.'));
        let holder =
            holder.into_iter().try_fold(&mut owner, |value, key| value.as_dict_mut()?.get_mut(key));
        if let Some(Value::Dict(holder)) = holder {
            holder.remove(path.rsplit('.').next().unwrap_or_default());
        }
        pairs.extend(elements.iter().map(|element| [&owner, element].into()));
    }
    Ok(pairs)
}

fn flatten_once(terms: &[Value]) -> Vec<Value> {
    let parts = terms.iter().map(Value::one_or_many);
    parts.flatten().cloned().collect()
}
