//! The guests in a state, for those who go on to configure them.

use std::net::IpAddr;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_pve::{Addresses, Cluster, GuestKind, Interface, Vm, Watcher};
use stead_pve_api::{Clusters, VmId, list_items};

use crate::bpg::{container, vm, vm2};
use crate::telmate;
use crate::values::Attributes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guest {
    kind: GuestKind,
    pub vmid: VmId,
    pub node: String,
    pub name: Option<String>,
    pub tags: Vec<String>,
    /// False for a template.
    pub started: bool,
    /// The cloud-init user, if the file names one; root for a container.
    pub user: Option<String>,
    /// The one that its agent reported, or else the static one that cloud-init gives it.
    pub address: Option<IpAddr>,
    macs: Vec<String>,
}

impl Guest {
    pub fn is_type(type_name: &str) -> bool {
        Self::reader(type_name).is_some()
    }

    /// `None` for a resource that is no guest.
    pub fn from_state(type_name: &str, attributes: &Value) -> Option<Self> {
        Self::reader(type_name)?(attributes)
    }

    fn reader(type_name: &str) -> Option<fn(&Value) -> Option<Self>> {
        match type_name {
            vm::TYPE => Some(Self::from_bpg),
            container::TYPE => Some(Self::from_bpg_container),
            telmate::vm::TYPE => Some(Self::from_telmate),
            "proxmox_lxc" | "proxmox_lxc_guest" => Some(Self::from_telmate_container),
            name if vm2::PLAIN_TYPES.contains(&name) || vm2::CLONED_TYPES.contains(&name) => {
                Some(Self::from_bpg_vm2)
            }
            _ => None,
        }
    }

    fn from_bpg_container(attributes: &Value) -> Option<Self> {
        let nics = attributes.attr("network_interface").items();
        let reported = nics
            .iter()
            .filter_map(|nic| attributes.attr("ipv4").text(nic.text("name")?)?.parse().ok());
        let common = Self::from_bpg(attributes)?;
        Some(Self {
            kind: GuestKind::Container,
            name: attributes.block("initialization").text("hostname").map(str::to_owned),
            user: Some("root".to_owned()),
            address: reported.chain(common.address).next(),
            macs: nics
                .iter()
                .filter_map(|nic| nic.text("mac_address"))
                .map(str::to_uppercase)
                .collect(),
            ..common
        })
    }

    fn from_telmate_container(attributes: &Value) -> Option<Self> {
        let (nics, common) = (attributes.attr("network").items(), Self::from_telmate(attributes)?);
        let address = |nic: &Value| without_prefix(nic.text("ip").or(nic.text("ipv4_address"))?);
        let macs = nics.iter().filter_map(|nic| nic.text("hwaddr").or(nic.text("mac")));
        Some(Self {
            kind: GuestKind::Container,
            name: attributes.text("hostname").map(str::to_owned).or(common.name.clone()),
            started: attributes.is_on("start") || attributes.text("power_state") == Some("running"),
            user: Some("root".to_owned()),
            address: nics.iter().find_map(address),
            macs: macs.map(str::to_uppercase).collect(),
            ..common
        })
    }

    fn from_bpg(attributes: &Value) -> Option<Self> {
        let vmid = vm::vm_id(attributes)?;
        let nics = attributes.attr("network_device").items().iter();
        let macs: Vec<String> =
            nics.filter_map(|nic| nic.text("mac_address")).map(str::to_uppercase).collect();
        let cloud_init = attributes.block("initialization");
        let reported = Interface::routable(&vm::addresses::recorded(attributes), &macs);
        let fixed = ["ipv4", "ipv6"].into_iter().flat_map(|family| {
            let configs = cloud_init.attr("ip_config").items().iter();
            configs.filter_map(move |it| without_prefix(it.block(family).text("address")?))
        });
        Some(Self {
            kind: GuestKind::Vm,
            vmid,
            node: attributes.text("node_name")?.to_owned(),
            name: attributes.text("name").map(str::to_owned),
            tags: attributes.attr("tags").texts().map(str::to_owned).collect(),
            started: attributes.is_on("started") && !attributes.is_on("template"),
            user: cloud_init.block("user_account").text("username").map(str::to_owned),
            address: reported.into_iter().chain(fixed).next(),
            macs,
        })
    }

    /// These record neither cloud-init nor the addresses that PVE chose.
    fn from_bpg_vm2(attributes: &Value) -> Option<Self> {
        Some(Self {
            kind: GuestKind::Vm,
            vmid: vm2::vm_id(attributes)?,
            node: attributes.text("node_name")?.to_owned(),
            name: attributes.text("name").map(str::to_owned),
            tags: attributes.attr("tags").texts().map(str::to_owned).collect(),
            started: attributes.is_on("started"),
            user: None,
            address: None,
            macs: Vec::new(),
        })
    }

    fn from_telmate(attributes: &Value) -> Option<Self> {
        let text = |name| attributes.text(name).map(str::to_owned);
        let macs = attributes.attr("network").items().iter().filter_map(|it| it.text("macaddr"));
        let tags = list_items(attributes.text("tags").unwrap_or_default());
        let is_off =
            ["power_state", "vm_state"].iter().any(|it| attributes.text(it) == Some("stopped"));
        Some(Self {
            kind: GuestKind::Vm,
            vmid: telmate::vm::vm_id(attributes)?,
            node: attributes.text("id")?.split('/').next()?.to_owned(),
            name: text("name"),
            tags: tags.map(str::to_owned).collect(),
            started: !is_off && attributes.attr("oncreate").as_bool() != Some(false),
            user: text("ciuser"),
            address: attributes.text("ssh_host").and_then(without_prefix),
            macs: macs.map(str::to_uppercase).collect(),
        })
    }

    /// False for a guest that was made anew under the other's VMID.
    pub fn is_same_machine(&self, other: &Self) -> bool {
        self.vmid == other.vmid && self.macs == other.macs
    }

    /// The same only for [`Guest::is_same_machine`].
    pub fn machine(&self) -> String {
        format!("{} {}", self.vmid, self.macs.join(","))
    }

    /// Whether `vm` is this guest, or has been restored from it.
    pub fn describes(&self, vm: &Vm) -> bool {
        let macs = vm.state.config.mac_addresses();
        let is_alike = if self.macs.is_empty() {
            self.name.as_deref() == vm.name()
        } else {
            self.macs.iter().any(|mac| macs.contains(mac))
        };
        self.vmid == vm.id && self.kind == vm.kind() && is_alike
    }

    /// The arguments for which the real bpg/proxmox plans a change forever, unless it made the guest.
    pub fn misread_by_upstream(vm: &Vm) -> Vec<String> {
        let (config, is_vm) = (&vm.state.config, vm.kind() == GuestKind::Vm);
        let lacks = |option| config.raw(option).is_none();
        let all = [
            ("console", !is_vm && lacks("console")),
            ("machine", is_vm && config.has_pinned_machine("")),
            ("memory", is_vm && lacks("memory")),
            ("operating_system", is_vm && lacks("ostype")),
        ];
        all.into_iter()
            .filter(|(_, is_misread)| *is_misread)
            .map(|(name, _)| name.to_owned())
            .collect()
    }

    /// The resource of bpg/proxmox for a guest of this kind.
    pub fn resource_type(kind: GuestKind) -> &'static str {
        if kind == GuestKind::Vm { vm::TYPE } else { container::TYPE }
    }

    /// Asks the guest's agent until it has a routable address. The guest is looked for in the
    /// clusters that a plan or an apply has already connected to through `clusters`.
    pub fn wait_for_address(
        &self,
        clusters: &Clusters,
        timeout: Duration,
        progress: &dyn Fn(&str),
    ) -> Result<IpAddr> {
        let (cluster, vm) = self.find(clusters)?;
        let config = &vm.state.config;
        if !vm.state.running {
            return Err(Diagnostic::error(format!("{vm} has no address: it is not running")));
        }
        if !config.reports_addresses() {
            return config
                .property("ipconfig0", "ip")
                .and_then(|it| without_prefix(&it))
                .ok_or_else(|| {
                    Diagnostic::error(format!("the address of {vm} cannot be found out"))
                        .hint("enable its guest agent with `agent { enabled = true }`")
                        .hint("or give it a static address in `ip_config`")
                });
        }
        let interfaces =
            cluster.wait_for_addresses(&vm, Addresses::default(), timeout, &Progress(progress))?;
        let found = Interface::routable(&interfaces, &config.mac_addresses()).first().copied();
        found.ok_or_else(|| Diagnostic::error(format!("{vm} has no network device")))
    }

    fn find(&self, clusters: &Clusters) -> Result<(Cluster, Vm)> {
        let mut error =
            Diagnostic::error(format!("{} {} is not in the cluster", self.kind, self.vmid));
        for cluster in clusters.connected().into_iter().map(Cluster::new) {
            match cluster.observe_as(self.kind, self.vmid) {
                // Two clusters may each have a VM with this id.
                Ok(Some(vm))
                    if self.macs.is_empty() || vm.state.config.mac_addresses() == self.macs =>
                {
                    return Ok((cluster, vm));
                }
                Ok(_) => {}
                Err(cause) => error = cause,
            }
        }
        Err(error)
    }
}

fn without_prefix(address: &str) -> Option<IpAddr> {
    address.split('/').next()?.parse().ok()
}

struct Progress<'a>(&'a dyn Fn(&str));

impl Watcher for Progress<'_> {
    fn progress(&self, message: &str) {
        self.0(message);
    }
}
