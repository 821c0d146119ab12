//! `import` and `console`, which see the files through the state as it is.

use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::Scope;
use stead_provider::Mode;

use super::moves::Moves;
use super::planner::Planner;
use super::{Goal, Options, Selection};
use crate::config::{ROOT, Repeat};
use crate::eval::{Evaluation, Pass, Place};
use crate::graph::{Graph, walk};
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
        let block = graph.block_of(&addr.resource).filter(|block| {
            let fits = block.declared.is_some_and(|(_, resource)| {
                matches!(
                    (&resource.repeat, &addr.key),
                    (Repeat::Once | Repeat::Enabled(_), Key::None)
                        | (Repeat::Count(_), Key::Index(_))
                        | (Repeat::ForEach(_), Key::Name(_))
                )
            });
            fits && block.addr.mode == Mode::Managed
        });
        let block = block.ok_or_else(|| {
            Diagnostic::error(format!("the files declare no resource {addr}"))
                .hint("write its block first; one with `count` or `for_each` needs a key")
        })?;
        let provider = graph.providers[block.provider].node;
        let record = self.on_state(&graph, inputs, &state, Some(provider), |evaluation| {
            let subject = Subject::new(evaluation, block, &object)?;
            let side = subject.import(id).map_err(|found| block.blame(&object, found))?;
            Ok(subject.record(&side, None)?)
        })?;
        state.set(&object, Some(Arc::new(record)));
        Ok(store.save(state)?)
    }

    /// Gives `work` what expressions in the root module see. Contacts nothing.
    pub fn with_scope<T>(
        &self,
        config: &Config,
        inputs: &Inputs,
        state: &State,
        work: impl FnOnce(&dyn Scope) -> T,
    ) -> Result<T, Diagnostics> {
        let graph = Graph::build(self, config, state)?;
        self.on_state(&graph, inputs, state, None, |evaluation| {
            Ok(work(&Place::new(evaluation, &evaluation.frames(ROOT)[0])))
        })
    }

    /// Evaluates what the node of `provider` needs or, with none, all values.
    fn on_state<T>(
        &self,
        graph: &Graph<'_>,
        inputs: &Inputs,
        state: &State,
        provider: Option<usize>,
        work: impl FnOnce(&Evaluation<'_>) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let options = Options { goal: Goal::RefreshOnly, ..Options::default() };
        let (selection, moves) = (Selection::passive(graph, &options, provider), Moves::default());
        let evaluation = Evaluation::new(self, graph, inputs, Pass::FromState, false, None);
        let planner = Planner::new(&evaluation, &options, &selection, &moves, state)?;
        walk(&graph.dag, self.parallelism, &self.cancel, &planner)?;
        work(&evaluation)
    }
}
