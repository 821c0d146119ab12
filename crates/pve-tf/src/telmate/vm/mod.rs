//! `proxmox_vm_qemu`

mod devices;
mod drives;
mod plan;
mod state;
mod table;
mod upgrade;

use std::sync::Arc;

use stead_core::Result;
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Cloning, Destruction, Plan, State, Timeouts, Vm};
use stead_pve_api::VmId;

use super::Release;
use crate::binding::Table;
use crate::catalog::Catalog;
use crate::mapping::Written;
use crate::session::Session;
use crate::telmate::guests::{apply_ha, check_restart, chosen_node, set_known};
use crate::values::{Attributes, is_blank, with_open_id};
use crate::vm::{Dialect, Part, Reporter, Source, Transition, VmResource, Work};

pub(crate) const TYPE: &str = "proxmox_vm_qemu";

pub(super) fn register(catalog: Catalog, release: Release) -> Catalog {
    catalog.resource(TYPE, VmResource(Qemu { release, table: table::table(release) }))
}

struct Qemu {
    release: Release,
    table: Table,
}

/// Whether the VM is to run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Power {
    /// Only at first; after that it is left as it is.
    Keep(bool),
    Hold(bool),
}

impl Qemu {
    fn power(&self, value: &Value) -> Power {
        let starts = value.attr("oncreate").as_bool() != Some(false);
        match value.text("power_state").or(value.text("vm_state")) {
            _ if matches!(value.text("hastate"), Some("stopped" | "disabled")) => {
                Power::Keep(false)
            }
            None if self.release.is_two() || !starts => Power::Keep(starts),
            Some("started") => Power::Keep(true),
            state => Power::Hold(state != Some("stopped")),
        }
    }
}

pub(crate) fn vm_id(value: &Value) -> Option<VmId> {
    let from_id = value.text("id").and_then(|id| id.rsplit('/').next()?.parse().ok());
    from_id.or_else(|| VmId::new(value.attr("vmid").as_i64()?).ok())
}

impl Dialect for Qemu {
    fn schema(&self) -> &Arc<Schema> {
        &self.table.schema
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        plan::validate(self, config, call)
    }

    fn upgrade_state(&self, version: u64, json: &str) -> Result<Value> {
        upgrade::decode(self.schema(), version, json)
    }

    fn id(&self, value: &Value) -> Option<VmId> {
        vm_id(value)
    }

    fn first_value(&self, proposed: Value) -> Value {
        with_open_id(proposed, "vmid", 0)
    }

    fn with_id(&self, value: &Value, node: &str, id: VmId) -> Value {
        let value =
            value.with("id", format!("{node}/qemu/{id}").into()).with("vmid", id.get().into());
        set_known(&value, "current_node", node.into())
    }

    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str> {
        value.attr("network").items().iter().filter_map(|nic| nic.text("macaddr")).collect()
    }

    fn path_of(&self, part: Part, value: &Value) -> Path {
        let either = |usual, other| if is_blank(value.attr(usual)) { other } else { usual };
        Path::root().attr(match part {
            Part::Id => "vmid",
            Part::Node => either("target_node", "target_nodes"),
            Part::Pool => "pool",
            Part::Source => either("clone", "clone_id"),
            Part::FullClone => "full_clone",
            Part::CloneStorage => either("disk", "disks"),
        })
    }

    fn source(&self, value: &Value) -> Source {
        let by_id = value.attr("clone_id").as_i64().and_then(|id| VmId::new(id).ok());
        match (value.text("clone"), by_id) {
            (Some(name), _) => Source::Name(name.to_owned()),
            (None, Some(id)) => Source::Id(id),
            _ if value.attr("clone").is_unknown() || value.attr("clone_id").is_unknown() => {
                Source::Unknown
            }
            _ => Source::Nothing,
        }
    }

    fn cloning(&self, on: &Session, value: &Value, source: Option<&Vm>) -> Cloning {
        let full = value.attr("full_clone").as_bool();
        // Disks that are all to lie on one storage are copied there at once, and need no move.
        let storage = source.filter(|_| full == Some(true)).and_then(|source| {
            let asked = self.table.asked(value);
            let mut storages =
                source.state.config.volumes().into_iter().map(|it| asked(&it.slot, "storage"));
            let first = storages.next()??;
            storages.all(|other| other.is_none_or(|it| it == first)).then_some(first)
        });
        Cloning {
            node: chosen_node(Some(on), value).unwrap_or_default(),
            name: value.text("name").map(str::to_owned),
            pool: value.text("pool").map(str::to_owned),
            full,
            storage,
            ..Cloning::default()
        }
    }

    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written {
        plan::wanted(self, transition, vm)
    }

    fn check(
        &self,
        _: &Session,
        transition: Transition<'_>,
        _: &State,
        plan: &Plan,
    ) -> Result<(), Problem> {
        check_restart(transition, plan)
    }

    fn check_new(
        &self,
        on: &Session,
        after: &Value,
        replaced: Option<VmId>,
    ) -> Result<(), Problem> {
        if self.release.is_two() { plan::check_name(on, after, replaced) } else { Ok(()) }
    }

    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        plan::next_value(self, Transition { file, before: Some(before), after: proposed })
    }

    fn replacement(&self, transition: Transition<'_>, _vm: &Vm) -> Vec<(Path, Option<String>)> {
        plan::replacement(self, transition).into_iter().map(|path| (path, None)).collect()
    }

    fn timeouts(&self, on: &Session, value: &Value, work: Work, _vm: Option<&Vm>) -> Timeouts {
        let task = super::task_timeout(on, value, work.name());
        let shutdown = work.grace().min(task);
        Timeouts { task, migrate: task, start: task, shutdown, stop: task }
    }

    fn destruction(&self, _value: &Value) -> Destruction {
        Destruction { force_stop: true, purge: true, unreferenced_disks: false }
    }

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value> {
        self.refreshed(vm, prior, reporter)
    }

    fn import(&self, vm: &Vm, reporter: &Reporter<'_>) -> Result<Value> {
        self.imported(vm, reporter.session)
    }

    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Value> {
        let (after, cluster) = (transition.after, &reporter.session.cluster);
        apply_ha(vm, transition, reporter)?;
        let may_wait = transition.before.is_some() && !after.is_on("automatic_reboot");
        let is_waiting = may_wait && cluster.has_pending(vm)?;
        let found =
            self.state_of(reporter.session, vm, after).with("reboot_required", is_waiting.into());
        let has_addresses = !after.attr("ssh_host").is_unknown();
        Ok(if has_addresses {
            found
        } else {
            self.with_fresh_addresses(vm, &found, has_booted, reporter)
        })
    }
}
