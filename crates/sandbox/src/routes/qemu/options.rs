//! Every option of a VM: its syntax, who may set it, and whether a running VM takes it at once.

use std::sync::LazyLock;

use super::devices::*;
use super::drive;
use crate::routes::cluster::KEYBOARDS;
use crate::routes::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Right {
    Needs(&'static str),
    /// VM.Config.Cloudinit or VM.Config.Network.
    CloudInit,
    Root,
    /// It depends on the value.
    ByValue,
}

/// When a change reaches a running VM.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Applies {
    AtOnce,
    OnRestart,
    /// At once, if `hotplug` has this feature.
    Hotplug(&'static str),
    /// It depends on what changes.
    ByValue,
}

pub(super) struct VmOption {
    pub(super) param: Param,
    pub(super) right: Right,
    pub(super) applies: Applies,
}

const CPU_RIGHT: Right = Right::Needs("VM.Config.CPU");
const DISK_RIGHT: Right = Right::Needs("VM.Config.Disk");
const GENERAL: Right = Right::Needs("VM.Config.Options");
const HARDWARE: Right = Right::Needs("VM.Config.HWType");
const MEMORY_RIGHT: Right = Right::Needs("VM.Config.Memory");

type Group = (Right, Applies, Vec<Param>);

static OPTIONS: LazyLock<Vec<VmOption>> = LazyLock::new(|| {
    let groups = general().into_iter().chain(compute()).chain(hardware()).chain(restricted());
    groups
        .flat_map(|(right, applies, params)| {
            params.into_iter().map(move |param| VmOption { param, right, applies })
        })
        .collect()
});

#[rustfmt::skip]
fn general() -> Vec<Group> {
    vec![
        (GENERAL, Applies::AtOnce, vec![
            text("description").max_len(8192),
            number("migrate_downtime").min(0),
            int("migrate_speed").min(0),
            text("name").format(formats::dns_name),
            flag("onboot"),
            flag("protection"),
            text("startup").format(formats::startup_order),
            text("tags").list(formats::tag),
        ]),
        (GENERAL, Applies::ByValue, vec![text("agent").props(&AGENT)]),
        (GENERAL, Applies::OnRestart, vec![
            flag("autostart"),
            one_of("bios", "seabios ovmf"),
            one_of("keyboard", KEYBOARDS),
            flag("localtime"),
            one_of("ostype", "other wxp w2k w2k3 w2k8 wvista win7 win8 win10 win11 l24 l26 solaris"),
            flag("reboot"),
            text("startdate").pattern(r"now|\d{4}-\d{1,2}-\d{1,2}(T\d{1,2}:\d{1,2}:\d{1,2})?"),
            flag("tdf"),
            flag("template"),
        ]),
        (Right::Needs("VM.PowerMgmt"), Applies::OnRestart, vec![flag("freeze")]),
        (Right::CloudInit, Applies::AtOnce, vec![
            text("cicustom").props(&CICUSTOM),
            text("cipassword"),
            one_of("citype", "configdrive2 nocloud opennebula"),
            flag("ciupgrade"),
            text("ciuser"),
            text("ipconfig").slots(32).props(&IPCONFIG),
            text("nameserver").list(formats::address),
            text("searchdomain"),
            text("sshkeys").format(formats::urlencoded),
        ]),
    ]
}

#[rustfmt::skip]
fn compute() -> Vec<Group> {
    vec![
        (CPU_RIGHT, Applies::AtOnce, vec![number("cpulimit").range(0, 128), int("cpuunits").range(1, 262_144)]),
        (CPU_RIGHT, Applies::Hotplug("cpu"), vec![int("vcpus").min(1)]),
        (CPU_RIGHT, Applies::OnRestart, vec![
            int("cores").min(1),
            text("cpu").props(&CPU),
            flag("numa"),
            text("numa").slots(8).props(&NUMA),
            int("smp").min(1),
            int("sockets").min(1),
        ]),
        (MEMORY_RIGHT, Applies::AtOnce, vec![int("shares").range(0, 50_000)]),
        (MEMORY_RIGHT, Applies::ByValue, vec![int("balloon").min(0)]),
        (MEMORY_RIGHT, Applies::Hotplug("memory"), vec![text("memory").props(&MEMORY)]),
        (MEMORY_RIGHT, Applies::OnRestart, vec![flag("allow-ksm").since_9()]),
    ]
}

#[rustfmt::skip]
fn hardware() -> Vec<Group> {
    vec![
        (HARDWARE, Applies::ByValue, vec![text("hotplug").format(hotplug_features)]),
        (HARDWARE, Applies::Hotplug("usb"), vec![flag("tablet")]),
        (HARDWARE, Applies::OnRestart, vec![
            flag("acpi"),
            text("audio0").props(&AUDIO),
            flag("kvm"),
            text("machine").props(&MACHINE),
            text("rng0").props(&RNG),
            one_of("scsihw", "lsi lsi53c810 virtio-scsi-pci virtio-scsi-single megasas pvscsi"),
            text("smbios1").props(&SMBIOS).max_len(512),
            text("vga").props(&VGA),
            text("watchdog").props(&WATCHDOG),
        ]),
        (Right::Needs("VM.Config.Network"), Applies::ByValue, vec![text("net").slots(32).props(&NET)]),
        (DISK_RIGHT, Applies::AtOnce, vec![text("vmstatestorage").format(formats::storage_id)]),
        (DISK_RIGHT, Applies::OnRestart, vec![
            text("boot").props(&BOOT),
            text("bootdisk").pattern(r"(ide|sata|scsi|virtio)\d+"),
        ]),
        (Right::ByValue, Applies::ByValue, drive::params()),
        (Right::ByValue, Applies::AtOnce, vec![text("unused").slots(256).props(&drive::UNUSED)]),
        (Right::ByValue, Applies::Hotplug("usb"), vec![text("usb").slots(14).props(&USB)]),
        (Right::ByValue, Applies::OnRestart, vec![
            text("hostpci").slots(16).props(&HOSTPCI),
            text("serial").slots(4).pattern("/dev/.+|socket"),
            text("virtiofs").slots(10).props(&VIRTIOFS).since_9(),
        ]),
    ]
}

#[rustfmt::skip]
fn restricted() -> Vec<Group> {
    vec![
        (Right::Root, Applies::AtOnce, vec![
            text("hookscript").format(formats::volume_id),
            one_of("lock", "backup clone create migrate rollback snapshot snapshot-delete suspending suspended"),
        ]),
        (Right::Root, Applies::OnRestart, vec![
            text("affinity").pattern(r"\d+(-\d+)?(,\d+(-\d+)?)*"),
            text("amd-sev").props(&SEV),
            one_of("arch", "x86_64 aarch64"),
            text("args"),
            one_of("hugepages", "any 2 1024"),
            text("intel-tdx").props(&TDX).since_9(),
            text("ivshmem").props(&IVSHMEM),
            flag("keephugepages"),
            text("parallel").slots(3).pattern(r"/dev/parport\d+|/dev/usb/lp\d+"),
            text("spice_enhancements").props(&SPICE),
            text("vmgenid").pattern("[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}|[01]"),
        ]),
    ]
}

pub(super) fn find(name: &str) -> Option<&'static VmOption> {
    OPTIONS.iter().find(|option| option.param.answers_to(name))
}

/// The options as parameters of a create or update.
pub(super) fn params() -> impl Iterator<Item = Param> {
    OPTIONS.iter().map(|option| option.param.clone()).chain([text("cdrom").props(&drive::IDE)])
}

/// A stored value as the API returns it.
pub(super) fn render(name: &str, value: &str) -> Value {
    match name {
        "cipassword" => "**********".into(),
        "snaptime" => numeric(value),
        _ if find(name)
            .is_some_and(|option| matches!(option.param.kind, Kind::Int | Kind::Flag)) =>
        {
            numeric(value)
        }
        _ => value.into(),
    }
}

pub(super) fn render_all(config: &Fields) -> Value {
    config.iter().map(|(name, value)| (name.as_str(), render(name, value))).collect()
}

/// The options among a request's parameters, spelled as they will be stored.
pub(super) fn requested(cx: &mut Cx, args: &Args) -> Result<Fields> {
    if args.get("hookscript").is_some() {
        cx.notice_snippets()?;
    }
    if let Some((name, _)) =
        args.values.iter().find(|(name, _)| args.get(name).is_none() && find(name).is_some())
    {
        fail!("unable to parse value of '{name}' - got undefined value");
    }
    let mut options = Fields::new();
    for (name, value) in args.iter().filter(|(name, _)| find(name).is_some()) {
        options.insert(name.to_owned(), normalise(cx, name, value)?);
    }
    if let Some(disc) = args.get("cdrom") {
        let disc =
            if disc.contains("media=") { disc.to_owned() } else { format!("{disc},media=cdrom") };
        options.insert("ide2".into(), normalise(cx, "ide2", &disc)?);
    }
    if let Some(count) = options.remove("smp") {
        options.entry("sockets".into()).or_insert(count);
    }
    Ok(options)
}

fn normalise(cx: &Cx, name: &str, value: &str) -> Result<String> {
    let stored = match (name, super::family(name)) {
        ("description", _) => return Ok(value.trim_end().to_owned()),
        ("tags", _) => cx.normalise_tags(value),
        _ if value.contains(['\n', '\r']) => {
            fail!("unable to parse value of '{name}' - property contains a line feed")
        }
        ("cpuunits", _) => value.parse().unwrap_or(u32::MAX).min(10_000).to_string(),
        ("vmgenid", _) if value == "1" => new_uuid(),
        ("sshkeys", _) => super::cloud_init::check_keys(value).map(|()| value.to_owned())?,
        ("boot", _) if value.contains("order=") => {
            print_boot_order(&boot_order(&fields([("boot", value)])))
        }
        ("machine", _) => check_machine(value).map(|()| value.to_owned())?,
        ("vga", _) => check_display(value).map(|()| value.to_owned())?,
        ("hookscript", _) => {
            crate::routes::guests::check_hookscript(cx, value).map(|()| value.to_owned())?
        }
        (_, "net") => {
            let mut nic = NET.read(value);
            nic.entry("macaddr".into()).or_insert_with(|| cx.new_mac());
            NET.print(&nic)
        }
        (_, "unused") => drive::UNUSED.print(&drive::UNUSED.read(value)),
        _ => drive::Drive::parse(name, value)
            .map_or(Ok(value.trim().to_owned()), |drive| drive.normalised(cx))?,
    };
    // The file has `key: ` then, which the server reads back as a space.
    Ok(if stored.is_empty() { " ".to_owned() } else { stored })
}
