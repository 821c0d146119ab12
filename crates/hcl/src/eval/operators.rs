//! Arithmetic, comparison and logic.

use std::cmp::Ordering;

use stead_core::{Diagnostic, Result};

use super::{Evaluator, require};
use crate::syntax::tree::Operator;
use crate::{Expr, Kind, Marks, Number, Type, Value};

impl Evaluator<'_> {
    pub(super) fn not(&mut self, operand: &Expr) -> Result<Value> {
        let operand = self.required(operand, &Type::Bool, "operand")?;
        Ok(truth(operand.as_bool().map(|flag| !flag)).marked(operand.marks()))
    }

    pub(super) fn negate(&mut self, operand: &Expr) -> Result<Value> {
        let operand = self.required(operand, &Type::Number, "operand")?;
        let negated = operand.as_number().map(|number| number.negated().into());
        Ok(negated.unwrap_or_else(|| Value::unknown_not_null(Type::Number)).marked(operand.marks()))
    }

    pub(super) fn binary(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Result<Value> {
        let mut left = self.eval(first);
        for (operator, expr) in rest {
            let right = self.eval(expr);
            left = combine(*operator, [(left, first), (right, expr)]);
        }
        left
    }
}

fn combine(operator: Operator, operands: [(Result<Value>, &Expr); 2]) -> Result<Value> {
    if let Operator::And | Operator::Or = operator {
        return logic(operator == Operator::Or, operands);
    }
    let [left, right] = operands.map(|(value, expr)| match operator {
        Operator::Equal | Operator::NotEqual => value,
        _ => require(&value?, &Type::Number, "operand").map_err(|error| error.at(expr.span())),
    });
    let (left, right) = (left?, right?);
    let result = match operator {
        Operator::Equal => truth(equals(&left, &right)),
        Operator::NotEqual => truth(equals(&left, &right).map(|equal| !equal)),
        Operator::Less => truth(less(&left, &right)),
        Operator::Greater => truth(less(&right, &left)),
        Operator::LessOrEqual => truth(either(less(&left, &right), equals(&left, &right))),
        Operator::GreaterOrEqual => truth(either(less(&right, &left), equals(&left, &right))),
        _ => arithmetic(operator, &left, &right)?,
    };
    Ok(result.marked(left.deep_marks() | right.deep_marks()))
}

fn truth(flag: Option<bool>) -> Value {
    flag.map_or_else(|| Value::unknown_not_null(Type::Bool), Value::from)
}

fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// An operand that equals `decisive` settles the result, even if the other one fails. So does a
/// null for `&&`, where it counts as false.
fn logic(decisive: bool, operands: [(Result<Value>, &Expr); 2]) -> Result<Value> {
    let (mut marks, mut flags) = (Marks::NONE, Vec::with_capacity(2));
    for (value, expr) in operands {
        marks |= value.as_ref().map_or(Marks::NONE, Value::marks);
        flags.push(match value {
            Ok(value) if value.is_null() && !decisive => Ok(Some(false)),
            Ok(value) if !value.is_null() => Ok(require(&value, &Type::Bool, "operand")
                .map_err(|error| error.at(expr.span()))?
                .as_bool()),
            Ok(_) => Err(Diagnostic::error("the operand is null").at(expr.span())),
            Err(error) => Err(error),
        });
    }
    let result = match &flags[..] {
        _ if flags.contains(&Ok(Some(decisive))) => Some(decisive),
        [Ok(None), _] => None,
        _ => flags.into_iter().collect::<Result<Vec<_>>>()?[1],
    };
    Ok(truth(result).marked(marks))
}

fn arithmetic(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    let (Some(a), Some(b)) = (left.as_number(), right.as_number()) else {
        return Ok(Value::unknown_not_null(Type::Number));
    };
    let (result, undefined) = match operator {
        Operator::Add => (a.checked_add(b), "cannot add infinities of opposite signs"),
        Operator::Subtract => (a.checked_sub(b), "cannot subtract infinity from itself"),
        Operator::Multiply => (a.checked_mul(b), "cannot multiply zero by infinity"),
        Operator::Divide => {
            (a.checked_div(b), "cannot divide zero by zero, or infinity by infinity")
        }
        _ => (a.checked_rem(b), "cannot take a remainder with infinity"),
    };
    result.map(Value::from).ok_or_else(|| Diagnostic::error(undefined))
}

/// The lowest and the highest that a number can be.
fn bounds(value: &Value) -> (Option<Number>, Option<Number>) {
    if let Some(number) = value.as_number() {
        return (Some(number.clone()), Some(number.clone()));
    }
    let refinements = value.refinements();
    (refinements.min.map(Number::from), refinements.max.map(Number::from))
}

fn less(left: &Value, right: &Value) -> Option<bool> {
    let ((left_min, left_max), (right_min, right_max)) = (bounds(left), bounds(right));
    let order = |a: Option<Number>, b: Option<Number>| Some(a?.compare(&b?));
    match (order(left_max, right_min), order(left_min, right_max)) {
        (Some(Ordering::Less), _) => Some(true),
        (_, Some(Ordering::Greater)) => Some(false),
        (_, Some(Ordering::Equal)) if !left.is_unknown() && !right.is_unknown() => Some(false),
        _ => None,
    }
}

/// The language's `==`, which converts nothing. `None` if that depends on an unknown.
pub(crate) fn equals(left: &Value, right: &Value) -> Option<bool> {
    match (left.kind(), right.kind()) {
        (Kind::Null(_), Kind::Null(_)) => Some(true),
        (Kind::Unknown(_), Kind::Unknown(_)) => None,
        (Kind::Unknown(ty), _) => excludes(left, ty, right).then_some(false),
        (_, Kind::Unknown(ty)) => excludes(right, ty, left).then_some(false),
        (Kind::Null(_), _) | (_, Kind::Null(_)) => Some(false),
        _ if left.is_wholly_known() && right.is_wholly_known() => Some(left.same_data(right)),
        _ if has_untyped_unknown(left) || has_untyped_unknown(right) => {
            let (left, right) = (left.ty(), right.ty());
            (!conforms(&left, &right) && !conforms(&right, &left)).then_some(false)
        }
        _ if left.ty() != right.ty() => Some(false),
        (Kind::Set(_), _) => None,
        _ if !left.children().map(|(step, _)| step).eq(right.children().map(|(step, _)| step)) => {
            Some(false)
        }
        _ => {
            let mut pairs =
                left.children().zip(right.children()).map(|((_, a), (_, b))| equals(a, b));
            pairs.find(|equal| *equal != Some(true)).unwrap_or(Some(true))
        }
    }
}

fn has_untyped_unknown(value: &Value) -> bool {
    !value.is_wholly_known()
        && (super::is_untyped(value)
            || value.children().any(|(_, child)| has_untyped_unknown(child)))
}

/// Whether `given` is `wanted`, but for the places where that is dynamic.
fn conforms(given: &Type, wanted: &Type) -> bool {
    let (inner, wanted_inner) = (given.children(), wanted.children());
    let same_names = match wanted {
        Type::Dynamic => return true,
        Type::Object(object) => {
            object.attributes().iter().all(|each| given.attribute(&each.name).is_some())
        }
        _ => true,
    };
    same_names
        && given.keyword() == wanted.keyword()
        && inner.len() == wanted_inner.len()
        && inner.iter().zip(wanted_inner).all(|(a, b)| conforms(a, b))
}

/// Whether `unknown`, of the type `ty`, cannot turn out to be `known`.
fn excludes(unknown: &Value, ty: &Type, known: &Value) -> bool {
    let (allowed, actual) = (unknown.refinements(), known.refinements());
    let above =
        |low: Option<i64>, high: Option<i64>| low.zip(high).is_some_and(|(low, high)| low > high);
    match known.kind() {
        Kind::Null(_) => allowed.not_null,
        _ if !ty.has_dynamic() && !has_untyped_unknown(known) && known.ty() != *ty => true,
        Kind::String(text) => allowed.prefix.is_some_and(|prefix| !text.starts_with(&*prefix)),
        Kind::Number(_) => above(allowed.min, actual.min) || above(actual.max, allowed.max),
        _ => above(allowed.min, actual.max) || above(actual.min, allowed.max),
    }
}
