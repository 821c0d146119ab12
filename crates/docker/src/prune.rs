//! `docker_prune`. The daemon has no dry run, so check mode skips it, unless volumes would go.

use serde_json::{Value as Json, json};
use stead_builtins::program::settle;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::Value;

use crate::Result;
use crate::compare::items;
use crate::engine::{Engine, spec, text};
use crate::http::Request;
use crate::units::{bytes, word};

/// In the order of work: the switch, its filters, the path, and where the answer lists what went.
const KINDS: &[(&str, &str, &str, &str)] = &[
    ("containers", "containers_filters", "/containers/prune", "ContainersDeleted"),
    ("images", "images_filters", "/images/prune", "ImagesDeleted"),
    ("networks", "networks_filters", "/networks/prune", "NetworksDeleted"),
    ("volumes", "volumes_filters", "/volumes/prune", "VolumesDeleted"),
    ("builder_cache", "builder_cache_filters", "/build/prune", "CachesDeleted"),
];

pub(crate) struct Prune;

impl Module for Prune {
    fn spec(&self) -> Spec {
        let own = [
            Arg::bool("builder_cache_all").default("false"),
            Arg::str("builder_cache_keep_storage"),
        ];
        let spec = spec("community.docker.docker_prune", &own);
        KINDS.iter().fold(spec, |spec, (kind, filters, ..)| {
            spec.args(&[Arg::bool(kind).default("false"), Arg::dict(filters)])
        })
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let engine = Engine::of(args, context)?;
        let kept = args.str("builder_cache_keep_storage").map(bytes).transpose();
        let kept = kept.map_err(|fault| args.error("builder_cache_keep_storage", fault))?;
        let mut plan = Plan::new();
        for &(kind, filters, path, listed) in KINDS.iter().filter(|(kind, ..)| args.flag(kind)) {
            let lost = if kind == "volumes" { endangered(engine, args)? } else { Vec::new() };
            let effect = if lost.is_empty() { Effect::Opaque } else { Effect::Destroy { lost } };
            let mut request = Request::new("POST", path, "")
                .query("filters", Some(self::filters(args, filters)))
                .slow();
            if kind == "builder_cache" {
                request = request
                    .query("all", args.bool("builder_cache_all"))
                    .query("keep-storage", kept);
            }
            settle(&mut plan, Some(Change::new(format!("unused {kind}"), effect)), move |report| {
                let answer = engine.call(&format!("prune {kind}"), request)?;
                let (gone, space) = (&answer[listed], answer.get("SpaceReclaimed"));
                match kind {
                    "builder_cache" => report.set("builder_cache_caches_deleted", gone),
                    _ => report.set(kind, items(gone).to_vec()),
                }
                report.fields.extend(space.map(|space| (format!("{kind}_space_reclaimed"), space)));
                Ok(!items(gone).is_empty() || space.is_some_and(|space| space != 0))
            });
        }
        Ok(plan)
    }
}

fn filters(args: &Args, name: &str) -> Json {
    let words = |value: &Value| value.one_or_many().iter().map(word).collect::<Json>();
    args.dict(name)
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.to_string(), words(value)))
        .collect()
}

/// The volumes that no container will be using by then. Filters may spare some of them.
fn endangered(engine: Engine<'_>, args: &Args) -> Result<Vec<String>> {
    let staying =
        args.flag("containers").then(|| json!({"status": ["running", "paused", "restarting"]}));
    let containers = Request::new("GET", "/containers/json?all=1", "").query("filters", staying);
    let answers = engine.ask(&[Request::new("GET", "/volumes", ""), containers])?;
    let (volumes, containers) =
        (answers[0].checked("list the volumes")?, answers[1].checked("list the containers")?);
    let used: Vec<&Json> = items(&containers)
        .iter()
        .flat_map(|container| items(&container["Mounts"]))
        .map(|mount| &mount["Name"])
        .collect();
    let unused = items(&volumes["Volumes"])
        .iter()
        .map(|volume| &volume["Name"])
        .filter(|name| !used.contains(name));
    Ok(unused
        .map(|name| format!("the unused Docker volume {}, unless a filter spares it", text(name)))
        .collect())
}
