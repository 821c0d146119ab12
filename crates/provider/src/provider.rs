use std::sync::Arc;
use std::time::SystemTime;

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};

use crate::{Call, Function, FunctionError, Problem, Problems, ProviderSchema, plan_by_schema};

/// Manages the objects of some resource types. All but `configure` may run on many threads at once.
///
/// A `config` has every attribute of its schema: null where the user wrote nothing, and with no
/// defaults filled in. Parts of it may be unknown everywhere but in `apply`, `read_data` and
/// `open_ephemeral`. It is the only place that holds the values of write-only attributes.
pub trait Provider: Send + Sync {
    fn schema(&self) -> &ProviderSchema;

    /// Checks the provider's own block, offline.
    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema().provider.validate(config, call)
    }

    /// Checks a resource, data or ephemeral block, offline and possibly before `configure`.
    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        self.schema().require(mode, type_name)?.block.validate(config, call)
    }

    /// Called once, before any of the operations below. During a plan `config` is partly unknown
    /// if it refers to a resource that does not exist yet.
    fn configure(&mut self, config: &Value, call: Call<'_>) -> Result<(), Problems>;

    /// Turns the attributes in a state file, stored under schema `version`, into a value of the
    /// current schema. It must work offline and before `configure`.
    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        Ok(self.schema().require(Mode::Managed, type_name)?.decode(version, json)?)
    }

    /// The object as it is now, or `None` if it is gone. `prior` may be a checkpoint.
    fn read(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems>;

    /// Predicts the result of a create or an update. A value equal to the prior one means that
    /// there is nothing to do. If the answer requires replacement, the engine asks again with no
    /// prior object. If `config` was partly unknown, it asks again during the apply.
    fn plan(&self, request: &PlanRequest<'_>, _call: Call<'_>) -> Result<Planned, Problems> {
        Ok(plan_by_schema(self.schema().require(Mode::Managed, request.type_name)?, request))
    }

    /// Says what deleting `prior` would cost, for a destroy and for a replacement.
    fn plan_destroy(
        &self,
        _type_name: &str,
        _prior: &Object,
        _call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(Vec::new())
    }

    /// Sees all of this provider's changes together, at the end of a plan and again before the
    /// first change of an apply: the place to check privileges and conflicts between resources.
    fn review(
        &self,
        _stage: Stage,
        _changes: &[PlannedChange<'_>],
        _call: Call<'_>,
    ) -> Result<(), Problems> {
        Ok(())
    }

    /// Creates or updates. The result keeps every value that was known in the plan.
    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure>;

    /// Succeeds only once the object is gone, or if it already was.
    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure>;

    fn read_data(
        &self,
        type_name: &str,
        _config: &Value,
        _call: Call<'_>,
    ) -> Result<Value, Problems> {
        Err(Diagnostic::error(format!("the data source `{type_name}` cannot be read")).into())
    }

    /// As much of the object with this `id` as `read` needs to find the rest.
    fn import(&self, type_name: &str, _id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Err(Diagnostic::error(format!("importing `{type_name}` is not supported yet")).into())
    }

    /// Turns a stored object of another type, maybe of another provider, into one of this one's.
    fn move_state(&self, request: &MoveRequest<'_>, _call: Call<'_>) -> Result<Object, Problems> {
        let MoveRequest { source_type, type_name, .. } = request;
        Err(Diagnostic::error(format!("a `{source_type}` cannot become a `{type_name}`")).into())
    }

    /// Whether plans and results of this type may contradict what came before them, as those of
    /// plugins built on SDKv2 do. It is asked after each such answer.
    fn is_legacy(&self, _type_name: &str) -> bool {
        false
    }

    /// Gives a value that is never stored. What is opened is closed before the run ends.
    fn open_ephemeral(
        &self,
        type_name: &str,
        _config: &Value,
        _call: Call<'_>,
    ) -> Result<Opened, Problems> {
        let error = format!("the ephemeral resource `{type_name}` cannot be opened");
        Err(Diagnostic::error(error).into())
    }

    /// Called when the time of a [`Lease`] has come, with its `private`.
    fn renew_ephemeral(
        &self,
        _type_name: &str,
        private: &[u8],
        _call: Call<'_>,
    ) -> Result<Lease, Problems> {
        Ok(Lease { private: private.to_vec(), renew_at: None })
    }

    fn close_ephemeral(
        &self,
        _type_name: &str,
        _private: &[u8],
        _call: Call<'_>,
    ) -> Result<(), Problems> {
        Ok(())
    }

    /// A configured provider may have more functions than its schema lists.
    fn function(&self, name: &str) -> Option<Arc<Function>> {
        self.schema().functions.get(name).cloned()
    }

    /// The arguments fit the function's parameters. It may be called before `configure`.
    fn call_function(&self, name: &str, _arguments: &[Value]) -> Result<Value, FunctionError> {
        Err(format!("the provider has no function `{name}`").into())
    }
}

/// Whether a block is a `data`, a `resource` or an `ephemeral` block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Data,
    Managed,
    Ephemeral,
}

pub struct MoveRequest<'a> {
    /// `host/namespace/type`
    pub source_provider: &'a str,
    pub source_type: &'a str,
    /// The schema version under which `json` was stored.
    pub source_version: u64,
    /// The attributes as the state file has them.
    pub json: &'a str,
    pub private: &'a [u8],
    pub type_name: &'a str,
}

/// An ephemeral resource that is open.
#[derive(Clone, Debug)]
pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

/// What keeps an ephemeral resource alive.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    /// The provider's own notes, for renewing and closing it.
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

/// What the state holds of one real object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub value: Value,
    /// The provider's own notes, stored as they are. Upstream providers expect a JSON object here.
    pub private: Vec<u8>,
}

impl From<Value> for Object {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new() }
    }
}

pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    /// `None` for a create.
    pub prior: Option<&'a Object>,
    /// For the create that is half of a replacement, the object that it replaces.
    pub replaces: Option<&'a Object>,
    /// With the prior values in place of those under `ignore_changes`.
    pub config: &'a Value,
    /// See [`proposed_new`](crate::proposed_new).
    pub proposed: &'a Value,
}

#[derive(Clone, Debug)]
pub struct Planned {
    /// Unknown wherever the value is decided during the apply.
    pub object: Object,
    /// Those of these paths that differ from the prior value force a replacement.
    pub requires_replace: Vec<Path>,
    pub notes: Vec<Note>,
}

/// A consequence of a change that its diff does not show. It must hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub impact: Impact,
    /// A lower-case phrase: `restarts VM 104`, `destroys scsi0 (local-lvm:vm-104-disk-0, 8G)`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// An explanation, such as the cause of a replacement.
    Remark,
    /// A stop or a restart.
    Disruption,
    /// Data that is gone for good.
    Loss,
}

impl Note {
    pub fn new(impact: Impact, text: impl Into<String>) -> Self {
        Self { impact, text: text.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Plan,
    Apply,
}

/// One create, update or delete. A replacement is a delete and a create.
pub struct PlannedChange<'a> {
    /// As users write it, for messages.
    pub address: String,
    pub type_name: &'a str,
    pub before: Option<&'a Object>,
    pub after: Option<&'a Object>,
}

pub struct ApplyRequest<'a> {
    pub type_name: &'a str,
    /// `None` for a create.
    pub prior: Option<&'a Object>,
    pub planned: &'a Object,
    pub config: &'a Value,
}

/// A create, update or delete that did not finish.
#[derive(Debug)]
pub struct ApplyFailure {
    pub problems: Problems,
    /// What exists now; after a create it is stored as tainted. With `None` the state keeps the
    /// last checkpoint, or else what it held before.
    pub object: Option<Object>,
}

impl From<Problems> for ApplyFailure {
    fn from(problems: Problems) -> Self {
        Self { problems, object: None }
    }
}

impl From<Problem> for ApplyFailure {
    fn from(problem: Problem) -> Self {
        Problems::from(problem).into()
    }
}

impl From<Diagnostic> for ApplyFailure {
    fn from(diagnostic: Diagnostic) -> Self {
        Problems::from(diagnostic).into()
    }
}

impl Mode {
    /// For messages.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Data => "data source",
            Self::Managed => "resource type",
            Self::Ephemeral => "ephemeral resource",
        }
    }

    /// The kind of its blocks.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Managed => "resource",
            Self::Ephemeral => "ephemeral",
        }
    }

    /// What its addresses start with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Data => "data.",
            Self::Managed => "",
            Self::Ephemeral => "ephemeral.",
        }
    }
}
