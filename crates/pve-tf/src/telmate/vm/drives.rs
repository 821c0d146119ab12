//! Disks, CD drives and the cloud-init drive, in the three forms that Telmate has had.

use stead_hcl::Value;
use stead_provider::schema::{Field, boolean, number, string};
use stead_pve::{Config, Want};
use stead_pve_api::Size;

use super::table::flag;
use crate::binding::{At, Attr, Device, Kind, Place, Table, block, blocks, ignore, own, value};
use crate::fields::{count, file_id, optional_choice, slot, text_that};
use crate::mapping::{Link, inner};
use crate::telmate::Release;
use crate::values::{Attributes, is_blank};

const BUSES: [(&str, usize); 4] = [("ide", 4), ("sata", 6), ("scsi", 31), ("virtio", 16)];
const BUS_NAMES: &[&str] = &["ide", "sata", "scsi", "virtio"];
const CACHES: &[&str] = &["directsync", "none", "unsafe", "writeback", "writethrough"];
const FORMATS: &[&str] = &["cloop", "cow", "qcow", "qcow2", "qed", "raw", "vmdk"];
const IO_MODES: &[&str] = &["io_uring", "native", "threads"];

pub(super) fn all(release: Release) -> Vec<Attr> {
    if release.is_two() {
        vec![by_position(release)]
    } else {
        vec![by_slot(), tree(), efi(), tpm()]
    }
}

fn in_bytes(text: &str) -> Option<Size> {
    Size::parse_gib(&text.to_uppercase())
}

fn size(refine: fn(Field) -> Field) -> Attr {
    let field = text_that(|it| in_bytes(it).is_some(), "must be a size such as `32G`".into());
    let encode = |size: &Value| {
        size.as_str().and_then(in_bytes).map_or(Want::Keep, |size| Want::Set(size.to_string()))
    };
    value("size", refine(field), inner("size").coded(encode, |text| Some(text.into())))
}

fn derived(decode: fn(&str) -> Option<Value>) -> Link {
    inner("path").coded(|_| Want::Keep, decode)
}

/// The 3 of `vm-100-disk-3.qcow2`.
fn disk_number(name: &str) -> Option<i64> {
    name.rsplit_once("-disk-")?.1.split(['.', '/']).next()?.parse().ok()
}

/// The part of a linked clone's volume that names the template's.
pub(super) fn base_of(path: &str) -> Option<&str> {
    path.split('/').rev().skip(1).find(|part| part.starts_with("base-"))
}

fn cd_file() -> [Attr; 2] {
    let drive =
        inner("file").coded(|_| Want::Set("cdrom".into()), |it| Some((it == "cdrom").into()));
    [
        value("iso", file_id(), inner("file").or("none")).when(|cd| !cd.is_on("passthrough")),
        value("passthrough", boolean(), drive).when(|cd| cd.is_on("passthrough")),
    ]
}

/// What disks have in common, whether they lie on a storage or are passed through.
fn tuning() -> Vec<Attr> {
    let discard = inner("discard").coded(
        |on| if on.as_bool() == Some(true) { Want::Set("on".into()) } else { Want::Unset },
        |text| Some((text == "on").into()),
    );
    let limits = [
        ("iops_r_burst", "iops_rd_max"),
        ("iops_r_burst_length", "iops_rd_max_length"),
        ("iops_r_concurrent", "iops_rd"),
        ("iops_wr_burst", "iops_wr_max"),
        ("iops_wr_burst_length", "iops_wr_max_length"),
        ("iops_wr_concurrent", "iops_wr"),
        ("mbps_r_burst", "mbps_rd_max"),
        ("mbps_r_concurrent", "mbps_rd"),
        ("mbps_wr_burst", "mbps_wr_max"),
        ("mbps_wr_concurrent", "mbps_wr"),
    ];
    let limits = limits.map(|(name, it)| value(name, number().default(0), inner(it).absent_as(0)));
    let others = [
        value("asyncio", optional_choice(IO_MODES), inner("aio")),
        value("backup", flag(true), inner("backup")),
        value("cache", optional_choice(CACHES), inner("cache")),
        value("discard", boolean(), discard),
        value("replicate", boolean(), inner("replicate")),
        value("serial", string(), inner("serial")),
        value("wwn", string(), inner("wwn")),
    ];
    limits.into_iter().chain(others).collect()
}

/// The switches that only some buses have.
fn switches(bus: &str) -> impl Iterator<Item = Attr> {
    let is_fast = matches!(bus, "scsi" | "virtio");
    [
        ("emulatessd", "ssd", bus != "virtio"),
        ("iothread", "iothread", is_fast),
        ("readonly", "ro", is_fast),
    ]
    .into_iter()
    .filter(|(.., has_it)| *has_it)
    .map(|(name, property, _)| value(name, boolean(), inner(property)))
}

fn numbers() -> [Attr; 2] {
    let linked = |path: &str| Some(base_of(path).and_then(disk_number).unwrap_or(-1).into());
    [
        value("id", number().read_only(), derived(|path| disk_number(path).map(Value::from))),
        value("linked_disk_id", number().read_only(), derived(linked)),
    ]
}

/// `disks { scsi { scsi0 { disk { … } } } }`
fn tree() -> Attr {
    let bus = |(bus, slots): (&str, usize)| {
        let common = || tuning().into_iter().chain(switches(bus));
        let disk = common().chain(numbers()).chain([
            size(Field::required),
            value("storage", string().required(), inner("storage")),
            value("format", optional_choice(FORMATS).default("raw"), inner("format")),
        ]);
        let raw = common().chain([
            value("file", string().required(), inner("file")),
            value("size", string().read_only(), inner("size")),
        ]);
        let storage = [value("storage", string().required(), inner("storage"))];
        let mut kinds = vec![
            block("disk", Place::Device(|at| Some(Kind::Disk.at(at.enclosing))), disk),
            block("passthrough", Place::Device(|at| Some(Kind::Disk.at(at.enclosing))), raw),
            block("cdrom", Place::Device(|at| Some(Kind::Cd.at(at.enclosing))), cd_file()),
            ignore("ignore"),
        ];
        if bus != "virtio" {
            let place = Place::Device(|at| Some(Kind::CloudInit.at(at.enclosing)));
            kinds.push(block("cloudinit", place, storage));
        }
        let slots = (0..slots).map(|number| format!("{bus}{number}"));
        block(
            bus,
            Place::Enclosing,
            slots.map(|it| block(&it.clone(), Place::Option(it), kinds.clone())),
        )
    };
    block("disks", Place::Enclosing, BUSES.map(bus))
}

/// `disk { slot = "scsi0", type = "disk" }`
fn by_slot() -> Attr {
    fn kind(disk: &Value) -> Kind {
        match disk.text("type") {
            Some("cdrom") => Kind::Cd,
            Some("cloudinit") => Kind::CloudInit,
            Some("ignore") => Kind::Ignored,
            _ => Kind::Disk,
        }
    }
    fn is_disk(disk: &Value) -> bool {
        kind(disk) == Kind::Disk
    }
    fn is_stored(disk: &Value) -> bool {
        is_disk(disk) && !disk.is_on("passthrough")
    }
    fn is_on(disk: &Value, buses: [&str; 2]) -> bool {
        disk.text("slot").is_some_and(|slot| buses.iter().any(|bus| slot.starts_with(bus)))
    }
    let [iso, drive] = cd_file();
    let is_fast = |it: &Value| is_disk(it) && is_on(it, ["scsi", "virtio"]);
    let format = value("format", optional_choice(FORMATS), inner("format").if_set());
    let stored = numbers().into_iter().chain([size(Field::computed), format]);
    let tuned = tuning().into_iter().map(|attr| attr.when(is_disk));
    let all = tuned.chain(stored.map(|attr| attr.when(is_stored))).chain([
        own("slot", slot(BUS_NAMES).required()),
        own("type", string().one_of(&["cdrom", "cloudinit", "disk", "ignore"]).default("disk")),
        value("storage", string(), inner("storage").if_set())
            .when(|it| is_stored(it) || kind(it) == Kind::CloudInit),
        value("disk_file", string(), inner("file")).when(|it| is_disk(it) && !is_stored(it)),
        iso.when(|it| kind(it) == Kind::Cd && !it.is_on("passthrough")),
        drive.when(|it| kind(it) == Kind::Cd && it.is_on("passthrough")),
        value("emulatessd", boolean(), inner("ssd"))
            .when(|it| is_disk(it) && !is_on(it, ["virtio"; 2])),
        value("iothread", boolean(), inner("iothread")).when(is_fast),
        value("readonly", boolean(), inner("ro")).when(is_fast),
    ]);
    let place = |at: At<'_>| {
        at.item
            .text("slot")
            .filter(|_| !at.item.attr("type").is_unknown())
            .map(|it| kind(at.item).at(it))
    };
    blocks("disk", Place::Device(place), all).refined(|field| field.keyed_by("slot"))
}

/// `disk { type = "scsi" }`, whose number is its `slot` or else its position.
fn by_position(release: Release) -> Attr {
    const LIMITS: [&str; 14] = [
        "iops",
        "iops_max",
        "iops_max_length",
        "iops_rd",
        "iops_rd_max",
        "iops_rd_max_length",
        "iops_wr",
        "iops_wr_max",
        "iops_wr_max_length",
        "mbps",
        "mbps_rd",
        "mbps_rd_max",
        "mbps_wr",
        "mbps_wr_max",
    ];
    let backup = if release == Release::FirstTwo { count().default(0) } else { flag(true) };
    let limits = LIMITS.map(|name| value(name, count().default(0), inner(name).absent_as(0)));
    let switches = ["iothread", "replicate", "ssd"]
        .map(|it| value(it, count().default(0), inner(it).absent_as(0)));
    let all = limits.into_iter().chain(switches).chain([
        own("type", string().one_of(BUS_NAMES).required()),
        own("slot", count().computed()),
        own("storage_type", string().read_only()),
        size(Field::required),
        value("storage", string().required(), inner("storage")),
        value("format", optional_choice(FORMATS).computed(), inner("format")),
        value("aio", optional_choice(IO_MODES), inner("aio")),
        value("backup", backup, inner("backup")),
        value("cache", optional_choice(CACHES).default("none"), inner("cache")),
        value("discard", optional_choice(&["ignore", "on"]), inner("discard")),
        value("file", string().computed(), inner("path")),
        value("media", string().computed(), inner("media")),
        value("volume", string().computed(), inner("file")),
    ]);
    blocks("disk", Place::Device(numbered), all).refined(|field| field.keyed_by("slot"))
}

fn numbered(at: At<'_>) -> Option<Device> {
    let number =
        at.item.attr("slot").as_i64().map_or_else(|| at.index().to_string(), |it| it.to_string());
    let kind = if at.item.text("media") == Some("cdrom") { Kind::Cd } else { Kind::Disk };
    Some(kind.at(format!("{}{number}", at.item.text("type")?)))
}

fn efi() -> Attr {
    let attrs = [
        value("storage", string().required(), inner("storage")),
        value("efitype", optional_choice(&["2m", "4m"]).computed().replaces(), inner("efitype")),
        value("format", optional_choice(FORMATS).computed(), inner("format")),
        value("pre_enrolled_keys", boolean().computed().replaces(), inner("pre-enrolled-keys")),
    ];
    block("efidisk", Place::Device(|_| Some(Kind::Disk.at("efidisk0"))), attrs)
        .refined(Field::computed)
}

fn tpm() -> Attr {
    let attrs = [
        value("storage", string().required(), inner("storage")),
        value(
            "version",
            string().one_of(&["v1.2", "v2.0"]).default("v2.0").replaces(),
            inner("version"),
        ),
    ];
    block("tpm_state", Place::Device(|_| Some(Kind::Disk.at("tpmstate0"))), attrs)
}

/// `value` with an empty block for each drive of the VM.
pub(super) fn outline(table: &Table, release: Release, config: &Config, value: &Value) -> Value {
    let slots =
        BUS_NAMES.iter().flat_map(|bus| config.slots(bus).into_iter().map(move |it| (*bus, it)));
    let mut value = slots.fold(value.clone(), |value, (bus, number)| {
        let slot = format!("{bus}{number}");
        let kind = match Kind::of_drive(config, &slot) {
            Kind::Disk if release.is_two() => {
                let known = [("type", bus.into()), ("slot", number.into())];
                return table.with_block(&value, &["disk"], &known);
            }
            Kind::Disk if config.property(&slot, "storage").is_some_and(|it| it.is_empty()) => {
                "passthrough"
            }
            Kind::Disk => "disk",
            Kind::CloudInit => "cloudinit",
            _ => "cdrom",
        };
        table.with_block(&value, &["disks", bus, &slot, kind], &[])
    });
    for (name, slot) in [("efidisk", "efidisk0"), ("tpm_state", "tpmstate0")] {
        if config.raw(slot).is_some() && is_blank(value.attr(name)) {
            value = table.with_block(&value, &[name], &[]);
        }
    }
    value
}
