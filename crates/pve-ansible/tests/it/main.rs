//! The module and the inventory plugin against the sandbox.
#![allow(clippy::unwrap_used, reason = "tests fail by panicking")]

mod cloning;
mod inventory;
mod lifecycle;
mod support;
