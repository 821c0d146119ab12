//! Making one guest, however often and from wherever the task runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Plan, Report};
use stead_pve::{Cloning, Job, Needs, NewId, State, Vm, Wanted, Watcher};
use stead_pve_api::{Json, Loose, VmId, path};
use stead_template::Dict;

use super::lookup::{Found, Subject, name_of};
use super::settings;
use crate::arguments::text;
use crate::task::Task;

/// How long a clone that has claimed an id is given to show its name.
const NAMING_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) fn report_existing(task: &Task<'_>, vm: &Vm, report: &mut Report) {
    let (id, name) = (vm.id, name_of(vm));
    report.set("vmid", id.get());
    if !task.clones() {
        return report.set("msg", format!("VM with vmid <{id}> already exists"));
    }
    report.set("msg", format!("vmid {id} with VM name {name} already exists"));
    if let Some(wanted) = text(task.args, "name").filter(|wanted| *wanted != name) {
        report.warn(format!(
            "nothing was cloned: `newid` is taken by {vm}, which is not named `{wanted}`"
        ));
    }
}

/// Does what the creation itself could not, and gives the guest as it is then.
pub(crate) fn finish(task: &Task<'_>, vm: &Vm, wanted: &Wanted, report: &mut Report) -> Result<Vm> {
    report.set("vmid", vm.id.get());
    let rest = stead_pve::plan(&vm.state, wanted).map_err(Diagnostic::from);
    let done = rest.and_then(|rest| task.cluster.apply(vm, &rest, &task.job()).map(|()| rest));
    let hint = format!("{vm} exists now: finish it with `update: true`, or remove it");
    task.cluster.observe_again(vm, &done.map_err(|error| error.hint(hint))?)
}

/// The VM as it is expected to be, with the id that it would get now.
pub(crate) fn foresee(task: &Task<'_>, state: State) -> Result<Vm> {
    let (id, is_fixed) = match task.subject()? {
        Subject::Id(id) => (id, true),
        Subject::Name(_) => (task.cluster.next_id()?, false),
    };
    task.client().check_new_in_fence(Some(id), state.pool.as_deref())?;
    task.cluster.note(&Needs::to_create(Some(id), state.pool.as_deref()));
    Ok(task.session.foresee(Vm { id, state, ha_managed: false }, is_fixed))
}

/// The new VM, or `None` with the report set right if another process made it first.
pub(crate) fn make(
    task: &Task<'_>,
    foreseen: &Vm,
    report: &mut Report,
    request: impl FnOnce(&NewId, &Job<'_>) -> Result<Vm>,
) -> Result<Option<Vm>> {
    task.session.forget(foreseen.id);
    // The id was a guess, and must not be reported if the work fails.
    report.fields = Dict::new();
    let id = if let Subject::Id(id) = task.subject()? { NewId::Fixed(id) } else { NewId::Next };
    let race = Race { task, winner: RefCell::new(None), is_withdrawn: Cell::new(false) };
    let error = match request(&id, &Job { watcher: &race, ..task.job() }) {
        Ok(vm) => return Ok(Some(vm)),
        Err(error) => error,
    };
    let winner = match race.winner.take() {
        None if race.is_withdrawn.get() => task.find()?.filter(|vm| vm.name() == foreseen.name()),
        winner => winner,
    };
    report_existing(task, &winner.ok_or(error)?, report);
    report.changed = Some(false);
    Ok(None)
}

/// Looks for the VM once more before each attempt. PVE hands out the same id until it is taken,
/// so of two processes one loses the id, and finds the other's VM before it tries the next.
struct Race<'a> {
    task: &'a Task<'a>,
    winner: RefCell<Option<Vm>>,
    is_withdrawn: Cell<bool>,
}

impl Watcher for Race<'_> {
    fn progress(&self, message: &str) {
        self.task.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.task.warn(warning);
    }

    fn intend(&self, _: &str, _: VmId) -> Result<()> {
        self.is_withdrawn.set(false);
        if let Subject::Name(_) = self.task.subject()? {
            self.await_names()?;
        }
        let Some(vm) = self.task.find()? else { return Ok(()) };
        let error = Diagnostic::error(format!("{vm} has just been made by another process"));
        self.winner.replace(Some(vm));
        Err(error)
    }

    fn withdraw(&self) -> Result<()> {
        self.is_withdrawn.set(true);
        Ok(())
    }
}

impl Race<'_> {
    /// A VM that is being made holds its id for a moment before it has any option.
    fn await_names(&self) -> Result<()> {
        let client = self.task.cluster.client();
        let guests = self.task.resources("vm")?;
        let is_being_made = |guest: &&Json| guest["lock"] == "clone" || guest["lock"] == "create";
        let is_nameless =
            |it: Json| it["name"].is_null() && it["hostname"].is_null() && !it["lock"].is_null();
        let started = Instant::now();
        for guest in guests.iter().filter(is_being_made) {
            let part = |name: &str| guest[name].text().unwrap_or_default();
            let config = path!["nodes", part("node"), part("type"), part("vmid"), "config"];
            while started.elapsed() < NAMING_PATIENCE && client.get(&config).is_ok_and(is_nameless)
            {
                client.cancel().sleep(Duration::from_millis(50))?;
            }
        }
        Ok(())
    }
}

/// Notes what the clone needs, and fails now if it cannot be made.
pub(crate) fn check_clone(task: &Task<'_>, source: &Found, cloning: &Cloning) -> Result<()> {
    let mut needs = Needs::default();
    if source.vm.state.node.is_empty() {
        needs.add_hidden_clone(None, cloning);
    } else {
        needs.add_clone(&source.vm, cloning);
    }
    task.cluster.note(&needs);
    if !source.is_real() {
        return Ok(());
    }
    task.cluster
        .check_clone(&source.vm, cloning)
        .map_err(|fault| settings::locate(task.args, &[], fault))
}

/// The plan of one clone. `describe` reports it: first as it is foreseen, then as it is made.
pub(crate) fn plan_clone<'a>(
    task: &Rc<Task<'a>>,
    (source, cloning): (Found, Cloning),
    foreseen: Vm,
    describe: impl Fn(&Vm) -> String + 'a,
) -> Plan<'a> {
    let report_on = move |vm: &Vm, report: &mut Report| {
        report.set("vmid", vm.id.get());
        report.set("msg", describe(vm));
    };
    let mut plan = Plan::new();
    report_on(&foreseen, &mut plan.report);
    let kind = if cloning.full == Some(true) { "full" } else { "linked" };
    let change = Change::new(foreseen.to_string(), Effect::Create)
        .with_diff("", format!("a {kind} clone of {}\n", source.vm));
    task.step(&mut plan, change, move |task, report| {
        let copy =
            |id: &NewId, job: &Job<'_>| task.cluster.clone_vm(source.real_vm()?, id, &cloning, job);
        if let Some(made) = make(task, &foreseen, report, copy)? {
            report_on(&made, report);
        }
        Ok(())
    });
    plan
}
