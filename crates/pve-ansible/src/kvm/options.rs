//! The arguments that are options of the VM, and their spelling in PVE.

use stead_core::Result;
use stead_module::{Arg, Args, Kind};

use stead_template::{Dict, Value};

use crate::arguments::text;
use crate::guest::settings::{Setting, spell, tags};

/// A mapping such as `net` holds numbered options: `net0`, `net1`.
pub(super) const ARGS: &[Arg] = &[
    Arg::bool("acpi"),
    Arg::str("agent"),
    Arg::bool("allow_ksm"),
    Arg::str("args"),
    Arg::dict("audio"),
    Arg::bool("autostart"),
    Arg::int("balloon"),
    Arg::str("bios").choices(&["seabios", "ovmf"]),
    Arg::str("boot"),
    Arg::str("bootdisk"),
    Arg::str("cicustom"),
    Arg::str("cipassword").secret(),
    Arg::str("citype").choices(&["nocloud", "configdrive2"]),
    Arg::bool("ciupgrade"),
    Arg::str("ciuser"),
    Arg::int("cores"),
    Arg::str("cpu"),
    Arg::int("cpulimit"),
    Arg::int("cpuunits"),
    Arg::str("description"),
    Arg::dict("efidisk0").options(&[
        Arg::str("storage"),
        Arg::str("format"),
        Arg::str("efitype").choices(&["2m", "4m"]),
        Arg::bool("pre_enrolled_keys"),
    ]),
    Arg::bool("freeze"),
    Arg::str("hookscript"),
    Arg::dict("hostpci"),
    Arg::str("hotplug"),
    Arg::str("hugepages").choices(&["any", "2", "1024"]),
    Arg::dict("ide"),
    Arg::dict("ipconfig"),
    Arg::str("keyboard"),
    Arg::bool("kvm"),
    Arg::bool("localtime"),
    Arg::str("lock").choices(&["migrate", "backup", "snapshot", "rollback"]),
    Arg::str("machine"),
    Arg::int("memory"),
    Arg::int("migrate_downtime"),
    Arg::int("migrate_speed"),
    Arg::str("name"),
    Arg::list("nameservers", Kind::Str),
    Arg::dict("net"),
    Arg::dict("numa"),
    Arg::bool("numa_enabled"),
    Arg::bool("onboot"),
    Arg::str("ostype").choices(&[
        "other", "wxp", "w2k", "w2k3", "w2k8", "wvista", "win7", "win8", "win10", "win11", "l24",
        "l26", "solaris",
    ]),
    Arg::dict("parallel"),
    Arg::bool("protection"),
    Arg::bool("reboot"),
    Arg::str("rng0"),
    Arg::dict("sata"),
    Arg::dict("scsi"),
    Arg::str("scsihw").choices(&[
        "lsi",
        "lsi53c810",
        "virtio-scsi-pci",
        "virtio-scsi-single",
        "megasas",
        "pvscsi",
    ]),
    Arg::list("searchdomains", Kind::Str),
    Arg::dict("serial"),
    Arg::int("shares"),
    Arg::str("smbios"),
    Arg::int("sockets"),
    Arg::str("spice_enhancements"),
    Arg::str("sshkeys"),
    Arg::str("startdate"),
    Arg::str("startup"),
    Arg::bool("tablet"),
    Arg::list("tags", Kind::Str),
    Arg::bool("tdf"),
    Arg::dict("tpmstate0").options(&[
        Arg::str("storage").required(),
        Arg::str("version").default("2.0").choices(&["2.0", "1.2"]),
    ]),
    Arg::dict("usb"),
    Arg::int("vcpus"),
    Arg::str("vga"),
    Arg::dict("virtio"),
    Arg::dict("virtiofs"),
    Arg::str("watchdog"),
];

const RENAMED: &[(&str, &str)] = &[
    ("allow_ksm", "allow-ksm"),
    ("nameservers", "nameserver"),
    ("numa_enabled", "numa"),
    ("searchdomains", "searchdomain"),
    ("smbios", "smbios1"),
];

const DISK_BUSES: &[&str] = &["ide", "sata", "scsi", "virtio"];

/// Whether an update passes over it without `update_unsafe`.
pub(super) fn is_unsafe(setting: &Setting) -> bool {
    is_drive(setting) || matches!(setting.argument, "efidisk0" | "tpmstate0" | "net" | "virtiofs")
}

pub(super) fn is_drive(setting: &Setting) -> bool {
    DISK_BUSES.contains(&setting.argument)
}

pub(super) fn settings(args: &Args) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for argument in ARGS.iter().map(Arg::name) {
        let Some(value) = args.get(argument) else { continue };
        let renamed = RENAMED.iter().find(|(name, _)| *name == argument);
        let option = renamed.map_or(argument, |(_, option)| option);
        let mut add = |option: &str, text| {
            settings.push(Setting::whole(argument, option, text));
        };
        match (argument, value) {
            ("efidisk0" | "tpmstate0", Value::Dict(fields)) => {
                add(option, state_disk(args, argument, fields)?);
            }
            (_, Value::Dict(slots)) => {
                for (slot, value) in slots.iter().filter(|(_, value)| !value.is_none()) {
                    add(&slot.to_string(), on_default_storage(args, argument, spell(value)));
                }
            }
            ("tags", _) => add(option, tags(args)?),
            (_, Value::List(words)) if words.is_empty() => {}
            (_, Value::List(_)) => add(option, args.strings(argument).join(" ")),
            ("agent", _) => add(option, spell(&value.to_bool().map_or(value.clone(), Value::Bool))),
            _ => add(option, spell(value)),
        }
    }
    Ok(settings)
}

/// `storage` is where a disk that is only a size goes.
fn on_default_storage(args: &Args, argument: &str, drive: String) -> String {
    let is_size = drive.split(',').next().is_some_and(|size| size.parse::<f64>().is_ok());
    if is_size && DISK_BUSES.contains(&argument) {
        return format!("{}:{drive}", text(args, "storage").unwrap_or("local"));
    }
    drive
}

/// The disk of the firmware or the TPM. PVE sets its size.
fn state_disk(args: &Args, argument: &str, fields: &Dict) -> Result<String> {
    let storage = fields.get("storage").and_then(Value::as_str).or(text(args, "storage"));
    let storage =
        storage.ok_or_else(|| args.error(argument, format!("`{argument}` needs a `storage`")))?;
    let properties = fields.iter().filter(|(name, value)| *name != "storage" && !value.is_none());
    let properties = properties.map(|(name, value)| match name.to_string().replace('_', "-") {
        name if name == "version" => format!("version=v{value}"),
        name => format!("{name}={}", spell(value)),
    });
    Ok([format!("{storage}:1")].into_iter().chain(properties).collect::<Vec<_>>().join(","))
}
