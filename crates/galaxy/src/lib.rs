//! What `ansible-galaxy` does.
//!
//! [`Requirements`] say what is wanted. An [`Installer`] gets each role or collection from git, an
//! archive or a Galaxy server, unpacks it into a hidden folder beside its place, and only then
//! swaps it in.
//!
//! This crate never writes outside the folder that it installs to, and never loses what is
//! installed to a download that fails.

mod archive;
mod collections;
mod git;
mod installed;
mod requirements;
mod roles;
mod server;
mod skeleton;
mod version;

use stead_core::{Cancel, Diagnostic, Env, Events};

pub use installed::{Installed, collections_in, remove_role, roles_in};
pub use requirements::{Collection, Requirements, Role};
pub use server::Server;
pub use skeleton::start_role;

pub enum Event {
    /// A line for stdout.
    Progress(String),
    Diagnostic(Diagnostic),
}

pub struct Installer<'a> {
    /// Asked in this order.
    pub servers: Vec<Server>,
    pub ignore_certs: bool,
    pub timeout: std::time::Duration,
    /// Replace what was asked for, if it is there.
    pub force: bool,
    /// Replace dependencies too.
    pub force_dependencies: bool,
    pub with_dependencies: bool,
    /// Go on after one fails, and end well.
    pub ignore_errors: bool,
    /// A role from git stays a repository.
    pub keep_git: bool,
    pub env: &'a Env,
    pub cancel: &'a Cancel,
    pub events: &'a dyn Events<Event>,
}

impl Installer<'_> {
    fn say(&self, line: impl Into<String>) {
        self.events.emit(Event::Progress(line.into()));
    }

    fn warn(&self, warning: Diagnostic) {
        self.events.emit(Event::Diagnostic(warning.into_warning()));
    }

    fn tolerate(&self, name: &str, outcome: stead_core::Result<()>) -> stead_core::Result<()> {
        match outcome.map_err(|error| error.context(format_args!("{name} was not installed"))) {
            Err(error) if self.ignore_errors => self.warn(error),
            outcome => outcome?,
        }
        self.cancel.check()
    }
}
