//! Loads and runs Ansible playbooks.
//!
//! [`Playbook::load`] reads the plays with their roles and includes, and refuses whatever is
//! unknown or not supported before anything has run. [`run`] then takes each play in batches of
//! hosts, and each task on all hosts of the batch at once (`run/`). On one host a task goes
//! through its loop, condition, delegation, retries and result rules (`task/`) to a module's plan
//! or a built-in action (`actions/`), or else to ansible-core (`fallback/`).
//! What the hosts learned is stored only between tasks, so
//! every host sees the same variables (`vars/`) whichever finishes first.
//!
//! This crate must never print, template what came from a host, let a secret into an [`Event`],
//! or let a playbook catch a refusal to destroy.

mod actions;
mod collections;
mod config;
mod event;
mod fallback;
mod key_value;
mod keywords;
mod load;
mod lookups;
mod model;
mod outline;
mod run;
mod search;
mod setup;

mod task;
mod vars;

pub use actions::specs as action_specs;
pub use config::{
    AdhocSettings, Config, Display, Format, GalaxyServer, GalaxySettings, VaultSettings,
};
pub use event::{Event, Operator, Part, Recap, Status, Tally, TaskResult, Verdict};
pub use fallback::Fallback;
pub use lookups::signatures as lookup_signatures;
pub use model::Playbook;
pub use outline::{PlayOutline, TaskOutline};
pub use run::run;
pub use setup::{ANSIBLE_VERSION, Options, Setup, Warnings};
