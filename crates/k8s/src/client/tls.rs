//! Whom to trust, and the client's certificate.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, crypto};
use rustls_platform_verifier::BuilderVerifierExt;
use stead_core::{Diagnostic, Result};

use crate::access::{Credential, Link};

pub(super) fn configure(link: &Link) -> Result<Arc<ClientConfig>> {
    let unusable = |error| Diagnostic::error(format!("cannot set up TLS: {error}"));
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    let provider = Arc::new(crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider));
    let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
    let builder = match &link.authority {
        _ if link.insecure => {
            let anyone =
                stead_web::verifier(provider.signature_verification_algorithms, |_| Ok(()));
            builder.dangerous().with_custom_certificate_verifier(anyone)
        }
        Some(authority) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(authority)?);
            builder.with_root_certificates(roots)
        }
        None => builder.with_platform_verifier().map_err(unusable)?,
    };
    Ok(Arc::new(match (&link.certificate, &link.key) {
        (Some(certificate), Some(key)) => {
            let signer = PrivateKeyDer::from_pem_slice(&key.bytes).ok();
            let signer = signer.and_then(|der| provider.key_provider.load_private_key(der).ok());
            let signer = signer.ok_or_else(|| lacks(key, "unencrypted private key"))?;
            // Not `with_client_auth_cert`: it refuses the version 1 certificates that
            // `openssl x509 -req` makes and API servers take.
            let identity = CertifiedKey::new(certificates(certificate)?, signer);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        (Some(lone), None) | (None, Some(lone)) => {
            let problem = "a client certificate and its key must be given together";
            return Err(Diagnostic::error(format!("{problem}; there is only {}", lone.origin)));
        }
        (None, None) => builder.with_no_client_auth(),
    }))
}

fn certificates(pem: &Credential) -> Result<Vec<CertificateDer<'static>>> {
    let found: Option<Vec<_>> =
        CertificateDer::pem_slice_iter(&pem.bytes).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| lacks(pem, "certificate"))
}

fn lacks(pem: &Credential, what: &str) -> Diagnostic {
    Diagnostic::error(format!("{} holds no {what} in PEM form", pem.origin))
}
