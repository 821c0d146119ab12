//! `proxmox`, the module for containers.

mod options;

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Kind, Plan};
use stead_pve::{
    Cloning, Config, Destruction, GuestKind, Job, Needs, NewId, Origin, State, Vm, Want,
};

use crate::connection::{at, text};
use crate::definition::{Definition, module};
use crate::guest::change::{as_one_change, checked_plan, make_template, reconcile};
use crate::guest::lookup::{Found, Subject};
use crate::guest::making::{finish, foresee, make};
use crate::guest::power;
use crate::guest::settings::{self, Setting};
use crate::task::Task;

/// Those that say what to do, or that only a new container takes. The others are in `options`.
const ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(&[
        "present",
        "absent",
        "stopped",
        "started",
        "restarted",
        "template",
    ]),
    Arg::int("vmid"),
    Arg::str("node"),
    Arg::str("pool"),
    Arg::str("password").secret(),
    Arg::str("pubkey"),
    Arg::str("ostemplate"),
    Arg::str("ostype").default("auto").choices(&[
        "auto",
        "debian",
        "devuan",
        "ubuntu",
        "centos",
        "fedora",
        "opensuse",
        "archlinux",
        "alpine",
        "gentoo",
        "nixos",
        "unmanaged",
    ]),
    Arg::bool("unprivileged").default("true"),
    Arg::str("storage").default("local"),
    Arg::str("ip_address"),
    Arg::int("clone"),
    Arg::str("clone_type").default("opportunistic").choices(&["full", "linked", "opportunistic"]),
    Arg::list("delete", Kind::Str),
    Arg::int("timeout").default("30"),
    Arg::bool("update").default("true"),
    Arg::bool("force").default("false"),
    Arg::bool("purge").default("false"),
    Arg::bool("destroy_unreferenced_disks").default("false"),
];

pub(crate) const LXC: Definition =
    module!("proxmox", ARGS, plan).about(Some(GuestKind::Container)).rules(|spec| {
        spec.args(options::PLAIN)
            .args(options::VOLUMES)
            .required_one_of(&["vmid", "hostname"])
            .required_if("state", "present", &["node", "hostname"])
            .mutually_exclusive(&["clone", "ostemplate"])
            .mutually_exclusive(&["clone", "update"])
            .mutually_exclusive(&["force", "update"])
            .mutually_exclusive(&["disk", "disk_volume"])
            .mutually_exclusive(&["storage", "disk_volume"])
            .mutually_exclusive(&["mounts", "mount_volumes"])
    });

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    match task.args.text("state") {
        "present" => present(task),
        "template" => make_template(task),
        "absent" => power::remove(task),
        state => power::switch(task, state),
    }
}

fn present<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    if text(args, "ip_address").is_some() {
        return Err(args
            .error("ip_address", "Proxmox VE has had no option `ip_address` since version 4")
            .hint("give the address in `netif`: `net0: name=eth0,bridge=vmbr0,ip=192.0.2.10/24`"));
    }
    let (clones, creates) = (args.is_given("clone"), text(args, "ostemplate").is_some());
    match task.find()? {
        Some(old) if args.flag("force") && creates => create(task, Some(old)),
        Some(container) => update(task, Found::real(container)),
        None if clones => clone(task),
        None if creates => create(task, None),
        None => update(
            task,
            task.require()
                .map_err(|error| error.hint("to make it, give `ostemplate` or `clone`"))?,
        ),
    }
}

fn update<'a>(task: &Rc<Task<'a>>, found: Found) -> Result<Plan<'a>> {
    let (args, container) = (task.args, found.vm.clone());
    let (state, mut plan) = (&container.state, found.plan());
    let mut settings = options::settings(args, &state.config)?;
    settings.extend(
        args.strings("delete")
            .into_iter()
            .map(|option| Setting::whole("delete", option, String::new())),
    );
    let lasting = [
        ("node", state.node != args.text("node")),
        ("pool", state.pool.as_deref() != text(args, "pool")),
        (
            "ostype",
            args.text("ostype") != "auto" && state.config.raw("ostype") != args.str("ostype"),
        ),
        ("unprivileged", state.config.is_on("unprivileged") != args.flag("unprivileged")),
    ];
    let lasting: Vec<_> = lasting
        .into_iter()
        .filter(|(name, differs)| *differs && args.is_given(name))
        .map(|(name, _)| name)
        .collect();
    task.not_applied(
        &lasting,
        "only a new container takes them",
        "change them in Proxmox VE, or make the container again",
    );
    let changes = if args.is_given("clone") || !args.flag("update") {
        let remedy = "set them in a task with `update: true` and no `clone`";
        plan.report.warnings.extend(settings::skipped_warning(
            state,
            &settings,
            "the container exists",
            remedy,
        ));
        false
    } else {
        reconcile(task, &mut plan, found, &settings::wanted(state, &settings), &settings)?
    };
    plan.set(
        "msg",
        format!("{container} {}", if changes { "is updated" } else { "is left as it is" }),
    );
    Ok(plan)
}

/// `old` is the container that the new one replaces.
fn create<'a>(task: &Rc<Task<'a>>, old: Option<Vm>) -> Result<Plan<'a>> {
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

fn clone<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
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
    task.note_clone(&source, &cloning);
    if source.is_real() {
        task.cluster
            .check_clone(&source.vm, &cloning)
            .map_err(|fault| settings::locate(args, &[], fault))?;
    }
    let mut state = cloning.predict(&source.vm);
    let named =
        ["hostname", "description"].into_iter().filter_map(|name| Some((name, text(args, name)?)));
    state.config = state.config.iter().chain(named).collect();
    state.config.kind = GuestKind::Container;

    let mut plan = Plan::new();
    let skipped = options::settings(args, &state.config)?;
    let remedy = "set them in a second task, without `clone`";
    plan.report.warnings.extend(settings::skipped_warning(
        &state,
        &skipped,
        "a clone takes its source's options",
        remedy,
    ));
    let foreseen = foresee(task, state)?;
    let message = format!("the container {} is cloned from {id}", args.text("hostname"));
    plan.set("vmid", foreseen.id.get());
    plan.set("msg", &message);
    let kind = if is_full { "full" } else { "linked" };
    let change = Change::new(foreseen.to_string(), Effect::Create)
        .with_diff("", format!("a {kind} clone of {}\n", source.vm));
    task.step(&mut plan, change, move |task, report| {
        let copy =
            |id: &NewId, job: &Job<'_>| task.cluster.clone_vm(source.real_vm()?, id, &cloning, job);
        if let Some(made) = make(task, &foreseen, report, copy)? {
            report.set("vmid", made.id.get());
            report.set("msg", message);
        }
        Ok(())
    });
    Ok(plan)
}
