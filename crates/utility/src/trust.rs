//! Which servers a TLS client believes.

use std::sync::{Arc, Mutex};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{CertificateError, ClientConfig, Error, RootCertStore};
use stead_core::{Diagnostic, Result, lock};
use stead_web::Shown;

pub(crate) enum Trust<'a> {
    Anyone,
    NoOne,
    System,
    /// Those that these certificates, in PEM form, vouch for.
    Only(&'a str),
}

/// Judges a server, and keeps the first chain that it accepted.
#[derive(Debug)]
pub(crate) struct Witness {
    crypto: Arc<CryptoProvider>,
    judge: Option<Arc<dyn ServerCertVerifier>>,
    refuses_all: bool,
    pinned: Vec<CertificateDer<'static>>,
    pub(crate) chain: Mutex<Vec<Vec<u8>>>,
}

fn unusable(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot set up TLS: {error}"))
}

fn certificates(pem: &str) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect()
}

impl Witness {
    pub(crate) fn new(trust: &Trust<'_>) -> Result<Arc<Self>> {
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let crypto = Arc::new(crypto::ring::default_provider());
        let pinned = if let Trust::Only(pem) = trust { certificates(pem) } else { Vec::new() };
        let judge: Option<Arc<dyn ServerCertVerifier>> = match trust {
            Trust::Anyone | Trust::NoOne => None,
            Trust::System => {
                let system = rustls_platform_verifier::Verifier::new(Arc::clone(&crypto));
                Some(Arc::new(system.map_err(unusable)?))
            }
            Trust::Only(_) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(pinned.iter().cloned());
                let own =
                    WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&crypto));
                Some(own.build().map_err(|_| unusable("no certificate in PEM form was given"))?)
            }
        };
        let refuses_all = matches!(trust, Trust::NoOne);
        Ok(Arc::new(Self { crypto, judge, refuses_all, pinned, chain: Mutex::default() }))
    }

    /// `identity` is the client's certificates and key, in PEM form.
    pub(crate) fn client(self: &Arc<Self>, identity: Option<(&str, &str)>) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(Arc::clone(&self.crypto));
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let (witness, algorithms) =
            (Arc::clone(self), self.crypto.signature_verification_algorithms);
        let verifier = stead_web::verifier(algorithms, move |shown| witness.examine(shown));
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let Some((chain, key)) = identity else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes());
        let key = key.map_err(|_| unusable("the client's key is not in PEM form"))?;
        builder.with_client_auth_cert(certificates(chain), key).map_err(unusable)
    }

    fn examine(&self, shown: &Shown<'_>) -> Result<(), Error> {
        let Shown { certificate: own, chain: others, name, now } = *shown;
        match self.judge.as_ref().map(|it| it.verify_server_cert(own, others, name, &[], now)) {
            // `openssl req -x509` marks a server's own certificate as an authority. Go takes that.
            Some(Err(Error::InvalidCertificate(CertificateError::Other(_))))
                if self.pinned.contains(own) =>
            {
                rustls::client::verify_server_name(&own.try_into()?, name)?;
            }
            None if self.refuses_all => return Err(CertificateError::UnknownIssuer.into()),
            Some(Err(refusal)) => return Err(refusal),
            _ => {}
        }
        let mut chain = lock(&self.chain);
        if chain.is_empty() {
            chain.extend([own].into_iter().chain(others).map(|it| it.to_vec()));
        }
        Ok(())
    }
}
