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
pub mod config;
mod expansion;
mod facts;
mod files;
pub mod fs;
mod packages;
pub mod program;
mod programs;
pub mod remote;
pub mod scratch;
mod sections;
mod services;
pub mod text;
mod waiting;
pub mod web;
pub mod words;

use stead_module::{Failure, Registry};

use self::fs::Labelled;

pub type Result<T> = std::result::Result<T, Failure>;

pub fn register(registry: &mut Registry) {
    registry.add(accounts::AuthorizedKey);
    registry.add(accounts::Group);
    registry.add(accounts::User);
    registry.add(facts::Getent);
    registry.add(facts::MountFacts);
    registry.add(facts::Setup);
    registry.add(Labelled(files::Assemble));
    registry.add(Labelled(files::Copy));
    registry.add(files::Fetch);
    registry.add(Labelled(files::File));
    registry.add(files::Find);
    registry.add(files::Slurp);
    registry.add(files::Stat);
    registry.add(files::Tempfile);
    registry.add(Labelled(files::Template));
    packages::register(registry);
    registry.add(programs::Command);
    registry.add(programs::Expect);
    registry.add(programs::LocalScript);
    registry.add(programs::Ping);
    registry.add(programs::Raw);
    registry.add(programs::Shell);
    registry.add(services::Service);
    registry.add(services::ServiceFacts);
    registry.add(services::Systemd);
    registry.add(services::Sysvinit);
    registry.add(Labelled(text::BlockInFile));
    registry.add(Labelled(text::IniFile));
    registry.add(Labelled(text::LineInFile));
    registry.add(Labelled(text::Replace));
    registry.add(waiting::Reboot);
    registry.add(waiting::WaitFor);
    registry.add(waiting::WaitForConnection);
    registry.add(Labelled(web::GetUrl));
    registry.add(Labelled(web::Uri));
}
