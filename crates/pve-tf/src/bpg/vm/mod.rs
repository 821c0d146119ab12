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
use std::sync::{Arc, LazyLock};

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problem, Problems, Schema,
};
use stead_pve::Cluster;
use stead_pve_api::VmId;

use crate::catalog::{Catalog, Resource};
use crate::mapping::{Entry, fields, refusals};
use crate::session::Session;
use crate::values::Attributes;

pub(crate) const TYPE: &str = "proxmox_virtual_environment_vm";

static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(table::entries);

pub(super) static SCHEMA: LazyLock<Arc<Schema>> =
    LazyLock::new(|| Arc::new(Schema::new(fields(&TABLE)).legacy_nulls()));

pub(super) fn register(catalog: Catalog) -> Catalog {
    catalog.resource(TYPE, VmResource)
}

struct VmResource;

impl Resource for VmResource {
    fn schema(&self) -> &Arc<Schema> {
        &SCHEMA
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        validate(config, call)
    }

    fn read(
        &self,
        on: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        Ok(Vms::new(on).read(prior, call)?)
    }

    fn plan(
        &self,
        on: Option<&Session>,
        request: &PlanRequest<'_>,
        _: Call<'_>,
    ) -> Result<Planned, Problems> {
        match (on.map(Vms::new), request.prior) {
            (Some(vms), Some(prior)) => vms.plan_update(request, prior),
            (vms, _) => plan::plan_create(vms.as_ref(), request),
        }
    }

    fn plan_destroy(
        &self,
        on: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(Vms::new(on).plan_destroy(prior, call)?)
    }

    fn claimed_id(&self, planned: &Value) -> Option<VmId> {
        vm_id(planned)
    }

    fn apply(
        &self,
        on: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        Ok(match request.prior {
            Some(prior) => Vms::new(on).update(request, prior, call)?,
            None => Vms::new(on).create(request, call)?,
        })
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(Vms::new(on).destroy(prior, call)?)
    }

    fn import(&self, on: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        Ok(Vms::new(on).import(id)?)
    }
}

/// The VMs of one provider block, during one plan or one apply.
pub(super) struct Vms<'s> {
    session: &'s Session,
    cluster: &'s Cluster,
}

impl<'s> Vms<'s> {
    fn new(session: &'s Session) -> Self {
        Self { session, cluster: &session.cluster }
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
