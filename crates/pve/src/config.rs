//! What is there.

use std::collections::BTreeMap;
use std::fmt;

use percent_encoding::percent_decode_str;
use stead_pve_api::{Json, Loose, PropertyString, Size, parse_flag};

use crate::GuestKind;
use crate::options::{Format, Shape, family, spec};

/// Stands for the cloud-init drive, in whichever slot it is. Its properties are `slot`, `storage`
/// and `format`.
pub const CLOUD_INIT: &str = "cloudinit";

/// Stands for a container's `lxc.idmap` lines, joined by `;`.
pub const ID_MAP: &str = "lxc.idmap";

const NIC_MODELS: &[&str] = &[
    "e1000",
    "e1000-82540em",
    "e1000-82544gc",
    "e1000-82545em",
    "e1000e",
    "i82551",
    "i82557b",
    "i82559er",
    "ne2k_isa",
    "ne2k_pci",
    "pcnet",
    "rtl8139",
    "virtio",
    "vmxnet3",
];

/// All that a plan needs to know of a guest, which need not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub node: String,
    pub config: Config,
    pub running: bool,
    pub pool: Option<String>,
}

/// The options of a guest, with pending values shown as if applied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    pub kind: GuestKind,
    pub(crate) options: BTreeMap<String, String>,
}

/// A volume that holds data: not a CD, a bind mount, or the cloud-init drive, which PVE generates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Volume {
    pub slot: String,
    /// `local-lvm:vm-100-disk-0`
    pub id: String,
    pub size: Option<Size>,
}

impl Config {
    pub fn empty(kind: GuestKind) -> Self {
        Self { kind, options: BTreeMap::new() }
    }

    pub fn from_json(kind: GuestKind, data: &Json) -> Self {
        let options = data.as_object().into_iter().flatten();
        let options = options.filter_map(|(name, value)| Some((name.clone(), value.text()?)));
        let id_map = id_map(data).map(|map| (ID_MAP.to_owned(), map));
        Self { kind, options: options.chain(id_map).collect() }
    }

    /// As stored. PVE gives one space for some options that were cleared; those are `None`.
    pub fn raw(&self, option: &str) -> Option<&str> {
        self.options
            .get(self.resolve(option)?)
            .map(String::as_str)
            .filter(|text| !text.trim().is_empty())
    }

    /// Every option, as stored.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.options.iter().map(|(option, text)| (option.as_str(), text.as_str()))
    }

    /// In plain, tidy text, or else PVE's default.
    pub fn value(&self, option: &str) -> Option<String> {
        let Some(spec) = spec(self.kind, option) else {
            return self.raw(option).map(str::to_owned);
        };
        let text = self.raw(option).or(spec.default)?;
        Some(match spec.shape {
            Shape::SshKeys => spec.tidy(&percent_decode_str(text).decode_utf8_lossy()),
            _ => spec.tidy(text),
        })
    }

    /// One property of an option, or else PVE's default. A NIC has `model` and `macaddr`; a drive
    /// also has the parts of its `file`: `storage`, `path` and `format`. `LIST:WORD` is a flag
    /// for whether the property `LIST` holds that word.
    pub fn property(&self, option: &str, property: &str) -> Option<String> {
        if let Some((list, word)) = property.split_once(':') {
            let words = self.property(option, list).unwrap_or_default();
            return Some(u8::from(words.split(';').any(|it| it == word)).to_string());
        }
        let spec = spec(self.kind, option)?;
        let properties = self.properties(option);
        if option == "smbios1" {
            return crate::reconcile::smbios::plain(&properties?, property);
        }
        let stored = properties.as_ref().and_then(|all| {
            let file = || all.get("file").filter(|_| spec.shape == Shape::Drive);
            match property {
                "slot" => self.resolve(option),
                "storage" => split_volume(file()?).0,
                "path" => Some(split_volume(file()?).1),
                "format" => all.get("format").or_else(|| Some(format_of(file()?))),
                _ => all.get(property),
            }
        });
        stored.or_else(|| spec.format()?.default_of(property)).map(str::to_owned)
    }

    pub fn is_template(&self) -> bool {
        self.is_on("template")
    }

    pub fn has_agent(&self) -> bool {
        self.property("agent", "enabled").and_then(|text| parse_flag(&text)) == Some(true)
    }

    /// Whether PVE can be asked for its addresses.
    pub fn reports_addresses(&self) -> bool {
        self.kind == GuestKind::Container || self.has_agent()
    }

    /// Whether one of a container's NICs is given an address, or asks the network for one.
    pub fn asks_for_address(&self) -> bool {
        let asks = |slot: &usize, family| {
            self.property(&format!("net{slot}"), family).is_some_and(|it| it != "manual")
        };
        self.slots("net").iter().any(|slot| asks(slot, "ip") || asks(slot, "ip6"))
    }

    /// The SMBIOS UUID. Unlike the VMID, no other guest ever gets it.
    pub fn uuid(&self) -> Option<String> {
        self.property("smbios1", "uuid")
    }

    /// Whether `machine` is what PVE made of `asked` (empty for none): for Windows it pins a version.
    pub fn has_pinned_machine(&self, asked: &str) -> bool {
        let prefix = match asked {
            "" | "pc" => "pc-i440fx-",
            "q35" => "pc-q35-",
            _ => return false,
        };
        self.raw("ostype").is_some_and(|system| system.starts_with('w'))
            && self.raw("machine").is_some_and(|it| it.starts_with(prefix) && !it.contains(','))
    }

    /// The numbers in use of a family such as `net`, in order.
    pub fn slots(&self, of_family: &str) -> Vec<usize> {
        let options = self.options.keys().filter(|option| self.raw(option).is_some());
        let mut slots: Vec<usize> =
            options.filter_map(|option| option.strip_prefix(of_family)?.parse().ok()).collect();
        slots.sort_unstable();
        slots
    }

    /// Those of its NICs, in upper case.
    pub fn mac_addresses(&self) -> Vec<String> {
        let mac = |slot| self.property(&format!("net{slot}"), self.kind.mac_property());
        self.slots("net").into_iter().filter_map(mac).map(|mac| mac.to_ascii_uppercase()).collect()
    }

    /// Attached or unused.
    pub fn volumes(&self) -> Vec<Volume> {
        self.drives().filter_map(|slot| self.volume(slot)).collect()
    }

    pub fn volume(&self, slot: &str) -> Option<Volume> {
        let drive = self.properties(slot)?;
        let id = drive.get("file").filter(|file| *file != "none" && !is_cloud_init(file))?;
        let size = drive.get("size").and_then(Size::parse);
        let is_bound = self.kind == GuestKind::Container && id.starts_with('/');
        (!is_bound && drive.get("media") != Some("cdrom")).then(|| Volume {
            slot: slot.to_owned(),
            id: id.to_owned(),
            size,
        })
    }

    pub fn is_on(&self, option: &str) -> bool {
        self.raw(option).and_then(parse_flag) == Some(true)
    }

    pub(crate) fn properties(&self, option: &str) -> Option<PropertyString> {
        let spec = spec(self.kind, option)?;
        Some(parse(spec.shape, spec.format()?, self.raw(option)?))
    }

    /// The slots that hold a drive of any kind.
    pub fn drives(&self) -> impl Iterator<Item = &str> {
        let is_drive =
            |option: &&str| spec(self.kind, option).is_some_and(|spec| spec.shape == Shape::Drive);
        self.options.keys().map(String::as_str).filter(is_drive)
    }

    pub fn cloud_init_slot(&self) -> Option<&str> {
        let on_a_bus = |slot: &&String| matches!(family(slot), "ide" | "sata" | "scsi");
        let holds_it = |slot: &&String| {
            self.properties(slot).is_some_and(|drive| drive.get("file").is_some_and(is_cloud_init))
        };
        self.options.keys().filter(on_a_bus).find(holds_it).map(String::as_str)
    }

    fn resolve<'a>(&'a self, option: &'a str) -> Option<&'a str> {
        if option == CLOUD_INIT { self.cloud_init_slot() } else { Some(option) }
    }
}

/// That of a VM.
impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Config {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(options: I) -> Self {
        let options = options.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { kind: GuestKind::Vm, options: options.collect() }
    }
}

impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.size {
            Some(size) => write!(f, "{} ({}, {size})", self.slot, self.id),
            None => write!(f, "{} ({})", self.slot, self.id),
        }
    }
}

fn id_map(config: &Json) -> Option<String> {
    let entries = config["lxc"].items().iter().filter(|entry| entry[0] == ID_MAP);
    let words =
        |entry: &Json| Some(entry[1].as_str()?.split_whitespace().collect::<Vec<_>>().join(" "));
    Some(entries.filter_map(words).collect::<Vec<_>>().join(";")).filter(|map| !map.is_empty())
}

/// With aliases spelt out: `virtio=MAC` is a model and an address, and `volume` is `file`.
pub(crate) fn parse(shape: Shape, format: Format, text: &str) -> PropertyString {
    let spell_out = |part: &str| match (shape, part.trim().split_once('=')) {
        (Shape::Nic, Some((model, mac))) if NIC_MODELS.contains(&model) => {
            format!("model={model},macaddr={mac}")
        }
        (Shape::Drive, Some(("volume", volume))) => format!("file={volume}"),
        _ => part.to_owned(),
    };
    PropertyString::parse(&text.split(',').map(spell_out).collect::<Vec<_>>().join(","), format.0)
}

/// The storage and the name within it. A device path or `none` has no storage.
pub(crate) fn split_volume(file: &str) -> (Option<&str>, &str) {
    match file.split_once(':') {
        Some((storage, path)) if !file.starts_with('/') => (Some(storage), path),
        _ => (None, file),
    }
}

pub(crate) fn is_cloud_init(file: &str) -> bool {
    let name = split_volume(file).1.rsplit('/').next().unwrap_or_default();
    let stem = name.split('.').next().unwrap_or_default();
    name == "cloudinit" || stem.starts_with("vm-") && stem.ends_with("-cloudinit")
}

/// Volumes on block storage have no extension, and are raw.
fn format_of(file: &str) -> &str {
    let extension = file.rsplit_once('.').map(|(_, extension)| extension);
    extension.filter(|extension| matches!(*extension, "qcow2" | "vmdk")).unwrap_or("raw")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of a PVE 9.2 server.
    #[test]
    fn a_recorded_configuration_reads_in_parts() {
        let config = Config::from_json(
            GuestKind::Vm,
            &serde_json::json!({
                "scsi0": "data:9000/base-9000-disk-0.qcow2/100/vm-100-disk-0.qcow2,size=128M",
                "ide2": "data:100/vm-100-cloudinit.qcow2,media=cdrom,size=4M",
                "ide0": "none,media=cdrom",
                "unused0": "data:100/vm-100-disk-1.raw",
                "net0": "virtio=BC:24:11:27:CD:53,bridge=vmbr0",
                "sshkeys": "ssh-ed25519%20AAAA%20user%2Ba%40example.test%0A",
                "memory": "current=512", "agent": "enabled=true", "cores": 2, "tags": " ",
            }),
        );
        let property = |option, name| config.property(option, name).unwrap();
        assert_eq!([property("scsi0", "storage"), property("scsi0", "format")], ["data", "qcow2"]);
        assert_eq!([property("net0", "model"), property("net0", "firewall")], ["virtio", "0"]);
        assert_eq!([property(CLOUD_INIT, "slot"), property("memory", "current")], ["ide2", "512"]);
        assert_eq!(config.value("sshkeys").unwrap(), "ssh-ed25519 AAAA user+a@example.test");
        assert_eq!((config.value("tags"), config.has_agent()), (None, true));
        let slots: Vec<String> = config.volumes().into_iter().map(|volume| volume.slot).collect();
        assert_eq!(slots, ["scsi0", "unused0"]);
    }
}
