//! As much of OpenPGP (RFC 9580) as it takes to tell public keys apart, and to check the detached
//! signatures that registries serve.
//!
//! It must never decide whom to trust: it says which key signed, and the caller knows the rest.

mod armor;
mod keys;
mod packets;
mod signature;

pub use armor::{armor, is_armored};
pub use keys::{Certificate, Key, certificates, normal_id};
pub use signature::signer;
