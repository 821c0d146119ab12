//! Functions on lists and tuples.

use std::collections::HashSet;

use super::arguments::Arguments;
use super::collections::{CONTAINER, common_type};
use super::sets::identity;
use super::signature::{
    ANY, BOOL, Failure, Function, LIST, NUMBER, Outcome, Parameter, STRINGS, Shape, bad, function,
};
use crate::eval::equals;
use crate::{Kind, Marks, Type, Value};

const BOOLS: Parameter = Parameter::of(Shape::List(&Shape::Bool)).partial();

pub(super) const FUNCTIONS: &[Function] = &[
    function("alltrue", &[BOOLS], BOOL, all_true),
    function("anytrue", &[BOOLS], BOOL, |args| Ok(any(args.items(0)?.iter().map(truth)))),
    function("chunklist", &[LIST.partial().marked(), NUMBER], LIST, chunk)
        .typed(|args| Some(Type::list(args[0].ty()))),
    function("coalescelist", &[ANY.nullable().unknown().at_least_one()], ANY, first_filled),
    function("compact", &[STRINGS], STRINGS, compact),
    function("concat", &[CONTAINER.at_least_one()], ANY, concat).typed(common_list_type),
    function("contains", &[ANY.partial(), ANY.partial()], BOOL, |args| {
        Ok(any(args.items(0)?.iter().map(|item| equals(item, &args[1]))))
    }),
    function("distinct", &[LIST], LIST, distinct).typed(list_type),
    function("element", &[CONTAINER, NUMBER], ANY.nullable(), element)
        .typed(|args| args[0].element_type().cloned()),
    function("flatten", &[CONTAINER], ANY, flatten),
    function("index", &[ANY.partial(), ANY.partial()], NUMBER, index),
    function("matchkeys", &[LIST.partial(), LIST, LIST], LIST, match_keys).typed(list_type),
    function("one", &[ANY.partial()], ANY.nullable(), one)
        .typed(|args| args[0].element_type().cloned()),
    function("reverse", &[CONTAINER], ANY, reverse).typed(list_type),
    function("slice", &[CONTAINER.unknown(), NUMBER, NUMBER], ANY, slice).typed(list_type),
    function("sort", &[STRINGS.unknown()], STRINGS, sort),
];

/// A list if `model` has one element type, else a tuple; with the marks of `model`.
pub(super) fn like(model: &Value, items: impl Iterator<Item = Value>) -> Value {
    match model.element_type() {
        Some(element) => Value::list(element.clone(), items),
        None => Value::tuple(items),
    }
    .marked(model.marks())
}

fn list_type(args: &[Value]) -> Option<Type> {
    args[0].element_type().cloned().map(Type::list)
}

fn common_list_type(args: &[Value]) -> Option<Type> {
    let is_list =
        |value: &Value| matches!(value.kind(), Kind::List(_) | Kind::Unknown(Type::List(_)));
    args.iter().all(is_list).then(|| common_type(args))?
}

fn truth(item: &Value) -> Option<bool> {
    (!item.is_unknown()).then(|| item.as_bool() == Some(true))
}

fn any(flags: impl Iterator<Item = Option<bool>>) -> Value {
    let mut result = false.into();
    for flag in flags {
        match flag {
            Some(true) => return true.into(),
            Some(false) => {}
            None => result = Value::unknown(Type::Bool),
        }
    }
    result
}

fn all_true(args: &Arguments<'_>) -> Outcome {
    let first_other = args.items(0)?.iter().map(truth).find(|flag| *flag != Some(true));
    Ok(first_other.unwrap_or(Some(true)).map_or(Value::unknown(Type::Bool), Value::from))
}

fn chunk(args: &Arguments<'_>) -> Outcome {
    let size = Some(args.size(1)?).filter(|size| *size > 0).unwrap_or(usize::MAX);
    let chunks = args
        .items(0)?
        .chunks(size)
        .map(|chunk| Value::list(args.element(0), chunk.iter().cloned()));
    Ok(Value::list(args[0].ty(), chunks).marked(args.marks()))
}

fn first_filled(args: &Arguments<'_>) -> Outcome {
    for (index, value) in
        args.values.iter().enumerate().take_while(|(_, value)| !value.is_unknown())
    {
        if !matches!(value.kind(), Kind::Null(Type::List(_) | Type::Tuple(_))) {
            args.ordered(index)?;
        }
    }
    match args.values.iter().find(|value| !value.is_null() && value.count() != Some(0)) {
        Some(value) if value.is_unknown() => Ok(Value::UNKNOWN),
        Some(value) => Ok(value.clone()),
        None => Err(Failure::Message(None, "every argument is null or empty".to_owned())),
    }
}

fn compact(args: &Arguments<'_>) -> Outcome {
    Ok(Value::string_list(
        args.items(0)?.iter().filter_map(Value::as_str).filter(|text| !text.is_empty()),
    ))
}

fn concat(args: &Arguments<'_>) -> Outcome {
    let ty = common_list_type(args.values).unwrap_or(Type::Dynamic);
    let mut items = Vec::new();
    for (index, value) in args.values.iter().enumerate() {
        args.ordered(index)?;
        items.extend_from_slice(value.convert(&ty)?.as_items().unwrap_or_default());
    }
    let joined = match ty.element() {
        Some(element) => Value::list(element.clone(), items),
        None => Value::tuple(items),
    };
    Ok(joined.marked(args.marks()))
}

fn distinct(args: &Arguments<'_>) -> Outcome {
    let mut seen = HashSet::new();
    Ok(like(&args[0], args.items(0)?.iter().filter(|item| seen.insert(identity(item))).cloned()))
}

fn element(args: &Arguments<'_>) -> Outcome {
    let items = args.ordered(0)?;
    let position = args.int(1)?.checked_rem_euclid(items.len().try_into().unwrap_or(i64::MAX));
    let item = position.and_then(|position| items.get(usize::try_from(position).ok()?));
    Ok(item.ok_or_else(|| bad(0, "the list is empty"))?.clone().marked(args.marks()))
}

fn flatten(args: &Arguments<'_>) -> Outcome {
    /// Whether the number of items is known.
    fn gather(value: &Value, items: &mut Vec<Value>, marks: &mut Marks) -> bool {
        let known = match value.kind() {
            Kind::Unknown(Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) => false,
            Kind::Set(inner) if inner.len() > 1 && !value.is_wholly_known() => false,
            Kind::List(inner) | Kind::Set(inner) | Kind::Tuple(inner) => {
                inner.iter().filter(|item| !gather(item, items, marks)).count() == 0
            }
            _ => {
                items.push(value.clone());
                return true;
            }
        };
        *marks |= value.marks();
        known
    }
    args.items(0)?;
    let (mut items, mut marks) = (Vec::new(), Marks::NONE);
    let known = gather(&args[0], &mut items, &mut marks);
    Ok(if known { Value::tuple(items) } else { Value::UNKNOWN }.marked(marks))
}

fn index(args: &Arguments<'_>) -> Outcome {
    let results = args.ordered(0)?.iter().map(|item| equals(item, &args[1]));
    match results.enumerate().find(|(_, equal)| *equal != Some(false)) {
        Some((position, Some(_))) => Ok(position.into()),
        Some(_) => Ok(Value::unknown(Type::Number)),
        None => Err(bad(1, "the value is not in the list")),
    }
}

fn match_keys(args: &Arguments<'_>) -> Outcome {
    let ty = common_type(&args.values[1..])
        .ok_or_else(|| bad(2, "the keys and the keys to look for must have the same type"))?;
    let (keys, wanted) = (args[1].convert(&ty)?, args[2].convert(&ty)?);
    if keys.count() != args[0].count() {
        return Err(bad(1, "there must be as many keys as values"));
    }
    let wanted: HashSet<_> = wanted.children().map(|(_, key)| identity(key)).collect();
    let pairs = args.items(0)?.iter().zip(keys.children());
    Ok(like(
        &args[0],
        pairs
            .filter(|(_, (_, key))| wanted.contains(&identity(key)))
            .map(|(value, _)| value.clone()),
    ))
}

fn one(args: &Arguments<'_>) -> Outcome {
    match args.items(0)? {
        [] => Ok(Value::null(args.element(0))),
        [only] => Ok(only.clone()),
        _ if matches!(args[0].kind(), Kind::Set(_)) && !args[0].is_wholly_known() => {
            Ok(Value::unknown(args.element(0)))
        }
        items => Err(bad(0, format!("expected at most one item, found {}", items.len()))),
    }
}

fn reverse(args: &Arguments<'_>) -> Outcome {
    Ok(like(&args[0], args.items(0)?.iter().rev().cloned()))
}

fn slice(args: &Arguments<'_>) -> Outcome {
    let items = match args[0].kind() {
        Kind::Unknown(Type::Tuple(types)) => &unknown_items(types),
        Kind::Unknown(_) => {
            let part = list_type(args.values).map_or(Value::UNKNOWN, Value::unknown);
            return Ok(part.marked(args.marks()));
        }
        _ => args.ordered(0)?,
    };
    let part = items.get(args.size(1)?..args.size(2)?);
    let part = part.ok_or_else(|| {
        bad(2, format!("the end must lie between the start and the length, {}", items.len()))
    })?;
    let part = like(&args[0], part.iter().cloned());
    Ok(if args[0].is_unknown() { Value::unknown(part.ty()).marked(args.marks()) } else { part })
}

pub(super) fn unknown_items(types: &[Type]) -> Vec<Value> {
    types.iter().cloned().map(Value::unknown).collect()
}

fn sort(args: &Arguments<'_>) -> Outcome {
    if !args[0].is_wholly_known() {
        return Ok(Value::refined(args[0].ty(), args[0].refinements()));
    }
    let mut texts = args.texts(0)?;
    texts.sort_unstable();
    Ok(Value::string_list(texts))
}
