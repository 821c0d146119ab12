//! The sandbox's rules, through HTTP. Expected texts come from a real server's answers or its source.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod backups;
mod clones;
mod containers;
mod faults;
mod hostile;
mod machines;
mod migration;
mod permissions;
mod running;
mod support;
mod transport;
mod versions;
