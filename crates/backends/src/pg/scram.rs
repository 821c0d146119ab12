//! The client's side of SCRAM-SHA-256 (RFC 7677), without channel binding.

use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::{digest, hmac, pbkdf2};

pub(super) const MECHANISM: &str = "SCRAM-SHA-256";
/// Servers ask for 4,096. A false one could keep us busy for hours.
const MOST_ROUNDS: u32 = 10_000_000;

pub(super) struct Scram {
    nonce: String,
    /// What the server must answer to prove that it knows the password too.
    expected: Option<String>,
}

fn mac(key: &[u8], text: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes())
}

impl Scram {
    pub(super) fn new() -> Self {
        Self { nonce: uuid::Uuid::new_v4().simple().to_string(), expected: None }
    }

    pub(super) fn greeting(&self) -> String {
        format!("n,,n=,r={}", self.nonce)
    }

    /// `None` if the challenge is malformed.
    pub(super) fn answer(&mut self, password: &str, challenge: &str) -> Option<String> {
        let field = |name| challenge.split(',').find_map(|field| field.strip_prefix(name));
        let nonce = field("r=").filter(|nonce| nonce.starts_with(&self.nonce))?;
        let (salt, rounds) =
            (BASE64_STANDARD.decode(field("s=")?).ok()?, field("i=")?.parse().ok()?);
        let rounds = Some(rounds).filter(|rounds: &NonZeroU32| rounds.get() <= MOST_ROUNDS)?;
        let mut salted = [0; 32];
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, &salt, password.as_bytes(), &mut salted);
        let reply = format!("c=biws,r={nonce}");
        let exchange = format!("n=,r={},{challenge},{reply}", self.nonce);
        let key = mac(&salted, "Client Key");
        let signature = mac(digest::digest(&digest::SHA256, key.as_ref()).as_ref(), &exchange);
        let proof: Vec<u8> =
            key.as_ref().iter().zip(signature.as_ref()).map(|(a, b)| a ^ b).collect();
        let servers = mac(mac(&salted, "Server Key").as_ref(), &exchange);
        self.expected = Some(format!("v={}", BASE64_STANDARD.encode(servers)));
        Some(format!("{reply},p={}", BASE64_STANDARD.encode(proof)))
    }

    pub(super) fn accepts(&self, verdict: &str) -> bool {
        self.expected.as_deref() == Some(verdict)
    }
}
