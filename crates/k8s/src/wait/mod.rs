//! Waiting for an object to be ready or gone.

mod events;
mod observe;
mod pace;
mod ready;

use std::time::Duration;

use serde_json::Value as Json;
use stead_core::Diagnostic;
use stead_module::{Arg, Args, Failure};
use stead_template::Value;

use crate::client::{Address, Api, Query, Resource};
pub(crate) use observe::observe;
pub(crate) use pace::Pace;
use ready::Condition;

const CONDITION: &[Arg] = &[
    Arg::str("type"),
    Arg::str("status").default("True").choices(&["True", "False", "Unknown"]),
    Arg::str("reason"),
];

pub(crate) const ARGS: &[Arg] = &[
    Arg::bool("wait").default("false"),
    Arg::int("wait_sleep").default("5"),
    Arg::int("wait_timeout").default("120"),
    Arg::dict("wait_condition").options(CONDITION),
];

#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Gone,
    Ready,
    Has(&'a Condition),
}

/// A task's `wait_` arguments.
pub(crate) struct Wait {
    /// For each object.
    pub(crate) limit: Duration,
    pub(crate) condition: Option<Condition>,
}

pub(crate) struct Waited {
    /// As last seen. Null if it was not there.
    pub(crate) object: Json,
    pub(crate) seconds: u64,
    pub(crate) timeout: Option<Diagnostic>,
}

impl Wait {
    pub(crate) fn new(args: &Args) -> Self {
        let seconds = args.int("wait_timeout").and_then(|seconds| seconds.try_into().ok());
        let field = |name| {
            let value = args.dict("wait_condition")?.get(name);
            value.and_then(Value::as_str).filter(|text| !text.is_empty()).map(str::to_owned)
        };
        let condition = field("type").zip(field("status"));
        Self {
            limit: Duration::from_secs(seconds.unwrap_or_default()),
            condition: condition.map(|(name, status)| Condition {
                name,
                status,
                reason: field("reason"),
            }),
        }
    }

    /// The goal of a task that is about one kind.
    pub(crate) fn goal(&self) -> Goal<'_> {
        self.condition.as_ref().map_or(Goal::Ready, Goal::Has)
    }

    /// `known` is the object as this task last saw it.
    pub(crate) fn until(
        &self,
        api: &Api<'_>,
        goal: Goal<'_>,
        resource: &Resource,
        known: &Json,
    ) -> Result<Waited, Failure> {
        if goal.is_met(known, known) {
            return Ok(Waited { object: known.clone(), seconds: 0, timeout: None });
        }
        let address = Address::of(resource, known);
        let query = Query { name: Some(address.name), ..Query::all(resource, address.namespace) };
        let aim = format!("{address} to {}", goal.describe());
        let is_met = |seen: &[Json]| goal.is_met(seen.first().unwrap_or(&Json::Null), known);
        let progress = |seen: &[Json]| match seen.first().and_then(ready::progress) {
            Some(state) => format!("{aim} ({state})"),
            None => aim.clone(),
        };
        let mut seen = observe(api, query, self.limit, &is_met, &progress)?;
        let (object, seconds) = (seen.objects.pop().unwrap_or_default(), seen.seconds);
        let timeout = (!seen.is_met).then(|| {
            let mut lines = vec![match &object {
                Json::Null => "It does not exist.".to_owned(),
                object => ready::summary(object),
            }];
            lines.extend(events::recent(api, known));
            // It starts with the collection's words, which playbooks look for.
            Diagnostic::error(format!("Timed out waiting on resource: {seconds} s for {aim}"))
                .detail(lines.join("\n"))
        });
        Ok(Waited { object, seconds, timeout })
    }
}

impl Goal<'_> {
    fn is_met(self, object: &Json, known: &Json) -> bool {
        match self {
            // A controller may at once make another of the same name.
            Self::Gone => object.is_null() || object["metadata"]["uid"] != known["metadata"]["uid"],
            Self::Ready => !object.is_null() && ready::is_ready(object),
            Self::Has(condition) => condition.holds(object),
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Gone => "be gone".to_owned(),
            Self::Ready => "be ready".to_owned(),
            Self::Has(Condition { name, status, .. }) => format!("have {name}={status}"),
        }
    }
}
