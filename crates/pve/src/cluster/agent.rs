//! Addresses, from a VM's guest agent or a container's node.

use std::net::IpAddr;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_pve_api::{ErrorKind, Json, Loose};

use super::{Cluster, Vm, Watcher};
use crate::GuestKind;

/// One network interface, as the guest reports it. Loopback and container bridges are among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    /// In upper case.
    pub mac: String,
    pub addresses: Vec<IpAddr>,
}

/// Which addresses to wait for. With neither family, any one will do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Addresses {
    pub ipv4: bool,
    pub ipv6: bool,
}

impl Interface {
    /// Before PVE 8.4 a container's has only `hwaddr`, `inet` and `inet6`.
    fn from_json(entry: &Json) -> Self {
        let mut texts: Vec<&Json> =
            entry["ip-addresses"].items().iter().map(|it| &it["ip-address"]).collect();
        if texts.is_empty() {
            texts = vec![&entry["inet"], &entry["inet6"]];
        }
        // Windows adds a zone to link-local addresses.
        let address = |text: &Json| text.as_str()?.split(['%', '/']).next()?.parse().ok();
        let mac = entry["hardware-address"].text().or_else(|| entry["hwaddr"].text());
        Self {
            name: entry["name"].text().unwrap_or_default(),
            mac: mac.unwrap_or_default().to_ascii_uppercase(),
            addresses: texts.into_iter().filter_map(address).collect(),
        }
    }

    /// Whether another machine could use the address.
    pub fn is_routable(address: &IpAddr) -> bool {
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        !is_link_local && !address.is_loopback() && !address.is_unspecified()
    }

    /// The addresses at which others can reach the VM whose NICs have `macs`, IPv4 first.
    pub fn routable(interfaces: &[Self], macs: &[String]) -> Vec<IpAddr> {
        let own = macs.iter().flat_map(|mac| {
            interfaces.iter().filter(move |interface| interface.mac.eq_ignore_ascii_case(mac))
        });
        let mut found: Vec<IpAddr> = own
            .flat_map(|interface| interface.addresses.iter().copied())
            .filter(Self::is_routable)
            .collect();
        found.sort_by_key(IpAddr::is_ipv6);
        found
    }
}

impl Cluster {
    /// Asks once. `None` if the VM is off, or its agent is not enabled or does not answer.
    pub fn interfaces(&self, vm: &Vm) -> Result<Option<Vec<Interface>>> {
        if !vm.state.running || !vm.state.config.reports_addresses() {
            return Ok(None);
        }
        let answer = match vm.kind() {
            GuestKind::Vm => {
                (self.client.get(&vm.path().join("agent").join("network-get-interfaces")))
                    .map(|mut data| data["result"].take())
            }
            GuestKind::Container => self.client.get(&vm.path().join("interfaces")),
        };
        match answer {
            Ok(list) => Ok(Some(list.items().iter().map(Interface::from_json).collect())),
            // A guest that is still booting fails in many ways.
            Err(error) if matches!(error.kind(), ErrorKind::Other | ErrorKind::OutcomeUnknown) => {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Waits for a routable address on one of the VM's own NICs: the agent answers before DHCP does.
    pub fn wait_for_addresses(
        &self,
        vm: &Vm,
        wanted: Addresses,
        timeout: Duration,
        watcher: &dyn Watcher,
    ) -> Result<Vec<Interface>> {
        let macs = vm.state.config.mac_addresses();
        let mut has_answered = false;
        if vm.kind() == GuestKind::Vm {
            watcher.progress(&format!("waiting for the guest agent of VM {}", vm.id));
        }
        let found = self.poll(timeout, || {
            let Some(interfaces) = self.interfaces(vm)? else { return Ok(None) };
            let found = Interface::routable(&interfaces, &macs);
            let is_enough = !found.is_empty()
                && (!wanted.ipv4 || found.iter().any(IpAddr::is_ipv4))
                && (!wanted.ipv6 || found.iter().any(IpAddr::is_ipv6));
            if !is_enough && !std::mem::replace(&mut has_answered, true) {
                watcher.progress(&format!("waiting for {} {} to get an address", vm.kind(), vm.id));
            }
            Ok((is_enough || macs.is_empty()).then_some(interfaces))
        })?;
        let seconds = timeout.as_secs();
        found.ok_or_else(|| {
            if has_answered || vm.kind() == GuestKind::Container {
                Diagnostic::error(format!("{vm} has no routable address after {seconds} s"))
                    .hint("check its bridge, its VLAN and the DHCP server")
            } else {
                Diagnostic::error(format!("the guest agent of {vm} did not answer in {seconds} s"))
                    .hint("install and enable qemu-guest-agent in the guest, or disable the agent")
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_routable_addresses_on_own_nics_count() {
        let interface = |name: &str, mac: &str, addresses: &[&str]| Interface {
            name: name.to_owned(),
            mac: mac.to_owned(),
            addresses: addresses.iter().map(|address| address.parse().unwrap()).collect(),
        };
        let interfaces = [
            interface("lo", "00:00:00:00:00:00", &["127.0.0.1", "::1"]),
            interface("docker0", "02:42:00:00:00:01", &["172.17.0.1"]),
            interface(
                "eth0",
                "BC:24:11:EB:E1:27",
                &["fe80::1", "2001:db8::1", "169.254.0.9", "192.0.2.50"],
            ),
        ];
        let found = Interface::routable(&interfaces, &["bc:24:11:eb:e1:27".to_owned()]);
        assert_eq!(format!("{found:?}"), "[192.0.2.50, 2001:db8::1]");
    }
}
