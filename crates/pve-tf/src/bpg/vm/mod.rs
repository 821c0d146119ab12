//! `proxmox_virtual_environment_vm`

pub(crate) mod addresses;
mod devices;
mod plan;
mod read;
mod table;
mod timeouts;
mod wanted;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Cloning, Destruction, Plan, State, Timeouts, Vm};
use stead_pve_api::VmId;

use crate::catalog::Catalog;
use crate::mapping::{Entry, Reach, Written, fields, refusals};
use crate::session::Session;
use crate::values::Attributes;
use crate::vm::{Dialect, Part, Reporter, Source, Transition, VmResource, Work};

pub(crate) const TYPE: &str = "proxmox_virtual_environment_vm";

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(table::entries);

static SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| Arc::new(Schema::new(fields(&TABLE)).legacy_nulls()));

pub(super) fn register(catalog: Catalog) -> Catalog {
    catalog.resource(TYPE, VmResource(BpgVm))
}

struct BpgVm;

impl Dialect for BpgVm {
    fn schema(&self) -> &Arc<Schema> {
        &SCHEMA
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        validate(config, call)
    }

    fn id(&self, value: &Value) -> Option<VmId> {
        vm_id(value)
    }

    fn with_id(&self, value: &Value, _node: &str, id: VmId) -> Value {
        with_id(value, id)
    }

    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str> {
        value
            .attr("network_device")
            .items()
            .iter()
            .filter_map(|it| it.text("mac_address"))
            .collect()
    }

    fn path_of(&self, part: Part, _value: &Value) -> Path {
        at(match part {
            Part::Id => &["vm_id"],
            Part::Node => &["node_name"],
            Part::Pool => &["pool_id"],
            Part::Source => &["clone", "vm_id"],
            Part::FullClone => &["clone", "full"],
            Part::CloneStorage => &["clone", "datastore_id"],
        })
    }

    fn source(&self, value: &Value) -> Source {
        source(value)
    }

    fn cloning(&self, _on: &Session, value: &Value, _source: Option<&Vm>) -> Cloning {
        cloning(value)
    }

    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written {
        wanted::wanted(transition, &vm.config)
    }

    fn check(
        &self,
        _: &Session,
        transition: Transition<'_>,
        vm: &State,
        _: &Plan,
    ) -> Result<(), Problem> {
        wanted::check(transition, &vm.config)
    }

    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value {
        plan::next_value(before, proposed, file)
    }

    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)> {
        plan::replacement(transition, vm)
    }

    fn remarks(&self, transition: Transition<'_>, vm: &Vm) -> Vec<String> {
        (plan::new_images(transition.before, transition.after).into_iter())
            .filter(|(slot, _)| vm.state.config.volume(slot).is_some())
            .map(|(slot, _)| {
                format!("{slot} keeps its data: an image is imported only into a new disk")
            })
            .collect()
    }

    fn shell_needed<'v>(&self, before: Option<&Value>, after: &'v Value) -> Option<&'v str> {
        let olds = before.map_or(&[][..], |before| before.attr("disk").items());
        let is_imported = |(slot, image): (&str, &Value)| {
            image.as_str().is_some_and(|image| image.contains(":iso/"))
                && olds.iter().all(|old| old.text("interface") != Some(slot))
        };
        after
            .text("node_name")
            .filter(|_| plan::new_images(before, after).into_iter().any(is_imported))
    }

    fn timeouts(&self, _on: &Session, value: &Value, work: Work, vm: Option<&Vm>) -> Timeouts {
        timeouts::of(value, work, vm)
    }

    fn destruction(&self, value: &Value) -> Destruction {
        destruction(value)
    }

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value> {
        Ok(read::refresh(vm, prior, reporter))
    }

    fn import(&self, vm: &Vm, _reporter: &Reporter<'_>) -> Result<Value> {
        // A null would pass for `false` here, and for the default in a file.
        let outline = SCHEMA.block.empty().with("on_boot", true.into());
        Ok(read::state_of(vm, &outline, Reach::Everything))
    }

    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Value> {
        let planned = transition.after;
        if transition.before.is_none() && planned.is_on("reboot") && vm.state.running {
            addresses::wait(vm, planned, reporter);
            reporter.session.cluster.restart(vm, &reporter.job(Work::Update, Some(vm)))?;
        }
        let found = read::state_of(vm, planned, read::reach(planned));
        let interfaces = match has_booted {
            _ if !planned.attr("ipv4_addresses").is_unknown() => return Ok(found),
            true => addresses::wait(vm, planned, reporter),
            false => reporter.ask_agent(vm),
        };
        Ok(addresses::record(&found, &vm.state.config, &interfaces.unwrap_or_default()))
    }
}

pub(super) fn source(value: &Value) -> Source {
    match vm_id(value.block("clone")) {
        _ if !value.attr("clone").is_wholly_known() => Source::Unknown,
        found => found.map_or(Source::Nothing, Source::Id),
    }
}

pub(super) fn cloning(value: &Value) -> Cloning {
    let (clone, text) = (value.block("clone"), |name| value.text(name).map(str::to_owned));
    Cloning {
        node: text("node_name").unwrap_or_default(),
        name: text("name"),
        pool: text("pool_id"),
        full: clone.attr("full").as_bool(),
        storage: clone.text("datastore_id").map(str::to_owned),
        ..Cloning::default()
    }
}

pub(super) fn destruction(value: &Value) -> Destruction {
    let unless_off = |name| value.attr(name).as_bool() != Some(false);
    Destruction {
        force_stop: value.is_on("stop_on_destroy"),
        purge: unless_off("purge_on_destroy"),
        unreferenced_disks: unless_off("delete_unreferenced_disks_on_destroy"),
    }
}

/// The `vm_id` of a resource or of its `clone` block, once it is known.
pub(crate) fn vm_id(value: &Value) -> Option<VmId> {
    let from_id = || value.text("id")?.parse().ok();
    value.attr("vm_id").as_i64().and_then(|id| VmId::new(id).ok()).or_else(from_id)
}

fn is_clone(value: &Value) -> bool {
    !value.block("clone").is_null()
}

fn at(names: &[&str]) -> Path {
    let Some((last, blocks)) = names.split_last() else { return Path::root() };
    blocks.iter().fold(Path::root(), |path, block| path.attr(*block).index(0)).attr(*last)
}

fn validate(config: &Value, call: Call<'_>) -> Result<(), Problems> {
    let mut problems = SCHEMA.block.validate(config, call).err().unwrap_or_default();
    let mut refuse =
        |path: Path, summary: String| problems.push(Problem::at(path, Diagnostic::error(summary)));
    for path in refusals(&TABLE, &Path::root(), config) {
        refuse(path.clone(), format!("`{path}` cannot be set: Proxmox VE decides it"));
    }
    let mut taken = BTreeSet::new();
    let complete = SCHEMA.block.with_defaults(config);
    for (name, key) in [
        ("disk", "interface"),
        ("cdrom", "interface"),
        ("initialization", "interface"),
        ("hostpci", "device"),
        ("numa", "device"),
    ] {
        for (index, block) in complete.attr(name).items().iter().enumerate() {
            let path = Path::root().attr(name).index(index);
            if let Some(slot) = block.text(key).filter(|slot| !taken.insert(*slot)) {
                refuse(path.attr(key), format!("the slot {slot} is used twice"));
            }
            if name == "disk" && block.text("file_id").and(block.text("import_from")).is_some() {
                refuse(
                    path.attr("file_id"),
                    "a disk takes `file_id` or `import_from`, not both".into(),
                );
            }
        }
    }
    if config.attr("rng").items().len() > 1 {
        refuse(Path::root().attr("rng").index(1), "a VM has only one `rng`".into());
    }
    let memory = |name| complete.block("memory").attr(name).as_i64();
    if memory("dedicated").zip(memory("floating")).is_some_and(|(most, least)| least > most) {
        refuse(at(&["memory", "floating"]), "`floating` must not be more than `dedicated`".into());
    }
    problems.into_result()
}

pub(super) fn with_id(value: &Value, id: VmId) -> Value {
    value.with("id", id.to_string().into()).with("vm_id", id.get().into())
}
