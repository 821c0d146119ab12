//! Telmate/proxmox, 2.9 and the release candidates of 3.0.

mod connection;

use std::sync::OnceLock;

use stead_core::Diagnostic;
use stead_provider::{Constraints, Provider, Setup, Version};

use crate::Access;
use crate::catalog::Catalog;
use crate::provider::Proxmox;

/// The releases whose files differ. Each stands for those up to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Release {
    /// 2.9.14 and before.
    Two,
    /// 3.0.1-rc1, in which `cpu` is text and NICs are numbered by position.
    FirstThree,
    /// 3.0.1-rc5, in which NICs have an `id`.
    MiddleThree,
    /// 3.0.2-rc01, in which `cpu` is a block.
    Three,
}

impl Release {
    /// As a registry chooses: a release candidate only where no stable release will do.
    fn asked_for(constraints: &Constraints) -> Result<Self, Diagnostic> {
        let allows_from = |text: &str| text.parse().map(|it| constraints.allows_any_from(&it));
        Ok(if (0..=14).any(|patch| constraints.allows(&Version::new(2, 9, patch))) {
            Self::Two
        } else if allows_from("3.0.2-rc01")? {
            Self::Three
        } else if allows_from("3.0.1-rc5")? || constraints.allows(&"3.0.1-rc10".parse()?) {
            Self::MiddleThree
        } else if allows_from("3.0.1-rc1")? {
            Self::FirstThree
        } else {
            return Err(Diagnostic::error(
                "versions of Telmate/proxmox before 2.9 are not supported",
            )
            .hint("allow 2.9.14"));
        })
    }
}

// A line each, so that two additions do not collide.
#[rustfmt::skip]
fn catalog(release: Release) -> Catalog {
    Catalog::new(connection::schema(release))
}

/// Makes the provider for `Telmate/proxmox`, with no I/O.
pub fn telmate(access: &Access, setup: &Setup<'_>) -> Result<Box<dyn Provider>, Diagnostic> {
    static CATALOGS: [OnceLock<Catalog>; 4] = [const { OnceLock::new() }; 4];
    let release = Release::asked_for(setup.constraints)?;
    let catalog = CATALOGS[release as usize].get_or_init(|| catalog(release));
    Ok(Proxmox::boxed(catalog, connection::Telmate(release), access, setup))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constraint_chooses_the_release() {
        let release = |text: &str| Release::asked_for(&text.parse().unwrap()).ok();
        for (text, expected) in [
            ("", Release::Two),
            (">= 2.9.11", Release::Two),
            ("2.9.3", Release::Two),
            ("3.0.1-rc4", Release::FirstThree),
            ("3.0.1-rc6", Release::MiddleThree),
            ("3.0.1-rc10", Release::MiddleThree),
            ("3.0.2-rc04", Release::Three),
            ("~> 3.0", Release::Three),
        ] {
            assert_eq!(release(text), Some(expected), "{text}");
        }
        assert_eq!(release("2.7.4"), None);
    }
}
