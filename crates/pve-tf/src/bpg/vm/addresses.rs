//! The attributes that come from the guest agent: four lists, with an item for each interface.

use std::net::IpAddr;
use std::time::Duration;

use stead_hcl::{Type, Value};
use stead_pve::{Addresses, Config, Interface, Vm};

use crate::fields::parse_duration;
use crate::values::Attributes;
use crate::vm::Reporter;

pub(super) const NAMES: [&str; 4] =
    ["ipv4_addresses", "ipv6_addresses", "mac_addresses", "network_interface_names"];

/// The interfaces that a state records.
pub(crate) fn recorded(value: &Value) -> Vec<Interface> {
    let [ipv4, ipv6, macs, names] = NAMES.map(|name| value.attr(name).items());
    let text = |item: &Value| item.as_str().unwrap_or_default().to_owned();
    let interface = |(index, (name, mac))| Interface {
        name: text(name),
        mac: text(mac),
        addresses: [ipv4, ipv6]
            .into_iter()
            .filter_map(|lists: &[Value]| lists.get::<usize>(index))
            .flat_map(Value::texts)
            .filter_map(|address| address.parse().ok())
            .collect(),
    };
    names.iter().zip(macs).enumerate().map(interface).collect()
}

/// With no interfaces, `mac_addresses` lists the VM's NICs, as upstream's does.
pub(super) fn record(value: &Value, config: &Config, interfaces: &[Interface]) -> Value {
    let of_family = |is_of: fn(&IpAddr) -> bool| {
        let list = |it: &Interface| {
            Value::string_list(it.addresses.iter().filter(|ip| is_of(ip)).map(ToString::to_string))
        };
        Value::list(Type::list(Type::String), interfaces.iter().map(list))
    };
    let macs = match interfaces {
        [] => Value::string_list(config.mac_addresses()),
        _ => Value::string_list(interfaces.iter().map(|it| &it.mac)),
    };
    let names = Value::string_list(interfaces.iter().map(|it| &it.name));
    let lists = [of_family(IpAddr::is_ipv4), of_family(IpAddr::is_ipv6), macs, names];
    NAMES.into_iter().zip(lists).fold(value.clone(), |value, (name, list)| value.with(name, list))
}

/// Whether an answer is worth recording. Containers come and go in a guest, and DHCP takes its
/// time after a boot; neither may disturb what depends on the VM's own addresses.
pub(super) fn is_news(value: &Value, config: &Config, interfaces: &[Interface]) -> bool {
    let (macs, known) = (config.mac_addresses(), recorded(value));
    let now = Interface::routable(interfaces, &macs);
    known.is_empty() || !now.is_empty() && now != Interface::routable(&known, &macs)
}

/// For what `wait_for_ip` asks, or else for IPv4 if cloud-init sets that up.
pub(super) fn wait(vm: &Vm, value: &Value, reporter: &Reporter<'_>) -> Option<Vec<Interface>> {
    let agent = value.block("agent");
    let wait = Some(agent.block("wait_for_ip")).filter(|wait| !wait.is_on("disabled"))?;
    let (ipv4, ipv6) = (wait.is_on("ipv4"), wait.is_on("ipv6"));
    let has_ipv4 = vm.state.config.property("ipconfig0", "ip").is_some_and(|it| it != "manual");
    let timeout = agent.text("timeout").and_then(parse_duration).unwrap_or(Duration::from_mins(15));
    reporter.await_addresses(vm, Addresses { ipv4: ipv4 || !ipv6 && has_ipv4, ipv6 }, timeout)
}
