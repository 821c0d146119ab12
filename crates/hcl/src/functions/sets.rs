//! Functions on sets.

use std::collections::HashSet;

use super::arguments::Arguments;
use super::collections::{CONTAINER, common_type};
use super::sequences::unknown_items;
use super::signature::{ANY, Failure, Function, Outcome, Parameter, Shape, bad, function};
use crate::{Kind, Type, Value};

const SET: Parameter = Parameter::of(Shape::Set(&Shape::Any));
const FACTOR: Parameter = CONTAINER.unknown();
const MAX_PRODUCT: usize = 1 << 22;

pub(super) const FUNCTIONS: &[Function] = &[
    function("setintersection", &[SET.at_least_one()], SET, |args| filter_first(args, true))
        .typed(set_type),
    function("setproduct", &[FACTOR, FACTOR.at_least_one()], ANY, product),
    function("setsubtract", &[SET, SET], SET, |args| filter_first(args, false)).typed(set_type),
    function("setunion", &[SET.partial().at_least_one()], SET, union).typed(set_type),
];

/// Text that two known, unmarked values of one type share only if they are equal.
pub(super) fn identity(value: &Value) -> String {
    format!("{value:?}")
}

/// An empty set of no particular type goes with any other.
fn set_type(sets: &[Value]) -> Option<Type> {
    let untyped =
        |set: &&Value| set.count() == Some(0) && set.element_type() == Some(&Type::Dynamic);
    let typed: Vec<_> = sets.iter().filter(|set| !untyped(set)).cloned().collect();
    common_type(if typed.is_empty() { sets } else { &typed })
}

fn unified(args: &Arguments<'_>) -> Outcome<(Type, Vec<Value>)> {
    let ty = set_type(args.values).ok_or_else(|| {
        Failure::Message(None, "the sets must have the same type of items".to_owned())
    })?;
    let sets = args.values.iter().map(|set| set.convert(&ty)).collect::<Result<_, _>>()?;
    Ok((ty.element().cloned().unwrap_or(Type::Dynamic), sets))
}

fn items(set: &Value) -> impl Iterator<Item = &Value> {
    set.as_items().unwrap_or_default().iter()
}

fn union(args: &Arguments<'_>) -> Outcome {
    let (element, sets) = unified(args)?;
    Ok(Value::set(element, sets.iter().flat_map(items).cloned()))
}

/// The items of the first set that are in all the others, or that are in none.
fn filter_first(args: &Arguments<'_>, in_others: bool) -> Outcome {
    let (element, sets) = unified(args)?;
    let others: Vec<HashSet<_>> =
        sets[1..].iter().map(|set| items(set).map(identity).collect()).collect();
    let kept = items(&sets[0])
        .filter(|item| others.iter().all(|other| other.contains(&identity(item)) == in_others));
    Ok(Value::set(element, kept.cloned()))
}

/// With an empty factor, the types of the unknown ones are all that counts.
fn product(args: &Arguments<'_>) -> Outcome {
    if !args.values.iter().any(Value::is_unknown) {
        return known_product(args);
    }
    let is_empty = |it: &Value| it.count() == Some(0) || it.has_type(&Type::tuple([]));
    let stand_in = |value: &Value| match value.kind() {
        Kind::Unknown(Type::Tuple(types)) => Some(Value::tuple(unknown_items(types))),
        Kind::Unknown(Type::List(element)) => Some(Value::list(Type::clone(element), [])),
        Kind::Unknown(Type::Set(element)) => Some(Value::set(Type::clone(element), [])),
        Kind::Unknown(_) => None,
        _ => Some(value.clone()),
    };
    let result = match args.values.iter().map(stand_in).collect::<Option<Vec<_>>>() {
        Some(values) if args.values.iter().any(is_empty) => {
            known_product(&Arguments { values: &values, ..*args })?
        }
        _ => args.values.iter().fold(Value::UNKNOWN, |all, it| all.marked(it.deep_marks())),
    };
    Ok(result.marked(args.marks()))
}

fn known_product(args: &Arguments<'_>) -> Outcome {
    if args
        .values
        .iter()
        .filter_map(Value::count)
        .fold(1, |all: usize, count| all.saturating_mul(count.max(1)))
        > MAX_PRODUCT
    {
        return Err(Failure::Message(None, format!("makes at most {MAX_PRODUCT} combinations")));
    }
    let (mut rows, mut types) = (vec![Vec::new()], Vec::new());
    for (index, value) in args.values.iter().enumerate() {
        let items = args.items(index)?;
        let ty = value
            .element_type()
            .cloned()
            .or_else(|| if items.is_empty() { Some(Type::Dynamic) } else { common_type(items) });
        let ty = ty.ok_or_else(|| bad(index, "all items must have the same type"))?;

        let items = items.iter().map(|item| item.convert(&ty)).collect::<Result<Vec<_>, _>>()?;
        rows = rows
            .iter()
            .flat_map(|row| {
                items.iter().map(move |item| [row, std::slice::from_ref(item)].concat())
            })
            .collect();
        types.push(ty);
    }
    let sets = || args.values.iter().filter(|value| matches!(value.kind(), Kind::Set(_)));
    let (element, rows) = (Type::tuple(types), rows.into_iter().map(Value::tuple));
    let product = if sets().any(|set| set.count() > Some(1) && !set.is_wholly_known()) {
        Value::unknown(Type::set(element))
    } else if sets().next().is_some() {
        Value::set(element, rows)
    } else {
        Value::list(element, rows)
    };
    Ok(product.marked(args.marks()))
}
