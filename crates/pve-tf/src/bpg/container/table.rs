//! The attributes. Behind the schema, each device block also has its slot; see `slots`.

use stead_hcl::{Type, Value};
use stead_provider::schema::{self, Field, boolean, map, number, string};
use stead_pve::{GuestKind, ID_MAP, Want};

use crate::binding::{
    At, Attr, Device, Kind, Place, Table, block, blocks, own, startup_part, value,
};
use crate::container::{flag, flag_unless, size_attr, size_field};
use crate::fields::{count, file_id, integer, optional_choice, strings};
use crate::mapping::{inner, option};
use crate::values::{Attributes, is_blank};

const SYSTEMS: &[&str] = &[
    "alpine",
    "archlinux",
    "centos",
    "debian",
    "devuan",
    "fedora",
    "gentoo",
    "nixos",
    "opensuse",
    "ubuntu",
    "unmanaged",
];

/// `with_slots` adds the attributes that files and states do not have.
pub(super) fn table(with_slots: bool) -> Table {
    let hidden = |attrs: Vec<Attr>| if with_slots { attrs } else { Vec::new() };
    let slot = || hidden(vec![own("slot", string())]);
    let volume = vec![
        value("storage", string(), inner("storage")),
        value("file", string(), inner("file")),
        size_attr("capacity", string()),
    ];
    let devices = [
        blocks(
            "mount_point",
            Place::Device(device),
            [mount_point(), slot(), hidden(volume)].concat(),
        )
        .refined(|field| field.max(256)),
        blocks("network_interface", Place::Device(device), [network_interface(), slot()].concat())
            .refined(|field| field.max(10)),
        blocks("device_passthrough", Place::Device(device), [passthrough(), slot()].concat())
            .refined(|field| field.max(128)),
        initialization(slot()),
    ];
    Table::legacy([identity(), behaviour(), resources(), system(), devices.into()].concat())
        .of(GuestKind::Container)
}

fn device(at: At<'_>) -> Option<Device> {
    let kind = match at.item.attr("enabled").as_bool() {
        Some(false) => Kind::Ignored,
        _ if !is_blank(at.item.attr("storage")) => Kind::Disk,
        _ => Kind::Other,
    };
    Some(kind.at(at.item.text("slot")?))
}

fn text() -> Field {
    string().default("")
}

fn identity() -> Vec<Attr> {
    let vmid = number().check(|id| match id.as_i64() {
        Some(-1 | 100..=999_999_999) => Ok(()),
        _ => Err("must be a whole number from 100 to 999999999".into()),
    });
    let source = [
        own("datastore_id", text().replaces()),
        own("full", boolean().default(true).replaces()),
        own("node_name", text()),
        own("vm_id", crate::fields::vmid().required().replaces()),
    ];
    vec![
        own("id", string().computed()),
        own("vm_id", vmid.computed()),
        own("node_name", string().required()),
        own("pool_id", text()),
        own("template", boolean().default(false)),
        own("unprivileged", boolean().default(false)),
        block("clone", Place::Enclosing, source),
        value("description", text(), option("description")),
        value("tags", strings(), option("tags").joined_by(";")),
        own("ipv4", map(Type::String).read_only()),
        own("ipv6", map(Type::String).read_only()),
    ]
}

fn behaviour() -> Vec<Attr> {
    let awaited = ["ipv4", "ipv6"].map(|name| own(name, boolean().default(false)));
    vec![
        own("started", boolean().default(true)),
        value("start_on_boot", boolean().default(true), option("onboot")),
        value("protection", boolean().default(false), option("protection")),
        value("hook_script_file_id", file_id().default(""), option("hookscript")),
        block(
            "startup",
            Place::Option("startup".into()),
            [("order", "order"), ("up_delay", "up"), ("down_delay", "down")].map(startup_part),
        ),
        block("wait_for_ip", Place::Enclosing, awaited),
        own("timeout_clone", count().default(1800)),
        own("timeout_create", count().default(1800)),
        own("timeout_delete", count().default(60)),
        own("timeout_update", count().default(1800)),
        own(
            "timeout_start",
            count().default(300).deprecated("use `timeout_create` or `timeout_clone`"),
        ),
    ]
}

fn resources() -> Vec<Attr> {
    let cpu = [
        value(
            "architecture",
            string().one_of(&["amd64", "arm64", "armhf", "i386"]).default("amd64"),
            option("arch"),
        ),
        value("cores", integer(1..=128).default(1), option("cores")),
        value("limit", number().default(0), option("cpulimit")),
        value("units", integer(1..=500_000).computed(), option("cpuunits").absent_as(0)),
    ];
    let memory = [
        value("dedicated", integer(16..=1 << 28).default(512), option("memory")),
        value("swap", integer(0..=1 << 28).default(0), option("swap")),
    ];
    let root = [
        flag_unless("acl", "acl", false),
        value("datastore_id", string().default("local"), inner("storage")),
        value("mount_options", strings(), inner("mountoptions").joined_by(";")),
        own("path_in_datastore", string().read_only()),
        flag("quota", "quota", false),
        flag_unless("replicate", "replicate", false),
        value("size", count().default(4), inner("size").in_gib()),
    ];
    vec![
        block("cpu", Place::Enclosing, cpu),
        block("memory", Place::Enclosing, memory),
        block("disk", Place::Option("rootfs".into()), root),
    ]
}

fn system() -> Vec<Attr> {
    let console = [
        value("enabled", boolean().default(true), option("console")),
        value("tty_count", integer(0..=6).default(2), option("tty")),
        value(
            "type",
            string().one_of(&["console", "shell", "tty"]).default("tty"),
            option("cmode"),
        ),
    ];
    let features = ["fuse", "keyctl", "mknod", "nesting"].map(|name| flag(name, name, false));
    let mounts = value("mount", strings(), inner("mount").joined_by(";"));
    let system = [
        own("template_file_id", file_id().required().replaces()),
        value("type", optional_choice(SYSTEMS).default("unmanaged"), option("ostype").if_set()),
    ];
    vec![
        block("console", Place::Enclosing, console),
        block("features", Place::Option("features".into()), features.into_iter().chain([mounts])),
        block("operating_system", Place::Enclosing, system),
        value(
            "environment_variables",
            map(Type::String),
            option("env").coded(encode_environment, decode_environment),
        ),
        value("idmap", id_map_field(), option(ID_MAP).coded(encode_id_map, decode_id_map)),
    ]
}

fn initialization(slot: Vec<Attr>) -> Attr {
    let dns = [
        value("domain", text(), option("searchdomain")),
        value("server", text().deprecated("use `servers`"), option("nameserver"))
            .when(|dns| is_blank(dns.attr("servers")) && !is_blank(dns.attr("server"))),
        value("servers", strings(), option("nameserver").joined_by(" "))
            .when(|dns| !is_blank(dns.attr("servers")) || is_blank(dns.attr("server"))),
    ];
    let family = |name, address, gateway| {
        let parts =
            [value("address", text(), inner(address)), value("gateway", text(), inner(gateway))];
        block(name, Place::Enclosing, parts).when(|config| config.text("slot").is_some())
    };
    let addressing =
        [family("ipv4", "ip", "gw"), family("ipv6", "ip6", "gw6")].into_iter().chain(slot);
    let account = [own("keys", strings()), own("password", text().sensitive())];
    let parts = [
        block("dns", Place::Enclosing, dns),
        value("entrypoint", text(), option("entrypoint")),
        value("hostname", text(), option("hostname").if_set()),
        blocks(
            "ip_config",
            Place::Named(|at| at.item.text("slot").unwrap_or_default().to_owned()),
            addressing,
        )
        .refined(|field| field.max(10)),
        block("user_account", Place::Enclosing, account),
    ];
    block("initialization", Place::Enclosing, parts)
}

fn mount_point() -> Vec<Attr> {
    vec![
        flag_unless("acl", "acl", false),
        flag("backup", "backup", false),
        value("mount_options", strings(), inner("mountoptions").joined_by(";")),
        value("path", string().required(), inner("mp")),
        own("path_in_datastore", string().read_only()),
        flag("quota", "quota", false),
        flag("read_only", "ro", false),
        flag_unless("replicate", "replicate", true),
        flag("shared", "shared", false),
        own("size", size_field().default("")),
        own("volume", string().required()),
    ]
}

fn network_interface() -> Vec<Attr> {
    let unless_zero =
        |name, field: Field, property| value(name, field.default(0), inner(property).absent_as(0));
    vec![
        value("bridge", string().default("vmbr0"), inner("bridge")),
        own("enabled", boolean().default(true)),
        flag("firewall", "firewall", false),
        flag("host_managed", "host-managed", false),
        value("mac_address", string().computed(), inner("hwaddr")),
        unless_zero("mtu", integer(0..=65535), "mtu"),
        value("name", string().required(), inner("name")),
        unless_zero("rate_limit", number(), "rate"),
        unless_zero("vlan_id", integer(0..=4094), "tag"),
    ]
}

fn passthrough() -> Vec<Attr> {
    vec![
        flag("deny_write", "deny-write", false),
        value("gid", count(), inner("gid")),
        value("mode", string().default("0660"), inner("mode")),
        value("path", string().required(), inner("path")),
        value("uid", count(), inner("uid")),
    ]
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> Want {
    Some(parts.collect::<Vec<_>>().join(separator))
        .filter(|text| !text.is_empty())
        .map_or(Want::Unset, Want::Set)
}

fn encode_environment(variables: &Value) -> Want {
    let entries = variables.as_entries().unwrap_or_default().iter();
    joined(entries.filter_map(|(name, text)| Some(format!("{name}={}", text.as_str()?))), "\0")
}

#[expect(clippy::unnecessary_wraps, reason = "decoders share one signature")]
fn decode_environment(text: &str) -> Option<Value> {
    let entries = text.split('\0').filter_map(|entry| entry.split_once('='));
    Some(Value::map(Type::String, entries.map(|(name, text)| (name, text.into()))))
}

const ID_RANGE: [&str; 3] = ["container_id", "host_id", "size"];

fn id_map_field() -> Field {
    let numbers =
        ID_RANGE.map(|name| (name, integer(i64::from(name == "size")..=i64::MAX).required()));
    schema::blocks(
        numbers.into_iter().chain([("type", string().one_of(&["uid", "gid"]).required())]),
    )
}

fn encode_id_map(ranges: &Value) -> Want {
    let line = |range: &Value| {
        let [inside, outside, size] =
            ID_RANGE.map(|name| range.attr(name).as_i64().unwrap_or_default());
        format!(
            "{} {inside} {outside} {size}",
            if range.text("type") == Some("gid") { 'g' } else { 'u' }
        )
    };
    joined(ranges.items().iter().map(line), ";")
}

fn decode_id_map(text: &str) -> Option<Value> {
    let range = |line: &str| {
        let (kind, numbers) = line.split_once(' ')?;
        let numbers = ID_RANGE
            .into_iter()
            .zip(numbers.split(' ').map(|it| it.parse::<i64>().unwrap_or_default().into()));
        Some(Value::object(numbers.chain([("type", format!("{kind}id").into())])))
    };
    let ranges: Vec<Value> = text.split(';').filter_map(range).collect();
    Some(Value::list(ranges.first()?.ty(), ranges))
}
