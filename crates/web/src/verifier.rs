//! A rule of one's own for which certificate to trust. The server must still prove that it holds the key.

use std::fmt;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, SignatureScheme};

/// What a server has shown, and to whom and when.
pub struct Shown<'a> {
    pub certificate: &'a CertificateDer<'a>,
    pub chain: &'a [CertificateDer<'a>],
    pub name: &'a ServerName<'a>,
    pub now: UnixTime,
}

type Rule = dyn Fn(&Shown<'_>) -> Result<(), Error> + Send + Sync;

pub struct Verifier {
    algorithms: WebPkiSupportedAlgorithms,
    rule: Box<Rule>,
}

impl Verifier {
    pub fn new(rule: impl Fn(&Shown<'_>) -> Result<(), Error> + Send + Sync + 'static) -> Self {
        Self {
            algorithms: crate::tls::crypto().signature_verification_algorithms,
            rule: Box::new(rule),
        }
    }

    pub fn check(&self, shown: &Shown<'_>) -> Result<(), Error> {
        (self.rule)(shown)
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Verifier")
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(&Shown { certificate, chain, name, now })
            .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
