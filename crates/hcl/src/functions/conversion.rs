//! Functions that change a value's type or marks.

use super::arguments::Arguments;
use super::signature::{ANY, BOOL, Function, LIST, Outcome, Parameter, Shape, bad, function};
use crate::{Marks, Type, Value};

const AS_IS: &[Parameter] = &[ANY.nullable().unknown().marked()];
const CONVERTED: &[Parameter] = &[ANY.nullable().partial().marked()];
const RESULT: Parameter = ANY.nullable();

pub(super) const FUNCTIONS: &[Function] = &[
    function("ephemeralasnull", AS_IS, RESULT, |args| Ok(ephemeral_as_null(&args[0]))),
    function("issensitive", AS_IS, BOOL, is_sensitive),
    function("nonsensitive", AS_IS, RESULT, |args| {
        Ok(args[0].unmarked().marked(args.marks().without(Marks::SENSITIVE)))
    }),
    function("sensitive", AS_IS, RESULT, |args| Ok(args[0].clone().marked(Marks::SENSITIVE))),
    function("tobool", AS_IS, RESULT, |args| convert(args, &Type::Bool)),
    function("tolist", CONVERTED, LIST.nullable(), |args| {
        convert(args, &Type::list(Type::Dynamic))
    }),
    function("tomap", CONVERTED, Parameter::of(Shape::Map(&Shape::Any)).nullable(), |args| {
        convert(args, &Type::map(Type::Dynamic))
    }),
    function("tonumber", AS_IS, RESULT, |args| convert(args, &Type::Number)),
    function("toset", CONVERTED, Parameter::of(Shape::Set(&Shape::Any)).nullable(), |args| {
        convert(args, &Type::set(Type::Dynamic))
    }),
    function("tostring", AS_IS, RESULT, |args| convert(args, &Type::String)),
];

fn convert(args: &Arguments<'_>, ty: &Type) -> Outcome {
    args[0].convert(ty).map_err(|error| bad(0, error.to_string()))
}

fn is_sensitive(args: &Arguments<'_>) -> Outcome {
    Ok(if args[0].is_unknown() {
        Value::unknown(Type::Bool)
    } else {
        args[0].is_sensitive().into()
    })
}

fn ephemeral_as_null(value: &Value) -> Value {
    if value.marks().is_ephemeral() {
        Value::null(value.ty()).marked(value.marks().without(Marks::EPHEMERAL))
    } else {
        value.map_children(|_, child| ephemeral_as_null(child))
    }
}
