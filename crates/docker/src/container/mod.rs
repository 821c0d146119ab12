//! `docker_container`: `seen` looks, `wanted` reads the task, `drift` compares, `actions` acts.

mod actions;
mod convert;
mod drift;
mod fields;
mod seen;
mod waiting;
mod wanted;

use stead_builtins::program::settle;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};

use self::actions::{Job, Run, anonymous_volumes};
use self::drift::{Comparisons, Drift};
use self::fields::FIELDS;
use self::seen::Seen;
use self::wanted::Wanted;
use crate::Result;
use crate::compare::Differences;
use crate::engine::{Engine, Object, spec, subject};

const NETWORK: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("ipv4_address"),
    Arg::str("ipv6_address"),
    Arg::list("aliases", Kind::Str),
    Arg::list("links", Kind::Str),
    Arg::str("mac_address"),
    Arg::dict("driver_opts"),
    Arg::int("gw_priority"),
];

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("state")
        .default("started")
        .choices(&["absent", "present", "healthy", "started", "stopped"]),
    Arg::str("image"),
    Arg::str("platform"),
    Arg::path("env_file"),
    Arg::list("networks", Kind::Dict).options(NETWORK),
    Arg::bool("networks_cli_compatible").default("true"),
    Arg::str("default_host_ip"),
    Arg::dict("comparisons"),
    Arg::str("command_handling").default("correct").choices(&["compatibility", "correct"]),
    Arg::str("container_default_behavior")
        .default("no_defaults")
        .choices(&["compatibility", "no_defaults"]),
    Arg::str("image_comparison")
        .default("desired-image")
        .choices(&["desired-image", "current-image"]),
    Arg::str("image_label_mismatch").default("ignore").choices(&["ignore", "fail"]),
    Arg::str("image_name_mismatch").default("recreate").choices(&["ignore", "recreate"]),
    Arg::str("pull").default("missing").choices(&["never", "missing", "always", "true", "false"]),
    Arg::str("pull_check_mode_behavior")
        .default("image_not_present")
        .choices(&["image_not_present", "always"]),
    Arg::bool("recreate").default("false"),
    Arg::bool("restart").default("false"),
    Arg::bool("paused"),
    Arg::bool("cleanup").default("false"),
    Arg::bool("output_logs").default("false"),
    Arg::bool("keep_volumes").default("true"),
    Arg::bool("force_kill").aliases(&["forcekill"]).default("false"),
    Arg::str("kill_signal"),
    Arg::float("removal_wait_timeout"),
    Arg::float("healthy_wait_timeout").default("300"),
];

pub(crate) struct Container;

impl Module for Container {
    fn spec(&self) -> Spec {
        let own = FIELDS.iter().filter(|field| field.place.1 != "Binds").map(|field| field.arg);
        spec("community.docker.docker_container", ARGS).args(&own.collect::<Vec<_>>()).required_if(
            "state",
            "present",
            &["image"],
        )
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, name) = (Engine::of(args, context)?, subject(args, "name")?);
        let mut job = Job {
            engine,
            args,
            comparisons: Comparisons::new(args, &self.spec())?,
            drops_volumes: false,
        };
        let (mut plan, mut differences) = (Plan::new(), Differences::default());
        if args.text("state") == "absent" {
            if let Some(container) = engine.inspect(Object::Container, name)? {
                differences.add("exists", true, false);
                let effect = job.removal(&container);
                plan.step(differences.change(format!("container {name}"), effect), move |_| {
                    job.remove(&container)
                });
            }
            return Ok(plan);
        }

        let seen = Seen::look(engine, args)?;
        let wanted = Wanted::new(args, &seen)?;
        plan.report
            .fields
            .extend(seen.container.as_ref().map(|container| ("container", container)));
        let always_pulls = matches!(args.text("pull"), "always" | "true") && args.is_given("image");
        let is_missing = seen.image.is_none() && args.is_given("image");
        let effect = match &seen.container {
            None => {
                differences.add("exists", false, true);
                Some(Effect::Create)
            }
            Some(container) => {
                let drift = Drift::of(args, &job.comparisons, &wanted, &seen, container)?;
                let run = Run::needed(args, &wanted, container);
                differences = drift.differences;
                for step in &run {
                    step.note(&mut differences);
                }
                let pulls =
                    is_missing || always_pulls && args.text("pull_check_mode_behavior") == "always";
                if drift.needs_new || args.flag("recreate") {
                    Some(job.removal(container))
                } else if run.iter().any(|step| *step != Run::Start) || !drift.leaves.is_empty() {
                    Some(Effect::Disrupt)
                } else {
                    (pulls || !differences.is_empty()).then_some(Effect::Update)
                }
            }
        };
        let change: Option<Change> =
            effect.map(|effect| differences.change(format!("container {name}"), effect));
        let is_incomplete = args.is_given("env_file") && seen.env_file.is_none();
        if change.is_some() || always_pulls || is_incomplete || args.text("state") == "healthy" {
            settle(&mut plan, change, move |report| {
                job.converge(seen, &wanted, always_pulls, report)
            });
        }
        Ok(plan)
    }
}

impl Job<'_> {
    /// The effect of removing `container`. Its volumes go only if this has been asked for.
    fn removal(&mut self, container: &serde_json::Value) -> Effect {
        let lost = anonymous_volumes(container);
        self.drops_volumes = !self.args.flag("keep_volumes");
        if self.drops_volumes && !lost.is_empty() {
            Effect::Destroy { lost }
        } else {
            Effect::Disrupt
        }
    }
}
