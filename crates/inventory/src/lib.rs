//! Ansible inventories.
//!
//! A [`Reader`] turns each source (INI, YAML, TOML, a script, a folder, a host list, a plugin's
//! file) into a [`Listing`](stead_module::Listing). An [`Inventory`] merges the listings, works
//! out who is in which group, layers `group_vars` and `host_vars` over them, and answers patterns.
//!
//! This crate never resolves a host's variables, which stay templates until a task needs them,
//! and never skips a source that it cannot understand: a play would run on the wrong hosts.

mod address;
mod ini;
mod inventory;
mod literal;
mod membership;
mod pattern;
mod plugins;
mod reader;
mod report;
mod script;
mod settings;
mod toml;
mod vars_files;
mod yaml;

pub use address::split_port;
pub use inventory::Inventory;
pub use pattern::Selection;
pub use plugins::register;
pub use reader::Reader;
pub use report::Report;
pub use settings::{Layer, Settings};
pub use vars_files::{VarsFolder, read_listed_vars, read_vars, read_vars_named, read_yaml};
