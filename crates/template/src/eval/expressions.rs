use super::lazy::{Form, Home, Reached};
use super::{Evaluator, operators};
use crate::error::Result;
use crate::syntax::{Arithmetic, Comparison, Expr, Node};
use crate::value::Kind;
use crate::{Dict, Error, List, Str, Value, stack};

impl Evaluator<'_> {
    /// The value of `expr`, which may be undefined.
    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value> {
        let value = stack::check().and_then(|()| self.node(expr));
        // What is only named was measured when it was made.
        let is_named = matches!(*expr.node, Node::Variable(_) | Node::Member { .. });
        let value =
            value.and_then(|it| if is_named { Ok(it) } else { it.check_extent().map(|()| it) });
        let value = value.map_err(|error| self.place(error, expr))?;
        match value.as_object() {
            Some(Kind::Deferred(error)) if !error.is_undefined() => {
                Err(self.place(error.clone(), expr))
            }
            _ => Ok(self.placed(value, expr)),
        }
    }

    pub(super) fn defined(&mut self, expr: &Expr) -> Result<Value> {
        self.eval(expr)?.defined().cloned()
    }

    pub(super) fn is_true(&mut self, expr: &Expr) -> Result<bool> {
        operators::is_true(&self.eval(expr)?)
    }

    /// An undefined value remembers where it arose.
    fn placed(&self, value: Value, expr: &Expr) -> Value {
        match value.as_object() {
            Some(Kind::Deferred(error)) if !error.is_placed() => {
                Value::deferred(self.place(error.clone(), expr))
            }
            _ => value,
        }
    }

    /// Each arm is a call, which keeps this frame small: it is on the stack once per level.
    fn node(&mut self, expr: &Expr) -> Result<Value> {
        match &*expr.node {
            Node::Constant(value) => Ok(value.clone()),
            Node::Embedded(text) => self.embedded(text, expr),
            Node::Variable(_) | Node::Member { .. } => {
                self.reach(expr).and_then(|reached| self.templar.settle(reached))
            }
            Node::Slice { object, bounds } => self.slice(object, bounds),
            Node::Not(operand) => self.is_true(operand).map(|truth| Value::Bool(!truth)),
            Node::Negative(operand) => {
                self.defined(operand).and_then(|it| operators::negative(&it))
            }
            Node::And(left, right) => self.unless(false, left, right),
            Node::Or(left, right) => self.unless(true, left, right),
            Node::Arithmetic(operator, left, right) => self.arithmetic(*operator, left, right),
            Node::Concat(left, right) => self.concat(left, right),
            Node::Compare(first, links) => self.compare(first, links),
            Node::Choice { condition, then, otherwise } => {
                self.choose(condition, then, otherwise.as_ref())
            }
            Node::Apply { callee, input, arguments } => self.apply(callee, input, arguments),
            Node::Method { object, name, arguments } => self.method(object, name, arguments),
            Node::Call { callee, arguments } => self.call(callee, arguments),
            Node::List { items, tuple } => self.list(items, *tuple),
            Node::Dict(entries) => self.dict(entries),
            Node::Captured(body) => self.scoped(self.current, |this| this.capture(body)),
            Node::Caller(definition) => Ok(self.closure(definition)),
            Node::Import(name) => self.import(name),
        }
    }

    fn reach(&mut self, expr: &Expr) -> Result<Reached> {
        stack::check()?;
        let (reached, last) = match &*expr.node {
            Node::Variable(name) => (self.variable(name)?, expr),
            Node::Member { object, key } => {
                let from = self.reach(object)?;
                let name = self.defined(key)?;
                (self.templar.step(from, &name)?, key)
            }
            _ => return self.eval(expr).map(Reached::resolved),
        };
        Ok(Reached { value: self.placed(reached.value, last), ..reached })
    }

    fn variable(&mut self, name: &Str) -> Result<Reached> {
        let pinned =
            self.pinned.iter().find(|(pinned, _)| pinned == name).map(|(_, it)| it.clone());
        if let Some(value) = self.local(name).cloned().or(pinned) {
            return Ok(Reached::resolved(value));
        }
        Ok(match self.templar.vars.get(name) {
            Some(value) if self.mutates => {
                let value = self.templar.expand(&value)?;
                self.pinned.push((name.clone(), value.clone()));
                Reached::resolved(value)
            }
            Some(value) => Reached { value, home: Home::Own },
            None if name.as_str() == "omit" => Reached::resolved(Value::object(Kind::Omit)),
            None => Reached::resolved(Value::deferred(Error::missing(&name.clone().into(), None))),
        })
    }

    fn embedded(&self, text: &str, expr: &Expr) -> Result<Value> {
        self.templar.expand(&Str::trusted(text, self.unit.place(&expr.range)).into())
    }

    fn slice(&mut self, object: &Expr, bounds: &[Option<Expr>; 3]) -> Result<Value> {
        let object = self.eval(object)?;
        if object.is_undefined()? {
            return Ok(object);
        }
        let mut numbers = [None; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let value = bound.as_ref().map_or(Ok(Value::None), |bound| self.defined(bound))?;
            if !value.is_none() {
                *number = Some(operators::integer(&value)?);
            }
        }
        operators::slice(&object, numbers)
    }

    /// The left value if its truth is `decisive`, or else the right.
    fn unless(&mut self, decisive: bool, left: &Expr, right: &Expr) -> Result<Value> {
        let left = self.eval(left)?;
        if operators::is_true(&left)? == decisive { Ok(left) } else { self.eval(right) }
    }

    fn arithmetic(&mut self, operator: Arithmetic, left: &Expr, right: &Expr) -> Result<Value> {
        let (left, mut right) = (self.defined(left)?, self.defined(right)?);
        if let (Arithmetic::Remainder, Value::Str(_)) = (operator, &left) {
            right = self.templar.finish(&right, Form::Argument)?;
        }
        operators::arithmetic(operator, &left, &right)
    }

    fn concat(&mut self, left: &Expr, right: &Expr) -> Result<Value> {
        let (left, right) = (self.eval(left)?, self.eval(right)?);
        let text = |value| self.templar.finish(value, Form::Argument).map(|it| it.to_string());
        operators::joined(&text(&left)?, &text(&right)?)
    }

    fn compare(&mut self, first: &Expr, links: &[(Comparison, Expr)]) -> Result<Value> {
        let mut left = self.defined(first)?;
        for (comparison, next) in links {
            let right = self.defined(next)?;
            if !operators::compare(*comparison, &left, &right)? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    fn choose(&mut self, condition: &Expr, then: &Expr, otherwise: Option<&Expr>) -> Result<Value> {
        let chosen = if self.is_true(condition)? { Some(then) } else { otherwise };
        chosen.map_or_else(|| Ok(Value::object(Kind::Blank)), |expr| self.eval(expr))
    }

    fn list(&mut self, items: &[Expr], tuple: bool) -> Result<Value> {
        let list: List = items.iter().map(|item| self.eval(item)).collect::<Result<_>>()?;
        Ok(list.with_tuple(tuple).into())
    }

    fn dict(&mut self, entries: &[(Expr, Expr)]) -> Result<Value> {
        let entry = |(key, value): &(Expr, Expr)| Ok((self.defined(key)?, self.eval(value)?));
        entries.iter().map(entry).collect::<Result<Dict>>().map(Value::Dict)
    }
}
