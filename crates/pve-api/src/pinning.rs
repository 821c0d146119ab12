//! Trusting a server by the SHA-256 fingerprint of its certificate, as PVE's own tools do.

use std::fmt;
use std::str::FromStr;

use rustls::ClientConfig;
use sha2::{Digest, Sha256};
use stead_core::{Diagnostic, Result};

/// How a refusal starts. The fingerprint that was met follows.
pub(crate) const MISMATCH: &str = "not pinned: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        Self(Sha256::digest(certificate).into())
    }
}

impl FromStr for Fingerprint {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let octet = |part: &str| u8::from_str_radix(part, 16).ok().filter(|_| part.len() == 2);
        let octets: Option<Vec<u8>> = text.trim().split(':').map(octet).collect();
        octets.and_then(|octets| octets.try_into().ok()).map(Self).ok_or_else(|| {
            Diagnostic::error("a fingerprint is 32 pairs of hex digits, with colons between them")
                .hint("`stead doctor` prints it, and so does `pvenode cert info` on the node")
        })
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(|octet| format!("{octet:02X}")).join(":"))
    }
}

pub(crate) fn config(pins: &[Fingerprint], require_1_3: bool) -> Result<ClientConfig> {
    let pins = pins.to_vec();
    let verifier =
        stead_web::Verifier::new(move |shown| match Fingerprint::of(shown.certificate) {
            met if pins.contains(&met) => Ok(()),
            met => Err(rustls::Error::General(format!("{MISMATCH}{met}"))),
        });
    let versions = if require_1_3 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
    stead_web::tls_config(verifier, None, versions)
}
