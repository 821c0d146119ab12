//! Backups: the request, and which guests it covers.

mod guest;
pub(super) mod retention;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::archive::Archive;
use super::prelude::*;

pub(super) static FLEECING: LazyLock<Props> = LazyLock::new(|| {
    Props::new([flag("enabled").default_key(), text("storage").format(formats::storage_id)])
});
pub(super) static PERFORMANCE: LazyLock<Props> =
    LazyLock::new(|| Props::new([int("max-workers").range(1, 256), int("pbs-entries-max").min(1)]));

pub(super) fn routes() -> Vec<Route> {
    vec![
        post("/nodes/{node}/vzdump", back_up)
            .logged_in()
            .params(params())
            .params([text("job-id").pattern(r"\S+").max_len(50), flag("stdout")]),
        get("/nodes/{node}/vzdump/defaults", defaults)
            .logged_in()
            .params([text("storage").format(formats::storage_id)]),
        get("/nodes/{node}/vzdump/extractconfig", extract_config)
            .logged_in()
            .params([text("volume").required()]),
    ]
}

/// The options of a backup, which a job has too.
pub(super) fn params() -> Vec<Param> {
    vec![
        flag("all"),
        int("bwlimit").min(0),
        one_of("compress", "0 1 gzip lzo zstd"),
        text("dumpdir"),
        text("exclude").list(formats::vmid),
        array("exclude-path"),
        text("fleecing").props(&FLEECING),
        int("ionice").range(0, 8),
        int("lockwait").min(0),
        one_of("mailnotification", "always failure"),
        text("mailto").list(formats::anything),
        int("maxfiles").min(1),
        one_of("mode", "snapshot suspend stop"),
        text("node").format(formats::node),
        text("notes-template").max_len(1024).requires("storage"),
        one_of("notification-mode", "auto legacy-sendmail notification-system"),
        one_of("pbs-change-detection-mode", "legacy data metadata"),
        text("performance").props(&PERFORMANCE),
        int("pigz"),
        text("pool"),
        flag("protected").requires("storage"),
        text("prune-backups").props(&retention::PRUNE),
        flag("quiet"),
        flag("remove"),
        text("script"),
        flag("stdexcludes"),
        flag("stop"),
        int("stopwait").min(0),
        text("storage").format(formats::storage_id),
        text("tmpdir"),
        text("vmid").list(formats::vmid),
        int("zstd"),
    ]
}

fn storage_id(args: &Args) -> &str {
    args.get("storage").unwrap_or("local")
}

fn check(cx: &Cx, args: &Args) -> Result<()> {
    let given =
        |names: &[&'static str]| names.iter().copied().find(|name| args.values.contains_key(*name));
    if args.flag("stdout") {
        return Err(Failure::param(
            "stdout",
            "option is only allowed on the command line interface.",
        ));
    }
    if let Some(name) = given(&["tmpdir", "dumpdir", "script", "job-id"]).filter(|_| !cx.is_root())
    {
        return Err(Failure::param(name, "Only root may set this option."));
    }
    if given(&["bwlimit", "ionice", "performance"]).is_some() {
        cx.require("/", "Sys.Modify")?;
    }
    FLEECING
        .read(args.text("fleecing"))
        .get("storage")
        .map_or(Ok(()), |id| rights::require_space(cx, id))?;
    if given(&["prune-backups", "maxfiles"]).is_some() {
        cx.require(&format!("/storage/{}", storage_id(args)), "Datastore.Allocate")?;
    }
    if let Some(name) = given(&["dumpdir", "script", "exclude-path"]) {
        return Err(Failure::unmodelled(format!("parameter '{name}'")));
    }
    let others = args.flag("all").then_some("all").or(given(&["exclude", "pool"]));
    match (args.non_empty("vmid"), others) {
        (Some(_), Some(name)) => Err(Failure::param(name, "option conflicts with option 'vmid'")),
        (None, None) if !args.flag("stop") => Err(Failure::param("vmid", "property is missing")),
        _ => guest::check_notes(args.text("notes-template")),
    }
}

fn covers_all(args: &Args) -> bool {
    args.flag("all") || args.get("exclude").is_some() && args.get("pool").is_none()
}

/// Those on this node, and those that exist nowhere.
fn included(cx: &Cx, args: &Args) -> Result<BTreeSet<u32>> {
    let ids = |name| args.list(name).filter_map(|id| id.parse().ok()).collect::<BTreeSet<u32>>();
    let mut vmids = match args.get("pool") {
        Some(name) => match cx.access.pools.get(name) {
            Some(pool) => pool.guests.iter().copied().collect(),
            None => fail!("pool '{name}' does not exist"),
        },
        None if covers_all(args) => {
            &cx.guests.iter().map(|guest| guest.vmid).collect() - &ids("exclude")
        }
        None => ids("vmid"),
    };
    vmids.retain(|vmid| cx.guests.get(*vmid).is_none_or(|guest| guest.node == cx.node));
    Ok(vmids)
}

fn back_up(cx: &mut Cx, args: &Args) -> Result<Value> {
    check(cx, args)?;
    let vmids = included(cx, args)?;
    if args.flag("stop") {
        cx.require(&format!("/nodes/{}", cx.node), "Sys.Modify")?;
        let running = cx.tasks.iter().filter(|(upid, task)| {
            task.end.is_none()
                && task.label().starts_with("vzdump:")
                && upid.split(':').nth(1) == Some(&cx.node)
        });
        let running: Vec<_> = running.map(|(upid, _)| upid.clone()).collect();
        running.iter().try_for_each(|upid| cx.abort_task(upid))?;
    }
    // A guest on another node is passed over in silence.
    if vmids.is_empty() && !covers_all(args) {
        return Ok("OK".into());
    }
    rights::require_space(cx, storage_id(args))?;
    let id = vmids.first().filter(|_| vmids.len() == 1).map(u32::to_string).unwrap_or_default();
    let args = args.clone();
    cx.fork("vzdump", id, move |cx| {
        let storage = backup_storage(cx, storage_id(&args))
            .map_err(|failure| {
                failure.prefixed(&format!(
                    "could not get storage information for '{}': ",
                    storage_id(&args)
                ))
            })?
            .clone();
        let minutes = args.parsed("lockwait").unwrap_or(180.0);
        // One job at a time on a node. The wait is hours, which no time scale should cut short.
        let wait_seconds = if minutes > 0.0 { f64::INFINITY } else { 0.0 };
        let lock = Lock { file: "/var/run/vzdump.lock".into(), shared: false, wait_seconds };
        cx.locked(lock, |cx| run_job(cx, &args, &storage, vmids))
    })
}

fn backup_storage<'a>(cx: &'a Cx, id: &str) -> Result<&'a Storage> {
    let storage = cx.active_storage(&cx.node, id)?;
    if !storage.holds("backup") {
        fail!("can't use storage '{id}' for backups - wrong content type");
    }
    Ok(storage)
}

fn run_job(cx: &mut Cx, args: &Args, storage: &Storage, mut vmids: BTreeSet<u32>) -> Result<()> {
    let quoted = |value: &str| {
        if formats::is_word(value, "_-./:=,") { value.to_owned() } else { format!("'{value}'") }
    };
    let options = args
        .iter()
        .filter(|(name, _)| *name != "vmid")
        .map(|(name, value)| format!("--{name} {}", quoted(value)));
    let words: Vec<_> = args.list("vmid").map(str::to_owned).chain(options).collect();
    cx.log(format!("INFO: starting new backup job: vzdump {}", words.join(" ")));
    if covers_all(args) {
        vmids.retain(|vmid| cx.may(&rights::acl_path(*vmid), "VM.Backup"));
    }
    let mut known = vmids.iter().filter(|vmid| cx.guests.get(**vmid).is_some());
    known.try_for_each(|vmid| cx.require(&rights::acl_path(*vmid), "VM.Backup"))?;
    let mut has_failed = false;
    for vmid in vmids {
        if let Err(failure) = guest::back_up(cx, args, storage, vmid) {
            cx.log(format!("ERROR: Backup of VM {vmid} failed - {}", failure.text()));
            cx.log(format!("INFO: Failed at {}", guest::clock()));
            cx.sleep(0.0).map_err(|_| Failure::new("interrupted by signal"))?;
            has_failed = true;
        }
    }
    if has_failed {
        cx.log("INFO: Backup job finished with errors");
        fail!("job errors");
    }
    cx.log("INFO: Backup job finished successfully");
    Ok(())
}

fn defaults(cx: &mut Cx, args: &Args) -> Result<Value> {
    let id = storage_id(args);
    cx.require_any(&format!("/storage/{id}"), &["Datastore.Audit", "Datastore.AllocateSpace"])?;
    let storage = backup_storage(cx, id)?;
    let is_auditor = cx.may(&format!("/nodes/{}", cx.node), "Sys.Audit");
    let folder = storage.path_of("backup/").trim_end_matches('/').to_owned();
    Ok(compact(json!({
        "storage": id, "prune-backups": storage.get("prune-backups").unwrap_or("keep-all=1"),
        "all": 0, "bwlimit": 0, "compress": "0", "lockwait": 180, "mailnotification": "always", "mode": "snapshot",
        "notification-mode": "auto", "pigz": 0, "quiet": 0, "remove": 1, "stdexcludes": 1, "stop": 0, "stopwait": 10, "zstd": 1,
        "ionice": is_auditor.then_some(7), "dumpdir": (is_auditor && storage.family() == Family::Files).then_some(folder),
    })))
}

fn extract_config(cx: &mut Cx, args: &Args) -> Result<Value> {
    rights::require_volume_of(cx, None, args.text("volume"), "backup")?;
    let archive = Archive::open(cx, args.text("volume"))?;
    archive.owner().map_or(Ok(()), |owner| cx.require(&rights::acl_path(owner), "VM.Backup"))?;
    Ok(archive.config_file().into())
}
