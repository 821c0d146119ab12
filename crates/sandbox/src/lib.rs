//! A stand-in for a Proxmox VE cluster's API: a stateful model of its rules, on loopback, with TLS.
//!
//! A request passes through `http` (connections, decoding, injected faults) and `api` (login, route
//! lookup, permissions, proxying, parameter checks) to a handler in `routes`, which reads and
//! changes the `model`. Handlers and tasks are straight-line code that holds one lock on the whole
//! model through a `Cx`, and gives it up only to wait. Guests really run only through [`Machines`].
//!
//! It must never be kinder than the real server: what is not modelled answers 501. It never reads,
//! writes or fetches what a request names, and it shares no code with our client, or their bugs
//! would cancel out.

mod api;
mod capture;
mod cx;
mod faults;
mod http;
mod machines;
mod model;
mod options;
mod requests;
mod routes;
mod sandbox;

pub use api::describe_routes;
pub use capture::{Capture, CapturedFile, CapturedGuest, CapturedNode};
pub use faults::{Fault, Stage};
pub use machines::{Boot, DataId, GATEWAY, Machines, NETWORK, NoMachines, Output};
pub use options::{Options, Version};
pub use requests::Request;
pub use sandbox::Sandbox;
