//! Ansible Vault.
//!
//! An [`Envelope`] is encrypted text in format 1.1 or 1.2. A [`Keyring`] holds a run's passwords,
//! and reads files whether or not they are encrypted. [`Secrets`] remembers what was decrypted, so
//! that output can be masked.
//!
//! This crate never writes a file, and never puts a password or plain text in a message.

mod envelope;
mod keyring;
mod secrets;

pub use envelope::{DEFAULT_ID, Envelope, HEADER, Password, is_encrypted, is_encrypted_file};
pub use keyring::Keyring;
pub use secrets::Secrets;
