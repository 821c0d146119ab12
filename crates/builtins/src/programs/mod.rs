//! Modules that run the user's own programs.

mod command;
mod expect;
mod guards;
mod script;

pub(crate) use command::{Command, Ping, Raw, Shell};
pub(crate) use expect::Expect;
pub(crate) use script::LocalScript;
