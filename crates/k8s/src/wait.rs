//! Asking again until something holds or time is up.

use std::time::{Duration, Instant};

use serde_json::Value as Json;
use stead_core::Diagnostic;
use stead_module::{Arg, Args, Context, Failure};
use stead_template::Value;

use crate::client::{Address, Api, Error, Resource};
use crate::manifest::describe;
use crate::ready::{self, Condition};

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

const FIRST_PAUSE: Duration = Duration::from_millis(20);
/// Below any `wait_sleep` but 0, so that readiness is noticed within a second.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

/// The pauses between tries, within a time limit.
pub(crate) struct Pace<'a> {
    context: &'a dyn Context,
    started: Instant,
    limit: Duration,
    pause: Duration,
    announced: bool,
}

impl<'a> Pace<'a> {
    pub(crate) fn new(context: &'a dyn Context, limit: Duration) -> Self {
        Self { context, started: Instant::now(), limit, pause: FIRST_PAUSE, announced: false }
    }

    /// Pauses before the next try. False if time is up.
    pub(crate) fn again(&mut self, waiting_for: impl Fn() -> String) -> Result<bool, Failure> {
        let elapsed = self.started.elapsed();
        let Some(left) = self.limit.checked_sub(elapsed) else { return Ok(false) };
        if elapsed >= ANNOUNCE_AFTER && !std::mem::replace(&mut self.announced, true) {
            self.context.progress(&format!("waiting for {}", waiting_for()));
        }
        self.context.cancel().sleep(self.pause.min(left))?;
        self.pause = LONGEST_PAUSE.min(self.pause * 3 / 2);
        Ok(true)
    }
}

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

    pub(crate) fn until(
        &self,
        api: &Api<'_>,
        goal: Goal<'_>,
        resource: &Resource,
        known: &Json,
    ) -> Result<Waited, Failure> {
        let mut pace = Pace::new(api.context, self.limit);
        let aim = || format!("{} to {}", describe(known), goal.describe());
        loop {
            let seen = api.get(Address::of(resource, known)).map(Option::unwrap_or_default);
            let seconds = pace.started.elapsed().as_secs();
            match seen {
                Ok(object) if goal.is_met(&object, known) => {
                    return Ok(Waited { object, seconds, timeout: None });
                }
                Err(Error::Refused(refusal)) if refusal.code < 500 => {
                    return Err(Error::Refused(refusal).into());
                }
                // A server that restarts, as k3s does, is waited for as well.
                _ if pace.again(aim)? => {}
                seen => {
                    let object = seen?;
                    let status = match &object {
                        Json::Null => "It does not exist.".to_owned(),
                        object => ready::summary(object),
                    };
                    // It starts with the collection's words, which playbooks look for.
                    let text = format!("Timed out waiting on resource: {seconds} s for {}", aim());
                    let timeout = Diagnostic::error(text).detail(status);
                    return Ok(Waited { object, seconds, timeout: Some(timeout) });
                }
            }
        }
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
