//! The blocks for the rarer devices.

use stead_hcl::Value;
use stead_provider::schema::{Syntax, boolean, string};
use stead_pve::{Config, Want, Wanted};

use super::table::flag;
use super::vm_id;
use crate::fields::{integer, slot};
use crate::mapping::{Device, Entry, Place, group, inner, own, property, value};
use crate::values::Attributes;

pub(super) fn passthrough() -> Vec<Entry> {
    let pci = [
        own("device", slot(&["hostpci"]).required()),
        value("id", string(), inner("host")),
        value("mapping", string(), inner("mapping")),
        value("mdev", string(), inner("mdev")),
        value("pcie", boolean(), inner("pcie")),
        value("rom_file", string(), inner("romfile")),
        value("rombar", boolean(), inner("rombar")),
        value("xvga", boolean(), inner("x-vga")),
    ];
    let usb = [
        value("host", string(), inner("host")),
        value("mapping", string(), inner("mapping")),
        value("usb3", boolean(), inner("usb3")),
    ];
    vec![
        group(Place::Slots("device", Device::Pci), pci)
            .named("hostpci", Syntax::Block, |field| field.max(16)),
        group(Place::Devices("usb"), usb).named("usb", Syntax::Block, |field| field),
    ]
}

pub(super) fn emulated() -> Vec<Entry> {
    const ACTIONS: &[&str] = &["debug", "none", "pause", "poweroff", "reset", "shutdown"];
    const CARDS: &[&str] = &["AC97", "ich9-intel-hda", "intel-hda"];
    const POLICIES: &[&str] = &["bind", "interleave", "preferred"];
    let choice =
        |all: &'static [&'static str], default: &str| string().one_of(all).default(default);
    let sev = [
        value("type", choice(&["std", "es", "snp"], "std"), inner("type")),
        value("allow_smt", flag(true), inner("allow-smt")),
        value("kernel_hashes", flag(false), inner("kernel-hashes")),
        value("no_debug", flag(false), inner("no-debug")),
        value("no_key_sharing", flag(false), inner("no-key-sharing")),
    ];
    let audio = [
        own("enabled", flag(true)),
        value("device", choice(CARDS, "intel-hda"), inner("device")),
        value("driver", choice(&["none", "spice"], "spice"), inner("driver")),
    ];
    let numa = [
        own("device", slot(&["numa"]).required()),
        value("cpus", string().required(), inner("cpus")),
        value("memory", integer(64..=268_435_456).required(), inner("memory")),
        value("hostnodes", string(), inner("hostnodes")),
        value("policy", choice(POLICIES, "preferred"), inner("policy")),
    ];
    let rng = [
        value("source", string().required(), inner("source")),
        value("max_bytes", integer(1..=i64::MAX).computed(), inner("max_bytes")),
        value("period", integer(1..=i64::MAX).computed(), inner("period")),
    ];
    let smbios = ["family", "manufacturer", "product", "serial", "sku", "version"]
        .map(|name| value(name, string(), property("smbios1", name)));
    let uuid = value("uuid", string().computed(), property("smbios1", "uuid"));
    let virtiofs = [
        value("mapping", string().required(), inner("dirid")),
        value("cache", choice(&["auto", "always", "metadata", "never"], "auto"), inner("cache")),
        value("direct_io", flag(false), inner("direct-io")),
        value("expose_acl", flag(false), inner("expose-acl")),
        value("expose_xattr", flag(false), inner("expose-xattr")),
    ];
    let watchdog = [
        own("enabled", flag(false)),
        value("model", choice(&["i6300esb", "ib700"], "i6300esb"), inner("model")),
        value("action", choice(ACTIONS, "none"), inner("action")),
    ];
    vec![
        group(Place::Single("amd-sev"), sev).once("amd_sev"),
        group(Place::Devices("audio"), audio).switched_by("enabled").once("audio_device"),
        group(Place::Slots("device", Device::Numa), numa).named("numa", Syntax::Block, |it| it),
        group(Place::Devices("rng"), rng).named("rng", Syntax::Block, |field| field),
        group(Place::Enclosing, smbios.into_iter().chain([uuid])).only_declared().once("smbios"),
        group(Place::Devices("virtiofs"), virtiofs)
            .named("virtiofs", Syntax::Block, |it| it.max(8)),
        group(Place::Single("watchdog"), watchdog).switched_by("enabled").once("watchdog"),
    ]
}

/// What upstream adds to these devices unasked.
pub(super) fn complete(after: &Value, vm: &Config, wanted: &mut Wanted) {
    if wanted.mentions("ivshmem") {
        match (after.block("memory").attr("shared").as_i64(), vm_id(after)) {
            (Some(1..), Some(id)) => {
                wanted.property("ivshmem", "name", Want::Set(format!("vm-{id}-ivshmem")));
            }
            (Some(1..), None) => {}
            _ => wanted.option("ivshmem", Want::Unset),
        }
    }
    let rng = after.block("rng");
    for (name, usual) in [("max_bytes", "1024"), ("period", "1000")] {
        if rng.attr(name).is_unknown() && !wanted.mentions_property("rng0", name) {
            let kept = vm.property("rng0", name).unwrap_or_else(|| usual.to_owned());
            wanted.property("rng0", name, Want::Set(kept));
        }
    }
}
