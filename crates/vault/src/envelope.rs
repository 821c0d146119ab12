//! The format: AES-256 in counter mode under HMAC-SHA256, with keys from PBKDF2.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroU32;
use std::path::Path;

use ctr::cipher::{KeyIvInit, StreamCipher};
use ring::{hmac, pbkdf2};
use stead_core::{Diagnostic, Result, Source};

/// What all encrypted text starts with.
pub const HEADER: &str = "$ANSIBLE_VAULT";
/// The label that format 1.1 stands for.
pub const DEFAULT_ID: &str = "default";

const CIPHER: &str = "AES256";
const ROUNDS: NonZeroU32 = NonZeroU32::new(10_000).expect("it is not zero");
const BLOCK: usize = 16;
const LINE_WIDTH: usize = 80;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).starts_with(HEADER.as_bytes())
}

/// Reads only the file's start.
pub fn is_encrypted_file(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    read.map_err(|error| Diagnostic::io("read", path, &error))?;
    Ok(is_encrypted(&start))
}

/// A password and its label, the vault id.
#[derive(Clone)]
pub struct Password {
    pub id: String,
    pub bytes: Vec<u8>,
}

impl Password {
    /// The password as its file shows it, if an editor has put a byte order mark before it.
    /// Ansible takes the mark for a part of the password, so either may be the one in use.
    pub fn without_mark(&self) -> Option<Self> {
        let source = Source::decode(Path::new(""), self.bytes.clone()).ok()?;
        let bytes = source.text().as_bytes();
        (bytes != self.bytes)
            .then(|| Self { id: self.id.clone(), bytes: bytes.trim_ascii().into() })
    }
}

/// Encrypted text. Displays as `ansible-vault` writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Envelope {
    id: Option<String>,
    salt: Vec<u8>,
    tag: Vec<u8>,
    body: Vec<u8>,
}

impl Envelope {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if !is_encrypted(bytes) {
            return Err(Diagnostic::error("it is not encrypted with Ansible Vault"));
        }
        let text = String::from_utf8_lossy(bytes);
        let (header, digits) = text.split_once(['\n', '\r']).unwrap_or((&text, ""));
        let damaged =
            |why: &str| Diagnostic::error(format!("the encrypted text is damaged: {why}"));
        let id = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            [_, _, CIPHER] => None,
            [_, _, CIPHER, id, ..] => Some(id.to_owned()),
            [_, _, cipher, ..] if cipher.starts_with(CIPHER) => {
                return Err(damaged("its first line does not end after the header")
                    .hint("in YAML, write `!vault |` so that the line ends are kept"));
            }
            [_, _, _, ..] => return Err(damaged("its cipher is not AES256")),
            _ => return Err(damaged("its first line is incomplete")),
        };
        let digits: String = digits.split_ascii_whitespace().collect();
        let inner =
            hex::decode(digits).map_err(|_| damaged("it is cut short or not hexadecimal"))?;
        let parts: Result<Vec<_>, _> =
            inner.split(|byte| *byte == b'\n').map(hex::decode).collect();
        match parts.ok().and_then(|parts| <[_; 3]>::try_from(parts).ok()) {
            Some([salt, tag, body]) => Ok(Self { id, salt, tag, body }),
            None => Err(damaged("a part of it is missing")),
        }
    }

    /// Encrypts under the password's label. Without `salt`, the result differs each time.
    pub fn seal(plain: &[u8], password: &Password, salt: Option<&[u8]>) -> Result<Self> {
        if is_encrypted(plain) {
            return Err(Diagnostic::error("it is encrypted already"));
        } else if password.id.contains([';', '\n', '\r']) {
            return Err(Diagnostic::error("a vault id cannot contain `;` or a line end"));
        } else if salt.is_some_and(<[u8]>::is_empty) {
            return Err(Diagnostic::error("the salt is empty"));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random)
            .map_err(|error| Diagnostic::error(format!("cannot get random bytes: {error}")))?;
        let salt = salt.unwrap_or(&random).to_vec();
        let keys = Keys::derive(&password.bytes, &salt);
        let padding = BLOCK - plain.len() % BLOCK;
        let mut body = plain.to_vec();
        body.resize(plain.len() + padding, padding.to_le_bytes()[0]);
        keys.apply(&mut body);
        let tag = hmac::sign(&keys.authentication, &body).as_ref().to_vec();
        let id = Some(password.id.clone()).filter(|id| !id.is_empty() && id != DEFAULT_ID);
        Ok(Self { id, salt, tag, body })
    }

    /// The label in the header, which format 1.1 does not have.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// `None` if the password is wrong or the text was altered, which cannot be told apart.
    pub fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let keys = Keys::derive(password, &self.salt);
        hmac::verify(&keys.authentication, &self.body, &self.tag).ok()?;
        let mut plain = self.body.clone();
        keys.apply(&mut plain);
        let padding = usize::from(*plain.last()?);
        plain.truncate(plain.len().checked_sub(padding)?);
        Some(plain)
    }
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.id {
            Some(id) => writeln!(f, "{HEADER};1.2;{CIPHER};{id}")?,
            None => writeln!(f, "{HEADER};1.1;{CIPHER}")?,
        }
        let digits = hex::encode([&self.salt, &self.tag, &self.body].map(hex::encode).join("\n"));
        (0..digits.len())
            .step_by(LINE_WIDTH)
            .try_for_each(|at| writeln!(f, "{}", &digits[at..digits.len().min(at + LINE_WIDTH)]))
    }
}

struct Keys {
    encryption: [u8; 32],
    authentication: hmac::Key,
    counter: [u8; BLOCK],
}

impl Keys {
    fn derive(password: &[u8], salt: &[u8]) -> Self {
        let mut bytes = [0; 80];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, password, &mut bytes);
        Self {
            encryption: std::array::from_fn(|at| bytes[at]),
            authentication: hmac::Key::new(hmac::HMAC_SHA256, &bytes[32..64]),
            counter: std::array::from_fn(|at| bytes[64 + at]),
        }
    }

    /// In counter mode, encrypting and decrypting are the same.
    fn apply(&self, bytes: &mut [u8]) {
        ctr::Ctr128BE::<aes::Aes256>::new(&self.encryption.into(), &self.counter.into())
            .apply_keystream(bytes);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sealed(plain: &[u8], id: &str) -> Envelope {
        Envelope::seal(plain, &Password { id: id.into(), bytes: b"key".into() }, None).unwrap()
    }

    #[test]
    fn text_as_editors_save_it_reads_the_same() {
        let envelope = sealed(b"x", "prod");
        let text = envelope.to_string();
        for saved in [text.replace('\n', "\r\n"), format!("\u{feff}{}", text.trim_end())] {
            assert_eq!(Envelope::parse(saved.as_bytes()).unwrap(), envelope);
        }
    }

    #[test]
    fn a_wrong_password_or_an_altered_text_does_not_open() {
        let mut envelope = sealed(b"x", DEFAULT_ID);
        assert_eq!(envelope.open(b"other"), None);
        envelope.body[0] ^= 1;
        assert_eq!(envelope.open(b"key"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 6, ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_come_back(plain in proptest::collection::vec(any::<u8>(), 0..40)) {
            let text = sealed(&plain, "é").to_string();
            prop_assert_eq!(Envelope::parse(text.as_bytes()).unwrap().open(b"key"), Some(plain));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_after_the_header_is_read_or_refused(
            rest in r"(;1\.[12]|;AES256|;|é|\r|\n| |0a|3[0-9]|6[1-7]|3){0,30}"
        ) {
            if let Ok(envelope) = Envelope::parse(format!("{HEADER}{rest}").as_bytes()) {
                prop_assert_eq!(envelope.open(b"key"), None);
            }
        }
    }

    #[test]
    fn text_that_is_cut_anywhere_is_an_error_or_another_envelope() {
        let envelope = sealed(b"x", "prod");
        let text = envelope.to_string();
        for end in 0..text.trim_end().len() {
            assert_ne!(Envelope::parse(&text.as_bytes()[..end]).ok().as_ref(), Some(&envelope));
        }
    }
}
