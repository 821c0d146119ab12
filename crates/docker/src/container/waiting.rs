//! Waiting for a container: until it is gone, healthy or at its end.

use std::time::{Duration, Instant};

use serde_json::Value as Json;
use stead_host::Script;
use stead_module::{Failure, Report};

use super::actions::{Job, name_of, post};
use crate::Result;
use crate::engine::text;
use crate::http::Request;

impl Job<'_> {
    /// Looks until `is_done`, for at most the seconds of the argument `limit`.
    fn poll(
        &self,
        container: &Json,
        limit: &str,
        is_done: impl Fn(&Json) -> bool,
    ) -> Result<Option<Json>> {
        let (started, seconds) =
            (Instant::now(), self.args.float(limit).filter(|seconds| *seconds > 0.0));
        loop {
            let now = self.inspect(container)?;
            if now.as_ref().is_none_or(&is_done) {
                return Ok(now);
            }
            if seconds.is_some_and(|seconds| started.elapsed().as_secs_f64() > seconds) {
                let message = format!(
                    "`{limit}` ran out while waiting for the container {}",
                    name_of(container)
                );
                return Err(Failure::new(message).with("container", now));
            }
            self.engine.remote.context.cancel().sleep(POLL)?;
        }
    }

    pub(super) fn await_removal(&self, container: &Json) -> Result<()> {
        self.poll(container, "removal_wait_timeout", |now| now["State"]["Status"] == "dead")
            .map(drop)
    }

    pub(super) fn await_health(&self, container: &Json) -> Result<Option<Json>> {
        let is_well = |now: &Json| {
            matches!(now["State"]["Health"]["Status"].as_str(), None | Some("healthy"))
        };
        match self.poll(container, "healthy_wait_timeout", |now| {
            is_well(now) || now["State"]["Status"] == "exited"
        })? {
            Some(now) if is_well(&now) => Ok(Some(now)),
            now => Err(Failure::new(format!(
                "the container {} ended before it was healthy",
                name_of(container)
            ))
            .with("container", now)),
        }
    }

    /// `detach: false`.
    pub(super) fn run_to_end(&self, container: &Json, report: &mut Report) -> Result<()> {
        let args = self.args;
        let logs =
            Request::new("GET", "/containers/{}/logs?stdout=1&stderr=1", text(&container["Id"]));
        let answers = self.engine.ask(&[
            post("/containers/{}/start", container),
            post("/containers/{}/wait", container).slow(),
            logs,
        ])?;
        answers[0].checked(&format!("start the container {}", name_of(container)))?;
        let status = answers[1].checked("learn how the container ended")?["StatusCode"]
            .as_i64()
            .unwrap_or_default();
        let output = match (answers[2].status, container["Config"]["Tty"] == true) {
            _ if args.flag("auto_remove") => {
                "Cannot retrieve result as auto_remove is enabled".into()
            }
            (200, true) => String::from_utf8_lossy(&answers[2].body).into_owned(),
            (200, false) => String::from_utf8_lossy(&unframed(&answers[2].body)).into_owned(),
            _ => format!(
                "Result logged using `{}` driver",
                text(&container["HostConfig"]["LogConfig"]["Type"])
            ),
        };
        if args.flag("output_logs") {
            let input = stead_host::Input::Bytes(output.as_bytes());
            self.engine.remote.run_with(
                "log the output",
                &Script::new("logger -t stead-docker_container"),
                input,
            )?;
        }
        if args.flag("cleanup") {
            self.delete(
                container,
                !args.flag("keep_volumes") && container["State"]["Status"] == "created",
            )?;
        }
        let mut now = self.inspect(container)?.unwrap_or_default();
        now["Output"] = output.as_str().into();
        report.set("container", now);
        report.set("status", status);
        report.changed = Some(true);
        if status == 0 { Ok(()) } else { Err(Failure::new(output)) }
    }
}

const POLL: Duration = Duration::from_millis(250);

/// Without a terminal, each piece of a log has eight bytes before it, which end in its length.
fn unframed(mut bytes: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    while let Some((&[_, _, _, _, a, b, c, d], rest)) = bytes.split_first_chunk() {
        let (piece, rest) =
            rest.split_at(rest.len().min(u32::from_be_bytes([a, b, c, d]) as usize));
        output.extend(piece);
        bytes = rest;
    }
    output
}
