//! What a task module and an inventory plugin are, apart from the engine that runs them.
//!
//! A [`Module`] describes its arguments in a [`Spec`], which is checked when the playbook is
//! loaded. Given [`Args`] and a [`Context`] it observes, and returns a [`Plan`]: the result so
//! far, and a step for each change that is needed. [`Plan::carry_out`] then makes the changes,
//! or in check mode only counts them, and asks for consent before anything is destroyed.
//!
//! A module must never change anything while it plans, and never learns whether its steps will
//! be run.

mod args;
mod binder;
mod coerce;
mod constructed;
mod context;
mod describe;
mod inventory;
mod plan;
mod registry;
mod report;
mod spec;
mod standalone;

pub use args::Args;
pub use coerce::coerce;
pub use constructed::Constructed;
pub use context::{Context, Ends, render_options};
pub use inventory::{FALLBACK_ADDRESS, Group, InventoryContext, InventoryPlugin, Listing};
pub use plan::{Mode, Outcome, Plan};
pub use registry::{Entry, Registry};
pub use report::{Failure, FailureKind, Report};
pub use spec::{Arg, Kind, Spec};
pub use standalone::Standalone;

pub trait Module: Send + Sync {
    fn spec(&self) -> Spec;

    /// Looks at what is there and says what has to be done. A plan with no steps is `ok`.
    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure>;
}
