//! Backups, and the guests that backup jobs cover.

use std::rc::Rc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;
use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Arg, Args, Kind, Plan};
use stead_pve::objects::Listing;
use stead_pve::objects::cluster::BACKUP_JOB;
use stead_pve::{Needs, Watcher};
use stead_pve_api::{Json, Loose, Method, Params, Upid, list_items, path};
use stead_template::{Dict, Value};

use crate::arguments::{seconds, text};
use crate::definition::{Definition, REQUIRED_STATE, info, module};
use crate::guest::settings::spell;
use crate::object::Object;
use crate::result::listing;
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("mode").required().choices(&["include", "all", "pool"]),
    Arg::list("vmids", Kind::Int),
    Arg::str("pool"),
    Arg::str("node"),
    Arg::str("storage").required(),
    Arg::str("backup_mode").default("snapshot").choices(&["snapshot", "suspend", "stop"]),
    Arg::int("bandwidth"),
    Arg::str("change_detection_mode").choices(&["legacy", "data", "metadata"]),
    Arg::str("compress").choices(&["0", "1", "gzip", "lzo", "zstd"]),
    Arg::int("compression_threads"),
    Arg::str("description").default("{{guestname}}"),
    Arg::str("fleecing"),
    Arg::str("notification_mode").default("auto").choices(&[
        "auto",
        "legacy-sendmail",
        "notification-system",
    ]),
    Arg::str("performance_tweaks"),
    Arg::bool("protected"),
    Arg::str("retention"),
    Arg::bool("wait").default("false"),
    Arg::int("wait_timeout").default("10"),
];

/// Each as `argument=parameter`.
const PARAMETERS: &str = "storage=storage backup_mode=mode bandwidth=bwlimit compress=compress compression_threads=zstd \
    change_detection_mode=pbs-change-detection-mode description=notes-template fleecing=fleecing \
    notification_mode=notification-mode performance_tweaks=performance protected=protected retention=prune-backups";

const GUEST: &[Arg] = &[Arg::str("vm_id"), Arg::str("vm_name")];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_backup", ARGS, back_up).per_node().rules(|spec| {
        spec.required_if("mode", "include", &["vmids"]).required_if("mode", "pool", &["pool"])
    }),
    module!("proxmox_backup_schedule", &[Arg::str("backup_id"), REQUIRED_STATE], schedule)
        .listing(&[Listing::Guests])
        .rules(|spec| {
            spec.args(GUEST)
                .mutually_exclusive(&["vm_id", "vm_name"])
                .required_one_of(&["vm_id", "vm_name"])
        }),
    info!("proxmox_backup_info", &[Arg::bool("backup_jobs").default("false")], jobs)
        .listing(&[Listing::Guests])
        .rules(|spec| spec.args(GUEST).mutually_exclusive(&["backup_jobs", "vm_id", "vm_name"])),
];

/// The parameter that chooses the guests, and its value.
fn selection(args: &Args) -> (&'static str, String) {
    match args.text("mode") {
        "include" => ("vmid", args.list("vmids").iter().map(spell).collect::<Vec<_>>().join(",")),
        "pool" => ("pool", args.text("pool").to_owned()),
        _ => ("all", "1".to_owned()),
    }
}

fn backup_needs(args: &Args) -> Needs {
    let (mut needs, storage) = (Needs::default(), args.text("storage"));
    needs.space_on(storage);
    needs.advise(text(args, "pool").map_or("/vms".into(), |it| format!("/pool/{it}")), "VM.Backup");
    let is_given = |names: &[&str]| names.iter().any(|name| args.is_given(name));
    if is_given(&["retention", "protected"]) {
        needs.advise(format!("/storage/{storage}"), "Datastore.Allocate");
    }
    if is_given(&["bandwidth", "performance_tweaks"]) {
        needs.advise("/".into(), "Sys.Modify");
    }
    needs
}

fn back_up<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, storage) = (task.args, task.args.text("storage"));
    task.cluster.note(&backup_needs(args));
    task.require_storage("storage", storage)?;
    let nodes: Vec<String> = match text(args, "node") {
        Some(_) => vec![task.node("node")?.to_owned()],
        None => task
            .cluster
            .nodes()?
            .iter()
            .filter(|(_, online)| **online)
            .map(|(name, _)| name.clone())
            .collect(),
    };
    let (chooser, chosen) = selection(args);
    let mut params = Params::new().with(chooser, &chosen);
    for (argument, parameter) in PARAMETERS.split(' ').filter_map(|pair| pair.split_once('=')) {
        let value = args.get(argument).filter(|value| value.is_truthy()).map(spell);
        let is_list = matches!(argument, "performance_tweaks" | "retention");
        params =
            params.maybe(parameter, value.map(|it| if is_list { it.replace(' ', "") } else { it }));
    }
    let mut plan = Plan::reporting(
        listing("backups", []).with("msg", format!("a backup to {storage} is started")),
    );
    let effect =
        if args.text("backup_mode") == "snapshot" { Effect::Create } else { Effect::Disrupt };
    let change = Change::new(format!("the storage {storage}"), effect)
        .with_diff("", format!("a backup of {chooser}={chosen}\n"));
    task.step(&mut plan, change, move |task, report| {
        let start = |node: &String| {
            task.client().request(Method::Post, &path!["nodes", node, "vzdump"], &params)
        };
        let started = nodes.iter().map(start).collect::<Result<Vec<_>, _>>()?;
        // A node that has none of the guests answers with no task.
        if started.iter().all(|answer| answer == "OK") {
            report.changed = Some(false);
            task.warn(Diagnostic::warning(
                "no guest was backed up: none is on the nodes that were asked",
            ));
        }
        let backups = nodes.iter().zip(&started).map(|(node, answer)| follow(task, node, answer));
        report.fields.extend(listing("backups", backups.collect::<Result<Vec<_>>>()?));
        Ok(())
    });
    Ok(plan)
}

fn follow(task: &Task<'_>, node: &str, answer: &Json) -> Result<Json> {
    let mut backup = json!({ "node": node, "upid": answer, "status": "unknown", "log": "" });
    let Some(upid) = answer.as_str().and_then(Upid::parse) else { return Ok(backup) };
    if task.args.flag("wait") {
        task.progress(&format!("waiting for the backup on {node}"));
        let is_limited = task.args.is_given("wait_timeout");
        let limit =
            if is_limited { seconds(task.args, "wait_timeout") } else { task.job().timeouts.task };
        task.client()
            .wait(&upid, limit)?
            .into_iter()
            .for_each(|it| task.warn(Diagnostic::warning(it)));
        backup["status"] = "success".into();
    }
    let lines = task.list(&path!["nodes", node, "tasks", upid, "log"])?;
    backup["log"] =
        lines.iter().filter_map(|line| line["t"].text()).collect::<Vec<_>>().join(", ").into();
    Ok(backup)
}

fn schedule<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, argument) =
        (task.args, if task.args.is_given("vm_id") { "vm_id" } else { "vm_name" });
    let guest = Json::from(task.resolve(args.text(argument), argument)?.to_string());
    let id = if task.wants_absent() {
        text(args, "backup_id")
    } else {
        Some(task.required("backup_id", "to add a guest to a job")?)
    };
    let mut jobs = BACKUP_JOB.list(task.client(), &Json::Null)?;
    jobs.retain(|job| id.is_none_or(|id| job["id"] == id));
    if let Some(id) = id.filter(|_| jobs.is_empty()) {
        return Err(task.missing("backup_id", format!("the backup job `{id}`")));
    }
    let mut plan = Plan::new();
    for job in jobs {
        let (mut guests, name) = (job["vmid"].items().to_vec(), BACKUP_JOB.describe(&job));
        match (guests.contains(&guest), task.wants_absent()) {
            (true, false) | (false, true) => continue,
            (false, false) if guests.is_empty() => {
                return Err(args.error(
                    "backup_id",
                    format!("{name} covers a pool or all guests, and lists none"),
                ));
            }
            (true, true) if guests.len() == 1 => {
                return Err(args
                    .error(argument, format!("{name} would be left with no guest"))
                    .hint("remove the job instead"));
            }
            (false, false) => guests.push(guest.clone()),
            (true, true) => guests.retain(|other| *other != guest),
        }
        let wanted = json!({ "id": job["id"], "vmid": guests });
        Object::known(&BACKUP_JOB, Some(job), wanted).add_to(task, &mut plan, false)?;
    }
    plan.set("message", format!("backup jobs that change: {}", plan.changes().count()));
    Ok(plan)
}

fn jobs(task: &Task<'_>) -> Result<Dict> {
    let jobs = task.list(&path!["cluster", "backup"])?;
    if task.args.flag("backup_jobs") {
        return Ok(listing("backup_info", jobs));
    }
    let guests = task.resources("vm")?;
    let asked =
        ["vm_id", "vm_name"].into_iter().find_map(|name| task.args.get(name)).map(Value::to_string);
    let mut rows = Vec::new();
    for job in &jobs {
        let next = job["next-run"].integer().and_then(|second| Timestamp::from_second(second).ok());
        let next = next
            .map(|next| next.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string());
        for id in list_items(&job["vmid"].text().unwrap_or_default()) {
            let name = guests
                .iter()
                .find(|guest| guest["vmid"].text().as_deref() == Some(id))
                .and_then(|guest| guest["name"].text());
            if asked.as_ref().is_none_or(|asked| asked == id || Some(asked) == name.as_ref()) {
                rows.push(json!({
                    "id": job["id"], "schedule": job["schedule"], "storage": job["storage"], "mode": job["mode"],
                    "next-run": next, "enabled": job["enabled"], "bktype": job["type"], "vmid": id, "vm_name": name,
                }));
            }
        }
    }
    Ok(listing("backup_info", rows))
}
