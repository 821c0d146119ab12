//! The options of a VM: how each is spelt, what its absence means, and when a change takes effect.

use stead_pve_api::{PropertyString, Size, parse_flag};

use crate::CLOUD_INIT;

#[derive(Clone, Copy)]
pub(crate) struct Spec {
    name: &'static str,
    /// For `net0` to `net31`, 32. Zero for an option that has no number.
    slots: u16,
    pub(crate) shape: Shape,
    pub(crate) default: Option<&'static str>,
    pub(crate) timing: Timing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Text,
    Flag,
    Number,
    /// Words in an order that matters, joined by spaces.
    Words,
    /// Words in any order and case, joined by this character.
    Set(char),
    /// Loses the white space around it.
    Prose,
    /// Lines, stored with a percent-encoding of their own.
    SshKeys,
    /// Cannot be read back.
    Secret,
    Properties(Format),
    Nic,
    Drive,
}

/// The key that may go unnamed, and what absent properties mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format(pub(crate) &'static str, &'static [(&'static str, &'static str)]);

/// When a change to a running VM takes effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    AtOnce,
    /// At once if PVE and the guest manage it, and if `hotplug` lists this feature.
    Hotplug(&'static str),
    /// PVE holds it as pending until the VM stops.
    Restart,
    /// Saved at once and never pending, but cloud-init reads it only when the guest boots.
    Boot,
}

use Shape::{Drive, Flag, Nic, Number, Prose, Secret, Set, SshKeys, Text, Words};
use Timing::{AtOnce, Boot, Hotplug, Restart};

const fn one(name: &'static str, shape: Shape, timing: Timing) -> Spec {
    Spec { name, slots: 0, shape, default: None, timing }
}

const fn properties(
    default_key: &'static str,
    defaults: &'static [(&'static str, &'static str)],
) -> Shape {
    Shape::Properties(Format(default_key, defaults))
}

impl Spec {
    const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn times(self, slots: u16) -> Self {
        Self { slots, ..self }
    }
}

const NIC: Format = Format("model", &[("firewall", "0"), ("link_down", "0"), ("bridge", "")]);
const DRIVE: Format = Format(
    "file",
    &[
        ("aio", "io_uring"),
        ("backup", "1"),
        ("cache", "none"),
        ("discard", "ignore"),
        ("efitype", "2m"),
        ("iothread", "0"),
        ("media", "disk"),
        ("pre-enrolled-keys", "0"),
        ("replicate", "1"),
        ("ro", "0"),
        ("shared", "0"),
        ("ssd", "0"),
        ("storage", ""),
        ("version", "v1.2"),
    ],
);
const AGENT: Shape =
    properties("enabled", &[("enabled", "0"), ("fstrim_cloned_disks", "0"), ("type", "virtio")]);
const PCI: Shape = properties("host", &[("pcie", "0"), ("rombar", "1"), ("x-vga", "0")]);
const SEV: Shape = properties(
    "type",
    &[("allow-smt", "1"), ("kernel-hashes", "0"), ("no-debug", "0"), ("no-key-sharing", "0")],
);
const VIRTIOFS: Shape = properties(
    "dirid",
    &[("cache", "auto"), ("direct-io", "0"), ("expose-acl", "0"), ("expose-xattr", "0")],
);
const PLAIN: Shape = properties("", &[]);

const OPTIONS: &[Spec] = &[
    one("acpi", Flag, Restart).or("1"),
    one("affinity", Text, Restart),
    one("agent", AGENT, Restart),
    one("allow-ksm", Flag, Restart).or("1"),
    one("amd-sev", SEV, Restart),
    one("arch", Text, Restart),
    one("args", Text, Restart),
    one("audio", properties("", &[("driver", "spice")]), Restart).times(1),
    one("autostart", Flag, Restart).or("0"),
    one("balloon", Number, Hotplug("")),
    one("bios", Text, Restart).or("seabios"),
    one("boot", properties("legacy", &[]), Restart),
    one("bootdisk", Text, Restart),
    one("cicustom", PLAIN, Boot),
    one("cipassword", Secret, Boot),
    one("citype", Text, Boot),
    one("ciupgrade", Flag, Boot).or("1"),
    one("ciuser", Text, Boot),
    one(CLOUD_INIT, Drive, Restart),
    one("cores", Number, Restart).or("1"),
    one("cpu", properties("cputype", &[]), Restart),
    one("cpulimit", Number, AtOnce).or("0"),
    one("cpuunits", Number, AtOnce),
    one("description", Prose, AtOnce),
    one("efidisk", Drive, Restart).times(1),
    one("freeze", Flag, Restart).or("0"),
    one("hookscript", Text, AtOnce),
    one("hostpci", PCI, Restart).times(16),
    one("hotplug", Set(','), Hotplug("")).or("disk,network,usb"),
    one("hugepages", Text, Restart),
    one("ide", Drive, Restart).times(4),
    one("intel-tdx", properties("type", &[]), Restart),
    one("ipconfig", PLAIN, Boot).times(32),
    one("ivshmem", PLAIN, Restart),
    one("keephugepages", Flag, Restart).or("0"),
    one("keyboard", Text, Restart),
    one("kvm", Flag, Restart).or("1"),
    one("localtime", Flag, Restart),
    one("lock", Text, AtOnce),
    one("machine", Text, Restart),
    one("memory", properties("current", &[("current", "512")]), Hotplug("memory")),
    one("migrate_downtime", Number, AtOnce).or("0.1"),
    one("migrate_speed", Number, AtOnce).or("0"),
    one("name", Text, AtOnce),
    one("nameserver", Words, Boot),
    one("net", Nic, Hotplug("network")).times(32),
    one("numa", Flag, Restart).or("0"),
    one("numa", PLAIN, Restart).times(8),
    one("onboot", Flag, AtOnce).or("0"),
    one("ostype", Text, Restart),
    one("parallel", Text, Restart).times(3),
    one("protection", Flag, AtOnce).or("0"),
    one("reboot", Flag, Restart).or("1"),
    one("rng", properties("source", &[]), Restart).times(1),
    one("sata", Drive, Restart).times(6),
    one("scsi", Drive, Hotplug("disk")).times(31),
    one("scsihw", Text, Restart).or("lsi"),
    one("searchdomain", Text, Boot),
    one("serial", Text, Restart).times(4),
    one("shares", Number, AtOnce).or("1000"),
    one("smbios1", PLAIN, Restart),
    one("smp", Number, Restart).or("1"),
    one("sockets", Number, Restart).or("1"),
    one("spice_enhancements", PLAIN, Restart),
    one("sshkeys", SshKeys, Boot),
    one("startdate", Text, Restart).or("now"),
    one("startup", properties("order", &[]), AtOnce),
    one("tablet", Flag, Hotplug("usb")).or("1"),
    one("tags", Set(';'), AtOnce),
    one("tdf", Flag, Restart).or("0"),
    one("tpmstate", Drive, Restart).times(1),
    one("unused", Drive, AtOnce).times(256),
    one("usb", properties("host", &[("usb3", "0")]), Hotplug("usb")).times(14),
    one("vcpus", Number, Hotplug("cpu")),
    one("vga", properties("type", &[("type", "std")]), Restart),
    one("virtio", Drive, Hotplug("disk")).times(16),
    one("virtiofs", VIRTIOFS, Restart).times(10),
    one("vmgenid", Text, Restart),
    one("vmstatestorage", Text, AtOnce),
    one("watchdog", properties("model", &[]), Restart),
];

/// `scsi` of `scsi0`.
pub(crate) fn family(option: &str) -> &str {
    option.trim_end_matches(|c: char| c.is_ascii_digit())
}

pub(crate) fn spec(option: &str) -> Option<&'static Spec> {
    let digits = &option[family(option).len()..];
    let slot = digits.parse::<u16>().ok().filter(|slot| slot.to_string() == digits);
    OPTIONS.iter().find(|spec| match spec.slots {
        0 => spec.name == option,
        slots => spec.name == family(option) && slot.is_some_and(|slot| slot < slots),
    })
}

impl Spec {
    pub(crate) fn format(&self) -> Option<Format> {
        match self.shape {
            Shape::Properties(format) => Some(format),
            Nic => Some(NIC),
            Drive => Some(DRIVE),
            _ => None,
        }
    }

    /// The spelling that is sent: tidy, but with the user's order and case.
    pub(crate) fn tidy(&self, text: &str) -> String {
        let words = || text.split([',', ';', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        match self.shape {
            Flag => tidy_flag(text),
            Number => tidy_number(text),
            Words => words().collect::<Vec<_>>().join(" "),
            Set(joint) => words().collect::<Vec<_>>().join(&joint.to_string()),
            Prose => text.trim().replace("\r\n", "\n"),
            SshKeys => {
                let keys = text.lines().map(str::trim).filter(|line| !line.is_empty());
                keys.collect::<Vec<_>>().join("\n")
            }
            _ => text.to_owned(),
        }
    }

    pub(crate) fn same(&self, a: &str, b: &str) -> bool {
        let canonical = |text: &str| match self.shape {
            Set(joint) => {
                let text = self.tidy(text).to_lowercase();
                // For `hotplug`, 1 stands for the default features.
                let text = self.default.filter(|_| text == "1").unwrap_or(&text);
                let words: std::collections::BTreeSet<&str> = text.split(joint).collect();
                words.into_iter().collect::<Vec<_>>().join(";")
            }
            _ => self.tidy(text),
        };
        canonical(a) == canonical(b)
    }
}

impl Format {
    pub(crate) fn default_of(self, property: &str) -> Option<&'static str> {
        self.1.iter().find(|(name, _)| *name == property).map(|(_, default)| *default)
    }

    pub(crate) fn same(self, property: &str, a: &str, b: &str) -> bool {
        let canonical = |text: &str| match (property, self.default_of(property)) {
            (_, Some("0" | "1")) => tidy_flag(text),
            ("macaddr" | "uuid", _) => text.to_ascii_uppercase(),
            ("flags" | "trunks", _) => {
                let words: std::collections::BTreeSet<&str> = text.split(';').collect();
                words.into_iter().collect::<Vec<_>>().join(";")
            }
            ("size", _) => Size::parse(text).map_or_else(|| text.into(), |size| size.to_string()),
            _ if property == "rate" || property.starts_with("mbps") => tidy_number(text),
            _ => text.to_owned(),
        };
        canonical(a) == canonical(b)
    }

    /// Whether the two mean the same, whatever their order and whichever defaults they spell out.
    pub(crate) fn same_properties(self, a: &PropertyString, b: &PropertyString) -> bool {
        let within = |one: &PropertyString, other: &PropertyString| {
            one.iter().all(|(name, value)| {
                let theirs = other.get(name).or(self.default_of(name));
                theirs.is_some_and(|theirs| self.same(name, value, theirs))
            })
        };
        within(a, b) && within(b, a)
    }
}

/// Whether two spellings of an option, or of one of its properties, are the same to PVE.
pub fn same_value(option: &str, property: Option<&str>, a: &str, b: &str) -> bool {
    a == b
        || spec(option).is_some_and(|spec| match (property, spec.format()) {
            (Some(property), Some(format)) => format.same(property, a, b),
            (None, Some(format)) => {
                let parse = |text| crate::config::parse(spec.shape, format, text);
                format.same_properties(&parse(a), &parse(b))
            }
            _ => spec.same(a, b),
        })
}

fn tidy_flag(text: &str) -> String {
    parse_flag(text).map_or_else(|| text.to_owned(), |flag| u8::from(flag).to_string())
}

fn tidy_number(text: &str) -> String {
    text.trim().parse::<f64>().map_or_else(|_| text.to_owned(), |number| number.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_have_a_range_and_one_spelling() {
        for known in ["scsi30", "numa", "numa0", "smbios1", "efidisk0", "scsihw"] {
            assert!(spec(known).is_some(), "{known}");
        }
        for unknown in ["scsi31", "scsi", "scsi01", "cores0", "ide99999999999", ""] {
            assert!(spec(unknown).is_none(), "{unknown}");
        }
    }

    #[test]
    fn what_pve_respells_is_the_same() {
        assert!(same_value("tags", None, "b;a;B", "a;b"));
        assert!(same_value("description", None, "trailing  \n\n\n", "trailing"));
        assert!(same_value("hotplug", None, "1", "usb,network,disk"));
        assert!(same_value("agent", Some("enabled"), "true", "1"));
        assert!(same_value("net0", Some("macaddr"), "bc:24:11:00:00:0a", "BC:24:11:00:00:0A"));
        assert!(!same_value("nameserver", None, "192.0.2.1 192.0.2.2", "192.0.2.2 192.0.2.1"));
        assert!(!same_value("name", None, "01", "1"));
    }
}
