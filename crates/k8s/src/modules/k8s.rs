//! `kubernetes.core.k8s`

use stead_module::{Arg, Failure, Kind, Plan};
use stead_template::Value;

use super::{NAMING, definitions};
use crate::call::{Call, Definition};
use crate::client::{Api, Query};
use crate::converge::Task;
use crate::json::text;
use crate::manifest::Manifest;
use crate::wait;

const PRECONDITIONS: &[Arg] = &[Arg::str("resourceVersion"), Arg::str("uid")];

const DELETE_OPTIONS: &[Arg] = &[
    Arg::str("propagationPolicy").choices(&["Foreground", "Background", "Orphan"]),
    Arg::int("gracePeriodSeconds"),
    Arg::dict("preconditions").options(PRECONDITIONS),
];

const SERVER_SIDE_APPLY: &[Arg] =
    &[Arg::str("field_manager").required(), Arg::bool("force_conflicts").default("false")];

const VALIDATE: &[Arg] =
    &[Arg::bool("fail_on_error"), Arg::str("version"), Arg::bool("strict").default("true")];

const ARGS: &[Arg] = &[
    Arg::str("kind"),
    Arg::str("generate_name"),
    Arg::str("state").default("present").choices(&["present", "absent", "patched"]),
    Arg::raw("template"),
    Arg::bool("append_hash").default("false"),
    Arg::bool("apply").default("false"),
    Arg::dict("server_side_apply").options(SERVER_SIDE_APPLY),
    Arg::bool("force").default("false"),
    Arg::list("merge_type", Kind::Str).choices(&["merge", "strategic-merge"]),
    Arg::bool("continue_on_error").default("false"),
    Arg::bool("delete_all").aliases(&["all"]).default("false"),
    Arg::dict("delete_options").options(DELETE_OPTIONS),
    Arg::list("hidden_fields", Kind::Str),
    Arg::list("label_selectors", Kind::Str),
    Arg::dict("validate").options(VALIDATE),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s", "community.kubernetes.k8s"])
            .args(&[NAMING, definitions::ARGS, wait::ARGS, ARGS].concat())
            .mutually_exclusive(&["resource_definition", "src", "template"])
            .mutually_exclusive(&["merge_type", "apply"])
            .mutually_exclusive(&["name", "generate_name"])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let args = call.args;
    let mut manifests = definitions::read(call)?;
    if manifests.is_empty() && args.is_given("template") {
        return Ok(Plan::new());
    }
    let mut api = call.api()?;
    if manifests.is_empty() {
        api.warn("the manifest holds no objects".to_owned());
    }
    if args.is_given("server_side_apply") && !args.flag("apply") {
        api.warn("`server_side_apply` takes effect only with `apply: true`".to_owned());
    }
    api.validation = validation(call, &api)?;
    if args.flag("append_hash") {
        manifests.iter_mut().for_each(Manifest::append_hash);
    }
    let is_named =
        ["name", "resource_definition", "src", "template"].iter().any(|it| args.is_given(it));
    if args.flag("delete_all") && args.text("state") == "absent" && !is_named {
        manifests = all_of_kind(call, &api)?;
    }
    Task::plan(api, args, manifests)
}

/// The server does the validating, by its own schemas. It always refuses a value of a wrong type.
fn validation(call: Call<'_>, api: &Api<'_>) -> Result<Option<&'static str>, Failure> {
    let Some(options) = call.args.dict("validate") else { return Ok(None) };
    if let Some(asked) = options.get("version").and_then(Value::as_str) {
        let server = api.version()?;
        let server = text(&server["gitVersion"]);
        let [ours, theirs] =
            [asked, server].map(|it| it.trim_start_matches('v').split('.').take(2));
        if !ours.eq(theirs) {
            api.warn(format!(
                "`validate` uses the schemas of the server, {server}, not of {asked}"
            ));
        }
    }
    Ok(Some(
        match ["strict", "fail_on_error"].map(|it| options.get(it).is_some_and(Value::is_truthy)) {
            [true, true] => "Strict",
            [true, false] => "Warn",
            [false, _] => "Ignore",
        },
    ))
}

fn all_of_kind(call: Call<'_>, api: &Api<'_>) -> Result<Vec<Manifest>, Failure> {
    let resource = api.known_resource(call.args.text("api_version"), call.args.text("kind"))?;
    let namespace = call.given("namespace");
    if resource.namespaced && namespace.is_none() {
        api.warn(format!("no {} is deleted: `delete_all` needs a `namespace`", resource.kind));
        return Ok(Vec::new());
    }
    let query =
        Query { labels: &call.selector("label_selectors"), ..Query::all(&resource, namespace) };
    Ok(api.query(query)?.iter().map(Manifest::naming).collect())
}
