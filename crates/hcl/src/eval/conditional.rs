//! `condition ? then : otherwise`

use stead_core::{Diagnostic, Result};

use super::{Evaluator, is_untyped};
use crate::syntax::tree::Node;
use crate::{Expr, Refinements, Type, Value, unify};

impl Evaluator<'_> {
    /// Both arms are evaluated, as both decide the type. Only the chosen one may fail.
    pub(super) fn conditional(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
    ) -> Result<Value> {
        let condition = self.required(condition, &Type::Bool, "condition")?;
        let chosen = condition.as_bool();
        let then = self.arm(then, chosen == Some(true))?;
        let otherwise = self.arm(otherwise, chosen == Some(false))?;
        Ok(choose(chosen, &then, &otherwise)?
            .marked(condition.marks() | then.marks() | otherwise.marks()))
    }

    fn arm(&mut self, expr: &Expr, taken: bool) -> Result<Value> {
        if taken {
            return self.eval(expr);
        }
        let outer = std::mem::replace(&mut self.untaken, true);
        let value = self.tolerant(expr);
        self.untaken = outer;
        Ok(value)
    }

    /// What fails becomes an unknown of the type that its syntax gives it.
    fn tolerant(&mut self, expr: &Expr) -> Value {
        match expr.node() {
            Node::Wrapped(inner) => self.tolerant(inner),
            Node::Tuple(items) => Value::tuple(items.iter().map(|item| self.tolerant(item))),
            Node::Object(items) if items.iter().all(|(key, _)| plain_key(key).is_some()) => {
                Value::object(
                    items
                        .iter()
                        .filter_map(|(key, value)| Some((plain_key(key)?, self.tolerant(value)))),
                )
            }
            node => self.eval(expr).unwrap_or_else(|_| {
                Value::unknown(match node {
                    Node::Template(_) => Type::String,
                    Node::Negate(_) => Type::Number,
                    Node::Binary(_, rest)
                        if rest.last().is_some_and(|(op, _)| op.is_arithmetic()) =>
                    {
                        Type::Number
                    }
                    Node::Binary(..) | Node::Not(_) => Type::Bool,
                    _ => Type::Dynamic,
                })
            }),
        }
    }
}

fn plain_key(key: &Expr) -> Option<&str> {
    if let Node::Word(word) = key.node() { Some(word) } else { key.as_literal_string() }
}

fn choose(chosen: Option<bool>, then: &Value, otherwise: &Value) -> Result<Value> {
    let ty = match (then, otherwise) {
        (null, other) | (other, null) if *null == Value::NULL => other.ty(),
        _ if is_untyped(then) || is_untyped(otherwise) => Type::Dynamic,
        _ => unify(&[&then.ty(), &otherwise.ty()]).ok_or_else(|| inconsistent(then, otherwise))?,
    };
    match chosen {
        Some(chosen) => {
            let result = if chosen { then } else { otherwise };
            result.convert(&ty).map_err(|error| {
                Diagnostic::from(error).context("the two results have no type in common")
            })
        }
        None if then.is_null() && otherwise.is_null() => Ok(Value::null(ty)),
        None => {
            let (a, b) = (then.refinements(), otherwise.refinements());
            let bounded =
                then.ty() == otherwise.ty() && (ty == Type::Number || ty.element().is_some());
            let refinements = Refinements {
                not_null: a.not_null && b.not_null,
                prefix: None,
                min: a.min.min(b.min).filter(|_| bounded),
                max: a.max.zip(b.max).map(|(a, b)| a.max(b)).filter(|_| bounded),
            };
            Ok(Value::refined(ty, refinements))
        }
    }
}

fn inconsistent(then: &Value, otherwise: &Value) -> Diagnostic {
    let secret = !(then.deep_marks() | otherwise.deep_marks()).is_empty();
    let show = |value: &Value| if secret { value.ty().describe() } else { value.ty().to_string() };
    Diagnostic::error("the two results have no type in common").detail(format!(
        "If true, it is {}. If false, it is {}.",
        show(then),
        show(otherwise)
    ))
}
