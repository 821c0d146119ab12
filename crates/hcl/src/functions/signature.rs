//! How a function is declared, and how its arguments are checked before it runs.

use stead_core::{Diagnostic, Result};

use super::arguments::Arguments;
use crate::eval::{Evaluator, is_untyped};
use crate::{Context, Expr, Marks, Type, Value, ValueError};

/// A type that can be written in a constant.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Any,
    Bool,
    Number,
    String,
    List(&'static Shape),
    Set(&'static Shape),
    Map(&'static Shape),
}

impl Shape {
    fn ty(self) -> Type {
        match self {
            Self::Any => Type::Dynamic,
            Self::Bool => Type::Bool,
            Self::Number => Type::Number,
            Self::String => Type::String,
            Self::List(element) => Type::list(element.ty()),
            Self::Set(element) => Type::set(element.ty()),
            Self::Map(element) => Type::map(element.ty()),
        }
    }
}

/// Unless a parameter says otherwise, a null is an error, any unknown in the argument makes the
/// result unknown, and the marks in it move to the result.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    shape: Shape,
    count: Count,
    takes: Takes,
    nullable: bool,
    keeps_marks: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Optional,
    Any,
    AtLeastOne,
}

#[derive(Clone, Copy)]
enum Takes {
    WhollyKnown,
    PartlyKnown,
    Unknown,
}

pub(super) const ANY: Parameter = Parameter::of(Shape::Any);
pub(super) const BOOL: Parameter = Parameter::of(Shape::Bool);
pub(super) const NUMBER: Parameter = Parameter::of(Shape::Number);
pub(super) const STRING: Parameter = Parameter::of(Shape::String);
pub(super) const LIST: Parameter = Parameter::of(Shape::List(&Shape::Any));
pub(super) const STRINGS: Parameter = Parameter::of(Shape::List(&Shape::String));

impl Parameter {
    pub(super) const fn of(shape: Shape) -> Self {
        Self {
            shape,
            count: Count::One,
            takes: Takes::WhollyKnown,
            nullable: false,
            keeps_marks: false,
        }
    }

    pub(super) const fn optional(self) -> Self {
        Self { count: Count::Optional, ..self }
    }

    pub(super) const fn repeated(self) -> Self {
        Self { count: Count::Any, ..self }
    }

    pub(super) const fn at_least_one(self) -> Self {
        Self { count: Count::AtLeastOne, ..self }
    }

    pub(super) const fn nullable(self) -> Self {
        Self { nullable: true, ..self }
    }

    /// Takes a known collection with unknowns in it.
    pub(super) const fn partial(self) -> Self {
        Self { takes: Takes::PartlyKnown, ..self }
    }

    pub(super) const fn unknown(self) -> Self {
        Self { takes: Takes::Unknown, ..self }
    }

    /// The function sees the marks, and must pass them on itself.
    pub(super) const fn marked(self) -> Self {
        Self { keeps_marks: true, ..self }
    }
}

pub(super) enum Failure {
    /// May quote an argument, so it is withheld if one is sensitive.
    Message(Option<usize>, String),
    /// Safe to show, and may point into another file.
    Diagnostic(Diagnostic),
}

impl From<ValueError> for Failure {
    fn from(error: ValueError) -> Self {
        Self::Message(None, error.to_string())
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Diagnostic(error)
    }
}

pub(super) type Outcome<T = Value> = Result<T, Failure>;

/// A fault of the argument at `index`.
pub(super) fn bad(index: usize, message: impl Into<String>) -> Failure {
    Failure::Message(Some(index), message.into())
}

/// Before text of `count` times `length` bytes is made.
pub(super) fn check_product(count: usize, length: usize) -> Outcome<()> {
    if count.saturating_mul(length) / crate::value::BYTES_PER_WEIGHT > crate::MAX_WEIGHT {
        return Err(Failure::Message(None, crate::eval::TOO_LARGE.to_owned()));
    }
    Ok(())
}

type Typing = fn(&[Value]) -> Option<Type>;

pub(super) struct Function {
    pub(super) name: &'static str,
    parameters: &'static [Parameter],
    returns: Shape,
    /// The result's type where it depends on arguments that may be unknown.
    typed: Option<Typing>,
    nullable: bool,
    run: fn(&Arguments<'_>) -> Outcome,
}

pub(super) const fn function(
    name: &'static str,
    parameters: &'static [Parameter],
    returns: Parameter,
    run: fn(&Arguments<'_>) -> Outcome,
) -> Function {
    Function {
        name,
        parameters,
        returns: returns.shape,
        typed: None,
        nullable: returns.nullable,
        run,
    }
}

impl Function {
    pub(super) const fn typed(self, typed: Typing) -> Self {
        Self { typed: Some(typed), ..self }
    }

    pub(super) fn call(
        &self,
        evaluator: &Evaluator<'_>,
        context: &Context,
        mut values: Vec<Value>,
        exprs: &[Expr],
    ) -> Result<Value> {
        self.check_count(values.len())?;
        let secret = values.iter().any(|value| !value.deep_marks().is_empty());
        let result =
            self.prepare(&mut values, exprs).map_err(Failure::from).and_then(|(marks, unknown)| {
                let result = match unknown {
                    Some(unknown) => unknown,
                    None => (self.run)(&Arguments { values: &values, context, evaluator })?,
                };
                Ok(self.refine(result).marked(marks))
            });
        result.map_err(|failure| match failure {
            Failure::Diagnostic(error) => error,
            Failure::Message(index, _) if secret => {
                self.error(index, "invalid argument", exprs).hint(
                    "the cause may quote a sensitive value; to see it, wrap that in `nonsensitive`",
                )
            }
            Failure::Message(index, message) => self.error(index, &message, exprs),
        })
    }

    fn error(&self, index: Option<usize>, message: &str, exprs: &[Expr]) -> Diagnostic {
        let error = Diagnostic::error(format!("`{}`: {message}", self.name));
        match index.and_then(|index| exprs.get(index).or(exprs.last())) {
            Some(expr) => error.at(expr.span()),
            None => error,
        }
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let declared = self.parameters.len();
        let (allowed, wanted) = match self.parameters.last().map_or(Count::One, |last| last.count) {
            Count::One => (declared..=declared, ""),
            Count::Optional => (declared - 1..=declared, ""),
            Count::Any => (declared - 1..=usize::MAX, "at least "),
            Count::AtLeastOne => (declared..=usize::MAX, "at least "),
        };
        if allowed.contains(&given) {
            return Ok(());
        }
        let (least, most) = allowed.into_inner();
        let count = if most - least == 1 {
            format!("{least} or {most}")
        } else {
            format!("{wanted}{least}")
        };
        let plural = if least == 1 && most != 2 { "" } else { "s" };
        Err(Diagnostic::error(format!(
            "`{}` takes {count} argument{plural}, not {given}",
            self.name
        )))
    }

    /// Converts the arguments. Gives the marks taken off them, and the result if that is unknown.
    fn prepare(&self, values: &mut [Value], exprs: &[Expr]) -> Result<(Marks, Option<Value>)> {
        let (mut marks, mut unknown, mut untyped) = (Marks::NONE, false, false);
        let parameters = self.parameters.iter().chain(self.parameters.last().into_iter().cycle());
        for (index, (value, parameter)) in values.iter_mut().zip(parameters).enumerate() {
            if value.is_null() && !parameter.nullable {
                return Err(self.error(Some(index), "the argument must not be null", exprs));
            }
            *value = value
                .convert(&parameter.shape.ty())
                .map_err(|error| self.error(Some(index), &error.to_string(), exprs))?;
            let missing = match parameter.takes {
                Takes::WhollyKnown => !value.is_wholly_known(),
                Takes::PartlyKnown => value.is_unknown(),
                Takes::Unknown => false,
            };
            unknown |= missing;
            untyped |= missing && is_untyped(value);
            if !parameter.keeps_marks {
                marks |= value.deep_marks();
                *value = value.deep_unmarked();
            }
        }
        let result = unknown.then(|| {
            let ty = self.typed.filter(|_| !untyped).and_then(|typed| typed(values));
            let kept = values.iter().fold(Marks::NONE, |all, value| all | value.deep_marks());
            Value::unknown(ty.unwrap_or_else(|| self.returns.ty())).marked(kept)
        });
        Ok((marks, result))
    }

    fn refine(&self, result: Value) -> Value {
        if self.nullable || !result.is_unknown() {
            return result;
        }
        Value::refined(result.ty(), crate::Refinements { not_null: true, ..result.refinements() })
            .marked(result.marks())
    }
}
