//! The life cycle of a VM or a container, for every resource that stands for one. A [`Dialect`] gives the names,
//! the defaults and the meaning of what a file omits; identity, checks and notes are here, once.

mod apply;
mod dialect;
mod identity;
mod job;
mod notes;
mod plan;
mod rehearsal;

use std::sync::Arc;

pub(crate) use job::Reporter;
pub(crate) use notes::notes_on;
use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problems, Schema,
};
use stead_pve::{Cloning, Config, GuestKind, State, Vm};
use stead_pve_api::VmId;

use crate::catalog::Resource;
use crate::mapping::Written;
use crate::session::Session;
pub(crate) use dialect::{Dialect, Part, Source, Transition, Work};

pub(crate) struct VmResource<D>(pub(crate) D);

/// The VMs of one dialect and one provider block.
#[derive(Clone, Copy)]
struct Vms<'a> {
    dialect: &'a dyn Dialect,
    session: &'a Session,
}

impl Vms<'_> {
    fn written(self, transition: Transition<'_>, vm: &State) -> Written {
        self.dialect.wanted(transition, vm)
    }

    fn observe(self, id: VmId) -> Result<Option<Vm>> {
        self.session.cluster.observe_as(self.dialect.kind(), id)
    }

    fn survey(self, id: VmId) -> Result<Option<Vm>> {
        self.session.cluster.survey(self.dialect.kind(), id)
    }

    /// What there is of a guest before it is made.
    fn nothing(self, cloning: &Cloning) -> State {
        let config = Config::empty(self.dialect.kind());
        State { node: cloning.node.clone(), pool: cloning.pool.clone(), config, running: false }
    }
}

impl<D: Dialect> VmResource<D> {
    fn on<'a>(&'a self, session: &'a Session) -> Vms<'a> {
        Vms { dialect: &self.0, session }
    }
}

impl<D: Dialect> Resource for VmResource<D> {
    fn schema(&self) -> &Arc<Schema> {
        self.0.schema()
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.0.validate(config, call)
    }

    fn upgrade_state(&self, version: u64, json: &str) -> Result<Value, Problems> {
        Ok(self.0.upgrade_state(version, json)?)
    }

    fn read(
        &self,
        on: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        let reporter = self.on(on).reporter(call, &prior.value);
        let job = reporter.job(Work::Create, None);
        let Some(vm) = self.on(on).find(prior, &job, Vms::survey)? else {
            return Ok(None);
        };
        let value = self.0.refresh(&vm, &prior.value, &reporter)?;
        Ok(Some(Object { value, private: self.on(on).identify(&vm, &prior.private)? }))
    }

    fn plan(
        &self,
        on: Option<&Session>,
        request: &PlanRequest<'_>,
        _: Call<'_>,
    ) -> Result<Planned, Problems> {
        plan::validate_again(&self.0, request)?;
        let mut planned = stead_provider::plan_by_schema(self.schema(), request);
        if request.prior.is_none() {
            planned.object.value = self.0.first_value(planned.object.value);
        }
        match (on, request.prior) {
            (Some(on), Some(prior)) => {
                self.on(on).plan_update(request, prior, &planned.object.value)
            }
            (Some(on), None) => {
                self.on(on).check_create(request, &planned.object.value).map(|()| planned)
            }
            // The cluster is not known yet, so the checks wait for the apply.
            (None, _) => Ok(planned),
        }
    }

    fn plan_destroy(
        &self,
        on: &Session,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(self.on(on).plan_destroy(prior, call)?)
    }

    fn claimed_id(&self, planned: &Value) -> Option<VmId> {
        self.0.id(planned)
    }

    fn prepare(&self, on: &Session, before: Option<&Value>, after: &Value) -> Result<()> {
        match self.0.shell_needed(before, after) {
            Some(node) if self.0.kind() == GuestKind::Container => {
                on.shell(node)?.check_program("sed")
            }
            Some(node) if !on.client().is_root() => on.shell(node)?.check_program("qm"),
            _ => Ok(()),
        }
    }

    fn apply(
        &self,
        on: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        Ok(match request.prior {
            Some(prior) => self.on(on).update(request, prior, call)?,
            None => self.on(on).create(request, call)?,
        })
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(self.on(on).destroy(prior, call)?)
    }

    /// `id` ends in the VMID. The VM is found on whichever node it is.
    fn import(&self, on: &Session, id: &str, call: Call<'_>) -> Result<Object, Problems> {
        let number = id.rsplit('/').next().unwrap_or_default().parse::<VmId>();
        let id = number.map_err(|error| error.hint("name the guest as `NODE/VMID`"))?;
        let missing = || {
            on.client()
                .explain_missing(Diagnostic::error(format!("there is no {} {id}", self.0.kind())))
        };
        let vm = self.on(on).observe(id)?.ok_or_else(missing)?;
        let value = self.0.import(&vm, &self.on(on).reporter(call, &Value::NULL))?;
        Ok(Object { value, private: self.on(on).identify(&vm, &[])? })
    }
}
