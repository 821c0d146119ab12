//! The guests in a state, for those who go on to configure them.

use std::net::IpAddr;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_pve::{Addresses, Cluster, Interface, Vm, Watcher};
use stead_pve_api::{Clusters, VmId};

use crate::bpg::vm;
use crate::telmate;
use crate::values::Attributes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guest {
    pub vmid: VmId,
    pub node: String,
    pub name: Option<String>,
    pub tags: Vec<String>,
    /// False for a template.
    pub started: bool,
    /// The cloud-init user, if the file names one.
    pub user: Option<String>,
    /// The one that its agent reported, or else the static one that cloud-init gives it.
    pub address: Option<IpAddr>,
    macs: Vec<String>,
}

impl Guest {
    /// `None` for a resource that is no guest.
    pub fn from_state(type_name: &str, attributes: &Value) -> Option<Self> {
        if type_name == telmate::vm::TYPE {
            return Self::from_telmate(attributes);
        }
        let vmid = vm::vm_id(attributes).filter(|_| type_name == vm::TYPE)?;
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

    fn from_telmate(attributes: &Value) -> Option<Self> {
        let text = |name| attributes.text(name).map(str::to_owned);
        let macs = attributes.attr("network").items().iter().filter_map(|it| it.text("macaddr"));
        let tags = attributes.text("tags").unwrap_or_default().split([';', ',', ' ']);
        let is_off =
            ["power_state", "vm_state"].iter().any(|it| attributes.text(it) == Some("stopped"));
        Some(Self {
            vmid: telmate::vm::vm_id(attributes)?,
            node: attributes.text("id")?.split('/').next()?.to_owned(),
            name: text("name"),
            tags: tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect(),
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
        if !config.has_agent() {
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
        let mut error = Diagnostic::error(format!("VM {} is not in the cluster", self.vmid));
        for cluster in clusters.connected().into_iter().map(Cluster::new) {
            match cluster.observe(self.vmid) {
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
