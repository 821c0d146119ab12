//! Cloning and creating: one VM, however often and from wherever the task runs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_module::{Plan, Report};
use stead_pve::{Cloning, Config, GuestKind, Job, NewId, State, Vm, Want, Watcher};
use stead_pve_api::{Json, Loose, Method, Params, VmId, path};
use stead_template::Dict;

use super::options::{self, Setting};
use super::task::{Found, Subject, Task, name_of};
use super::update;
use crate::connection::text;

/// How long a clone that has claimed an id is given to show its name.
const NAMING_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn clone<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    let (naming, skipped): (Vec<_>, Vec<_>) =
        options::settings(args)?.into_iter().partition(|setting| setting.option == "name");
    let warning = |state: &State| {
        options::skipped_warning(
            state,
            &skipped,
            "a clone takes its source's options",
            "set them in a second task, with `update: true`",
        )
    };
    if let Some(vm) = task.find()? {
        let mut plan = Plan::new();
        report_existing(task, &vm, &mut plan.report);
        plan.report.warnings.extend(warning(&vm.state));
        return Ok(plan);
    }
    let source = source(task)?;
    let owned = |name| text(args, name).map(str::to_owned);
    let cloning = Cloning {
        kib_per_second: None,
        node: owned("target").or(owned("node")).unwrap_or_default(),
        name: owned("name"),
        description: None,
        pool: owned("pool"),
        full: Some(args.flag("full")),
        storage: owned("storage"),
        format: owned("format").filter(|format| format != "unspecified"),
        snapshot: owned("snapname"),
    };
    if source.is_real() {
        task.cluster
            .check_clone(&source.vm, &cloning)
            .map_err(|fault| options::locate(args, &[], fault))?;
    }
    let mut state = cloning.predict(&source.vm);
    update::checked_plan(task, &state, &options::wanted(&naming), &naming)?;
    let name = owned("name").unwrap_or_else(|| format!("Copy-of-VM-{}", name_of(&source.vm)));
    state.config = state.config.iter().chain([("name", name.as_str())]).collect();
    let foreseen = foresee(task, state)?;

    let source_id = source.vm.id;
    let describe = move |vm: &Vm, report: &mut Report| {
        report.set("vmid", vm.id.get());
        report.set(
            "msg",
            format!("VM {} with newid {} cloned from vm with vmid {source_id}", name_of(vm), vm.id),
        );
    };
    let mut plan = Plan::new();
    describe(&foreseen, &mut plan.report);
    plan.report.warnings.extend(warning(&foreseen.state));
    let kind = if args.flag("full") { "full" } else { "linked" };
    let change = Change::new(foreseen.to_string(), Effect::Create)
        .with_diff("", format!("a {kind} clone of {}\n", source.vm));
    task.step(&mut plan, change, move |task, report| {
        let copy =
            |id: &NewId, job: &Job<'_>| task.cluster.clone_vm(source.real_vm()?, id, &cloning, job);
        if let Some(vm) = make(task, &foreseen, report, copy)? {
            describe(&vm, report);
        }
        Ok(())
    });
    Ok(plan)
}

/// `vmid` names it if it is given. Otherwise `clone` does, as a name or else as an id.
fn source(task: &Task<'_>) -> Result<Found> {
    let name = task.args.text("clone");
    let (id, argument) = match task.id("vmid")? {
        Some(id) => (Some(id), "vmid"),
        None => (task.only(name, task.ids_named(name)?, "clone")?.or(name.parse().ok()), "clone"),
    };
    let vm =
        id.map_or(Ok(None), |id| task.cluster.observe_settled(GuestKind::Vm, id, &task.job()))?;
    task.or_foreseen(vm, &id.map_or_else(|| Subject::Name(name.to_owned()), Subject::Id), argument)
}

pub(super) fn create<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, settings) = (task.args, options::settings(task.args)?);
    let mut plan = Plan::new();
    if let Some(vm) = task.find()? {
        report_existing(task, &vm, &mut plan.report);
        let warning =
            options::skipped_warning(&vm.state, &settings, "the VM exists", "add `update: true`");
        plan.report.warnings.extend(warning);
        return Ok(plan);
    }
    if args.is_given("efidisk0") && args.text("bios") != "ovmf" {
        return Err(args.error("efidisk0", "`efidisk0` needs `bios: ovmf`"));
    }
    let node = args.text("node");
    task.cluster.check_node(node).map_err(|error| crate::connection::at(args, "node", error))?;
    let mut wanted = options::wanted(&settings);
    wanted.pool = text(args, "pool").map_or(Want::Keep, |pool| Want::Set(pool.to_owned()));
    wanted.template = args.flag("template");

    let mut state = State { node: node.to_owned(), ..State::default() };
    let work = update::checked_plan(task, &state, &wanted, &settings)?;
    let set = work.edits().filter_map(|edit| match &edit.after {
        Want::Set(text) if edit.option != "cipassword" => {
            Some((edit.option.as_str(), text.as_str()))
        }
        _ => None,
    });
    state.config = set.chain(wanted.template.then_some(("template", "1"))).collect::<Config>();
    let foreseen = foresee(task, state)?;
    report_created(&foreseen, &settings, &mut plan.report);
    let change = Change { effect: Effect::Create, ..update::as_one_change(&foreseen, &work) };
    task.step(&mut plan, change, move |task, report| {
        let create = |id: &NewId, job: &Job<'_>| task.cluster.create_vm(node, id, &wanted, job);
        let Some(vm) = make(task, &foreseen, report, create)? else { return Ok(()) };
        report.set("vmid", vm.id.get());
        let rest = stead_pve::plan(&vm.state, &wanted)?;
        task.cluster.apply(&vm, &rest, &task.job()).map_err(|error| {
            error.hint(format!("{vm} exists now: finish it with `update: true`, or remove it"))
        })?;
        report_created(&task.cluster.observe_again(&vm, &rest)?, &settings, report);
        Ok(())
    });
    Ok(plan)
}

fn report_existing(task: &Task<'_>, vm: &Vm, report: &mut Report) {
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

fn report_created(vm: &Vm, settings: &[Setting], report: &mut Report) {
    let parts = |is_wanted: fn(&Setting) -> bool, property| -> Dict {
        let slots = settings.iter().filter(|setting| is_wanted(setting)).map(|it| &it.option);
        slots.map(|slot| (slot, vm.state.config.property(slot, property))).collect()
    };
    report.set("msg", format!("VM {} with vmid {} deployed", name_of(vm), vm.id));
    report.set("vmid", vm.id.get());
    report.set("mac", parts(Setting::is_nic, "macaddr"));
    report.set("devices", parts(Setting::is_drive, "file"));
}

/// The VM as it is expected to be, with the id that it would get now.
fn foresee(task: &Task<'_>, state: State) -> Result<Vm> {
    let (id, is_fixed) = match task.subject()? {
        Subject::Id(id) => (id, true),
        Subject::Name(_) => {
            let next = task.cluster.client().get(&path!["cluster", "nextid"])?;
            (VmId::new(next.integer().unwrap_or_default())?, false)
        }
    };
    Ok(task.session.foresee(Vm { id, state, ha_managed: false }, is_fixed))
}

/// The new VM, or `None` with the report set right if another process made it first.
fn make(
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
        let guests = client.request(
            Method::Get,
            &path!["cluster", "resources"],
            &Params::new().with("type", "vm"),
        )?;
        let is_being_made = |guest: &&Json| {
            guest["type"] == "qemu" && (guest["lock"] == "clone" || guest["lock"] == "create")
        };
        let started = Instant::now();
        for guest in guests.items().iter().filter(is_being_made) {
            let part = |name: &str| guest[name].text().unwrap_or_default();
            let config = path!["nodes", part("node"), "qemu", part("vmid"), "config"];
            while started.elapsed() < NAMING_PATIENCE
                && client.get(&config).is_ok_and(|it| it["name"].is_null() && !it["lock"].is_null())
            {
                client.cancel().sleep(Duration::from_millis(50))?;
            }
        }
        Ok(())
    }
}
