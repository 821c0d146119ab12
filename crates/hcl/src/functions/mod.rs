//! The built-in functions: a table for each family, and the rules that all calls share.

#![expect(clippy::unnecessary_wraps, reason = "all entries of a table have one signature")]

mod arguments;
mod collections;
mod conversion;
mod crypto;
mod csv;
mod encoding;
mod fallback;
mod files;
mod format;
pub(crate) mod gzip;
mod network;
mod numbers;
mod patterns;
mod rsa;
mod sequences;
mod sets;
mod signature;
mod strings;
mod tfvars;
pub(crate) mod time;
mod yaml_decode;
mod yaml_encode;

use std::collections::HashMap;
use std::sync::LazyLock;

use stead_core::{Diagnostic, Result};

use self::signature::Function;
use crate::eval::{Evaluator, Varying};
use crate::syntax::tree::Call;
use crate::{Kind, Type, Value};

const FAMILIES: &[&[Function]] = &[
    collections::FUNCTIONS,
    conversion::FUNCTIONS,
    crypto::FUNCTIONS,
    encoding::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    network::FUNCTIONS,
    numbers::FUNCTIONS,
    patterns::FUNCTIONS,
    sequences::FUNCTIONS,
    sets::FUNCTIONS,
    strings::FUNCTIONS,
    tfvars::FUNCTIONS,
    time::FUNCTIONS,
];

static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
    FAMILIES.iter().copied().flatten().map(|function| (function.name, function)).collect()
});

pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied()
}

pub(crate) fn call(evaluator: &mut Evaluator<'_>, call: &Call) -> Result<Value> {
    let Some(scope) = evaluator.scope else {
        return Err(Diagnostic::error("functions are not allowed here").hint("write a plain value"));
    };
    let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
    match name {
        "try" => return fallback::first_success(evaluator, call),
        "can" => return fallback::succeeds(evaluator, call),
        _ => {}
    }
    let function = BY_NAME.get(name);
    if function.is_none() && !name.contains("::") {
        return Err(unknown_function(name));
    }
    let Some(arguments) = arguments(evaluator, call)? else { return Ok(Value::UNKNOWN) };
    if may_vary(name) {
        evaluator.uses(Varying::Outside);
    }
    for argument in &arguments {
        evaluator.spend(argument);
    }
    match function {
        Some(function) => function.call(evaluator, scope.context(), arguments, &call.arguments),
        None => scope.call(name, &arguments).unwrap_or_else(|| Err(unknown_function(name))),
    }
}

/// Whether the same arguments can give another result.
fn may_vary(name: &str) -> bool {
    matches!(name, "bcrypt" | "timestamp" | "uuid")
        || name.starts_with("file")
        || name.starts_with("template")
}

/// `None` if it is not known how many there are.
fn arguments(evaluator: &mut Evaluator<'_>, call: &Call) -> Result<Option<Vec<Value>>> {
    let mut arguments = evaluator.all(&call.arguments)?;
    let Some(last) = arguments.pop_if(|_| call.expand) else { return Ok(Some(arguments)) };
    match last.kind() {
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            arguments.extend(items.iter().map(|item| item.clone().marked(last.marks())));
            Ok(Some(arguments))
        }
        Kind::Unknown(Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) => Ok(None),
        _ => Err(Diagnostic::error("the argument before `...` must be a list, set or tuple")),
    }
}

fn unknown_function(name: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("unknown function `{name}`"));
    match name {
        "list" => error.hint("write `tolist([a, b])`"),
        "map" => error.hint("write `tomap({ a = b })`"),
        _ => error.suggest(name, BY_NAME.keys().copied().chain(["try", "can"])),
    }
}
