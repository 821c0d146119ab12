//! Conditions, and how they came out: the `check_results` of the state.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use stead_core::{Diagnostic, Diagnostics, Result, lock};
use stead_hcl::{Type, Value};

use super::{Evaluation, Frame, Pass, Place};
use crate::config::{Condition, Resource};
use crate::graph::{Block, Item, Node};
use crate::{Key, State};

/// Of one block that has conditions. The names in JSON are those of the state file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct CheckResult {
    #[serde(rename = "config_addr")]
    pub address: String,
    #[serde(rename = "object_kind")]
    pub kind: CheckKind,
    pub status: CheckStatus,
    #[serde(rename = "objects")]
    pub instances: Option<Vec<CheckedInstance>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct CheckedInstance {
    #[serde(rename = "object_addr")]
    pub address: String,
    pub status: CheckStatus,
    #[serde(rename = "failure_messages", default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    Check,
    Output,
    Resource,
    Var,
}

/// A later one outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

impl CheckResult {
    /// What is left of it after a destroy.
    pub(crate) fn forgotten(&self) -> Self {
        Self { status: CheckStatus::Unknown, instances: None, ..self.clone() }
    }
}

impl State {
    /// Sorted. Results in a form that this code does not know are left out.
    pub fn checks(&self) -> Vec<CheckResult> {
        let mut all = Vec::<CheckResult>::deserialize(&self.check_results).unwrap_or_default();
        all.iter_mut().flat_map(|result| &mut result.instances).for_each(|it| it.sort());
        all.sort();
        all
    }

    pub(crate) fn set_checks(&mut self, results: &[CheckResult]) {
        if self.checks() != results {
            let stored = serde_json::to_value(results).ok().filter(|_| !results.is_empty());
            self.check_results = stored.unwrap_or_default();
        }
    }
}

/// By node and by the address of the instance: how each condition came out, and its message.
pub(super) type Ledger = HashMap<usize, BTreeMap<String, Vec<(CheckStatus, Option<String>)>>>;

impl Evaluation<'_> {
    /// The kind of a node with conditions, its name within its module, and how many it has.
    fn checkable(&self, node: usize) -> Option<(CheckKind, String, usize)> {
        let Node::Item(id, item) = self.graph.nodes[node] else { return None };
        let module = &self.graph.config.modules[id];
        let (kind, prefix, name, count) = match item {
            Item::Validation(index) => {
                let variable = &module.variables[index];
                (CheckKind::Var, "var", &variable.name, variable.validations.len())
            }
            Item::Output(index) => {
                let output = &module.outputs[index];
                (CheckKind::Output, "output", &output.name, output.preconditions.len())
            }
            Item::Check(index) => {
                let check = &module.checks[index];
                (CheckKind::Check, "check", &check.name, check.assertions.len())
            }
            Item::Resource(index) => {
                let Resource { addr, lifecycle, .. } = &module.resources[index];
                let count = lifecycle.preconditions.len() + lifecycle.postconditions.len();
                let name = || format!("{}{}.{}", addr.mode.prefix(), addr.type_name, addr.name);
                return (count > 0).then(|| (CheckKind::Resource, name(), count));
            }
            _ => return None,
        };
        (count > 0).then(|| (kind, format!("{prefix}.{name}"), count))
    }

    /// Notes that the instances of `node` are about to be checked. With none, it passes.
    pub(crate) fn expect_checks(&self, node: usize) {
        if self.checkable(node).is_some() {
            lock(&self.ledger).entry(node).or_default();
        }
    }

    fn note(&self, node: usize, frame: &Frame, key: &Key, outcome: (CheckStatus, Option<String>)) {
        let Some((_, name, _)) = self.checkable(node) else { return };
        let address = format!("{}{name}{key}", frame.addr.prefix());
        lock(&self.ledger).entry(node).or_default().entry(address).or_default().push(outcome);
    }

    /// The failure of a data source in a `check` block is that of the check, and only a warning.
    pub(crate) fn fail_check(&self, block: &Block<'_>, frame: usize, found: Diagnostics) {
        let Some((module, check)) = block.check() else { return };
        let (node, frame) =
            (self.graph.node(module, Item::Check(check)), &self.frames(module)[frame]);
        let message = found.iter().next().map(|first| first.summary().to_owned());
        self.note(node, frame, &Key::None, (CheckStatus::Fail, message));
        for error in found {
            self.engine.warn(error);
        }
    }

    /// An instance that `planned` lists and this walk did not get to is unknown.
    pub(crate) fn check_results(&self, planned: &[CheckResult]) -> Vec<CheckResult> {
        let mut ledger = lock(&self.ledger);
        let result = |node: usize| {
            let (Node::Item(id, _), (kind, name, count)) =
                (self.graph.nodes[node], self.checkable(node)?)
            else {
                return None;
            };
            let address = self.graph.config.modules[id].addr.prefix() + &name;
            let mut noted = ledger.remove(&node);
            let earlier = planned.binary_search_by(|it| it.address.cmp(&address)).ok();
            for instance in earlier.iter().flat_map(|at| &planned[*at].instances).flatten() {
                noted.get_or_insert_default().entry(instance.address.clone()).or_default();
            }
            let nothing = if noted.is_some() { CheckStatus::Pass } else { CheckStatus::Unknown };
            let instances: Vec<_> = noted
                .into_iter()
                .flatten()
                .map(|(address, all)| sum_up(address, all, count))
                .collect();
            let status = instances.iter().map(|it| it.status).max().unwrap_or(nothing);
            let instances = Some(instances).filter(|all| !all.is_empty());
            Some(CheckResult { address, kind, status, instances })
        };
        let mut results: Vec<_> = (0..self.graph.nodes.len()).filter_map(result).collect();
        results.sort();
        results
    }
}

fn sum_up(
    address: String,
    outcomes: Vec<(CheckStatus, Option<String>)>,
    expected: usize,
) -> CheckedInstance {
    let least = if outcomes.len() < expected { CheckStatus::Unknown } else { CheckStatus::Pass };
    let status = outcomes.iter().map(|it| it.0).fold(least, Ord::max);
    let mut messages: Vec<String> = outcomes.into_iter().filter_map(|it| it.1).collect();
    messages.sort();
    CheckedInstance { address, status, messages }
}

impl Place<'_> {
    pub(crate) fn verify_before(
        &self,
        block: &Block<'_>,
        resource: &Resource,
    ) -> Result<(), Diagnostics> {
        self.verify(block.node, &resource.lifecycle.preconditions, "a precondition failed")
    }

    pub(crate) fn verify_after(
        &self,
        block: &Block<'_>,
        resource: &Resource,
        value: &Value,
    ) -> Result<(), Diagnostics> {
        let conditions = &resource.lifecycle.postconditions;
        self.with_own(value).verify(block.node, conditions, "a postcondition failed")
    }

    /// Fails with the message of each condition that is false. One that is unknown passes.
    pub(super) fn verify(
        &self,
        node: usize,
        conditions: &[Condition],
        what: &str,
    ) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        for condition in conditions {
            let outcome = found.keep(self.try_out(condition)).unwrap_or((CheckStatus::Error, None));
            if let Some(message) = &outcome.1 {
                found.push(Diagnostic::error(what).at(condition.test.span()).detail(message));
            }
            if self.evaluation.pass != Pass::Validate {
                self.evaluation.note(node, self.frame, &self.each.key(), outcome);
            }
        }
        found.into_result().map(drop)
    }

    fn try_out(
        &self,
        Condition { test, message }: &Condition,
    ) -> Result<(CheckStatus, Option<String>)> {
        let holds = test.evaluate(self)?.convert(&Type::Bool).ok().filter(|it| !it.is_null());
        let invalid = || Diagnostic::error("a condition must be true or false").at(test.span());
        match holds.ok_or_else(invalid)?.as_bool() {
            Some(true) => return Ok((CheckStatus::Pass, None)),
            None => return Ok((CheckStatus::Unknown, None)),
            Some(false) => {}
        }
        let message = message.evaluate(self)?.convert(&Type::String).unwrap_or(Value::NULL);
        let text = match message.as_str() {
            _ if !message.marks().is_empty() => {
                "Its message is hidden: it holds a sensitive or ephemeral value."
            }
            Some(text) => text.trim(),
            None => "Its message is not known yet.",
        };
        Ok((CheckStatus::Fail, Some(text.to_owned())))
    }
}
