//! Changing the options of a VM that exists.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::Plan;
use stead_pve::{State, Vm, Want, Wanted};
use stead_pve_api::{Method, Params, path};
use stead_template::crypt;

use super::options::{self, Setting};
use super::task::{Found, Task, name_of};
use crate::connection::text;

pub(super) fn update<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, found) = (task.args, task.require()?);
    let vm = &found.vm;
    let is_skipped = |setting: &Setting| setting.is_unsafe() && !args.flag("update_unsafe");
    let (skipped, applied): (Vec<_>, Vec<_>) =
        options::settings(args)?.into_iter().partition(is_skipped);
    let mut wanted = options::wanted(&applied);
    wanted.template = args.flag("template");
    wanted.replace_password =
        text(args, "cipassword").is_some_and(|it| !has_password(task, vm, it));

    let mut plan = found.plan();
    let warning = options::skipped_warning(
        &vm.state,
        &skipped,
        "they are disks or NICs",
        "add `update_unsafe: true`, which keeps volumes and MAC addresses",
    );
    plan.report.warnings.extend(warning);
    if text(args, "pool").is_some_and(|pool| vm.state.pool.as_deref() != Some(pool)) {
        plan.report.warn("not applied, because only a new VM is put in a pool: `pool`");
    }
    let subject = format!("VM {} with vmid {}", text(args, "name").unwrap_or(name_of(vm)), vm.id);
    let changes = reconcile(task, &mut plan, found, &wanted, &applied)?;
    plan.set("msg", format!("{subject} {}", if changes { "updated" } else { "is up to date" }));
    Ok(plan)
}

/// The configuration hides the password, but cloud-init's user data has it or its hash. Where
/// that cannot be read, the password is written again.
fn has_password(task: &Task<'_>, vm: &Vm, password: &str) -> bool {
    let path = path!["nodes", vm.state.node, "qemu", vm.id, "cloudinit", "dump"];
    let dump =
        || task.cluster.client().request(Method::Get, &path, &Params::new().with("type", "user"));
    vm.state.config.raw("cipassword").is_some()
        && dump().is_ok_and(|dump| {
            let stored = dump
                .as_str()
                .and_then(|it| it.lines().find_map(|line| line.strip_prefix("password: ")));
            stored.is_some_and(|stored| stored == password || crypt::verify(password, stored))
        })
}

pub(super) fn delete<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let found = task.require()?;
    let mut wanted = Wanted::default();
    for option in task.args.text("delete").split([',', ';', ' ']).filter(|it| !it.is_empty()) {
        wanted.option(option, Want::Unset);
    }
    let (mut plan, subject) = (found.plan(), found.vm.to_string());
    let changes = reconcile(task, &mut plan, found, &wanted, &[])?;
    plan.set(
        "msg",
        format!(
            "{subject} {} these options",
            if changes { "no longer has" } else { "has none of" }
        ),
    );
    Ok(plan)
}

pub(super) fn make_template<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let found = task.require()?;
    if found.vm.state.running && !task.args.flag("force") {
        let summary = format!("{} is running, so it cannot become a template", found.vm);
        return Err(task.args.error("state", summary).hint("stop it first, or add `force: true`"));
    }
    let mut wanted = Wanted::default();
    wanted.template = true;
    let (mut plan, id) = (found.plan(), found.vm.id);
    let changes = reconcile(task, &mut plan, found, &wanted, &[])?;
    plan.set(
        "msg",
        format!(
            "VM {id} is {}",
            if changes { "converting to template" } else { "already a template" }
        ),
    );
    Ok(plan)
}

/// Adds the step that makes the VM as `wanted`, and says whether one was needed.
fn reconcile<'a>(
    task: &Rc<Task<'a>>,
    plan: &mut Plan<'a>,
    found: Found,
    wanted: &Wanted,
    settings: &[Setting],
) -> Result<bool> {
    let work = checked_plan(task, &found.vm.state, wanted, settings)?;
    if work.is_empty() {
        return Ok(false);
    }
    let change = as_one_change(&found.vm, &work);
    task.step_on(plan, found, change, move |task, vm| task.cluster.apply(vm, &work, &task.job()));
    Ok(true)
}

/// Fails now for what would fail half-way: a missing storage or bridge, an option for root alone.
pub(super) fn checked_plan(
    task: &Task<'_>,
    state: &State,
    wanted: &Wanted,
    settings: &[Setting],
) -> Result<stead_pve::Plan> {
    let locate = |fault| options::locate(task.args, settings, fault);
    let work = stead_pve::plan(state, wanted).map_err(locate)?;
    task.cluster.check(state, &work).into_iter().next().map_or(Ok(work), |fault| Err(locate(fault)))
}

/// The operations are applied together, so they are one change with the gravest of their effects.
pub(super) fn as_one_change(vm: &Vm, work: &stead_pve::Plan) -> Change {
    let (mut before, mut after, mut effect) = (String::new(), String::new(), Effect::Update);
    for change in work.changes(vm) {
        let diff = change.diff.unwrap_or_default();
        before += &diff.before;
        after += &diff.after;
        match (&mut effect, change.effect) {
            (Effect::Destroy { lost }, Effect::Destroy { lost: more }) => lost.extend(more),
            (Effect::Destroy { .. }, _) | (_, Effect::Update) => {}
            (_, graver) => effect = graver,
        }
    }
    Change::new(vm.to_string(), effect).with_diff(before, after)
}
