//! The Terraform provider bpg/proxmox, built in.
//!
//! A resource is a table (`mapping`) that ties each attribute to a PVE option. The table gives the
//! schema, reads a VM into a state, and turns a planned change into a `Wanted` for the reconciler in
//! `stead-pve`, which decides and does the rest. `bpg` holds that provider's names and defaults.
//!
//! Its states must open in OpenTofu with the upstream provider, so whatever else it records goes in
//! an object's private data. It must never ignore an attribute, write what the plan did not show,
//! or touch a guest whose identity it has not checked.

mod bpg;
mod guest;
mod mapping;
mod values;

pub use bpg::bpg;
pub use guest::Guest;
