//! The backup of one guest.

use super::retention::{self, PRUNE};
use crate::routes::archive::{Archive, BackupPlan};
use crate::routes::prelude::*;
use crate::routes::{guests, lxc, qemu};

const VARIABLES: [&str; 4] = ["cluster", "guestname", "node", "vmid"];

pub(super) fn clock() -> String {
    jiff::Timestamp::now().strftime("%F %H:%M:%S").to_string()
}

fn info(cx: &mut Cx, text: impl AsRef<str>) {
    cx.log(format!("INFO: {}", text.as_ref()));
}

pub(super) fn check_notes(template: &str) -> Result<()> {
    let mut named = template
        .match_indices("{{")
        .filter_map(|(at, _)| Some((at, template[at + 2..].split_once("}}")?.0)));
    let complaint =
        match named.find(|(_, name)| formats::is_word(name, "-_") && !VARIABLES.contains(name)) {
            _ if template.contains('\n') => "contains a line feed\n".to_owned(),
            Some((at, name)) => format!("found unknown: variable '{name}' at char {}\n", at + 4),
            None => return Ok(()),
        };
    Err(Failure::param("notes-template", complaint))
}

fn notes(cx: &Cx, guest: &Guest, template: &str) -> String {
    let cluster = cx.cluster_name.as_deref().unwrap_or("standalone node");
    let values = [cluster, &cx.summary(guest).name, &cx.node, &guest.vmid.to_string()];
    let text =
        template.split("\\\\").map(|part| part.replace("\\n", "\n")).collect::<Vec<_>>().join("\\");
    VARIABLES
        .iter()
        .zip(values)
        .fold(text, |text, (name, value)| text.replace(&format!("{{{{{name}}}}}"), value))
}

pub(super) fn back_up(cx: &mut Cx, args: &Args, storage: &Storage, vmid: u32) -> Result<()> {
    let Some(guest) = cx.guests.get(vmid).cloned() else { fail!("unable to find VM '{vmid}'") };
    if args.get("mode") == Some("stop") && crate::routes::ha::state(cx, &guest) == Some("started") {
        fail!(
            "Cannot execute a backup with stop mode on a HA managed and enabled Service. Use snapshot mode or disable the Service."
        );
    }
    let keep = match (args.get("prune-backups"), args.get("maxfiles")) {
        (None, Some(count)) => fields([("keep-last", count)]),
        (given, _) => PRUNE.read(given.or(storage.get("prune-backups")).unwrap_or_default()),
    };
    check_room(cx, args, storage, &guest, retention::limit(&keep))?;
    info(cx, format!("Starting Backup of VM {vmid} ({})", guest.kind.name()));
    info(cx, format!("Backup started at {}", clock()));
    info(cx, format!("status = {}", if guest.run.is_some() { "running" } else { "stopped" }));
    guests::set_lock(cx, guest.kind, vmid, "backup")?;
    let result = cx.locked(Lock::guest(guest.kind, vmid), |cx| store(cx, args, storage, vmid));
    guests::remove_lock(cx, vmid);
    result?;
    if args.flag_or("remove", true) && retention::limit(&keep) > 0 {
        prune(cx, storage, &guest, &keep)?;
    }
    info(cx, format!("Finished Backup of VM {vmid} (00:00:01)"));
    info(cx, format!("Backup finished at {}", clock()));
    Ok(())
}

/// The guest's backups on a storage, each with its time and whether it is protected.
fn earlier(cx: &Cx, storage: &Storage, guest: &Guest) -> Vec<(String, (i64, bool))> {
    let own = cx.volumes_on(storage, &cx.node, "backup/").filter(|(_, volume)| {
        volume.owner == Some(guest.vmid)
            && volume.details.get("subtype").is_some_and(|kind| kind == guest.kind.name())
    });
    own.map(|(place, volume)| (place.volid(volume), (volume.ctime, volume.is_protected())))
        .collect()
}

fn check_room(cx: &Cx, args: &Args, storage: &Storage, guest: &Guest, limit: usize) -> Result<()> {
    let count = |protected| {
        earlier(cx, storage, guest).iter().filter(|(_, (_, is))| *is == protected).count()
    };
    if args.flag("protected") {
        let unlimited = cx.may(&format!("/storage/{}", storage.id), "Datastore.Allocate");
        let most =
            storage.get("max-protected-backups").unwrap_or(if unlimited { "-1" } else { "5" });
        if most.parse().is_ok_and(|most: usize| count(true) >= most) {
            fail!(
                "The number of protected backups per guest is limited to {most} on storage '{}'",
                storage.id
            );
        }
    } else if limit > 0 && !args.flag_or("remove", true) && count(false) >= limit {
        fail!(
            "There is a max backup limit of {limit} enforced by the target storage or the vzdump parameters. \
             Either increase the limit or delete old backups."
        );
    }
    Ok(())
}

fn store(cx: &mut Cx, args: &Args, storage: &Storage, vmid: u32) -> Result<()> {
    let Some(guest) = cx.guests.get(vmid).cloned() else { fail!("unable to find VM '{vmid}'") };
    let is_vm = guest.kind == GuestKind::Qemu;
    let plan = if is_vm { qemu::backup_plan(&guest) } else { lxc::backup_plan(&guest) };
    let mode = mode(cx, args, &guest, &plan);
    info(cx, format!("backup mode: {mode}"));
    info(cx, format!("ionice priority: {}", args.get("ionice").unwrap_or("7")));
    plan.log.iter().for_each(|line| info(cx, line));
    let restarts = mode == "stop" && guest.run.is_some();
    if restarts {
        info(cx, "stopping virtual guest");
        if is_vm { qemu::halt(cx, vmid) } else { lxc::halt(cx, vmid) }
    }
    let result = write(cx, args, storage, &guest, &plan);
    if restarts {
        info(cx, "restarting vm");
        if is_vm { qemu::start(cx, vmid, true) } else { lxc::start(cx, vmid, true) }?;
    }
    result
}

fn mode<'a>(cx: &mut Cx, args: &'a Args, guest: &Guest, plan: &BackupPlan) -> &'a str {
    let taken = plan.disks.iter().cloned().collect();
    match args.get("mode").unwrap_or("snapshot") {
        _ if guest.run.is_none() => "stop",
        "snapshot"
            if guest.kind == GuestKind::Lxc
                && !crate::routes::snapshots::is_supported(cx, &taken) =>
        {
            info(cx, "mode failure - some volumes do not support snapshots");
            info(cx, "trying 'suspend' mode instead");
            "suspend"
        }
        asked => asked,
    }
}

fn write(
    cx: &mut Cx,
    args: &Args,
    storage: &Storage,
    guest: &Guest,
    plan: &BackupPlan,
) -> Result<()> {
    // A real backup takes over a second, so each has a time of its own.
    let ctime =
        earlier(cx, storage, guest).iter().map(|(_, (time, _))| time + 1).fold(now(), i64::max);
    let (name, format) = file_name(args, storage, guest, ctime);
    info(cx, format!("creating vzdump archive '{}'", storage.path_of(&name)));
    cx.work(2.0)?;
    let mut archive = Archive::pack(cx, guest, plan, &format)?;
    archive.ctime = ctime;
    info(cx, format!("archive file size: {}MB", archive.size >> 20));
    if let Some(template) = args.non_empty("notes-template") {
        info(cx, "adding notes to backup");
        archive.details.insert("notes".into(), notes(cx, guest, &template));
    }
    if args.flag("protected") {
        info(cx, "marking backup as protected");
        archive.details.insert("protected".into(), "1".into());
    }
    let place = Place::new(storage, &cx.node, &name);
    cx.volumes.insert(place, archive);
    Ok(())
}

/// The name of the backup's volume, and its format.
fn file_name(args: &Args, storage: &Storage, guest: &Guest, ctime: i64) -> (String, String) {
    let (time, vmid) = (jiff::Timestamp::from_second(ctime).unwrap_or_default(), guest.vmid);
    let (group, container) =
        if guest.kind == GuestKind::Qemu { ("vm", "vma") } else { ("ct", "tar") };
    if storage.kind() == "pbs" {
        return (
            format!("backup/{group}/{vmid}/{}", time.strftime("%FT%TZ")),
            format!("pbs-{group}"),
        );
    }
    let compression = match args.text("compress") {
        "1" | "lzo" => ".lzo",
        "gzip" => ".gz",
        "zstd" => ".zst",
        _ => "",
    };
    let (kind, time) = (guest.kind.name(), time.strftime("%Y_%m_%d-%H_%M_%S"));
    (
        format!("backup/vzdump-{kind}-{vmid}-{time}.{container}{compression}"),
        format!("{container}{compression}"),
    )
}

fn prune(cx: &mut Cx, storage: &Storage, guest: &Guest, keep: &Fields) -> Result<()> {
    info(
        cx,
        format!("prune older backups with retention: {}", PRUNE.print(keep).replace(',', ", ")),
    );
    let (volids, backups): (Vec<_>, Vec<_>) = earlier(cx, storage, guest).into_iter().unzip();
    let (node, marks) = (cx.node.clone(), retention::marks(&backups, keep));
    let doomed: Vec<_> = volids.iter().zip(marks).filter(|(_, mark)| *mark == "remove").collect();
    for (volid, _) in &doomed {
        info(cx, format!("removing backup '{volid}'"));
        cx.free_volume(&node, volid)?;
    }
    let why = if doomed.is_empty() { "" } else { " not covered by keep-retention policy" };
    info(cx, format!("pruned {} backup(s){why}", doomed.len()));
    Ok(())
}
