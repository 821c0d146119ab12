//! bpg/proxmox, from 0.66 on.

pub(crate) mod connection;
pub(crate) mod container;
mod files;
mod objects;
pub(crate) mod ssh;
pub(crate) mod vm;
pub(crate) mod vm2;

use std::sync::LazyLock;

use stead_core::Diagnostic;
use stead_provider::{Provider, Setup, Version};

use crate::Access;
use crate::catalog::Catalog;
use crate::provider::Proxmox;

// A line each, so that two additions do not collide.
#[rustfmt::skip]
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::new(connection::schema())
        .with(vm::register)
        .with(container::register)
        .with(vm2::register)
        .with(files::register)
        .with(objects::register)
});

/// Makes the provider for `bpg/proxmox`, with no I/O.
pub fn bpg(access: &Access, setup: &Setup<'_>) -> Result<Box<dyn Provider>, Diagnostic> {
    if !setup.constraints.allows_any_from(&Version::new(0, 66, 0)) {
        return Err(Diagnostic::error("versions of bpg/proxmox before 0.66 are not supported")
            .hint("allow a newer version, and apply once with OpenTofu to upgrade the state"));
    }
    Ok(Proxmox::boxed(&CATALOG, connection::Bpg, access, setup))
}
