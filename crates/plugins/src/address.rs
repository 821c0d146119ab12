use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use stead_core::{Diagnostic, Result};
use stead_provider::{PUBLIC_REGISTRIES, Version, short_source};

/// `host/namespace/type`. Each part is safe as the name of a folder and in a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(String);

impl Address {
    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }

    pub(crate) fn host(&self) -> &str {
        self.parts().next().unwrap_or_default()
    }

    /// `namespace/type`
    pub(crate) fn path(&self) -> &str {
        &self.0[self.host().len() + 1..]
    }

    /// What the names of its program and its archives start with.
    pub(crate) fn file_stem(&self) -> String {
        format!("terraform-provider-{}", self.parts().last().unwrap_or_default())
    }

    pub(crate) fn archive_name(&self, version: &Version, platform: &str) -> String {
        format!("{}_{version}_{platform}.zip", self.file_stem())
    }

    /// Where it is unpacked, in a mirror, a cache or `.terraform/providers`.
    pub(crate) fn folder(&self, version: &Version, platform: &str) -> PathBuf {
        [&self.0, &version.to_string(), platform].iter().collect()
    }

    pub fn short(&self) -> &str {
        short_source(&self.0)
    }

    /// Whether a pattern such as `example.com/*/*` takes it in.
    pub(crate) fn matches(&self, pattern: &str) -> bool {
        let whole = with_host(&pattern.to_lowercase());
        whole.split('/').count() == 3
            && whole.split('/').zip(self.parts()).all(|(a, b)| a == "*" || a == b)
    }
}

fn with_host(text: &str) -> String {
    if text.split('/').count() == 2 {
        format!("{}/{text}", PUBLIC_REGISTRIES[0])
    } else {
        text.to_owned()
    }
}

pub(crate) fn is_name(part: &str) -> bool {
    part.starts_with(char::is_alphanumeric)
        && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
}

impl FromStr for Address {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let whole = with_host(&text.to_lowercase());
        if whole.split('/').count() == 3 && whole.split('/').all(is_name) {
            return Ok(Self(whole));
        }
        Err(Diagnostic::error(format!("`{text}` is not the address of a provider")))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
