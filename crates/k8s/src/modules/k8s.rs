//! `kubernetes.core.k8s`

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Report, Spec};
use stead_template::{Dict, Value, dict};

use super::{definitions, publish, unquoted, warning};
use crate::access::Machine;
use crate::client::Api;
use crate::converge::{Method, Object, State};
use crate::wait::{Goal, Wait};

const ARGS: &[Arg] = &[
    Arg::str("kind"),
    Arg::str("state").default("present").choices(&["present", "absent", "patched"]),
    Arg::raw("resource_definition").aliases(&["definition", "inline"]),
    Arg::path("src"),
    Arg::raw("template"),
    Arg::bool("append_hash").default("false").unsupported(),
    Arg::bool("apply").default("false").unsupported(),
    Arg::bool("continue_on_error").default("false").unsupported(),
    Arg::bool("delete_all").aliases(&["all"]).default("false").unsupported(),
    Arg::bool("force").default("false").unsupported(),
];

const UNSUPPORTED: &[&str] = &[
    "delete_options",
    "generate_name",
    "hidden_fields",
    "label_selectors",
    "merge_type",
    "server_side_apply",
    "validate",
];

pub(crate) struct K8s;

impl Module for K8s {
    fn spec(&self) -> Spec {
        super::spec("kubernetes.core.k8s")
            .also_named(&["community.kubernetes.k8s"])
            .args(ARGS)
            .unsupported(UNSUPPORTED)
            .mutually_exclusive(&["resource_definition", "src", "template"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        plan(args, context).map_err(unquoted)
    }
}

fn plan<'a>(args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
    let machine = Machine::of(context)?;
    let manifests = definitions::read(args, machine)?;
    if manifests.is_empty() && args.is_given("template") {
        return Ok(Plan::new());
    }
    let state = match args.text("state") {
        "absent" => State::Absent,
        "patched" => State::Patched,
        _ => State::Present,
    };
    let api = Api::new(args, machine)?;
    if manifests.is_empty() {
        api.warn("the manifest holds no objects".to_owned());
    }
    let task = Rc::new(Task { api, wait: Wait::new(args), objects: RefCell::default() });
    let mut plan = Plan::new();
    for (index, manifest) in manifests.into_iter().enumerate() {
        let mut objects = task.objects.borrow_mut();
        let (object, change) = Object::predict(&task.api, manifest, state, &objects)?;
        objects.push(object);
        if let Some(change) = change {
            let task = Rc::clone(&task);
            plan.step(change, move |report| task.apply(index, report).map_err(unquoted));
        }
    }
    task.report(&mut plan.report);
    for object in task.objects.borrow().iter() {
        if let Some(doubt) = &object.doubt {
            let text = format!("{} could not be checked: {doubt}", object.manifest);
            plan.report.warnings.push(warning(text));
        }
    }
    plan.afterwards(move |report| {
        let waited = if args.flag("wait") { task.wait() } else { Ok(()) };
        task.report(report);
        report.changed = Some(task.objects.borrow().iter().any(|object| object.changed));
        waited.map_err(unquoted)
    });
    Ok(plan)
}

struct Task<'a> {
    api: Api<'a>,
    wait: Wait,
    objects: RefCell<Vec<Object>>,
}

impl Task<'_> {
    fn apply(&self, index: usize, report: &mut Report) -> Result<(), Failure> {
        // If the task ends here, its result must not be the prediction.
        *report = Report::default();
        self.objects.borrow_mut()[index].apply(&self.api, self.wait.limit)
    }

    fn wait(&self) -> Result<(), Failure> {
        let mut objects = self.objects.borrow_mut();
        let condition = self.wait.condition.as_ref();
        // In a file of many kinds, a condition is meant for those that can have it.
        let picks =
            condition.is_some_and(|it| objects.iter().any(|object| it.suits(&object.result)));
        for object in objects.iter_mut().filter(|object| object.method.is_some()) {
            let deleted = object.method == Some(Method::Delete);
            let known = if deleted { &object.found } else { &object.result };
            object.duration = Some(0);
            let Some(resource) = object.resource.as_ref().filter(|_| !known.is_null()) else {
                continue;
            };
            let goal = match condition {
                _ if deleted => Goal::Gone,
                Some(condition) if !picks || condition.suits(known) => Goal::Has(condition),
                _ => Goal::Ready,
            };
            let waited = self.wait.until(&self.api, goal, resource, known)?;
            object.duration = Some(waited.seconds);
            if !deleted {
                object.result = waited.object;
            }
            if let Some(timeout) = waited.timeout {
                return Err(object.manifest.locate(timeout).into());
            }
        }
        Ok(())
    }

    /// One object's result stands alone; several are listed under `result.results`.
    fn report(&self, report: &mut Report) {
        let objects = self.objects.borrow();
        publish(report, |view| match objects.as_slice() {
            [only] => fields(only, view),
            all => {
                let each = |object: &Object| fields(object, view).with("changed", object.changed);
                dict! { "result" => dict! { "results" => all.iter().map(each).collect::<Value>() } }
            }
        });
        report.warnings = self.api.warnings().into_iter().map(warning).collect();
    }
}

fn fields(object: &Object, view: fn(&Json) -> Json) -> Dict {
    let result = if object.result.is_null() { json!({}) } else { view(&object.result) };
    let mut fields = dict! { "result" => result };
    fields.extend(object.method.map(|method| ("method", method.name())));
    fields.extend(object.duration.map(|seconds| ("duration", seconds)));
    fields
}
