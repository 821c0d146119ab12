//! Faults and the request log for other processes, outside `/api2`.

use std::sync::Arc;

use http::request::Parts;
use serde_json::{Map, Value, json};

use super::decode;
use super::exchange::Answer;
use crate::api::{Failure, Result};
use crate::cx::{Cx, Shared};
use crate::options::Version;
use crate::requests::RequestLog;
use crate::sandbox::Sandbox;

pub(super) const PREFIX: &str = "/sandbox/";

pub(super) fn handle(shared: &Arc<Shared>, head: &Parts, path: &str, body: &[u8]) -> Answer {
    match run(shared, head, path, body) {
        Ok(data) => Answer::success(data, Map::new()),
        Err(failure) => Answer::failure(&failure, Version::Pve9),
    }
}

fn run(shared: &Arc<Shared>, head: &Parts, path: &str, body: &[u8]) -> Result<Value> {
    // Not looked up in the model, so that nothing done through the API can lock a test out.
    if decode::credentials(head).token
        != Some(format!("{}={}", Sandbox::TOKEN_ID, Sandbox::TOKEN_SECRET))
    {
        return Err(Failure::with_status(
            401,
            "the control path needs the sandbox's own API token",
        ));
    }
    let mut cx = Cx::enter(shared, &shared.options.node_names()[0]);
    match (head.method.as_str(), path) {
        ("GET", "faults") => return Ok(json!(cx.faults.0)),
        ("GET", "requests") => return Ok(json!(shared.requests().requests)),
        ("GET", "counts") => return Ok(json!(shared.requests().counts)),
        ("POST", "faults") => {
            let fault = serde_json::from_slice(body);
            cx.inject(
                fault
                    .map_err(|error| Failure::with_status(400, format!("not a fault: {error}")))?,
            );
        }
        ("DELETE", "faults") => cx.retain_faults(|_| false),
        ("DELETE", "requests") => *shared.requests() = RequestLog::default(),
        ("POST", "refresh-status") => cx.refresh_status(),
        ("POST", "settle") => cx.settle(),
        (method, _) => {
            return Err(Failure::with_status(501, format!("no control '{method} {PREFIX}{path}'")));
        }
    }
    Ok(Value::Null)
}
