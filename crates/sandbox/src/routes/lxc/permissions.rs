//! Who may set which option of a container.

use super::mount::Mount;
use super::options::{FEATURES, NET};
use crate::routes::prelude::*;
use crate::routes::rights::Scope;

fn only_root(what: &str) -> Result<()> {
    Err(Failure::denied(format!("{what} is only allowed for root@pam")))
}

/// The right to set an option of a container whose options are `old`, or without a value to delete it.
pub(super) fn require_option(
    cx: &Cx,
    scope: Scope,
    old: &Fields,
    name: &str,
    value: Option<&str>,
) -> Result<()> {
    let before = old.get(name).map_or("", String::as_str);
    match family(name) {
        _ if cx.is_root() => Ok(()),
        "cores" | "cpulimit" | "cpuunits" => scope.require(cx, "VM.Config.CPU"),
        "memory" | "swap" => scope.require(cx, "VM.Config.Memory"),
        "hostname" | "nameserver" | "searchdomain" => scope.require(cx, "VM.Config.Network"),
        "net" => {
            scope.require(cx, "VM.Config.Network")?;
            rights::require_bridge(cx, &NET.read(before))?;
            rights::require_bridge(cx, &NET.read(value.unwrap_or_default()))
        }
        "rootfs" | "mp" => {
            scope.require(cx, "VM.Config.Disk")?;
            let mount = value.and_then(|value| Mount::parse(name, value));
            mount.map_or(Ok(()), |mount| require_mount(cx, scope.vmid, &mount))
        }
        "dev" => only_root("configuring device passthrough"),
        "hookscript" => only_root("changing the hookscript"),
        "features" if old.get("unprivileged").is_none_or(|on| on != "1") => {
            only_root("changing feature flags for privileged container")
        }
        "features" => require_features(cx, scope, before, value.unwrap_or_default()),
        "tags" => rights::require_tags(cx, scope.vmid, before, value.unwrap_or_default()),
        _ => scope.require(cx, "VM.Config.Options"),
    }
}

fn require_mount(cx: &Cx, vmid: u32, mount: &Mount) -> Result<()> {
    if !mount.is_volume() {
        only_root(&format!("mount point type {}", mount.kind()))
    } else if mount.wanted_size().is_some() {
        rights::require_space(cx, mount.storage()?)
    } else {
        rights::require_volume_access(cx, Some(vmid), mount.volume())
    }
}

/// A flag that is spelled out as off differs from one that is left out.
fn require_features(cx: &Cx, scope: Scope, before: &str, after: &str) -> Result<()> {
    let [mut before, mut after] = [before, after].map(|value| FEATURES.read(value));
    let nesting_changes = before.remove("nesting") != after.remove("nesting");
    if before != after {
        return only_root("changing feature flags (except nesting)");
    }
    if nesting_changes { scope.require(cx, "VM.Allocate") } else { Ok(()) }
}
