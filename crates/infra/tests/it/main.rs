//! The engine, driven through its public interface against a provider that lives in memory.
#![allow(clippy::unwrap_used, clippy::panic, reason = "tests fail by panicking")]

mod blocks;
mod ephemeral;
mod failures;
mod features;
mod mock;
mod providers;
mod rig;
mod state;
