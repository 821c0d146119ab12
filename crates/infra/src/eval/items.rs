//! Modules, variables, local values, outputs and checks.

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Type, Value};

use super::{Each, Evaluation, Frame, Pass, Place, instances};
use crate::ModuleAddr;
use crate::config::{Output, ROOT, Repeat, Variable};
use crate::graph::{Item, Node};

impl Evaluation<'_> {
    /// Evaluates a node that is not a resource.
    pub(crate) fn visit(&self, node: usize) -> Result<(), Diagnostics> {
        let (id, item) = match self.graph.nodes[node] {
            Node::Provider(index) => return self.configure(index),
            Node::Item(id, Item::Expand) => return Ok(self.expand(id, self.forgives(node))?),
            Node::Item(id, Item::Close) => {
                self.close(id);
                return Ok(());
            }
            Node::Item(id, item) => (id, item),
            Node::Orphan => return Ok(()),
        };
        self.expect_checks(node);
        self.frames(id).iter().try_for_each(|frame| match self.evaluate(node, frame, item) {
            Err(_) if self.forgives(node) => Ok(()),
            Err(found) if frame.addr.unkeyed() != frame.addr => {
                Err(found.into_iter().map(|error| error.context(&frame.addr)).collect())
            }
            result => result,
        })
    }

    fn evaluate(&self, node: usize, frame: &Frame, item: Item) -> Result<(), Diagnostics> {
        let (module, place) = (self.module(frame), Place::new(self, frame));
        let value = match item {
            Item::Variable(index) => self.variable(frame, &module.variables[index])?,
            Item::Local(index) => module.locals[index].expr.evaluate(&place)?,
            Item::Output(index) => {
                let block = &module.outputs[index];
                place.verify(node, &block.preconditions, "a precondition failed")?;
                output(&place, block)?
            }
            Item::Validation(index) => {
                let Variable { name, validations, .. } = &module.variables[index];
                let what = format!("invalid value for the variable `{name}`");
                return place.verify(node, validations, &what);
            }
            Item::Check(index) => {
                let check = &module.checks[index];
                let what = format!("the check `{}{}` failed", frame.addr.prefix(), check.name);
                let failures = place.verify(node, &check.assertions, &what).err();
                for failure in failures.into_iter().flatten() {
                    self.engine.warn(failure);
                }
                return Ok(());
            }
            Item::Expand | Item::Close | Item::Resource(_) => return Ok(()),
        };
        self.set(frame, item, value);
        Ok(())
    }

    fn expand(&self, id: usize, forgiving: bool) -> Result<()> {
        let (config, mut frames) = (self.graph.config, Vec::new());
        let module = &config.modules[id];
        let Some((caller, index)) = module.caller else {
            frames.push(Frame::new(ModuleAddr::default(), id, module, ROOT, Each::None));
            self.frames[id].get_or_init(|| frames);
            return Ok(());
        };
        let call = &config.modules[caller].calls[index];
        for (position, outer) in self.frames(caller).iter().enumerate() {
            let (place, slot) = (Place::new(self, outer), &outer.calls[index]);
            let expanded = match (self.pass, &call.repeat) {
                (Pass::Validate, Repeat::Once) | (Pass::Full | Pass::FromState, _) => {
                    instances(&call.repeat, &place)
                }
                (Pass::Validate, repeat) => {
                    slot.value.get_or_init(|| Value::UNKNOWN);
                    Each::any(repeat, &place).map(|each| vec![each])
                }
            };
            if expanded.is_err() && forgiving {
                slot.value.get_or_init(|| Value::UNKNOWN);
                continue;
            }
            let (first, expanded) = (frames.len(), expanded?);
            super::check_total(&call.repeat, first + expanded.len())?;
            frames.extend(expanded.into_iter().map(|each| {
                Frame::new(outer.addr.child(&call.name, &each.key()), id, module, position, each)
            }));
            slot.frames.get_or_init(|| first..frames.len());
        }
        self.frames[id].get_or_init(|| frames);
        Ok(())
    }

    fn close(&self, id: usize) {
        let Some((caller, call)) = self.graph.config.modules[id].caller else { return };
        for outer in self.frames(caller) {
            outer.calls[call].value.get_or_init(|| self.call_value(outer, call));
        }
    }

    fn variable(&self, frame: &Frame, variable: &Variable) -> Result<Value> {
        let unknown =
            || Value::unknown(variable.ty.as_ref().map_or(Type::Dynamic, Type::without_optional));
        let value = match self.graph.config.call_of(frame.module) {
            None => self.inputs.0.get(&variable.name).cloned().unwrap_or_else(unknown),
            Some((caller, call)) => match call.arguments.get(&variable.name) {
                Some(argument) => {
                    if let Some(advice) = &variable.deprecated {
                        self.engine.warn(variable.deprecation(advice).at(&argument.name_span));
                    }
                    let place = Place::new(self, &self.frames(caller)[frame.caller]);
                    let given = argument.expr.evaluate(&place.with_each(&frame.each))?;
                    variable.accept(&given).map_err(|error| error.at(argument.expr.span()))?
                }
                None => variable.default.clone().unwrap_or_else(unknown),
            },
        };
        let value = value.marked(variable.marks);
        if !variable.marks.is_empty() {
            self.engine.outside.secrets.note(&value);
        }
        Ok(value)
    }
}

fn output(place: &Place<'_>, output: &Output) -> Result<Value, Diagnostics> {
    let value = output.value.evaluate(place)?;
    let (is_root, unexpected) =
        (place.frame.addr.is_root(), value.deep_marks().without(output.marks));
    let refuse = |what: &str, hint: &str| {
        let error = Diagnostic::error(format!("the output `{}` {what}", output.name));
        Err(error.at(&output.span).hint(hint).into())
    };
    if is_root && (value.deep_marks() | output.marks).is_ephemeral() {
        let hint =
            "the root module's outputs are stored; `ephemeralasnull(…)` leaves such parts out";
        return refuse("cannot be ephemeral", hint);
    }
    if unexpected.is_ephemeral() {
        return refuse("holds an ephemeral value", "add `ephemeral = true` to it");
    }
    if is_root && unexpected.is_sensitive() {
        return refuse("holds a sensitive value", "add `sensitive = true` to it");
    }
    Ok(value.marked(output.marks))
}
