//! Where an expression is evaluated, and what it can see there.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Context, Expr, Marks, Memo, Scope, Step, Traversal, Type, Value};

use super::{Each, Evaluation, Frame, Pass, repeat};
use crate::Key;
use crate::graph::{Item, Referent, resolve};

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(super) evaluation: &'a Evaluation<'a>,
    pub(crate) frame: &'a Frame,
    pub(super) each: &'a Each,
    /// What `self` means.
    own: Option<&'a Value>,
}

impl<'a> Place<'a> {
    pub(crate) fn new(evaluation: &'a Evaluation<'a>, frame: &'a Frame) -> Self {
        Self { evaluation, frame, each: &Each::None, own: None }
    }

    pub(crate) fn with_each(self, each: &'a Each) -> Self {
        Self { each, ..self }
    }

    pub(crate) fn with_own(self, own: &'a Value) -> Self {
        Self { own: Some(own), ..self }
    }

    fn called(&self, call: usize, output: Option<usize>, reference: &Traversal) -> (Value, usize) {
        let evaluation = self.evaluation;
        if let Some(whole) = self.frame.calls[call].value.get() {
            return (whole.clone(), 1);
        }
        // Only the named output is sure to be ready, and picking it out costs far less.
        let key = reference.steps.get(1).and_then(|it| Key::from_step(&it.step));
        let taken = 2 + usize::from(key.is_some());
        let (frames, key) = (evaluation.called_frames(self.frame, call), key.unwrap_or_default());
        match (output, frames.binary_search_by(|frame| frame.each.key().cmp(&key))) {
            (Some(output), Ok(at)) => (evaluation.get(&frames[at], Item::Output(output)), taken),
            _ => (evaluation.call_value(self.frame, call), 1),
        }
    }
}

impl Evaluation<'_> {
    fn called_frames(&self, frame: &Frame, call: usize) -> &[Frame] {
        let range = frame.calls[call].frames.get().cloned().unwrap_or_default();
        &self.frames(self.module(frame).calls[call].module)[range]
    }

    /// What `module.name` gives.
    pub(super) fn call_value(&self, frame: &Frame, call: usize) -> Value {
        let instance = |inner: &Frame| {
            let names = self.module(inner).outputs.keys().cloned();
            let values = (0..).map(|index| self.get(inner, Item::Output(index)));
            (inner.each.key(), Value::object(names.zip(values)))
        };
        let instances = self.called_frames(frame, call).iter().map(instance).collect();
        repeat::assemble(&self.module(frame).calls[call].repeat, instances)
    }
}

impl Scope for Place<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let evaluation = self.evaluation;
        let (engine, module) = (evaluation.engine, evaluation.module(self.frame));
        let only_with = |what: &str| {
            Diagnostic::error(format!("`{}` can only be used {what}", reference.root))
                .at(&reference.span)
        };
        let (referent, taken) = resolve(evaluation.graph.config, module, reference)?;
        let value = match (referent, self.each) {
            (Referent::Item(item), _) => evaluation.get(self.frame, item),
            (Referent::Call { call, output }, _) => return Ok(self.called(call, output, reference)),
            (Referent::CountIndex, Each::Index(value))
            | (Referent::EachKey, Each::Entry(value, _))
            | (Referent::EachValue, Each::Entry(_, value)) => value.clone(),
            (Referent::CountIndex, _) => return Err(only_with("in a block with `count`")),
            (Referent::EachKey | Referent::EachValue, _) => {
                return Err(only_with("in a block with `for_each`"));
            }
            (Referent::Own, _) => {
                self.own.cloned().ok_or_else(|| only_with("in a postcondition or a provisioner"))?
            }
            (Referent::Surroundings, _) => {
                engine.surroundings(module, reference).unwrap_or(Value::UNKNOWN)
            }
            (Referent::Function, _) => Value::UNKNOWN,
            (Referent::Applying, _) => {
                let known = (evaluation.pass != Pass::Validate).then_some(evaluation.applying);
                known.map_or(Value::unknown(Type::Bool), Value::from).marked(Marks::EPHEMERAL)
            }
        };
        Ok((value, taken))
    }

    fn context(&self) -> &Context {
        &self.evaluation.context
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        self.call_provider(name, arguments)
    }

    fn memo(&self) -> Option<&Memo> {
        Some(&self.frame.memo)
    }
}

impl Place<'_> {
    /// A computed key of an address.
    pub(crate) fn key_step(&self, expr: &Expr) -> Result<Step> {
        let value = expr.evaluate(self)?;
        match Key::from_value(&value).filter(|_| value.marks().is_empty()) {
            Some(Key::Index(index)) => Ok(Step::Index(index)),
            Some(Key::Name(name)) => Ok(Step::Key(name)),
            _ => Err(Diagnostic::error(
                "a key must be a known string or number, and not sensitive or ephemeral",
            )
            .at(expr.span())),
        }
    }
}

/// The steps of an address such as `type.name[each.key].id`. `key` gives each computed one.
pub(crate) fn address_steps(
    expr: &Expr,
    key: &mut dyn FnMut(&Expr) -> Result<Step>,
) -> Result<Vec<Step>> {
    let not_address = || Diagnostic::error("the address of a resource is needed").at(expr.span());
    let (start, rest) = expr.as_indexed_traversal().ok_or_else(not_address)?;
    let rest = rest.into_iter().map(|step| step.or_else(|expr| key(&expr)));
    start.to_path().0.into_iter().map(Ok).chain(rest).collect()
}
