//! The few routing requests that guests need, so that `ip` need not be installed.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;

use ipnet::Ipv4Net;
use nix::libc;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

const AF_INET: u8 = 2;
const IFF_UP: u32 = 1;
const VETH_INFO_PEER: u16 = 1;
/// `NLM_F_REQUEST | NLM_F_ACK`, and `NLM_F_CREATE | NLM_F_EXCL`.
const ACKNOWLEDGED: u16 = 0x5;
const CREATE: u16 = 0x600;

/// Acts on the network that its thread was in when it was opened.
pub(super) struct Netlink(OwnedFd);

/// A device to create. Its index is chosen here, which spares asking for it.
pub(super) struct Device<'a> {
    pub(super) name: &'a str,
    pub(super) index: u32,
    pub(super) mac: Option<[u8; 6]>,
}

impl Netlink {
    pub(super) fn open() -> io::Result<Self> {
        Ok(Self(socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?))
    }

    pub(super) fn add_bridge(&self, device: &Device<'_>) -> io::Result<()> {
        self.add_device(device, &attribute(libc::IFLA_INFO_KIND, b"bridge"))
    }

    /// A cable whose other end, named `peer`, is in the network namespace `peer_network`.
    pub(super) fn add_veth(
        &self,
        device: &Device<'_>,
        peer: &str,
        peer_network: i32,
    ) -> io::Result<()> {
        let network = attribute(libc::IFLA_NET_NS_FD, &peer_network.to_ne_bytes());
        let peer = attribute(VETH_INFO_PEER, &[link(0, peer, 0), network].concat());
        let info =
            [attribute(libc::IFLA_INFO_KIND, b"veth"), attribute(libc::IFLA_INFO_DATA, &peer)];
        self.add_device(device, &info.concat())
    }

    pub(super) fn set_up(&self, name: &str, bridge: Option<u32>) -> io::Result<()> {
        let mut body = link(0, name, IFF_UP);
        body.extend(
            bridge.into_iter().flat_map(|at| attribute(libc::IFLA_MASTER, &at.to_ne_bytes())),
        );
        self.request(libc::RTM_SETLINK, 0, &body)
    }

    pub(super) fn delete(&self, name: &str) -> io::Result<()> {
        self.request(libc::RTM_DELLINK, 0, &link(0, name, 0))
    }

    pub(super) fn add_address(&self, index: u32, address: Ipv4Net) -> io::Result<()> {
        let octets = |kind, address: Ipv4Addr| attribute(kind, &address.octets());
        let body = [
            [[AF_INET, address.prefix_len(), 0, 0], index.to_ne_bytes()].concat(),
            octets(libc::IFA_LOCAL, address.addr()),
            octets(libc::IFA_BROADCAST, address.broadcast()),
        ];
        self.request(libc::RTM_NEWADDR, CREATE, &body.concat())
    }

    /// Treats every address as a neighbour on the device.
    pub(super) fn add_default_route(&self, index: u32) -> io::Result<()> {
        let kind = [libc::RT_TABLE_MAIN, libc::RTPROT_BOOT, libc::RT_SCOPE_LINK, libc::RTN_UNICAST];
        let header = [[AF_INET, 0, 0, 0], kind, [0; 4]].concat();
        let body = [header, attribute(libc::RTA_OIF, &index.to_ne_bytes())];
        self.request(libc::RTM_NEWROUTE, CREATE, &body.concat())
    }

    fn add_device(&self, device: &Device<'_>, info: &[u8]) -> io::Result<()> {
        let mut body = link(device.index, device.name, 0);
        body.extend(device.mac.iter().flat_map(|mac| attribute(libc::IFLA_ADDRESS, mac)));
        body.extend(attribute(libc::IFLA_LINKINFO, info));
        self.request(libc::RTM_NEWLINK, CREATE, &body)
    }

    fn request(&self, kind: u16, flags: u16, body: &[u8]) -> io::Result<()> {
        let length = u32::try_from(16 + body.len()).map_err(io::Error::other)?;
        let flags = flags | ACKNOWLEDGED;
        let header =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
        rustix::io::write(&self.0, &[&header.concat(), body].concat())?;
        // The acknowledgement is a header like ours, then zero or a negated error number.
        let mut answer = [0; 20];
        rustix::io::read(&self.0, &mut answer)?;
        let [.., a, b, c, d] = answer;
        match i32::from_ne_bytes([a, b, c, d]) {
            0 => Ok(()),
            negated => Err(io::Error::from_raw_os_error(-negated)),
        }
    }
}

/// An `ifinfomsg` that turns `flags` on, and the device's name.
fn link(index: u32, name: &str, flags: u32) -> Vec<u8> {
    let header = [[0; 4], index.to_ne_bytes(), flags.to_ne_bytes(), flags.to_ne_bytes()];
    [header.concat(), attribute(libc::IFLA_IFNAME, format!("{name}\0").as_bytes())].concat()
}

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let length = u16::try_from(4 + value.len()).unwrap_or(u16::MAX);
    let mut bytes = [&length.to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}
