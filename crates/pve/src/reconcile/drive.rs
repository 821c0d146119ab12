//! Disks and CD drives. They pair by slot, and a slot that has a disk is never allocated anew.

use stead_core::Diagnostic;
use stead_pve_api::{PropertyString, Size};

use super::device::merge;
use super::{Draft, Fault};
use crate::config::split_volume;
use crate::options::{Format, Spec, family, spec};
use crate::wanted::{Properties, Setting};
use crate::{CLOUD_INIT, Config, Volume, Want};

/// These describe the volume. They are met by allocating, moving or growing it, not by an edit.
const OF_THE_VOLUME: &[&str] = &["file", "storage", "path", "size", "format", "import-from"];

struct Slot<'a> {
    name: &'a str,
    config: &'a Config,
    format: Format,
    wanted: &'a Properties,
}

pub(super) fn reconcile(
    config: &Config,
    name: &str,
    setting: &Setting,
    draft: &mut Draft,
) -> Result<(), Fault> {
    let is_taken = draft.cloud_init_slot.as_deref() == Some(name);
    let (wanted, format) = match (setting, spec(config.kind, name).and_then(Spec::format)) {
        (Setting::Properties(wanted), Some(format)) => (wanted, format),
        // The cloud-init drive has taken the slot from whatever was there.
        (Setting::Whole(Want::Unset), _) if is_taken => return Ok(()),
        (Setting::Whole(want), _) => {
            draft.edit(config, name, want.clone());
            return Ok(());
        }
        (Setting::Properties(_), None) => return Ok(()),
    };
    if is_taken || config.cloud_init_slot() == Some(name) {
        let error = Diagnostic::error(format!("the slot {name} is that of the {CLOUD_INIT} drive"))
            .hint("give one of the two another slot");
        return Err(Fault::new(name, error));
    }
    if family(name) == "unused" {
        return Err(Fault::new(name, Diagnostic::error(format!("`{name}` can only be removed"))));
    }
    let slot = Slot { name, config, format, wanted };
    let is_cd = match wanted.get("media") {
        Some(media) => media == "cdrom",
        None => {
            wanted.get("storage").is_none()
                && config.property(name, "media").as_deref() == Some("cdrom")
        }
    };
    match (config.volume(name), slot.named_volume()) {
        (Some(disk), _) if is_cd => {
            let error = Diagnostic::error(format!("a CD drive would displace the disk {disk}"))
                .hint("give the CD drive another slot");
            Err(Fault::new(name, error))
        }
        (None, file) if is_cd => slot.insert(file.as_deref(), draft),
        (Some(disk), file) if file.as_ref().is_none_or(|file| *file == disk.id) => {
            slot.adjust(&disk, draft)
        }
        (_, Some(file)) => slot.insert(Some(&file), draft),
        (_, None) => slot.allocate(draft),
    }
}

impl Slot<'_> {
    /// The volume, when an existing one is asked for by name.
    fn named_volume(&self) -> Option<String> {
        if let Some(file) = self.wanted.get("file") {
            return Some(file.to_owned());
        }
        let path = self.wanted.get("path")?;
        let storage = match self.wanted.wants.get("storage") {
            Some(Want::Set(storage)) => Some(storage.clone()),
            Some(Want::Unset) => None,
            _ => self.config.property(self.name, "storage"),
        };
        Some(match storage.filter(|storage| !storage.is_empty()) {
            Some(storage) => format!("{storage}:{path}"),
            None => path.to_owned(),
        })
    }

    fn size(&self) -> Result<Option<Size>, Fault> {
        let parse = |text| {
            Size::parse(text).ok_or_else(|| {
                Fault::of(self.name, "size", Diagnostic::error(format!("`{text}` is not a size")))
            })
        };
        self.wanted.get("size").map(parse).transpose()
    }

    fn merged(&self, current: Option<&PropertyString>) -> Result<PropertyString, Fault> {
        let lasting = ["file", "size", "format"];
        let merged = merge(self.name, self.format, current, self.wanted, &lasting, OF_THE_VOLUME)?;
        let refused: &[&'static str] = match family(self.name) {
            "virtio" => &["ssd", "queues"],
            "ide" | "sata" => &["iothread", "queues"],
            _ => &[],
        };
        match refused.iter().find(|property| merged.get(property).is_some()) {
            Some(property) => {
                let summary = format!("a disk in {} cannot have `{property}`", self.name);
                Err(Fault::of(
                    self.name,
                    property,
                    Diagnostic::error(summary).hint("use a scsi slot"),
                ))
            }
            None => Ok(merged),
        }
    }

    fn set(&self, drive: &mut PropertyString, property: &str, value: &str) -> Result<(), Fault> {
        drive.set(property, value).map_err(|error| Fault::new(self.name, error))
    }

    fn write(&self, current: Option<&PropertyString>, mut new: PropertyString, draft: &mut Draft) {
        let is_open = |(name, want): (&String, &Want)| {
            *want == Want::Unknown && (name == "file" || !OF_THE_VOLUME.contains(&name.as_str()))
        };
        if self.wanted.wants.iter().any(is_open) {
            draft.edit(self.config, self.name, Want::Unknown);
        } else if !current.is_some_and(|current| self.format.same_properties(current, &new)) {
            // PVE fills in the true size.
            new.remove("size");
            draft.edit(self.config, self.name, Want::Set(new.to_string()));
        }
    }

    /// Puts a CD or an existing volume in the slot. A disk that was there becomes `unusedN`.
    fn insert(&self, file: Option<&str>, draft: &mut Draft) -> Result<(), Fault> {
        let current = self.config.properties(self.name);
        let mut new = self.merged(current.as_ref())?;
        match file {
            Some(file) if new.get("file") != Some(file) => {
                new.remove("format");
                self.set(&mut new, "file", file)?;
            }
            None if current.is_none() => self.set(&mut new, "file", "none")?,
            _ => {}
        }
        if self.wanted.get("media").is_none() && self.wanted.get("storage").is_some() {
            new.remove("media");
        }
        if let Some(size) = self.size()?.filter(|_| file.is_some_and(|it| !it.starts_with('/'))) {
            draft.growths.insert(self.name.to_owned(), size);
        }
        self.write(current.as_ref(), new, draft);
        Ok(())
    }

    /// Changes the disk that is there, and keeps its data.
    fn adjust(&self, disk: &Volume, draft: &mut Draft) -> Result<(), Fault> {
        let current = self.config.properties(self.name);
        let new = self.merged(current.as_ref())?;
        for fixed in ["efitype", "version"] {
            let old = self.config.property(self.name, fixed);
            if old.as_deref() != new.get(fixed).or(self.format.default_of(fixed)) {
                let old = old.unwrap_or_default();
                let summary = format!("{} was made as `{old}`, which cannot change", self.name);
                return Err(Fault::of(self.name, fixed, Diagnostic::error(summary)));
            }
        }
        self.write(current.as_ref(), new, draft);
        // A device that is passed through has no storage to move it on or to grow it in.
        let Some(storage) = split_volume(&disk.id).0 else { return Ok(()) };
        let target = self.wanted.get("storage").unwrap_or(storage);
        let old_format = self.config.property(self.name, "format");
        let format = self.wanted.get("format");
        if target != storage || format.is_some_and(|format| Some(format) != old_format.as_deref()) {
            draft
                .moves
                .insert(self.name.to_owned(), (target.to_owned(), format.map(str::to_owned)));
        }
        match (self.size()?.filter(|_| !self.has_fixed_size()), disk.size) {
            (Some(size), Some(old)) if size < old => {
                let summary = format!("{} cannot shrink from {old} to {size}", self.name);
                let error = Diagnostic::error(summary).hint(format!("ask for {old} or more"));
                return Err(Fault::of(self.name, "size", error));
            }
            (Some(size), Some(old)) if size > old => {
                draft.growths.insert(self.name.to_owned(), size);
            }
            _ => {}
        }
        Ok(())
    }

    fn allocate(&self, draft: &mut Draft) -> Result<(), Fault> {
        let mut new = self.merged(None)?;
        if self.wanted.has_unknown() {
            draft.edit(self.config, self.name, Want::Unknown);
            return Ok(());
        }
        let (size, source) = (self.size()?, self.wanted.get("import-from"));
        let gib = match source {
            Some(_) => Some("0".to_owned()),
            None if self.has_fixed_size() => Some("1".to_owned()),
            None => size.map(Size::gib_text),
        };
        let (Some(storage), Some(gib)) = (self.wanted.get("storage"), gib) else {
            let summary = format!("the new disk {} needs a storage and a size", self.name);
            return Err(Fault::new(self.name, Diagnostic::error(summary)));
        };
        self.set(&mut new, "file", &format!("{storage}:{gib}"))?;
        for property in ["format", "import-from"] {
            if let Some(value) = self.wanted.get(property) {
                self.set(&mut new, property, value)?;
            }
        }
        if let Some(size) = size.filter(|_| source.is_some() && !self.has_fixed_size()) {
            draft.growths.insert(self.name.to_owned(), size);
        }
        self.write(None, new, draft);
        Ok(())
    }

    fn has_fixed_size(&self) -> bool {
        matches!(family(self.name), "efidisk" | "tpmstate")
    }
}
