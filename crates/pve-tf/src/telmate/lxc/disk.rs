//! `proxmox_lxc_disk`: one mount point of a container that is managed elsewhere.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{self, Field, boolean, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problem, Problems, Schema,
};
use stead_pve::{GuestKind, Needs, Plan, Vm, Want, Wanted};
use stead_pve_api::VmId;

use super::classic::want_host_path;
use super::classic_table::{mount, mount_slot};
use crate::binding::{Place, Table, block, own, value};
use crate::catalog::Resource;
use crate::container::at;
use crate::mapping::inner;
use crate::relay::with_job;
use crate::session::Session;
use crate::telmate::task_timeout;
use crate::values::{Attributes, fill_unknowns, is_alike};
use crate::vm::{Transition, notes_on};

const OPTIONS: [&str; 4] = ["noatime", "nodev", "noexec", "nosuid"];

pub(super) struct Disk {
    schema: Arc<Schema>,
    /// It has the resource as its one block, `disk`.
    table: Table,
}

/// `noexec` is text, by a slip of upstream's.
fn options_field() -> Field {
    schema::blocks(OPTIONS.map(|name| (name, if name == "noexec" { string() } else { boolean() })))
        .max(1)
}

fn encode_options(blocks: &Value) -> Want {
    let options = blocks.items().first().unwrap_or(&Value::NULL);
    let is_on =
        |name: &&str| options.is_on(name) || matches!(options.text(name), Some("true" | "1"));
    let text = OPTIONS.into_iter().filter(is_on).collect::<Vec<_>>().join(";");
    if text.is_empty() { Want::Unset } else { Want::Set(text) }
}

#[expect(clippy::unnecessary_wraps, reason = "decoders share one signature")]
fn decode_options(text: &str) -> Option<Value> {
    let options = Value::object(OPTIONS.map(|name| {
        let is_on = text.split(';').any(|option| option == name);
        (name, if name == "noexec" { if is_on { "true" } else { "" }.into() } else { is_on.into() })
    }));
    Some(Value::list(options.ty(), [options]))
}

fn wrapped(disk: &Value) -> Value {
    Value::object([("disk", Value::list(disk.ty(), [disk.clone()]))])
}

fn slot(disk: &Value) -> String {
    format!("mp{}", disk.attr("slot").as_i64().unwrap_or_default())
}

fn container_id(disk: &Value) -> Result<VmId, Problem> {
    let id =
        disk.text("container").unwrap_or_default().rsplit('/').next().unwrap_or_default().parse();
    id.map_err(|error: Diagnostic| {
        Problem::at(at("container"), error.hint("give the `id` of a `proxmox_lxc`"))
    })
}

impl Disk {
    pub(super) fn new() -> Self {
        let mut attrs = mount(Field::required);
        attrs.extend([
            own("id", string().computed()),
            own("container", string().required()),
            own("timeouts", crate::telmate::timeouts()),
            value(
                "mountoptions",
                options_field(),
                inner("mountoptions").coded(encode_options, decode_options),
            ),
        ]);
        let table = Table::legacy(vec![block("disk", Place::Device(mount_slot), attrs.clone())]);
        Self { schema: Table::legacy(attrs).schema, table: table.of(GuestKind::Container) }
    }

    /// `None` if the slot is empty.
    fn state_of(&self, vm: &Vm, prior: &Value) -> Option<Value> {
        let value = self
            .table
            .read(&vm.state.config, &wrapped(prior), false)
            .attr("disk")
            .items()
            .first()?
            .clone();
        Some(value.with("id", value.attr("volume").clone()))
    }

    fn operations(
        &self,
        on: &Session,
        vm: &Vm,
        transition: Transition<'_>,
    ) -> Result<Plan, Problems> {
        let Transition { file, before, after } = transition;
        let (config, new_slot) = (&vm.state.config, slot(after));
        let moved = before.filter(|before| slot(before) != new_slot);
        let occupant =
            config.property(&new_slot, "file").filter(|_| before.is_none() || moved.is_some());
        if let Some(volume) = occupant.filter(|volume| file.text("volume") != Some(volume)) {
            let error = Diagnostic::error(format!("{new_slot} of {vm} already holds {volume}"))
                .hint(format!(
                    "choose another slot, or import it as `{}/lxc/{}/{new_slot}`",
                    vm.state.node, vm.id
                ));
            return Err(Problem::at(at("slot"), error).into());
        }
        let (old, new) = (before.map(wrapped), wrapped(after));
        let mut written = self
            .table
            .write(Transition { file: &wrapped(file), before: old.as_ref(), after: &new }, false);
        if let Some(volume) = moved.and_then(|before| config.property(&slot(before), "file")) {
            written.wanted.property(&new_slot, "file", Want::Set(volume));
        }
        want_host_path(after, &mut written.wanted);
        written.wanted.may_restart = true;
        let locate = |fault| {
            let problem = written.locate(fault);
            Problem {
                path: Path(problem.path.steps().iter().skip(2).cloned().collect()),
                ..problem
            }
        };
        let plan = stead_pve::plan(&vm.state, &written.wanted).map_err(locate)?;
        if !plan.is_empty() {
            on.client().check_in_fence(vm.id)?;
        }
        let mut needs = Needs::for_guest(Some(vm.id), None);
        needs.add_plan(&vm.state, &plan);
        on.cluster.check_privileges(&needs)?;
        Problems(on.cluster.check(&vm.state, &plan).into_iter().map(locate).collect())
            .into_result()
            .map(|()| plan)
    }
}

/// Takes the volume out of its slot, unless another has taken its place.
fn detachment(vm: &Vm, prior: &Value) -> Result<Plan> {
    let mut wanted = Wanted::new(GuestKind::Container);
    wanted.may_restart = true;
    if vm.state.config.property(&slot(prior), "file").as_deref() == prior.text("volume") {
        wanted.option(&slot(prior), Want::Unset);
    }
    Ok(stead_pve::plan(&vm.state, &wanted)?)
}

impl Resource for Disk {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn read(&self, on: &Session, prior: &Object, _: Call<'_>) -> Result<Option<Object>, Problems> {
        let vm = on.cluster.survey(GuestKind::Container, container_id(&prior.value)?)?;
        Ok(vm
            .and_then(|vm| self.state_of(&vm, &prior.value))
            .map(|value| Object { value, ..prior.clone() }))
    }

    fn plan(
        &self,
        on: Option<&Session>,
        request: &PlanRequest<'_>,
        _: Call<'_>,
    ) -> Result<Planned, Problems> {
        let mut planned = stead_provider::plan_by_schema(&self.schema, request);
        let (file, before) = (request.config, request.prior.map(|prior| &prior.value));
        let id = file.text("container").map(|_| container_id(file)).transpose()?;
        if let Some(before) = before {
            let after = self.table.next_value(
                &wrapped(before),
                &wrapped(&planned.object.value),
                &wrapped(file),
            );
            let mut after = planned.object.value.map_children(|step, proposed| {
                let (old, new) =
                    (before.child(step).unwrap_or(proposed), after.block("disk").child(step));
                // The table weighs only what is written to the container.
                let is_own = [at("container"), at("timeouts")]
                    .iter()
                    .any(|path| path.steps() == [step.clone()]);
                if is_own && !is_alike(old, proposed) { proposed } else { new.unwrap_or(proposed) }
                    .clone()
            });
            if after.attr("volume") != before.attr("volume") {
                after = after.with("id", Value::unknown(Type::String));
            }
            planned.object.value = after;
            // The container's id also changes with its node.
            if id != container_id(before).ok() {
                planned.requires_replace.push(at("container"));
            }
        }
        let after = &planned.object.value;
        let is_settled = |(on, id): &(&Session, VmId)| before.is_some() || !on.is_unsettled(*id);
        if let Some((on, id)) = on.zip(id).filter(is_settled)
            && planned.requires_replace.is_empty()
            && request.replaces.is_none()
            && Some(after) != before
            && !after.attr("slot").is_unknown()
        {
            let vm =
                on.cluster.survey(GuestKind::Container, id)?.ok_or_else(|| no_container(id))?;
            planned.notes =
                notes_on(&vm, &self.operations(on, &vm, Transition { file, before, after })?);
        }
        Ok(planned)
    }

    fn plan_destroy(
        &self,
        on: &Session,
        prior: &Object,
        _: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        let Some(vm) = on.cluster.survey(GuestKind::Container, container_id(&prior.value)?)? else {
            return Ok(Vec::new());
        };
        Ok(notes_on(&vm, &detachment(&vm, &prior.value)?))
    }

    fn apply(
        &self,
        on: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        let (after, before) = (&request.planned.value, request.prior.map(|it| &it.value));
        let timeout = task_timeout(on, after, if before.is_some() { "update" } else { "create" });
        let id = container_id(after).map_err(Problems::from)?;
        let change = || -> Result<Option<Value>, Problems> {
            let vm =
                on.cluster.observe_as(GuestKind::Container, id)?.ok_or_else(|| no_container(id))?;
            let plan =
                self.operations(on, &vm, Transition { file: request.config, before, after })?;
            with_job(call, timeout, |job| on.cluster.apply(&vm, &plan, job))?;
            Ok(self.state_of(&on.cluster.observe_again(&vm, &plan)?, after))
        };
        let found = on.cluster.alone_with(id, change)?;
        Ok(Object {
            value: fill_unknowns(after, found.as_ref()),
            private: request.planned.private.clone(),
        })
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        let id = container_id(&prior.value).map_err(Problems::from)?;
        let timeout = task_timeout(on, &prior.value, "delete");
        Ok(on.cluster.alone_with(id, || {
            let Some(vm) = on.cluster.observe_as(GuestKind::Container, id)? else { return Ok(()) };
            let plan = detachment(&vm, &prior.value)?;
            with_job(call, timeout, |job| on.cluster.apply(&vm, &plan, job))
        })?)
    }

    fn import(&self, on: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        let malformed = || {
            Diagnostic::error(format!("`{id}` names no mount point"))
                .hint("name it as `NODE/lxc/VMID/mpN`")
        };
        let (container, slot) = id.rsplit_once("/mp").ok_or_else(malformed)?;
        let number = slot.parse::<i64>().map_err(|_| malformed())?;
        let outline = self
            .schema
            .block
            .empty()
            .with("container", container.into())
            .with("slot", number.into());
        let vmid = container_id(&outline)?;
        let vm =
            on.cluster.observe_as(GuestKind::Container, vmid)?.ok_or_else(|| no_container(vmid))?;
        let outline = outline.with(
            "volume",
            vm.state.config.property(&format!("mp{slot}"), "file").unwrap_or_default().into(),
        );
        let read = self.table.import(&vm.state.config, &wrapped(&outline));
        let value = read
            .attr("disk")
            .items()
            .first()
            .and_then(|disk| self.state_of(&vm, disk))
            .ok_or_else(malformed)?;
        Ok(Object { value, private: Vec::new() })
    }
}

fn no_container(id: VmId) -> Diagnostic {
    Diagnostic::error(format!("there is no container {id}"))
}
