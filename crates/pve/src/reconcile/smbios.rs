//! The texts of `smbios1` are either all plain or all in base64, as its property `base64` says.

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_pve_api::{PropertyString, parse_flag};

use crate::Want;
use crate::wanted::Properties;

fn is_text(property: &str) -> bool {
    !matches!(property, "uuid" | "base64")
}

fn is_encoded(all: &PropertyString) -> bool {
    all.get("base64").and_then(parse_flag) == Some(true)
}

pub(crate) fn plain(all: &PropertyString, property: &str) -> Option<String> {
    let stored = all.get(property)?;
    let bytes =
        BASE64_STANDARD.decode(stored).ok().filter(|_| is_text(property) && is_encoded(all));
    Some(bytes.map_or_else(|| stored.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into()))
}

/// Turns plain properties into those that are to be stored. The UUID is never removed.
pub(super) fn encode(current: Option<&PropertyString>, wanted: &Properties) -> Properties {
    let now = |name: &str| plain(current?, name);
    let mut wanted = wanted.clone();
    wanted.wants.retain(|name, want| match want {
        Want::Set(text) => now(name).as_ref() != Some(text),
        Want::Unset => is_text(name),
        _ => false,
    });
    if !wanted.wants.iter().any(|(name, want)| is_text(name) && want.text().is_some()) {
        return wanted;
    }
    for (name, _) in current.into_iter().flat_map(PropertyString::iter) {
        wanted
            .wants
            .entry(name.to_owned())
            .or_insert_with(|| now(name).map_or(Want::Keep, Want::Set));
    }
    for (_, want) in wanted.wants.iter_mut().filter(|(name, _)| is_text(name)) {
        if let Want::Set(text) = want {
            *text = BASE64_STANDARD.encode(&*text);
        }
    }
    wanted.wants.insert("base64".to_owned(), Want::Set("1".to_owned()));
    wanted
}
