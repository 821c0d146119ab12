//! From a VM to a state.

use std::net::IpAddr;
use std::time::Duration;

use stead_core::Result;
use stead_hcl::Value;
use stead_pve::{Addresses, Interface, Vm};

use super::{Power, Qemu, devices, drives};
use crate::session::Session;
use crate::telmate::guests::{set_known, with_ha};
use crate::values::{Attributes, is_blank};
use crate::vm::{Dialect, Reporter, Source};

pub(super) const ADDRESSES: [&str; 4] =
    ["default_ipv4_address", "default_ipv6_address", "ssh_host", "ssh_port"];

impl Qemu {
    pub(super) fn refreshed(
        &self,
        vm: &Vm,
        prior: &Value,
        reporter: &Reporter<'_>,
    ) -> Result<Value> {
        let (on, config) = (reporter.session, &vm.state.config);
        let inherits_nics =
            self.source(prior) != Source::Nothing && is_blank(prior.attr("network"));
        let outline = if inherits_nics {
            prior.clone()
        } else {
            devices::outline_nics(&self.table, self.release, config, prior)
        };
        let mut value = self.state_of(on, vm, &outline);
        if prior.text("pool").is_some() {
            value = value.with("pool", vm.state.pool.as_deref().unwrap_or_default().into());
        }
        if prior.text("hastate").is_some() {
            value = with_ha(on, vm, &value)?;
        }
        match self.power(prior) {
            Power::Keep(_) => {}
            Power::Hold(running) if running == vm.state.running => {}
            Power::Hold(_) => {
                let name =
                    if prior.text("vm_state").is_some() { "vm_state" } else { "power_state" };
                value =
                    value.with(name, if vm.state.running { "running" } else { "stopped" }.into());
            }
        }
        let is_waiting = prior.is_on("reboot_required") && on.cluster.has_pending(vm)?;
        value = located(vm, &value, reporter).with("reboot_required", is_waiting.into());
        let (static_v4, static_v6) = (fixed(vm, "ip"), fixed(vm, "ip6"));
        let needs_agent = static_v4.or(static_v6.filter(|_| value.is_on("skip_ipv4"))).is_none();
        let found =
            (needs_agent && value.is_on("define_connection_info")).then(|| reporter.ask_agent(vm));
        let recorded = with_addresses(vm, &value, &found.flatten().unwrap_or_default());
        // DHCP takes its time after a boot, which must not disturb what depends on the address.
        let is_silent = vm.state.running && recorded.text("ssh_host").is_none();
        Ok(if is_silent { value } else { recorded })
    }

    pub(super) fn imported(&self, vm: &Vm, on: &Session) -> Result<Value> {
        let (table, config) = (&self.table, &vm.state.config);
        let mut outline = drives::outline(table, self.release, config, &table.schema.block.empty());
        outline = devices::outline(table, self.release, config, &outline);
        for (name, option) in [("cpu", "digest"), ("startup_shutdown", "startup"), ("vga", "vga")] {
            if config.raw(option).is_some() {
                outline = table.with_block(&outline, &[name], &[]);
            }
        }
        let value = (self.state_of(on, vm, &table.import(config, &outline)))
            .with("target_node", vm.state.node.as_str().into())
            .with("pool", vm.state.pool.as_deref().unwrap_or_default().into());
        if vm.ha_managed { with_ha(on, vm, &value) } else { Ok(value) }
    }

    /// What follows from the VM's configuration alone.
    pub(super) fn state_of(&self, on: &Session, vm: &Vm, prior: &Value) -> Value {
        let (config, mut value) = (&vm.state.config, prior.clone());
        for (name, option) in [("smbios", "smbios1"), ("efidisk", "efidisk0")] {
            if prior.attr(name).items().is_empty() && config.raw(option).is_some() {
                value = self.table.with_block(&value, &[name], &[]);
            }
        }
        value = self.table.read(config, &value, self.source(prior) != Source::Nothing);
        if self.release.is_two() {
            let mut position = 0_usize;
            let disks = value.attr("disk").map_children(|_, disk| {
                let kind =
                    disk.text("storage").and_then(|it| on.cluster.storage_kind(&vm.state.node, it));
                let slot = disk.attr("slot").as_i64().map_or(position.into(), Value::from);
                position += 1;
                disk.with("storage_type", kind.unwrap_or_default().into()).with("slot", slot)
            });
            value = value.with("disk", disks);
        }
        let unused = config.slots("unused").into_iter().map(|slot| {
            let part =
                |name| config.property(&format!("unused{slot}"), name).unwrap_or_default().into();
            Value::object([
                ("file", part("path")),
                ("slot", slot.into()),
                ("storage", part("storage")),
            ])
        });
        let element = value.attr("unused_disk").ty();
        let unused = match &element {
            stead_hcl::Type::List(item) => Value::list(stead_hcl::Type::clone(item), unused),
            _ => Value::NULL,
        };
        let template = config.volumes().iter().find_map(|volume| {
            drives::base_of(volume.id.split_once(':')?.1)?.split('-').nth(1)?.parse::<i64>().ok()
        });
        value = set_known(
            &value.with("unused_disk", unused),
            "linked_vmid",
            template.unwrap_or(0).into(),
        );
        self.with_id(&value, &vm.state.node, vm.id)
    }

    /// `has_booted` makes it wait for the agent.
    pub(super) fn with_fresh_addresses(
        &self,
        vm: &Vm,
        value: &Value,
        has_booted: bool,
        reporter: &Reporter<'_>,
    ) -> Value {
        let asks = |name: &str, family| {
            let asked = vm.state.config.property("ipconfig0", family);
            !value.is_on(name)
                && asked.map_or(family == "ip", |it| matches!(it.as_str(), "dhcp" | "auto"))
        };
        let ipv6 = !self.release.is_two() && asks("skip_ipv6", "ip6");
        let awaited = Addresses { ipv4: asks("skip_ipv4", "ip"), ipv6 };
        let is_enough =
            !awaited.ipv4 && !awaited.ipv6 && fixed(vm, "ip").or(fixed(vm, "ip6")).is_some();
        let timeout =
            value.seconds("agent_timeout").or_else(|| crate::telmate::timeout(value, "create"));
        let found = match has_booted {
            _ if is_enough || !value.is_on("define_connection_info") => None,
            true => {
                reporter.await_addresses(vm, awaited, timeout.unwrap_or(Duration::from_mins(20)))
            }
            false => reporter.ask_agent(vm),
        };
        with_addresses(vm, value, &found.unwrap_or_default())
    }
}

/// A VM that is not where the file says is planned to move back, unless HA put it there.
fn located(vm: &Vm, value: &Value, reporter: &Reporter<'_>) -> Value {
    let (node, allowed) = (vm.state.node.as_str(), value.attr("target_nodes"));
    if value.text("target_node").into_iter().chain(allowed.texts()).any(|it| it == node) {
        return value.clone();
    }
    if vm.ha_managed {
        let from = value.text("target_node").unwrap_or("its nodes");
        reporter.warn_of_move(
            vm,
            from,
            "HA decides where it runs; list its nodes in `target_nodes`",
        );
        value.clone()
    } else if is_blank(allowed) {
        value.with("target_node", node.into())
    } else {
        value.with("target_nodes", Value::set(stead_hcl::Type::String, [node.into()]))
    }
}

/// The static address that cloud-init gives it.
fn fixed(vm: &Vm, family: &str) -> Option<IpAddr> {
    let config = &vm.state.config;
    config.cloud_init_slot().filter(|_| config.property("cicustom", "network").is_none())?;
    config.property("ipconfig0", family)?.split('/').next()?.parse().ok()
}

fn with_addresses(vm: &Vm, value: &Value, interfaces: &[Interface]) -> Value {
    let reported = Interface::routable(interfaces, &vm.state.config.mac_addresses());
    let is_wanted = vm.state.running && value.is_on("define_connection_info");
    let find = |family, is_of: fn(&IpAddr) -> bool| {
        let found = fixed(vm, family).or_else(|| reported.iter().copied().find(is_of));
        found.filter(|_| is_wanted).map(|address| address.to_string())
    };
    let (v4, v6) = (find("ip", IpAddr::is_ipv4), find("ip6", IpAddr::is_ipv6));
    let texts = [v4.clone(), v6.clone(), v4.or(v6), is_wanted.then(|| "22".to_owned())];
    let all = ADDRESSES.into_iter().zip(texts);
    all.fold(value.clone(), |value, (name, text)| {
        set_known(&value, name, text.unwrap_or_default().into())
    })
}
