//! `!vault` values, which are decrypted only when they are used.

use std::sync::{Arc, OnceLock};

use stead_core::Span;
use stead_vault::Keyring;

use super::{Kind, Str, Value};
use crate::Error;

pub(crate) struct Sealed {
    ciphertext: Arc<str>,
    span: Span,
    keyring: Keyring,
    plain: OnceLock<Result<Str, Error>>,
}

impl Sealed {
    /// The plain text is data, whatever braces it holds.
    pub(crate) fn open(&self) -> Result<Str, Error> {
        let decrypt = || {
            let bytes = self.keyring.decrypt(self.ciphertext.as_bytes()).map_err(|error| {
                error.context("cannot decrypt this value").at(&self.span).without_quote()
            })?;
            let text = String::from_utf8(bytes).map_err(|_| {
                Error::new("this value is binary data, which a variable cannot hold").at(&self.span)
            })?;
            self.keyring.secrets().add(&text);
            Ok(Str::decrypted(text, Arc::clone(&self.ciphertext), Some(self.span.clone())))
        };
        self.plain.get_or_init(decrypt).clone()
    }
}

impl Value {
    pub(crate) fn sealed(ciphertext: &str, span: Span, keyring: &Keyring) -> Self {
        let (ciphertext, keyring) = (ciphertext.into(), keyring.clone());
        Self::object(Kind::Sealed(Sealed { ciphertext, span, keyring, plain: OnceLock::new() }))
    }

    /// The encrypted text of a `!vault` value, whether or not it has been decrypted.
    pub fn ciphertext(&self) -> Option<&str> {
        match (self, self.as_object()) {
            (Self::Str(text), _) => text.ciphertext(),
            (_, Some(Kind::Sealed(sealed))) => Some(&sealed.ciphertext),
            _ => None,
        }
    }
}
