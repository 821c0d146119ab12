//! Whom to trust, and the client's certificate.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use stead_core::{Diagnostic, Result};
use stead_web::{Identity, Trust};

use crate::access::{Credential, Link};

pub(super) fn configure(link: &Link) -> Result<Arc<ClientConfig>> {
    let trust = match &link.authority {
        _ if link.insecure => Trust::Anyone,
        Some(authority) => {
            Trust::Authorities { trusted: certificates(authority)?, any_name: false }
        }
        None => Trust::System,
    };
    let identity = match (&link.certificate, &link.key) {
        (Some(certificate), Some(key)) => {
            let identity = Identity::new(certificates(certificate)?, &key.bytes);
            Some(identity.ok_or_else(|| lacks(key, "unencrypted private key"))?)
        }
        (Some(lone), None) | (None, Some(lone)) => {
            let problem = "a client certificate and its key must be given together";
            return Err(Diagnostic::error(format!("{problem}; there is only {}", lone.origin)));
        }
        (None, None) => None,
    };
    stead_web::tls_config(trust.verifier()?, identity, rustls::ALL_VERSIONS).map(Arc::new)
}

fn certificates(pem: &Credential) -> Result<Vec<CertificateDer<'static>>> {
    stead_web::certificates(&pem.bytes).ok_or_else(|| lacks(pem, "certificate"))
}

fn lacks(pem: &Credential, what: &str) -> Diagnostic {
    Diagnostic::error(format!("{} holds no {what} in PEM form", pem.origin))
}
