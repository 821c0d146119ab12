//! Options that are one value.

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
    let is_tag = |tag: &str| {
        !tag.starts_with(['-', '+', '.'])
            && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.".contains(c))
    };

    match option {
        "name" | "hostname" if !text.split('.').all(is_label) => {
            Err(Diagnostic::error(format!("`{text}` is not a valid name for a guest"))
                .hint("use a DNS name: letters, digits, `-` and `.`, but no `_`"))
        }
        "tags" => text.split(';').find(|tag| !is_tag(tag)).map_or(Ok(()), |tag| {
            Err(Diagnostic::error(format!("`{tag}` is not a valid tag"))
                .hint("use letters, digits and `_`, and after the first character also `-+.`"))
        }),
        "sshkeys" => check_keys(text),
        "description" if text.chars().count() > 8192 => {
            Err(Diagnostic::error("the description is longer than 8192 characters"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_keys(keys: &str) -> Result<(), Diagnostic> {
    // Every key's data starts with the length of its type's name, which makes `AAAA`.
    if keys.lines().all(|line| line.starts_with('#') || line.contains(" AAAA")) {
        return Ok(());
    }
    Err(Diagnostic::error("one of the SSH keys is not a public key")
        .without_quote()
        .hint("give the content of the `.pub` file, such as `ssh-ed25519 AAAA… comment`"))
}
