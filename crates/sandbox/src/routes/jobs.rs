//! Scheduled backups and replications. No job ever runs, and a schedule is not checked.

use std::sync::LazyLock;

use super::collection::{Collection, Edit, Store, Verb};
use super::prelude::*;
use super::vzdump;

const BACKUPS_FILE: &str = "jobs";
const REPLICATIONS_FILE: &str = "replication";

fn schedule() -> Param {
    text("schedule").format(formats::anything).max_len(128)
}

static BACKUPS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: [text("comment").max_len(512), flag("enabled"), flag("repeat-missed"), schedule()]
        .into_iter()
        .chain([text("dow").unmodelled(), text("starttime").pattern(r"\d{1,2}:\d{1,2}")])
        .chain(vzdump::params())
        .collect(),
    contexts: Some(["", "", ""]),
    exists: "Job '{}' already exists",
    missing: "No such job '{}'",
    admit: |cx, args, _| {
        let given = ["tmpdir", "dumpdir", "script"].map(|name| (name, args.get(name).is_some()));
        given.into_iter().try_for_each(|(name, given)| cx.root_only(name, given).map(drop))?;
        match (args.get("schedule"), args.get("starttime")) {
            (Some(_), Some(_)) => {
                Err(Failure::param("schedule", "'starttime' and 'schedule' cannot both be set"))
            }
            _ => Ok(()),
        }
    },
    identify: Some(|_, args| {
        Ok(args.non_empty("id").unwrap_or_else(|| format!("backup-{}", &new_uuid()[..13])))
    }),
    check: check_backup,
    show: show_backup,
    ..Collection::new(
        "/cluster/backup",
        text("id").max_len(50).pattern(r"\S+"),
        Store::File(BACKUPS_FILE),
    )
});

static REPLICATIONS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        text("comment").max_len(4096),
        flag("disable"),
        number("rate").min(1),
        one_of("remove_job", "local full"),
        schedule(),
        text("source").format(formats::node),
        text("target").format(formats::node).required(),
        one_of("type", "local").required(),
    ],
    create_only: "target",
    contexts: Some(["", "", ""]),
    exists: "replication job '{}' already exists",
    missing: "no such replication job '{}'",
    admit: |cx, args, verb| match verb {
        Verb::List => Ok(()),
        Verb::Read => cx.require(&rights::acl_path(guest_of(args.text("id"))), "VM.Audit"),
        _ if cx.is_pve8() => cx.require("/storage", "Datastore.Allocate"),
        _ => cx.require(&rights::acl_path(guest_of(args.text("id"))), "VM.Replicate"),
    },
    check: check_replication,
    is_listed: |cx, _, id, _| cx.may(&rights::acl_path(guest_of(id)), "VM.Audit"),
    show: |_, id, shown| {
        shown["guest"] = guest_of(id).into();
        shown["jobnum"] = numeric(id.rsplit('-').next().unwrap_or_default());
    },
    ..Collection::new(
        "/cluster/replication",
        text("id").pattern(r"[1-9][0-9]{2,8}-\d{1,9}"),
        Store::File(REPLICATIONS_FILE),
    )
});

pub(super) fn routes() -> Vec<Route> {
    let (audit, change) = (["Sys.Audit"].as_slice(), ["Sys.Modify"].as_slice());
    vec![
        BACKUPS.list_route().needs("/", audit),
        BACKUPS.read_route().needs("/", audit),
        post(BACKUPS.path, |cx, args| BACKUPS.create(cx, args))
            .needs("/", change)
            .params([text("id").format(formats::config_id)])
            .params(BACKUPS.options.clone()),
        put(BACKUPS.entry_path(), |cx, args| BACKUPS.update(cx, args))
            .needs("/", change)
            .params([BACKUPS.key.clone(), text("delete").list(formats::config_id)])
            .params(BACKUPS.options.clone()),
        BACKUPS.delete_route().needs("/", change),
        REPLICATIONS.list_route().logged_in(),
        REPLICATIONS.read_route().logged_in(),
        REPLICATIONS.create_route().logged_in(),
        REPLICATIONS.update_route().logged_in(),
        REPLICATIONS.delete_route().logged_in().params([flag("force"), flag("keep")]),
    ]
}

fn check_backup(_: &Cx, edit: &mut Edit) -> Result<()> {
    if let Some(time) = edit.new.remove("starttime") {
        edit.set("schedule", time);
    }
    if edit.get("schedule").is_none() {
        return Err(Failure::param("schedule", "neither 'starttime' nor 'schedule' were set"));
    }
    // One way of choosing guests drops the others.
    let chosen = ["vmid", "all", "pool"]
        .into_iter()
        .find(|name| edit.args.get(name).is_some_and(|it| it != "0"));
    if let Some(chosen) = chosen.filter(|_| edit.old.is_some()) {
        edit.new
            .retain(|name, _| name == chosen || !["vmid", "all", "pool"].contains(&name.as_str()));
    }
    let others = has(&edit.new, "all", "1").then_some("all").or(edit.get("pool").map(|_| "pool"));
    match (edit.get("vmid"), others) {
        (Some(_), Some(name)) => {
            return Err(Failure::param(name, "option conflicts with option 'vmid'"));
        }
        (None, None) if edit.get("exclude").is_none() => {
            return Err(Failure::param("vmid", "property is missing"));
        }
        _ => {}
    }
    edit.new.entry("enabled".into()).or_insert("1".into());
    edit.set("type", "vzdump");
    Ok(())
}

fn show_backup(_: &Cx, _: &str, shown: &mut Value) {
    let Some(job) = shown.as_object_mut() else { return };
    job.remove("digest");
    job.insert("next-run".into(), (now() + 86_400).into());
    let parsed = [
        ("prune-backups", &vzdump::retention::PRUNE),
        ("fleecing", &vzdump::FLEECING),
        ("performance", &vzdump::PERFORMANCE),
    ];
    for (name, props) in parsed {
        if let Some(value) = job.get_mut(name) {
            *value = json!(props.read(value.as_str().unwrap_or_default()));
        }
    }
}

fn guest_of(job: &str) -> u32 {
    job.split('-').next().and_then(|vmid| vmid.parse().ok()).unwrap_or_default()
}

fn check_replication(cx: &Cx, edit: &mut Edit) -> Result<()> {
    let (vmid, target) = (guest_of(edit.id), edit.get("target").unwrap_or_default());
    let Some(guest) = cx.guests.get(vmid) else { fail!("Guest '{vmid}' does not exist.") };
    if !cx.nodes.contains_key(target) {
        fail!("Target '{target}' does not exist.");
    }
    if guest.node == target {
        fail!("Source and target must not be identical");
    }
    let volids = guest.config.values().filter_map(|value| value.split(',').next());
    for (volid, (storage, name)) in
        volids.filter_map(|volid| Some((volid, cx.parse_volid(volid).ok()?)))
    {
        if name.owner.is_some() && !storage.is_shared() && storage.family() != Family::Zfs {
            fail!("missing replicate feature on volume '{volid}'");
        }
    }
    edit.new.entry("source".into()).or_insert(guest.node.clone());
    Ok(())
}

/// Takes a guest out of the jobs, and drops those that it leaves empty.
pub(super) fn purge(world: &mut World, vmid: u32) {
    world.file_mut(REPLICATIONS_FILE).retain(|id, _| guest_of(id) != vmid);
    world.file_mut(BACKUPS_FILE).retain(|_, job| {
        let listed = job.contains_key("vmid");
        for name in ["vmid", "exclude"] {
            let rest = list_of(job, name).filter(|own| *own != vmid.to_string());
            let rest = rest.collect::<Vec<_>>().join(",");
            job.insert(name.to_owned(), rest);
        }
        job.retain(|_, value| !value.is_empty());
        job.contains_key("vmid") == listed
    });
}
