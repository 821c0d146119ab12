//! Creating a container from a template, or as a clone.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::Plan;
use stead_pve::{
    Cloning, Config, Destruction, GuestKind, Job, Needs, NewId, Origin, State, Vm, Want,
};

use super::options;
use crate::arguments::{at, text};
use crate::guest::change::{as_one_change, checked_plan};
use crate::guest::lookup::Subject;
use crate::guest::making::{check_clone, finish, foresee, make, plan_clone};
use crate::guest::power;
use crate::guest::settings::{self, Setting};
use crate::task::Task;

/// `old` is the container that the new one replaces.
pub(super) fn create<'a>(task: &Rc<Task<'a>>, old: Option<Vm>) -> Result<Plan<'a>> {
    let (args, node) = (task.args, task.node("node")?);
    let owned = |name| text(args, name).map(str::to_owned);
    let mut state = State {
        node: node.to_owned(),
        config: Config::empty(GuestKind::Container),
        ..State::default()
    };
    let mut settings = options::settings(args, &state.config)?;
    settings.extend(
        owned("ostype").filter(|it| it != "auto").map(|it| Setting::whole("ostype", "ostype", it)),
    );
    let mut wanted = settings::wanted(&state, &settings);
    wanted.pool =
        owned("pool").or_else(|| old.as_ref()?.state.pool.clone()).map_or(Want::Keep, Want::Set);

    wanted.origin = Some(Origin {
        archive: owned("ostemplate"),
        password: owned("password"),
        ssh_keys: owned("pubkey"),
        unprivileged: Some(args.flag("unprivileged")),
        ..Origin::default()
    });
    let mut needs = Needs::default();
    task.cluster.add_origin_needs(&wanted, &mut needs);
    task.cluster.note(&needs);
    if !task.cluster.is_hindered(&needs) {
        task.cluster.check_origin(node, &wanted).map_err(|fault| {
            let argument = if fault.option == "ssh-public-keys" { "pubkey" } else { &fault.option };
            at(args, argument, fault.diagnostic.clone())
        })?;
    }
    let work = checked_plan(task, &wanted.starting_from(&state), &wanted, &settings)?;
    let set = work.edits().filter_map(|edit| Some((edit.option.as_str(), edit.after.text()?)));
    state.config = set.chain(args.flag("unprivileged").then_some(("unprivileged", "1"))).collect();
    state.config.kind = GuestKind::Container;

    let mut plan = Plan::new();
    plan.set(
        "msg",
        format!("the container {} is made from {}", args.text("hostname"), args.text("ostemplate")),
    );
    let Some(old) = old else {
        let foreseen = foresee(task, state)?;
        plan.set("vmid", foreseen.id.get());
        let (change, fields) = (
            Change { effect: Effect::Create, ..as_one_change(&foreseen, &work) },
            plan.report.fields.clone(),
        );
        task.step(&mut plan, change, move |task, report| {
            let create = |id: &NewId, job: &Job<'_>| task.cluster.create_vm(node, id, &wanted, job);
            let Some(made) = make(task, &foreseen, report, create)? else { return Ok(()) };
            report.fields = fields;
            finish(task, &made, &wanted, report).map(drop)
        });
        return Ok(plan);
    };
    power::require_name(task, &old)?;
    if old.state.running {
        let summary = format!("{old} must be stopped to be made again");
        return Err(args.error("force", summary));
    }
    plan.set("vmid", old.id.get());
    let after = as_one_change(&old, &work).diff.unwrap_or_default().after;
    let change = task
        .cluster
        .plan_destruction(&old, Destruction::default())?
        .with_diff(power::configuration(&old), after);
    task.step(&mut plan, change, move |task, report| {
        // PVE overwrites a container only with a backup.
        if let Some(now) = power::observe_unchanged(task, &old)? {
            task.cluster.destroy(&now, Destruction::default(), &task.job())?;
        }
        let made = task.cluster.create_vm(node, &NewId::Fixed(old.id), &wanted, &task.job())?;
        finish(task, &made, &wanted, report).map(drop)
    });
    Ok(plan)
}

pub(super) fn clone<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, owned) = (task.args, |name| text(task.args, name).map(str::to_owned));
    let id = task
        .id("clone")?
        .ok_or_else(|| args.error("clone", "`clone` must be the id of a container"))?;
    let source = task.or_foreseen(task.observe(id)?, &Subject::Id(id), "clone")?;
    let is_full = match args.text("clone_type") {
        "opportunistic" => !source.vm.state.config.is_template(),
        kind => kind == "full",
    };
    let cloning = Cloning {
        node: task.node("node")?.to_owned(),
        name: owned("hostname"),
        description: owned("description"),
        pool: owned("pool"),
        full: Some(is_full),
        storage: owned("storage").filter(|_| is_full),
        ..Cloning::default()
    };
    check_clone(task, &source, &cloning)?;
    let mut state = cloning.predict(&source.vm);
    let named =
        ["hostname", "description"].into_iter().filter_map(|name| Some((name, text(args, name)?)));
    state.config = state.config.iter().chain(named).collect();
    state.config.kind = GuestKind::Container;

    let skipped = settings::skipped_warning(
        &state,
        &options::settings(args, &state.config)?,
        "a clone takes its source's options",
        "set them in a second task, without `clone`",
    );
    let mut plan = plan_clone(task, (source, cloning), foresee(task, state)?, move |_| {
        format!("the container {} is cloned from {id}", args.text("hostname"))
    });

    plan.report.warnings.extend(skipped);
    Ok(plan)
}
