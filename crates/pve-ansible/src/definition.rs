//! What all the modules have in common: names, the login, and taking turns.

use std::rc::Rc;
use std::sync::Arc;

use stead_core::{Result, Slots};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_pve::objects::Listing;
use stead_pve::{GuestKind, Needs};
use stead_pve_api::Clusters;
use stead_template::Dict;

use crate::connection;
use crate::task::Task;
use crate::tunnel::Tunnels;

/// The modules that community.general had.
const MOVED: &str = "proxmox proxmox_backup proxmox_backup_info proxmox_disk proxmox_domain_info \
    proxmox_group_info proxmox_kvm proxmox_nic proxmox_node_info proxmox_pool proxmox_pool_member \
    proxmox_snap proxmox_storage_contents_info proxmox_storage_info proxmox_tasks_info \
    proxmox_template proxmox_user_info proxmox_vm_info";

pub(crate) struct Definition {
    /// In community.proxmox and in community.general.
    names: [&'static str; 2],
    args: &'static [Arg],
    rules: fn(Spec) -> Spec,
    work: Work,
    scope: Scope,
    listings: &'static [Listing],
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Plan(for<'a> fn(&Rc<Task<'a>>) -> Result<Plan<'a>>),
    Read(fn(&Task<'_>) -> Result<Dict>),
}

/// What only one task at a time may work on.
#[derive(Clone, Copy)]
enum Scope {
    /// Whatever the module manages.
    Cluster,
    /// The same, on the task's `node`.
    Node,
    /// One guest: of this kind, or of either.
    Guest(Option<GuestKind>),
}

macro_rules! module {
    ($name:literal, $args:expr, $plan:expr) => {
        $crate::definition::module!(@ $name, $args, $crate::definition::Work::Plan($plan))
    };
    (@ $name:literal, $args:expr, $work:expr) => {
        $crate::definition::Definition::new(
            [concat!("community.proxmox.", $name), concat!("community.general.", $name)],
            $args,
            $work,
        )
    };
}

/// A module that only reads.
macro_rules! info {
    ($name:literal, $args:expr, $read:expr) => {
        $crate::definition::module!(@ $name, $args, $crate::definition::Work::Read($read))
    };
}

pub(crate) use {info, module};

pub(crate) const STATE: Arg = Arg::str("state").choices(&["present", "absent"]).default("present");
pub(crate) const REQUIRED_STATE: Arg = Arg::str("state").choices(&["present", "absent"]).required();

impl Definition {
    pub(crate) const fn new(names: [&'static str; 2], args: &'static [Arg], work: Work) -> Self {
        Self { names, args, rules: |spec| spec, work, scope: Scope::Cluster, listings: &[] }
    }

    pub(crate) const fn rules(self, rules: fn(Spec) -> Spec) -> Self {
        Self { rules, ..self }
    }

    pub(crate) const fn about(self, kind: Option<GuestKind>) -> Self {
        Self { scope: Scope::Guest(kind), ..self }
    }

    /// The lists that it would silently misread without privileges.
    pub(crate) const fn listing(self, listings: &'static [Listing]) -> Self {
        Self { listings, ..self }
    }

    pub(crate) const fn per_node(self) -> Self {
        Self { scope: Scope::Node, ..self }
    }
}

/// What the modules share for as long as the process runs.
pub(crate) struct Run {
    clusters: Clusters,
    /// Several hosts often run the same task at once, and must not all make what it lacks.
    turns: Slots,
    tunnels: Tunnels,
}

impl Run {
    pub(crate) fn new(clusters: Clusters) -> Self {
        Self { clusters, turns: Slots::default(), tunnels: Tunnels::default() }
    }
}

pub(crate) struct Defined {
    pub(crate) definition: &'static Definition,
    pub(crate) run: Arc<Run>,
}

impl Module for Defined {
    fn spec(&self) -> Spec {
        let Definition { names: [name, general], args, rules, .. } = *self.definition;
        let spec = Spec::new(name);
        let has_moved = MOVED.split(' ').any(|moved| moved == spec.short_name());
        let spec = spec
            .formerly(has_moved.then_some(general).as_slice())
            .action_group("community.proxmox.proxmox")
            .args(connection::ARGS)
            .args(args)
            .required_together(&["api_token_id", "api_token_secret"]);
        rules(spec)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        let Run { clusters, turns, tunnels } = &*self.run;
        let Definition { names: [name, _], work, scope, listings, .. } = *self.definition;
        if !clusters.is_rehearsal() && !context.host()?.is_controller() {
            context.host()?.connect()?;
        }
        let client = connection::connect(clusters, tunnels, args, context)?;
        let kind = if let Scope::Guest(kind) = scope { kind } else { None };
        let task = Task::new(args, context, client, kind);
        for listing in listings {
            task.cluster.note(&Needs::to_list(*listing));
        }
        let planned = match work {
            Work::Read(read) => read(&task).map(Plan::reporting),
            Work::Plan(plan) => {
                let subject = match scope {
                    Scope::Cluster => name.to_owned(),
                    Scope::Node => format!("{name} on {}", args.text("node")),
                    Scope::Guest(_) => task.subject()?.to_string(),
                };
                let turn = turns.take(&subject, 1);
                plan(&task).map(|mut plan| {
                    plan.afterwards(move |_| {
                        drop(turn);
                        Ok(())
                    });
                    plan
                })
            }
        };
        let planned = planned.or_else(|error| {
            task.cluster.note(&Needs::named_by(&error));
            // The tasks after it are to be examined too.
            let is_passed_over = task.cluster.is_examining() && task.cluster.lacks_noted();
            if is_passed_over { Ok(Plan::new()) } else { Err(error) }
        });
        let mut plan = planned.map_err(|error| tunnels.explain(context, error))?;
        plan.report.warnings.extend(task.take_warnings());
        Ok(plan)
    }
}
