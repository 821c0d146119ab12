//! `proxmox_disk`

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Args, Plan};
use stead_pve::{GuestKind, Needs, Vm};
use stead_pve_api::{Method, Params, PropertyString, Size};

use super::change::reconcile;
use super::lookup::{Found, Subject};
use super::settings::{Setting, Spelling, spell, wanted};
use crate::arguments::{at, text};
use crate::definition::{Definition, module};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("name"),
    Arg::int("vmid"),
    Arg::str("disk").required(),
    Arg::str("state")
        .default("present")
        .choices(&["present", "resized", "detached", "moved", "absent"]),
    Arg::str("create").default("regular").choices(&["disabled", "regular", "forced"]),
    Arg::str("storage"),
    Arg::str("size"),
    Arg::str("format").choices(&["raw", "cow", "qcow", "qed", "qcow2", "vmdk", "cloop"]),
    Arg::str("import_from"),
    Arg::str("iso_image"),
    Arg::int("bwlimit"),
    Arg::str("target_storage"),
    Arg::str("target_disk"),
    Arg::int("target_vmid"),
    Arg::bool("delete_moved"),
    Arg::int("timeout").default("600"),
];

/// Named as the drive's properties are.
const PROPERTIES: &[Arg] = &[
    Arg::str("aio").choices(&["native", "threads", "io_uring"]),
    Arg::bool("backup"),
    Arg::int("bps_max_length"),
    Arg::int("bps_rd_max_length"),
    Arg::int("bps_wr_max_length"),
    Arg::str("cache").choices(&["none", "writethrough", "writeback", "unsafe", "directsync"]),
    Arg::int("cyls"),
    Arg::bool("detect_zeroes"),
    Arg::str("discard").choices(&["ignore", "on"]),
    Arg::int("heads"),
    Arg::int("iops"),
    Arg::int("iops_max"),
    Arg::int("iops_max_length"),
    Arg::int("iops_rd"),
    Arg::int("iops_rd_max"),
    Arg::int("iops_rd_max_length"),
    Arg::int("iops_wr"),
    Arg::int("iops_wr_max"),
    Arg::int("iops_wr_max_length"),
    Arg::bool("iothread"),
    Arg::float("mbps"),
    Arg::float("mbps_max"),
    Arg::float("mbps_rd"),
    Arg::float("mbps_rd_max"),
    Arg::float("mbps_wr"),
    Arg::float("mbps_wr_max"),
    Arg::str("media").choices(&["cdrom", "disk"]),
    Arg::int("queues"),
    Arg::bool("replicate"),
    Arg::str("rerror").choices(&["ignore", "report", "stop"]),
    Arg::bool("ro"),
    Arg::bool("scsiblock"),
    Arg::int("secs"),
    Arg::str("serial"),
    Arg::bool("shared"),
    Arg::bool("snapshot"),
    Arg::bool("ssd"),
    Arg::str("trans").choices(&["auto", "lba", "none"]),
    Arg::str("werror").choices(&["enospc", "ignore", "report", "stop"]),
    Arg::str("wwn"),
];

const BUSES: &[(&str, u16)] = &[
    ("efidisk", 1),
    ("ide", 4),
    ("sata", 6),
    ("scsi", 31),
    ("tpmstate", 1),
    ("unused", 256),
    ("virtio", 16),
];

pub(super) const DISK: Definition =
    module!("proxmox_disk", ARGS, plan).about(Some(GuestKind::Vm)).rules(|spec| {
        spec.args(PROPERTIES)
            .required_one_of(&["name", "vmid"])
            .required_if("create", "forced", &["storage"])
            .required_if("state", "resized", &["size"])
            .mutually_exclusive(&["target_vmid", "target_storage"])
            .mutually_exclusive(&["mbps", "mbps_rd"])
            .mutually_exclusive(&["mbps", "mbps_wr"])
            .mutually_exclusive(&["iops", "iops_rd"])
            .mutually_exclusive(&["iops", "iops_wr"])
            .mutually_exclusive(&["import_from", "size"])
    });

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (slot, state) = (task.args.text("disk"), task.args.text("state"));
    check_arguments(task.args, slot)?;
    let found = task.require()?;
    let (mut plan, subject) = (found.plan(), format!("{slot} of {}", found.vm));
    let is_there = found.vm.state.config.raw(slot).is_some();
    match state {
        "present" => set(task, &mut plan, found, is_there)?,
        "detached" if slot.starts_with("unused") => {}
        "detached" => change(task, &mut plan, found, Spelling::Whole(String::new()))?,
        "absent" if is_there => remove(task, &mut plan, found),
        "absent" => {}
        "resized" if is_there => resize(task, &mut plan, found)?,
        "moved" if is_there => relocate(task, &mut plan, found)?,
        "moved" if has_been_handed_over(task)? => {}
        // An earlier task of a dry run would have made the disk.
        _ if task.is_expected("disk", &subject) => {
            let absence = task.args.error("disk", format!("{subject} does not exist"));
            let change = Change::new(&subject, Effect::Update).with_diff("", format!("{state}\n"));
            task.step(&mut plan, change, |_, _| Err(absence));
        }
        _ => return Err(task.args.error("disk", format!("{subject} does not exist"))),
    }
    let changes = plan.changes().next().is_some();
    if changes && !is_there && state == "present" {
        task.expect(&mut plan, "disk", &subject);
    }
    plan.set(
        "msg",
        format!("{subject} {} {state}", if changes { "is now" } else { "needs no change to be" }),
    );
    Ok(plan)
}

fn check_arguments(args: &Args, slot: &str) -> Result<()> {
    let fits = |(bus, slots): &(&str, u16)| {
        slot.strip_prefix(bus).and_then(|it| it.parse::<u16>().ok()).is_some_and(|it| it < *slots)
    };
    if !BUSES.iter().any(fits) {
        return Err(args
            .error("disk", format!("`{slot}` is not a slot for a disk"))
            .hint("use ide0 to ide3, sata0 to sata5, scsi0 to scsi30 or virtio0 to virtio15"));
    }
    // A burst needs its limit, and the length of a burst needs the burst.
    let bases = PROPERTIES.iter().map(Arg::name).filter_map(|name| {
        let base = name.strip_suffix("_length").or_else(|| name.strip_suffix("_max"))?;
        Some((name, if base.starts_with("bps") { format!("m{base}") } else { base.to_owned() }))
    });
    let others = [("target_disk", "target_vmid".to_owned()), ("iso_image", "media".to_owned())];
    match bases.chain(others).find(|(name, base)| args.is_given(name) && !args.is_given(base)) {
        Some((name, base)) => Err(args.error(name, format!("`{name}` needs `{base}`"))),
        None => Ok(()),
    }
}

fn change<'a>(
    task: &Rc<Task<'a>>,
    plan: &mut Plan<'a>,
    found: Found,
    value: Spelling,
) -> Result<()> {
    let settings = [Setting { argument: "disk", option: task.args.text("disk").to_owned(), value }];
    let wanted = wanted(&found.vm.state, &settings);
    reconcile(task, plan, found, &wanted, &settings).map(drop)
}

fn set<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, found: Found, is_there: bool) -> Result<()> {
    let (args, slot, vm) = (task.args, task.args.text("disk"), &found.vm);
    let is_forced = args.text("create") == "forced";
    let mut drive = PropertyString::parse("", "file");
    let mut add = |argument: &str, property: &str, value: &str| {
        drive.set(property, value).map_err(|error| at(args, argument, error))
    };
    if !is_there && args.text("create") == "disabled" {
        task.not_applied(
            &[slot],
            "it does not exist and `create` is disabled",
            "use `create: regular`",
        );
        return Ok(());
    } else if let Some(image) = text(args, "iso_image") {
        add("iso_image", "file", image)?;
    } else if is_there && !is_forced {
        warn_of_volume(task, vm);
        add("disk", "file", &vm.state.config.property(slot, "file").unwrap_or_default())?;
    } else {
        add("storage", "file", &new_volume(task)?)?;
        for argument in ["import_from", "format"] {
            text(args, argument)
                .map_or(Ok(()), |it| add(argument, &argument.replace('_', "-"), it))?;
        }
    }
    for name in PROPERTIES.iter().map(Arg::name) {
        args.get(name).map_or(Ok(()), |value| add(name, name, &spell(value)))?;
    }
    let Some(old) =
        vm.state.config.volume(slot).filter(|_| is_forced && !args.is_given("iso_image"))
    else {
        return change(task, plan, found, Spelling::Whole(drive.to_string()));
    };
    // The reconciler never allocates over a disk, which is just what is asked for here.
    let after = format!("{slot}: {drive}\nunused: {}\n", old.id);
    let change = Change::new(vm.to_string(), Effect::Update).with_diff(line(vm, slot), after);
    note_needs(task, vm, text(args, "storage"));
    let params = guarded(vm).with(slot, drive.to_string());
    task.step_on(plan, found, change, move |task, vm| {
        task.send(Method::Post, &vm.path().join("config"), &params)
    });
    Ok(())
}

/// As PVE is asked for one: `STORAGE:GIB`.
fn new_volume(task: &Task<'_>) -> Result<String> {
    let (args, storage) = (task.args, task.required("storage", "for a new disk")?);
    if args.is_given("import_from") {
        return Ok(format!("{storage}:0"));
    } else if args.text("media") == "cdrom" {
        return Ok(storage.to_owned());
    }
    Ok(format!(
        "{storage}:{}",
        Size::parse_gib(task.required("size", "for a new disk")?)
            .ok_or_else(|| bad_size(args))?
            .gib_text()
    ))
}

fn bad_size(args: &Args) -> stead_core::Diagnostic {
    args.error("size", format!("`{}` is not a size, such as `32G`", args.text("size")))
}

fn warn_of_volume(task: &Task<'_>, vm: &Vm) {
    let (config, slot) = (&vm.state.config, task.args.text("disk"));
    let Some(volume) = config.volume(slot) else { return };
    let mut differing: Vec<&str> = vec!["storage", "format"];
    differing.retain(|name| {
        text(task.args, name).is_some_and(|it| config.property(slot, name).as_deref() != Some(it))
    });
    let is_sized = !slot.starts_with("efidisk") && !slot.starts_with("tpmstate");
    differing.extend(
        (is_sized && text(task.args, "size").and_then(Size::parse_gib) > volume.size)
            .then_some("size"),
    );
    task.not_applied(&differing, "the disk exists", "use `state: moved` or `state: resized`");
}

fn resize<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, found: Found) -> Result<()> {
    let (slot, size) = (task.args.text("disk"), task.args.text("size"));
    let Some(volume) = found.vm.state.config.volume(slot).filter(|it| !it.id.starts_with('/'))
    else {
        return Err(task
            .args
            .error("disk", format!("{slot} of {} is no volume that can grow", found.vm)));
    };
    let (base, size) = size.strip_prefix('+').map_or((None, size), |more| (volume.size, more));
    let size = Size::parse(size).and_then(|it| it.bytes().checked_add(base.map_or(0, Size::bytes)));
    let size = size.ok_or_else(|| bad_size(task.args))?.to_string();
    change(task, plan, found, Spelling::Properties(vec![("size".to_owned(), size)]))
}

fn relocate<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, found: Found) -> Result<()> {
    let (args, slot, vm) = (task.args, task.args.text("disk"), &found.vm);
    let target = if let Some(id) = task.id("target_vmid")? {
        let other = task.or_foreseen(task.observe(id)?, &Subject::Id(id), "target_vmid")?;
        task.needs_on(&other.vm, "VM.Config.Disk");
        other.vm.to_string()
    } else {
        let storage = task.required("target_storage", "to move a disk, or else `target_vmid`")?;
        let has =
            |property, wanted| vm.state.config.property(slot, property).as_deref() == Some(wanted);
        if has("storage", storage)
            && text(args, "format").is_none_or(|format| has("format", format))
        {
            return Ok(());
        }
        storage.to_owned()
    };
    let own_storage = vm.state.config.property(slot, "storage");
    note_needs(task, vm, text(args, "target_storage").or(own_storage.as_deref()));
    let given = [
        ("storage", "target_storage"),
        ("target-vmid", "target_vmid"),
        ("target-disk", "target_disk"),
        ("format", "format"),
        ("bwlimit", "bwlimit"),
    ];
    let params = given.into_iter().fold(guarded(vm), |params, (name, argument)| {
        params.maybe(name, args.get(argument).map(spell))
    });
    let params = params.with("disk", slot).with("delete", args.flag("delete_moved"));
    let change = Change::new(vm.to_string(), Effect::Update)
        .with_diff(line(vm, slot), format!("{slot}: moved to {target}\n"));
    task.step_on(plan, found, change, move |task, vm| {
        task.send(Method::Post, &vm.path().join("move_disk"), &params)
    });
    Ok(())
}

/// Whether the slot that the disk was to go to, in another VM, has one.
fn has_been_handed_over(task: &Task<'_>) -> Result<bool> {
    let Some(id) = task.id("target_vmid")? else { return Ok(false) };
    let slot = text(task.args, "target_disk").unwrap_or(task.args.text("disk"));
    Ok(task.observe(id)?.is_some_and(|other| other.state.config.volume(slot).is_some()))
}

fn remove<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, found: Found) {
    let (slot, vm) = (task.args.text("disk"), &found.vm);
    let lost = vm.state.config.volume(slot).filter(|volume| vm.owns(&volume.id));
    let effect =
        lost.map_or(Effect::Update, |volume| Effect::Destroy { lost: vec![volume.to_string()] });
    let change = Change::new(vm.to_string(), effect).with_diff(line(vm, slot), "");
    let storage = vm.state.config.property(slot, "storage").filter(|_| change.destroys());
    note_needs(task, vm, storage.as_deref());
    let params = guarded(vm).with("delete", slot).with("force", true);
    task.step_on(plan, found, change, move |task, vm| {
        task.send(Method::Post, &vm.path().join("config"), &params)
    });
}

fn note_needs(task: &Task<'_>, vm: &Vm, storage: Option<&str>) {
    let mut needs = Needs::to_change(vm, "VM.Config.Disk");
    if vm.state.config.raw(task.args.text("disk")).is_some_and(|it| it.contains("media=cdrom")) {
        needs.on_guest("VM.Config.CDROM");
    }
    storage.inspect(|storage| needs.space_on(storage));
    task.cluster.note(&needs);
}

/// Parameters with which PVE refuses the write if the VM is no longer as it was seen.
fn guarded(vm: &Vm) -> Params {
    Params::new().maybe("digest", vm.state.config.raw("digest"))
}

fn line(vm: &Vm, slot: &str) -> String {
    format!("{slot}: {}\n", vm.state.config.raw(slot).unwrap_or_default())
}
