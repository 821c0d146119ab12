//! The values of one walk over the graph, and the nodes that need no provider operation.

mod checks;
mod decode;
mod ephemeral;
mod items;
mod providers;
mod repeat;
mod report;
mod scope;

use std::ops::Range;
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

pub use checks::{CheckKind, CheckResult, CheckStatus, CheckedInstance};
pub(crate) use decode::{Lifetime, block_kind, decode, decode_for};
pub(crate) use repeat::{Each, check_total, instances};
pub(crate) use report::Reporter;
pub(crate) use scope::{Place, address_steps};
use stead_core::Diagnostics;
use stead_hcl::{Context, Memo, Value};

use crate::config::{Module, ROOT};
use crate::graph::{Block, Graph, Item};
use crate::{Engine, Inputs, Key, ModuleAddr, ObjectAddr, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    /// Each block once, with no variable, key or resource known.
    Validate,
    Full,
    /// Resources are what the state holds, which need not be what the files expect: an expression
    /// that fails on one is unknown.
    FromState,
}

pub(crate) struct Evaluation<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) graph: &'a Graph<'a>,
    pub(crate) pass: Pass,
    applying: bool,
    inputs: &'a Inputs,
    pub(crate) context: Context,
    /// The instances of each module.
    frames: Vec<OnceLock<Vec<Frame>>>,
    /// The instances of each provider block.
    providers: Vec<OnceLock<Vec<providers::Configured>>>,
    ledger: Mutex<checks::Ledger>,
    open: Mutex<Vec<ephemeral::Open>>,
}

/// The values of one instance of a module.
pub(crate) struct Frame {
    pub(crate) addr: ModuleAddr,
    module: usize,
    /// Among the frames of the calling module.
    caller: usize,
    each: Each,
    /// By [`Item::slot`].
    slots: Vec<OnceLock<Value>>,
    calls: Vec<Called>,
    memo: Memo,
}

#[derive(Default)]
struct Called {
    /// Among the frames of the called module, in the order of their keys.
    frames: OnceLock<Range<usize>>,
    value: OnceLock<Value>,
}

impl Frame {
    fn new(addr: ModuleAddr, id: usize, module: &Module, caller: usize, each: Each) -> Self {
        let slots = (0..Item::Check(0).slot(module)).map(|_| OnceLock::new()).collect();
        let calls = module.calls.iter().map(|_| Called::default()).collect();
        Self { addr, module: id, caller, each, slots, calls, memo: Memo::default() }
    }
}

/// The value of one resource instance, and the frame that it belongs in.
pub(crate) struct Instance {
    pub(crate) frame: usize,
    pub(crate) key: Key,
    pub(crate) value: Value,
}

impl<'a> Evaluation<'a> {
    /// While `planning`, functions whose result would differ at the apply are unknown.
    pub(crate) fn new(
        engine: &'a Engine,
        graph: &'a Graph<'a>,
        inputs: &'a Inputs,
        pass: Pass,
        planning: bool,
        plan_time: Option<SystemTime>,
    ) -> Self {
        Self {
            engine,
            graph,
            pass,
            applying: !planning && plan_time.is_some(),
            inputs,
            context: Context { planning, plan_time, ..engine.function_context() },
            frames: graph.config.modules.iter().map(|_| OnceLock::new()).collect(),
            providers: graph.providers.iter().map(|_| OnceLock::new()).collect(),
            ledger: Mutex::default(),
            open: Mutex::default(),
        }
    }

    pub(crate) fn frames(&self, module: usize) -> &[Frame] {
        self.frames[module].get().map_or(&[], Vec::as_slice)
    }

    /// The position of an instance among the frames of its module.
    pub(crate) fn find_frame(&self, module: usize, addr: &ModuleAddr) -> Option<usize> {
        self.frames(module).binary_search_by(|frame| frame.addr.cmp(addr)).ok()
    }

    fn module(&self, frame: &Frame) -> &'a Module {
        &self.graph.config.modules[frame.module]
    }

    fn get(&self, frame: &Frame, item: Item) -> Value {
        frame.slots[item.slot(self.module(frame))].get().cloned().unwrap_or(Value::UNKNOWN)
    }

    fn set(&self, frame: &Frame, item: Item, value: Value) {
        frame.slots[item.slot(self.module(frame))].get_or_init(|| value);
    }

    /// The value of an output of the root module, if the walk got to it.
    pub(crate) fn root_output(&self, index: usize) -> Option<&Value> {
        let frame = self.frames(ROOT).first()?;
        frame.slots[Item::Output(index).slot(self.module(frame))].get()
    }

    /// Makes the instances of a block visible to expressions.
    pub(crate) fn publish(&self, block: &Block<'_>, instances: impl IntoIterator<Item = Instance>) {
        let Some((module, resource)) = block.declared else { return };
        let mut by_frame: Vec<Vec<(Key, Value)>> = vec![Vec::new(); self.frames(module).len()];
        for Instance { frame, key, value } in instances {
            by_frame[frame].push((key, value));
        }
        self.publish_each(block, |frame| {
            repeat::assemble(&resource.repeat, std::mem::take(&mut by_frame[frame]))
        });
    }

    /// `value` gives that of the whole block, by the position of the frame.
    fn publish_each(&self, block: &Block<'_>, mut value: impl FnMut(usize) -> Value) {
        let Some((module, _)) = block.declared else { return };
        let slot = block.node - self.graph.node(module, Item::Expand);
        for (position, frame) in self.frames(module).iter().enumerate() {
            frame.slots[slot].get_or_init(|| value(position));
        }
    }

    /// What expressions see of an object that the run does not touch.
    pub(crate) fn stored_value(
        &self,
        block: &Block<'_>,
        addr: &ObjectAddr,
        state: &State,
    ) -> Result<Value, Diagnostics> {
        let provider = self.any_provider(block.provider);
        match state.objects.get(addr) {
            Some(record) => Ok(record.decode(addr, provider)?.value),
            None => Ok(Value::unknown(block.schema.block.ty().clone())),
        }
    }

    /// See [`Pass::FromState`].
    pub(crate) fn forgives(&self, node: usize) -> bool {
        self.pass == Pass::FromState && !self.graph.upstream[node].is_empty()
    }
}
