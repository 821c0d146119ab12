//! The syntax and meaning of `rootfs` and `mpN`, and the volumes behind them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::api::formats::{Verdict, ensure};
use crate::routes::prelude::*;
use crate::routes::volumes::{Made, Wanted};

pub(super) static ROOT: LazyLock<Props> = LazyLock::new(|| Props::new(keys()));
pub(super) static POINT: LazyLock<Props> = LazyLock::new(|| {
    let own = [text("mp").format(plain_path).required(), flag("backup"), flag("keepattrs")];
    Props::new(keys().chain(own))
});
pub(super) static UNUSED: LazyLock<Props> = LazyLock::new(|| {
    Props::new([text("volume").format(formats::volume_id).default_key().required()])
});

fn keys() -> impl Iterator<Item = Param> {
    let own = [
        text("volume").format(plain_path).default_key().required(),
        text("size").format(formats::disk_size),
        text("idmap").pattern(r"passthrough|[ug]:\d+:\d+:[1-9]\d*(;[ug]:\d+:\d+:[1-9]\d*)*"),
        text("mountoptions").pattern(
            "(discard|lazytime|noatime|nodev|noexec|nosuid)(;(discard|lazytime|noatime|nodev|noexec|nosuid))*",
        ),
    ];
    own.into_iter().chain(["acl", "quota", "replicate", "ro", "shared"].map(flag))
}

fn plain_path(value: &str) -> Verdict {
    let climbs =
        value.starts_with("../") || value.split('/').skip(1).any(|part| matches!(part, "." | ".."));
    ensure(!climbs, || format!("{value} contains illegal character sequences"))
}

/// The choices of a parameter that names a slot.
pub(super) fn slot_names(with_unused: bool) -> String {
    let families = if with_unused { &["mp", "unused"][..] } else { &["mp"] };
    let numbered =
        families.iter().flat_map(|family| (0..256).map(move |at| format!("{family}{at}")));
    std::iter::once("rootfs".to_owned()).chain(numbered).collect::<Vec<_>>().join(" ")
}

#[derive(Clone)]
pub(super) struct Mount {
    pub(super) slot: String,
    pub(super) fields: Fields,
}

/// The root first, then the mount points by number.
pub(super) fn mounts(config: &Fields) -> Vec<Mount> {
    let mut mounts: Vec<_> =
        config.iter().filter_map(|(slot, value)| Mount::parse(slot, value)).collect();
    mounts.sort_by_key(|mount| mount.slot.trim_start_matches("mp").parse::<u32>().ok());
    mounts
}

/// Every volume that the container's present, pending or saved configurations name, once.
pub(super) fn referenced_volumes(guest: &Guest) -> BTreeSet<String> {
    let upcoming = guest.upcoming();
    let options = [&guest.config, &upcoming].into_iter().chain(guest.snapshots.values()).flatten();
    let volids = options.filter_map(|(slot, value)| match Mount::parse(slot, value) {
        Some(mount) => {
            (mount.is_volume() && mount.wanted_size().is_none()).then(|| mount.volume().to_owned())
        }
        None => (family(slot) == "unused").then(|| value.clone()),
    });
    volids.collect()
}

impl Mount {
    pub(super) fn parse(slot: &str, value: &str) -> Option<Self> {
        let fields = matches!(family(slot), "rootfs" | "mp").then(|| POINT.read(value))?;
        Some(Self { slot: slot.to_owned(), fields })
    }

    /// The mount in a slot, or the server's complaint about parsing nothing.
    pub(super) fn of(guest: &Guest, slot: &str) -> Result<Self> {
        guest
            .get(slot)
            .and_then(|value| Self::parse(slot, value))
            .ok_or_else(|| Failure::params(fields([("mp", MISSING), ("volume", MISSING)])))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(String::as_str)
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        self.get(key) == Some("1")
    }

    pub(super) fn volume(&self) -> &str {
        self.get("volume").unwrap_or_default()
    }

    /// `volume`, `bind` or `device`.
    pub(super) fn kind(&self) -> &'static str {
        match self.volume() {
            path if path.starts_with("/dev/") => "device",
            path if path.starts_with('/') => "bind",
            _ => "volume",
        }
    }

    pub(super) fn is_volume(&self) -> bool {
        self.kind() == "volume"
    }

    pub(super) fn storage(&self) -> Result<&str> {
        formats::volume_id(self.volume()).map_err(Failure::new)?;
        Ok(self.volume().split(':').next().unwrap_or_default())
    }

    /// The bytes that `storage:GiB` asks for, in whole MiB.
    pub(super) fn wanted_size(&self) -> Option<u64> {
        let (_, gibibytes) = self.volume().split_once(':').filter(|_| self.is_volume())?;
        let is_number = gibibytes.split('.').all(formats::is_digits);
        formats::parse_size(&format!("{gibibytes}G"))
            .filter(|_| is_number)
            .map(|size| size >> 20 << 20)
    }

    pub(super) fn holding(mut self, volid: &str, size: u64) -> Self {
        self.fields.extend(fields([("volume", volid), ("size", &formats::print_size(size))]));
        self
    }

    pub(super) fn print(&self) -> String {
        POINT.print(&self.fields)
    }

    pub(super) fn check_storage(&self, cx: &Cx) -> Result<()> {
        if self.is_volume() && !cx.storage(self.storage()?)?.holds("rootdir") {
            fail!(
                "storage '{}' does not allow content type 'rootdir' (Container)",
                self.storage()?
            );
        }
        Ok(())
    }

    /// The same mount on a new and empty volume.
    pub(super) fn allocated(
        self,
        cx: &mut Cx,
        made: &mut Made,
        vmid: u32,
        storage: &str,
        size: u64,
    ) -> Result<Self> {
        let known = cx.storage(storage)?;
        if !known.holds("rootdir") {
            fail!("content type 'rootdir' is not available or configured on storage '{storage}'");
        }
        let is_folder =
            known.family() == Family::Zfs || known.family() == Family::Files && size == 0;
        if size == 0 && !is_folder {
            fail!("lvcreate error:   --virtualsize may not be zero.");
        }
        let format = Some(if is_folder { "subvol" } else { "raw" });
        let volid = made.allocate(cx, &Wanted { vmid, storage, format, role: None }, size)?;
        Ok(self.holding(&volid, size))
    }

    /// Makes the volume if the mount asks for one.
    pub(super) fn provided(self, cx: &mut Cx, made: &mut Made, vmid: u32) -> Result<Self> {
        let Some(size) = self.wanted_size() else { return Ok(self) };
        let storage = self.storage()?.to_owned();
        self.allocated(cx, made, vmid, &storage, size)
    }

    /// The same mount on a full copy of its volume.
    pub(super) fn copied(
        self,
        cx: &mut Cx,
        made: &mut Made,
        wanted: &Wanted,
        snapshot: Option<&str>,
    ) -> Result<Self> {
        if !self.is_volume() {
            fail!("cannot copy volumes of type {}", self.kind());
        }
        let node = cx.node.clone();
        let source = cx.volume(&node, self.volume())?.clone();
        let copy = self.allocated(cx, made, wanted.vmid, wanted.storage, source.size)?;
        cx.work(1.0).map_err(|_| Failure::new("interrupted by signal"))?;
        let saved = snapshot.and_then(|name| source.snapshots.get(name).copied());
        let data = cx.copy_data(saved.unwrap_or(source.data))?;
        let volume = cx.volume_mut(&node, copy.volume())?;
        (volume.data, volume.details) = (data, source.details);
        Ok(copy)
    }
}
