//! `import` and `console`, which see the files through the state as it is.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::Scope;
use stead_provider::Mode;

use super::moves::Moves;
use super::planner::Planner;
use super::{Goal, Options, Selection};
use crate::config::{ROOT, Repeat};
use crate::eval::{Evaluation, Pass, Place, instances};
use crate::graph::{Block, Graph, Item, walk};
use crate::subject::Subject;
use crate::{Config, Engine, Inputs, InstanceAddr, Key, State, Store};

impl Engine {
    /// Adds an existing object to the state.
    pub fn import(
        &self,
        config: &Config,
        inputs: &Inputs,
        store: &mut Store,
        addr: &InstanceAddr,
        id: &str,
    ) -> Result<(), Diagnostics> {
        let (mut state, object) = (store.state().clone(), addr.current());
        if state.objects.contains_key(&object) {
            let error = Diagnostic::error(format!("the state already holds {addr}"));
            return Err(error.hint("`stead state rm` forgets it").into());
        }
        let graph = Graph::build(self, config, &state)?;
        let block = graph.block_of(&addr.resource).filter(|it| it.addr.mode == Mode::Managed);
        let undeclared = || {
            Diagnostic::error(format!("the files declare no resource {addr}"))
                .hint("write its block first; one with `count` or `for_each` needs a key")
        };
        let block = block.filter(|it| it.declared.is_some()).ok_or_else(undeclared)?;
        let wanted = graph.dag.waits_for(block.node);
        let record = self.on_state(&graph, inputs, &state, wanted, |evaluation| {
            let key = provider_key(evaluation, block, addr)?.ok_or_else(undeclared)?;
            let subject = Subject::new(evaluation, block, &object, &key)?;
            let side = subject.import(id).map_err(|found| block.blame(&object, found))?;
            Ok(subject.record(&side, None)?)
        })?;
        state.set(&object, Some(Arc::new(record)));
        Ok(store.save(state)?)
    }

    /// Configures the providers whose source `is_wanted`, and nothing but what they depend on.
    pub fn connect(
        &self,
        config: &Config,
        inputs: &Inputs,
        state: &State,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostics> {
        let graph = Graph::build(self, config, state)?;
        let wanted = graph.providers.iter().filter(|it| is_wanted(it.addr.source.short()));
        let wanted: Vec<usize> = wanted.map(|it| it.node).collect();
        if wanted.is_empty() {
            Ok(())
        } else {
            self.on_state(&graph, inputs, state, &wanted, |_| Ok(()))
        }
    }

    /// Gives `work` what expressions in the root module see. Contacts nothing.
    pub fn with_scope<T>(
        &self,
        config: &Config,
        inputs: &Inputs,
        state: &State,
        work: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<T, Diagnostics> {
        let mut graph = Graph::build(self, config, state)?;
        graph.add_required_providers(self);
        self.on_state(&graph, inputs, state, &[], |evaluation| {
            Ok(work(&Place::new(evaluation, &evaluation.frames(ROOT)[0])))
        })
    }

    /// Evaluates what the `wanted` nodes need or, with none, all values.
    pub(super) fn on_state<T>(
        &self,
        graph: &Graph<'_>,
        inputs: &Inputs,
        state: &State,
        wanted: &[usize],
        work: impl FnOnce(&Evaluation<'_>) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let options = Options { goal: Goal::RefreshOnly, ..Options::default() };
        let (selection, moves) = (Selection::passive(graph, &options, wanted), Moves::default());
        let evaluation = Evaluation::new(self, graph, inputs, Pass::FromState, false, None);
        let planner = Planner::new(&evaluation, &options, &selection, &moves, state)?;
        evaluation.keeping_open(|| {
            walk(&graph.dag, self.parallelism, &self.cancel, &planner)?;
            work(&evaluation)
        })
    }
}

/// The instance of its provider that `addr` uses. `None` if the files have no such instance, since
/// the next apply would destroy what was imported there.
fn provider_key(
    evaluation: &Evaluation<'_>,
    block: &Block<'_>,
    addr: &InstanceAddr,
) -> Result<Option<Key>> {
    let Some((module, resource)) = block.declared else { return Ok(None) };
    let frame = evaluation.find_frame(module, &addr.resource.module);
    let place = frame.map(|frame| Place::new(evaluation, &evaluation.frames(module)[frame]));
    let fits = matches!(
        (&resource.repeat, &addr.key),
        (Repeat::Once | Repeat::Enabled(_), Key::None)
            | (Repeat::Count(_), Key::Index(_))
            | (Repeat::ForEach(_), Key::Name(_))
    );
    // Instances that depend on what does not exist yet cannot be told.
    let unsure = (fits && block.provider_key.is_none()).then_some(Key::None);
    let Some(place) = place else {
        let expansion = evaluation.graph.node(module, Item::Expand);
        return Ok(unsure.filter(|_| evaluation.forgives(expansion)));
    };
    match instances(&resource.repeat, &place) {
        Ok(all) => {
            let each = all.iter().find(|each| each.key() == addr.key);
            each.map(|each| place.with_each(each).provider_key(block)).transpose()
        }
        Err(_) if evaluation.forgives(block.node) => Ok(unsure),
        Err(error) => Err(error),
    }
}
