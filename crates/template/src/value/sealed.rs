//! `!vault` values, which are decrypted only when they are used.

use std::sync::{Arc, OnceLock};

use stead_core::Span;
use stead_vault::{Keyring, Secrets};

use super::{Kind, Str, Value};
use crate::{Error, dict, json};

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

    /// Has all the text and numbers in it masked from now on.
    pub fn add_to(&self, secrets: &Secrets) {
        match self {
            Self::List(items) => items.iter().for_each(|item| item.add_to(secrets)),
            Self::Dict(entries) => entries.values().for_each(|item| item.add_to(secrets)),
            Self::Str(_) | Self::Int(_) | Self::Float(_) => secrets.add(&self.to_string()),
            _ => {}
        }
    }

    /// With each `!vault` value as JSON has it.
    pub fn with_vault_keys(&self) -> Self {
        self.map_leaves(&|leaf| Some(dict! { json::VAULT_KEY => leaf.ciphertext()? }.into()))
    }

    /// Like [`Value::with_vault_keys`], and marks all strings that must not be run as templates.
    pub fn tagged(&self) -> Self {
        self.map_leaves(&|leaf| match leaf {
            _ if leaf.ciphertext().is_some() => Some(leaf.with_vault_keys()),
            Self::Str(text) if !text.is_trusted() && text.moment().is_none() => {
                Some(dict! { json::UNSAFE_KEY => leaf }.into())
            }
            _ => None,
        })
    }

    /// With each `!vault` value decrypted that can be, and no template resolved.
    pub fn opened(&self) -> Self {
        self.map_leaves(&|leaf| match leaf.as_object()? {
            Kind::Sealed(sealed) => sealed.open().ok().map(Self::Str),
            _ => None,
        })
    }

    /// Replaces what is neither a list nor a mapping, where `change` gives something.
    pub(crate) fn map_leaves(&self, change: &dyn Fn(&Self) -> Option<Self>) -> Self {
        match self {
            Self::List(items) => items.iter().map(|item| item.map_leaves(change)).collect(),
            Self::Dict(entries) => {
                Self::Dict(entries.iter().map(|(key, it)| (key, it.map_leaves(change))).collect())
            }
            _ => change(self).unwrap_or_else(|| self.clone()),
        }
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
