//! The options of a guest: how each is spelt, what its absence means, and when a change takes effect.

mod container;
mod vm;

use stead_pve_api::{PropertyString, Size, parse_flag};

use crate::GuestKind;

#[derive(Clone, Copy)]
pub(crate) struct Spec {
    name: &'static str,
    /// For `net0` to `net31`, 32. Zero for an option that has no number.
    slots: u16,
    pub(crate) shape: Shape,
    pub(crate) default: Option<&'static str>,
    pub(crate) timing: Timing,
    /// That of a NIC or a drive, where it is not a VM's.
    own_format: Option<Format>,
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
    /// At once if the device is new and PVE manages it; otherwise as `Restart`.
    WhenNew,
    /// PVE holds it as pending until the VM stops.
    Restart,
    /// Saved at once and never pending, but the guest reads it only when it boots.
    Boot,
}

use Shape::{Drive, Flag, Nic, Number, Prose, Set, SshKeys, Words};

const fn one(name: &'static str, shape: Shape, timing: Timing) -> Spec {
    Spec { name, slots: 0, shape, default: None, timing, own_format: None }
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

    const fn formatted(self, format: Format) -> Self {
        Self { own_format: Some(format), ..self }
    }

    const fn times(self, slots: u16) -> Self {
        Self { slots, ..self }
    }
}

/// `scsi` of `scsi0`.
pub(crate) fn family(option: &str) -> &str {
    option.trim_end_matches(|c: char| c.is_ascii_digit())
}

pub(crate) fn spec(kind: GuestKind, option: &str) -> Option<&'static Spec> {
    let digits = &option[family(option).len()..];
    let slot = digits.parse::<u16>().ok().filter(|slot| slot.to_string() == digits);
    let options = if kind == GuestKind::Vm { vm::OPTIONS } else { container::OPTIONS };
    options.iter().find(|spec| match spec.slots {
        0 => spec.name == option,
        slots => spec.name == family(option) && slot.is_some_and(|slot| slot < slots),
    })
}

impl Spec {
    pub(crate) fn format(&self) -> Option<Format> {
        match self.shape {
            Shape::Properties(format) => Some(format),
            Nic => self.own_format.or(Some(vm::NIC)),
            Drive => self.own_format.or(Some(vm::DRIVE)),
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
        let listed = self.1.iter().find(|(name, _)| *name == property);
        listed.map(|(_, default)| *default).or(property.contains(':').then_some("0"))
    }

    pub(crate) fn same(self, property: &str, a: &str, b: &str) -> bool {
        let canonical = |text: &str| match (property, self.default_of(property)) {
            (_, Some("0" | "1")) => tidy_flag(text),
            ("macaddr" | "hwaddr" | "uuid", _) => text.to_ascii_uppercase(),
            ("flags" | "trunks" | "mount" | "mountoptions", _) => {
                let words: std::collections::BTreeSet<&str> = text.split(';').collect();
                words.into_iter().collect::<Vec<_>>().join(";")
            }
            ("mp", _) => text.trim_matches('/').to_owned(),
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
pub fn same_value(kind: GuestKind, option: &str, property: Option<&str>, a: &str, b: &str) -> bool {
    a == b
        || spec(kind, option).is_some_and(|spec| match (property, spec.format()) {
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
    use crate::GuestKind::Vm;

    #[test]
    fn slots_have_a_range_and_one_spelling() {
        for known in ["scsi30", "numa", "numa0", "smbios1", "efidisk0", "scsihw"] {
            assert!(spec(Vm, known).is_some(), "{known}");
        }
        for unknown in ["scsi31", "scsi", "scsi01", "cores0", "ide99999999999", ""] {
            assert!(spec(Vm, unknown).is_none(), "{unknown}");
        }
    }

    #[test]
    fn what_pve_respells_is_the_same() {
        assert!(same_value(Vm, "tags", None, "b;a;B", "a;b"));
        assert!(same_value(Vm, "description", None, "trailing  \n\n\n", "trailing"));
        assert!(same_value(Vm, "hotplug", None, "1", "usb,network,disk"));
        assert!(same_value(Vm, "agent", Some("enabled"), "true", "1"));
        assert!(same_value(Vm, "net0", Some("macaddr"), "bc:24:11:00:00:0a", "BC:24:11:00:00:0A"));
        assert!(!same_value(Vm, "nameserver", None, "192.0.2.1 192.0.2.2", "192.0.2.2 192.0.2.1"));
        assert!(!same_value(Vm, "name", None, "01", "1"));
    }
}
