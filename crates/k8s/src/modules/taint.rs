//! `kubernetes.core.k8s_taint`

use serde_json::{Value as Json, json};
use stead_module::{Arg, Args, Failure, Kind, Plan};
use stead_template::{Dict, Value};

use super::edit;
use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Patch, Run};
use crate::converge::RACES;
use crate::json::{items, put, text};

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::list("taints", Kind::Dict).required(),
    Arg::bool("replace").default("false"),
];

/// The fields of a node whose keys are the user's.
const MAPS: &[&str] = &["allocatable", "annotations", "capacity", "fieldsV1", "labels"];

pub(super) const MODULE: Definition =
    Definition { spec: || super::spec(&["kubernetes.core.k8s_taint"]).args(ARGS), plan };

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, api, mut plan) = (call.args, call.api()?, Plan::new());
    if !args.list("taints").iter().all(|taint| taint.get("key").is_some_and(Value::is_truthy)) {
        return Err(args.error("taints", "each of `taints` needs a `key`").into());
    }
    let is_present = args.text("state") == "present";
    let [before, after] = write(&api, args, Run::Dry)?;
    plan.set("result", Dict::new());
    match edit::change(&api, args, &before, &after) {
        Some(change) => step(&mut plan, change, move |report| {
            let [_, after] = write(&api, args, Run::Real)?;
            report.fields.extend(is_present.then(|| ("result", as_result(&after))));
            Ok(())
        }),
        None if is_present || before["spec"]["taints"].is_null() => {
            plan.set("result", as_result(&before));
        }
        None => {}
    }
    Ok(plan)
}

/// The node before and after. The list is replaced whole, so only on the version that was read.
fn write(api: &Api<'_>, args: &Args, run: Run) -> Result<[Json; 2], Failure> {
    let resource = &api.known_resource("v1", "Node")?;
    let address = Address { resource, namespace: None, name: args.text("name") };
    let mut races = 1..RACES;
    loop {
        let node = api.existing(address)?;
        let Some(taints) = wanted(args, &node["spec"]["taints"]) else {
            return Ok([node.clone(), node]);
        };
        let version = &node["metadata"]["resourceVersion"];
        let patch = json!({"metadata": {"resourceVersion": version}, "spec": {"taints": taints}});
        match api.patch(address, Patch::Merge, &patch, run) {
            Err(error) if error.is_race() && races.next().is_some() => {}
            result => {
                return Ok([node, result.map_err(|it| it.during(format!("taint {address}")))?]);
            }
        }
    }
}

/// `None` if the taints are as asked. One with no effect stands for all of its key.
fn wanted(args: &Args, current: &Json) -> Option<Vec<Json>> {
    let given: Vec<Json> = args.list("taints").iter().map(Value::to_json).collect();
    let is_meant = |own: &Json, given: &Json| {
        own["key"] == given["key"]
            && (given["effect"].is_null() || own["effect"] == given["effect"])
    };
    let (meant, others): (Vec<_>, Vec<_>) =
        items(current).cloned().partition(|own| given.iter().any(|it| is_meant(own, it)));
    if args.text("state") == "absent" {
        return (!meant.is_empty()).then_some(others);
    }
    let find = |given: &Json| meant.iter().find(|own| is_meant(own, given));
    let is_there = |it: &Json| {
        find(it)
            .is_some_and(|own| it["value"] == text(&own["value"]) || it["value"] == own["value"])
    };
    if given.iter().all(is_there) {
        return None;
    }
    // As in the collection, `replace` acts only together with a new taint.
    let replaces = args.flag("replace") && given.iter().any(|it| find(it).is_none());
    Some(if replaces { given } else { [others, given].concat() })
}

/// The collection gives this one result with Python's spelling of the fields.
fn as_result(node: &Json) -> Json {
    let mut result = respelt(node);
    put(&mut result, &["spec", "taints"], respelt(&node["spec"]["taints"]));
    result
}

fn respelt(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(respelt).collect(),
        Json::Object(fields) => {
            let inner = |name: &str, value: &Json| {
                if MAPS.contains(&name) { value.clone() } else { respelt(value) }
            };
            fields.iter().map(|(name, value)| (snake_case(name), inner(name, value))).collect()
        }
        _ => value.clone(),
    }
}

fn snake_case(name: &str) -> String {
    let mut spelt = String::new();
    for (before, letter) in std::iter::once('A').chain(name.chars()).zip(name.chars()) {
        spelt.extend((letter.is_uppercase() && before.is_lowercase()).then_some('_'));
        spelt.push(letter.to_ascii_lowercase());
    }
    // The one irregular name.
    spelt.replace("cidrs", "cid_rs")
}
