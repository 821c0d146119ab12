//! Runs shell scripts on machines: this one, or another over the system's `ssh`.
//!
//! A [`Connector`] turns a [`Target`] into a [`Host`], and [`Connections`] keeps each host for the
//! run. A [`ShellHost`] logs in when it is first used, becomes the wanted user once, and then
//! feeds one [`Script`] after another to the same `sh`, at one round trip each. The machine needs
//! `sh`, `cat`, `head` and `sed`; nothing is installed or written there.
//!
//! This crate must never put a user's text into a script unquoted, put a password into an
//! argument list, or send a script a second time: after a lost connection its outcome is unknown.

mod askpass;
mod causes;
mod connector;
mod error;
mod escalation;

mod guests;
mod host;
mod interrupt;
mod login;
mod pipes;
mod relay;
mod script;
mod session;
mod shell;
mod ssh;
mod ssh_config;
mod stream;
mod target;

pub use askpass::{Askpass, askpass};
pub use connector::{Connections, Connector, SystemConnector};
pub use error::{Error, ErrorKind, Result};
pub use guests::{Agent, Pct};
pub use host::{Bounded, Exit, Host, Input, Output};
pub use relay::Relay;
pub use script::{Script, is_identifier, quote, shown};
pub use shell::{Route, ShellHost};
pub use stream::Stream;
pub use target::{Become, BecomeMethod, Password, Ssh, Target, Transport};
