//! Evaluation before there is a graph, for a module's `source` and the settings of the state.
//! It sees variables, local values, `path` and the workspace, and works out only those it needs.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Context, Expr, Name, Scope, Traversal, Type, Value};

use super::variables::{Ask, Given};
use super::{Assignment, Inputs, Module, ROOT, decode, files};
use crate::Engine;

/// Each takes stack, and no real chain of local values comes near.
const MAX_DEPTH: usize = 64;

/// Where the root module's variables come from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    User(&'a [Assignment], Option<&'a Ask<'a>>),
    SavedPlan(&'a Inputs),
}

/// What has been worked out so far.
pub(super) struct Values<'a> {
    engine: &'a Engine,
    context: Context,
    origin: Origin<'a>,
    given: OnceCell<Result<Given>>,
    /// By module, root and name. `None` while it is being worked out.
    known: RefCell<HashMap<(usize, Name, Name), Option<Value>>>,
}

/// What the `terraform` block of the root module can see.
pub struct Early<'a> {
    values: Values<'a>,
    root: [Module; 1],
}

impl<'a> Early<'a> {
    /// Reads only the variables and local values, so faults in other blocks do not matter.
    pub fn load(
        engine: &'a Engine,
        assignments: &[Assignment],
        ask: Option<&'a Ask<'a>>,
    ) -> Result<Self> {
        let mut root = Module { dir: ".".to_owned(), ..Module::default() };
        let mut found = Diagnostics::default();
        for block in files::root_blocks(&engine.dir)? {
            if matches!(&*block.kind, "variable" | "locals") {
                decode::add_block(&mut root, &block, &mut found)
                    .map_err(|error| error.at(&block.header))?;
            }
        }
        let values = Values::new(engine, Origin::User(&[], ask));
        values.given.get_or_init(|| Given::collect(engine, assignments).map_err(first));
        found.into_iter().next().map_or(Ok(Self { values, root: [root] }), Err)
    }
}

impl Scope for Early<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        Inside { values: &self.values, modules: &self.root, id: ROOT, depth: 0 }.resolve(reference)
    }

    fn context(&self) -> &Context {
        &self.values.context
    }
}

fn first(found: Diagnostics) -> Diagnostic {
    found.into_iter().next().unwrap_or_else(|| Diagnostic::error("the variables cannot be read"))
}

impl<'a> Values<'a> {
    pub(super) fn new(engine: &'a Engine, origin: Origin<'a>) -> Self {
        let context = engine.function_context();
        Self { engine, context, origin, given: OnceCell::new(), known: RefCell::default() }
    }

    /// The text that `expr`, which is written in the module `id`, gives.
    pub(super) fn text(&self, modules: &[Module], id: usize, expr: &Expr) -> Result<String> {
        let value = expr.evaluate(&Inside { values: self, modules, id, depth: 0 })?;
        let value = value.convert(&Type::String).ok().filter(|it| it.marks().is_empty());
        value.as_ref().and_then(Value::as_str).map(str::to_owned).ok_or_else(|| {
            Diagnostic::error("this must be a string, and not null, sensitive or ephemeral")
                .at(expr.span())
        })
    }
}

#[derive(Clone, Copy)]
struct Inside<'a, 'v> {
    values: &'a Values<'v>,
    modules: &'a [Module],
    id: usize,
    depth: usize,
}

impl Inside<'_, '_> {
    fn named(&self, root: &Name, name: &Name) -> Result<Value> {
        let (known, key) = (&self.values.known, (self.id, root.clone(), name.clone()));
        if let Some(earlier) = known.borrow().get(&key) {
            let circular = || Diagnostic::error(format!("`{root}.{name}` depends on itself"));
            return earlier.clone().ok_or_else(circular);
        }
        if self.depth > MAX_DEPTH {
            return Err(Diagnostic::error("this refers to too long a chain of values"));
        }
        known.borrow_mut().insert(key.clone(), None);
        let inner = Self { depth: self.depth + 1, ..*self };
        let value = if &**root == "var" { inner.variable(name) } else { inner.local(name) };
        match &value {
            Ok(value) => known.borrow_mut().insert(key, Some(value.clone())),
            Err(_) => known.borrow_mut().remove(&key),
        };
        value
    }

    fn local(&self, name: &str) -> Result<Value> {
        let locals = &self.modules[self.id].locals;
        locals[crate::graph::position(locals, "local value", name)?].expr.evaluate(self)
    }

    fn variable(&self, name: &Name) -> Result<Value> {
        let Module { variables, caller, .. } = &self.modules[self.id];
        let variable = &variables[crate::graph::position(variables, "variable", name)?];
        let value = match (*caller, self.values.origin) {
            (Some((id, call)), _) => match self.modules[id].calls[call].arguments.get(name) {
                Some(argument) => {
                    variable.accept(&argument.expr.evaluate(&Self { id, ..*self })?)?
                }
                None => variable.default.clone().unwrap_or(Value::UNKNOWN),
            },
            (None, Origin::SavedPlan(saved)) => {
                saved.0.get(name).cloned().unwrap_or(Value::UNKNOWN)
            }
            (None, Origin::User(assignments, ask)) => {
                let collect = || Given::collect(self.values.engine, assignments).map_err(first);
                let given =
                    self.values.given.get_or_init(collect).as_ref().map_err(Clone::clone)?;
                given.value_of(variable, Some(ask.unwrap_or(&|_| None)))?
            }
        };
        Ok(value.marked(variable.marks))
    }
}

impl Scope for Inside<'_, '_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let (root, engine) = (&reference.root, self.values.engine);
        let value = match (&**root, reference.attr(0)) {
            ("var" | "local", Some(name)) => self.named(root, name)?,
            _ if let Some(value) = engine.surroundings(&self.modules[self.id], reference) => value,
            _ => {
                return Err(Diagnostic::error(format!("`{reference}` is not known early enough"))
                    .detail("The `source` of a module and the settings of the state come first.")
                    .hint("let them depend only on variables and local values"));
            }
        };
        Ok((value, 1))
    }

    fn context(&self) -> &Context {
        &self.values.context
    }
}
