//! Carries out a plan, and records each result before anything can depend on it.

mod object;
mod order;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Diagnostics, lock};
use stead_hcl::{Name, Value};
use stead_provider::{Mode, Stage};

use self::order::Order;
use crate::eval::{Each, Evaluation, Instance, Place, instances};
use crate::graph::{Block, Graph, Node, Visitor, walk};
use crate::plan::{Selection, review, root_outputs};
use crate::state::Recorder;
use crate::{
    Action, Change, CheckResult, Engine, Goal, InstanceAddr, ObjectAddr, Plan, State, Store,
};

impl Engine {
    /// Whatever the outcome, `store` ends up with all that was done.
    pub fn apply(&self, plan: &Plan, store: &mut Store) -> Result<(), Diagnostics> {
        if plan.workspace != self.workspace {
            let error = format!("this plan was made for the workspace `{}`", plan.workspace);
            return Err(Diagnostic::error(error).into());
        }
        let stored = store.state();
        if (&stored.lineage, stored.serial) != (&plan.base.0, plan.base.1) {
            let error = Diagnostic::error("the state has changed since this plan was made");
            return Err(error.hint("make a new plan").into());
        }
        let graph = Graph::build(self, &plan.config, &plan.prior)?;
        let selection = Selection::new(&graph, &plan.prior, &plan.options);
        let evaluation = Evaluation::new(
            self,
            &graph,
            &plan.inputs,
            plan.options.goal.pass(),
            false,
            Some(plan.time),
        );
        let order = Order::new(&graph, plan);
        let recorder = store.record_from(without_forgotten(plan))?;
        let applier = Applier {
            evaluation: &evaluation,
            plan,
            selection: &selection,
            order: &order,
            recorder: &recorder,
            objects: graph.sort_by_node(plan.prior.objects.keys().map(|it| (it.resource(), it))),
            deposed: Mutex::default(),
            undeleted: Mutex::default(),
            errors: Mutex::default(),
        };
        let work = || walk(&order.dag, self.parallelism, &self.cancel, &applier);
        let walked = recorder.with_snapshots(|| evaluation.keeping_open(work));
        let mut found = std::mem::take(&mut *lock(&applier.errors));
        found.keep(walked);
        let outputs = root_outputs(&evaluation, &selection, &plan.prior);
        let all_destroyed =
            plan.options.goal == Goal::Destroy && selection.is_whole() && found.is_empty();
        let checks = match plan.options.goal {
            Goal::Converge => evaluation.check_results(&plan.checks),
            Goal::RefreshOnly => plan.checks.clone(),
            Goal::Destroy => plan.checks.iter().map(CheckResult::forgotten).collect(),
        };
        found.keep(recorder.finish(|state| {
            state.set_checks(&checks);
            for (name, output) in outputs {
                match output {
                    Some(output) if !output.value.is_wholly_known() => None,
                    Some(output) => state.outputs.insert(name, output),
                    None => state.outputs.remove(&name),
                };
            }
            if all_destroyed {
                state.objects.retain(|addr, _| addr.resource().mode == Mode::Managed);
            }
        }));
        found.into_result().map(drop)
    }
}

fn without_forgotten(plan: &Plan) -> State {
    let mut state = plan.prior.clone();
    for change in plan.changes.iter().filter(|change| change.action == Action::Forget) {
        state.set(&change.addr, None);
    }
    state
}

struct Applier<'a, 'store> {
    evaluation: &'a Evaluation<'a>,
    plan: &'a Plan,
    selection: &'a Selection<'a>,
    order: &'a Order<'a>,
    recorder: &'a Recorder<'store>,
    /// The objects of the prior state, by node.
    objects: Vec<Vec<&'a ObjectAddr>>,
    /// The key under which each object that has been replaced awaits its deletion.
    deposed: Mutex<HashMap<InstanceAddr, Name>>,
    /// The objects whose deletion failed, and why.
    undeleted: Mutex<HashSet<ObjectAddr>>,
    errors: Mutex<Diagnostics>,
}

enum Job<'a> {
    Delete(&'a Change),
    /// `each` is `None` where the files do not count, but only the state.
    Instance {
        addr: ObjectAddr,
        frame: usize,
        each: Option<Each>,
    },
}

impl<'a> Applier<'a, '_> {
    fn block(&self, node: usize) -> Option<&'a Block<'a>> {
        self.evaluation.graph.block(node).or_else(|| Some(self.order.deletions_at(node)?.block))
    }

    fn start_provider(&self, node: usize, provider: usize) -> Result<(), Diagnostics> {
        let graph = self.evaluation.graph;
        let is_busy = |block: &Block<'_>| match block.addr.mode {
            Mode::Ephemeral => self.selection.acts_on(block.node),
            _ => self.order.is_busy(block.node),
        };
        if graph.providers[provider].gives_functions
            || graph.blocks().any(|block| block.provider == provider && is_busy(block))
        {
            self.evaluation.visit(node)?;
            review(self.evaluation, provider, Stage::Apply, &self.plan.changes)?;
        }
        Ok(())
    }

    fn instances(&self, block: &Block<'_>) -> Result<Vec<Job<'a>>, Diagnostics> {
        let (evaluation, mut jobs) = (self.evaluation, Vec::new());
        let Some((module, resource)) = block.declared else { return Ok(jobs) };
        if self.plan.options.goal != Goal::Converge {
            let current = self.objects[block.node].iter().filter(|addr| addr.deposed.is_none());
            jobs.extend(current.filter_map(|&addr| {
                let frame = evaluation.find_frame(module, &addr.resource().module)?;
                Some(Job::Instance { addr: addr.clone(), frame, each: None })
            }));
            return Ok(jobs);
        }
        if self.selection.acts_on(block.node) {
            evaluation.expect_checks(block.node);
        }
        let mut pending: HashSet<&ObjectAddr> = (self.order.changes[block.node].iter())
            .filter_map(|change| change.after.as_ref().map(|_| &change.addr))
            .collect();
        for (position, frame) in evaluation.frames(module).iter().enumerate() {
            let resource_addr = Arc::new(block.addr.in_module(frame.addr.clone()));
            for each in instances(&resource.repeat, &Place::new(evaluation, frame))? {
                let addr = InstanceAddr { resource: Arc::clone(&resource_addr), key: each.key() }
                    .current();
                pending.remove(&addr);
                jobs.push(Job::Instance { addr, frame: position, each: Some(each) });
            }
        }
        match pending.into_iter().min() {
            Some(addr) => Err(block.blame(addr, object::not_as_planned().into())),
            None => Ok(jobs),
        }
    }

    fn value(
        &self,
        block: &Block<'_>,
        addr: &ObjectAddr,
        frame: usize,
        each: Option<&Each>,
    ) -> Result<Value, Diagnostics> {
        let evaluation = self.evaluation;
        let stored = || evaluation.stored_value(block, addr, &self.plan.prior);
        let each = each.filter(|_| self.selection.covers(block.node, &addr.instance));
        let (Some((module, resource)), Some(each)) = (block.declared, each) else {
            return stored();
        };
        let place = Place::new(evaluation, &evaluation.frames(module)[frame]).with_each(each);
        place.verify_before(block, resource)?;
        let changes = &self.order.changes[block.node];
        let value = match changes.binary_search_by(|it| it.addr.cmp(addr)).map(|at| changes[at]) {
            Ok(Change { action: Action::Keep, after: Some(after), .. }) => after.value.clone(),
            Ok(change @ Change { after: Some(_), .. }) => match self.write(block, change, &place) {
                Err(found) if block.check().is_some() => {
                    evaluation.fail_check(block, frame, block.blame(addr, found));
                    Value::UNKNOWN
                }
                result => result?,
            },
            _ if block.addr.mode == Mode::Data && self.plan.prior.objects.contains_key(addr) => {
                stored()?
            }
            _ => return Err(object::not_as_planned().into()),
        };
        place.verify_after(block, resource, &value)?;
        Ok(value)
    }
}

impl<'a> Visitor for Applier<'a, '_> {
    type Job = Job<'a>;
    type Done = Option<Instance>;

    fn start(&self, node: usize) -> Result<Vec<Job<'a>>, Diagnostics> {
        let graph = self.evaluation.graph;
        if let Some(deletions) = self.order.deletions_at(node) {
            if node == deletions.run {
                return Ok(deletions.changes.iter().copied().map(Job::Delete).collect());
            }
            let undeleted = lock(&self.undeleted);
            let failed = deletions.changes.iter().any(|change| undeleted.contains(&change.addr));
            return if failed { Err(Diagnostics::default()) } else { Ok(Vec::new()) };
        }
        match (graph.nodes.get(node), graph.block(node)) {
            _ if !self.selection.needs(node) => {}
            (_, Some(block)) if block.addr.mode == Mode::Ephemeral => {
                if self.selection.acts_on(node) {
                    self.evaluation.open(block, false)?;
                }
                self.evaluation.leave_closed(block);
            }
            (_, Some(block)) => return self.instances(block),
            (Some(Node::Provider(provider)), _) => self.start_provider(node, *provider)?,
            _ => self.evaluation.visit(node)?,
        }
        Ok(Vec::new())
    }

    fn blocks(&self, node: usize) -> bool {
        self.block(node).is_some_and(|it| {
            it.has_effects(self.evaluation.graph.config) && self.order.is_busy(it.node)
        })
    }

    fn run(&self, node: usize, job: Job<'a>) -> Result<Self::Done, Diagnostics> {
        let Some(block) = self.block(node) else { return Ok(None) };
        match job {
            Job::Delete(change) => {
                if let Err(found) = self.delete(block, change) {
                    lock(&self.undeleted).insert(change.addr.clone());
                    lock(&self.errors).extend(block.blame(&change.addr, found));
                }
                Ok(None)
            }
            // Its old object is still there, and that has been reported.
            Job::Instance { addr, .. } if lock(&self.undeleted).contains(&addr) => {
                Err(Diagnostics::default())
            }
            Job::Instance { addr, frame, each } => {
                match self.value(block, &addr, frame, each.as_ref()) {
                    Ok(value) => Ok(Some(Instance { frame, key: addr.instance.key, value })),
                    Err(found) => Err(block.blame(&addr, found)),
                }
            }
        }
    }

    fn finish(&self, node: usize, done: Vec<Self::Done>) -> Result<(), Diagnostics> {
        if let Some(block) =
            self.evaluation.graph.block(node).filter(|_| self.selection.needs(node))
        {
            self.evaluation.publish(block, done.into_iter().flatten());
        }
        Ok(())
    }
}
