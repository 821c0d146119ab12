//! The modules, on a local shell. `cargo xtask conformance` compares them with Ansible's.
#![cfg(test)]

use stead_workbench::{Bench, args};

mod commands;
mod files;
mod hostile;
mod packages;
mod text;
mod web;
