//! Ansible's modules for POSIX hosts, with no Python.
//!
//! A module runs on the controller. It sends one script that gathers all it needs to know, decides
//! here, and returns a step for each change, so a task with nothing to change costs one round
//! trip. Modules of a family share one algorithm: `fs` looks at paths and replaces files, `text`
//! edits them, `packages` and `services` drive whichever manager the host has.
//!
//! A module must never write while it plans, replace a file other than through `fs::Replacement`,
//! or put a password into an argument list.

mod accounts;
mod command;
mod facts;
mod files;
pub mod fs;
mod packages;
pub mod remote;
mod services;
pub mod text;

use stead_module::{Failure, Registry};

pub type Result<T> = std::result::Result<T, Failure>;

pub fn register(registry: &mut Registry) {
    registry.add(accounts::AuthorizedKey);
    registry.add(accounts::Group);
    registry.add(accounts::User);
    registry.add(command::Command);
    registry.add(command::Ping);
    registry.add(command::Raw);
    registry.add(command::Shell);
    registry.add(facts::Setup);
    registry.add(files::Copy);
    registry.add(files::Fetch);
    registry.add(files::File);
    registry.add(files::Slurp);
    registry.add(files::Stat);
    registry.add(files::Template);
    registry.add(packages::Apt);
    registry.add(packages::Package);
    registry.add(services::Service);
    registry.add(services::Systemd);
    registry.add(text::BlockInFile);
    registry.add(text::LineInFile);
    registry.add(text::Replace);
}
