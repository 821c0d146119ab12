//! `kubernetes.core.k8s_scale`

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use stead_module::{Arg, Failure, Kind, Plan, Report};
use stead_template::{Dict, Value, dict};

use super::{NAMING, definitions, edit};
use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Error, Patch, Query, Resource, Run};
use crate::json::{meta, put};
use crate::manifest::describe;
use crate::report;
use crate::wait::{Goal, Wait};

const ARGS: &[Arg] = &[
    Arg::str("kind"),
    Arg::int("replicas").required(),
    Arg::int("current_replicas"),
    Arg::str("resource_version"),
    Arg::list("label_selectors", Kind::Str).default(""),
    Arg::bool("continue_on_error").default("false"),
    Arg::bool("wait").default("true"),
    Arg::int("wait_timeout").default("20"),
    Arg::int("wait_sleep").default("5"),
];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_scale", "community.kubernetes.k8s_scale"])
            .args(&[NAMING, definitions::ARGS, ARGS].concat())
            .mutually_exclusive(&["resource_definition", "src"])
    },
    plan,
};

struct Task<'a> {
    call: Call<'a>,
    api: Api<'a>,
    resource: Resource,
    items: RefCell<Vec<Item>>,
    /// What `continue_on_error` let pass.
    errors: Vec<String>,
}

#[derive(Default)]
struct Item {
    /// `None` if it is not as the task expects, and so is left alone.
    object: Option<Json>,
    changed: bool,
    seconds: u64,
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (api, manifests) = (call.api()?, definitions::read(call)?);
    let manifest = manifests.first().ok_or(Failure::new("the manifest holds no objects"))?;
    let resource = api.known_resource(manifest.api_version(), manifest.kind())?;
    let (namespace, labels) = (manifest.namespace(), &call.selector("label_selectors"));
    let found = match manifest.name() {
        Some(name) => vec![api.existing(Address { resource: &resource, namespace, name })?],
        None => api.query(Query { labels, ..Query::all(&resource, namespace) })?,
    };
    let mut task = Task { call, api, resource, items: RefCell::default(), errors: Vec::new() };
    let mut changes = Vec::new();
    for before in &found {
        match task.predict(before) {
            Ok(object) => {
                let change =
                    object.as_ref().and_then(|it| edit::change(&task.api, call.args, before, it));
                let items = task.items.get_mut();
                items.push(Item { object, changed: change.is_some(), seconds: 0 });
                changes.extend(change.map(|change| (items.len() - 1, change)));
            }
            Err(failure) if found.len() > 1 && call.args.flag("continue_on_error") => {
                task.errors.push(failure.message());
            }
            Err(failure) => return Err(failure),
        }
    }
    let (task, mut plan) = (Rc::new(task), Plan::new());
    task.report(&mut plan.report);
    for (index, change) in changes {
        let task = Rc::clone(&task);
        step(&mut plan, change, move |report| {
            *report = Report::default();
            task.apply(&mut task.items.borrow_mut()[index])
        });
    }
    plan.afterwards(move |report| {
        let waited = task.wait();
        task.report(report);
        waited.map_err(report::unquoted)
    });
    Ok(plan)
}

impl Task<'_> {
    fn is_job(&self) -> bool {
        self.resource.kind == "Job"
    }

    fn replicas(&self) -> i64 {
        self.call.args.int("replicas").unwrap_or_default()
    }

    fn predict(&self, before: &Json) -> Result<Option<Json>, Failure> {
        let (args, name) = (self.call.args, describe(before));
        let field = if self.is_job() { "parallelism" } else { "replicas" };
        let count = before["spec"][field]
            .as_i64()
            .filter(|_| self.is_job() || self.resource.has_part("scale"));
        let count = count.ok_or_else(|| Failure::new(format!("{name} cannot be scaled")))?;
        let version = meta(before, "resourceVersion");
        let surprise = match (self.call.given("resource_version"), args.int("current_replicas")) {
            (Some(expected), _) if expected != version => {
                format!("version {version}, not {expected}")
            }
            (_, Some(expected)) if expected != count => format!("{count} replicas, not {expected}"),
            _ if count == self.replicas() => return Ok(Some(before.clone())),
            _ => {
                self.write(before, Run::Dry)?;
                let mut after = before.clone();
                put(&mut after, &["spec", field], self.replicas());
                return Ok(Some(after));
            }
        };
        self.api.warn(format!("{name} is not scaled: it has {surprise}"));
        Ok(None)
    }

    fn write(&self, object: &Json, run: Run) -> Result<(), Failure> {
        let address = Address::of(&self.resource, object);
        let written = if self.is_job() {
            let patch = json!({"spec": {"parallelism": self.replicas()}});
            self.api.patch(address, Patch::Merge, &patch, run).map(drop)
        } else {
            self.api.scale(address, self.replicas(), self.call.given("resource_version"), run)
        };
        written.map_err(|error: Error| error.during(format!("scale {address}")))
    }

    fn apply(&self, item: &mut Item) -> Result<(), Failure> {
        let Some(object) = &mut item.object else { return Ok(()) };
        self.write(object, Run::Real)?;
        *object = self.api.existing(Address::of(&self.resource, object))?;
        Ok(())
    }

    /// A Job is not awaited: it would be ready only when it has ended.
    fn wait(&self) -> Result<(), Failure> {
        let (wait, waits) =
            (Wait::new(self.call.args), self.call.args.flag("wait") && !self.is_job());
        for item in self.items.borrow_mut().iter_mut().filter(|item| waits && item.changed) {
            let Some(known) = &item.object else { continue };
            let waited = wait.until(&self.api, Goal::Ready, &self.resource, known)?;
            (item.object, item.seconds) = (Some(waited.object), waited.seconds);
            waited.timeout.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn report(&self, report: &mut Report) {
        let fields = |item: &Item| {
            let mut fields = dict! { "result" => item.object.clone().unwrap_or(json!({})) };
            let is_timed = self.call.args.flag("wait") && !(self.is_job() && item.changed);
            fields.extend(is_timed.then_some(("duration", item.seconds)));
            fields
        };
        let listed = |item: &Item| {
            let own = if item.object.is_some() { fields(item) } else { Dict::new() };
            own.with("changed", item.changed)
        };
        report.fields = match (self.items.borrow().as_slice(), self.errors.as_slice()) {
            ([], []) => fields(&Item::default()),
            ([only], []) => fields(only),
            (all, _) => dict! { "results" => all.iter().map(listed).collect::<Value>() },
        };
        let errors = self.errors.iter().map(|error| dict! { "error" => error, "failed" => true });
        report
            .fields
            .extend((!self.errors.is_empty()).then(|| ("errors", errors.collect::<Value>())));
        report.warnings = report::warnings(&self.api);
    }
}
