//! Who may set which option of a VM.

use super::devices::{self, HOSTPCI, RNG, USB, VIRTIOFS};
use super::drive::{Drive, drives};
use super::options::{self, Right};
use super::volumes;
use crate::routes::prelude::*;
use crate::routes::rights::Scope;

/// The rights that follow from an option's name, whether it is set or deleted.
pub(super) fn require_option(cx: &Cx, scope: Scope, name: &str) -> Result<()> {
    match options::find(name).map_or(Right::Root, |option| option.right) {
        Right::Needs(privilege) => scope.require(cx, privilege)?,
        Right::CloudInit => scope.require_any(cx, &["VM.Config.Cloudinit", "VM.Config.Network"])?,
        Right::Root if !cx.is_root() => fail!("only root can set '{name}' config"),
        Right::Root | Right::ByValue => {}
    }
    if name == "startup" { cx.require("/", "Sys.Modify") } else { Ok(()) }
}

/// The rights that can be checked before the VM is looked at: names, storages and bridges.
pub(super) fn require_options(cx: &Cx, scope: Scope, options: &Fields) -> Result<()> {
    options.keys().try_for_each(|name| require_option(cx, scope, name))?;
    drives(options).iter().try_for_each(|drive| require_storage(cx, scope.vmid, drive))?;
    for (name, value) in options {
        match super::family(name) {
            "unused" => rights::require_volume_access(cx, Some(scope.vmid), value)?,
            "vmstatestorage" => rights::require_space(cx, value)?,
            _ => {}
        }
    }
    require_bridges(cx, options)
}

pub(super) fn require_bridges(cx: &Cx, config: &Fields) -> Result<()> {
    devices::nics(config).try_for_each(|(_, nic)| rights::require_bridge(cx, &nic))
}

fn require_storage(cx: &Cx, vmid: u32, drive: &Drive) -> Result<()> {
    match (drive.file(), drive.storage()) {
        ("none", _) => {}
        ("cdrom", _) => cx.require("/", "Sys.Console")?,
        _ if drive.wants_cloud_init() => {}
        (_, Some(storage)) if drive.wanted_size().is_some() => {
            rights::require_space(cx, storage)?;
            volumes::require_images(cx.storage(storage)?)?;
        }
        (file, storage) => {
            rights::require_volume_access(cx, Some(vmid), file)?;
            if storage.is_some() && !matches!(cx.parse_volid(file)?.1.content, "images" | "iso") {
                return Err(Failure::param(
                    &drive.slot,
                    "content type needs to be 'images' or 'iso'",
                ));
            }
        }
    }
    let Some(source) = drive.get("import-from") else { return Ok(()) };
    let name = if source.starts_with('/') { None } else { Some(cx.parse_volid(source)?.1) };
    match name.map(|name| (name.content, name.owner)) {
        Some((_, Some(owner))) => cx.require(&rights::acl_path(owner), "VM.Clone"),
        None | Some(("import", _)) => rights::require_volume_access(cx, Some(vmid), source),
        Some((content, _)) => Err(Failure::param(
            &drive.slot,
            format!("{source} has wrong type '{content}' - needs to be 'images' or 'import'"),
        )),
    }
}

/// The right to add or take away a drive of this sort.
pub(super) fn require_drive(cx: &Cx, scope: Scope, drive: &Drive) -> Result<()> {
    if drive.is_cloud_init() {
        scope.require(cx, "VM.Config.Cloudinit")?;
    }
    scope.require(
        cx,
        if drive.is_cloud_init() || drive.is_cdrom() {
            "VM.Config.CDROM"
        } else {
            "VM.Config.Disk"
        },
    )
}

/// The right to add or take away a device. `verb` is how a refusal calls the change.
pub(super) fn require_device(
    cx: &Cx,
    scope: Scope,
    name: &str,
    value: &str,
    verb: &str,
) -> Result<()> {
    require_passthrough(cx, name, value)?;
    match super::family(name) {
        _ if cx.is_root() => Ok(()),
        "serial" if value != "socket" => {
            fail!("only root can {verb} '{name}' config for real devices")
        }
        "hostpci" if value.contains("romfile=") => {
            Err(Failure::param(name, "only root@pam can set 'romfile' option"))
        }
        "serial" | "usb" | "hostpci" => scope.require(cx, "VM.Config.HWType"),
        "virtiofs" => scope.require(cx, "VM.Config.Disk"),
        _ => Ok(()),
    }
}

/// The right to what a device leads to on the node, which a clone needs as well.
pub(super) fn require_passthrough(cx: &Cx, name: &str, value: &str) -> Result<()> {
    let (kind, mut device, raw) = match super::family(name) {
        _ if cx.is_root() => return Ok(()),
        "usb" => ("usb", USB.read(value), "real"),
        "hostpci" => ("pci", HOSTPCI.read(value), "non-mapped"),
        "virtiofs" => ("dir", VIRTIOFS.read(value), ""),
        "rng" if RNG.read(value).values().any(|source| source == "/dev/hwrng") => {
            return cx.require("/mapping/hwrng", "Mapping.Use");
        }
        _ => return Ok(()),
    };
    match (device.remove("host"), device.remove("mapping").or(device.remove("dirid"))) {
        (Some(host), _) if host.eq_ignore_ascii_case("spice") => Ok(()),
        (Some(_), _) => fail!("only root can set '{name}' config for {raw} devices"),
        (None, Some(id)) => cx.require(&format!("/mapping/{kind}/{id}"), "Mapping.Use"),
        (None, None) => fail!("either 'host' or 'mapping' must be set."),
    }
}
