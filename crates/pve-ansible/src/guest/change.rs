//! From what a task wants of a guest to the step that brings it about.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::Plan;
use stead_pve::{Needs, State, Vm, Wanted};

use super::lookup::Found;
use super::settings::{self, Setting};
use crate::task::Task;

pub(crate) fn make_template<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let found = task.require()?;
    if found.vm.state.running && !task.args.flag("force") {
        let summary = format!("{} is running, so it cannot become a template", found.vm);
        return Err(task.args.error("state", summary).hint("stop it first, or add `force: true`"));
    }
    let mut wanted = Wanted::new(found.vm.kind());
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
pub(crate) fn reconcile<'a>(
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
    require_digest(task, &found.vm)?;
    if found.is_real() {
        task.client().check_in_fence(found.vm.id)?;
    }
    let change = as_one_change(&found.vm, &work);
    task.step_on(plan, found, change, move |task, vm| task.cluster.apply(vm, &work, &task.job()));
    Ok(true)
}

pub(crate) fn require_digest(task: &Task<'_>, vm: &Vm) -> Result<()> {
    let given = crate::arguments::text(task.args, "digest");
    if given.is_some_and(|digest| vm.state.config.raw("digest") != Some(digest)) {
        return Err(task.args.error("digest", format!("{vm} has changed since `digest` was read")));
    }
    Ok(())
}

/// Fails now for what would fail half-way: a missing storage or bridge, an option for root alone.
pub(crate) fn checked_plan(
    task: &Task<'_>,
    state: &State,
    wanted: &Wanted,
    settings: &[Setting],
) -> Result<stead_pve::Plan> {
    let locate = |fault| settings::locate(task.args, settings, fault);
    let work = stead_pve::plan(state, wanted).map_err(locate)?;
    let mut needs = Needs::for_guest(None, state.pool.as_deref());
    needs.add_plan(state, &work);
    task.cluster.note(&needs);
    if task.cluster.is_hindered(&needs) {
        return Ok(work);
    }
    task.cluster.check(state, &work).into_iter().next().map_or(Ok(work), |fault| Err(locate(fault)))
}

/// The operations are applied together, so they are one change with the gravest of their effects.
pub(crate) fn as_one_change(vm: &Vm, work: &stead_pve::Plan) -> Change {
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
