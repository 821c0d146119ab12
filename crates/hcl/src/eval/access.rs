//! Attributes, indexes and splats.

use stead_core::{Diagnostic, Result};

use super::{Evaluator, require};
use crate::syntax::tree::Postfix;
use crate::{Accessor, Expr, Kind, Refinements, Step, Type, Value};

impl Evaluator<'_> {
    pub(super) fn access(&mut self, base: &Expr, postfixes: &[Postfix]) -> Result<Value> {
        let value = self.eval(base)?;
        self.apply(value, postfixes)
    }

    fn apply(&mut self, mut value: Value, postfixes: &[Postfix]) -> Result<Value> {
        for postfix in postfixes {
            value = match postfix {
                Postfix::Static(accessor) => step(&value, accessor),
                Postfix::Index(key) => {
                    index(&value, &self.eval(key)?).map_err(|e| e.at(key.span()))
                }
                Postfix::Splat(each, span) => match self.splat(&value, each) {
                    Ok(result) => super::within_limits(result.marked(value.marks())),
                    // The items carry no marks of their own, so a hint could name their keys.
                    Err(error) if value.is_secret() => {
                        Err(Diagnostic::error(error.summary()).at(span))
                    }
                    Err(error) => Err(error.at(span)),
                },
            }?;
        }
        Ok(value)
    }

    fn splat(&mut self, source: &Value, each: &[Postfix]) -> Result<Value> {
        let mut apply = |item: &Value| self.apply(item.clone(), each);
        let mut apply_to_type =
            |ty: &Type| apply(&Value::unknown(ty.clone())).map(|item| item.ty());
        match source.kind() {
            Kind::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                Err(Diagnostic::error("cannot apply `[*]` to a null list, set or tuple"))
            }
            Kind::Null(_) => Ok(Value::tuple([])),
            Kind::Unknown(Type::List(element) | Type::Set(element)) => {
                let refinements = Refinements { not_null: true, ..source.refinements() };
                Ok(Value::refined(Type::list(apply_to_type(element)?), refinements))
            }
            Kind::Unknown(Type::Tuple(types)) => {
                let types = types.iter().map(apply_to_type).collect::<Result<Vec<_>>>()?;
                Ok(Value::unknown_not_null(Type::tuple(types)))
            }
            // A null would give no items, and anything else one.
            Kind::Unknown(_) if !source.refinements().not_null => {
                apply(source).map(|_| Value::UNKNOWN)
            }
            Kind::List([]) | Kind::Set([]) => {
                Ok(Value::list(apply_to_type(source.element_type().unwrap_or(&Type::Dynamic))?, []))
            }
            Kind::List(items) | Kind::Set(items) => {
                Value::tuple(items.iter().map(apply).collect::<Result<Vec<_>>>()?).into_list()
            }
            Kind::Tuple(items) => {
                Ok(Value::tuple(items.iter().map(apply).collect::<Result<Vec<_>>>()?))
            }
            _ => Ok(Value::tuple([apply(&source.unmarked())?])),
        }
    }
}

impl Value {
    /// The items of one list went through the same steps, so they nearly always share a type.
    fn into_list(self) -> Result<Value> {
        let items = self.as_items().unwrap_or_default();
        let element = items.first().map_or(Type::Dynamic, Value::ty);
        if !element.has_dynamic() && items.iter().all(|item| item.has_type(&element)) {
            return Ok(Value::list(element, items.iter().cloned()));
        }
        Ok(self.convert(&Type::list(Type::Dynamic))?)
    }
}

pub(super) fn step(value: &Value, accessor: &Accessor) -> Result<Value> {
    let result = match &accessor.step {
        Step::Attr(name) => attribute(value, name, false).map(|found| found.marked(value.marks())),
        Step::Key(key) => index(value, &key.clone().into()),
        Step::Index(position) => index(value, &(*position).into()),
    };
    result.map_err(|error| error.at(&accessor.span))
}

fn attribute(value: &Value, name: &str, secret_name: bool) -> Result<Value> {
    if let Some(found) = value.get(name) {
        return Ok(found.clone());
    }
    let shown = if secret_name { "(sensitive value)" } else { name };
    let error = |summary: String| Err(Diagnostic::error(summary));
    match value.kind() {
        Kind::Unknown(Type::Dynamic) => Ok(Value::UNKNOWN),
        Kind::Unknown(Type::Map(element)) => Ok(Value::unknown(Type::clone(element))),
        Kind::Unknown(ty) if let Some(ty) = ty.attribute(name) => Ok(Value::unknown(ty.clone())),
        Kind::Null(_) => error(format!("cannot read `{shown}` of a null value")),
        Kind::Object(_) | Kind::Map(_) | Kind::Unknown(Type::Object(_)) => {
            let what = if value.element_type().is_some() {
                "map has no key"
            } else {
                "object has no attribute"
            };
            let entries = value.as_entries().filter(|_| !secret_name && !value.is_secret());
            // `try` and `can` often miss on purpose, so a wide map must not make a miss slow.
            let names = entries.unwrap_or_default().iter().take(256).map(|(name, _)| &**name);
            Err(Diagnostic::error(format!("this {what} `{shown}`")).suggest(name, names))
        }
        Kind::List(_) | Kind::Tuple(_) | Kind::Set(_) => {
            Err(Diagnostic::error(format!("a {} has no attribute `{shown}`", value.ty().keyword()))
                .hint(format!(
                    "pick one item first, as in `[0].{shown}`, or take all with `[*].{shown}`"
                )))
        }
        _ => error(format!("a {} has no attribute `{shown}`", value.ty().keyword())),
    }
}

fn index(value: &Value, key: &Value) -> Result<Value> {
    let found = match value.kind() {
        Kind::Null(_) => return Err(Diagnostic::error("cannot index a null value")),
        _ if key.is_null() => return Err(Diagnostic::error("the index is null")),
        _ if super::is_untyped(value) || super::is_untyped(key) => Value::UNKNOWN,
        Kind::List(_) | Kind::Tuple(_) | Kind::Unknown(Type::List(_) | Type::Tuple(_)) => {
            item(value, &require(key, &Type::Number, "index")?)?
        }
        Kind::Map(_) | Kind::Object(_) | Kind::Unknown(Type::Map(_) | Type::Object(_)) => {
            match require(key, &Type::String, "key")?.as_str() {
                Some(name) if !value.is_unknown() => attribute(value, name, key.is_secret())?,
                _ => any_element(value),
            }
        }
        Kind::Set(_) | Kind::Unknown(Type::Set(_)) => {
            return Err(Diagnostic::error("a set has no indexes")
                .hint("use a `for` expression, or convert it with `tolist`"));
        }
        _ => return Err(Diagnostic::error(format!("cannot index a {}", value.ty().keyword()))),
    };
    Ok(found.marked(value.marks() | key.marks()))
}

fn any_element(collection: &Value) -> Value {
    collection.element_type().cloned().map_or(Value::UNKNOWN, Value::unknown)
}

fn item(sequence: &Value, key: &Value) -> Result<Value> {
    let Some(number) = key.as_number() else { return Ok(any_element(sequence)) };
    let position = number.as_i64().and_then(|position| usize::try_from(position).ok());
    let (found, count) = match sequence.kind() {
        Kind::Unknown(Type::Tuple(types)) => {
            (position.and_then(|at| types.get(at)).cloned().map(Value::unknown), types.len())
        }
        Kind::List(items) | Kind::Tuple(items) => {
            (position.and_then(|at| items.get(at)).cloned(), items.len())
        }
        _ => return Ok(any_element(sequence)),
    };
    found.ok_or_else(|| {
        Diagnostic::error(match position {
            None => "an index must be a whole number that is not negative".to_owned(),
            Some(_) if sequence.is_secret() || key.is_secret() => {
                "the index is out of range".to_owned()
            }
            Some(at) if count == 0 => format!("there is no item {at}: the list is empty"),
            Some(at) => format!("there is no item {at}: the last is {}", count - 1),
        })
    })
}
