//! Compose projects. Compose's dry run is the probe, and its events say what changed.

mod events;
mod project;

use serde_json::Value as Json;
use stead_builtins::program::{Ran, settle};
use stead_builtins::remote::Sections;
use stead_builtins::words::Words;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Module, Plan, Report, Spec};
use stead_template::Value;

use self::events::Action;
use self::project::{LIST, Project, spec};
use crate::Result;
use crate::engine::text;

const ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(&["absent", "present", "stopped", "restarted"]),
    Arg::str("pull").default("policy").choices(&["always", "missing", "never", "policy"]),
    Arg::str("build").default("policy").choices(&["always", "never", "policy"]),
    Arg::str("recreate").default("auto").choices(&["always", "never", "auto"]),
    Arg::str("remove_images").choices(&["all", "local"]),
    Arg::bool("remove_volumes").default("false"),
    Arg::bool("remove_orphans").default("false"),
    Arg::bool("renew_anon_volumes").default("false"),
    Arg::bool("dependencies").default("true"),
    Arg::bool("ignore_build_events").default("true"),
    Arg::bool("assume_yes").default("false"),
    Arg::bool("wait").default("false"),
    Arg::int("wait_timeout"),
    Arg::int("timeout"),
    Arg::dict("scale"),
];

const PULL_ARGS: &[Arg] = &[
    Arg::str("policy").default("always").choices(&["always", "missing"]),
    Arg::bool("ignore_buildable").default("false"),
    Arg::bool("ignore_pull_failures").default("false"),
    Arg::bool("include_deps").default("false"),
];

pub(crate) struct Compose;
pub(crate) struct ComposePull;

fn with_services(script: Script, args: &Args, options: Vec<String>) -> Script {
    script.words(options).words(["--"]).words(args.strings("services"))
}

/// A dry run starts nothing, since it would wait for ever for a service that others depend on.
fn up(args: &Args, is_dry: bool) -> Vec<String> {
    let starts = !is_dry && args.text("state") == "present";
    let passed =
        [("remove_orphans", "--remove-orphans"), ("renew_anon_volumes", "--renew-anon-volumes")];
    let (pull, build, recreate) = (args.text("pull"), args.text("build"), args.text("recreate"));
    let waits = starts && args.flag("wait");
    let scales = args.dict("scale").into_iter().flatten();
    let words = Words::default()
        .options(args, &passed)
        .flag("--pull=always", !is_dry && pull == "always")
        .flag("--pull=missing", pull == "missing")
        .flag("--pull=never", pull == "never")
        .flag("--build", !is_dry && build == "always")
        .flag("--no-build", build == "never")
        .flag("--force-recreate", recreate == "always")
        .flag("--no-recreate", recreate == "never")
        .flag("--no-deps", !args.flag("dependencies"))
        .flag("--wait", waits)
        .flag("--no-start", !starts)
        .value("--wait-timeout", args.int("wait_timeout").filter(|_| waits))
        .with(scales.map(|(service, count)| format!("--scale={service}={count}")));
    words.0
}

/// Adds the command for the task's state.
fn command(script: Script, args: &Args, is_dry: bool) -> Script {
    let (script, mut options) = match args.text("state") {
        "absent" => {
            let passed = [("remove_orphans", "--remove-orphans"), ("remove_volumes", "--volumes")];
            let mut options = Words::default().options(args, &passed).0;
            options.extend(args.str("remove_images").map(|which| format!("--rmi={which}")));
            (script.then(r#"_try main _docker "$@" down"#), options)
        }
        "restarted" => {
            let options = (!args.flag("dependencies")).then(|| "--no-deps".to_owned());
            (script.then(r#"_try main _docker "$@" restart"#), options.into_iter().collect())
        }
        _ => {
            let script = script.then(if args.flag("assume_yes") { "" } else { "yes=" });
            (
                script.then(r#"_try main _docker "$@" up --detach --no-color --quiet-pull $yes"#),
                up(args, is_dry),
            )
        }
    };
    options.extend(timeout(args));
    options.extend(is_dry.then(|| "--dry-run".to_owned()));
    with_services(script, args, options)
}

fn timeout(args: &Args) -> Option<String> {
    args.int("timeout").map(|seconds| format!("--timeout={seconds}"))
}

impl Module for Compose {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_compose_v2", ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (project, state) = (Project::new(args, context)?, args.text("state"));
        let mut probe = command(project.script.clone(), args, true);
        if matches!(state, "present" | "stopped") {
            probe = with_services(
                probe.then(r#"_try services _docker "$@" config --services"#),
                args,
                Vec::new(),
            );
        }
        let found = project.ask(&probe.then(LIST))?;
        let mut plan = Plan::new();
        let containers = project.describe(&found, &mut plan.report)?;
        Ran::read(&found, "services").map(|ran| project.outcome(ran)).transpose()?;
        // Where the dry run fails and the real one would not, the real one decides.
        let dry = project.outcome(Ran::read(&found, "main").unwrap_or_default());
        let is_sure = dry.is_ok();
        let events = dry.unwrap_or_default();
        let switches = switches(args, &found, &containers);
        let stops = state == "stopped" && (!switches.is_empty() || !is_sure);
        let actions = [events.actions, switches].concat();
        plan.set("actions", actions.iter().map(Action::to_dict).collect::<Value>());

        let counts_builds = !args.flag("ignore_build_events");
        let change = (!is_sure || actions.iter().any(|action| action.is_change(counts_builds)))
            .then(|| {
                let lines = actions.iter().flat_map(|action| {
                    [&action.what[..], " ", &action.id, ": ", &action.status, "\n"]
                });
                Change::new(&project.name, effect(args, &actions, is_sure))
                    .with_diff("", lines.collect::<String>())
            });
        let is_open =
            args.flag("wait") || args.text("pull") == "always" || args.text("build") == "always";
        if change.is_none() && actions.is_empty() && !(is_open && state != "absent") {
            events.warnings.into_iter().for_each(|warning| plan.report.warn(warning));
            return Ok(plan);
        }
        settle(&mut plan, change, move |report| {
            let mut script = command(project.script.clone(), args, false);
            if stops {
                script = with_services(
                    script.then(r#"[ $? != 0 ] || _try stop _docker "$@" stop"#),
                    args,
                    timeout(args).into_iter().collect(),
                );
            }
            let found = project.ask(&script.then(LIST))?;
            let listed = project.describe(&found, report);
            let actions = conclude(&project, &found, report)?;
            listed.map(|_| actions.iter().any(|action| action.is_change(counts_builds)))
        });
        Ok(plan)
    }
}

/// The containers that exist, and have to be started or stopped.
fn switches(args: &Args, found: &Sections, containers: &[Json]) -> Vec<Action> {
    let (named, starts) = (args.strings("services"), args.text("state") == "present");
    let with_others = named.is_empty() || starts && args.flag("dependencies");
    let services = if with_others { found.text("services").lines().collect() } else { named };
    let is_wrong = |container: &&Json| {
        let is_up = matches!(text(&container["State"]), "running" | "restarting" | "paused");
        found.has("services")
            && is_up != starts
            && services.contains(&text(&container["Service"]))
            && container["Labels"]["com.docker.compose.oneoff"] != "True"
    };
    let status = if starts { "Starting" } else { "Stopping" };
    containers
        .iter()
        .filter(is_wrong)
        .map(|container| Action::new("container", text(&container["Name"]), status))
        .collect()
}

fn effect(args: &Args, actions: &[Action], is_sure: bool) -> Effect {
    let drops_volumes = args.flag("remove_volumes") && args.text("state") == "absent";
    let removed = actions.iter().filter(|action| action.status == "Removing");
    let mut lost: Vec<String> = removed
        .filter_map(|action| match action.what.as_str() {
            "volume" => Some(format!("all data in the Docker volume {}", action.id)),
            "container" if drops_volumes => {
                Some(format!("any anonymous volume of the container {}", action.id))
            }
            _ => None,
        })
        .collect();
    lost.dedup();
    lost.extend(
        (!is_sure && (drops_volumes || args.flag("assume_yes")))
            .then(|| "any volume of the project".to_owned()),
    );
    if !lost.is_empty() {
        Effect::Destroy { lost }
    } else if actions
        .iter()
        .any(|action| matches!(action.status.as_str(), "Stopping" | "Restarting" | "Recreate"))
    {
        Effect::Disrupt
    } else {
        Effect::Update
    }
}

/// Sets the results of the commands that were run, and gives what they did.
fn conclude(project: &Project<'_>, found: &Sections, report: &mut Report) -> Result<Vec<Action>> {
    let commands: Vec<Ran<'_>> =
        ["main", "stop"].iter().filter_map(|name| Ran::read(found, name)).collect();
    let mut actions = Vec::new();
    for ran in &commands {
        let events = events::Events::parse(ran.stderr);
        events.warnings.into_iter().for_each(|warning| report.warn(warning));
        actions.extend(events.actions);
    }
    report.set("actions", actions.iter().map(Action::to_dict).collect::<Value>());
    let outputs = commands.iter().map(|ran| (ran.stdout, ran.stderr));
    let (stdout, stderr): (String, Vec<&str>) = outputs.unzip();
    let outputs = [("stdout", stdout), ("stderr", stderr.join("\n").trim_start().to_owned())];
    report.fields.extend(outputs.into_iter().filter(|(_, text)| !text.is_empty()));
    if commands.iter().any(|ran| ran.status != 0) {
        report.changed = Some(actions.iter().any(|action| action.is_change(false)));
    }
    commands.into_iter().try_for_each(|ran| project.outcome(ran).map(drop))?;
    Ok(actions)
}

impl Module for ComposePull {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_compose_v2_pull", PULL_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (project, always) = (Project::new(args, context)?, args.text("policy") == "always");
        let names = [
            ("ignore_buildable", "--ignore-buildable"),
            ("ignore_pull_failures", "--ignore-pull-failures"),
            ("include_deps", "--include-deps"),
        ];
        let options = Words::default().options(args, &names).flag("--policy=missing", !always).0;
        let pull = |options| {
            with_services(
                project.script.clone().then(r#"_try main _docker "$@" pull"#),
                args,
                options,
            )
            .then("exit 0")
        };
        let mut plan = Plan::new();
        plan.set("actions", Vec::<Value>::new());
        if !always {
            let found =
                project.ask(&pull([options.clone(), vec!["--dry-run".to_owned()]].concat()))?;
            if project.outcome(Ran::read(&found, "main").unwrap_or_default())?.actions.is_empty() {
                return Ok(plan);
            }
        }
        let script = pull(options);
        settle(&mut plan, Some(Change::new(&project.name, Effect::Update)), move |report| {
            let actions = conclude(&project, &project.ask(&script)?, report)?;
            Ok(actions.iter().any(|action| !always || action.is_change(false)))
        });
        Ok(plan)
    }
}
