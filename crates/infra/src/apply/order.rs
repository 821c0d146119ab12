//! Adds the deletions of a plan to its graph.
//!
//! An object is deleted before those that it depends on are deleted or changed. Under
//! `create_before_destroy` it is deleted late instead: after they, and its dependents, are changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use stead_provider::Mode;

use crate::graph::{Block, Dag, Graph};
use crate::{Action, Change, Plan};

pub(super) struct Order<'a> {
    pub(super) dag: Dag,
    /// Their nodes follow those of the graph, two for each.
    deletions: Vec<Deletions<'a>>,
    first: usize,
    /// By node of the graph: the changes of its block.
    pub(super) changes: Vec<Vec<&'a Change>>,
}

/// The objects of one block that are deleted early, or those that are deleted late.
pub(super) struct Deletions<'a> {
    pub(super) block: &'a Block<'a>,
    pub(super) changes: Vec<&'a Change>,
    late: bool,
    /// Runs them, and succeeds whatever happens, so that each object that did go is replaced.
    pub(super) run: usize,
    /// Fails if one of them did.
    gate: usize,
}

/// The edges that are dropped if they would close a cycle, the least important last. A stored
/// dependency can contradict the files, and a provider can depend on what it must outlive.
#[derive(Default)]
struct Wishes([Vec<(usize, usize)>; 3]);

impl Wishes {
    fn add(&mut self, rank: usize, blocks: [&Block<'_>; 2], later: usize, earlier: usize) {
        let rank = if blocks[0].provider == blocks[1].provider { rank } else { rank + 1 };
        self.0[rank].push((later, earlier));
    }
}

impl<'a> Order<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, plan: &'a Plan) -> Self {
        let changes = graph.sort_by_node(plan.changes.iter().map(|it| (it.addr.resource(), it)));
        let first = graph.nodes.len();
        let mut order = Self { dag: graph.dag.clone(), deletions: Vec::new(), first, changes };
        let mut by_block = vec![Vec::new(); first];
        for block in graph.blocks() {
            for late in [false, true] {
                by_block[block.node].extend(order.add_deletions(graph, plan, block, late));
            }
        }
        order.wait_for_reviews(graph);
        let (nodes, mut wishes) = (graph.nodes_by_name(), Wishes::default());
        for block in graph.blocks().filter(|block| order.is_busy(block.node)) {
            let records =
                order.changes[block.node].iter().filter_map(|it| plan.prior.objects.get(&it.addr));
            let mut lists: Vec<_> = records.map(|record| &record.dependencies).collect();
            lists.dedup_by(|a, b| Arc::ptr_eq(a, b));
            let stored =
                lists.into_iter().flat_map(|it| it.iter()).filter_map(|it| nodes.get(&**it));
            let upstream: BTreeSet<_> = stored.chain(graph.upstream[block.node].iter()).collect();
            for other in upstream.into_iter().filter_map(|node| graph.block(*node)) {
                order.relate([block, other], &by_block, &mut wishes);
            }
        }
        order.dag.add_edges_unless_cyclic(&wishes.0.concat());
        order.check_last(graph);
        order
    }

    /// The data source of a `check` block is read once all changes are made.
    fn check_last(&mut self, graph: &Graph<'_>) {
        let (checks, others): (Vec<_>, Vec<_>) =
            graph.blocks().partition(|it| it.check().is_some());
        if checks.is_empty() {
            return;
        }
        let changed = self.dag.add_node();
        let work = others.iter().map(|it| it.node).chain(self.deletions.iter().map(|it| it.gate));
        let edges =
            work.map(|node| (changed, node)).chain(checks.iter().map(|it| (it.node, changed)));
        self.dag.add_edges_unless_cyclic(&edges.collect::<Vec<_>>());
    }

    fn add_deletions(
        &mut self,
        graph: &Graph<'_>,
        plan: &Plan,
        block: &'a Block<'a>,
        late: bool,
    ) -> Option<usize> {
        let is_late = |change: &Change| match change.action {
            Action::Delete => {
                let record = plan.prior.objects.get(&change.addr);
                block.create_before_destroy
                    || change.addr.deposed.is_some()
                    || record.is_some_and(|record| record.create_before_destroy)
            }
            action => action == Action::CreateThenDelete,
        };
        let all = self.changes[block.node].iter().copied();
        let changes: Vec<_> = all.filter(|it| it.action.deletes() && is_late(it) == late).collect();
        if changes.is_empty() {
            return None;
        }
        let (run, gate) = (self.dag.add_node(), self.dag.add_node());
        self.dag.add_edge(gate, run);
        self.dag.add_edge(run, graph.providers[block.provider].node);
        match (self.writes(block.node), late) {
            (true, true) => self.dag.add_edge(run, block.node),
            (true, false) => self.dag.add_edge(block.node, run),
            (false, _) => {}
        }
        self.deletions.push(Deletions { block, changes, late, run, gate });
        Some(self.deletions.len() - 1)
    }

    /// Orders the work of `block` and of `other`, which it depends on.
    fn relate(&self, blocks: [&Block<'_>; 2], by_block: &[Vec<usize>], wishes: &mut Wishes) {
        let [block, other] = blocks;
        let of = |block: &Block<'_>| by_block[block.node].iter().map(|it| &self.deletions[*it]);
        for own in of(block) {
            for theirs in of(other) {
                wishes.add(0, blocks, theirs.run, own.gate);
            }
        }
        for (deleting, writing) in [(block, other), (other, block)] {
            for deletions in of(deleting).filter(|_| self.writes(writing.node)) {
                if deletions.late {
                    wishes.add(1, blocks, deletions.run, writing.node);
                } else {
                    wishes.add(1, blocks, writing.node, deletions.gate);
                }
            }
        }
    }

    /// No change starts until each provider that can be configured at once has reviewed its own.
    fn wait_for_reviews(&mut self, graph: &Graph<'_>) {
        let ready = self.dag.add_node();
        for provider in &graph.providers {
            if !graph.upstream[provider.node].iter().any(|node| self.writes(*node)) {
                self.dag.add_edge(ready, provider.node);
            }
        }
        let writers = (0..self.first).filter(|node| self.writes(*node));
        for node in writers.chain(self.deletions.iter().map(|it| it.run)).collect::<Vec<_>>() {
            self.dag.add_edge(node, ready);
        }
    }

    /// Whether the node creates, updates or reads anything.
    pub(super) fn writes(&self, node: usize) -> bool {
        let writes = |change: &&Change| {
            change.action.creates() || matches!(change.action, Action::Update | Action::Read)
        };
        self.changes[node].iter().any(writes)
    }

    /// Whether the node's block needs its provider.
    pub(super) fn is_busy(&self, node: usize) -> bool {
        let deletes =
            |it: &&Change| it.action.deletes() && it.addr.resource().mode == Mode::Managed;
        self.writes(node) || self.changes[node].iter().any(deletes)
    }

    /// The deletions that an added node belongs to.
    pub(super) fn deletions_at(&self, node: usize) -> Option<&Deletions<'a>> {
        self.deletions.get(node.checked_sub(self.first)? / 2)
    }
}
