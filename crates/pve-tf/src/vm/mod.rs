//! The life cycle of a VM or a container, for every resource that stands for one. A [`Dialect`] gives the names,
//! the defaults and the meaning of what a file omits; identity, checks and notes are here, once.

mod apply;
mod identity;
mod job;
mod plan;

use std::sync::Arc;

pub(crate) use job::Reporter;
pub(crate) use plan::notes_on;
use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problem, Problems, Schema,
};
use stead_pve::{Cloning, Config, Destruction, GuestKind, Plan, State, Timeouts, Vm};
use stead_pve_api::VmId;

use crate::catalog::Resource;
use crate::mapping::Written;
use crate::session::Session;
use crate::values::Attributes;

pub(crate) trait Dialect: Send + Sync {
    fn kind(&self) -> GuestKind {
        GuestKind::Vm
    }

    fn schema(&self) -> &Arc<Schema>;

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems>;

    fn upgrade_state(&self, version: u64, json: &str) -> Result<Value> {
        self.schema().decode(version, json)
    }

    /// `None` until it is known.
    fn id(&self, value: &Value) -> Option<VmId>;

    fn name<'v>(&self, value: &'v Value) -> Option<&'v str> {
        value.text("name")
    }

    fn with_id(&self, value: &Value, node: &str, id: VmId) -> Value;

    /// Those that the state records, by which a VM with no recorded UUID is known.
    fn mac_addresses<'v>(&self, value: &'v Value) -> Vec<&'v str>;

    /// Where the file says so.
    fn path_of(&self, part: Part, value: &Value) -> Path;

    fn source(&self, value: &Value) -> Source;

    /// Also for a VM that is no clone. Its `node` is empty while that is unknown.
    fn cloning(&self, on: &Session, value: &Value, source: Option<&Vm>) -> Cloning;

    /// `vm` is what is there, or what a create would give.
    fn wanted(&self, transition: Transition<'_>, vm: &State) -> Written;

    /// Refuses what the reconciler would take in its stride.
    fn check(
        &self,
        _on: &Session,
        _: Transition<'_>,
        _vm: &State,
        _: &Plan,
    ) -> Result<(), Problem> {
        Ok(())
    }

    /// For a VM that is yet to be made. `replaced` is the one that it takes the place of.
    fn check_new(
        &self,
        _on: &Session,
        _after: &Value,
        _replaced: Option<VmId>,
    ) -> Result<(), Problem> {
        Ok(())
    }

    /// The planned value of a new VM.
    fn first_value(&self, proposed: Value) -> Value {
        proposed
    }

    /// `proposed`, less the differences that mean nothing, and with unknowns for what will follow.
    fn next_value(&self, before: &Value, proposed: &Value, file: &Value) -> Value;

    /// The attributes that force a replacement, each with its cause if that is not simply its change.
    fn replacement(&self, transition: Transition<'_>, vm: &Vm) -> Vec<(Path, Option<String>)>;

    fn remarks(&self, _transition: Transition<'_>, _vm: &Vm) -> Vec<String> {
        Vec::new()
    }

    /// The node on which the change will need a shell.
    fn shell_needed<'v>(&self, _before: Option<&Value>, _after: &'v Value) -> Option<&'v str> {
        None
    }

    /// `vm` is there unless it is yet to be made.
    fn timeouts(&self, on: &Session, value: &Value, work: Work, vm: Option<&Vm>) -> Timeouts;

    fn destruction(&self, value: &Value) -> Destruction;

    fn refresh(&self, vm: &Vm, prior: &Value, reporter: &Reporter<'_>) -> Result<Value>;

    /// All that is there.
    fn import(&self, vm: &Vm, reporter: &Reporter<'_>) -> Result<Value>;

    /// Does what is left after the reconciler's work, and gives values for the plan's unknowns.
    fn finish(
        &self,
        vm: &Vm,
        transition: Transition<'_>,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Result<Value>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Id,
    Node,
    Pool,
    Source,
    FullClone,
    CloneStorage,
}

/// What a new VM is cloned from.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Source {
    Nothing,
    Unknown,
    Id(VmId),
    Name(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    Create,
    Update,
    Destroy,
}

/// One resource on its way from one state to the next.
#[derive(Clone, Copy)]
pub(crate) struct Transition<'a> {
    /// The block as it is written.
    pub(crate) file: &'a Value,
    /// `None` for a new VM.
    pub(crate) before: Option<&'a Value>,
    pub(crate) after: &'a Value,
}

impl Transition<'_> {
    pub(crate) fn changes(self, name: &str) -> bool {
        self.before.is_none_or(|before| before.attr(name) != self.after.attr(name))
    }

    /// An imported VM meets the file that cloned it. What that file omits was inherited.
    pub(crate) fn adopts_clone(self, dialect: &dyn Dialect) -> bool {
        let is_clone = |value| dialect.source(value) != Source::Nothing;
        self.before.is_some_and(|before| !is_clone(before)) && is_clone(self.after)
    }
}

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
            Some(node) if on.client().identity() != "root@pam" => {
                on.shell(node)?.check_program("qm")
            }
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
