//! NICs, serial ports, and PCI and USB devices.

use stead_hcl::{Number, Value};
use stead_provider::schema::{Field, Nesting, Syntax, boolean, number, string};
use stead_pve::{Config, Want};

use super::table::{flag, outdated};
use crate::binding::{At, Attr, Device, Kind, Place, Table, block, blocks, nest, own, value};
use crate::fields::{count, integer};
use crate::mapping::{Link, inner};
use crate::telmate::Release;
use crate::values::{Attributes, is_blank};

pub(super) fn all(release: Release) -> Vec<Attr> {
    let mut all = vec![network(release), serial(release), usb(release), legacy_pci(release)];
    if release > Release::FirstThree {
        all.extend([pci(), pci_tree(), usb_tree(), rng()]);
    }
    all
}

/// Numbered by its `id` if it has that attribute, and otherwise by its position.
fn slot(family: &str, at: At<'_>) -> Option<String> {
    Some(match at.item.get("id") {
        Some(id) => format!("{family}{}", id.as_i64()?),
        None => format!("{family}{}", at.index()),
    })
}

fn plain(family: &str, at: At<'_>) -> Option<Device> {
    slot(family, at).map(|slot| Kind::Other.at(slot))
}

/// Zero and less mean none.
fn positive(property: &'static str) -> Link {
    let encode = |it: &Value| {
        it.as_i64().filter(|it| *it > 0).map_or(Want::Unset, |it| Want::Set(it.to_string()))
    };
    inner(property).coded(encode, |text| Number::parse(text).map(Value::from))
}

fn network(release: Release) -> Attr {
    let has_ids = release > Release::FirstThree;
    let limit = || if has_ids { count() } else { count().computed() };
    let tag = if has_ids {
        value("tag", integer(0..=4094), positive("tag"))
    } else {
        value("tag", integer(-1..=4094).default(-1), positive("tag").absent_as(-1))
    };
    let attrs = [
        value("model", string().required(), inner("model")),
        value("macaddr", string().computed(), inner("macaddr")),
        value("bridge", string().default("nat"), inner("bridge").absent_as("nat")),
        value("firewall", flag(false), inner("firewall")),
        value("link_down", flag(false), inner("link_down")),
        value("mtu", integer(0..=65520), positive("mtu")),
        value("queues", limit(), positive("queues")),
        value("rate", limit(), positive("rate")),
        tag,
    ];
    let attrs = attrs.into_iter().chain(has_ids.then(|| own("id", integer(0..=31).required())));
    blocks("network", Place::Device(|at| plain("net", at)), attrs)
        .refined(|field| if has_ids { field.max(32).keyed_by("id") } else { field })
}

fn serial(release: Release) -> Attr {
    let kind = if release.is_two() { string().required() } else { string().default("socket") };
    let attrs = [own("id", integer(0..=3).required()), value("type", kind, inner(""))];
    nest("serial", (Syntax::Block, Nesting::Set), Place::Device(|at| plain("serial", at)), attrs)
}

fn rng() -> Attr {
    let attrs = [
        value("source", string().default("/dev/urandom"), inner("source")),
        value("limit", count().default(1024), positive("max_bytes")),
        value("period", count(), positive("period")),
    ];
    block("rng", Place::Device(|at| plain("rng", at)), attrs)
}

fn legacy_pci(release: Release) -> Attr {
    let is_late = release > Release::FirstThree;
    let attrs = [
        value("host", if is_late { string().required() } else { string() }, inner("host")),
        value("pcie", number(), inner("pcie")),
        value("rombar", number(), inner("rombar")),
    ];
    blocks("hostpci", Place::Device(|at| plain("hostpci", at)), attrs)
        .refined(|field| if is_late { field.max(16).deprecated("use `pci`") } else { field })
}

/// With `identity`, which says which device it is.
fn pci_attrs(identity: impl IntoIterator<Item = Attr>) -> impl Iterator<Item = Attr> {
    let hexadecimal = |id: &Value| match id.as_str().unwrap_or_default() {
        "" => Want::Unset,
        id => Want::Set(format!("0x{}", id.trim_start_matches("0x"))),
    };
    let ids = [
        ("device_id", "device-id"),
        ("sub_device_id", "sub-device-id"),
        ("sub_vendor_id", "sub-vendor-id"),
        ("vendor_id", "vendor-id"),
    ];
    let ids = ids.map(|(name, it)| {
        value(name, string(), inner(it).coded(hexadecimal, |id| Some(id.into())))
    });
    identity.into_iter().chain(ids).chain([
        value("mdev", string(), inner("mdev")),
        value("pcie", boolean(), inner("pcie")),
        value("primary_gpu", flag(false), inner("x-vga")),
        value("rombar", flag(true), inner("rombar")),
    ])
}

fn pci() -> Attr {
    let identity = [
        own("id", integer(0..=15).required()),
        value("mapping_id", string(), inner("mapping")),
        value("raw_id", string(), inner("host")),
    ];
    blocks("pci", Place::Device(|at| plain("hostpci", at)), pci_attrs(identity))
        .refined(|field| field.max(16).keyed_by("id"))
}

fn enclosed() -> Place {
    Place::Device(|at| Some(Kind::Other.at(at.enclosing)))
}

fn pci_tree() -> Attr {
    let kinds =
        [("mapping", "mapping_id", "mapping"), ("raw", "raw_id", "host")].map(|(name, id, it)| {
            block(name, enclosed(), pci_attrs([value(id, string().required(), inner(it))]))
        });
    let slot =
        |it| block(&format!("pci{it}"), Place::Option(format!("hostpci{it}")), kinds.clone());
    block("pcis", Place::Enclosing, (0..15).map(slot))
}

fn usb3() -> Attr {
    value("usb3", flag(false), inner("usb3"))
}

fn usb(release: Release) -> Attr {
    if release <= Release::FirstThree {
        let attrs = [value("host", string().required(), inner("host")), usb3()];
        return blocks("usb", Place::Device(|at| plain("usb", at)), attrs);
    }
    let host = |name, field: Field| value(name, field, inner("host"));
    let attrs = [
        own("id", integer(0..=4).required()),
        host("device_id", string()).when(|usb| !is_blank(usb.attr("device_id"))),
        host("port_id", string()).when(|usb| !is_blank(usb.attr("port_id"))),
        host("host", outdated(string(), release, "use `device_id` or `port_id`"))
            .when(|usb| !is_blank(usb.attr("host"))),
        value("mapping_id", string(), inner("mapping")),
        usb3(),
    ];
    let place = |at: At<'_>| {
        let names = ["device_id", "host", "mapping_id", "port_id"];
        let is_spice = names.iter().all(|name| is_blank(at.item.attr(name)));
        slot("usb", at).map(|slot| if is_spice { Kind::Spice } else { Kind::Other }.at(slot))
    };
    blocks("usb", Place::Device(place), attrs).refined(|field| field.max(5).keyed_by("id"))
}

fn usb_tree() -> Attr {
    let kinds = [("device", "host"), ("mapping", "mapping"), ("port", "host")].map(|(name, it)| {
        block(
            name,
            enclosed(),
            [value(&format!("{name}_id"), string().required(), inner(it)), usb3()],
        )
    });
    let spice = block("spice", Place::Device(|at| Some(Kind::Spice.at(at.enclosing))), [usb3()]);
    let slot = |number| {
        let name = format!("usb{number}");
        block(&name.clone(), Place::Option(name), kinds.iter().chain([&spice]).cloned())
    };
    block("usbs", Place::Enclosing, (0..5).map(slot))
}

/// `value` with an empty block for each NIC that it lacks.
pub(super) fn outline_nics(
    table: &Table,
    release: Release,
    config: &Config,
    value: &Value,
) -> Value {
    config.slots("net").into_iter().fold(value.clone(), |value, number| {
        let nics = value.attr("network").items();
        let id = Value::from(number);
        match release > Release::FirstThree {
            true if nics.iter().all(|nic| *nic.attr("id") != id) => {
                table.with_block(&value, &["network"], &[("id", id)])
            }
            false if nics.len() == number => table.with_block(&value, &["network"], &[]),
            _ => value,
        }
    })
}

/// `value` with an empty block for each of the VM's other devices.
pub(super) fn outline(table: &Table, release: Release, config: &Config, value: &Value) -> Value {
    let mut value = outline_nics(table, release, config, value);
    let is_late = release > Release::FirstThree;
    let pci = if is_late { "pci" } else { "hostpci" };
    for (family, name) in [("serial", "serial"), ("hostpci", pci), ("usb", "usb"), ("rng", "rng")] {
        for number in config.slots(family) {
            let has_id = family == "serial" || is_late && family != "rng";
            let host = config.property(&format!("usb{number}"), "host").filter(|_| family == "usb");
            let mapping =
                config.property(&format!("usb{number}"), "mapping").filter(|_| family == "usb");
            let known = [
                has_id.then(|| ("id", number.into())),
                host.filter(|it| it != "spice").map(|it| ("host", it.into())),
                mapping.filter(|_| is_late).map(|it| ("mapping_id", it.into())),
            ];
            value =
                table.with_block(&value, &[name], &known.into_iter().flatten().collect::<Vec<_>>());
        }
    }
    value
}
