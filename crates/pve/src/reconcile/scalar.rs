//! Options that are one value.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use stead_core::Diagnostic;

use super::{Draft, Fault};
use crate::options::{Shape, Spec};
use crate::{Config, Want};

/// `sshkeys` has its own encoding beneath that of the form, in which a space is `%20`.
const ESCAPED_IN_KEYS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(super) fn reconcile(
    config: &Config,
    option: &str,
    spec: &Spec,
    want: &Want,
    draft: &mut Draft,
) -> Result<(), Fault> {
    let Want::Set(text) = want else {
        draft.edit(config, option, want.clone());
        return Ok(());
    };
    let text = spec.tidy(text);
    if option == "machine" && config.has_pinned_machine(&text) {
        return Ok(());
    }
    if text.is_empty() {
        draft.edit(config, option, Want::Unset);
    } else if spec.shape == Shape::Secret
        || !config.value(option).is_some_and(|current| spec.same(&current, &text))
    {
        check(option, &text).map_err(|error| Fault::new(option, error))?;
        let sent = match spec.shape {
            Shape::SshKeys => utf8_percent_encode(&text, ESCAPED_IN_KEYS).to_string(),
            _ => text,
        };
        draft.edit(config, option, Want::Set(sent));
    }
    Ok(())
}

/// The common mistakes, which PVE would report only after a clone has been made.
fn check(option: &str, text: &str) -> Result<(), Diagnostic> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    match option {
        "name" | "hostname" if !text.split('.').all(is_label) => {
            Err(Diagnostic::error(format!("`{text}` is not a valid name for a guest"))
                .hint("use a DNS name: letters, digits, `-` and `.`, but no `_`"))
        }
        "tags" => text.split(';').try_for_each(check_tag),
        "sshkeys" => check_keys(text),
        "description" if text.chars().count() > 8192 => {
            Err(Diagnostic::error("the description is longer than 8192 characters"))
        }
        _ => Ok(()),
    }
}

pub fn check_tag(tag: &str) -> Result<(), Diagnostic> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if tag.starts_with(is_plain) && tag.chars().all(|c| is_plain(c) || "-+.".contains(c)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{tag}` is not a valid tag"))
        .hint("use letters, digits and `_`, and after the first character also `-+.`"))
}

pub(crate) fn check_keys(keys: &str) -> Result<(), Diagnostic> {
    let fault = |line: &str| {
        // Every key's data starts with the length of its type's name, which makes `AAAA`.
        match line.split_whitespace().skip(1).find(|word| word.starts_with("AAAA")) {
            _ if line.starts_with('#') => Some("is a comment, which Proxmox VE refuses"),
            None => Some("is not a public key"),
            Some(data) => (!is_whole_key(data)).then_some("is cut short or damaged"),
        }
    };
    let mut lines = keys.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.find_map(fault).map_or(Ok(()), |fault| {
        Err(Diagnostic::error(format!("one of the SSH keys {fault}"))
            .without_quote()
            .hint("give the content of the `.pub` file, such as `ssh-ed25519 AAAA… comment`"))
    })
}

/// A key is its type's name and some fields, each after its length. Of a certificate only the
/// start has that form.
fn is_whole_key(data: &str) -> bool {
    let Ok(bytes) = BASE64_STANDARD.decode(data) else { return false };
    let (mut rest, mut fields) = (bytes.as_slice(), 0);
    while let Some((length, tail)) = rest.split_first_chunk() {
        let length = usize::try_from(u32::from_be_bytes(*length)).unwrap_or(usize::MAX);
        let Some((field, tail)) = tail.split_at_checked(length) else { return false };
        if fields == 0 && field.ends_with(b"-cert-v01@openssh.com") {
            return true;
        }
        (rest, fields) = (tail, fields + 1);
    }
    rest.is_empty() && fields > 1
}
