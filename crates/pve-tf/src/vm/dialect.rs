//! What each resource for a guest says in its own words.

use std::sync::Arc;
use std::time::Duration;

use stead_core::Result;
use stead_hcl::{Path, Value};
use stead_provider::{Call, Problem, Problems, Schema};
use stead_pve::{Cloning, Destruction, GuestKind, Plan, State, Timeouts, Vm};
use stead_pve_api::VmId;

use super::Reporter;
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

impl Work {
    /// Its attribute in a `timeouts` block.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Destroy => "delete",
        }
    }

    /// How long a VM gets to shut down, where no attribute says.
    pub(crate) fn grace(self) -> Duration {
        Duration::from_mins(if self == Self::Destroy { 1 } else { 3 })
    }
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
