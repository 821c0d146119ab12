//! A blocking client for the Proxmox VE API.
//!
//! The binary makes one [`Clusters`]; a front end gives it [`Settings`] and gets a shared
//! [`Client`]. A request is a [`Path`] and [`Params`]; the answer is its `data`, read through
//! [`Loose`], or an [`Error`] whose [`ErrorKind`] is worked out from PVE's texts, since PVE answers
//! almost everything with 500. Writes that start a task are awaited with [`Client::finish`].
//!
//! It must never show a secret, follow a redirect, repeat a write that may have arrived, or send
//! one that the [`Safeguards`] forbid. In a rehearsal it must reach nothing but the sandbox.

mod asides;
mod client;
mod clusters;
mod error;
mod fetch;
mod guard;
mod ids;
mod loose;
mod pinning;
mod property;
mod reach;
mod request;
mod safeguards;
mod settings;
mod size;
mod task;
mod transport;
mod upload;

pub use client::Client;
pub use clusters::Clusters;
pub use error::{Error, ErrorKind, Result};
pub use fetch::Fetched;
pub use ids::{Upid, VmId};
pub use loose::{Loose, list_items, parse_flag};
pub use pinning::Fingerprint;
pub use property::PropertyString;
pub use request::{Method, Param, Params, Path};
pub use safeguards::{Fence, IdRange, Mode, Safeguards};
pub use serde_json::Value as Json;
pub use settings::{Credentials, Endpoint, Secret, Settings, Tls};
pub use size::Size;
pub use upload::Upload;
