//! Works out what an apply would change. Nothing here changes anything.

mod file;
mod generate;
mod imports;
mod instance;
mod moves;
mod on_state;
mod planner;
mod select;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

pub(crate) use moves::rename;
pub(crate) use planner::review;
pub(crate) use select::Selection;
use stead_core::{Diagnostic, Diagnostics};
use stead_hcl::{Marks, Name, Path, Value};
use stead_provider::{Mode, Stage};

use self::moves::Moves;
use self::planner::Planner;
use crate::config::ROOT;
use crate::eval::{Evaluation, Pass};
use crate::graph::{Graph, Item, walk};
use crate::{
    Action, Ask, Assignment, Change, CheckResult, Config, Engine, Inputs, InstanceAddr, Output,
    State, Target,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// Make the objects match the files.
    #[default]
    Converge,
    Destroy,
    /// Make the state match the objects.
    RefreshOnly,
}

impl Goal {
    pub(crate) fn pass(self) -> Pass {
        if self == Self::Converge { Pass::Full } else { Pass::FromState }
    }
}

#[derive(Clone, Default)]
pub struct Options {
    pub goal: Goal,
    /// Trusts the state and reads no object.
    pub skip_refresh: bool,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddr>,
}

pub struct Plan {
    pub options: Options,
    /// By address. Objects that stay as they are have one too.
    pub changes: Vec<Change>,
    /// What the refresh found changed or gone.
    pub drift: Vec<Change>,
    pub outputs: BTreeMap<Name, OutputChange>,
    pub checks: Vec<CheckResult>,
    /// The attributes that flow into what changes. The modules in the addresses have no keys.
    pub relevant: Vec<(InstanceAddr, Path)>,
    /// The state after moves and the refresh.
    pub prior: State,
    pub config: Arc<Config>,
    pub(crate) inputs: Inputs,
    /// The lineage and serial of the state that was planned from.
    pub(crate) base: (String, u64),
    pub(crate) workspace: String,
    pub time: SystemTime,
}

/// The value of a sensitive output is marked. An output that does not exist is null.
#[derive(Clone, Debug)]
pub struct OutputChange {
    pub before: Value,
    pub after: Value,
    /// Its block is gone or all is destroyed, as opposed to its value becoming null.
    pub removed: bool,
}

impl OutputChange {
    pub fn changes(&self) -> bool {
        self.before != self.after && !(self.before.is_null() && self.after.is_null())
    }
}

impl Output {
    pub fn marked(&self) -> Value {
        self.value.clone().marked(if self.sensitive { Marks::SENSITIVE } else { Marks::NONE })
    }
}

/// The numbers of the `Plan:` line. A replacement adds one and destroys one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub import: usize,
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub forget: usize,
}

impl Plan {
    pub fn tally(&self) -> Tally {
        let count = |test: fn(&Change) -> bool| self.changes.iter().filter(|it| test(it)).count();
        Tally {
            import: count(|it| it.import_id.is_some()),
            add: count(|it| it.action.creates()),
            change: count(|it| it.action == Action::Update),
            destroy: count(|it| it.action.deletes() && it.addr.resource().mode == Mode::Managed),
            forget: count(|it| it.action == Action::Forget),
        }
    }

    /// Gives a saved plan the ephemeral variables that its file leaves out.
    pub fn complete_inputs(
        &mut self,
        engine: &Engine,
        assignments: &[Assignment],
        ask: &Ask<'_>,
    ) -> Result<(), Diagnostics> {
        self.inputs.complete(engine, &self.config, assignments, ask)
    }

    /// Those of the root module that are not ephemeral, without marks.
    pub fn variables(&self) -> impl Iterator<Item = (&Name, &Value)> {
        let declared = &self.config.root().variables;
        self.inputs.0.iter().filter(|(name, _)| !declared[*name].marks.is_ephemeral())
    }

    pub fn has_changes(&self) -> bool {
        self.changes.iter().any(Change::does_anything)
            || self.outputs.values().any(OutputChange::changes)
            || self.options.goal == Goal::RefreshOnly && !self.drift.is_empty()
    }
}

impl Engine {
    pub fn plan(
        &self,
        config: Arc<Config>,
        inputs: Inputs,
        state: &State,
        options: Options,
    ) -> Result<Plan, Diagnostics> {
        let (time, mut renamed) = (SystemTime::now(), state.clone());
        let moves = Moves::apply(self, &config, &mut renamed)?;
        let graph = Graph::build(self, &config, &renamed)?;
        self.validate_graph(&graph)?;
        let selection = Selection::new(&graph, &renamed, &options);
        moves.check_selected(&graph, &selection)?;
        let evaluation =
            Evaluation::new(self, &graph, &inputs, options.goal.pass(), true, Some(time));
        let planner = Planner::new(&evaluation, &options, &selection, &moves, &renamed)?;
        let (prior, changes, drift) = evaluation.keeping_open(|| {
            walk(&graph.dag, self.parallelism, &self.cancel, &planner)?;
            let (prior, changes, drift) = planner.into_results();
            let review = |provider| review(&evaluation, provider, Stage::Plan, &changes).err();
            let refusals: Diagnostics =
                (0..graph.providers.len()).filter_map(review).flatten().collect();
            refusals.into_result().map(|_| (prior, changes, drift))
        })?;
        self.warn_of_idle_options(&options, &changes);
        let checks = evaluation.check_results(&[]);
        let change = |(name, after): (Name, Option<Output>)| {
            let before = state.outputs.get(&name).map_or(Value::NULL, Output::marked);
            let removed =
                options.goal == Goal::Destroy || !config.root().outputs.contains_key(&name);
            (
                name,
                OutputChange {
                    before,
                    removed,
                    after: after.map_or(Value::NULL, |it| it.marked()),
                },
            )
        };
        let outputs =
            root_outputs(&evaluation, &selection, state).into_iter().map(change).collect();
        let relevant = relevant(&graph, &changes, &outputs);
        drop(evaluation);
        drop(selection);
        drop(graph);
        let base = (state.lineage.clone(), state.serial);
        Ok(Plan {
            options,
            changes,
            drift,
            outputs,
            checks,
            relevant,
            prior,
            config,
            inputs,
            base,
            workspace: self.workspace.clone(),
            time,
        })
    }

    fn warn_of_idle_options(&self, options: &Options, changes: &[Change]) {
        let instances = || changes.iter().map(|change| &change.addr.instance);
        for addr in options.replace.iter().filter(|addr| !instances().any(|it| it == *addr)) {
            self.warn(Diagnostic::warning(format!("-replace={addr} names no instance")));
        }
        for target in options.targets.iter().chain(&options.excludes) {
            let idle = options.goal == Goal::Converge && options.excludes.is_empty();
            if idle && !instances().any(|addr| target.contains(addr)) {
                self.warn(Diagnostic::warning(format!("-target={target} names no resource")));
            }
        }
    }
}

fn relevant(
    graph: &Graph<'_>,
    changes: &[Change],
    outputs: &BTreeMap<Name, OutputChange>,
) -> Vec<(InstanceAddr, Path)> {
    let blocks = changes.chunk_by(|a, b| a.addr.resource() == b.addr.resource());
    let blocks = blocks.filter(|all| all.iter().any(|it| it.action != Action::Keep));
    let blocks = blocks.filter_map(|all| Some(graph.block_of(all[0].addr.resource())?.node));
    let outputs = outputs.iter().filter(|(_, output)| output.changes());
    let outputs = outputs.filter_map(|(name, _)| graph.config.root().outputs.get_index_of(name));
    graph.sources(blocks.chain(outputs.map(|it| graph.node(ROOT, Item::Output(it)))))
}

/// The outputs that this run decides. `None` removes one.
pub(crate) fn root_outputs(
    evaluation: &Evaluation<'_>,
    selection: &Selection<'_>,
    state: &State,
) -> Vec<(Name, Option<Output>)> {
    let (graph, goal) = (evaluation.graph, selection.options.goal);
    let declared = &graph.config.root().outputs;
    let decided = declared.iter().enumerate().filter_map(|(index, (name, block))| {
        if goal == Goal::Destroy {
            return selection.is_whole().then(|| (name.clone(), None));
        }
        let value = evaluation.root_output(index)?.deep_unmarked();
        let extra = state.outputs.get(name).map(|old| old.extra.clone()).unwrap_or_default();
        let output = Output { value, sensitive: block.marks.is_sensitive(), extra };
        (goal == Goal::Converge || output.value.is_wholly_known())
            .then(|| (name.clone(), Some(output).filter(|output| !output.value.is_null())))
    });
    let undeclared = state.outputs.keys().filter(|name| !declared.contains_key(*name));
    decided
        .chain(undeclared.filter(|_| selection.is_whole()).map(|it| (it.clone(), None)))
        .collect()
}
