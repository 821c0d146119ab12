//! The binary, run as users run it.
#![allow(dead_code, reason = "the commands that use the support are not wired yet")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "tests fail by panicking")]

mod commands;
mod sandbox;
mod support;
