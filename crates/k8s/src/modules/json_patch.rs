//! `kubernetes.core.k8s_json_patch`

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value as Json;
use stead_module::{Arg, Failure, Kind, Plan, Report};
use stead_template::{Value, dict};

use super::{API_VERSION, edit};
use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Error, Patch, Resource, Run};
use crate::converge::RACES;
use crate::hidden::Hidden;
use crate::report;
use crate::wait::{self, Pace, Wait};

const ARGS: &[Arg] = &[
    API_VERSION,
    Arg::str("kind").required(),
    Arg::str("name").required(),
    Arg::str("namespace"),
    Arg::list("patch", Kind::Dict).required(),
    Arg::list("hidden_fields", Kind::Str).default(""),
];

pub(super) const MODULE: Definition = Definition {
    spec: || super::spec(&["kubernetes.core.k8s_json_patch"]).args(&[ARGS, wait::ARGS].concat()),
    plan,
};

struct Task<'a> {
    call: Call<'a>,
    api: Api<'a>,
    resource: Resource,
    wait: Wait,
    result: RefCell<Json>,
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let (args, api) = (call.args, call.api()?);
    let resource = api.known_resource(args.text("api_version"), args.text("kind"))?;
    let task =
        Rc::new(Task { call, api, resource, wait: Wait::new(args), result: RefCell::default() });
    let (mut plan, mut before) = (Plan::new(), Json::Null);
    for _ in 0..RACES {
        before = task.api.existing(task.address())?;
        task.patch(Run::Dry, &mut plan.report)?;
        if task.result.borrow()["metadata"]["resourceVersion"]
            == before["metadata"]["resourceVersion"]
        {
            break;
        }
    }
    if let Some(change) = edit::change(&task.api, args, &before, &task.result.borrow()) {
        let task = Rc::clone(&task);
        step(&mut plan, change, move |report| task.patch(Run::Real, report));
    }
    if args.flag("wait") {
        plan.afterwards(move |report| task.wait(report).map_err(report::unquoted));
    }
    Ok(plan)
}

impl Task<'_> {
    fn address(&self) -> Address<'_> {
        let (namespace, name) = (self.call.given("namespace"), self.call.args.text("name"));
        Address { resource: &self.resource, namespace, name }
    }

    fn patch(&self, run: Run, report: &mut Report) -> Result<(), Failure> {
        *report = Report::default();
        let (address, patch) =
            (self.address(), self.call.args.list("patch").iter().map(Value::to_json).collect());
        let mut pace = Pace::new(self.api.context, self.wait.limit);
        let result = loop {
            match self.api.patch(address, Patch::Json, &patch, run) {
                Err(Error::Refused(refusal))
                    if refusal.is_passing()
                        && pace.again(|| {
                            format!("the server to take {address}: {}", refusal.message)
                        })? => {}
                result => break result,
            }
        };
        self.result.replace(result.map_err(|error| {
            let code = error.code();
            error.during(format!("patch {address}")).with("status", code).with("error", code)
        })?);
        self.report(report);
        Ok(())
    }

    fn wait(&self, report: &mut Report) -> Result<(), Failure> {
        let waited =
            self.wait.until(&self.api, self.wait.goal(), &self.resource, &self.result.take())?;
        self.result.replace(waited.object);
        self.report(report);
        report.set("duration", waited.seconds);
        waited.timeout.map_or(Ok(()), |timeout| Err(timeout.into()))
    }

    fn report(&self, report: &mut Report) {
        let hidden = Hidden::new(self.call.args);
        report::publish(
            report,
            |view| dict! { "result" => hidden.without(&view(&self.result.borrow())) },
        );
        report.warnings = report::warnings(&self.api);
    }
}
