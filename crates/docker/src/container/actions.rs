//! The requests that change a container.

use serde_json::{Value as Json, json};
use stead_module::{Args, Failure, Report};

use super::drift::{Comparisons, Drift};
use super::seen::{Seen, image_name};
use super::wanted::Wanted;
use crate::Result;
use crate::compare::{Differences, items};
use crate::engine::{Engine, Object, text};
use crate::http::Request;
use crate::image::pull;

pub(super) struct Job<'a> {
    pub(super) engine: Engine<'a>,
    pub(super) args: &'a Args,
    pub(super) comparisons: Comparisons,
    /// Whether the old container takes its anonymous volumes with it.
    pub(super) drops_volumes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Run {
    Start,
    Restart,
    Stop,
    Pause,
    Unpause,
}

impl Run {
    pub(super) fn needed(args: &Args, wanted: &Wanted, container: &Json) -> Vec<Self> {
        let (is_running, is_paused) =
            (container["State"]["Running"] == true, container["State"]["Paused"] == true);
        match args.text("state") {
            "stopped" if is_running => vec![Self::Stop],
            "started" | "healthy" => {
                let start = if is_running {
                    args.flag("restart").then_some(Self::Restart)
                } else {
                    Some(Self::Start)
                };
                let pause =
                    wanted.paused.filter(|paused| *paused != (is_paused && start.is_none()));
                start
                    .into_iter()
                    .chain(pause.map(|paused| if paused { Self::Pause } else { Self::Unpause }))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn note(self, differences: &mut Differences) {
        let (name, after) = match self {
            Self::Start | Self::Stop => ("running", self == Self::Start),
            Self::Pause | Self::Unpause => ("paused", self == Self::Pause),
            Self::Restart => ("restarted", true),
        };
        differences.add(name, !after, after);
    }
}

/// Docker names these with 64 digits.
pub(super) fn anonymous_volumes(container: &Json) -> Vec<String> {
    let is_anonymous =
        |mount: &&Json| text(&mount["Name"]).len() == 64 && mount["Type"] == "volume";
    let describe = |mount: &Json| {
        format!(
            "the volume at {} of the container {}",
            text(&mount["Destination"]),
            name_of(container)
        )
    };
    items(&container["Mounts"]).iter().filter(is_anonymous).map(describe).collect()
}

pub(super) fn name_of(container: &Json) -> &str {
    text(&container["Name"]).trim_start_matches('/')
}

pub(super) fn post(path: &'static str, container: &Json) -> Request {
    Request::new("POST", path, text(&container["Id"]))
}

impl Job<'_> {
    fn call(&self, verb: &str, request: Request) -> Result<Json> {
        self.engine.call(&format!("{verb} the container {}", self.args.text("name")), request)
    }

    pub(super) fn inspect(&self, container: &Json) -> Result<Option<Json>> {
        self.engine.inspect(Object::Container, text(&container["Id"]))
    }

    /// Says whether anything changed. A pull may show that more is to be done than was foreseen.
    pub(super) fn converge(
        &self,
        mut seen: Seen,
        wanted: &Wanted,
        pulls: bool,
        report: &mut Report,
    ) -> Result<bool> {
        let args = self.args;
        if args.is_given("env_file") && seen.env_file.is_none() {
            return Err(args
                .error("env_file", format!("{} does not exist", args.text("env_file")))
                .into());
        }
        if let Some((name, _)) =
            wanted.networks.iter().find(|(name, _)| !seen.networks.contains_key(name))
        {
            return Err(args.error("networks", format!("there is no network {name}")).into());
        }
        let mut changed = self.fetch_image(&mut seen, pulls)?;
        if let Some(leaving) =
            seen.container.take_if(|container| container["State"]["Status"] == "removing")
        {
            self.await_removal(&leaving)?;
        }
        let drift = seen
            .container
            .as_ref()
            .map(|container| Drift::of(args, &self.comparisons, wanted, &seen, container));
        let (container, drift) = match (seen.container.take(), drift.transpose()?) {
            (Some(container), Some(drift)) if !drift.needs_new && !args.flag("recreate") => {
                (container, drift)
            }
            (old, _) => {
                let container = self.replace(old.as_ref(), wanted, seen.version, report)?;
                let drift = Drift::of_new(args, &self.comparisons, wanted, &container);
                changed = true;
                (container, drift)
            }
        };
        let run = Run::needed(args, wanted, &container);
        changed |= !drift.differences.is_empty() || !run.is_empty();
        self.adjust(&container, drift, report)?;
        for step in run {
            match step {
                Run::Start if args.bool("detach") == Some(false) => {
                    return self.run_to_end(&container, report).map(|()| true);
                }
                Run::Start => drop(self.call("start", post("/containers/{}/start", &container))?),
                Run::Restart => drop(
                    self.call(
                        "restart",
                        post("/containers/{}/restart", &container)
                            .query("t", args.int("stop_timeout"))
                            .slow(),
                    )?,
                ),
                Run::Pause => drop(self.call("pause", post("/containers/{}/pause", &container))?),
                Run::Unpause => {
                    drop(self.call("unpause", post("/containers/{}/unpause", &container))?);
                }
                Run::Stop => self.stop(&container)?,
            }
        }
        let now = match args.text("state") {
            "healthy" => self.await_health(&container)?,
            _ if changed => self.inspect(&container)?,
            _ => Some(container),
        };
        report.fields.remove("container");
        report.fields.extend(now.map(|container| ("container", container)));
        Ok(changed)
    }

    /// Says whether another image has the name now.
    fn fetch_image(&self, seen: &mut Seen, always: bool) -> Result<bool> {
        let Some(name) = image_name(self.args) else { return Ok(false) };
        let is_id = name.starts_with("sha256:");
        if seen.image.is_some() && (!always || is_id) {
            return Ok(false);
        }
        if is_id || self.args.text("pull") == "never" {
            return Err(self.args.error("image", format!("the host has no image {name}")).into());
        }
        let new = pull(self.engine, &name, self.args.str("platform"))?;
        let id = new["Id"].clone();
        Ok(seen.image.replace(new).is_none_or(|old| old["Id"] != id))
    }

    fn replace(
        &self,
        old: Option<&Json>,
        wanted: &Wanted,
        version: u32,
        report: &mut Report,
    ) -> Result<Json> {
        let args = self.args;
        let image = args.str("image").or_else(|| old.map(|old| text(&old["Image"])));
        let image = image.ok_or_else(|| {
            Failure::new(format!("making the container {} needs `image`", args.text("name")))
        })?;
        let create =
            Request::new("POST", "/containers/create", "").query("platform", args.str("platform"));
        let create = create.body(&wanted.body(args, image, version)).slow();
        if let Some(old) = old {
            // The old one goes only once the daemon has accepted the new settings.
            let trial = self.call("replace", create.clone())?;
            self.delete(&trial, true)?;
            if !args.flag("keep_volumes")
                && !self.drops_volumes
                && !anonymous_volumes(old).is_empty()
            {
                report.warn("the old container's volumes are kept: its replacement was not foreseen, so nobody was asked");
            }
            self.remove(old)?;
        }
        let made = self.call("create", create.query("name", args.str("name")))?;
        warn(&made, report);
        self.inspect(&made)?.ok_or_else(|| Failure::new("the new container is gone"))
    }

    fn adjust(&self, container: &Json, drift: Drift, report: &mut Report) -> Result<()> {
        if !drift.updates.is_empty() {
            warn(
                &self.call(
                    "update",
                    post("/containers/{}/update", container).body(&drift.updates.into()),
                )?,
                report,
            );
        }
        for network in drift.leaves {
            let request = Request::new("POST", "/networks/{}/disconnect", &network);
            self.call("disconnect", request.body(&json!({"Container": container["Id"]})))?;
        }
        for (network, endpoint) in drift.joins {
            let request = Request::new("POST", "/networks/{}/connect", &network);
            self.call(
                "connect",
                request.body(&json!({"Container": container["Id"], "EndpointConfig": endpoint})),
            )?;
        }
        Ok(())
    }

    fn stop(&self, container: &Json) -> Result<()> {
        if container["State"]["Paused"] == true {
            self.call("unpause", post("/containers/{}/unpause", container))?;
        }
        let request = if self.args.flag("force_kill") {
            post("/containers/{}/kill", container).query("signal", self.args.str("kill_signal"))
        } else {
            post("/containers/{}/stop", container)
                .query("t", self.args.int("stop_timeout").filter(|time| *time != 0))
        };
        self.call("stop", request.slow()).map(drop)
    }

    pub(super) fn remove(&self, container: &Json) -> Result<()> {
        if container["State"]["Running"] == true {
            self.stop(container)?;
        }
        self.delete(container, self.drops_volumes)
    }

    /// One with `auto_remove` is on its way already.
    pub(super) fn delete(&self, container: &Json, with_volumes: bool) -> Result<()> {
        let request = Request::new("DELETE", "/containers/{}", text(&container["Id"]))
            .query("v", Some(with_volumes));
        let answer = self.engine.send(request.slow())?;
        match answer.status {
            404 => Ok(()),
            409 if text(&answer.json()["message"]).contains("already in progress") => {
                self.await_removal(container)
            }
            _ => answer
                .checked(&format!("remove the container {}", self.args.text("name")))
                .map(drop),
        }
    }
}

fn warn(answer: &Json, report: &mut Report) {
    for warning in items(&answer["Warnings"]) {
        report.warn(format!("Docker: {}", text(warning)));
    }
}
