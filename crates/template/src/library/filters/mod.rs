mod combinations;
mod documents;
mod encoding;
mod general;
mod hashes;
mod keys;
pub(crate) mod kubernetes;
mod layout;
mod links;
mod lists;
mod mappings;
mod numbers;
pub(super) mod ordering;
mod paths;
mod patterns;
mod random;
mod secrets;
mod text;
pub(super) mod urls;

pub(super) use patterns::compile;

use super::{Builtin, Call, network, ok, time};
use crate::error::Result;
use crate::eval::operators;
use crate::{Error, Value};

pub(super) const ALL: &[&[Builtin]] = &[
    FILTERS,
    combinations::FILTERS,
    documents::FILTERS,
    encoding::FILTERS,
    general::FILTERS,
    hashes::FILTERS,
    keys::FILTERS,
    kubernetes::FILTERS,
    layout::FILTERS,
    links::FILTERS,
    lists::FILTERS,
    mappings::FILTERS,
    network::hardware::FILTERS,
    network::queries::FILTERS,
    network::subnets::FILTERS,
    numbers::FILTERS,
    ordering::FILTERS,
    paths::FILTERS,
    patterns::FILTERS,
    random::FILTERS,
    secrets::FILTERS,
    text::FILTERS,
    time::FILTERS,
    urls::FILTERS,
];

const FILTERS: &[Builtin] = &[
    Builtin::raw("default d", "default_value boolean", default),
    Builtin::raw("mandatory", "msg", mandatory),
    Builtin::raw("ternary", "true_val false_val none_val", |call| {
        let usual = if operators::is_true(&call.input)? { "true_val" } else { "false_val" };
        ok(call.given("none_val").filter(|_| call.input.is_none()).unwrap_or(call.need(usual)?))
    }),
    Builtin::raw("type_debug", "", |call| ok(call.input.type_name())),
    Builtin::shallow("bool", "", |call| match call.input.as_str() {
        Some(text) => ok(["yes", "on", "true", "1"].iter().any(|it| text.eq_ignore_ascii_case(it))),
        None => ok(call.input == Value::Bool(true)),
    }),
];

fn default(call: &Call<'_>) -> Result<Value> {
    if call.input.is_undefined()? || (call.flag("boolean") && !call.input.is_truthy()) {
        return ok(call.get("default_value").unwrap_or(&"".into()));
    }
    ok(&call.input)
}

fn mandatory(call: &Call<'_>) -> Result<Value> {
    match (call.input.defined(), call.string("msg")?) {
        (Ok(value), _) => ok(value),
        (Err(_), Some(message)) => Err(Error::new(message)),
        // No longer the kind of error that `default` absorbs.
        (Err(error), None) => {
            Err(stead_core::Diagnostic::from(error.explained(call.templar.vars)).into())
        }
    }
}
