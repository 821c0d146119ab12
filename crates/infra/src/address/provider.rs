//! The names of providers and of their blocks.

use std::fmt;
use std::str::FromStr;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Name, Step, parse_expression};

use super::{Key, ModuleAddr};

const DEFAULT_REGISTRY: &str = stead_provider::PUBLIC_REGISTRIES[0];

/// Where a provider comes from: `host/namespace/type`, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource(Name);

impl ProviderSource {
    /// What a local name means when no `required_providers` entry says.
    pub(crate) fn implied_by(local_name: &str) -> Self {
        match local_name {
            "terraform" => Self("terraform.io/builtin/terraform".into()),
            _ => Self(format!("{DEFAULT_REGISTRY}/hashicorp/{local_name}").into()),
        }
    }

    /// Without the host if that is a public registry: both serve the same providers.
    pub fn short(&self) -> &str {
        stead_provider::short_source(&self.0)
    }

    pub(crate) fn type_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl FromStr for ProviderSource {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let is_name = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        match (lower.split('/').all(is_name), lower.split('/').count()) {
            (true, 1) => Ok(Self::implied_by(&lower)),
            (true, 2) => Ok(Self(format!("{DEFAULT_REGISTRY}/{lower}").into())),
            (true, 3) => Ok(Self(lower.into())),
            _ => Err(Diagnostic::error(format!("`{text}` is not a provider source"))
                .hint("write one like `bpg/proxmox`")),
        }
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A `provider` block, as the state names it: `module.m.provider["host/namespace/type"].alias`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr {
    pub module: ModuleAddr,
    pub source: ProviderSource,
    pub alias: Option<Name>,
    /// The instance of a block with `for_each`.
    pub key: Key,
}

impl ProviderAddr {
    /// Whether both name one block, whichever public registry each names.
    pub(crate) fn same_block(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || (&self.module, self.source.short(), &self.alias)
                == (&other.module, other.source.short(), &other.alias)
    }

    pub(crate) fn same_instance(&self, other: &Self) -> bool {
        self.key == other.key && self.same_block(other)
    }
}

impl fmt::Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}provider[\"{}\"]", self.module.prefix(), self.source)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}{}", self.key))
    }
}

impl FromStr for ProviderAddr {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (module, rest) = text.split_once("provider[\"")?;
            let (source, alias) = rest.split_once("\"]")?;
            let path = match alias.strip_prefix('.') {
                Some(rest) => {
                    parse_expression(&Source::new("address", rest)).ok()?.as_traversal()?.to_path()
                }
                None => alias.is_empty().then(stead_hcl::Path::root)?,
            };
            let (alias, key) = match path.steps() {
                [] => (None, Key::None),
                [Step::Attr(alias)] => (Some(alias.clone()), Key::None),
                [Step::Attr(alias), key] => (Some(alias.clone()), Key::from_step(key)?),
                _ => return None,
            };
            let module = module.trim_end_matches('.').parse().ok()?;
            Some(Self { module, source: source.parse().ok()?, alias, key })
        };
        parse().ok_or_else(|| {
            Diagnostic::error(format!("the provider address `{text}` is not supported"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn provider_addresses_read_back() {
        let text = r#"module.m.provider["registry.terraform.io/bpg/proxmox"].root["a.b"]"#;
        let addr: ProviderAddr = text.parse().unwrap();
        assert_eq!((addr.to_string().as_str(), addr.source.short()), (text, "bpg/proxmox"));
    }
}
