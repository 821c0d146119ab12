//! `proxmox_kvm`

mod making;
mod options;
mod update;

use std::rc::Rc;

use stead_core::Result;
use stead_module::{Arg, Plan};
use stead_pve::GuestKind;

use crate::definition::{Definition, module};
use crate::guest::{change, power};
use crate::task::Task;

const STATES: &[&str] = &[
    "present",
    "absent",
    "stopped",
    "started",
    "restarted",
    "current",
    "template",
    "paused",
    "hibernated",
];

/// Those that say what to do. The VM's own options are in `options`.
const ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(STATES),
    Arg::str("node"),
    Arg::int("vmid"),
    Arg::str("pool"),
    Arg::bool("template"),
    Arg::int("timeout").default("30"),
    Arg::bool("force"),
    Arg::str("clone"),
    Arg::int("newid"),
    Arg::bool("full").default("true"),
    Arg::str("storage"),
    Arg::str("format").choices(&[
        "cloop",
        "cow",
        "qcow",
        "qcow2",
        "qed",
        "raw",
        "vmdk",
        "unspecified",
    ]),
    Arg::str("snapname"),
    Arg::str("target"),
    Arg::bool("update").default("false"),
    Arg::bool("update_unsafe").default("false"),
    Arg::str("delete"),
    Arg::bool("purge").default("false"),
    Arg::bool("destroy_unreferenced_disks").default("false"),
    Arg::bool("migrate").default("false"),
    Arg::bool("with_local_disks").default("false"),
    Arg::str("archive"),
    Arg::str("digest"),
    Arg::str("revert"),
    Arg::bool("skiplock"),
];

pub(crate) const KVM: Definition =
    module!("proxmox_kvm", ARGS, plan).about(Some(GuestKind::Vm)).rules(|spec| {
        spec.args(options::ARGS)
            .mutually_exclusive(&["clone", "update", "delete", "revert"])
            .required_one_of(&["name", "vmid"])
            .required_if("state", "present", &["node"])
    });

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    if args.flag("skiplock") {
        task.require_root("skiplock")?;
    }
    match args.text("state") {
        _ if args.is_given("delete") => update::delete(task),
        _ if args.is_given("revert") => update::revert(task),
        _ if args.flag("migrate") => update::migrate(task),
        "present" if task.clones() => making::clone(task),
        "present" if args.flag("update") => update::update(task),
        "present" => making::create(task),
        "template" => change::make_template(task),
        "absent" => power::remove(task),
        state => power::switch(task, state),
    }
}
