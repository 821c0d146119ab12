//! The states that switch a guest on, off or away.

use std::rc::Rc;
use std::time::{Duration, Instant};

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::Plan;
use stead_pve::{Destruction, GuestKind, Needs, Vm, Watcher};
use stead_pve_api::{Method, Params, Path};

use super::lookup::{Found, Subject, name_of};
use crate::arguments::text;
use crate::task::Task;

type Work = fn(&Task<'_>, &Vm) -> Result<()>;

pub(crate) fn switch<'a>(task: &Rc<Task<'a>>, state: &str) -> Result<Plan<'a>> {
    let found = task.require()?;
    let (vm, force) = (&found.vm, task.args.flag("force"));
    let mut plan = found.plan();
    // As upstream, the status from before the task.
    let status = if vm.state.running { "running" } else { "stopped" };
    if vm.kind() == GuestKind::Vm {
        plan.set("status", status);
    }
    let (outcome, work): (&str, Option<Work>) = match (state, vm.state.running) {
        ("current", _) => {
            plan.set("msg", format!("VM {} with vmid = {} is {status}", name_of(vm), vm.id));
            return Ok(plan);
        }
        ("started", true) => ("is already running", None),
        ("started", false) if vm.state.config.is_template() => {
            return Err(task
                .args
                .error("state", format!("{vm} is a template, which cannot be started")));
        }
        ("started", false) => ("started", Some(|task, vm| task.cluster.start(vm, &task.job()))),
        ("stopped", false) => ("is already stopped", None),
        ("stopped", true) if force => {
            ("is shutting down", Some(|task, vm| task.cluster.shut_down(vm, &task.job())))
        }
        ("stopped", true) => ("is shutting down", Some(shut_down_unforced)),
        (_, false) => ("is not running", None),
        ("restarted", true) if vm.kind() == GuestKind::Container => {
            ("is restarted", Some(restart_container))
        }
        ("restarted", true) if force => {
            ("is restarted", Some(|task, vm| send(task, vm, "reset", &Params::new())))
        }
        ("restarted", true) => {
            ("is restarted", Some(|task, vm| send(task, vm, "reboot", &Params::new())))
        }
        ("paused", true) if is_paused(task, vm)? => ("is already paused", None),
        ("paused", true) => {
            ("is suspending", Some(|task, vm| send(task, vm, "suspend", &Params::new())))
        }
        _ => (
            "is suspending",
            Some(|task, vm| send(task, vm, "suspend", &Params::new().with("todisk", true))),
        ),
    };
    plan.set("msg", format!("VM {} {outcome}", vm.id));
    if let Some(work) = work {
        task.needs_on(vm, "VM.PowerMgmt");
        let effect = if vm.state.running { Effect::Disrupt } else { Effect::Update };
        let change = Change::new(vm.to_string(), effect)
            .with_diff(format!("{status}\n"), format!("{state}\n"));
        task.step_on(&mut plan, found, change, work);
    }
    Ok(plan)
}

fn status_path(vm: &Vm, action: &str) -> Path {
    vm.path().join("status").join(action)
}

fn restart_container(task: &Task<'_>, container: &Vm) -> Result<()> {
    if task.args.flag("force") {
        return task.cluster.restart(container, &task.job());
    }
    shut_down_unforced(task, container)?;
    task.cluster.start(container, &task.job())
}

fn is_paused(task: &Task<'_>, vm: &Vm) -> Result<bool> {
    Ok(task.cluster.client().get(&status_path(vm, "current"))?["qmpstatus"] == "paused")
}

fn send(task: &Task<'_>, vm: &Vm, action: &str, params: &Params) -> Result<()> {
    let timeouts = task.job().timeouts;
    task.progress(&format!("waiting for the {action} of {} {}", vm.kind(), vm.id));
    // PVE's own answer to a guest that does not react comes after the timeout that it was given.
    let patience = timeouts.task + Duration::from_secs(10);
    let warnings =
        task.cluster.client().finish(Method::Post, &status_path(vm, action), params, patience)?;
    for warning in warnings {
        task.warn(Diagnostic::warning(warning));
    }
    Ok(())
}

fn shut_down_unforced(task: &Task<'_>, vm: &Vm) -> Result<()> {
    let (grace, started) = (task.job().timeouts.shutdown, Instant::now());
    let hint = "raise `timeout`, or add `force: true` to cut the power after it";
    send(task, vm, "shutdown", &Params::new().with("timeout", grace.as_secs()))
        .map_err(|error| error.hint(hint))?;
    // Under HA the task only hands the request over.
    while vm.ha_managed
        && task.cluster.observe_as(vm.kind(), vm.id)?.is_some_and(|now| now.state.running)
    {
        if started.elapsed() > grace + task.job().timeouts.stop {
            return Err(Diagnostic::error(format!("the HA manager has not stopped {vm}")));
        }
        task.cluster.client().cancel().sleep(Duration::from_millis(500))?;
    }
    Ok(())
}

pub(crate) fn remove<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    let Some(vm) = task.find()? else { return already_absent(task) };
    require_name(task, &vm)?;
    let found = Found::real(vm);
    let (mut plan, vm) = (found.plan(), &found.vm);
    if vm.state.running && !args.flag("force") {
        let summary = format!("{vm} is running, so it is not removed");
        plan.set("msg", &summary);
        plan.report
            .warnings
            .push(Diagnostic::warning(summary).hint("stop it first, or add `force: true`"));
        return Ok(plan);
    }
    let how = Destruction {
        force_stop: vm.kind() == GuestKind::Container,
        purge: args.flag("purge"),
        unreferenced_disks: args.flag("destroy_unreferenced_disks"),
    };
    let mut needs = Needs::for_vm(vm);
    needs.add_destroy(vm);
    task.cluster.note(&needs);
    let mut change = task.cluster.plan_destruction(vm, how)?.with_diff(configuration(vm), "");
    if let (Effect::Destroy { lost }, true) = (&mut change.effect, how.unreferenced_disks) {
        lost.push(format!("every other volume that carries the id {}", vm.id));
    }
    plan.set("msg", format!("VM {} removed", vm.id));
    task.step_on(&mut plan, found, change, move |task, vm| {
        observe_unchanged(task, vm)?
            .map_or(Ok(()), |now| task.cluster.destroy(&now, how, &task.job()))
    });
    Ok(plan)
}

/// Ids are reused, so a stale one may be a stranger's.
pub(crate) fn require_name(task: &Task<'_>, vm: &Vm) -> Result<()> {
    let argument = task.name_argument();
    text(task.args, argument).filter(|name| vm.name() != Some(name)).map_or(Ok(()), |name| {
        Err(task
            .args
            .error(argument, format!("{vm} is not named `{name}`, so it is not removed"))
            .hint("correct the name or the id, or give only one of them"))
    })
}

pub(crate) fn configuration(vm: &Vm) -> String {
    let options = vm.state.config.iter().filter(|(option, _)| *option != "digest");
    options.map(|(option, value)| format!("{option}: {value}\n")).collect::<Vec<_>>().concat()
}

/// For just before a loss: the question of consent may have been open for a long time.
pub(crate) fn observe_unchanged(task: &Task<'_>, vm: &Vm) -> Result<Option<Vm>> {
    match task.cluster.observe_as(vm.kind(), vm.id)? {
        Some(now) if now.state != vm.state => Err(Diagnostic::error(format!(
            "{vm} has changed in the meantime, so it is not removed"
        ))),
        now => Ok(now),
    }
}

fn already_absent<'a>(task: &Task<'_>) -> Result<Plan<'a>> {
    let mut plan = Plan::new();
    match task.subject()? {
        Subject::Id(id) => plan.set("vmid", id.get()),
        Subject::Name(name) => {
            crate::connection::blindness(task.client()).map_or(Ok(()), Err)?;
            plan.set("msg", format!("VM with name = {name} is already absent"));
        }
    }
    Ok(plan)
}
