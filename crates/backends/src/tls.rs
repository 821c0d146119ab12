//! Whom to trust, and the client's certificate.

use rustls::ClientConfig;
use stead_core::{Diagnostic, Result};
use stead_web::{Identity, Trust, certificates, tls_config};

/// Certificates and keys are in PEM form.
#[derive(Default)]
pub(crate) struct Tls {
    /// In place of the system's.
    pub(crate) authorities: Option<Vec<u8>>,
    pub(crate) any_certificate: bool,
    /// Only with `authorities`.
    pub(crate) any_name: bool,
    /// The client's certificate and key.
    pub(crate) identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Tls {
    pub(crate) fn configure(&self) -> Result<ClientConfig> {
        let trust = match &self.authorities {
            _ if self.any_certificate => Trust::Anyone,
            Some(pem) => {
                let unreadable =
                    || Diagnostic::error("a certificate of the backend is not in PEM form");
                Trust::Authorities {
                    trusted: certificates(pem).ok_or_else(unreadable)?,
                    any_name: self.any_name,
                }
            }
            None => Trust::System,
        };
        let identity = self.identity.as_ref().map(|(chain, key)| Identity::from_pem(chain, key));
        tls_config(trust.verifier()?, identity.transpose()?, rustls::ALL_VERSIONS)
    }
}
