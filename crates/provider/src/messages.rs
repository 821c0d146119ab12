//! What the engine asks of a provider, and what it gets back.

use std::time::SystemTime;

use stead_core::Diagnostic;
use stead_hcl::{Path, Value};

use crate::{Problem, Problems};

/// Whether a block is a `data`, a `resource` or an `ephemeral` block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Data,
    Managed,
    Ephemeral,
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
