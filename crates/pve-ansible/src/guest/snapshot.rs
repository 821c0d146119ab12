//! `proxmox_snap` and `proxmox_snap_info`

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::{GuestKind, Vm};
use stead_pve_api::{Json, Loose, Method, Params};
use stead_template::{Dict, dict};

use super::lookup::Found;
use crate::arguments::text;
use crate::definition::{Definition, info, module};
use crate::result::listing;
use crate::task::Task;

const GUEST: &[Arg] = &[Arg::str("vmid"), Arg::str("hostname")];

const ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(&["present", "absent", "rollback"]),
    Arg::str("snapname").default("ansible_snap"),
    Arg::str("description"),
    Arg::bool("force").default("false"),
    Arg::bool("unbind").default("false"),
    Arg::bool("vmstate").default("false"),
    Arg::int("retention").default("0"),
    Arg::int("timeout").default("30"),
];

pub(super) const SNAP: Definition =
    module!("proxmox_snap", ARGS, plan).about(None).rules(|spec| spec.args(GUEST));
pub(super) const SNAP_INFO: Definition =
    info!("proxmox_snap_info", &[Arg::str("snapname")], read).rules(|spec| spec.args(GUEST));

fn read(task: &Task<'_>) -> Result<Dict> {
    let all = task.read_on(&task.require()?, &["snapshot"])?;
    let Some(name) = text(task.args, "snapname") else {
        return Ok(listing("snapshots", all.items().to_vec()));
    };
    Ok(match all.items().iter().find(|snapshot| snapshot["name"] == name) {
        Some(snapshot) => dict! { "snapshot" => snapshot },
        None => listing("snapshots", []).with("msg", format!("there is no snapshot `{name}`")),
    })
}

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, name, found) = (task.args, task.args.text("snapname"), task.require()?);
    if name == "current" {
        return Err(
            args.error("snapname", "`current` stands for the guest as it is, and is no snapshot")
        );
    }
    let all = oldest_first(task.read_on(&found, &["snapshot"])?.items());
    let (vm, exists) = (&found.vm, all.iter().any(|other| other == name));
    let (mut plan, subject) = (found.plan(), format!("the snapshot {name} of {vm}"));
    plan.report.fields.remove("vmid");
    let outcome = match (args.text("state"), exists) {
        ("present", true) => "exists",
        ("absent", false) => "does not exist",
        ("present", false) => {
            let kept = usize::try_from(args.int("retention").unwrap_or_default())
                .ok()
                .filter(|kept| *kept > 0);
            let (vm, surplus) =
                (vm.clone(), kept.map_or(0, |kept| (all.len() + 1).saturating_sub(kept)));
            take(task, &mut plan, found)?;
            task.expect(&mut plan, "snapshot", &subject);
            for old in &all[..surplus] {
                delete(task, &mut plan, &vm, old);
            }
            "is taken"
        }
        ("absent", true) => {
            delete(task, &mut plan, vm, name);
            "is removed"
        }
        _ if exists || task.is_expected("snapshot", &subject) => {
            let lost = vec![format!("all that has changed in it since the snapshot {name}")];
            let change = Change::new(task.cluster.with_last_backup(vm), Effect::Destroy { lost })
                .with_diff("current\n", format!("{name}\n"));
            task.needs_on(vm, "VM.Snapshot.Rollback|VM.Snapshot");
            let path = vm.path().join("snapshot").join(name).join("rollback");
            task.request(&mut plan, change, Method::Post, path, Params::new());
            "is rolled back to"
        }
        _ => return Err(args.error("snapname", format!("{subject} does not exist"))),
    };
    plan.set("msg", format!("{subject} {outcome}"));
    Ok(plan)
}

/// Their names. Of two from the same second, the parent is the older.
fn oldest_first(listed: &[Json]) -> Vec<String> {
    let depth = |snapshot: &Json| {
        let parent = |child: &&Json| listed.iter().find(|other| other["name"] == child["parent"]);
        std::iter::successors(Some(snapshot), parent).take(listed.len()).count()
    };
    let mut real: Vec<&Json> =
        listed.iter().filter(|snapshot| snapshot["name"] != "current").collect();
    real.sort_by_cached_key(|snapshot| (snapshot["snaptime"].integer(), depth(snapshot)));
    real.into_iter().filter_map(|snapshot| snapshot["name"].text()).collect()
}

fn delete<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, vm: &Vm, name: &str) {
    task.needs_on(vm, "VM.Snapshot");
    let effect = Effect::Destroy { lost: vec![format!("its snapshot {name}")] };
    let change = Change::new(vm.to_string(), effect).with_diff(format!("snapshot: {name}\n"), "");
    let params = Params::new().maybe("force", task.args.flag("force").then_some(true));
    task.request(plan, change, Method::Delete, vm.path().join("snapshot").join(name), params);
}

fn take<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, found: Found) -> Result<()> {
    let (args, vm) = (task.args, &found.vm);
    task.needs_on(vm, "VM.Snapshot");
    let params = Params::new()
        .with("snapname", args.text("snapname"))
        .maybe("description", text(args, "description"))
        .maybe("vmstate", (vm.kind() == GuestKind::Vm).then_some(args.flag("vmstate")));
    if vm.kind() == GuestKind::Container && args.flag("vmstate") {
        task.not_applied(&["vmstate"], "a container's memory cannot be saved", "leave it out");
    }
    let unbinds = args.flag("unbind") && !vm.state.config.slots("mp").is_empty();
    if unbinds {
        task.require_root("unbind")?;
    }
    let effect = if unbinds && vm.state.running { Effect::Disrupt } else { Effect::Create };
    let change = Change::new(vm.to_string(), effect)
        .with_diff("", format!("snapshot: {}\n", args.text("snapname")));
    task.step_on(plan, found, change, move |task, vm| {
        let snapshot = || task.send(Method::Post, &vm.path().join("snapshot"), &params);
        if unbinds { without_mounts(task, vm, snapshot) } else { snapshot() }
    });
    Ok(())
}

/// The mounts are put back, and the container is started again, even if the work fails.
fn without_mounts(
    task: &Task<'_>,
    container: &Vm,
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (config, path) = (&container.state.config, container.path().join("config"));
    let mounts: Vec<(&str, &str)> =
        config.iter().filter(|(option, _)| option.starts_with("mp")).collect();
    let slots: Vec<&str> = mounts.iter().map(|(slot, _)| *slot).collect();
    if container.state.running {
        task.cluster.shut_down(container, &task.job())?;
    }
    let done = task
        .send(Method::Put, &path, &Params::new().with("delete", slots.join(",")))
        .and_then(|()| work());
    task.send(Method::Put, &path, &mounts.iter().copied().collect()).map_err(|error| {
        let lines: Vec<String> =
            mounts.iter().map(|(slot, mount)| format!("{slot}: {mount}")).collect();
        error.hint(format!("put these mounts back by hand: {}", lines.join("; ")))
    })?;
    if container.state.running {
        task.cluster.start(container, &task.job())?;
    }
    done
}
