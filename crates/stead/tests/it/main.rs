//! The binary, run as users run it.
#![allow(clippy::unwrap_used, clippy::panic, reason = "tests fail by panicking")]

mod backends;
mod commands;
mod fuzz;
mod hostile;
mod limits;
mod manual;
mod playbooks;
mod providers;
mod proxmox_ansible;
mod proxmox_tf;
mod safety;
mod sandbox;
mod saved;
mod support;
mod terraform;
mod up;
