//! Throw-away Linux guests for the sandbox.
//!
//! An *enclosure* is a user namespace and a network namespace with a bridge and no way out. In it
//! runs the *keeper*, the first process of a pid namespace, which holds every guest's data in
//! memory. It ends when the [`Keeper`] handle or its process does, and the kernel then removes all
//! guests with their processes and mounts. A guest is a further set of namespaces over an overlay.
//! A [`Client`] asks the keeper to boot guests and to start programs in them.
//!
//! Namespaces need single-threaded processes, so the program starts itself again under
//! [`HELPER_COMMAND`] and must hand those calls to [`helper`].
//!
//! This crate must never run a guest's program outside that guest, or leave anything behind. It
//! guards against accidents; it is not a boundary against hostile code.

mod client;
mod guest;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod wire;

pub use client::Client;
pub use guest::{Guest, Ids, Options, Route};
#[cfg(target_os = "linux")]
use linux as system;
pub use system::{Keeper, as_invoking_user, enclose, helper, shield_files};
#[cfg(not(target_os = "linux"))]
use unsupported as system;

/// The first argument of the program when it is started as one of this crate's helpers.
pub const HELPER_COMMAND: &str = "__guests";
