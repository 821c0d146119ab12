//! `try` and `can`, which take expressions and not values.

use stead_core::{Diagnostic, Result};

use crate::eval::Evaluator;
use crate::syntax::tree::Call;
use crate::{Type, Value};

pub(super) fn first_success(evaluator: &mut Evaluator<'_>, call: &Call) -> Result<Value> {
    if call.expand || call.arguments.is_empty() {
        return Err(Diagnostic::error("`try` takes one or more expressions, without `...`"));
    }
    let mut failures = Vec::new();
    for argument in &call.arguments {
        match evaluator.eval(argument) {
            Ok(value) if value.is_wholly_known() => return Ok(value),
            // It may still fail once it is known.
            Ok(value) => return Ok(Value::UNKNOWN.marked(value.deep_marks())),
            Err(error) => failures.push(error),
        }
    }
    let failures: Vec<_> = failures.iter().map(|error| format!("- {}", error.summary())).collect();
    Err(Diagnostic::error("every argument of `try` failed").detail(failures.join("\n")))
}

pub(super) fn succeeds(evaluator: &mut Evaluator<'_>, call: &Call) -> Result<Value> {
    let ([argument], false) = (&call.arguments[..], call.expand) else {
        return Err(Diagnostic::error("`can` takes one expression"));
    };
    Ok(match evaluator.eval(argument) {
        Ok(value) if !value.is_wholly_known() => Value::unknown(Type::Bool),
        result => result.is_ok().into(),
    })
}
