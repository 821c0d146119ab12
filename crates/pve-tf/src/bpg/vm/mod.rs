//! `proxmox_virtual_environment_vm`

pub(crate) mod addresses;
mod apply;
mod identity;
mod job;
mod plan;
mod read;
mod table;
mod wanted;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex};

pub(super) use plan::{plan_create, review};
use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Cluster, NewId};
use stead_pve_api::VmId;

use crate::mapping::{Entry, fields, refusals};
use crate::values::Attributes;

pub(crate) const TYPE: &str = "proxmox_virtual_environment_vm";

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(table::entries);

pub(super) static SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| Arc::new(Schema::new(fields(&TABLE)).legacy_nulls()));

/// The VMs of one provider block, during one plan or one apply.
pub(super) struct Vms {
    cluster: Cluster,
    new_ids: NewId,
    /// Those that this plan creates or changes. A clone of one cannot be checked in advance.
    unsettled: Mutex<BTreeSet<VmId>>,
}

impl Vms {
    pub(super) fn new(cluster: Cluster, new_ids: NewId) -> Self {
        Self { cluster, new_ids, unsettled: Mutex::default() }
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

pub(super) fn validate(config: &Value, call: Call<'_>) -> Result<(), Problems> {
    let mut problems = SCHEMA.block.validate(config, call).err().unwrap_or_default();
    let mut refuse =
        |path: Path, summary: String| problems.push(Problem::at(path, Diagnostic::error(summary)));
    for path in refusals(&TABLE, &Path::root(), config) {
        refuse(path.clone(), format!("`{path}` is not supported yet"));
    }
    let mut taken = BTreeSet::new();
    let complete = SCHEMA.block.with_defaults(config);
    for (name, key) in [
        ("disk", "interface"),
        ("cdrom", "interface"),
        ("initialization", "interface"),
        ("hostpci", "device"),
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
    let memory = |name| complete.block("memory").attr(name).as_i64();
    if memory("dedicated").zip(memory("floating")).is_some_and(|(most, least)| least > most) {
        refuse(at(&["memory", "floating"]), "`floating` must not be more than `dedicated`".into());
    }
    problems.into_result()
}
