//! The seam between the Terraform engine and whatever manages real objects.
//!
//! A [`Provider`] has the operations of the plugin protocol, so that the engine treats built-in
//! providers and plugins alike. A resource's life is `upgrade_state`, `read`, `plan`, `apply`; the
//! engine holds each plan against the configuration, and each result against the plan
//! ([`contract`]). Values on this side of the seam carry no sensitive marks.
//!
//! This crate does no I/O, and a provider never prints: it reports through its [`Call`].

mod call;
pub mod contract;
mod function;
mod messages;
mod planning;
mod problem;
mod provider;
mod registry;
pub mod schema;
mod version;

pub use call::{Call, Observer};
pub use function::{Function, FunctionError, Parameter};
pub use messages::{
    ApplyFailure, ApplyRequest, Impact, Lease, Mode, MoveRequest, Note, Object, Opened,
    PlanRequest, Planned, PlannedChange, Stage,
};
pub use planning::{plan_by_schema, proposed_new};
pub use problem::{Problem, Problems};
pub use provider::Provider;
pub use registry::{PUBLIC_REGISTRIES, Registry, Setup, short_source};
pub use schema::{ProviderSchema, Schema};
pub use version::{Constraints, Version};

#[cfg(test)]
mod tests;
