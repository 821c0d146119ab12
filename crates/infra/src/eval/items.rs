//! Modules, variables, local values, outputs, checks and provider blocks.

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Type, Value};

use super::{Each, Evaluation, Frame, Pass, Place, Reporter, decode, instances};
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
        self.frames(id).iter().try_for_each(|frame| match self.evaluate(frame, item) {
            Err(_) if self.forgives(node) => Ok(()),
            Err(found) if frame.addr.unkeyed() != frame.addr => {
                Err(found.into_iter().map(|error| error.context(&frame.addr)).collect())
            }
            result => result,
        })
    }

    fn evaluate(&self, frame: &Frame, item: Item) -> Result<(), Diagnostics> {
        let (module, place) = (self.module(frame), Place::new(self, frame));
        let value = match item {
            Item::Variable(index) => self.variable(frame, &module.variables[index])?,
            Item::Local(index) => module.locals[index].expr.evaluate(&place)?,
            Item::Output(index) => output(&place, &module.outputs[index])?,
            Item::Validation(index) => {
                let Variable { name, validations, .. } = &module.variables[index];
                return place
                    .check(validations, &format!("invalid value for the variable `{name}`"));
            }
            Item::Check(index) => {
                let failures = place.check(&module.checks[index], "a check failed").err();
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
            let first = frames.len();
            frames.extend(expanded?.into_iter().map(|each| {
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
        Ok(value.marked(variable.marks))
    }

    fn configure(&self, index: usize) -> Result<(), Diagnostics> {
        let node = &self.graph.providers[index];
        let schema = &node.offline.schema().provider;
        let body = node.block.map(|(_, block)| &block.span).zip(node.body.as_ref());
        let reporter = Reporter::new(self.engine, None, body);
        let frame = node.block.and_then(|(module, _)| self.frames(module).first());
        let config = match (body, frame) {
            (Some((header, body)), Some(frame)) => {
                decode(schema, body, header, &Place::new(self, frame))?.deep_unmarked()
            }
            // The provider may find all that it needs in the environment.
            _ if self.pass == Pass::Validate => return Ok(()),
            _ => schema.empty(),
        };
        reporter.run(|call| node.offline.validate_provider(&config, call))?;
        if self.pass != Pass::Validate {
            let mut provider = self.graph.make_provider(self.engine, &node.addr.source)?;
            reporter.run(|call| provider.configure(&config, call))?;
            self.providers[index].get_or_init(|| provider);
        }
        Ok(())
    }
}

fn output(place: &Place<'_>, output: &Output) -> Result<Value, Diagnostics> {
    place.check(&output.preconditions, "a precondition failed")?;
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
