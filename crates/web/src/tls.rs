//! Whom a TLS client trusts, and the certificate that it shows.

use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, Error, RootCertStore, SupportedProtocolVersion};
use stead_core::{Diagnostic, Result};

use crate::{Shown, Verifier};

pub(crate) fn crypto() -> CryptoProvider {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    rustls::crypto::ring::default_provider()
}

pub(crate) fn unusable(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot set up TLS: {cause}"))
}

/// A small container has none.
pub(crate) fn system_has_authorities() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        // Loading them all takes longer than a whole small run. rustls reads these variables itself.
        let is_redirected =
            ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|it| std::env::var_os(it).is_some());
        let usual = std::fs::metadata("/etc/ssl/certs/ca-certificates.crt");
        !is_redirected && usual.is_ok_and(|file| file.len() > 0) || Trust::System.verifier().is_ok()
    });
    *ANSWER
}

/// `None` unless the text holds at least one, and all are whole.
pub fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    found.filter(|found| !found.is_empty())
}

pub enum Trust {
    Anyone,
    System,
    /// In place of the system's.
    Authorities {
        trusted: Vec<CertificateDer<'static>>,
        any_name: bool,
    },
}

impl Trust {
    pub fn verifier(self) -> Result<Verifier> {
        match self {
            Self::Anyone => Ok(Verifier::new(|_| Ok(()))),
            Self::System => {
                let system =
                    rustls_platform_verifier::Verifier::new(crypto().into()).map_err(unusable)?;
                Ok(Verifier::new(move |shown| ask(&system, shown)))
            }
            Self::Authorities { trusted, any_name } => of_authorities(trusted, any_name),
        }
    }
}

fn ask(judge: &dyn ServerCertVerifier, shown: &Shown<'_>) -> Result<(), Error> {
    judge.verify_server_cert(shown.certificate, shown.chain, shown.name, &[], shown.now).map(drop)
}

fn of_authorities(trusted: Vec<CertificateDer<'static>>, any_name: bool) -> Result<Verifier> {
    use CertificateError::{NotValidForName, NotValidForNameContext, Other, UnknownIssuer};
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let judge = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto().into()).build();
    let judge = judge.map_err(|_| unusable("no certificate of the authorities can be read"))?;
    Ok(Verifier::new(move |shown| {
        let verdict = match ask(&*judge, shown) {
            // Go takes a server's own certificate as its authority, as from `openssl req -x509`.
            Err(Error::InvalidCertificate(Other(_) | UnknownIssuer))
                if trusted.contains(shown.certificate) =>
            {
                rustls::client::verify_server_name(&shown.certificate.try_into()?, shown.name)
            }
            verdict => verdict,
        };
        match verdict {
            // The name is the last thing that is looked at.
            Err(Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if any_name =>
            {
                Ok(())
            }
            verdict => verdict,
        }
    }))
}

/// A client's certificate and key.
pub struct Identity(CertifiedKey);

impl Identity {
    /// `None` unless `key` is an unencrypted one in PEM form.
    pub fn new(chain: Vec<CertificateDer<'static>>, key: &[u8]) -> Option<Self> {
        let signer =
            crypto().key_provider.load_private_key(PrivateKeyDer::from_pem_slice(key).ok()?);
        // Not `with_client_auth_cert`: it refuses the version 1 certificates that
        // `openssl x509 -req` makes and servers take.
        Some(Self(CertifiedKey::new(chain, signer.ok()?)))
    }

    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self> {
        let chain = certificates(chain)
            .ok_or_else(|| unusable("the client's certificate is not in PEM form"))?;
        Self::new(chain, key)
            .ok_or_else(|| unusable("the client's key is not an unencrypted one in PEM form"))
    }
}

pub fn tls_config(
    verifier: Verifier,
    identity: Option<Identity>,
    versions: &[&'static SupportedProtocolVersion],
) -> Result<ClientConfig> {
    let builder = ClientConfig::builder_with_provider(crypto().into());
    let builder = builder.with_protocol_versions(versions).map_err(unusable)?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(Identity(key)) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
        }
        None => builder.with_no_client_auth(),
    })
}
