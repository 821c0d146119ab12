//! The modules, on a local shell. `cargo xtask conformance hosts/modules` compares them with Ansible's.
#![cfg(test)]

use stead_workbench::Bench;

mod archives;
mod disks;
mod hostile;

fn bench() -> Bench {
    Bench::with(stead_tools::register)
}
