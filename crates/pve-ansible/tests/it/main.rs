//! The module and the inventory plugin against the sandbox.
#![allow(clippy::unwrap_used, reason = "tests fail by panicking")]

mod cases;
mod cloning;
mod hosts;
mod inventory;
mod lifecycle;
mod privileges;
mod safety;
mod support;
