//! Conformance checks and benchmarks beside the real tools.
//!
//! The [`harness`] runs named checks. A check asks its [`Context`] for a [`Lab`], a scratch
//! folder and a network with no way out, and runs stead, peers and servers there. The [`rigs`]
//! install those on first use. Only an installer may reach the outside, and nothing that a check
//! starts may outlive it.

pub mod bench;
mod command;
pub mod conformance;
mod context;
pub mod dist;
pub mod harness;
mod lab;
pub mod licences;
pub mod rigs;
mod teardown;

pub use command::{Cmd, Output, Running};
pub use context::{Context, Profile, ensure_same};
pub use harness::{Check, skip};
pub use lab::Lab;
