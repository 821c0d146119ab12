//! `kubernetes.core.k8s_info`

use serde_json::Value as Json;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Value, dict};

use super::{given, publish, unquoted, warning};
use crate::access::Machine;
use crate::client::{Address, Api, Error, Resource};
use crate::wait::{Goal, Pace, Wait};

const ARGS: &[Arg] = &[
    Arg::str("kind").required(),
    Arg::list("label_selectors", Kind::Str),
    Arg::list("field_selectors", Kind::Str),
    Arg::bool("metadata_only").default("false").unsupported(),
];

pub(crate) struct K8sInfo;

impl Module for K8sInfo {
    fn spec(&self) -> Spec {
        super::spec("kubernetes.core.k8s_info")
            .also_named(&["community.kubernetes.k8s_info"])
            .args(ARGS)
            .unsupported(&["hidden_fields"])
    }

    /// It only reads, so it does all its work here, and waits in check mode too.
    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        plan(args, context).map_err(unquoted)
    }
}

fn plan<'a>(args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
    let api = Api::new(args, Machine::of(context)?)?;
    let (api_version, kind) = (args.text("api_version"), args.text("kind"));
    let resource = api.resource(api_version, kind)?;
    let objects = match &resource {
        Some(resource) if args.flag("wait") => await_objects(&api, resource, args)?,
        Some(resource) => find(&api, resource, args)?,
        None => Vec::new(),
    };
    let mut plan = Plan::new();
    publish(&mut plan.report, |view| {
        dict! { "resources" => objects.iter().map(view).collect::<Value>() }
    });
    plan.set("api_found", resource.is_some());
    if resource.is_none() {
        plan.set("msg", api.unknown_kind(api_version, kind).summary());
    }
    plan.report.warnings.extend(api.warnings().into_iter().map(warning));
    Ok(plan)
}

fn find(api: &Api<'_>, resource: &Resource, args: &Args) -> Result<Vec<Json>, Error> {
    let namespace = given(args, "namespace");
    if let Some(name) = given(args, "name") {
        if resource.namespaced && namespace.is_none() {
            api.warn(format!("a {} is found by name only in a `namespace`", resource.kind));
            return Ok(Vec::new());
        }
        return Ok(Vec::from_iter(api.get(Address { resource, namespace, name })?));
    }
    let [labels, fields] =
        ["label_selectors", "field_selectors"].map(|it| args.strings(it).join(","));
    match api.list(resource, namespace, &[("labelSelector", &labels), ("fieldSelector", &fields)]) {
        // The collection takes a malformed selector for one that matches nothing.
        Err(Error::Refused(refusal)) if refusal.code == 400 => {
            api.warn(refusal.message);
            Ok(Vec::new())
        }
        result => result,
    }
}

/// As in the collection, it is no failure if nothing appears in time.
fn await_objects(api: &Api<'_>, resource: &Resource, args: &Args) -> Result<Vec<Json>, Failure> {
    let wait = Wait::new(args);
    let mut pace = Pace::new(api.context, wait.limit);
    let mut found = find(api, resource, args)?;
    while found.is_empty() && pace.again(|| format!("a {} to appear", resource.kind))? {
        found = find(api, resource, args)?;
    }
    let goal = wait.condition.as_ref().map_or(Goal::Ready, Goal::Has);
    let ready = found.iter().map(|known| {
        let waited = wait.until(api, goal, resource, known)?;
        waited.timeout.map_or(Ok(waited.object), |timeout| Err(timeout.into()))
    });
    ready.collect()
}
