//! Calls of filters, tests, methods, functions and macros.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Evaluator, operators};
use crate::error::Result;
use crate::library::{self, Arguments, Callee, Family};
use crate::syntax::{Argument, Expr, Macro, Node, Unit};
use crate::value::Kind;
use crate::{Dict, Error, List, Str, Value};

/// A macro and the scope in which it was defined.
pub(crate) struct Closure {
    definition: Arc<Macro>,
    unit: Unit,
    scope: usize,
}

impl Evaluator<'_> {
    pub(super) fn closure(&mut self, definition: &Arc<Macro>) -> Value {
        self.scopes[self.current].captured = true;
        let (definition, unit) = (Arc::clone(definition), self.unit.clone());
        Value::object(Kind::Macro(Closure { definition, unit, scope: self.current }))
    }

    pub(super) fn apply(
        &mut self,
        callee: &Callee,
        input: &Expr,
        arguments: &[Argument],
    ) -> Result<Value> {
        let input = self.eval(input)?;
        callee.call(self.templar, input, self.arguments(arguments)?)
    }

    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Argument]) -> Result<Value> {
        let mut arguments = self.arguments(arguments)?;
        if let Node::Variable(name) = &*callee.node
            && self.local(name).is_none_or(|local| local.as_object().is_none())
        {
            if name.as_str() == "super"
                && let Some(result) = self.parent_block(&arguments)
            {
                return result;
            }
            arguments.span = Some(self.unit.place(&callee.range));
            return Family::Function.find(name)?.call(self.templar, Value::None, arguments);
        }
        let callee = self.eval(callee)?;
        self.call_value(&callee, arguments)
    }

    fn call_value(&mut self, callee: &Value, arguments: Arguments) -> Result<Value> {
        match callee.as_object() {
            Some(Kind::Deferred(_)) => Ok(callee.clone()),
            Some(Kind::Macro(closure)) => self.call_macro(closure, self.copied(arguments)),
            Some(Kind::Loop(round)) => self.recurse(round, &arguments.positional),
            Some(Kind::Joiner { separator, turns }) => {
                let is_first = turns.fetch_add(1, Ordering::Relaxed) == 0;
                Ok(if is_first { "".into() } else { separator.clone() })
            }
            _ => Err(Error::expected("a macro", callee)),
        }
    }

    pub(super) fn method(
        &mut self,
        object: &Expr,
        name: &Str,
        arguments: &[Argument],
    ) -> Result<Value> {
        let arguments = self.arguments(arguments)?;
        if library::is_mutator(name) {
            let (templar, mut arguments) = (self.templar, self.copied(arguments));
            arguments.values_mut().try_for_each(|value| value.check_extent())?;
            return self.mutate(object, |object| library::mutate(templar, object, name, arguments));
        }
        let object = self.eval(object)?;
        if let Some(Kind::Loop(round)) = object.as_object()
            && let Some(result) = round.method(name, &arguments.positional)
        {
            return Ok(result);
        }
        if let Some(method) = library::method(&object, name) {
            return method.call(self.templar, object, arguments);
        }
        let member = self.templar.member(&object, &name.clone().into())?;
        self.call_value(&member, arguments)
    }

    /// Changes the list or dict that `object` names, for every variable that holds it.
    pub(super) fn mutate(
        &mut self,
        object: &Expr,
        change: impl FnOnce(&mut Value) -> Result<Value>,
    ) -> Result<Value> {
        if let Node::Variable(name) = &*object.node
            && let Some(local) = self.local(name).filter(|local| local.is_unshared())
        {
            return change(local);
        }
        let old = self.eval(object)?;
        let mut new = old.clone();
        let result = change(&mut new)?;
        let mut changes = vec![(old, new)];
        let locals = self.scopes.iter_mut().flat_map(|scope| &mut scope.locals);
        locals.chain(&mut self.pinned).for_each(|(_, value)| value.follow(&mut changes));
        Ok(result)
    }

    /// As in Ansible, a method or macro gets copies of the lists and dicts passed to it.
    fn copied(&self, mut arguments: Arguments) -> Arguments {
        if self.mutates {
            arguments.values_mut().for_each(|value| *value = value.shallow_copy());
        }
        arguments
    }

    fn call_macro(&mut self, closure: &Closure, arguments: Arguments) -> Result<Value> {
        let definition = &closure.definition;
        self.within(closure.unit.clone(), |this| {
            this.scoped(closure.scope.min(this.scopes.len() - 1), |this| {
                this.bind(definition, arguments)?;
                this.capture(&definition.body)
            })
        })
    }

    fn bind(&mut self, definition: &Macro, arguments: Arguments) -> Result<()> {
        let mut positional = arguments.positional.into_iter();
        let mut named: Dict = arguments.named.into_iter().collect();
        for (name, default) in &definition.parameters {
            let value = match (positional.next().or_else(|| named.remove(name)), default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.eval(default)?,
                (None, None) => Value::deferred(Error::undefined(format!(
                    "'{name}' is undefined: it was not passed to the macro"
                ))),
            };
            self.define(name, value);
        }
        if let Some(caller) = named.remove("caller") {
            self.define(&"caller".into(), caller);
        }
        let refuse = |what| Err(Error::new(format!("the macro `{}` {what}", definition.name)));
        if definition.varargs {
            self.define(&"varargs".into(), List::tuple(positional));
        } else if positional.len() > 0 {
            return refuse(format!("takes at most {} arguments", definition.parameters.len()));
        }
        if definition.kwargs {
            self.define(&"kwargs".into(), named.into());
        } else if let Some(name) = named.keys().next() {
            return refuse(format!("has no parameter `{name}`"));
        }
        Ok(())
    }

    fn arguments(&mut self, written: &[Argument]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for argument in written {
            match argument {
                Argument::Positional(expr) => arguments.positional.push(self.eval(expr)?),
                Argument::Named(name, expr) => {
                    arguments.named.push((name.clone(), self.eval(expr)?));
                }
                Argument::Spread(expr) => {
                    arguments.positional.extend(operators::items(&self.eval(expr)?)?);
                }
                Argument::SpreadNamed(expr) => {
                    let value = self.templar.open(self.eval(expr)?)?;
                    let dict =
                        value.as_dict().ok_or_else(|| Error::expected("a mapping", &value))?;
                    let named =
                        dict.iter().map(|(name, item)| (name.to_string().into(), item.clone()));
                    arguments.named.extend(named);
                }
            }
        }
        Ok(arguments)
    }
}
