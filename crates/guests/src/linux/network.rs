//! One bridge joins the enclosure and all guests, whatever subnets their addresses are in.

use std::fs::{self, File};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, Ordering};

use ipnet::Ipv4Net;
use nix::sched::{CloneFlags, unshare};
use stead_core::Result;

use super::Doing;
use super::netlink::{Device, Netlink};
use crate::Guest;

/// The gateway of the range that the sandbox leases from.
const BRIDGE_ADDRESS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 1), 15);
/// Past the devices that the kernel may put in a new namespace.
const DEVICE_INDEX: u32 = 100;

pub(super) fn make_bridge() -> Result<()> {
    let make = || {
        let network = Netlink::open()?;
        network.set_up("lo", None)?;
        // A bridge with no address of its own takes a port's, and changes it as guests come and go.
        let mac = Some([0x02, 0, 0, 0, 0, 1]);
        network.add_bridge(&Device { name: "vmbr0", index: DEVICE_INDEX, mac })?;
        network.add_address(DEVICE_INDEX, BRIDGE_ADDRESS)?;
        network.set_up("vmbr0", None)?;
        network.add_default_route(DEVICE_INDEX)
    };
    make().to("make the guests' bridge")
}

/// A guest's cable to the bridge. Dropping it unplugs the guest at once; left alone, its dead
/// namespace would answer for the address a while longer.
pub(super) struct Port {
    enclosure: Netlink,
    name: String,
}

/// Moves this thread into a new network for `guest`.
pub(super) fn enter_new(guest: &Guest) -> Result<Port> {
    static PORTS: AtomicU32 = AtomicU32::new(0);

    let plug_in = || -> io::Result<Port> {
        let name = format!("port{}", PORTS.fetch_add(1, Ordering::Relaxed));
        let port = Port { enclosure: Netlink::open()?, name };
        let enclosure = File::open("/proc/thread-self/ns/net")?;
        unshare(CloneFlags::CLONE_NEWNET)?;
        let network = Netlink::open()?;
        network.set_up("lo", None)?;
        let device = Device { name: "eth0", index: DEVICE_INDEX, mac: None };
        network.add_veth(&device, &port.name, enclosure.as_raw_fd())?;
        port.enclosure.set_up(&port.name, Some(DEVICE_INDEX))?;
        if let Some(address) = guest.address {
            // Tells neighbours that remember an earlier holder of the address.
            let _ = fs::write("/proc/sys/net/ipv4/conf/eth0/arp_notify", "1");
            network.add_address(DEVICE_INDEX, address)?;
            network.set_up("eth0", None)?;
            network.add_default_route(DEVICE_INDEX)?;
        }
        Ok(port)
    };
    plug_in().to("connect the guest to the bridge")
}

impl Drop for Port {
    fn drop(&mut self) {
        let _ = self.enclosure.delete(&self.name);
    }
}
