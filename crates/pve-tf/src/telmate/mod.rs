//! Telmate/proxmox, 2.9 and the release candidates of 3.0.

mod connection;
mod guests;
mod iso;
mod iso9660;
mod lxc;
mod objects;
pub(crate) mod vm;

use std::sync::OnceLock;
use std::time::Duration;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::schema::{Block, Field, Nesting, Syntax, nested};
use stead_provider::{Constraints, Provider, Setup, Version};

use crate::Access;
use crate::catalog::Catalog;
use crate::fields::{duration, parse_duration};
use crate::provider::Proxmox;
use crate::session::Session;
use crate::values::Attributes;

/// The releases whose files differ. Each stands for those up to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Release {
    /// Up to 2.9.12, in which `backup` is a number.
    FirstTwo,
    /// 2.9.13.
    Two,
    /// 3.0.1-rc1, in which `cpu` is text and NICs are numbered by position.
    FirstThree,
    /// 3.0.1-rc5, in which NICs have an `id`.
    MiddleThree,
    /// 3.0.1-rc9, in which `cpu` is a block.
    Three,
}

impl Release {
    pub(crate) fn is_two(self) -> bool {
        self <= Self::Two
    }

    /// As a registry chooses: a release candidate only where no stable release will do.
    fn asked_for(constraints: &Constraints) -> Result<Self, Diagnostic> {
        let allows_from = |text: &str| text.parse().map(|it| constraints.allows_any_from(&it));
        let newest_two = (0..=14).rfind(|patch| constraints.allows(&Version::new(2, 9, *patch)));
        Ok(if let Some(patch) = newest_two {
            if patch < 13 { Self::FirstTwo } else { Self::Two }
        } else if allows_from("3.0.1-rc9")? || constraints.allows(&"3.0.1-rc10".parse()?) {
            Self::Three
        } else if allows_from("3.0.1-rc5")? {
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
        .with(|it| vm::register(it, release))
        .with(|it| lxc::register(it, release))
        .with(|it| objects::register(it, release))
        .with(|it| if release.is_two() { it } else { iso::register(it) })
}

/// The `timeouts` block.
fn timeouts() -> Field {
    let limits = ["create", "default", "delete", "read", "update"].map(|name| (name, duration()));
    nested(Syntax::Block, Nesting::Single, Block::new(limits))
}

/// What the `timeouts` block gives to `operation`.
fn timeout(value: &Value, operation: &str) -> Option<Duration> {
    let limits = value.attr("timeouts");
    parse_duration(limits.text(operation).or(limits.text("default"))?)
}

/// The same, or else `pm_timeout`.
fn task_timeout(on: &Session, value: &Value, operation: &str) -> Duration {
    let from_env = || on.surroundings.env.get("PM_TIMEOUT")?.parse::<u32>().ok();
    let general = || {
        on.config.seconds("pm_timeout").or_else(|| Some(Duration::from_secs(from_env()?.into())))
    };
    timeout(value, operation)
        .or_else(general)
        .filter(|it| !it.is_zero())
        .unwrap_or(Duration::from_mins(20))
}

/// Makes the provider for `Telmate/proxmox`, with no I/O.
pub fn telmate(access: &Access, setup: &Setup<'_>) -> Result<Box<dyn Provider>, Diagnostic> {
    static CATALOGS: [OnceLock<Catalog>; 5] = [const { OnceLock::new() }; 5];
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
            ("2.9.3", Release::FirstTwo),
            ("3.0.1-rc4", Release::FirstThree),
            ("3.0.1-rc6", Release::MiddleThree),
            ("3.0.1-rc10", Release::Three),
            ("3.0.2-rc04", Release::Three),
            ("~> 3.0", Release::Three),
        ] {
            assert_eq!(release(text), Some(expected), "{text}");
        }
        assert_eq!(release("2.7.4"), None);
    }
}
