//! `kubernetes.core.k8s_info`

use serde_json::Value as Json;
use stead_module::{Arg, Failure, Kind, Plan};
use stead_template::{Value, dict};

use super::NAMING;
use crate::call::{Call, Definition};
use crate::client::{Api, Error, Query, Resource};
use crate::hidden::Hidden;
use crate::report;
use crate::wait::{self, Wait, observe};

pub(super) const SELECTORS: &[Arg] = &[
    Arg::list("label_selectors", Kind::Str).default(""),
    Arg::list("field_selectors", Kind::Str).default(""),
];

const ARGS: &[Arg] = &[
    Arg::str("kind").required(),
    Arg::list("hidden_fields", Kind::Str),
    Arg::bool("metadata_only").default("false"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_info", "community.kubernetes.k8s_info"])
            .args(&[NAMING, SELECTORS, wait::ARGS, ARGS].concat())
    },
    plan,
};

/// It only reads, so it does all its work here, and waits in check mode too.
fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let api = call.api()?;
    let (api_version, kind) = (call.args.text("api_version"), call.args.text("kind"));
    let resource = api.resource(api_version, kind)?;
    let objects = resource.as_ref().map(|it| find(call, &api, it)).transpose()?.unwrap_or_default();
    let (mut plan, hidden) = (Plan::new(), Hidden::new(call.args));
    report::publish(&mut plan.report, |view| {
        dict! { "resources" => objects.iter().map(|it| hidden.without(&view(it))).collect::<Value>() }
    });
    plan.set("api_found", resource.is_some());
    if resource.is_none() {
        plan.set("msg", api.unknown_kind(api_version, kind).summary());
    }
    plan.report.warnings = report::warnings(&api);
    Ok(plan)
}

/// The objects that the task's name, namespace and selectors pick out.
pub(super) fn find(
    call: Call<'_>,
    api: &Api<'_>,
    resource: &Resource,
) -> Result<Vec<Json>, Failure> {
    let query = Query {
        resource,
        namespace: call.given("namespace"),
        name: call.given("name"),
        labels: &call.selector("label_selectors"),
        fields: &call.selector("field_selectors"),
        only_metadata: call.args.flag("metadata_only"),
    };
    if query.name.is_some() && resource.namespaced && query.namespace.is_none() {
        api.warn(format!("a {} is found by name only in a `namespace`", resource.kind));
        return Ok(Vec::new());
    }
    let found = if call.args.flag("wait") {
        await_objects(api, query, &Wait::new(call.args))
    } else {
        api.query(query)
    };
    match found {
        // The collection takes a malformed selector for one that matches nothing.
        Err(Error::Refused(refusal)) if refusal.code == 400 => {
            api.warn(refusal.message);
            Ok(Vec::new())
        }
        Err(Error::Refused(refusal)) => Err(Failure::new(refusal.message)),
        result => Ok(result?),
    }
}

/// As in the collection, it is no failure if nothing appears in time.
fn await_objects(api: &Api<'_>, query: Query<'_>, wait: &Wait) -> Result<Vec<Json>, Error> {
    // Readiness cannot be told from metadata.
    let whole = Query { only_metadata: false, ..query };
    let aim = |_: &[Json]| format!("a {} to appear", query.resource.kind);
    let found = observe(api, whole, wait.limit, &|found| !found.is_empty(), &aim)?.objects;
    let ready = found.iter().map(|known| {
        let waited = wait.until(api, wait.goal(), query.resource, known)?;
        waited.timeout.map_or(Ok(waited.object), |timeout| Err(Failure::from(timeout)))
    });
    let ready = ready.collect::<Result<_, Failure>>()?;
    if query.only_metadata { api.query(query) } else { Ok(ready) }
}
