//! Tests of a registered result.

use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const TESTS: &[Builtin] = &[
    Builtin::shallow("failed failure", "", |call| ok(flag(call, "failed")? == Some(true))),
    Builtin::shallow("succeeded success successful", "", |call| {
        ok(flag(call, "failed")? != Some(true))
    }),
    Builtin::shallow("unreachable", "", |call| ok(flag(call, "unreachable")? == Some(true))),
    Builtin::shallow("reachable", "", |call| ok(flag(call, "unreachable")? != Some(true))),
    Builtin::shallow("skipped skip", "", |call| ok(flag(call, "skipped")? == Some(true))),
    Builtin::shallow("timedout", "", |call| ok(flag(call, "timedout")? == Some(true))),
    // A task that did not run in the background has started and finished.
    Builtin::shallow("started", "", |call| ok(flag(call, "started")? != Some(false))),
    Builtin::shallow("finished", "", |call| ok(flag(call, "finished")? != Some(false))),
    Builtin::shallow("changed change", "", |call| {
        let items = call.input.get("results").and_then(Value::as_list).into_iter().flatten();
        let any_item = || items.filter_map(|item| item.get("changed")).any(Value::is_truthy);
        ok(flag(call, "changed")?.unwrap_or_else(any_item))
    }),
];

fn flag(call: &Call<'_>, name: &str) -> Result<Option<bool>> {
    let result =
        call.input.as_dict().ok_or_else(|| Error::expected("a task's result", &call.input))?;
    Ok(result.get(name).map(Value::is_truthy))
}
