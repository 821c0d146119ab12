//! `kubernetes.core.k8s_drain`

use std::time::Duration;

use serde_json::{Value as Json, json};
use stead_core::{Change, Effect};
use stead_module::{Arg, Failure, Kind, Plan, Report};
use stead_template::Value;

use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Error, Patch, Query, Resource, Run};
use crate::json::{items, meta, text};
use crate::report;
use crate::wait::{Pace, observe};

const DELETE_OPTIONS: &[Arg] = &[
    Arg::int("terminate_grace_period"),
    Arg::bool("force").default("false"),
    Arg::bool("ignore_daemonsets").default("false"),
    Arg::bool("delete_emptydir_data").default("false"),
    Arg::bool("disable_eviction").default("false"),
    Arg::int("wait_timeout"),
    Arg::int("wait_sleep").default("5"),
];

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("state").default("drain").choices(&["cordon", "drain", "uncordon"]),
    Arg::dict("delete_options").default("{}").options(DELETE_OPTIONS),
    Arg::list("pod_selectors", Kind::Str).aliases(&["label_selectors"]),
];

pub(super) const MODULE: Definition =
    Definition { spec: || super::spec(&["kubernetes.core.k8s_drain"]).args(ARGS), plan };

struct Node<'a> {
    call: Call<'a>,
    api: Api<'a>,
    nodes: Resource,
    pods: Resource,
    labels: String,
    fields: String,
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (api, name, state) = (call.api()?, call.args.text("name"), call.args.text("state"));
    let (nodes, pods) = (api.known_resource("v1", "Node")?, api.known_resource("v1", "Pod")?);
    let (labels, fields) = (call.selector("pod_selectors"), format!("spec.nodeName={name}"));
    let node = Node { call, api, nodes, pods, labels, fields };
    let was_cordoned = node.api.existing(node.address())?["spec"]["unschedulable"] == true;
    let cordons = state != "uncordon";
    let leaving = if state == "drain" { node.leaving()? } else { Vec::new() };
    // Playbooks look for these words.
    let already = if was_cordoned == cordons { "already " } else { "" };
    let marked =
        format!("node {name} {already}marked {}schedulable.", if cordons { "un" } else { "" });
    let mut plan = Plan::new();
    plan.report.warnings = report::warnings(&node.api);
    plan.set("result", summary(&marked, &leaving, "would be deleted"));
    if was_cordoned == cordons && leaving.is_empty() {
        return Ok(plan);
    }
    let effect = if leaving.is_empty() { Effect::Update } else { Effect::Disrupt };
    let sides = |cordoned: bool, pods: &[Json]| {
        let pods = pods.iter().map(|pod| format!("pod: {}\n", place(pod)));
        format!("unschedulable: {cordoned}\n{}", pods.collect::<Vec<_>>().concat())
    };
    let change = Change::new(node.address().to_string(), effect);
    step(
        &mut plan,
        change.with_diff(sides(was_cordoned, &leaving), sides(cordons, &[])),
        move |report| {
            *report = Report::default();
            if was_cordoned != cordons {
                node.mark(cordons)?;
            }
            let deleted =
                if state == "drain" { node.drain(was_cordoned, report)? } else { Vec::new() };
            report.set("result", summary(&marked, &deleted, "deleted"));
            report.warnings = report::warnings(&node.api);
            Ok(())
        },
    );
    Ok(plan)
}

fn summary(marked: &str, pods: &[Json], fate: &str) -> String {
    match pods.len() {
        0 => marked.to_owned(),
        count => format!("{marked} {count} Pod(s) {fate} from node."),
    }
}

fn place(pod: &Json) -> String {
    format!("{}/{}", meta(pod, "namespace"), meta(pod, "name"))
}

impl Node<'_> {
    fn address(&self) -> Address<'_> {
        Address { resource: &self.nodes, namespace: None, name: self.call.args.text("name") }
    }

    fn query(&self) -> Query<'_> {
        Query { labels: &self.labels, fields: &self.fields, ..Query::all(&self.pods, None) }
    }

    fn option(&self, name: &str) -> Option<&Value> {
        self.call.args.dict("delete_options")?.get(name)
    }

    fn is_set(&self, name: &str) -> bool {
        self.option(name).is_some_and(Value::is_truthy)
    }

    fn mark(&self, unschedulable: bool) -> Result<(), Failure> {
        let (address, patch) = (self.address(), json!({"spec": {"unschedulable": unschedulable}}));
        let marked = self.api.patch(address, Patch::Merge, &patch, Run::Real);
        marked.map(drop).map_err(|error| error.during(format!("update {address}")))
    }

    /// The pods to delete. Fails if one may not be.
    fn leaving(&self) -> Result<Vec<Json>, Failure> {
        let (mut leaving, mut obstacles) = (Vec::new(), Vec::new());
        for pod in self.api.query(self.query())? {
            let owners = &pod["metadata"]["ownerReferences"];
            let is_of_daemon_set = items(owners).any(|owner| owner["kind"] == "DaemonSet");
            let has_ended = ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]));
            let obstacle = if !pod["metadata"]["annotations"]["kubernetes.io/config.mirror"]
                .is_null()
            {
                self.api.warn(format!("the static pod {} stays on the node", place(&pod)));
                continue;
            } else if has_ended {
                None
            } else if is_of_daemon_set {
                Some(("belongs to a DaemonSet", "ignore_daemonsets"))
            } else if items(&pod["spec"]["volumes"]).any(|volume| volume["emptyDir"].is_object()) {
                Some(("has local data", "delete_emptydir_data"))
            } else {
                owners.get(0).is_none().then_some(("has no controller to make it again", "force"))
            };
            match obstacle.filter(|(_, option)| !self.is_set(option)) {
                Some((cause, option)) => {
                    obstacles.push(format!("{} {cause} (`{option}`)", place(&pod)));
                }
                None if is_of_daemon_set && !has_ended => {}
                None => leaving.push(pod),
            }
        }
        if obstacles.is_empty() {
            return Ok(leaving);
        }
        Err(Failure::new(format!("cannot drain {}: {}", self.address(), obstacles.join("; ")))
            .hint("to drain it all the same, set the named options in `delete_options`"))
    }

    fn drain(&self, was_cordoned: bool, report: &mut Report) -> Result<Vec<Json>, Failure> {
        // Until it was cordoned, more pods could arrive.
        let leaving = self.leaving();
        if leaving.is_err() && !was_cordoned {
            self.mark(false)?;
        }
        let leaving = leaving?;
        report.changed = Some(!was_cordoned);
        let seconds = self.option("wait_timeout").and_then(Value::as_int);
        let limit = seconds
            .map(|it| if it > 0 { Duration::from_secs(it.unsigned_abs()) } else { Duration::MAX });
        self.delete_all(leaving.iter().collect(), limit.unwrap_or_default())?;
        report.changed = Some(true);
        if let Some(limit) = limit {
            let is_ours =
                |pod: &&Json| leaving.iter().any(|own| meta(own, "uid") == meta(pod, "uid"));
            let left = |pods: &[Json]| {
                pods.iter().filter(is_ours).map(place).collect::<Vec<_>>().join(", ")
            };
            let aim = |pods: &[Json]| format!("these pods to end: {}", left(pods));
            let seen =
                observe(&self.api, self.query(), limit, &|pods| left(pods).is_empty(), &aim)?;
            if !seen.is_met {
                self.api.warn(format!("time ran out while waiting for {}", aim(&seen.objects)));
            }
        }
        Ok(leaving)
    }

    /// A pod that a disruption budget holds is tried again for at most `patience`.
    fn delete_all(&self, mut pods: Vec<&Json>, patience: Duration) -> Result<(), Failure> {
        // As in the collection, 0 leaves each pod its own period.
        let grace = self.option("terminate_grace_period").filter(|it| it.is_truthy());
        let options = json!({"gracePeriodSeconds": grace.and_then(Value::as_int)});
        let mut pace = Pace::new(self.api.context, patience);
        loop {
            let mut held = Vec::new();
            for pod in pods {
                let deleted = if self.is_set("disable_eviction") {
                    self.api.delete(&self.pods, pod, &options, Run::Real).map(drop)
                } else {
                    self.api.evict(&self.pods, pod, &options)
                };
                let explain = |error: Error| error.during(format!("delete the pod {}", place(pod)));
                match deleted {
                    Err(error) if error.code() == Some(429) => held.push((pod, explain(error))),
                    // Another pod has taken its name.
                    Err(error) if error.code() == Some(409) => {}
                    result => result.map_err(explain)?,
                }
            }
            let Some((pod, failure)) = held.first() else { return Ok(()) };
            if !pace.again(|| format!("the disruption budget of {}", place(pod)))? {
                return Err(failure.clone());
            }
            pods = held.into_iter().map(|(pod, _)| pod).collect();
        }
    }
}
