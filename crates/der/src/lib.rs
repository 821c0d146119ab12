//! The encodings of keys and certificates: DER, PEM and OpenSSH's.
//!
//! It reads and writes bytes, and must never panic on ones that are malformed.

mod item;
mod pem;
pub mod ssh;

pub use item::*;
pub use pem::{from_pem, to_pem};
