//! The part of the graph that a run is about: all of it, unless `-target` or `-exclude` is given.

use stead_provider::Mode;

use super::{Goal, Options};
use crate::config::ROOT;
use crate::graph::{Block, Dag, Graph, Item, Node};
use crate::{InstanceAddr, State, Target};

pub(crate) struct Selection<'a> {
    pub(crate) options: &'a Options,
    /// By node: blocks whose objects are read and changed.
    acts: Vec<bool>,
    /// By node: all whose values are needed. A block that does not act has those in the state.
    needed: Vec<bool>,
    /// By node: blocks that a target names, of which only the named instances count.
    named: Vec<bool>,
}

impl<'a> Selection<'a> {
    pub(crate) fn new(graph: &Graph<'_>, state: &State, options: &'a Options) -> Self {
        let touched = |targets: &[Target]| -> Vec<usize> {
            let is_touched = |block: &&Block| targets.iter().any(|it| it.touches(&block.addr));
            graph.blocks().filter(is_touched).map(|block| block.node).collect()
        };
        let (targeted, excluded) = (touched(&options.targets), touched(&options.excludes));
        let mut acts = vec![options.targets.is_empty(); graph.nodes.len()];
        let mut named = vec![false; graph.nodes.len()];
        if !targeted.is_empty() || !excluded.is_empty() {
            let entails = entailment(graph, state, options.goal);
            let entailed_by = entails.reversed();
            let chosen = entails.reach(targeted.iter().copied());
            let dropped = entailed_by
                .reach(excluded.iter().flat_map(|it| entailed_by.waits_for(*it)).copied());
            for (node, acts) in acts.iter_mut().enumerate() {
                *acts = (*acts || chosen[node]) && !dropped[node];
            }
            for node in targeted {
                named[node] = true;
            }
        }
        if options.goal == Goal::Destroy {
            // A data source that only resources use must not be able to stop their destruction.
            let for_providers = graph.dag.reach(graph.providers.iter().map(|it| it.node));
            for block in graph.blocks().filter(|block| block.addr.mode != Mode::Managed) {
                acts[block.node] = for_providers[block.node];
            }
        }
        let whole = options.targets.is_empty() && options.excludes.is_empty();
        let is_wanted = |node: &usize| match graph.nodes[*node] {
            _ if graph.block(*node).is_some() => acts[*node],
            Node::Provider(_) => false,
            Node::Item(ROOT, Item::Validation(_)) if graph.upstream[*node].is_empty() => true,
            Node::Item(_, Item::Check(_)) if options.goal == Goal::Destroy => false,
            _ if whole => true,
            Node::Item(ROOT, Item::Output(_)) => {
                let upstream = &graph.upstream[*node];
                let is_settled = |it: &usize| acts[*it] && !excluded.contains(it);
                upstream.iter().all(is_settled)
                    && (options.targets.is_empty() || !upstream.is_empty())
            }
            _ => false,
        };
        let needed = graph.dag.reach((0..graph.nodes.len()).filter(is_wanted));
        Self { options, acts, needed, named }
    }

    /// Changes nothing, and reads only what the `wanted` nodes need. With none, it needs all values
    /// and reads nothing.
    pub(super) fn passive(graph: &Graph<'_>, options: &'a Options, wanted: &[usize]) -> Self {
        let is_value =
            |node: &Node| matches!(node, Node::Item(_, item) if !matches!(item, Item::Check(_)));
        let none = vec![false; graph.nodes.len()];
        if wanted.is_empty() {
            let needed = graph.nodes.iter().map(is_value).collect();
            return Self { options, acts: none.clone(), needed, named: none };
        }
        let needed = graph.dag.reach(wanted.iter().copied());
        let is_data =
            |node: usize| graph.block(node).is_some_and(|it| it.addr.mode != Mode::Managed);
        let acts = (0..needed.len()).map(|node| needed[node] && is_data(node)).collect();
        Self { options, acts, needed, named: none }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.options.targets.is_empty() && self.options.excludes.is_empty()
    }

    pub(crate) fn needs(&self, node: usize) -> bool {
        self.needed.get(node) == Some(&true)
    }

    pub(crate) fn acts_on(&self, node: usize) -> bool {
        self.acts[node]
    }

    pub(crate) fn covers(&self, node: usize, addr: &InstanceAddr) -> bool {
        let names = |targets: &[Target]| targets.iter().any(|target| target.contains(addr));
        self.acts[node]
            && (!self.named[node] || names(&self.options.targets))
            && !names(&self.options.excludes)
    }
}

/// For each node, what acting on it entails: what it depends on or, in a destroy, the reverse.
fn entailment(graph: &Graph<'_>, state: &State, goal: Goal) -> Dag {
    let mut dag = graph.dag.clone();
    if goal != Goal::Destroy {
        return dag;
    }
    let nodes = graph.nodes_by_name();
    for (addr, record) in state.objects() {
        let Some(block) = graph.block_of(addr.resource()) else { continue };
        for earlier in record.dependencies.iter().filter_map(|name| nodes.get(&**name)) {
            dag.add_edge(block.node, *earlier);
        }
    }
    dag.reversed()
}
