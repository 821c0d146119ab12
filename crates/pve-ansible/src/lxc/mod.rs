//! `proxmox`, the module for containers.

mod making;
mod options;

use std::rc::Rc;

use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::GuestKind;

use self::making::{clone, create};
use crate::arguments::text;
use crate::definition::{Definition, module};
use crate::guest::change::{make_template, reconcile};
use crate::guest::lookup::Found;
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
