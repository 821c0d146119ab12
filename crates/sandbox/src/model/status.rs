//! What the status daemon last saw of each guest, which is all that `/cluster/resources` knows.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Guest, GuestKind, World};
use crate::api::formats::parse_size;
use crate::faults::Fault;

const ROUND_SECONDS: f64 = 10.0;
/// How long the figures of a guest outlive it or its node. They show for the next one with its VMID.
const EXPIRY_SECONDS: f64 = 300.0;

/// The figures of a guest in a list.
#[derive(Clone)]
pub(crate) struct Summary {
    pub(crate) name: String,
    pub(crate) template: bool,
    pub(crate) running_since: Option<Instant>,
    pub(crate) paused: bool,
    pub(crate) cpus: u64,
    pub(crate) memory: u64,
    pub(crate) disk: u64,
}

impl Summary {
    pub(crate) fn of(guest: &Guest, node_cpus: u32) -> Self {
        let number = |option| {
            guest
                .get(option)
                .and_then(|value| value.trim_start_matches("current=").parse::<u64>().ok())
        };
        let (name, cpus, disk) = match guest.kind {
            GuestKind::Qemu => (
                guest.get("name").map_or_else(|| format!("VM {}", guest.vmid), str::to_owned),
                number("vcpus").unwrap_or_else(|| {
                    number("cores")
                        .unwrap_or(1)
                        .saturating_mul(number("sockets").unwrap_or(1))
                        .min(node_cpus.into())
                }),
                guest.boot_disk().and_then(|slot| guest.get(slot)),
            ),
            GuestKind::Lxc => (
                guest.get("hostname").map_or_else(|| format!("CT{}", guest.vmid), str::to_owned),
                number("cores")
                    .or(number("cpulimit"))
                    .filter(|count| *count > 0)
                    .unwrap_or(node_cpus.into()),
                guest.get("rootfs"),
            ),
        };
        Self {
            name,
            template: guest.is_template(),
            running_since: guest.run.as_ref().map(|run| run.since),
            paused: guest.run.as_ref().is_some_and(|run| run.paused),
            cpus,
            memory: number("memory").unwrap_or(512).saturating_mul(1 << 20),
            disk: disk
                .and_then(|drive| {
                    drive.split(',').find_map(|part| parse_size(part.strip_prefix("size=")?))
                })
                .filter(|size| *size > 0)
                .unwrap_or(if guest.kind == GuestKind::Lxc { 4 << 30 } else { 0 }),
        }
    }

    /// The members that every list of guests has. Usage figures are made up.
    pub(crate) fn to_json(&self) -> Value {
        let running = self.running_since.is_some();
        json!({
            "name": self.name,
            "status": if running { "running" } else { "stopped" },
            "uptime": self.running_since.map_or(0, |since| since.elapsed().as_secs()),
            "maxmem": self.memory, "mem": if running { self.memory / 4 } else { 0 },
            "maxdisk": self.disk, "disk": 0, "cpu": 0, "netin": 0, "netout": 0,
        })
    }
}

impl Guest {
    /// The slot of the first hard disk in a VM's boot order.
    pub(crate) fn boot_disk(&self) -> Option<&str> {
        let order = self
            .get("boot")
            .and_then(|boot| boot.split(',').find_map(|part| part.strip_prefix("order=")));
        let is_disk = |slot: &&str| {
            ["ide", "sata", "scsi", "virtio"].iter().any(|bus| slot.starts_with(bus))
                && self.get(slot).is_some_and(|drive| !drive.contains("media=cdrom"))
        };
        order.or(self.get("bootdisk"))?.split(';').find(is_disk)
    }
}

#[derive(Default)]
pub(crate) struct StatusCache {
    /// With the time at which the guest was found to be gone.
    seen: HashMap<u32, (Summary, Option<Instant>)>,
    round: u128,
    /// When each node was last cut off.
    pub(crate) last_heard: HashMap<String, Instant>,
}

impl World {
    /// The model changes only under its lock, so catching up on taking it is as good as a timer.
    pub(crate) fn run_due_status_round(&mut self) {
        let round =
            self.started.elapsed().as_nanos() / self.scaled(ROUND_SECONDS).as_nanos().max(1);
        if std::mem::replace(&mut self.status.round, round) != round
            && !self.faults.has(&Fault::FrozenStatus)
        {
            self.refresh_status();
        }
    }

    pub(crate) fn refresh_status(&mut self) {
        for vmid in std::mem::take(&mut self.guests.changed) {
            if let Some(summary) = self.guests.get(vmid).map(|guest| self.summary(guest)) {
                self.status.seen.insert(vmid, (summary, None));
            } else if let Some((_, gone)) = self.status.seen.get_mut(&vmid) {
                gone.get_or_insert_with(Instant::now);
            }
        }
    }

    pub(crate) fn summary(&self, guest: &Guest) -> Summary {
        Summary::of(guest, self.nodes.get(&guest.node).map_or(1, |node| node.cpus))
    }

    pub(crate) fn cached_summary(&self, guest: &Guest) -> Option<&Summary> {
        let (summary, gone) = self.status.seen.get(&guest.vmid)?;
        let is_silent = self.faults.is_dead(&guest.node) && !self.faults.has(&Fault::FrozenStatus);
        let unheard =
            gone.as_ref().or(self.status.last_heard.get(&guest.node).filter(|_| is_silent));
        unheard.is_none_or(|since| since.elapsed() < self.scaled(EXPIRY_SECONDS)).then_some(summary)
    }
}
