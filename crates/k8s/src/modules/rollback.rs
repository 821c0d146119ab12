//! `kubernetes.core.k8s_rollback`

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use stead_core::{Change, Effect};
use stead_module::{Arg, Failure, Plan};

use super::{NAMING, edit, info};
use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Patch, Query, Resource, Run};
use crate::json::{items, meta, put};
use crate::manifest::describe;
use crate::{report, selector};

const REVISION: &str = "deployment.kubernetes.io/revision";

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_rollback", "community.kubernetes.k8s_rollback"])
            .args(&[NAMING, info::SELECTORS, &[Arg::str("kind")]].concat())
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let api = Rc::new(call.api()?);
    let resource = api.known_resource(call.args.text("api_version"), call.args.text("kind"))?;
    let kind = match resource.kind.as_str() {
        "Deployment" => Patch::Json,
        "DaemonSet" => Patch::Strategic,
        other => return Err(Failure::new(format!("a {other} cannot be rolled back"))),
    };
    let (mut plan, results) = (Plan::new(), Rc::new(RefCell::new(Vec::new())));
    for (index, object) in info::find(call, &api, &resource)?.into_iter().enumerate() {
        let Some(patch) = patch_to_previous(&api, &object)? else {
            api.warn(format!("{} has no earlier revision", describe(&object)));
            results.borrow_mut().push(json!({"changed": false}));
            continue;
        };
        let result =
            json!({"changed": true, "method": "patch", "body": patch, "resources": object});
        results.borrow_mut().push(result);
        let send = move |api: &Api<'_>, resource: &Resource, object: &Json, run| {
            let address = Address::of(resource, object);
            api.patch(address, kind, &patch, run)
                .map_err(|it| it.during(format!("roll {address} back")))
        };
        let change =
            edit::change(&api, call.args, &object, &send(&api, &resource, &object, Run::Dry)?);
        let change = change.unwrap_or_else(|| Change::new(describe(&object), Effect::Update));
        let (api, resource, results) = (Rc::clone(&api), resource.clone(), Rc::clone(&results));
        step(&mut plan, change, move |report| {
            results.borrow_mut()[index]["resources"] = send(&api, &resource, &object, Run::Real)?;
            report.set("rollback_info", results.borrow().clone());
            Ok(())
        });
    }
    plan.set("rollback_info", results.borrow().clone());
    plan.report.warnings = report::warnings(&api);
    Ok(plan)
}

/// As for kubectl, the previous revision is the second newest of the object's own.
fn patch_to_previous(api: &Api<'_>, object: &Json) -> Result<Option<Json>, Failure> {
    let is_deployment = object["kind"] == "Deployment";
    let kind = api.known_resource(
        "apps/v1",
        if is_deployment { "ReplicaSet" } else { "ControllerRevision" },
    )?;
    let labels = &selector::of_spec(&object["spec"]["selector"]);
    let mut history =
        api.query(Query { labels, ..Query::all(&kind, Some(meta(object, "namespace"))) })?;
    history.retain(|it| {
        items(&it["metadata"]["ownerReferences"]).any(|owner| owner["uid"] == meta(object, "uid"))
    });
    history.sort_by_key(|it| {
        it["revision"]
            .as_i64()
            .or_else(|| it["metadata"]["annotations"][REVISION].as_str()?.parse().ok())
    });
    let Some(previous) = history.iter().nth_back(1) else { return Ok(None) };
    if !is_deployment {
        return Ok(Some(previous["data"].clone()));
    }
    let mut template = previous["spec"]["template"].clone();
    if let Some(Json::Object(labels)) = template.pointer_mut("/metadata/labels") {
        labels.shift_remove("pod-template-hash");
    }
    let mut annotations = object["metadata"]["annotations"].clone();
    put(&mut annotations, &[REVISION], previous["metadata"]["annotations"][REVISION].clone());
    Ok(Some(json!([
        {"op": "replace", "path": "/spec/template", "value": template},
        {"op": "replace", "path": "/metadata/annotations", "value": annotations},
    ])))
}
