//! The walk of a plan: turns each block into a job for each of its objects.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};

use stead_core::{Diagnostic, Diagnostics, Result, lock};
use stead_hcl::Value;
use stead_provider::{Mode, PlannedChange, Stage};

use super::moves::Moves;
use super::{Goal, Options, Selection, imports};
use crate::config::{Removed, Resource};
use crate::eval::{Each, Evaluation, Instance, Place, Reporter, instances};
use crate::graph::{Block, Graph, Visitor};
use crate::{Action, Change, InstanceAddr, ObjectAddr, Record, State};

pub(super) struct Planner<'a> {
    pub(super) evaluation: &'a Evaluation<'a>,
    pub(super) options: &'a Options,
    pub(super) selection: &'a Selection<'a>,
    pub(super) moves: &'a Moves<'a>,
    pub(super) stored: &'a State,
    /// The stored objects of each node.
    objects: Vec<Vec<&'a ObjectAddr>>,
    refreshed: Mutex<State>,
    drift: Mutex<Vec<Change>>,
    /// Of each node that has finished, by address.
    changes: Vec<OnceLock<Vec<Change>>>,
    /// The positions of the updates and replacements among those, once a trigger has asked.
    altered: Vec<OnceLock<Vec<usize>>>,
}

pub(super) struct Job {
    pub(super) addr: ObjectAddr,
    /// The frame of its module, if the files still have that.
    pub(super) frame: Option<usize>,
    /// `None` for an object that is only in the state.
    pub(super) each: Option<Each>,
    pub(super) import_id: Option<String>,
    /// See [`Planner::waits`].
    pub(super) waits: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        evaluation: &'a Evaluation<'a>,
        options: &'a Options,
        selection: &'a Selection<'a>,
        moves: &'a Moves<'a>,
        stored: &'a State,
    ) -> Result<Self> {
        let (graph, mut refreshed) = (evaluation.graph, stored.clone());
        check_removed(graph)?;
        if selection.is_whole() {
            let is_stale = |addr: &ObjectAddr| {
                addr.resource().mode == Mode::Data && graph.block_of(addr.resource()).is_none()
            };
            refreshed.objects.retain(|addr, _| !is_stale(addr));
        }
        Ok(Self {
            evaluation,
            options,
            selection,
            moves,
            stored,
            objects: graph.sort_by_node(stored.objects.keys().map(|addr| (addr.resource(), addr))),
            refreshed: Mutex::new(refreshed),
            drift: Mutex::default(),
            altered: graph.nodes.iter().map(|_| OnceLock::new()).collect(),
            changes: graph.nodes.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    /// The refreshed state, the changes and the drift.
    pub(super) fn into_results(self) -> (State, Vec<Change>, Vec<Change>) {
        let mut changes: Vec<_> =
            self.changes.into_iter().filter_map(OnceLock::into_inner).flatten().collect();
        let mut drift = std::mem::take(&mut *lock(&self.drift));
        changes.sort_by(|a, b| a.addr.cmp(&b.addr));
        drift.sort_by(|a, b| a.addr.cmp(&b.addr));
        (std::mem::take(&mut *lock(&self.refreshed)), changes, drift)
    }

    pub(super) fn changes(&self, node: usize) -> &[Change] {
        self.changes[node].get().map_or(&[], Vec::as_slice)
    }

    /// Spares each instance with a trigger a search through a whole block.
    pub(super) fn altered(&self, node: usize) -> &[usize] {
        let changes = self.changes(node);
        let alters =
            |at: &usize| changes[*at].action == Action::Update || changes[*at].action.replaces();
        if changes.is_empty() {
            return &[];
        }
        self.altered[node].get_or_init(|| (0..changes.len()).filter(alters).collect())
    }

    pub(super) fn store(&self, addr: &ObjectAddr, record: Option<Arc<Record>>) {
        lock(&self.refreshed).set(addr, record);
    }

    pub(super) fn note_drift(&self, drift: Change) {
        lock(&self.drift).push(drift);
    }

    /// Whether something that the block depends on is about to change. For a `resource` block only
    /// other providers' resources in `depends_on` count.
    fn waits(&self, block: &Block<'_>) -> bool {
        let graph = self.evaluation.graph;
        let awaited = if block.addr.mode == Mode::Managed {
            let source = |block: &Block<'_>| &graph.providers[block.provider].addr.source;
            let mut named = graph.named_in_depends_on(block);
            named.retain(|node| graph.block(*node).is_some_and(|it| source(it) != source(block)));
            named
        } else {
            graph.awaited_by_data(block)
        };
        let is_changing = |node| self.changes(node).iter().any(|it| it.action != Action::Keep);
        self.options.goal == Goal::Converge && awaited.into_iter().any(is_changing)
    }

    /// A job for each instance that the files ask for.
    fn declared_jobs(
        &self,
        block: &Block<'_>,
        module: usize,
        resource: &Resource,
    ) -> Result<Vec<Job>> {
        let evaluation = self.evaluation;
        let mut ids = imports::evaluate(evaluation, block)?;
        let waits = self.waits(block);
        evaluation.expect_checks(block.node);
        let mut jobs = Vec::new();
        for (position, frame) in evaluation.frames(module).iter().enumerate() {
            let addr = Arc::new(block.addr.in_module(frame.addr.clone()));
            let all = match instances(&resource.repeat, &Place::new(evaluation, frame)) {
                Err(_) if evaluation.forgives(block.node) => Vec::new(),
                result => result.map_err(|error| error.context(&addr))?,
            };
            crate::eval::check_total(&resource.repeat, jobs.len() + all.len())?;
            for each in all {
                let addr = InstanceAddr { resource: Arc::clone(&addr), key: each.key() };
                let import_id = ids.remove(&addr).map(|(id, _)| id);
                let (frame, each) = (Some(position), Some(each));
                jobs.push(Job { addr: addr.current(), frame, each, import_id, waits });
            }
        }
        ids.pop_first().map_or(Ok(jobs), |(addr, (_, span))| {
            Err(Diagnostic::error(format!("the files declare no instance {addr}")).at(span))
        })
    }

    fn jobs(&self, block: &Block<'_>) -> Result<Vec<Job>> {
        let follows_files = self.selection.acts_on(block.node)
            && (self.options.goal == Goal::Converge || block.addr.mode == Mode::Data);
        let mut jobs = match block.declared.filter(|_| follows_files) {
            Some((module, resource)) => self.declared_jobs(block, module, resource)?,
            None => Vec::new(),
        };
        let declared: HashSet<&ObjectAddr> = jobs.iter().map(|job| &job.addr).collect();
        let others = self.objects[block.node].iter().filter(|addr| !declared.contains(*addr));
        let others = others.map(|&addr| {
            let module = block.declared.map(|(module, _)| module);
            let frame =
                module.and_then(|it| self.evaluation.find_frame(it, &addr.resource().module));
            Job { addr: addr.clone(), frame, each: None, import_id: None, waits: false }
        });
        let others: Vec<Job> = others.collect();
        jobs.extend(others);
        Ok(jobs)
    }
}

impl Visitor for Planner<'_> {
    type Job = Job;
    type Done = (Option<Instance>, Option<Change>);

    fn start(&self, node: usize) -> Result<Vec<Job>, Diagnostics> {
        match self.evaluation.graph.block(node) {
            _ if !self.selection.needs(node) => Ok(Vec::new()),
            Some(block) if block.addr.mode == Mode::Ephemeral => {
                if self.selection.acts_on(node) {
                    self.evaluation.open(block, self.waits(block))?;
                }
                self.evaluation.leave_closed(block);
                Ok(Vec::new())
            }
            Some(block) => Ok(self.jobs(block)?),
            None => self.evaluation.visit(node).map(|()| Vec::new()),
        }
    }

    fn blocks(&self, node: usize) -> bool {
        self.evaluation.graph.block(node).is_some_and(|block| !block.schema.state_only)
    }

    fn run(&self, node: usize, job: Job) -> Result<Self::Done, Diagnostics> {
        let Some(block) = self.evaluation.graph.block(node) else { return Ok((None, None)) };
        let planned: Result<(Option<Value>, _), _> = self.plan_object(block, &job);
        let (value, change) = planned.map_err(|found| block.blame(&job.addr, found))?;
        let key = job.addr.instance.key;
        let visible = job.frame.zip(value).filter(|_| job.addr.deposed.is_none());
        Ok((visible.map(|(frame, value)| Instance { frame, key, value }), change))
    }

    fn finish(&self, node: usize, done: Vec<Self::Done>) -> Result<(), Diagnostics> {
        if let Some(block) =
            self.evaluation.graph.block(node).filter(|_| self.selection.needs(node))
        {
            let (instances, changes): (Vec<_>, Vec<_>) = done.into_iter().unzip();
            self.evaluation.publish(block, instances.into_iter().flatten());
            let mut changes: Vec<Change> = changes.into_iter().flatten().collect();
            changes.sort_by(|a, b| a.addr.cmp(&b.addr));
            self.changes[node].get_or_init(|| changes);
        }
        Ok(())
    }
}

pub(super) fn removals<'a>(graph: &Graph<'a>) -> impl Iterator<Item = &'a Removed> {
    graph.config.modules.iter().flat_map(|module| &module.removed)
}

fn check_removed(graph: &Graph<'_>) -> Result<()> {
    removals(graph).try_for_each(|removed| {
        let mut declared = graph.blocks().filter(|block| block.declared.is_some());
        declared.find(|block| removed.from.touches(&block.addr)).map_or(Ok(()), |block| {
            let error = format!("`{}` is still declared, so it cannot be removed", block.addr);
            Err(Diagnostic::error(error).at(&removed.span))
        })
    })
}

/// Shows each instance of one provider block all that is planned for it.
pub(crate) fn review(
    evaluation: &Evaluation<'_>,
    provider: usize,
    stage: Stage,
    changes: &[Change],
) -> Result<(), Diagnostics> {
    let reporter = Reporter::new(evaluation.engine, None, None);
    evaluation.configured(provider).iter().try_for_each(|instance| {
        let own = changes.iter().filter(|it| it.provider.same_instance(&instance.addr));
        match &operations(own.filter(|it| !it.schema.state_only))[..] {
            [] => Ok(()),
            planned => reporter.run(|call| instance.provider.review(stage, planned, call)),
        }
    })
}

fn operations<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<PlannedChange<'a>> {
    let mut planned = Vec::new();
    for change in changes {
        let (before, after) = (change.before.as_ref(), change.after.as_ref());
        let (before, after) = (before.map(|it| &it.object), after.map(|it| &it.object));
        let halves = [
            (change.action.deletes(), before, None),
            (change.action.creates(), None, after),
            (change.action == Action::Update, before, after),
        ];
        planned.extend(halves.into_iter().filter(|half| half.0).map(|(_, before, after)| {
            let (address, type_name) = (change.addr.to_string(), &change.addr.resource().type_name);
            PlannedChange { address, type_name, before, after }
        }));
    }
    planned
}
