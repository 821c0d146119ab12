//! The passwords of a run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Result, Source, lock};

use crate::{DEFAULT_ID, Envelope, Password, Secrets, is_encrypted};

/// Clones share everything. The default has no password, and reads only plain files.
#[derive(Clone, Default)]
pub struct Keyring(Arc<Inner>);

#[derive(Default)]
struct Inner {
    passwords: Vec<Password>,
    only_matching_ids: bool,
    secrets: Secrets,
    /// Deriving a key is slow by design, and a file may be read once for each host.
    opened: Mutex<HashMap<Envelope, (Vec<u8>, usize)>>,
}

impl Keyring {
    /// With `only_matching_ids`, a password is tried only on text that has its label.
    pub fn new(mut passwords: Vec<Password>, only_matching_ids: bool) -> Self {
        passwords.extend(passwords.iter().filter_map(Password::without_mark).collect::<Vec<_>>());
        let inner = Inner { passwords, only_matching_ids, ..Inner::default() };
        for password in &inner.passwords {
            inner.secrets.add(&String::from_utf8_lossy(&password.bytes));
        }
        Self(Arc::new(inner))
    }

    /// The passwords, and whatever else this run must not show.
    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The plain text, and the password that opened it.
    pub fn open(&self, envelope: &Envelope) -> Result<(Vec<u8>, &Password)> {
        let Inner { passwords, only_matching_ids, opened, .. } = &*self.0;
        let mut opened = lock(opened);
        if let Some((plain, index)) = opened.get(envelope) {
            return Ok((plain.clone(), &passwords[*index]));
        }
        let id = envelope.id().unwrap_or(DEFAULT_ID);
        let (matching, others): (Vec<_>, Vec<_>) =
            passwords.iter().enumerate().partition(|(_, password)| password.id == id);
        let others = others.into_iter().filter(|_| !only_matching_ids);
        for (index, password) in matching.into_iter().chain(others) {
            if let Some(plain) = envelope.open(&password.bytes) {
                opened.insert(envelope.clone(), (plain.clone(), index));
                return Ok((plain, password));
            }
        }
        let error = if passwords.is_empty() {
            Diagnostic::error("no vault password was given")
                .hint("pass --ask-vault-pass, --vault-password-file or --vault-id")
        } else {
            Diagnostic::error("none of the vault passwords fits")
        };
        Err(envelope.id().into_iter().fold(error, |error, id| {
            error.detail(format!("It was encrypted with the vault id `{id}`."))
        }))
    }

    pub fn decrypt(&self, encrypted: &[u8]) -> Result<Vec<u8>> {
        Ok(self.open(&Envelope::parse(encrypted)?)?.0)
    }

    /// A file's content, decrypted if it is encrypted.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let bytes = stead_core::fs::read(path)?;
        if is_encrypted(&bytes) { self.decrypt_file(path, &bytes) } else { Ok(bytes) }
    }

    /// Like [`Source::read`], for a file that may be encrypted.
    pub fn read(&self, path: &Path) -> Result<Arc<Source>> {
        self.reveal(Source::read(path)?)
    }

    /// `source` itself, or its plain text, which no message quotes.
    pub fn reveal(&self, source: Arc<Source>) -> Result<Arc<Source>> {
        let (path, bytes) = (source.path(), source.text().as_bytes());
        if !is_encrypted(bytes) {
            return Ok(source);
        }
        Ok(Source::secret(path, Source::decode(path, self.decrypt_file(path, bytes)?)?.text()))
    }

    fn decrypt_file(&self, path: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
        self.decrypt(bytes)
            .map_err(|error| error.context(format_args!("cannot decrypt {}", path.display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_with_a_byte_order_mark_opens_what_was_sealed_with_or_without_it() {
        let password = |bytes: &[u8]| Password { id: DEFAULT_ID.into(), bytes: bytes.into() };
        for saved in [&b"\xef\xbb\xbfkey"[..], b"\xff\xfek\0e\0y\0\r\0\n\0"] {
            let keyring = Keyring::new(vec![password(saved)], true);
            for used in [saved, b"key"] {
                let envelope = Envelope::seal(b"x", &password(used), None).unwrap();
                assert_eq!(keyring.open(&envelope).unwrap().0, b"x");
            }
        }
    }

    #[test]
    fn a_label_is_only_a_hint_unless_ids_must_match() {
        let password = |id: &str| Password { id: id.into(), bytes: b"key".into() };
        let envelope = Envelope::seal(b"x", &password("prod"), None).unwrap();
        assert_eq!(Keyring::new(vec![password("dev")], false).open(&envelope).unwrap().0, b"x");
        let error = Keyring::new(vec![password("dev")], true).open(&envelope).err().unwrap();
        assert!(error.to_string().contains("the vault id `prod`"), "{error}");
    }
}
