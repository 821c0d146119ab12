//! The attributes of `proxmox_vm` and `proxmox_cloned_vm`.

use stead_hcl::{Number, Type, Value};
use stead_provider::schema::{Field, Nesting, Syntax, boolean, number, set, string};
use stead_pve::Want;

use crate::binding::{Attr, Kind, Place, Table, nest, own, value};
use crate::fields::{count, duration, integer, strings, vmid};
use crate::mapping::{inner, option, property};
use crate::values::Attributes;

fn object(name: &str, slot: &str, attrs: impl IntoIterator<Item = Attr>) -> Attr {
    nest(name, (Syntax::Attribute, Nesting::Single), Place::Option(slot.to_owned()), attrs)
}

fn by_slot(name: &str, place: Place, attrs: impl IntoIterator<Item = Attr>) -> Attr {
    nest(name, (Syntax::Attribute, Nesting::Map), place, attrs)
}

fn flag(default: bool) -> Field {
    boolean().computed().default(default)
}

/// What both resources have.
fn common(medium: Field, tags: Field) -> Vec<Attr> {
    let cpu = [
        value("affinity", string(), option("affinity")),
        value("architecture", string().one_of(&["aarch64", "x86_64"]), option("arch")),
        value("cores", integer(1..=8192), option("cores")),
        value("flags", set(Type::String), inner("flags").joined_by(";")),
        value("limit", number(), option("cpulimit")),
        value("numa", boolean(), option("numa")),
        value("sockets", integer(1..=16), option("sockets")),
        value("type", string(), inner("cputype")),
        value("units", integer(1..=262_144), option("cpuunits")),
        value("vcpus", integer(1..=8192), option("vcpus")),
    ];
    let rng = [("max_bytes", count()), ("period", count()), ("source", string())];
    let vga = [("clipboard", string()), ("memory", integer(4..=512)), ("type", string())];
    let alike = |(name, field)| value(name, field, inner(name));
    let cdrom = Place::Device(|at| Some(Kind::Cd.at(at.key())));
    vec![
        own("id", vmid().computed().replaces()),
        own("node_name", string().required()),
        own("purge_on_destroy", flag(true)),
        own("stop_on_destroy", flag(false)),
        object(
            "timeouts",
            "",
            ["create", "delete", "read", "update"].map(|it| own(it, duration())),
        ),
        value("name", string(), option("name")),
        value("description", string(), option("description")),
        value("tags", tags, option("tags").joined_by(";").absent_as(Value::set(Type::String, []))),
        by_slot("cdrom", cdrom, [value("file_id", medium, inner("file"))]),
        object("cpu", "cpu", cpu),
        object("rng", "rng0", rng.map(alike)),
        object("vga", "vga", vga.map(alike)),
    ]
}

pub(super) fn plain() -> Table {
    let mut attrs = common(string().computed().default("cdrom"), set(Type::String).computed());
    attrs.extend([
        own("template", boolean()),
        own("delete_unreferenced_disks_on_destroy", flag(true)),
    ]);
    Table::strict(attrs)
}

/// Only what its file names is managed.
pub(super) fn cloned() -> Table {
    let clone = [
        own("source_vm_id", vmid().required().replaces()),
        own("full", flag(true).replaces()),
        own("pool_id", string().replaces()),
        own("snapshot_name", string().replaces()),
        own("target_datastore", string().replaces()),
        own("target_format", string().replaces()),
        own("bandwidth_limit", count()),
        // The source is found wherever it is, and locks are waited for.
        own("source_node_name", string()),
        own("retries", count().computed().default(3)),
    ];
    let memory = [
        value("size", integer(16..=i64::MAX), property("memory", "current")),
        value("balloon", count(), option("balloon")),
        value("hugepages", string().one_of(&["1024", "2", "any"]), option("hugepages")),
        value("keep_hugepages", boolean(), option("keephugepages")),
        value("shares", integer(0..=50_000), option("shares")),
    ];
    let mut attrs = common(string(), set(Type::String));
    attrs.extend([
        own("started", flag(true)),
        own("delete_unreferenced_disks_on_destroy", flag(false)),
        object("clone", "", clone).refined(Field::required),
        object("delete", "", ["disk", "network"].map(|name| own(name, strings()))),
        object("memory", "memory", memory),
        disks(),
        nics(),
    ]);
    Table::strict(attrs.into_iter().map(Attr::if_set).collect()).keeping_devices()
}

fn disks() -> Attr {
    let texts = ["aio", "cache", "discard", "file", "format", "media", "serial"];
    let texts = texts.map(|name| value(name, string(), inner(name)));
    let flags =
        ["backup", "iothread", "replicate", "ssd"].map(|it| value(it, boolean(), inner(it)));
    let attrs = texts.into_iter().chain(flags).chain([
        value("datastore_id", string(), inner("storage")),
        value("size_gb", integer(1..=1 << 30), inner("size").in_gib()),
        value("import_from", string(), inner("import-from").write_only()),
    ]);
    let place = Place::Device(|at| {
        Some(
            if at.item.text("media") == Some("cdrom") { Kind::Cd } else { Kind::Disk }.at(at.key()),
        )
    });
    by_slot("disk", place, attrs)
}

fn nics() -> Attr {
    let trunks = inner("trunks").coded(
        |all| {
            let ids = all.items().iter().filter_map(Value::as_i64).map(|id| id.to_string());
            Want::Set(ids.collect::<Vec<_>>().join(";"))
        },
        |text| {
            Some(Value::set(
                Type::Number,
                text.split(';').filter_map(Number::parse).map(Value::from),
            ))
        },
    );
    let attrs = [
        value("bridge", string(), inner("bridge")),
        value("firewall", boolean(), inner("firewall")),
        value("link_down", boolean(), inner("link_down")),
        value("mac_address", string(), inner("macaddr")),
        value("model", string(), inner("model")),
        value("mtu", integer(1..=65520), inner("mtu")),
        value("queues", integer(0..=64), inner("queues")),
        value("rate_limit", number(), inner("rate")),
        value("tag", integer(1..=4094), inner("tag")),
        value("trunks", set(Type::Number), trunks),
    ];
    by_slot("network", Place::Device(|at| Some(Kind::Other.at(at.key()))), attrs)
}
