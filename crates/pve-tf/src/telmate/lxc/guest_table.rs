//! The attributes of `proxmox_lxc_guest`.

use stead_hcl::{Number, Type, Value};
use stead_provider::schema::{Field, boolean, set, string};
use stead_pve::{GuestKind, Want};

use crate::binding::{At, Attr, Device, Kind, Place, Table, block, blocks, own, value};
use crate::container::{flag, flag_unless, size_attr, size_field};
use crate::fields::{count, integer, optional_choice, slot, strings, vmid};
use crate::mapping::{inner, option};
use crate::telmate::guests::{guest_id, startup_shutdown};
use crate::telmate::timeouts;
use crate::values::Attributes;

pub(super) fn table() -> Table {
    Table::legacy([making(), settings(), mounts(), networks()].concat()).of(GuestKind::Container)
}

fn making() -> Vec<Attr> {
    let source = [
        own("id", vmid().replaces()),
        own("name", string().replaces()),
        own("linked", boolean().default(false).replaces()),
        own("storage", string()),
    ];
    let only_true = || {
        boolean().check(|it| {
            if it.as_bool() == Some(false) {
                Err("can only be true, or left out".into())
            } else {
                Ok(())
            }
        })
    };
    vec![
        own("id", string().computed()),
        own("guest_id", guest_id()),
        own("target_node", string()),
        own("target_nodes", set(Type::String)),
        own("pool", string()),
        block("clone", Place::Enclosing, source),
        block(
            "template",
            Place::Enclosing,
            ["file", "storage"].map(|name| own(name, string().required())),
        ),
        own("password", string().sensitive()),
        own("ssh_public_keys", string()),
        own("privileged", only_true()),
        own("unprivileged", only_true()),
        own("power_state", optional_choice(&["running", "stopped"]).default("running")),
        own("automatic_reboot", boolean().default(true)),
        own("automatic_reboot_severity", string().one_of(&["error", "warning"]).default("error")),
        own("reboot_required", boolean().read_only()),
        own("cpu_architecture", string().read_only()),
        own("os", string().read_only()),
        own("timeouts", timeouts()),
    ]
}

fn settings() -> Vec<Attr> {
    let cpu = [
        value("cores", count().default(0), option("cores").absent_as(0)),
        value("limit", count().default(0), option("cpulimit")),
        value("units", count().default(100), option("cpuunits").absent_as(100)),
    ];
    let dns = [
        value("nameserver", strings(), option("nameserver").joined_by(" ")),
        value("searchdomain", string(), option("searchdomain")),
    ];
    let features = |name, own: &[(&str, &'static str)]| {
        let shared = [("create_device_nodes", "mknod"), ("fuse", "fuse"), ("nesting", "nesting")];
        block(
            name,
            Place::Enclosing,
            shared.iter().chain(own).map(|(name, property)| flag(name, property, false)),
        )
    };
    let features = [
        features("privileged", &[("nfs", "mount:nfs"), ("smb", "mount:cifs")]),
        features("unprivileged", &[("keyctl", "keyctl")]),
    ];
    vec![
        value("name", string(), option("hostname").if_set()),
        value("description", string().default("Managed by Terraform."), option("description")),
        value("tags", set(Type::String), option("tags").joined_by(";")),
        value("memory", integer(16..=i64::MAX).default(512), option("memory")),
        value("swap", count().default(512), option("swap")),
        value("start_at_node_boot", boolean(), option("onboot")),
        block("cpu", Place::Enclosing, cpu),
        block("dns", Place::Enclosing, dns),
        block("features", Place::Option("features".into()), features),
        startup_shutdown(),
    ]
}

fn acl() -> Attr {
    let encode = |acl: &Value| match acl.as_str() {
        Some("true") => Want::Set("1".into()),
        Some("false") => Want::Set("0".into()),
        _ => Want::Unset,
    };
    let decode = |text: &str| Some((text == "1").to_string().into());
    value(
        "acl",
        optional_choice(&["default", "true", "false"]),
        inner("acl").coded(encode, decode).absent_as("default"),
    )
}

fn quota() -> Attr {
    value("quota", boolean(), inner("quota"))
}

fn mounts() -> Vec<Attr> {
    let root_options = [
        ("discard", "mountoptions:discard"),
        ("lazy_time", "mountoptions:lazytime"),
        ("no_atime", "mountoptions:noatime"),
        ("no_suid", "mountoptions:nosuid"),
    ];
    let others = [("no_device", "mountoptions:nodev"), ("no_exec", "mountoptions:noexec")];
    let mut any: Vec<Attr> = root_options
        .iter()
        .chain(&others)
        .map(|(name, member)| flag(&format!("option_{name}"), member, false))
        .collect();
    any.extend([
        value("guest_path", string().required(), inner("mp")),
        value("read_only", boolean(), inner("ro")),
        flag_unless("replicate", "replicate", true),
    ]);
    let data = |need: fn(Field) -> Field| {
        let volume = [
            value("storage", need(string()), inner("storage")),
            size_attr("size", need(size_field())),
        ];
        volume.into_iter().chain([acl(), quota(), flag("backup", "backup", true)])
    };
    let host_path = |field| value("host_path", field, inner("file"));
    let listed =
        (data(|field| field).map(|attr| attr.when(|mount| !is_bind(mount))).chain(any.clone()))
            .chain([
                host_path(string()).when(is_bind),
                own("slot", slot(&["mp"]).required()),
                own("type", string().one_of(&["data", "bind"]).default("data")),
            ]);
    let kinds = [
        block(
            "data",
            Place::Device(|at| Some(Kind::Disk.at(at.enclosing))),
            data(Field::required).chain(any.clone()),
        ),
        block(
            "bind",
            Place::Device(|at| Some(Kind::Other.at(at.enclosing))),
            any.into_iter().chain([host_path(string().required())]),
        ),
    ];
    let by_slot = (0..256)
        .map(|number| format!("mp{number}"))
        .map(|slot| block(&slot, Place::Option(slot.clone()), kinds.clone()));
    let root = [
        value("storage", string().required(), inner("storage")),
        size_attr("size", size_field().required()),
        acl(),
        quota(),
        value("replicate", boolean().default(false), inner("replicate").absent_as(true)),
        block(
            "options",
            Place::Enclosing,
            root_options.map(|(name, member)| flag(name, member, false)),
        ),
    ];
    vec![
        block("root_mount", Place::Option("rootfs".into()), root).refined(|field| field.min(1)),
        blocks("mount", Place::Device(listed_mount), listed).refined(|field| field.max(256)),
        block("mounts", Place::Enclosing, by_slot),
    ]
}

fn is_bind(mount: &Value) -> bool {
    mount.text("type") == Some("bind")
}

fn listed_mount(at: At<'_>) -> Option<Device> {
    Some(if is_bind(at.item) { Kind::Other } else { Kind::Disk }.at(at.item.text("slot")?))
}

/// The attributes for one family of addresses. `dhcp` and `auto` are values of PVE's `ip` too.
fn addressing(prefix: &str, v6: bool) -> Vec<Attr> {
    let (ip, gateway) = if v6 { ("ip6", "gw6") } else { ("ip", "gw") };
    let is_static = |part: &Value| !["dhcp", "slaac"].iter().any(|name| part.is_on(name));
    let applies: fn(&Value) -> bool = match (prefix.is_empty(), v6) {
        (true, _) => is_static,
        (false, false) => |nic| !nic.is_on("ipv4_dhcp"),
        (false, true) => |nic| !nic.is_on("ipv6_dhcp") && !nic.is_on("slaac"),
    };
    let fixed = inner(ip).coded(
        |address| {
            address
                .as_str()
                .filter(|it| !it.is_empty())
                .map_or(Want::Unset, |it| Want::Set(it.into()))
        },
        |text| text.contains('/').then(|| text.into()),
    );
    let dhcp = inner(ip).coded(|is_on| mode(is_on, "dhcp"), |text| Some((text == "dhcp").into()));
    let slaac = inner(ip).coded(|is_on| mode(is_on, "auto"), |text| Some((text == "auto").into()));
    let mut all = vec![
        value(&format!("{prefix}address"), string(), fixed).when(applies),
        value(&format!("{prefix}gateway"), string(), inner(gateway)),
        value(&format!("{prefix}dhcp"), boolean(), dhcp),
    ];
    all.extend(v6.then(|| value("slaac", boolean(), slaac)));
    all
}

fn mode(is_on: &Value, word: &str) -> Want {
    if is_on.as_bool() == Some(true) { Want::Set(word.into()) } else { Want::Keep }
}

fn networks() -> Vec<Attr> {
    let down = inner("link_down").coded(
        |connected| Want::Set(u8::from(connected.as_bool() == Some(false)).to_string()),
        |text| Some((text != "1").into()),
    );
    // The file has kB/s, and PVE MB/s.
    let rate = inner("rate").absent_as(0).coded(
        |rate| {
            rate.as_i64().map_or(Want::Unset, |kilo| {
                Want::Set(format!("{}.{:03}", kilo / 1000, kilo % 1000))
            })
        },
        |text| {
            Number::parse(&format!("{:.0}", text.parse::<f64>().ok()? * 1000.0)).map(Value::from)
        },
    );
    let nic = vec![
        value("bridge", string().required(), inner("bridge")),
        value("connected", boolean().default(true), down),
        flag("firewall", "firewall", true),
        // No release has it yet, so its default there must not reach containers that exist.
        value("host_managed", boolean(), inner("host-managed").absent_as(false).if_set()),
        value("mac", string().computed(), inner("hwaddr")),
        value("mtu", count(), inner("mtu").absent_as(0)),
        value("name", string().required(), inner("name")),
        value("rate_limit", count(), rate),
        value("vlan_native", integer(0..=4094), inner("tag").absent_as(0)),
    ];
    let listed = [
        nic.clone(),
        addressing("ipv4_", false),
        addressing("ipv6_", true),
        vec![own("id", slot(&["net"]).required())],
    ];
    let families = vec![
        block("ipv4", Place::Enclosing, addressing("", false)),
        block("ipv6", Place::Enclosing, addressing("", true)),
    ];
    let nested = [nic, families].concat();
    let by_slot = (0..16)
        .map(|number| format!("net{number}"))
        .map(|slot| block(&slot, Place::Slot(slot.clone()), nested.clone()));
    vec![
        blocks(
            "network",
            Place::Device(|at| Some(Kind::Other.at(at.item.text("id")?))),
            listed.concat(),
        )
        .refined(|field| field.max(16).keyed_by("id")),
        block("networks", Place::Enclosing, by_slot),
    ]
}
