//! `proxmox_vm`, which was `proxmox_virtual_environment_vm2`, and `proxmox_cloned_vm`.

mod sources;
mod table;

use std::sync::{Arc, LazyLock};

use stead_core::Result;
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problems, Schema};
use stead_pve::{Cloning, Config, Destruction, State, Timeouts, Vm, Want};
use stead_pve_api::VmId;

use crate::binding::{Kind, Table};
use crate::catalog::Catalog;
use crate::fields::parse_duration;
use crate::mapping::Written;
use crate::session::Session;
use crate::values::Attributes;
use crate::vm::{Dialect, Part, Reporter, Source, Transition, VmResource, Work};

static PLAIN: LazyLock<Table> = LazyLock::new(table::plain);
static CLONED: LazyLock<Table> = LazyLock::new(table::cloned);

pub(crate) const PLAIN_TYPES: [&str; 2] = ["proxmox_vm", "proxmox_virtual_environment_vm2"];
pub(crate) const CLONED_TYPES: [&str; 2] =
    ["proxmox_cloned_vm", "proxmox_virtual_environment_cloned_vm"];

pub(crate) fn vm_id(value: &Value) -> Option<VmId> {
    VmId::new(value.attr("id").as_i64()?).ok()
}

pub(super) fn register(catalog: Catalog) -> Catalog {
    catalog
        .resource(PLAIN_TYPES[0], VmResource(Vm2(&PLAIN)))
        .resource(PLAIN_TYPES[1], VmResource(Vm2(&PLAIN)))
        .resource(CLONED_TYPES[0], VmResource(Vm2(&CLONED)))
        .resource(CLONED_TYPES[1], VmResource(Vm2(&CLONED)))
        .with(sources::register)
}

struct Vm2(&'static Table);

/// The slots that `delete` lists.
fn deleted(value: &Value) -> impl Iterator<Item = &str> {
    ["disk", "network"].into_iter().flat_map(|name| value.attr("delete").attr(name).texts())
}

impl Vm2 {
    /// All of the VM that `proxmox_vm` has attributes for.
    fn describe(&self, vm: &Vm) -> Value {
        let (table, config) = (self.0, &vm.state.config);
        let mut outline = table.schema.block.empty();
        let cpu = [
            "affinity", "arch", "cores", "cpu", "cpulimit", "cpuunits", "numa", "sockets", "vcpus",
        ];
        for (name, options) in [("cpu", &cpu[..]), ("rng", &["rng0"]), ("vga", &["vga"])] {
            if options.iter().any(|option| config.raw(option).is_some()) {
                outline = table.with_block(&outline, &[name], &[]);
            }
        }
        for slot in config.drives().filter(|slot| Kind::of_drive(config, slot) == Kind::Cd) {
            outline = table.with_block(&outline, &["cdrom", slot], &[]);
        }
        let value = table.import(config, &outline).with("node_name", vm.state.node.as_str().into());
        with_status(vm, &self.with_id(&value, &vm.state.node, vm.id))
    }
}

fn with_status(vm: &Vm, value: &Value) -> Value {
    let is_template = vm.state.config.is_template();
    match value.get("template") {
        None => value.with("started", vm.state.running.into()),
        Some(_) if value.is_on("template") == is_template => value.clone(),
        Some(_) => value.with("template", is_template.into()),
    }
}

impl Dialect for Vm2 {
    fn schema(&self) -> &Arc<Schema> {
        &self.0.schema
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().block.validate(config, call)?;
        self.0.check_slots(config).into_result()
    }

    fn id(&self, value: &Value) -> Option<VmId> {
        vm_id(value)
    }

    fn with_id(&self, value: &Value, _node: &str, id: VmId) -> Value {
        value.with("id", id.get().into())
    }

    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str> {
        value.attr("network").children().filter_map(|(_, nic)| nic.text("mac_address")).collect()
    }

    fn path_of(&self, part: Part, _value: &Value) -> Path {
        let in_clone = |name| Path::root().attr("clone").attr(name);
        match part {
            Part::Id => Path::root().attr("id"),
            Part::Node => Path::root().attr("node_name"),
            Part::Pool => in_clone("pool_id"),
            Part::Source => in_clone("source_vm_id"),
            Part::FullClone => in_clone("full"),
            Part::CloneStorage => in_clone("target_datastore"),
        }
    }

    fn source(&self, value: &Value) -> Source {
        let clone = value.attr("clone");
        match clone.attr("source_vm_id").as_i64().and_then(|id| VmId::new(id).ok()) {
            _ if !clone.is_wholly_known() => Source::Unknown,
            found => found.map_or(Source::Nothing, Source::Id),
        }
    }

    fn cloning(&self, _on: &Session, value: &Value, _source: Option<&Vm>) -> Cloning {
        let clone = value.attr("clone");
        let text = |name| clone.text(name).map(str::to_owned);
        Cloning {
            node: value.text("node_name").unwrap_or_default().to_owned(),
            name: value.text("name").map(str::to_owned),
            description: None,
            pool: text("pool_id"),
            full: clone.attr("full").as_bool(),
            storage: text("target_datastore"),
            format: text("target_format"),
            snapshot: text("snapshot_name"),
            kib_per_second: clone
                .attr("bandwidth_limit")
                .as_i64()
                .map(|it| it.saturating_mul(1024)),
        }
    }

    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written {
        let (after, config): (_, &Config) = (transition.after, &vm.config);
        let mut written = self.0.write(transition, false);
        written.add_origin("node", None, self.path_of(Part::Node, after));
        let wanted = &mut written.wanted;
        wanted.node =
            after.text("node_name").filter(|_| transition.changes("node_name")).map(Into::into);
        wanted.template = after.is_on("template");
        wanted.running = after.attr("started").as_bool().filter(|_| transition.changes("started"));
        if transition.changes("tags") && transition.file.attr("tags").count() == Some(0) {
            wanted.option("tags", Want::Unset);
        }
        for slot in self
            .0
            .slots(after)
            .iter()
            .filter(|it| it.starts_with("net") && config.raw(it).is_none())
        {
            if !wanted.mentions_property(slot, "model") {
                wanted.property(slot, "model", Want::Set("virtio".into()));
            }
        }
        deleted(after).for_each(|slot| wanted.option(slot, Want::Unset));
        written
    }

    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        self.0.next_value(before, proposed, file)
    }

    fn replacement(&self, transition: Transition<'_>, _vm: &Vm) -> Vec<(Path, Option<String>)> {
        let Transition { before: Some(before), after, .. } = transition else { return Vec::new() };
        let mut causes: Vec<_> =
            self.0.replacing(before, after).into_iter().map(|it| (it, None)).collect();
        if before.is_on("template") && !after.is_on("template") {
            causes.push((
                Path::root().attr("template"),
                Some("a template cannot become a VM again".into()),
            ));
        }
        causes
    }

    fn timeouts(&self, _on: &Session, value: &Value, work: Work, _vm: Option<&Vm>) -> Timeouts {
        let usual = Timeouts::default();
        let task =
            value.attr("timeouts").text(work.name()).and_then(parse_duration).unwrap_or(usual.task);
        Timeouts { task, migrate: task, shutdown: work.grace().min(task), ..usual }
    }

    fn destruction(&self, value: &Value) -> Destruction {
        super::vm::destruction(value)
    }

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value> {
        if let Some(declared) = prior.text("node_name").filter(|node| *node != vm.state.node) {
            reporter.warn_of_move(vm, declared, "change `node_name` to match");
        }
        Ok(with_status(vm, &self.0.read(&vm.state.config, prior, false)))
    }

    fn import(&self, vm: &Vm, _reporter: &Reporter<'_>) -> Result<Value> {
        Ok(self.describe(vm))
    }

    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        _: bool,
        _: &Reporter<'_>,
    ) -> Result<Value> {
        let found = self.0.read(&vm.state.config, transition.after, false);
        Ok(self.with_id(&found, &vm.state.node, vm.id))
    }
}
