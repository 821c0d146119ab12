//! A filter or test by its name: one of ours, or else whatever the caller has.

use super::{Arguments, Builtin, Family};
use crate::error::Result;
use crate::eval::Form;
use crate::{Dict, Error, PluginCall, Templar, Value};

pub(crate) enum Callee {
    Builtin(&'static Builtin),
    Other { family: Family, name: String, unknown: Error },
}

impl Callee {
    pub(crate) fn new(family: Family, name: &str) -> Self {
        let other = |unknown| Self::Other { family, name: name.to_owned(), unknown };
        family.find(name).map_or_else(other, Self::Builtin)
    }

    pub(crate) fn call(
        &self,
        templar: &Templar<'_>,
        input: Value,
        arguments: Arguments,
    ) -> Result<Value> {
        let (family, name, unknown) = match self {
            Self::Builtin(builtin) => return builtin.call(templar, input, arguments),
            Self::Other { family, name, unknown } => (family, name, unknown),
        };
        let lookups = templar.lookups.ok_or_else(|| unknown.clone())?;
        let resolved =
            |value: Value| templar.finish(&templar.finish(&value, Form::Argument)?, Form::Result);
        let call = || {
            let call = PluginCall {
                kind: family.word(),
                name,
                input: resolved(input)?,
                positional: resolved(arguments.positional.into())?,
                named: resolved(Dict::from_iter(arguments.named).into())?,
            };
            Ok(lookups.apply(call, unknown.clone().into())?)
        };
        call().or_else(
            |error: Error| {
                if error.is_undefined() { Ok(Value::deferred(error)) } else { Err(error) }
            },
        )
    }
}
