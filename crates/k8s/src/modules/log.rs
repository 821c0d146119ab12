//! `kubernetes.core.k8s_log`

use stead_module::{Arg, Failure, Kind, Plan};
use stead_template::{Value, dict};

use super::NAMING;
use crate::call::{Call, Definition};
use crate::client::{Address, Api, Query, Resource};
use crate::json::{items, meta, text};
use crate::selector;

const ARGS: &[Arg] = &[
    Arg::str("kind").default("Pod"),
    Arg::list("label_selectors", Kind::Str).default(""),
    Arg::str("container"),
    Arg::bool("all_containers"),
    Arg::str("since_seconds"),
    Arg::bool("previous").default("false"),
    Arg::int("tail_lines"),
];

const LOG_LIMIT: usize = 64 << 20;

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_log", "community.kubernetes.k8s_log"])
            .args(&[NAMING, ARGS].concat())
            .mutually_exclusive(&["container", "all_containers"])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, api) = (call.args, call.api()?);
    let (resource, namespace, name) = source(call, &api)?;
    let address = Address { resource: &resource, namespace: Some(&namespace), name: &name };
    let containers: Vec<String> = if args.flag("all_containers") {
        items(&api.existing(address)?["status"]["containerStatuses"])
            .map(|it| text(&it["name"]).into())
            .collect()
    } else {
        vec![args.text("container").to_owned()]
    };
    let tail = args.int("tail_lines").filter(|lines| *lines != 0).map(|it| it.to_string());
    let mut log = String::new();
    for container in &containers {
        let options = [
            ("container", container.as_str()),
            ("sinceSeconds", args.text("since_seconds")),
            ("previous", if args.flag("previous") { "true" } else { "" }),
            ("tailLines", tail.as_deref().unwrap_or_default()),
        ];
        log += &api
            .log(address, &options)
            .map_err(|it| it.during(format!("read the log of {address}")))?;
        // Each answer has a limit of its own, but the server names the containers.
        if log.len() > LOG_LIMIT {
            let problem = format!("the log of {address} is over {} MiB", LOG_LIMIT >> 20);
            return Err(Failure::new(problem).hint("ask for less, with `tail_lines`"));
        }
    }
    Ok(Plan::reporting(dict! { "log_lines" => log.split('\n').collect::<Value>(), "log" => log }))
}

/// The kind, namespace and name of what has the log: the object itself, or its first pod.
fn source(call: Call<'_>, api: &Api<'_>) -> Result<(Resource, String, String), Failure> {
    let resource = api.known_resource(call.args.text("api_version"), call.args.text("kind"))?;
    let (namespace, labels) = (call.given("namespace"), call.selector("label_selectors"));
    let labels = match (call.given("name"), labels.is_empty(), resource.has_part("log")) {
        (Some(_), false, _) => {
            return Err(Failure::new("give `name` or `label_selectors`, not both"));
        }
        (Some(name), true, true) => {
            let namespace = namespace.ok_or(Failure::new("`name` needs a `namespace`"))?;
            return Ok((resource, namespace.into(), name.into()));
        }
        (Some(name), true, false) => {
            let address = Address { resource: &resource, namespace, name };
            Some(selector::of_spec(&api.existing(address)?["spec"]["selector"]))
                .filter(|labels| !labels.is_empty())
                .ok_or_else(|| Failure::new(format!("{address} has no log and selects no pods")))?
        }
        (None, false, true) => labels,
        (None, ..) => {
            return Err(Failure::new(format!("give the `name` of the {}", resource.kind)));
        }
    };
    let pods = api.known_resource("v1", "Pod")?;
    let found = api.query(Query { labels: &labels, ..Query::all(&pods, namespace) })?;
    let pod =
        found.first().ok_or_else(|| Failure::new(format!("no pod has the labels `{labels}`")))?;
    Ok((pods, meta(pod, "namespace").into(), meta(pod, "name").into()))
}
