//! What a backup holds. It is a volume whose `snapshots` are the data of the guest's disks, by slot,
//! and whose `details` keep the configuration and what else is known of each disk.

use super::prelude::*;

/// What a backup of a guest takes.
#[derive(Default)]
pub(super) struct BackupPlan {
    /// Slots and volume ids.
    pub(super) disks: Vec<(String, String)>,
    /// What the task says about it.
    pub(super) log: Vec<String>,
}

pub(super) struct Archive {
    pub(super) config: Fields,
    pub(super) path: String,
    volume: Volume,
}

fn section(details: &Fields, name: &str) -> Fields {
    let entry = |(key, value): (&String, &String)| {
        Some((key.strip_prefix(name)?.strip_prefix(':')?.to_owned(), value.clone()))
    };
    details.iter().filter_map(entry).collect()
}

fn in_section(name: &str, entries: Fields) -> impl Iterator<Item = (String, String)> {
    entries.into_iter().map(move |(key, value)| (format!("{name}:{key}"), value))
}

impl Archive {
    /// Copies a guest into a volume that is not yet on any storage.
    pub(super) fn pack(
        cx: &mut Cx,
        guest: &Guest,
        plan: &BackupPlan,
        format: &str,
    ) -> Result<Volume> {
        let mut archive = cx.new_volume("backup", format, 1 << 20, Some(guest.vmid));
        let mut config = guest.config.clone();
        config.retain(|name, _| !matches!(family(name), "lock" | "parent" | "unused"));
        archive.details.extend(in_section("config", config));
        archive.details.insert("subtype".into(), guest.kind.name().into());
        for (slot, volid) in &plan.disks {
            let disk = cx.volume(&cx.node, volid)?.clone();
            archive.size += disk.size / 100;
            archive.snapshots.insert(slot.clone(), cx.copy_data(disk.data)?);
            archive.details.extend(in_section(slot, disk.details));
            archive.details.insert(format!("size:{slot}"), disk.size.to_string());
            archive.details.insert(format!("format:{slot}"), disk.format);
        }
        if let Some(firewall) = cx.firewalls.get(&Level::Guest(guest.vmid)).cloned() {
            cx.firewalls.insert(Level::Backup(archive.data), firewall);
        }
        Ok(archive)
    }

    /// Not for a caller who may only back the guest up.
    pub(super) fn unpack_firewall(&self, cx: &mut Cx, args: &Args) {
        let scope = rights::Scope { vmid: args.vmid(), pool: args.get("pool") };
        let saved = cx.firewalls.get(&Level::Backup(self.volume.data)).cloned();
        if let Some(firewall) = saved.filter(|_| scope.require_allocation(cx).is_ok()) {
            cx.firewalls.insert(Level::Guest(scope.vmid), firewall);
        }
    }

    /// Opens the backup with this volume id, or at this path of a storage.
    pub(super) fn open(cx: &Cx, source: &str) -> Result<Self> {
        let volid = cx.volid_of_path(source).unwrap_or_else(|| source.to_owned());
        if volid.starts_with('/') {
            fail!("can't find file '{volid}'");
        }
        let (volume, (storage, name)) =
            (cx.volume(&cx.node, &volid)?.clone(), cx.parse_volid(&volid)?);
        Ok(Self {
            config: section(&volume.details, "config"),
            path: storage.path_of(name.name),
            volume,
        })
    }

    /// The same, for a restore as a guest of this kind.
    pub(super) fn read(cx: &Cx, source: &str, kind: GuestKind) -> Result<Self> {
        let archive = Self::open(cx, source)?;
        match kind {
            _ if archive.volume.details.get("subtype").is_some_and(|own| own == kind.name()) => {
                Ok(archive)
            }
            GuestKind::Lxc => fail!("ERROR: archive contains no configuration file"),
            GuestKind::Qemu => fail!(
                "ERROR: file '{}' does not look like a QemuServer vzdump backup",
                archive.path
            ),
        }
    }

    pub(super) fn owner(&self) -> Option<u32> {
        self.volume.owner
    }

    /// The size and format of the disk that it holds for a slot.
    pub(super) fn disk(&self, slot: &str) -> Option<(u64, &str)> {
        let detail = |name| self.volume.details.get(&format!("{name}:{slot}"));
        Some((detail("size")?.parse().ok()?, detail("format")?))
    }

    /// Fills a new volume with what the backup holds for a slot, if anything.
    pub(super) fn unpack(&self, cx: &mut Cx, slot: &str, volid: &str) -> Result<()> {
        let Some(&saved) = self.volume.snapshots.get(slot) else { return Ok(()) };
        let (node, data) = (cx.node.clone(), cx.copy_data(saved)?);
        let volume = cx.volume_mut(&node, volid)?;
        volume.details = section(&self.volume.details, slot);
        let replaced = std::mem::replace(&mut volume.data, data);
        cx.data.free(replaced);
        Ok(())
    }

    /// The configuration file, as `extractconfig` gives it.
    pub(super) fn config_file(&self) -> String {
        const ESCAPED: &percent_encoding::AsciiSet =
            &percent_encoding::CONTROLS.add(b':').add(b'%');
        let description = self.config.get("description").map_or("", String::as_str);
        let comments = description
            .lines()
            .map(|line| format!("#{}\n", percent_encoding::utf8_percent_encode(line, ESCAPED)));
        let options = self.config.iter().filter(|(name, _)| *name != "description");
        let hints = disks(&self.config)
            .filter(|(slot, _)| !matches!(family(slot), "rootfs" | "mp"))
            .filter_map(|(slot, volid)| {
                let (storage, (_, format)) = (volid.split(':').next()?, self.disk(slot)?);
                Some(format!("#qmdump#map:{slot}:drive-{slot}:{storage}:{format}:\n"))
            });
        comments
            .chain(options.map(|(name, value)| format!("{name}: {value}\n")))
            .chain(hints)
            .collect()
    }
}
