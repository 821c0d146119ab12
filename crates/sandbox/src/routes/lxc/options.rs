//! The syntax of a container's options, and how they are stored.

use std::sync::LazyLock;

use super::mount::{self, Mount};
use crate::api::formats::{Verdict, ensure};
use crate::routes::guests;
use crate::routes::prelude::*;

/// Devices that every node has. Others must be placed there.
const DEVICES: [&str; 6] =
    ["/dev/net/tun", "/dev/fuse", "/dev/kvm", "/dev/null", "/dev/random", "/dev/urandom"];

pub(super) static FEATURES: LazyLock<Props> = LazyLock::new(|| {
    let flags = ["force_rw_sys", "fuse", "keyctl", "mknod", "nesting"].map(flag);
    Props::new(flags.into_iter().chain([text("mount").pattern("[a-zA-Z0-9_; ]+")]))
});

#[rustfmt::skip]
pub(super) static NET: LazyLock<Props> = LazyLock::new(|| Props::new([
    text("name").pattern(r"[-_.\w]+").required(),
    text("bridge").pattern(r"[-_.\w]+"),
    flag("firewall"),
    text("gw").format(formats::ipv4),
    text("gw6").format(formats::ipv6),
    flag("host-managed"),
    text("hwaddr").format(formats::mac),
    text("ip").format(formats::ipv4_config),
    text("ip6").format(formats::ipv6_config),
    flag("link_down"),
    int("mtu").range(64, 65535),
    number("rate"),
    int("tag").range(1, 4094),
    text("trunks").pattern(r"\d+(;\d+)*"),
    one_of("type", "veth"),
]));

#[rustfmt::skip]
static DEVICE: LazyLock<Props> = LazyLock::new(|| Props::new([
    text("path").format(device_path).default_key(),
    flag("deny-write"),
    int("gid").min(0),
    text("mode").pattern("0[0-7]{3}"),
    int("uid").min(0),
]));

#[rustfmt::skip]
static OPTIONS: LazyLock<Vec<Param>> = LazyLock::new(|| vec![
    one_of("arch", "amd64 i386 arm64 armhf riscv32 riscv64"),
    one_of("cmode", "shell console tty"),
    flag("console"),
    int("cores").range(1, 8192),
    number("cpulimit").range(0, 8192),
    int("cpuunits").range(0, 500_000),
    flag("debug"),
    text("description").max_len(8192),
    text("dev").slots(256).props(&DEVICE),
    text("entrypoint").pattern(r"[^\x00-\x08\x0a-\x1F\x7F]+").since_9(),
    text("env").pattern(r"\w+=[^\x00-\x08\x0a-\x1F\x7F]*(\x00\w+=[^\x00-\x08\x0a-\x1F\x7F]*)*").since_9(),
    text("features").props(&FEATURES),
    text("hookscript").format(formats::volume_id),
    text("hostname").format(formats::dns_name).max_len(255),
    one_of("lock", "backup create destroyed disk fstrim migrate mounted rollback snapshot snapshot-delete"),
    int("memory").min(16),
    text("mp").slots(256).props(&mount::POINT),
    text("nameserver").list(name_server),
    text("net").slots(32).props(&NET),
    flag("onboot"),
    one_of("ostype", SYSTEMS),
    flag("protection"),
    text("rootfs").props(&mount::ROOT),
    text("searchdomain").list(formats::dns_name),
    text("startup").format(formats::startup_order),
    int("swap").min(0),
    text("tags").list(formats::tag),
    flag("template"),
    text("timezone").format(time_zone),
    int("tty").range(0, 6),
    flag("unprivileged"),
    text("unused").slots(256).props(&mount::UNUSED),
]);

pub(super) const SYSTEMS: &str =
    "debian devuan ubuntu centos fedora opensuse archlinux alpine gentoo nixos unmanaged";

fn device_path(value: &str) -> Verdict {
    let valid =
        value.starts_with("/dev/") && !value.split('/').any(|part| matches!(part, "." | ".."));
    ensure(valid, || format!("{value} is not a valid device path"))
}

fn name_server(value: &str) -> Verdict {
    let link_local = value.split_once('%').filter(|_| value.starts_with("fe80:"));
    formats::ip(link_local.map_or(value, |(address, _)| address))
}

/// By its shape only: looking it up would open a path that the request names.
fn time_zone(value: &str) -> Verdict {
    const AREAS: &str =
        "Africa America Antarctica Arctic Asia Atlantic Australia Europe Indian Pacific";
    let is_place = |(area, place): (&str, &str)| {
        AREAS.split(' ').any(|known| known == area) && formats::is_word(place, "_-/")
    };
    ensure(matches!(value, "host" | "UTC") || value.split_once('/').is_some_and(is_place), || {
        format!("invalid time zone '{value}'")
    })
}

pub(super) fn find(name: &str) -> Option<&'static Param> {
    OPTIONS.iter().find(|option| option.answers_to(name))
}

pub(super) fn params() -> impl Iterator<Item = Param> {
    OPTIONS.iter().cloned()
}

/// A stored value as the API returns it.
pub(super) fn render(name: &str, value: &str) -> Value {
    let is_whole = find(name).is_some_and(|option| matches!(option.kind, Kind::Int | Kind::Flag));
    if is_whole || name == "snaptime" { numeric(value) } else { value.into() }
}

pub(super) fn render_all(config: &Fields) -> Value {
    config.iter().map(|(name, value)| (name.as_str(), render(name, value))).collect()
}

/// The options among a request's parameters, as they were sent.
pub(super) fn requested(cx: &mut Cx, args: &Args) -> Result<Fields> {
    if args.get("hookscript").is_some() {
        cx.notice_snippets()?;
    }
    let options = args.iter().filter(|(name, _)| find(name).is_some());
    Ok(options.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

pub(super) fn nics(config: &Fields) -> impl Iterator<Item = (&str, Fields)> {
    let nics = config.iter().filter(|(slot, _)| family(slot) == "net");
    nics.map(|(slot, value)| (slot.as_str(), NET.read(value)))
}

/// A network device as it is stored once it takes effect.
pub(super) fn complete_nic(cx: &Cx, mut nic: Fields) -> String {
    nic.insert("type".into(), "veth".into());
    nic.entry("hwaddr".into()).or_insert_with(|| cx.new_mac());
    NET.print(&nic)
}

pub(super) fn with_new_mac(cx: &Cx, value: &str) -> String {
    let mut nic = NET.read(value);
    nic.remove("hwaddr");
    complete_nic(cx, nic)
}

/// Each line is stored as a comment, and read back with a line feed. `None` if there is no line.
pub(super) fn description(text: &str) -> Option<String> {
    Some(text.trim_end_matches('\n'))
        .filter(|text| !text.is_empty())
        .map(|text| format!("{text}\n"))
}

/// Checks a value against the node, and spells it as it is staged. `None` unsets the option.
pub(super) fn staged(cx: &Cx, name: &str, value: &str) -> Result<Option<String>> {
    let stored = match family(name) {
        "description" => return Ok(description(value)),
        "tags" => cx.normalise_tags(value),
        "nameserver" | "searchdomain" => formats::split_list(value).collect::<Vec<_>>().join(" "),
        _ if value.contains('\n') => fail!("detected invalid newline inside property '{name}'"),
        "unprivileged" => fail!("unable to modify read-only option: '{name}'"),
        "cpuunits" => value.parse().unwrap_or(u32::MAX).clamp(1, 10_000).to_string(),
        "hookscript" => guests::check_hookscript(cx, value).map(|()| value.to_owned())?,
        "net" => check_nic(cx, name, &NET.read(value)).map(|()| value.to_owned())?,
        "dev" => check_device(cx, value).map(|()| value.to_owned())?,
        "unused" => mount::UNUSED.print(&mount::UNUSED.read(value)),
        _ => match Mount::parse(name, value) {
            Some(mount) => mount.check_storage(cx).map(|()| mount.print())?,
            None => value.trim().to_owned(),
        },
    };
    // The file has `key: ` then, which the server reads back as a space.
    Ok(Some(if stored.is_empty() { " ".to_owned() } else { stored }))
}

fn check_nic(cx: &Cx, slot: &str, nic: &Fields) -> Result<()> {
    let get = |key| nic.get(key).map_or("", String::as_str);
    if let Ok(mtu) = get("mtu").parse::<u32>() {
        let (node, bridge) = (cx.own_node(), get("bridge"));
        if !node.has_bridge(bridge) {
            fail!("bridge '{bridge}' does not exist");
        }
        let own = node.interfaces.get(bridge).and_then(|bridge| bridge.get("mtu"));
        let limit = own.and_then(|mtu| mtu.parse().ok()).unwrap_or(1500);
        if mtu > limit {
            fail!("{slot}: MTU size '{mtu}' is bigger than bridge MTU '{limit}'");
        }
    }
    if get("host-managed") == "1" && get("ip6") == "auto" && get("link_down") != "1" {
        fail!("{slot}: SLAAC is not supported for host-managed network configuration.");
    }
    Ok(())
}

fn check_device(cx: &Cx, value: &str) -> Result<()> {
    let Some(path) = DEVICE.read(value).remove("path") else { fail!("Path has to be defined") };
    if !DEVICES.contains(&path.as_str()) && !cx.own_node().files.contains_key(&path) {
        fail!("Device {path} does not exist");
    }
    Ok(())
}
