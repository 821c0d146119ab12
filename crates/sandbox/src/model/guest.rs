//! VMs and containers, which share one range of ids.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Instant;

use ipnet::Ipv4Net;

use super::{World, digest};
use crate::api::formats::split_list;
use crate::api::{Failure, Fields, Result, fail};
use crate::machines::{Boot, NETWORK, Output};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GuestKind {
    Qemu,
    Lxc,
}

impl GuestKind {
    /// As in paths and lists.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Qemu => "qemu",
            Self::Lxc => "lxc",
        }
    }

    /// As in messages.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Qemu => "VM",
            Self::Lxc => "CT",
        }
    }

    fn config_file(self, node: &str, vmid: u32) -> String {
        format!(
            "nodes/{node}/{}/{vmid}.conf",
            if self == Self::Qemu { "qemu-server" } else { "lxc" }
        )
    }
}

#[derive(Clone)]
pub(crate) struct Guest {
    pub(crate) vmid: u32,
    pub(crate) kind: GuestKind,
    pub(crate) node: String,
    /// As in the configuration file.
    pub(crate) config: Fields,
    /// Changes that wait for the next stop or start; `None` deletes the option.
    pub(crate) pending: BTreeMap<String, Option<String>>,
    /// Options whose pending deletion also destroys the volume.
    pub(crate) forced: BTreeSet<String>,
    /// The configuration at each snapshot, with `snaptime` and `parent`.
    pub(crate) snapshots: BTreeMap<String, Fields>,
    /// For each option changed since the cloud-init image was made, the value in that image.
    pub(crate) stale_cloud_init: BTreeMap<String, Option<String>>,
    pub(crate) run: Option<Run>,
}

/// A guest that is running.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) since: Instant,
    pub(crate) paused: bool,
    pub(crate) boot: Boot,
    /// It has no disk, so what it writes is lost when it stops.
    pub(crate) diskless: bool,
    pub(crate) frozen: bool,
    /// Commands run through the agent whose outcome has not been fetched, by process id.
    pub(crate) commands: BTreeMap<u32, Output>,
}

impl Run {
    pub(crate) fn new(boot: Boot, diskless: bool) -> Self {
        Self {
            since: Instant::now(),
            paused: false,
            boot,
            diskless,
            frozen: false,
            commands: BTreeMap::new(),
        }
    }
}

/// The slots and volume ids of a configuration's disks: not CDs, unused disks or host paths.
pub(crate) fn disks(config: &Fields) -> impl Iterator<Item = (&str, &str)> {
    config.iter().filter_map(|(slot, value)| {
        let is_slot = matches!(
            family(slot),
            "ide" | "sata" | "scsi" | "virtio" | "efidisk" | "tpmstate" | "rootfs" | "mp"
        );
        let volid = value
            .split(',')
            .next()
            .filter(|file| is_slot && crate::api::formats::volume_id(file).is_ok())?;
        (!value.contains("media=cdrom")).then_some((slot.as_str(), volid))
    })
}

impl Guest {
    pub(crate) fn new(kind: GuestKind, vmid: u32, node: &str, config: Fields) -> Self {
        Self {
            vmid,
            kind,
            node: node.to_owned(),
            config,
            pending: BTreeMap::new(),
            forced: BTreeSet::new(),
            snapshots: BTreeMap::new(),
            stale_cloud_init: BTreeMap::new(),
            run: None,
        }
    }

    pub(crate) fn get(&self, option: &str) -> Option<&str> {
        self.config.get(option).map(String::as_str)
    }

    pub(crate) fn set(&mut self, option: &str, value: impl Into<String>) {
        self.config.insert(option.to_owned(), value.into());
    }

    pub(crate) fn is_on(&self, option: &str) -> bool {
        self.get(option) == Some("1")
    }

    pub(crate) fn is_template(&self) -> bool {
        self.is_on("template")
    }

    pub(crate) fn digest(&self) -> String {
        digest(&(&self.config, &self.pending, &self.snapshots))
    }

    /// The configuration as it will be once the pending changes apply.
    pub(crate) fn upcoming(&self) -> Fields {
        let mut config = self.config.clone();
        for (option, value) in &self.pending {
            match value {
                Some(value) => config.insert(option.clone(), value.clone()),
                None => config.remove(option),
            };
        }
        config
    }

    /// Keeps a volume that no slot holds any more as the first free `unusedN`, and names that slot.
    pub(crate) fn keep_unused(&mut self, volid: &str) -> String {
        let mut slots = (0..u32::MAX).map(|number| format!("unused{number}"));
        let known =
            self.config.iter().find(|(slot, value)| slot.starts_with("unused") && *value == volid);
        let slot = known
            .map(|(slot, _)| slot.clone())
            .or_else(|| slots.find(|slot| self.get(slot).is_none()));
        let slot = slot.unwrap_or_default();
        self.set(&slot, volid);
        slot
    }

    /// Whether a snapshot, or a slot other than `except`, holds the volume.
    pub(crate) fn uses(&self, volid: &str, except: &str) -> bool {
        disks(&self.config).any(|(slot, held)| held == volid && slot != except)
            || self.snapshots.values().flat_map(disks).any(|(_, held)| held == volid)
    }

    pub(crate) fn require_unlocked(&self) -> Result<()> {
        self.get("lock").map_or(Ok(()), |lock| {
            Err(Failure::new(format!("{} is locked ({lock})", self.kind.label())))
        })
    }

    /// `action` is the refusal, such as `can't remove VM 100`.
    pub(crate) fn require_unprotected(&self, action: &str) -> Result<()> {
        if self.is_on("protection") {
            fail!("{action} - protection mode enabled");
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Guests {
    by_id: BTreeMap<u32, Guest>,
    /// Those that the status daemon has not seen as they are now.
    pub(super) changed: BTreeSet<u32>,
    leases: HashMap<u32, u32>,
}

impl Guests {
    pub(crate) fn get(&self, vmid: u32) -> Option<&Guest> {
        self.by_id.get(&vmid)
    }

    pub(crate) fn get_mut(&mut self, vmid: u32) -> Option<&mut Guest> {
        self.changed.insert(vmid);
        self.by_id.get_mut(&vmid)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Guest> {
        self.by_id.values()
    }

    pub(crate) fn insert(&mut self, guest: Guest) {
        self.changed.insert(guest.vmid);
        self.by_id.insert(guest.vmid, guest);
    }

    /// Forgets only the configuration, as after a failed creation.
    pub(crate) fn remove(&mut self, vmid: u32) {
        self.changed.insert(vmid);
        self.by_id.remove(&vmid);
    }

    /// The guest, if it is of this kind and on this node.
    pub(crate) fn on(&self, node: &str, kind: GuestKind, vmid: u32) -> Result<&Guest> {
        let found = self.get(vmid).filter(|guest| guest.kind == kind && guest.node == node);
        found.ok_or_else(|| {
            Failure::new(format!(
                "Configuration file '{}' does not exist",
                kind.config_file(node, vmid)
            ))
        })
    }

    /// The address that DHCP gives this VMID, the same each time.
    pub(crate) fn lease(&mut self, vmid: u32) -> Ipv4Net {
        // The first 256 addresses are the gateway's and the nodes'.
        const FIRST: u32 = 257;
        let size = NETWORK.hostmask().to_bits() - FIRST;
        let next = u32::try_from(self.leases.len()).unwrap_or_default() % size;
        let offset = *self.leases.entry(vmid).or_insert(next);
        Ipv4Net::new_assert(
            Ipv4Addr::from(NETWORK.addr().to_bits() + FIRST + offset),
            NETWORK.prefix_len(),
        )
    }
}

impl World {
    /// The guest, to change its configuration file, which takes quorum.
    pub(crate) fn edit_guest(
        &mut self,
        node: &str,
        kind: GuestKind,
        vmid: u32,
    ) -> Result<&mut Guest> {
        self.guests.on(node, kind, vmid)?;
        let quorate = self.is_quorate();
        self.guests.get_mut(vmid).filter(|_| quorate).ok_or_else(|| {
            let file = kind.config_file(node, vmid);
            Failure::new(format!(
                "unable to open file '/etc/pve/{file}.tmp.1275' - Permission denied"
            ))
        })
    }

    pub(crate) fn require_unused_vmid(&self, vmid: u32) -> Result<()> {
        match self.guests.get(vmid) {
            Some(guest) => {
                fail!("{} {vmid} already exists on node '{}'", guest.kind.label(), guest.node)
            }
            None => Ok(()),
        }
    }

    /// Removes the guest with its ACLs and pool membership. Its volumes are the caller's to free.
    pub(crate) fn remove_guest(&mut self, vmid: u32) {
        self.guests.remove(vmid);
        self.firewalls.remove(&super::Level::Guest(vmid));
        let own_path = format!("/vms/{vmid}");
        self.access.revoke(|path, _| path == own_path);
        for pool in self.access.pools.values_mut() {
            pool.guests.remove(&vmid);
        }
    }

    pub(crate) fn new_mac(&self) -> String {
        let prefix = self
            .datacenter
            .get("mac_prefix")
            .map_or("BC:24:11", |prefix| prefix.trim_end_matches(':'));
        let random = std::iter::repeat_with(|| format!("{:02X}", fastrand::u8(..)));
        prefix.split(':').map(str::to_uppercase).chain(random).take(6).collect::<Vec<_>>().join(":")
    }

    /// Tags as they are stored, by the datacenter's `tag-style`.
    pub(crate) fn normalise_tags(&self, tags: &str) -> String {
        let styled =
            |setting| self.datacenter.get("tag-style").is_some_and(|style| style.contains(setting));
        let tags = if styled("case-sensitive=1") { tags.to_owned() } else { tags.to_lowercase() };
        let mut unique: indexmap::IndexSet<_> = split_list(&tags).collect();
        if !styled("ordering=config") {
            unique.sort();
        }
        unique.into_iter().collect::<Vec<_>>().join(";")
    }
}

/// `scsi` of `scsi0`.
pub(crate) fn family(option: &str) -> &str {
    option.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// The IPv6 address that a network device makes from its MAC address.
pub(crate) fn link_local(mac: &str) -> Ipv6Addr {
    let bits = u128::from_str_radix(&mac.replace(':', ""), 16).unwrap_or_default() ^ (2 << 40);
    Ipv6Addr::from_bits(
        (0xfe80 << 112) | ((bits >> 24) << 40) | (0xfffe << 24) | (bits & 0xff_ffff),
    )
}
