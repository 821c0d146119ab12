//! What every HTTP and TLS client shares: whom to trust, the proxies and logins that the
//! environment names, and when to try again.
//!
//! This crate must never put a URL's login or query in a message.

mod client;
mod netrc;
mod proxies;
mod retries;
mod tls;
mod verifier;

pub use client::{build, client, direct, root_cause, shown};
pub use netrc::netrc_login;
pub use proxies::{proxies, proxy, proxy_variable};
pub use retries::{Retries, is_passing_error, is_passing_status, retry_after};
pub use tls::{Identity, Trust, certificates, tls_config};
pub use verifier::{Shown, Verifier};
