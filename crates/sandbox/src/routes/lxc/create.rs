//! Making a container, from a template or from a backup.

use super::mount::{Mount, mounts};
use super::{KIND, ct, edit_ct, is_running, lifecycle, lock, options, pending, permissions, power};
use crate::routes::archive::{Archive, BackupPlan};
use crate::routes::guests;
use crate::routes::prelude::*;
use crate::routes::rights::Scope;
use crate::routes::volumes::Made;

pub(super) fn routes() -> Vec<Route> {
    vec![post("/nodes/{node}/lxc", create).logged_in().params(options::params()).params([
        vmid("vmid").required(),
        text("ostemplate").max_len(255).required(),
        number("bwlimit").min(0),
        flag("force"),
        flag("ha-managed").since_9(),
        flag("ignore-unpack-errors"),
        text("password").min_len(5),
        text("pool").format(formats::pool_id),
        flag("restore"),
        text("ssh-public-keys"),
        flag("start"),
        text("storage").format(formats::storage_id),
        flag("unique").requires("restore"),
    ])]
}

fn default_storage(args: &Args) -> &str {
    args.get("storage").unwrap_or("local")
}

fn create(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, restores) = (args.vmid(), args.flag("restore"));
    let overwrites = restores && args.flag("force") && ct(cx, vmid).is_ok();
    let mut given = options::requested(cx, args)?;
    given.remove("unprivileged");
    let unprivileged = args.flag_or("unprivileged", !restores && !cx.is_pve8());
    check_request(cx, args, overwrites, unprivileged)?;

    let mut draft = Guest::new(KIND, vmid, &cx.node, Fields::new());
    if unprivileged {
        draft.set("unprivileged", "1");
    }
    for (name, value) in &mut given {
        let scope = Scope { vmid, pool: args.get("pool") };
        // A bare size goes to the default storage. The check of rights does not know that form.
        permissions::require_option(cx, scope, &draft.config, name, Some(value))?;
        if name == "rootfs" && value.split('.').all(formats::is_digits) {
            *value = format!("{}:{value}", default_storage(args));
        }
    }
    check_source(cx, args)?;
    let asked = check_mounts(cx, args, &given)?;
    for (name, value) in
        given.iter().filter(|(name, _)| !matches!(family(name), "rootfs" | "mp" | "unused"))
    {
        pending::stage(&mut draft, name, options::staged(cx, name, value)?);
    }
    pending::apply(cx, &mut draft, |_| true);

    let refusal = format!("unable to {} CT {vmid} - ", if restores { "restore" } else { "create" });
    guests::claim(cx, KIND, vmid, overwrites).map_err(|failure| failure.prefixed(&refusal))?;
    let args = args.clone();
    let work = move |cx: &mut Cx| {
        let built = cx.locked(lock(vmid), |cx| {
            Made::or_undo(cx, |cx, made| build(cx, made, &args, draft, asked))
        });
        built.map_err(|failure| failure.prefixed(&refusal))?;
        cx.access.add_to_pool(args.get("pool"), vmid);
        crate::routes::ha::enlist(cx, &args);
        if args.flag("start") { power::fork_start(cx, vmid, false).map(drop) } else { Ok(()) }
    };
    cx.fork_with_clean_up(if restores { "vzrestore" } else { "vzcreate" }, vmid, work, move |cx| {
        guests::remove_lock(cx, vmid);
        if cx.guests.get(vmid).is_some_and(|guest| guest.config.is_empty()) {
            cx.guests.remove(vmid);
        }
    })
}

fn check_request(cx: &Cx, args: &Args, overwrites: bool, unprivileged: bool) -> Result<()> {
    let (vmid, pool) = (args.vmid(), args.get("pool"));
    cx.require_quorum()?;
    if !unprivileged && !args.flag("restore") && !cx.is_pve8() {
        cx.require("/", "Sys.Modify")?;
    }
    crate::routes::ha::require_enlisting(cx, args)?;
    if !overwrites {
        cx.require_unused_vmid(vmid)?;
    } else if is_running(cx, vmid) {
        fail!("can't overwrite running container");
    } else {
        ct(cx, vmid)?.require_unprotected(&format!("unable to restore CT {vmid}"))?;
    }
    guests::check_keys(args.text("ssh-public-keys"))?;
    pool.map_or(Ok(()), |pool| cx.access.require_pool(pool))?;
    Scope { vmid, pool }.require_restoring(cx, overwrites)
}

fn check_source(cx: &Cx, args: &Args) -> Result<()> {
    let content = if args.flag("restore") { "backup" } else { "vztmpl" };
    match args.text("ostemplate") {
        "-" => fail!("pipe requires cli environment"),
        volid => rights::require_volume_of(cx, Some(args.vmid()), volid, content),
    }
}

fn check_mounts(cx: &Cx, args: &Args, given: &Fields) -> Result<Vec<Mount>> {
    let asked = mounts(given);
    let check = |id: &str| {
        if !cx.active_storage(&cx.node, id)?.holds("rootdir") {
            let text = format!("storage '{id}' does not support container directories");
            return Err(Failure::param("storage", text));
        }
        rights::require_space(cx, id)
    };
    if asked.is_empty() {
        check(default_storage(args))?;
    } else if !given.contains_key("rootfs") {
        fail!("mount points configured, but 'rootfs' not set - aborting");
    }
    asked.iter().filter(|mount| mount.is_volume()).try_for_each(|mount| check(mount.storage()?))?;
    Ok(asked)
}

fn build(
    cx: &mut Cx,
    made: &mut Made,
    args: &Args,
    mut draft: Guest,
    mut asked: Vec<Mount>,
) -> Result<()> {
    let (vmid, source) = (draft.vmid, args.text("ostemplate"));
    let archive = args.flag("restore").then(|| recover(cx, args, &mut draft)).transpose()?;
    if asked.is_empty() {
        asked = match &archive {
            Some(archive) => recovered_mounts(cx, args, archive)?,
            None => Mount::parse("rootfs", &format!("{}:4", default_storage(args)))
                .into_iter()
                .collect(),
        };
    }
    for mount in asked {
        let mount = mount.provided(cx, made, vmid)?;
        if mount.is_volume() {
            cx.volume(&cx.node, mount.volume())?;
        }
        draft.set(&mount.slot, mount.print());
    }
    cx.work(1.0)?;
    // All that the old container had goes, also mount points that the backup left out.
    let reused: Vec<_> = disks(&draft.config).map(|(_, volid)| volid).collect();
    lifecycle::free_volumes(cx, vmid, &reused)?;
    *edit_ct(cx, vmid)? = Guest::new(KIND, vmid, &draft.node, fields([("lock", "create")]));
    match &archive {
        Some(archive) => {
            unpack_backup(cx, archive, source, &draft)?;
            archive.unpack_firewall(cx, args);
        }
        None => unpack_template(cx, args, &mut draft)?,
    }
    let hostname = format!("CT{vmid}");
    for (name, value) in [("hostname", hostname.as_str()), ("memory", "512"), ("swap", "512")] {
        draft.config.entry(name.into()).or_insert_with(|| value.into());
    }
    cx.guests.insert(draft);
    if archive.is_some_and(|archive| archive.config.get("template").is_some_and(|on| on == "1")) {
        cx.log("Convert restored container to template...");
        lifecycle::convert(cx, vmid)?;
    }
    Ok(())
}

fn unpack_template(cx: &mut Cx, args: &Args, draft: &mut Guest) -> Result<()> {
    let (node, source) = (cx.node.clone(), args.text("ostemplate"));
    let volid = cx.volid_of_path(source).unwrap_or_else(|| source.to_owned());
    let template =
        cx.volume(&node, &volid).cloned().inspect_err(|failure| cx.log(failure.text()))?;
    let (storage, name) = cx.parse_volid(&volid)?;
    cx.log(format!("extracting archive '{}'", storage.path_of(name.name)));
    let arch = if volid.contains("arm64") { "arm64" } else { "amd64" };
    if draft.get("arch").is_none() {
        cx.log(format!("Detected container architecture: {arch}"));
        draft.set("arch", arch);
    }
    let system =
        template.details.get("ostype").map_or_else(|| system_by_name(&volid), String::as_str);
    match draft.get("ostype") {
        None => draft.set("ostype", system),
        Some(given) if given == system || given == "unmanaged" => {}
        Some(given) => cx.log(format!("got unexpected ostype ({given} != {system})")),
    }
    // An unmanaged system is not set up, so it gets neither keys nor a password.
    let root = Mount::of(draft, "rootfs")?;
    if root.is_volume() && draft.get("ostype") != Some("unmanaged") {
        let login =
            ["password", "ssh-public-keys"].map(|key| Some((key.to_owned(), args.non_empty(key)?)));
        cx.volume_mut(&node, root.volume())?.details = login.into_iter().flatten().collect();
    }
    Ok(())
}

/// The sandbox does not open templates, so it goes by the names that their makers give them.
fn system_by_name(volid: &str) -> &'static str {
    let file = volid.rsplit('/').next().unwrap_or_default().to_lowercase();
    let named = options::SYSTEMS.split(' ').find(|system| file.contains(system));
    let is_centos = ["alma", "rocky"].iter().any(|name| file.contains(name));
    named.unwrap_or(if is_centos { "centos" } else { "debian" })
}

/// Reads the backup, and takes from it the options that the request leaves out.
fn recover(cx: &mut Cx, args: &Args, draft: &mut Guest) -> Result<Archive> {
    let source = args.text("ostemplate");
    cx.log(format!("recovering backed-up configuration from '{source}'"));
    let archive = Archive::read(cx, source, KIND)?;
    for (name, value) in &archive.config {
        let is_skipped = match family(name) {
            "rootfs" | "mp" | "template" => true,
            "unprivileged" => args.get(name).is_some(),
            _ => draft.get(name).is_some(),
        };
        if is_skipped {
            continue;
        }
        let is_nic = family(name) == "net";
        if is_nic {
            rights::require_bridge(cx, &options::NET.read(value))?;
        }
        let renews = is_nic && args.flag("unique");
        draft.set(name, if renews { options::with_new_mac(cx, value) } else { value.clone() });
    }
    let old = ct(cx, draft.vmid)?;
    let was_privileged = old.get("rootfs").is_some() && !old.is_on("unprivileged");
    if !draft.is_on("unprivileged") && !was_privileged && !cx.is_pve8() {
        cx.require("/", "Sys.Modify")?;
    }
    Ok(archive)
}

/// The backup's mounts, each volume as a request for a new one on the default storage.
fn recovered_mounts(cx: &Cx, args: &Args, archive: &Archive) -> Result<Vec<Mount>> {
    let request = |mut mount: Mount| {
        let (slot, kind) = (&mount.slot, mount.kind());
        match mount.get("size").and_then(formats::parse_size) {
            Some(size) if mount.is_volume() => {
                #[expect(clippy::cast_precision_loss, reason = "the server divides too")]
                let volume =
                    format!("{}:{}", default_storage(args), size as f64 / f64::from(1 << 30));
                mount.fields.insert("volume".into(), volume);
            }
            _ if mount.is_volume() => {
                fail!("unable to detect disk size - please specify {slot} (size)")
            }
            _ if slot == "rootfs" => {
                fail!(
                    "restoring rootfs to {kind} mount is only possible by specifying -rootfs manually!"
                )
            }
            _ if !cx.is_root() => {
                fail!("restoring '{slot}' to {kind} mount is only possible for root")
            }
            _ => {}
        }
        Ok(mount)
    };
    mounts(&archive.config).into_iter().map(request).collect()
}

fn unpack_backup(cx: &mut Cx, archive: &Archive, source: &str, draft: &Guest) -> Result<()> {
    cx.log(format!("restoring '{source}' now.."));
    cx.log(format!("extracting archive '{}'", archive.path));
    disks(&draft.config).try_for_each(|(slot, volid)| archive.unpack(cx, slot, volid))?;
    cx.log("merging backed-up and given configuration..");
    Ok(())
}

/// The root, and those mount points that are volumes and ask for it.
pub(in crate::routes) fn backup_plan(guest: &Guest) -> BackupPlan {
    let mut plan = BackupPlan::default();
    plan.log.extend(guest.get("hostname").map(|name| format!("CT Name: {name}")));
    for mount in mounts(&guest.config) {
        let (slot, path) = (&mount.slot, mount.get("mp").unwrap_or("/"));
        if mount.is_volume() && (slot == "rootfs" || mount.is_on("backup")) {
            plan.log.push(format!("including mount point {slot} ('{path}') in backup"));
            plan.disks.push((slot.clone(), mount.volume().to_owned()));
        } else {
            let reason = if mount.is_volume() { "disabled" } else { "not a volume" };
            plan.log.push(format!(
                "excluding {} mount point {slot} ('{path}') from backup ({reason})",
                mount.kind()
            ));
        }
    }
    plan
}
