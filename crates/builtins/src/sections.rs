//! The named parts of what a script printed.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// The named parts of a script's output.
#[derive(Default)]
pub struct Sections {
    texts: HashMap<String, String>,
    pub rest: Option<Vec<u8>>,
}

impl Sections {
    pub fn parse(output: &[u8]) -> Self {
        let mut sections = Self::default();
        let split = |bytes: &[u8]| bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len());
        let mut unread = output.get(split(output) + 1..);
        while let Some(bytes) = unread {
            let name = String::from_utf8_lossy(&bytes[..split(bytes)]).into_owned();
            let body = bytes.get(split(bytes) + 1..).unwrap_or_default();
            if name == "rest" {
                sections.rest = Some(body.to_vec());
                break;
            }
            sections.texts.insert(name, String::from_utf8_lossy(&body[..split(body)]).into_owned());
            unread = body.get(split(body) + 1..);
        }
        sections
    }

    /// Exactly as it was printed.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.texts.contains_key(name)
    }

    /// Without white space at its ends. Empty if there is no such section.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default().trim()
    }

    /// The first word, such as the digest in a line of `sha1sum`.
    pub fn word(&self, name: &str) -> &str {
        self.text(name).split_whitespace().next().unwrap_or_default()
    }

    /// What `base64` was given.
    pub fn decoded(&self, name: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.text(name).replace(['\n', '\r'], "")).unwrap_or_default()
    }
}
