//! Whom to trust, and the client's certificate.

use std::sync::Arc;

use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use stead_core::{Diagnostic, Result};
use stead_web::Shown;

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
        let unusable = |error| Diagnostic::error(format!("cannot set up TLS: {error}"));
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let provider = Arc::new(crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let trusted = self.authorities.as_deref().filter(|_| !self.any_certificate);
        let builder = match trusted.map(certificates).transpose()? {
            None if !self.any_certificate => builder.with_platform_verifier().map_err(unusable)?,
            trusted => {
                let any_name = self.any_name;
                // With no authorities here, `any_certificate` is set.
                let verifier = stead_web::verifier(algorithms, move |shown| {
                    trusted.as_ref().map_or(Ok(()), |it| check(shown, it, any_name, algorithms))
                });
                builder.dangerous().with_custom_certificate_verifier(verifier)
            }
        };
        let Some((certificate, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            Diagnostic::error("the client's key is not an unencrypted one in PEM form")
        })?;
        builder.with_client_auth_cert(certificates(certificate)?, key).map_err(unusable)
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() {
        return Err(Diagnostic::error("a certificate of the backend is not in PEM form"));
    }
    Ok(found)
}

fn check(
    shown: &Shown<'_>,
    trusted: &[CertificateDer<'static>],
    any_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
) -> Result<(), rustls::Error> {
    let parsed = ParsedCertificate::try_from(shown.certificate)?;
    // A self-signed server is its own authority, which Go accepts and webpki does not.
    if !trusted.iter().any(|it| it == shown.certificate) {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            shown.chain,
            shown.now,
            algorithms.all,
        )?;
    }
    if any_name { Ok(()) } else { verify_server_name(&parsed, shown.name) }
}
