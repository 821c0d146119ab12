//! Cloning and creating: one VM, however often and from wherever the task runs.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Plan, Report};
use stead_pve::{Cloning, Config, GuestKind, Job, NewId, State, Vm, Want};
use stead_pve_api::Params;
use stead_template::Dict;

use super::options;
use crate::arguments::text;
use crate::guest::change::{as_one_change, checked_plan};
use crate::guest::lookup::{Found, Subject, name_of};
use crate::guest::making::{check_clone, finish, foresee, make, plan_clone, report_existing};
use crate::guest::settings::{self, Setting};
use crate::task::Task;

pub(super) fn clone<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    let (naming, skipped): (Vec<_>, Vec<_>) =
        options::settings(args)?.into_iter().partition(|setting| setting.option == "name");
    let warning = |state: &State| {
        settings::skipped_warning(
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
    check_clone(task, &source, &cloning)?;
    let mut state = cloning.predict(&source.vm);
    checked_plan(task, &state, &settings::wanted(&state, &naming), &naming)?;
    let name = owned("name").unwrap_or_else(|| format!("Copy-of-VM-{}", name_of(&source.vm)));
    state.config = state.config.iter().chain([("name", name.as_str())]).collect();
    let foreseen = foresee(task, state)?;

    let (source_id, skipped) = (source.vm.id, warning(&foreseen.state));
    let mut plan = plan_clone(task, (source, cloning), foreseen, move |vm| {
        format!("VM {} with newid {} cloned from vm with vmid {source_id}", name_of(vm), vm.id)
    });
    plan.report.warnings.extend(skipped);
    Ok(plan)
}

/// `vmid` names it if it is given. Otherwise `clone` does, as a name or else as an id.
fn source(task: &Task<'_>) -> Result<Found> {
    let name = task.args.text("clone");
    let (id, argument) = match task.id("vmid")? {
        Some(id) => (Some(id), "vmid"),
        None => (task.only(name, task.ids_named(name)?, "clone")?.or(name.parse().ok()), "clone"),
    };
    // The task's `lock` and `skiplock` are about the clone, so the source is always waited for.
    let settled = |id| task.cluster.observe_settled(GuestKind::Vm, id, &task.job());
    let vm = id.filter(|id| !task.is_hidden(Some(*id))).map_or(Ok(None), settled)?;
    task.or_foreseen(vm, &id.map_or_else(|| Subject::Name(name.to_owned()), Subject::Id), argument)
}

pub(super) fn create<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, settings) = (task.args, options::settings(task.args)?);
    let mut plan = Plan::new();
    if let Some(vm) = task.find()? {
        report_existing(task, &vm, &mut plan.report);
        let warning =
            settings::skipped_warning(&vm.state, &settings, "the VM exists", "add `update: true`");
        plan.report.warnings.extend(warning);
        return Ok(plan);
    }
    if args.is_given("efidisk0") && args.text("bios") != "ovmf" {
        return Err(args.error("efidisk0", "`efidisk0` needs `bios: ovmf`"));
    }
    let node = args.text("node");
    task.cluster.check_node(node).map_err(|error| crate::arguments::at(args, "node", error))?;
    let mut wanted = settings::wanted(&State::default(), &settings);
    wanted.pool = text(args, "pool").map_or(Want::Keep, |pool| Want::Set(pool.to_owned()));
    wanted.template = args.flag("template");

    let mut state = State { node: node.to_owned(), ..State::default() };
    let archive = text(args, "archive");
    if let Some(place) = archive
        .and_then(|it| stead_pve::FilePlace::parse(node, it))
        .filter(|it| it.content == "backup")
        && matches!(task.cluster.find_file(&place), Ok(None))
    {
        return Err(task.missing("archive", format!("the backup {place}")));
    }
    // The devices that a backup brings are not known yet.
    let knowable = settings.iter().filter(|it| archive.is_none() || it.option != "boot");
    let mut foreseeable = settings::wanted(&state, knowable);
    (foreseeable.pool, foreseeable.template) = (wanted.pool.clone(), wanted.template);
    let work = checked_plan(task, &state, &foreseeable, &settings)?;
    let set = work.edits().filter_map(|edit| match &edit.after {
        Want::Set(text) if edit.option != "cipassword" => {
            Some((edit.option.as_str(), text.as_str()))
        }
        _ => None,
    });
    state.config = set.chain(wanted.template.then_some(("template", "1"))).collect::<Config>();
    let foreseen = foresee(task, state)?;
    report_created(&foreseen, &settings, &mut plan.report);
    let change = Change { effect: Effect::Create, ..as_one_change(&foreseen, &work) };
    task.step(&mut plan, change, move |task, report| {
        let create = |id: &NewId, job: &Job<'_>| match archive {
            None => task.cluster.create_vm(node, id, &wanted, job),
            Some(archive) => {
                let params =
                    ["name", "storage"].into_iter().filter_map(|it| Some((it, text(args, it)?)));
                let params = params.collect::<Params>().with("archive", archive);
                task.cluster.restore_vm(node, id, params, text(args, "pool"), job)
            }
        };
        let Some(vm) = make(task, &foreseen, report, create)? else { return Ok(()) };
        report_created(&finish(task, &vm, &wanted, report)?, &settings, report);
        Ok(())
    });
    Ok(plan)
}

fn report_created(vm: &Vm, settings: &[Setting], report: &mut Report) {
    let parts = |is_wanted: fn(&Setting) -> bool, property| -> Dict {
        let slots = settings.iter().filter(|setting| is_wanted(setting)).map(|it| &it.option);
        slots.map(|slot| (slot, vm.state.config.property(slot, property))).collect()
    };
    report.set("msg", format!("VM {} with vmid {} deployed", name_of(vm), vm.id));
    report.set("vmid", vm.id.get());
    report.set("mac", parts(|setting| setting.argument == "net", "macaddr"));
    report.set("devices", parts(options::is_drive, "file"));
}
