use std::sync::Arc;

use super::{Evaluator, Output, operators};
use crate::error::Result;
use crate::library::Arguments;
use crate::syntax::{Expr, Stmt, Target, Unit};
use crate::{Dict, Error, Str, Value, stack};

impl Evaluator<'_> {
    /// Runs `unit`, and then the templates that it extends.
    pub(super) fn template(&mut self, unit: Unit, output: &mut Output) -> Result<()> {
        let template = Arc::clone(&unit.template);
        self.mutates |= template.mutates;
        self.blocks.extend(template.blocks.iter().map(|block| (Arc::clone(block), unit.clone())));
        self.within(unit, |this| this.body(&template.body, output))?;
        let Some(parent) = self.parent.take() else { return Ok(()) };
        // In a scope, which also lets the stack's limit stop a template that extends itself.
        self.scoped(self.current, |this| this.template(parent, output))
    }

    pub(super) fn body(&mut self, body: &[Stmt], output: &mut Output) -> Result<()> {
        stack::check()?;
        body.iter().try_for_each(|statement| self.statement(statement, output))
    }

    /// What `body` prints.
    pub(super) fn capture(&mut self, body: &[Stmt]) -> Result<Value> {
        let mut output = Output::default();
        let parent = self.parent.take();
        let result = self.body(body, &mut output);
        self.parent = parent;
        result.map(|()| output.into_value())
    }

    fn statement(&mut self, statement: &Stmt, output: &mut Output) -> Result<()> {
        match statement {
            // A template that extends another prints nothing by itself.
            Stmt::Text(_) | Stmt::Emit(_) | Stmt::Block(_) if self.parent.is_some() => {}
            Stmt::Text(text) => output.push(text.clone(), self.templar)?,
            Stmt::Emit(expr) => {
                let value = self.defined(expr)?;
                output.push(value, self.templar).map_err(|error| self.place(error, expr))?;
            }
            Stmt::If { condition, then, otherwise } => {
                let branch = if self.is_true(condition)? { then } else { otherwise };
                self.body(branch, output)?;
            }
            Stmt::For(each) => {
                let items = self.eval(&each.items)?;
                self.run_loop(each, &items, 0, output)?;
            }
            Stmt::Set { target, value: expr } => {
                let value = self.eval(expr)?;
                self.assign(target, value).map_err(|error| self.place(error, expr))?;
            }
            Stmt::With { bindings, body } => self.with(bindings, body, output)?,
            Stmt::Macro(definition) => {
                let closure = self.closure(definition);
                self.define(&definition.name, closure);
            }
            Stmt::Block(name) => output.push(self.block(name, 0)?, self.templar)?,
            Stmt::Extends(name) => self.parent = Some(self.require(name)?),
            Stmt::Include { names, ignore_missing } => {
                let unit =
                    if *ignore_missing { self.find(names)? } else { Some(self.require(names)?) };
                unit.map(|unit| self.include(unit, output)).transpose()?;
            }
            Stmt::Do(expr) => drop(self.defined(expr)?),
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Name(name) => self.define(name, value),
            Target::Attribute { object, name } => {
                value.check_extent()?;
                self.mutate(object, |namespace| {
                    let error = || Error::new("only the attributes of a `namespace()` can be set");
                    namespace.as_dict_mut().ok_or_else(error)?.insert(name.clone(), value);
                    Ok(Value::None)
                })?;
            }
            Target::Unpack(targets) => {
                let items = operators::items(&value)?;
                if items.len() != targets.len() {
                    let (found, wanted) = (items.len(), targets.len());
                    return Err(Error::new(format!("cannot unpack {found} values into {wanted}")));
                }
                targets
                    .iter()
                    .zip(items)
                    .try_for_each(|(target, item)| self.assign(target, item))?;
            }
        }
        Ok(())
    }

    fn with(
        &mut self,
        bindings: &[(Target, Expr)],
        body: &[Stmt],
        output: &mut Output,
    ) -> Result<()> {
        let values =
            bindings.iter().map(|(_, expr)| self.eval(expr)).collect::<Result<Vec<_>>>()?;
        self.scoped(self.current, |this| {
            let mut bound = bindings.iter().zip(values);
            bound.try_for_each(|((target, _), value)| this.assign(target, value))?;
            this.body(body, output)
        })
    }

    /// Runs the block `name`, skipping `overridden` definitions. The next one is its `super`.
    fn block(&mut self, name: &Str, overridden: usize) -> Result<Value> {
        let mut definitions = self.blocks.iter().filter(|(block, _)| block.name == *name);
        let Some((block, unit)) = definitions.nth(overridden).cloned() else {
            return Err(Error::new(format!("the block `{name}` has no parent")));
        };
        self.scoped(self.current, |this| {
            this.define(&BLOCK.into(), [Value::from(name.clone()), overridden.into()].into());
            this.within(unit, |this| this.capture(&block.body))
        })
    }

    /// `super()`, if a block is running.
    pub(super) fn parent_block(&mut self, arguments: &Arguments) -> Option<Result<Value>> {
        let running = self.local(&BLOCK.into())?.as_list()?.clone();
        let [Value::Str(name), Value::Int(overridden)] = &running[..] else { return None };
        let overridden = usize::try_from(*overridden).ok()?;
        arguments.positional.is_empty().then(|| self.block(name, overridden + 1))
    }

    /// Runs another template in a scope and with blocks of its own, and gives what it defined.
    fn include(&mut self, unit: Unit, output: &mut Output) -> Result<Dict> {
        let outer = (std::mem::take(&mut self.blocks), self.parent.take());
        let defined = self.scoped(self.current, |this| {
            this.template(unit, output)?;
            Ok(this.scopes[this.current].locals.iter().cloned().collect())
        });
        (self.blocks, self.parent) = outer;
        defined
    }

    pub(super) fn import(&mut self, name: &Expr) -> Result<Value> {
        let unit = self.require(name)?;
        self.include(unit, &mut Output::default()).map(Value::Dict)
    }

    fn require(&mut self, names: &Expr) -> Result<Unit> {
        if let Some(unit) = self.find(names)? {
            return Ok(unit);
        }
        let error = Error::new(format!("cannot find the template {:?}", self.defined(names)?));
        Err(self.place(error, names))
    }

    /// The first of the named templates that exists.
    fn find(&mut self, names: &Expr) -> Result<Option<Unit>> {
        let value = self.defined(names)?;
        let Some(lookups) = self.templar.lookups else { return Ok(None) };
        let span = self.unit.place(&names.range);
        for name in value.one_or_many() {
            let name =
                name.as_str().ok_or_else(|| Error::expected("a file name", name).at(&span))?;
            let found = lookups.include(name, span.source().path());
            if let Some(source) = found.map_err(|error| error.at(&span))? {
                return Unit::file(&source, &self.unit.options()).map(Some);
            }
        }
        Ok(None)
    }
}

/// A local that no template can spell: the running block's name, and how many override it.
const BLOCK: &str = "<block>";
