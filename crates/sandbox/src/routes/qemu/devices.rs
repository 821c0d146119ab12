//! The property strings of a VM's options, drives apart.

use std::sync::LazyLock;

use crate::api::formats::{Verdict, ensure};
use crate::routes::prelude::*;

const NIC_MODELS: &str = "e1000 e1000-82540em e1000-82544gc e1000-82545em e1000e i82551 i82557b i82559er ne2k_isa ne2k_pci pcnet rtl8139 virtio vmxnet3";

/// A model may also carry a suffix such as `-v2` or `-IBRS`.
const CPU_FAMILIES: &str = "host max kvm32 kvm64 qemu32 qemu64 x86-64-v2 x86-64-v2-AES x86-64-v3 x86-64-v4 \
    486 pentium pentium2 pentium3 coreduo core2duo Conroe Penryn Nehalem Westmere SandyBridge IvyBridge Haswell \
    Broadwell Skylake-Client Skylake-Server Cascadelake-Server Cooperlake KnightsMill Icelake-Client Icelake-Server \
    SapphireRapids GraniteRapids SierraForest ClearwaterForest athlon phenom Opteron_G1 Opteron_G2 Opteron_G3 \
    Opteron_G4 Opteron_G5 EPYC EPYC-Rome EPYC-Milan EPYC-Genoa EPYC-Turin a64fx cortex-a35 cortex-a53 cortex-a55 \
    cortex-a57 cortex-a710 cortex-a72 cortex-a76 neoverse-n1 neoverse-n2 neoverse-v1";

const CPU_FLAGS: &str = "nested-virt md-clear pcid spec-ctrl ssbd ibpb virt-ssbd amd-ssbd amd-no-ssb pdpe1gb hv-tlbflush hv-evmcs aes";

const RANGES: &str = r"\d+(-\d+)?(;\d+(-\d+)?)*";

macro_rules! props {
    ($($name:ident = $props:expr;)*) => { $(pub(super) static $name: LazyLock<Props> = LazyLock::new(|| $props);)* };
}

props! {
    AGENT = Props::new([
        flag("enabled").default_key().required(),
        flag("freeze-fs"),
        alias("freeze-fs-on-backup", "freeze-fs"),
        alias("guest-fsfreeze", "freeze-fs"),
        flag("fstrim_cloned_disks"),
        one_of("type", "virtio isa"),
    ]);
    AUDIO = Props::new([one_of("device", "ich9-intel-hda intel-hda AC97").required(), one_of("driver", "spice none")]);
    BOOT = Props::new([text("legacy").default_key().pattern("[acdn]{1,4}"), text("order").list(boot_device)]);
    CICUSTOM = Props::new(["meta", "network", "user", "vendor"].map(|part| text(part).format(formats::volume_id)));
    CPU = Props::new([
        text("cputype").default_key(),
        text("flags").pattern(r"[+-][\w.-]+(;[+-][\w.-]+)*"),
        int("guest-phys-bits").range(32, 64),
        flag("hidden"),
        text("hv-vendor-id").pattern("[a-zA-Z0-9]{1,12}"),
        int("level").range(0, u32::MAX.into()),
        text("phys-bits").pattern(r"host|\d{1,2}"),
        text("reported-model"),
    ])
    .rule(cpu_rule);
    HOSTPCI = Props::new(
        [
            text("host").default_key().pattern(r"(([a-f0-9]{4,}:)?[a-f0-9]{2}:[a-f0-9]{2}(\.[a-f0-9])?;?)+"),
            text("mapping").format(formats::config_id),
            one_of("driver", "vfio keep"),
            text("mdev").pattern("[^/.:]+"),
            text("romfile").pattern("[^,;]+"),
        ]
        .into_iter()
        .chain(["legacy-igd", "pcie", "rombar", "x-vga"].map(flag))
        .chain(["device-id", "vendor-id", "sub-device-id", "sub-vendor-id"].map(|id| text(id).pattern("0x[0-9a-fA-F]{4}"))),
    );
    IPCONFIG = Props::new([
        text("ip").format(formats::ipv4_config),
        text("gw").format(formats::ipv4).requires("ip"),
        text("ip6").format(formats::ipv6_config),
        text("gw6").format(formats::ipv6).requires("ip6"),
    ]);
    IVSHMEM = Props::new([int("size").min(1).required(), text("name").pattern("[a-zA-Z0-9-]+")]);
    MACHINE = Props::new([
        text("type").default_key().max_len(40).pattern(
            r"pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?|virt(-\d+(\.\d+)+)?(\+pve\d+)?",
        ),
        number("aw-bits").range(32, 64),
        flag("enable-s3"),
        flag("enable-s4"),
        one_of("viommu", "intel virtio"),
    ]);
    MEMORY = Props::new([int("current").default_key().min(16).required()]);
    NET = Props::new(
        [
            one_of("model", NIC_MODELS).default_key().required(),
            text("macaddr").format(formats::mac),
            text("bridge").format(formats::bridge_id),
            flag("firewall"),
            flag("link_down"),
            int("mtu").range(1, 65520),
            int("queues").range(0, 64),
            number("rate").min(0),
            int("tag").range(1, 4094),
            text("trunks").pattern(RANGES),
        ]
        .into_iter()
        .chain(NIC_MODELS.split(' ').map(|model| alias(model, "macaddr").naming("model"))),
    );
    NUMA = Props::new([
        text("cpus").pattern(RANGES).required(),
        text("hostnodes").pattern(RANGES),
        number("memory"),
        one_of("policy", "preferred bind interleave"),
    ]);
    RNG = Props::new([
        one_of("source", "/dev/urandom /dev/random /dev/hwrng").default_key().required(),
        int("max_bytes"),
        int("period"),
    ]);
    SEV = Props::new(
        ["allow-smt", "kernel-hashes", "no-debug", "no-key-sharing"]
            .map(flag)
            .into_iter()
            .chain([one_of("type", "std es snp").default_key().required()]),
    );
    SMBIOS = Props::new(
        ["family", "manufacturer", "product", "serial", "sku", "version"]
            .map(|name| text(name).pattern("[A-Za-z0-9+/]+={0,2}"))
            .into_iter()
            .chain([text("uuid").pattern("[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}"), flag("base64")]),
    );
    SPICE = Props::new([flag("foldersharing"), one_of("videostreaming", "off all filter")]);
    TDX = Props::new([
        one_of("type", "tdx").default_key().required(),
        flag("attestation").required(),
        int("vsock-cid").min(2),
        int("vsock-port").min(0),
    ]);
    USB = Props::new([
        text("host").default_key().pattern(r"(0x)?[0-9A-Fa-f]{4}:(0x)?[0-9A-Fa-f]{4}|\d+-\d+(\.\d+)*|(?i:spice)"),
        text("mapping").format(formats::config_id),
        flag("usb3"),
    ]);
    VGA = Props::new([
        one_of("type", "cirrus qxl qxl2 qxl3 qxl4 none serial0 serial1 serial2 serial3 std virtio virtio-gl vmware").default_key(),
        one_of("clipboard", "vnc"),
        int("memory").range(4, 512),
    ]);
    VIRTIOFS = Props::new([
        text("dirid").format(formats::config_id).default_key().required(),
        one_of("cache", "auto always metadata never"),
        flag("direct-io"),
        flag("expose-acl"),
        flag("expose-xattr"),
    ]);
    WATCHDOG = Props::new([
        one_of("model", "i6300esb ib700").default_key(),
        one_of("action", "reset shutdown poweroff pause debug none"),
    ]);
}

fn boot_device(name: &str) -> Verdict {
    let bootable = matches!(
        super::family(name),
        "ide" | "sata" | "scsi" | "virtio" | "net" | "usb" | "hostpci"
    );
    ensure(bootable && super::options::find(name).is_some(), || {
        format!("invalid boot device '{name}'")
    })
}

fn cpu_rule(cpu: &Fields) -> Verdict {
    let model = cpu.get("cputype").ok_or("CPU is missing cputype")?;
    if let Some(name) = model.strip_prefix("custom-") {
        return Err(format!("Custom cputype '{name}' not found"));
    }
    let is_variant = |suffix: &str| {
        let mut parts = suffix.split('-');
        parts.next() == Some("")
            && parts
                .all(|part| matches!(part, "IBRS" | "IBPB" | "noTSX") || super::family(part) == "v")
    };
    let known =
        CPU_FAMILIES.split(' ').any(|family| model.strip_prefix(family).is_some_and(is_variant));
    ensure(known, || {
        format!("Built-in cputype '{model}' is not defined (missing 'custom-' prefix?)")
    })?;
    let mut flags = cpu.get("flags").into_iter().flat_map(|flags| flags.split(';'));
    let supported =
        flags.all(|flag| CPU_FLAGS.split(' ').any(|known| flag.get(1..) == Some(known)));
    ensure(supported, || {
        format!("VM-specific CPU flags must be a subset of: {}", CPU_FLAGS.replace(' ', ", "))
    })?;
    ensure(!cpu.contains_key("reported-model"), || {
        "Property 'reported-model' not allowed in VM-specific CPU config.".into()
    })
}

pub(super) fn check_machine(value: &str) -> Result<()> {
    let machine = MACHINE.read(value);
    let [kind, iommu, width] =
        ["type", "viommu", "aw-bits"].map(|key| machine.get(key).map(String::as_str));
    match (iommu, width) {
        (Some("intel"), _) if !kind.is_some_and(|kind| kind.contains("q35")) => {
            fail!("to use Intel vIOMMU please set the machine type to q35")
        }
        (Some("intel"), Some(width)) if !matches!(width, "39" | "48") => {
            fail!("Intel vIOMMU supports only 39 or 48 bits as address width")
        }
        (None, Some(_)) => fail!("cannot set aw-bits if no vIOMMU is configured"),
        _ => Ok(()),
    }
}

pub(super) fn check_display(value: &str) -> Result<()> {
    let display = VGA.read(value);
    match display.get("type").filter(|kind| *kind == "none" || kind.starts_with("serial")) {
        Some(kind) if display.contains_key("clipboard") => {
            fail!("vga type {kind} is not compatible with VNC clipboard")
        }
        _ => Ok(()),
    }
}

pub(super) fn hotplug_features(value: &str) -> Verdict {
    let unknown = formats::split_list(value).find(|feature| {
        !matches!(*feature, "network" | "disk" | "cpu" | "memory" | "usb" | "cloudinit")
    });
    unknown
        .filter(|_| !matches!(value, "0" | "1"))
        .map_or(Ok(()), |feature| Err(format!("invalid hotplug feature '{feature}'")))
}

pub(super) fn hotplugs(guest: &Guest, feature: &str) -> bool {
    formats::split_list(
        guest.get("hotplug").filter(|value| *value != "1").unwrap_or("network,disk,usb"),
    )
    .any(|on| on == feature)
}

pub(super) fn has_agent(guest: &Guest) -> bool {
    guest
        .get("agent")
        .is_some_and(|agent| AGENT.read(agent).get("enabled").is_some_and(|on| on == "1"))
}

/// The network devices of a configuration, by slot.
pub(super) fn nics(config: &Fields) -> impl Iterator<Item = (&str, Fields)> {
    let slots = config.iter().filter(|(option, _)| super::family(option) == "net");
    slots.map(|(slot, value)| (slot.as_str(), NET.read(value)))
}

pub(super) fn boot_order(config: &Fields) -> Vec<String> {
    let boot = BOOT.read(config.get("boot").map_or("", String::as_str));
    boot.get("order")
        .into_iter()
        .flat_map(|order| formats::split_list(order))
        .map(str::to_owned)
        .collect()
}

pub(super) fn print_boot_order(devices: &[String]) -> String {
    if devices.is_empty() { " ".to_owned() } else { format!("order={}", devices.join(";")) }
}

pub(super) fn is_windows(ostype: Option<&str>) -> bool {
    ostype.is_some_and(|ostype| ostype.starts_with('w'))
}

/// Windows guests get a fixed machine version, so that an upgrade does not change their hardware.
pub(super) fn pinned_machine(
    cx: &Cx,
    ostype: Option<&str>,
    machine: Option<&str>,
) -> Option<String> {
    let mut fields = MACHINE.read(machine.unwrap_or_default());
    let chipset = match fields.get("type").map(String::as_str) {
        _ if !is_windows(ostype) => return None,
        None | Some("pc") => "i440fx",
        Some("q35") => "q35",
        Some(_) => return None,
    };
    fields.insert(
        "type".into(),
        format!("pc-{chipset}-{}", if cx.is_pve8() { "9.0" } else { "10.0+pve1" }),
    );
    Some(MACHINE.print(&fields))
}
