//! Functions on maps and objects, and those that take any collection.

use std::collections::BTreeMap;

use unicode_segmentation::UnicodeSegmentation;

use super::arguments::Arguments;
use super::signature::{
    ANY, Failure, Function, NUMBER, Outcome, Parameter, STRING, STRINGS, Shape, bad, function,
};
use crate::{Kind, Marks, Name, Refinements, Type, Value, unify};

/// A collection whose items pass through, with their marks and whether known or not.
pub(super) const CONTAINER: Parameter = ANY.partial().marked();
const LISTS_BY_KEY: Parameter = Parameter::of(Shape::Map(&Shape::List(&Shape::String)));

pub(super) const FUNCTIONS: &[Function] = &[
    function("coalesce", &[ANY.nullable().unknown().at_least_one()], ANY, coalesce),
    function("keys", &[ANY.unknown().marked()], ANY, keys),
    function("length", &[ANY.unknown().marked()], NUMBER, length),
    function(
        "lookup",
        &[CONTAINER, STRING, ANY.nullable().unknown().marked().optional()],
        ANY.nullable(),
        lookup,
    )
    .typed(|args| args[0].element_type().cloned()),
    function("merge", &[CONTAINER.nullable().repeated()], ANY, merge).typed(shared_type),
    function("transpose", &[LISTS_BY_KEY], LISTS_BY_KEY, transpose),
    function("values", &[CONTAINER], ANY, values)
        .typed(|args| args[0].element_type().cloned().map(Type::list)),
    function("zipmap", &[STRINGS, CONTAINER], ANY, zipmap)
        .typed(|args| args[1].element_type().cloned().map(Type::map)),
];

pub(super) fn common_type(values: &[Value]) -> Option<Type> {
    let types: Vec<_> = values.iter().map(Value::ty).collect();
    unify(&types.iter().collect::<Vec<_>>())
}

fn shared_type(values: &[Value]) -> Option<Type> {
    let first = values.first()?.ty();
    values.iter().all(|value| value.ty() == first).then_some(first)
}

fn coalesce(args: &Arguments<'_>) -> Outcome {
    let failure = |message: &str| Failure::Message(None, message.to_owned());
    let ty =
        common_type(args.values).ok_or_else(|| failure("all arguments must have the same type"))?;
    for value in args.values {
        let value = value.convert(&ty)?;
        if value.is_unknown() {
            return Ok(Value::unknown(ty));
        } else if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    Err(failure("every argument is null or an empty string"))
}

fn keys(args: &Arguments<'_>) -> Outcome {
    let keys = match args[0].kind() {
        Kind::Map(entries) => {
            Value::list(Type::String, entries.iter().map(|(key, _)| key.clone().into()))
        }
        Kind::Object(entries) => Value::tuple(entries.iter().map(|(key, _)| key.clone().into())),
        Kind::Unknown(Type::Object(object)) => {
            Value::tuple(object.attributes().iter().map(|each| each.name.clone().into()))
        }
        Kind::Unknown(Type::Map(_)) => Value::unknown(Type::list(Type::String)),
        Kind::Unknown(Type::Dynamic) => Value::UNKNOWN,
        _ => return Err(args.expected(0, "a map or object")),
    };
    Ok(keys.marked(args.marks()))
}

fn values(args: &Arguments<'_>) -> Outcome {
    let values = args.entries(0)?.iter().map(|(_, value)| value.clone());
    Ok(super::sequences::like(&args[0], values))
}

fn length(args: &Arguments<'_>) -> Outcome {
    let Refinements { min, max, .. } = args[0].refinements();
    let bounded = |min: Option<i64>, max| {
        Value::refined(
            Type::Number,
            Refinements { not_null: true, prefix: None, min: min.or(Some(0)), max },
        )
    };
    let length = match args[0].kind() {
        Kind::String(text) => text.graphemes(true).count().into(),
        Kind::Unknown(ty @ (Type::Tuple(_) | Type::Object(_))) => ty.children().len().into(),
        Kind::Unknown(Type::Dynamic) => Value::unknown(Type::Number),
        Kind::Bool(_) | Kind::Number(_) | Kind::Unknown(Type::Bool | Type::Number) => {
            return Err(args.expected(0, "a string or a collection"));
        }
        _ => bounded(min, max),
    };
    Ok(length.marked(args.marks()))
}

fn lookup(args: &Arguments<'_>) -> Outcome {
    args.entries(0)?;
    let (map, key, element) = (&args[0], args.text(1), args.element(0));
    let default = args.values.get(2).map(|default| default.convert(&element)).transpose();
    let default =
        default.map_err(|_| bad(2, "the default must have the type of the map's values"))?;
    let found = map
        .get(key)
        .or(default.as_ref())
        .ok_or_else(|| bad(1, format!("there is no key {key:?}, and no default")))?;
    Ok(found.clone().marked(map.marks()))
}

fn merge(args: &Arguments<'_>) -> Outcome {
    let (mut entries, mut marks) = (Vec::new(), Marks::NONE);
    for (index, value) in args.values.iter().enumerate() {
        if !matches!(value.kind(), Kind::Null(Type::Dynamic | Type::Map(_) | Type::Object(_))) {
            entries.extend_from_slice(args.entries(index)?);
            marks |= value.marks();
        }
    }
    let element = args.values.first().and_then(Value::element_type);
    let merged =
        match element.filter(|_| args.values.iter().all(|value| value.element_type() == element)) {
            Some(element) => Value::map(element.clone(), entries),
            None => Value::object(entries),
        };
    Ok(merged.marked(marks))
}

fn transpose(args: &Arguments<'_>) -> Outcome {
    let mut keys_by_item: BTreeMap<Name, Vec<&Name>> = BTreeMap::new();
    let null = || bad(0, "the map and its lists must not hold a null");
    for (key, list) in args.entries(0)? {
        for item in list.as_items().ok_or_else(null)? {
            keys_by_item.entry(item.as_name().ok_or_else(null)?.clone()).or_default().push(key);
        }
    }
    Ok(Value::map(
        Type::list(Type::String),
        keys_by_item.into_iter().map(|(item, keys)| (item, Value::string_list(keys))),
    ))
}

fn zipmap(args: &Arguments<'_>) -> Outcome {
    let (keys, values) = (args.texts(0)?, args.ordered(1)?);
    if keys.len() != values.len() {
        return Err(bad(1, format!("there are {} keys but {} values", keys.len(), values.len())));
    }
    let entries = keys.into_iter().zip(values.iter().cloned());
    let zipped = match args[1].element_type() {
        Some(element) => Value::map(element.clone(), entries),
        None => Value::object(entries),
    };
    Ok(zipped.marked(args.marks()))
}
