//! The arguments that are options of the container, and their spelling in PVE.

use stead_core::Result;
use stead_module::{Arg, Args, Kind};
use stead_pve::{Config, GuestKind, same_value};
use stead_pve_api::PropertyString;
use stead_template::{Dict, Value};

use crate::arguments::{at, text};
use crate::guest::settings::{Setting, Spelling, spell, tags};

/// Each is one option, or in `netif` several.
pub(super) const PLAIN: &[Arg] = &[
    Arg::str("cmode").choices(&["tty", "console", "shell"]),
    Arg::int("cores"),
    Arg::int("cpus"),
    Arg::int("cpuunits"),
    Arg::str("description"),
    Arg::list("features", Kind::Str),
    Arg::str("hookscript"),
    Arg::str("hostname"),
    Arg::int("memory"),
    Arg::str("nameserver"),
    Arg::dict("netif"),
    Arg::bool("onboot"),
    Arg::str("searchdomain"),
    Arg::list("startup", Kind::Str),
    Arg::int("swap"),
    Arg::list("tags", Kind::Str),
    Arg::str("timezone"),
];

pub(super) const VOLUMES: &[Arg] = &[
    Arg::str("disk"),
    Arg::dict("disk_volume").options(&[
        Arg::str("storage"),
        Arg::str("volume"),
        Arg::int("size"),
        Arg::path("host_path"),
        Arg::dict("options"),
    ]),
    Arg::dict("mounts"),
    Arg::list("mount_volumes", Kind::Dict).options(&[
        Arg::str("id").required(),
        Arg::str("storage"),
        Arg::str("volume"),
        Arg::int("size"),
        Arg::path("host_path"),
        Arg::path("mountpoint").required(),
        Arg::dict("options"),
    ]),
    Arg::list("mount_devices", Kind::Dict).options(&[
        Arg::str("id").required(),
        Arg::str("path").required(),
        Arg::bool("deny_write"),
        Arg::int("uid"),
        Arg::int("gid"),
        Arg::str("mode"),
    ]),
];

/// What PVE gives a root volume whose size is not named, in GiB.
const ROOT_SIZE: &str = "4";

type Properties = Vec<(String, String)>;

/// `config` is that of the container, which is empty for a new one.
pub(super) fn settings(args: &Args, config: &Config) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for argument in PLAIN.iter().map(Arg::name) {
        let mut add = |option: &str, text| settings.push(Setting::whole(argument, option, text));
        match (argument, args.get(argument)) {
            (_, None) => {}
            ("cpus", Some(limit)) => add("cpulimit", spell(limit)),
            ("tags", _) => add("tags", tags(args)?),
            (_, Some(Value::Dict(nics))) => {
                nics.iter().for_each(|(slot, nic)| add(&slot.to_string(), spell(nic)));
            }
            (_, Some(Value::List(_))) => add(argument, args.strings(argument).join(",")),
            (_, Some(value)) => add(argument, spell(value)),
        }
    }
    for device in args.list("mount_devices").iter().filter_map(Value::as_dict) {
        let mut text = PropertyString::parse("", "path");
        for (name, value) in device.iter().filter(|(name, _)| *name != "id") {
            text.set(&name.to_string().replace('_', "-"), &spell(value))
                .map_err(|error| at(args, "mount_devices", error))?;
        }
        settings.push(Setting::whole(
            "mount_devices",
            &field(device, "id").unwrap_or_default(),
            text.to_string(),
        ));
    }
    settings.retain(|setting| !is_part_of(config, setting));
    settings.extend(volumes(args, config)?);
    Ok(settings)
}

/// Whether the container has all the properties that are named. Then it may keep its others.
fn is_part_of(config: &Config, setting: &Setting) -> bool {
    let (option, Spelling::Whole(text)) = (&setting.option, &setting.value) else { return false };
    let has = |(name, value): (&str, &str)| {
        let name = if name.is_empty() { "path" } else { name };
        config
            .property(option, name)
            .is_some_and(|own| same_value(GuestKind::Container, option, Some(name), &own, value))
    };
    !text.is_empty()
        && config.raw(option).is_some()
        && PropertyString::parse(text, "").iter().all(has)
}

fn field(fields: &Dict, name: &str) -> Option<String> {
    fields.get(name).filter(|value| !value.is_none()).map(spell)
}

fn volumes(args: &Args, config: &Config) -> Result<Vec<Setting>> {
    let mut all: Vec<(&'static str, String, Properties)> = Vec::new();
    let is_new = config.raw("rootfs").is_none();
    if let Some(fields) = args.dict("disk_volume") {
        all.push(("disk_volume", "rootfs".into(), from_fields(args, "disk_volume", fields)?));
    } else if let Some(disk) = text(args, "disk").or(is_new.then_some(ROOT_SIZE)) {
        all.push(("disk", "rootfs".into(), from_text(disk)));
    }
    for (slot, mount) in args.dict("mounts").into_iter().flatten() {
        all.push(("mounts", slot.to_string(), from_text(&spell(mount))));
    }
    for fields in args.list("mount_volumes").iter().filter_map(Value::as_dict) {
        let slot = field(fields, "id").unwrap_or_default();
        all.push(("mount_volumes", slot, from_fields(args, "mount_volumes", fields)?));
    }
    let setting = |(argument, option, mut properties): (_, String, Properties)| {
        if config.raw(&option).is_some() {
            // Zero asks for a new folder with no quota, and is no size to shrink to.
            properties.retain(|(name, value)| name != "size" || value != "0G");
        } else if properties.iter().all(|(name, _)| name != "storage" && name != "file") {
            properties.push(("storage".into(), args.text("storage").into()));
        }
        Setting { argument, option, value: Spelling::Properties(properties) }
    };
    Ok(all.into_iter().map(setting).collect())
}

/// From `STORAGE:GIB`, `GIB`, `STORAGE:VOLUME` or a path on the node, with further properties.
fn from_text(text: &str) -> Properties {
    let mut properties = Properties::new();
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    for (name, value) in PropertyString::parse(text, "volume").iter() {
        let mut add = |name: &str, value: String| properties.push((name.to_owned(), value));
        match (name, value.split_once(':')) {
            ("volume" | "size", _) if is_number(value) => add("size", format!("{value}G")),
            ("volume", Some((storage, size))) if is_number(size) => {
                add("storage", storage.to_owned());
                add("size", format!("{size}G"));
            }
            ("volume", _) => add("file", value.to_owned()),
            _ => add(name, value.to_owned()),
        }
    }
    properties
}

fn from_fields(args: &Args, argument: &str, fields: &Dict) -> Result<Properties> {
    let get = |name| field(fields, name);
    let source = match (get("host_path"), get("storage"), get("volume"), get("size")) {
        (Some(path), None, None, None) => vec![("file", path)],
        (None, Some(storage), None, Some(size)) => {
            vec![("storage", storage), ("size", format!("{size}G"))]
        }
        (None, Some(storage), Some(volume), Some(size)) => {
            vec![("file", format!("{storage}:{volume}")), ("size", format!("{size}G"))]
        }
        _ => return Err(args.error(
            argument,
            format!(
                "`{argument}` takes `storage` with `size`, and maybe `volume`; or else `host_path`"
            ),
        )),
    };
    let own = source.into_iter().chain(get("mountpoint").map(|path| ("mp", path)));
    let options = fields.get("options").and_then(Value::as_dict).into_iter().flatten();
    Ok(own
        .map(|(name, value)| (name.to_owned(), value))
        .chain(options.map(|(name, value)| (name.to_string(), spell(value))))
        .collect())
}
