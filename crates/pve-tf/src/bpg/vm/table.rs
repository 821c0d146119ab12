//! Every attribute of the resource, once.

use stead_hcl::Type;
use stead_provider::schema::{Field, Syntax, boolean, list, number, string};
use stead_pve::CLOUD_INIT;

use super::devices;
use crate::fields::{
    count, duration, file_id, integer, is_file_id, optional_choice, slot, strings, text_that, vmid,
};
use crate::mapping::{Device, Entry, Place, group, inner, option, own, property, refused, value};

pub(super) fn entries() -> Vec<Entry> {
    [
        identity(),
        behaviour(),
        machine(),
        compute(),
        drives(),
        network(),
        devices::passthrough(),
        devices::emulated(),
    ]
    .into_iter()
    .flatten()
    .chain([initialization()])
    .collect()
}

pub(super) fn flag(default: bool) -> Field {
    boolean().default(default)
}

fn datastore() -> Field {
    string().default("local-lvm")
}

fn file_format() -> Field {
    optional_choice(&["raw", "qcow2", "vmdk"]).computed()
}

fn identity() -> Vec<Entry> {
    let clone = [
        own("vm_id", vmid().required().replaces()),
        own("full", flag(true).replaces()),
        own("datastore_id", string().replaces()),
        // The source is found wherever it is, and locks are waited for.
        own("node_name", string()),
        own("retries", count().default(1)),
    ];
    vec![
        refused("id", string().computed()),
        own("vm_id", vmid().computed().replaces()),
        own("node_name", string().required()),
        own("pool_id", string()),
        own("template", flag(false)),
        own("started", flag(true)),
        group(Place::Enclosing, clone).once("clone"),
        value("name", string(), option("name")),
        value("description", string(), option("description")),
        value("tags", strings(), option("tags").joined_by(";")),
    ]
}

fn behaviour() -> Vec<Entry> {
    let timeout = |name, seconds: i64| own(name, count().default(seconds));
    vec![
        own("migrate", flag(false)),
        own("reboot", flag(false)),
        own("reboot_after_update", flag(true)),
        own("stop_on_destroy", flag(false)),
        own("purge_on_destroy", flag(true)),
        own("delete_unreferenced_disks_on_destroy", flag(true)),
        timeout("timeout_clone", 1800),
        timeout("timeout_create", 1800),
        timeout("timeout_migrate", 1800),
        timeout("timeout_reboot", 1800),
        timeout("timeout_shutdown_vm", 1800),
        timeout("timeout_start_vm", 1800),
        timeout("timeout_stop_vm", 300),
        own(
            "timeout_move_disk",
            count().default(1800).deprecated("use `timeout_clone` or `timeout_create`"),
        ),
    ]
}

fn machine() -> Vec<Entry> {
    const CONTROLLERS: &[&str] =
        &["lsi", "lsi53c810", "megasas", "pvscsi", "virtio-scsi-pci", "virtio-scsi-single"];
    const SYSTEMS: &[&str] = &[
        "l24", "l26", "other", "solaris", "w2k", "w2k3", "w2k8", "win7", "win8", "win10", "win11",
        "wvista", "wxp",
    ];
    const DISPLAYS: &[&str] = &[
        "cirrus",
        "none",
        "qxl",
        "qxl2",
        "qxl3",
        "qxl4",
        "serial0",
        "serial1",
        "serial2",
        "serial3",
        "std",
        "virtio",
        "virtio-gl",
        "vmware",
    ];
    let wait_for_ip = ["disabled", "ipv4", "ipv6"].map(|name| own(name, flag(false)));
    let agent = [
        value("enabled", flag(false), inner("enabled")),
        value("trim", flag(false), inner("fstrim_cloned_disks")),
        value("type", string().one_of(&["isa", "virtio"]).default("virtio"), inner("type")),
        own("timeout", duration().default("15m")),
        group(Place::Enclosing, wait_for_ip).once("wait_for_ip"),
    ];
    let startup =
        [("order", "order"), ("up_delay", "up"), ("down_delay", "down")].map(|(name, part)| {
            value(name, integer(-1..=i64::MAX).default(-1), inner(part).absent_as(-1))
        });
    let vga = [
        value("type", string().one_of(DISPLAYS).default("std"), inner("type")),
        value("memory", integer(4..=512).default(16), inner("memory")),
        value("clipboard", optional_choice(&["vnc"]), inner("clipboard")),
    ];
    let system = [value("type", string().one_of(SYSTEMS).default("other"), inner(""))];
    let serial = [value("device", string().default("socket"), inner(""))];
    vec![
        value("acpi", flag(true), option("acpi")),
        value("bios", string().one_of(&["ovmf", "seabios"]).default("seabios"), option("bios")),
        value("boot_order", strings().computed(), property("boot", "order").joined_by(";")),
        value("hook_script_file_id", file_id(), option("hookscript")),
        value("hotplug", string().computed(), option("hotplug")),
        value("keyboard_layout", string().default("en-us"), option("keyboard")),
        value("kvm_arguments", string(), option("args")),
        value("machine", string(), option("machine")),
        value("on_boot", flag(true), option("onboot").always()),
        value("protection", flag(false), option("protection")),
        value(
            "scsi_hardware",
            string().one_of(CONTROLLERS).default("virtio-scsi-pci"),
            option("scsihw"),
        ),
        value("tablet_device", flag(true), option("tablet")),
        group(Place::Settings("agent"), agent).implied().once("agent"),
        group(Place::Settings("ostype"), system).implied().once("operating_system"),
        group(Place::Settings("startup"), startup).once("startup"),
        group(Place::Settings("vga"), vga)
            .named("vga", Syntax::Block, |field| field.max(1).computed()),
        group(Place::Devices("serial"), serial).exclusive().named(
            "serial_device",
            Syntax::Block,
            |field| field.max(4),
        ),
    ]
}

fn compute() -> Vec<Entry> {
    const MOST_MIB: i64 = 268_435_456;
    let cpu = [
        value("type", string().default("qemu64"), inner("cputype")),
        value("flags", strings(), inner("flags").joined_by(";")),
        value("cores", integer(1..=2304).default(1), option("cores")),
        value("sockets", integer(1..=16).default(1), option("sockets")),
        value("numa", flag(false), option("numa")),
        value("hotplugged", integer(0..=2304).default(0), option("vcpus").absent_as(0)),
        value("limit", number().default(0), option("cpulimit").absent_as(0)),
        value("units", integer(1..=262_144).computed(), option("cpuunits").absent_as(0)),
        value("affinity", string(), option("affinity")),
        value("architecture", optional_choice(&["aarch64", "x86_64"]), option("arch")),
    ];
    let memory = [
        value("dedicated", integer(64..=MOST_MIB).default(512), inner("current")),
        value("floating", integer(0..=MOST_MIB).default(0), option("balloon")),
        value("hugepages", optional_choice(&["1024", "2", "any"]), option("hugepages")),
        value("keep_hugepages", flag(false), option("keephugepages").absent_as(false)),
        value("shared", integer(0..=MOST_MIB).default(0), property("ivshmem", "size").absent_as(0)),
    ];
    vec![
        group(Place::Settings("cpu"), cpu).implied().once("cpu"),
        group(Place::Settings("memory"), memory).implied().once("memory"),
    ]
}

fn drives() -> Vec<Entry> {
    const CACHES: &[&str] = &["directsync", "none", "unsafe", "writeback", "writethrough"];
    let speed = [
        ("iops_read", "iops_rd"),
        ("iops_read_burstable", "iops_rd_max"),
        ("iops_write", "iops_wr"),
        ("iops_write_burstable", "iops_wr_max"),
        ("read", "mbps_rd"),
        ("read_burstable", "mbps_rd_max"),
        ("write", "mbps_wr"),
        ("write_burstable", "mbps_wr_max"),
    ]
    .map(|(name, limit)| value(name, count().default(0), inner(limit).absent_as(0)));
    let disk = [
        own("interface", slot(&["ide", "sata", "scsi", "virtio"]).required()),
        value("datastore_id", datastore(), inner("storage")),
        value("path_in_datastore", string().computed(), inner("path")),
        value("file_format", file_format(), inner("format")),
        value("size", integer(1..=1 << 30).computed(), inner("size").in_gib()),
        value("file_id", file_id().replaces(), inner("import-from").write_only()),
        value("import_from", file_id(), inner("import-from").write_only()),
        value(
            "aio",
            string().one_of(&["io_uring", "native", "threads"]).default("io_uring"),
            inner("aio"),
        ),
        value("backup", flag(true), inner("backup")),
        value("cache", string().one_of(CACHES).default("none"), inner("cache")),
        value("discard", string().one_of(&["ignore", "on"]).default("ignore"), inner("discard")),
        value("iothread", flag(false), inner("iothread")),
        value("queues", count().default(0), inner("queues").absent_as(0)),
        value("replicate", flag(true), inner("replicate")),
        value(
            "serial",
            text_that(|text| text.len() <= 20, "must be at most 20 bytes long".into()),
            inner("serial"),
        ),
        value("ssd", flag(false), inner("ssd")),
        group(Place::Enclosing, speed).once("speed"),
    ];
    let is_medium = |text: &str| matches!(text, "none" | "cdrom") || is_file_id(text);
    let medium = text_that(is_medium, "must be `none`, `cdrom` or `STORAGE:iso/NAME`".into());
    let cdrom = [
        own("interface", slot(&["ide", "sata", "scsi"]).default("ide3")),
        value("file_id", medium, inner("file").or("cdrom")),
        own(
            "enabled",
            flag(false).deprecated("remove it; `file_id = \"none\"` leaves the drive empty"),
        ),
    ];
    let efi = [
        value("datastore_id", datastore(), inner("storage")),
        value("file_format", file_format(), inner("format")),
        value("type", string().one_of(&["2m", "4m"]).default("2m").replaces(), inner("efitype")),
        value("pre_enrolled_keys", flag(false), inner("pre-enrolled-keys")),
    ];
    let tpm = [
        value("datastore_id", datastore(), inner("storage")),
        value(
            "version",
            string().one_of(&["v1.2", "v2.0"]).default("v2.0").replaces(),
            inner("version"),
        ),
    ];
    vec![
        group(Place::Slots("interface", Device::Disk), disk).named(
            "disk",
            Syntax::Block,
            |field| field.max(31),
        ),
        group(Place::Slots("interface", Device::Cd), cdrom).once("cdrom"),
        group(Place::Volume("efidisk0"), efi).once("efi_disk"),
        group(Place::Volume("tpmstate0"), tpm).once("tpm_state"),
    ]
}

fn network() -> Vec<Entry> {
    const MODELS: &[&str] = &["e1000", "e1000e", "rtl8139", "virtio", "vmxnet3"];
    let nic = [
        own("enabled", flag(true).deprecated("remove the block instead")),
        value("model", string().one_of(MODELS).default("virtio"), inner("model")),
        value("mac_address", string().computed(), inner("macaddr")),
        value("bridge", string().default("vmbr0"), inner("bridge")),
        value("disconnected", boolean(), inner("link_down")),
        value("firewall", flag(false), inner("firewall")),
        value("mtu", integer(0..=65520).default(0), inner("mtu").absent_as(0)),
        value("queues", integer(0..=64).default(0), inner("queues").absent_as(0)),
        value("rate_limit", number().default(0), inner("rate").absent_as(0)),
        value("trunks", string(), inner("trunks")),
        value("vlan_id", integer(0..=4094).default(0), inner("tag").absent_as(0)),
    ];
    let by_interface = || list(Type::list(Type::String)).read_only();
    vec![
        (group(Place::Devices("net"), nic).exclusive().switched_by("enabled")).named(
            "network_device",
            Syntax::Either,
            |field| field.max(32).computed(),
        ),
        own("ipv4_addresses", by_interface()),
        own("ipv6_addresses", by_interface()),
        own("network_interface_names", strings().read_only()),
        refused("mac_addresses", strings().computed()),
    ]
}

fn initialization() -> Entry {
    let family = |name, address, gateway| {
        let entries = [
            value("address", string(), inner(address)),
            value("gateway", string(), inner(gateway)),
        ];
        group(Place::Enclosing, entries).once(name)
    };
    let ip_config = [family("ipv4", "ip", "gw"), family("ipv6", "ip6", "gw6")];
    let dns = [
        value("domain", string(), option("searchdomain")),
        value("servers", strings(), option("nameserver").joined_by(" ")),
    ];
    let user_account = [
        value("username", string(), option("ciuser")),
        value("password", string().sensitive(), option("cipassword")),
        value("keys", strings(), option("sshkeys").joined_by("\n")),
    ];
    let snippet =
        |name, part| value(name, file_id().computed().replaces(), property("cicustom", part));
    let entries = [
        value("datastore_id", datastore(), inner("storage")),
        value("interface", slot(&["ide", "sata", "scsi"]), inner("slot").if_set()),
        value("file_format", file_format().observed(), inner("format")),
        value(
            "type",
            optional_choice(&["configdrive2", "nocloud"]).computed().replaces(),
            option("citype"),
        ),
        value("upgrade", boolean().computed(), option("ciupgrade")),
        snippet("meta_data_file_id", "meta"),
        snippet("network_data_file_id", "network"),
        snippet("user_data_file_id", "user"),
        snippet("vendor_data_file_id", "vendor"),
        group(Place::Enclosing, dns).once("dns"),
        group(Place::Enclosing, user_account).once("user_account"),
        group(Place::Numbered("ipconfig"), ip_config)
            .named("ip_config", Syntax::Block, |field| field.max(32)),
    ];
    group(Place::Settings(CLOUD_INIT), entries).once("initialization")
}
