//! What lies on the storages: guests' disks, and files such as ISOs and backups.

use std::collections::BTreeMap;

use super::{Family, Storage, World, now};
use crate::api::formats::{self, is_digits};
use crate::api::{Failure, Fields, Result, fail};
use crate::machines::DataId;

#[derive(Clone, Debug)]
pub(crate) struct Volume {
    /// `images`, `rootdir`, `iso` and so on.
    pub(crate) content: &'static str,
    pub(crate) format: String,
    pub(crate) size: u64,
    pub(crate) owner: Option<u32>,
    pub(crate) ctime: i64,
    /// The name of the template's volume that a linked clone rests on.
    pub(crate) base: Option<String>,
    pub(crate) data: DataId,
    pub(crate) snapshots: BTreeMap<String, DataId>,
    /// Whatever else is kept with it, such as a backup's notes.
    pub(crate) details: Fields,
}

impl Volume {
    pub(crate) fn is_disk(&self) -> bool {
        matches!(self.content, "images" | "rootdir")
    }

    pub(crate) fn is_protected(&self) -> bool {
        self.details.get("protected").is_some_and(|on| on == "1")
    }
}

/// Where a volume is. Its name leaves out any base.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) storage: String,
    /// Empty on shared storage.
    pub(crate) node: String,
    pub(crate) name: String,
}

impl Place {
    pub(crate) fn new(storage: &Storage, node: &str, name: &str) -> Self {
        let node = if storage.is_shared() { "" } else { node };
        Self { storage: storage.id.clone(), node: node.to_owned(), name: name.to_owned() }
    }

    pub(crate) fn volid(&self, volume: &Volume) -> String {
        match &volume.base {
            Some(base) => format!("{}:{base}/{}", self.storage, self.name),
            None => format!("{}:{}", self.storage, self.name),
        }
    }

    pub(crate) fn is_base(&self) -> bool {
        self.name.rsplit('/').next().is_some_and(|file| file.starts_with("base-"))
    }
}

pub(crate) type Volumes = BTreeMap<Place, Volume>;

/// What a volume's name alone tells.
pub(crate) struct VolumeName<'a> {
    pub(crate) content: &'static str,
    pub(crate) owner: Option<u32>,
    /// Without any base.
    pub(crate) name: &'a str,
}

impl Storage {
    pub(crate) fn parse_name<'a>(&self, full: &'a str) -> Result<VolumeName<'a>> {
        let parts: Vec<_> = full.split('/').collect();
        let image = |owner: &str, name| {
            Some(VolumeName { content: "images", owner: Some(owner.parse().ok()?), name })
        };
        let parsed = match (self.family(), parts.as_slice()) {
            (Family::Files, [owner, file] | [_, _, owner, file])
                if is_digits(owner) && file.contains('.') =>
            {
                image(owner, &full[full.len() - owner.len() - file.len() - 1..])
            }
            (Family::Files, [folder, file]) if !file.is_empty() => {
                ["iso", "vztmpl", "backup", "import", "snippets"]
                    .into_iter()
                    .find(|content| content == folder)
                    .map(|content| VolumeName { content, owner: None, name: full })
            }
            (Family::Other, ["backup", ..]) => {
                Some(VolumeName { content: "backup", owner: None, name: full })
            }
            (Family::Files, _) => None,
            (_, [name] | [_, name]) => match name.splitn(3, '-').collect::<Vec<_>>()[..] {
                ["vm" | "base" | "subvol" | "basevol", owner, _] => image(owner, name),
                _ => None,
            },
            _ => None,
        };
        let family = match self.family() {
            Family::Files | Family::Other => "directory",
            Family::LvmThin | Family::Lvm => "lvm",
            Family::Zfs => "zfs",
            Family::Rbd => "rbd",
        };
        parsed.ok_or_else(|| Failure::new(format!("unable to parse {family} volume name '{full}'")))
    }

    /// The name of a guest's volume, given a stem such as `vm-100-disk-0`.
    pub(crate) fn image_name(&self, vmid: u32, stem: &str, format: &str) -> String {
        if self.family() == Family::Files {
            format!("{vmid}/{stem}.{format}")
        } else {
            stem.to_owned()
        }
    }
}

impl World {
    /// The storage of a volume id, and what its name tells. The volume need not exist.
    pub(crate) fn parse_volid<'a>(&self, volid: &'a str) -> Result<(&Storage, VolumeName<'a>)> {
        formats::volume_id(volid).map_err(Failure::new)?;
        let (storage, name) = volid.split_once(':').unwrap_or_default();
        let storage = self.storage(storage)?;
        Ok((storage, storage.parse_name(name)?))
    }

    /// Where a volume id points, seen from a node.
    pub(crate) fn place(&self, node: &str, volid: &str) -> Result<Place> {
        let (storage, parsed) = self.parse_volid(volid)?;
        Ok(Place::new(self.active_storage(node, &storage.id)?, node, parsed.name))
    }

    pub(crate) fn volume(&self, node: &str, volid: &str) -> Result<&Volume> {
        self.volumes.get(&self.place(node, volid)?).ok_or_else(|| no_such_volume(volid))
    }

    pub(crate) fn volume_mut(&mut self, node: &str, volid: &str) -> Result<&mut Volume> {
        let place = self.place(node, volid)?;
        self.volumes.get_mut(&place).ok_or_else(|| no_such_volume(volid))
    }

    /// The volumes on a storage whose names start with `prefix`, as a node sees them.
    pub(crate) fn volumes_on(
        &self,
        storage: &Storage,
        node: &str,
        prefix: &str,
    ) -> impl Iterator<Item = (&Place, &Volume)> + use<'_> {
        let first = Place::new(storage, node, prefix);
        self.volumes.range(first.clone()..).take_while(move |(place, _)| {
            place.storage == first.storage
                && place.node == first.node
                && place.name.starts_with(&first.name)
        })
    }

    /// An empty volume, not yet on any storage.
    pub(crate) fn new_volume(
        &mut self,
        content: &'static str,
        format: &str,
        size: u64,
        owner: Option<u32>,
    ) -> Volume {
        Volume {
            content,
            format: format.to_owned(),
            size,
            owner,
            ctime: now(),
            base: None,
            data: self.data.fresh(),
            snapshots: BTreeMap::new(),
            details: Fields::new(),
        }
    }

    /// The place for a guest's next `vm-N-disk-M` (or `subvol-N-disk-M`).
    pub(crate) fn free_disk_place(
        &self,
        storage: &Storage,
        node: &str,
        vmid: u32,
        format: &str,
    ) -> Place {
        let folder =
            if storage.family() == Family::Files { format!("{vmid}/") } else { String::new() };
        let taken = |number: &u32| {
            ["vm", "base", "subvol", "basevol"].iter().any(|kind| {
                let stem = format!("{folder}{kind}-{vmid}-disk-{number}");
                self.volumes_on(storage, node, &stem)
                    .any(|(place, _)| place.name.split('.').next() == Some(&stem))
            })
        };
        let number = (0..u32::MAX).find(|number| !taken(number)).unwrap_or_default();
        let kind = if format == "subvol" { "subvol" } else { "vm" };
        Place::new(
            storage,
            node,
            &storage.image_name(vmid, &format!("{kind}-{vmid}-disk-{number}"), format),
        )
    }

    /// The volume that a path on a node stands for, whether or not it exists.
    pub(crate) fn volid_of_path(&self, path: &str) -> Option<String> {
        let mut tail = path.rsplit('/');
        let (file, parent) = (tail.next()?, tail.next()?);
        let names = [parent, "vztmpl", "backup"].map(|folder| format!("{folder}/{file}"));
        self.storages.values().filter(|storage| storage.family() == Family::Files).find_map(
            |storage| {
                let name = names.iter().find(|name| {
                    storage.path_of(name) == path && storage.parse_name(name).is_ok()
                })?;
                Some(format!("{}:{name}", storage.id))
            },
        )
    }

    /// Notes a file that reached a node outside the API. In a storage's folder it becomes a volume.
    pub(crate) fn place_file(&mut self, node: &str, path: &str, size: u64) -> Result<()> {
        self.require_node(node)?;
        let Some(volid) = self.volid_of_path(path) else {
            self.nodes[node].files.insert(path.to_owned(), size);
            return Ok(());
        };
        let (place, (_, VolumeName { content, owner, .. })) =
            (self.place(node, &volid)?, self.parse_volid(&volid)?);
        let format = if content == "snippets" {
            "snippet"
        } else {
            path.rsplit('.').next().unwrap_or_default()
        };
        let volume = self.new_volume(content, format, size, owner);
        self.volumes.insert(place, volume);
        Ok(())
    }

    /// Whether a linked clone rests on this volume.
    pub(crate) fn has_linked_clones(&self, base: &Place) -> bool {
        let rests_on = |(place, volume): (&Place, &Volume)| {
            volume.base.as_ref() == Some(&base.name)
                && place.storage == base.storage
                && place.node == base.node
        };
        base.is_base() && self.volumes.iter().any(rests_on)
    }

    /// Destroys a volume with its snapshots. One that is gone already is no error.
    pub(crate) fn free_volume(&mut self, node: &str, volid: &str) -> Result<()> {
        let place = self.place(node, volid)?;
        if self.has_linked_clones(&place) {
            fail!("base volume '{}' is still in use by linked clones", place.name);
        }
        if let Some(volume) = self.volumes.remove(&place) {
            volume
                .snapshots
                .into_values()
                .chain([volume.data])
                .for_each(|data| self.data.free(data));
        }
        Ok(())
    }

    /// Renames a volume to a template's, and returns its new id. Thick LVM has no such volumes.
    pub(crate) fn make_base(&mut self, node: &str, volid: &str) -> Result<String> {
        let mut place = self.place(node, volid)?;
        if place.is_base() || self.storage(&place.storage)?.family() == Family::Lvm {
            return Ok(volid.to_owned());
        }
        let volume = self.volumes.remove(&place).ok_or_else(|| no_such_volume(volid))?;
        place.name = place.name.replacen("vm-", "base-", 1).replacen("subvol-", "basevol-", 1);
        let volid = place.volid(&volume);
        self.volumes.insert(place, volume);
        Ok(volid)
    }
}

fn no_such_volume(volid: &str) -> Failure {
    Failure::new(format!("volume '{volid}' does not exist"))
}
