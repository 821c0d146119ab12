//! The attributes of `proxmox_lxc`.

use stead_hcl::Value;
use stead_provider::schema::{Field, Nesting, Syntax, boolean, number, string};
use stead_pve::GuestKind;

use crate::binding::{At, Attr, Device, Kind, Place, Table, block, blocks, nest, own, value};
use crate::container::{flag, flag_unless, size_attr, size_field};
use crate::fields::{count, integer, optional_choice, strings};
use crate::mapping::{inner, option};
use crate::telmate::guests::guest_id;
use crate::telmate::{Release, timeouts};
use crate::values::Attributes;

pub(super) fn table(release: Release) -> Table {
    Table::legacy([making(release), settings(), devices(release)].concat()).of(GuestKind::Container)
}

fn making(release: Release) -> Vec<Attr> {
    let mut all = vec![
        own("id", string().computed()),
        own("vmid", guest_id()),
        own("target_node", if release.is_two() { string().required() } else { string() }),
        own("pool", string()),
        own("hastate", optional_choice(&["started", "stopped", "enabled", "disabled", "ignored"])),
        own("hagroup", string()),
        own("ostemplate", string().replaces()),
        own("password", string().sensitive()),
        own("ssh_public_keys", string()),
        own("clone", string().replaces()),
        own("clone_storage", string().replaces()),
        own("bwlimit", count()),
        own("start", boolean().default(false)),
        own("unprivileged", boolean().default(false)),
        own("unused", strings().read_only()),
        own("timeouts", timeouts()),
    ];
    all.extend(
        ["force", "full", "ignore_unpack_errors", "restore", "template", "unique"]
            .map(|name| own(name, boolean())),
    );
    all.extend((!release.is_two()).then(|| own("current_node", string().read_only())));
    all
}

fn settings() -> Vec<Attr> {
    let same = |name: &'static str, field| value(name, field, option(name));
    let features = ["fuse", "keyctl", "mknod", "nesting"].map(|name| flag(name, name, false));
    let features =
        features.into_iter().chain([value("mount", string().default(""), inner("mount"))]);
    let mut all = vec![
        same("arch", string().default("amd64")),
        same("cmode", string().default("tty")),
        same("console", boolean().default(true)),
        value("cores", count(), option("cores").absent_as(0)),
        same("cpulimit", count().default(0)),
        same("cpuunits", count().default(1024)),
        value("hostname", string(), option("hostname").if_set()),
        // Tasks set and clear it too.
        value("lock", string(), option("lock").if_set()),
        same("memory", integer(16..=i64::MAX).default(512)),
        same("onboot", boolean().default(false)),
        same("ostype", string().computed()),
        same("protection", boolean().default(false)),
        same("swap", count().default(0)),
        same("tty", integer(0..=6).default(2)),
        nest("features", (Syntax::Block, Nesting::Set), Place::Option("features".into()), features)
            .refined(|it| it.max(1)),
    ];
    all.extend(
        ["description", "hookscript", "nameserver", "searchdomain", "startup", "tags"]
            .map(|name| same(name, string())),
    );
    all
}

/// The folder of a bind mount, which files give as `volume`, as `storage`, or as both.
pub(super) fn host_path(mount: &Value) -> Option<&str> {
    ["volume", "storage"]
        .into_iter()
        .filter_map(|name| mount.text(name))
        .find(|text| text.starts_with('/'))
}

pub(super) fn mount_slot(at: At<'_>) -> Option<Device> {
    let kind = if host_path(at.item).is_some() { Kind::Other } else { Kind::Disk };
    Some(kind.at(format!("mp{}", at.item.attr("slot").as_i64()?)))
}

/// What a `mountpoint` block and `proxmox_lxc_disk` share. `need` marks what the latter requires.
pub(super) fn mount(need: fn(Field) -> Field) -> Vec<Attr> {
    let is_volume = |mount: &Value| host_path(mount).is_none();
    vec![
        own("slot", integer(0..=255).required()),
        value("mp", string().required(), inner("mp")),
        value("storage", need(string()), inner("storage").if_set()).when(is_volume),
        size_attr("size", need(size_field())).when(is_volume),
        value("volume", string().computed(), inner("file")),
        flag_unless("acl", "acl", false),
        flag("backup", "backup", false),
        flag("quota", "quota", false),
        flag_unless("replicate", "replicate", false),
        flag("shared", "shared", false),
    ]
}

fn devices(release: Release) -> Vec<Attr> {
    let unless_off = |name: &'static str| value(name, boolean(), inner(name).absent_as(false));
    let root = [
        value("storage", string().required(), inner("storage")),
        size_attr("size", size_field().required()),
        value("volume", string().read_only(), inner("file")),
    ];
    let root =
        root.into_iter().chain(["acl", "quota", "replicate", "ro", "shared"].map(unless_off));
    let need = if release.is_two() { Field::required } else { |field| field };
    let own_parts =
        vec![own("key", string().required()), value("file", string().computed(), inner("path"))];

    let same = |name: &'static str, field| value(name, field, inner(name));
    let unless_zero = |name: &'static str, field| value(name, field, inner(name).absent_as(0));
    let mut nic = vec![
        same("name", string().required()),
        same("firewall", boolean()),
        unless_zero("mtu", count()),
        unless_zero("rate", count()),
        unless_zero("tag", integer(0..=4094).computed()),
    ];
    nic.extend(["bridge", "gw", "gw6", "ip", "ip6"].map(|name| same(name, string())));
    nic.extend(["hwaddr", "trunks", "type"].map(|name| same(name, string().computed())));
    nic.extend((!release.is_two()).then(|| own("id", number().read_only())));
    vec![
        block("rootfs", Place::Device(|_| Some(Kind::Disk.at("rootfs"))), root),
        blocks("mountpoint", Place::Device(mount_slot), [mount(need), own_parts].concat())
            .refined(|it| it.keyed_by("slot")),
        blocks(
            "network",
            Place::Device(|at| Some(Kind::Other.at(format!("net{}", at.index())))),
            nic,
        ),
    ]
}
