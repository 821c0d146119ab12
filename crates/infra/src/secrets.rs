//! Providers get values without their marks, and quote them in their messages.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, lock};
use stead_hcl::{Name, Value};

/// A shorter text is part of too many words, and its gaps would give it away.
const MIN_LENGTH: usize = 4;

/// The sensitive and ephemeral strings of a run, the longest first.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<BTreeSet<Secret>>>);

type Secret = (Reverse<usize>, Name);

impl Secrets {
    pub(crate) fn note(&self, value: &Value) {
        if !value.deep_marks().is_empty() {
            self.note_within(value, false);
        }
    }

    fn note_within(&self, value: &Value, is_secret: bool) {
        let is_secret = is_secret || !value.marks().is_empty();
        if let Some(text) = value.as_name().filter(|it| is_secret && it.len() >= MIN_LENGTH) {
            lock(&self.0).insert((Reverse(text.len()), text.clone()));
        }
        value.children().for_each(|(_, child)| self.note_within(child, is_secret));
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let hide = |text: String, (_, secret): &Secret| {
            if text.contains(&**secret) {
                text.replace(&**secret, "(sensitive value)")
            } else {
                text
            }
        };
        lock(&self.0).iter().fold(text.to_owned(), hide)
    }

    pub(crate) fn mask_finding(&self, found: &Diagnostic) -> Diagnostic {
        found.clone().map_text(|text| self.mask(text))
    }
}
