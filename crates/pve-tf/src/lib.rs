//! The Terraform providers bpg/proxmox and Telmate/proxmox, built in.
//!
//! Each is a `catalog` of resources and data sources, which share a `session`.
//!
//! A guest is a table that ties each attribute to a PVE option. The table gives the schema, reads a
//! VM into a state, and turns a planned change into a `Wanted` for the reconciler in `stead-pve`,
//! which decides and does the rest. `bpg` and `telmate` hold the names and defaults.
//!
//! There are two kinds of table, with the same links. bpg's main VM uses `mapping`, which compares
//! block by block and also reads devices that no file declares, as that provider does. All other
//! guests use `binding`, where several spellings can stand for one device.
//!
//! Its states must open in OpenTofu with the upstream provider, so whatever else it records goes in
//! an object's private data. It must never ignore an attribute, write what the plan did not show,
//! or touch a guest whose identity it has not checked.

mod arguments;
mod binding;
mod bpg;
mod catalog;
mod container;
mod fields;
mod files;
mod guest;
mod mapping;
mod plain;
mod private;
mod provider;
mod relay;
mod session;
mod telmate;
mod values;
mod vm;

pub use bpg::bpg;
pub use bpg::connection::client_from_env;
pub use guest::Guest;
pub use session::Access;
pub use telmate::telmate;
