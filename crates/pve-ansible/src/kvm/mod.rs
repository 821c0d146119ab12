//! `proxmox_kvm`

mod making;
mod options;
mod power;
mod session;
mod task;
mod update;

use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_pve::Cluster;
use stead_pve_api::Clusters;

use self::task::Task;
use crate::connection;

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
    Arg::bool("migrate").default("false").unsupported(),
    Arg::bool("with_local_disks").default("false").unsupported(),
];

pub(crate) struct Kvm {
    pub(crate) clusters: Clusters,
}

impl Module for Kvm {
    fn spec(&self) -> Spec {
        Spec::new("community.proxmox.proxmox_kvm")
            .also_named(&["community.general.proxmox_kvm"])
            .action_group("community.proxmox.proxmox")
            .action_group("community.general.proxmox")
            .args(connection::ARGS)
            .args(ARGS)
            .args(options::ARGS)
            .unsupported(&["archive", "digest", "lock", "revert", "skiplock"])
            .mutually_exclusive(&["clone", "update", "delete"])
            .required_together(&["api_token_id", "api_token_secret"])
            .required_one_of(&["name", "vmid"])
            .required_if("state", "present", &["node"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        let cluster = Cluster::new(connection::connect(&self.clusters, args, context)?);
        let task = Task::new(args, context, cluster);
        let turn = task.take_turn()?;
        let mut plan = match args.text("state") {
            _ if args.is_given("delete") => update::delete(&task),
            "present" if task.clones() => making::clone(&task),
            "present" if args.flag("update") => update::update(&task),
            "present" => making::create(&task),
            "template" => update::make_template(&task),
            "absent" => power::remove(&task),
            state => power::switch(&task, state),
        }?;
        plan.afterwards(move |_| {
            drop(turn);
            Ok(())
        });
        Ok(plan)
    }
}
