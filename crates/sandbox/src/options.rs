//! What a sandbox starts with.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;

use crate::Capture;
use crate::machines::{Machines, NETWORK, NoMachines};

/// The major release of Proxmox VE to imitate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    Pve8,
    #[default]
    Pve9,
}

#[derive(Clone)]
pub struct Options {
    /// Nodes `pve1` to `pveN`, at most [`Options::MAX_NODES`]. More than one make a cluster.
    pub nodes: usize,
    /// Stopped VMs to start with, numbered from 100 and dealt out over the nodes.
    pub guests: usize,
    /// Whether `pve1` starts with the cloud-init template 9000.
    pub template: bool,
    /// Added to each request, whatever the time scale.
    pub latency: Duration,
    /// The loopback port of `pve1`; 0 picks a free one, as the other nodes always do.
    pub port: u16,
    /// Multiplies the server's own delays: the pause after a 401, lock waits, the lag of
    /// `/cluster/resources` and the length of tasks. 1 is real time; 0 removes them.
    pub time_scale: f64,
    pub version: Version,
    /// Logical CPUs of each node. A VM that wants more does not start.
    pub node_cpus: u32,
    /// The address that `pve1` reports for its bridge; the other nodes follow it.
    pub node_address: Ipv4Net,
    /// A real cluster to be the twin of, in place of `nodes`, `guests` and `template`.
    pub capture: Option<Arc<Capture>>,
    pub machines: Arc<dyn Machines>,
    /// A folder that gets one file of JSON lines with every request and answer, secrets included.
    pub exchange_log: Option<PathBuf>,
}

impl Options {
    pub const MAX_NODES: usize = 64;

    /// Names the folder for [`Options::exchange_log`] while the test suite is checked against the schema.
    pub const EXCHANGE_LOG_VARIABLE: &str = "STEAD_SANDBOX_EXCHANGES";

    pub fn node_names(&self) -> Vec<String> {
        match &self.capture {
            Some(capture) => capture.nodes.keys().cloned().collect(),
            None => {
                (1..=self.nodes.min(Self::MAX_NODES + 1)).map(|it| format!("pve{it}")).collect()
            }
        }
    }

    /// Delays at a hundredth, and the exchange log if the environment asks for it.
    pub fn for_tests() -> Self {
        let exchange_log = std::env::var_os(Self::EXCHANGE_LOG_VARIABLE).map(PathBuf::from);
        Self { time_scale: 0.01, exchange_log, ..Self::default() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            nodes: 1,
            guests: 0,
            template: true,
            latency: Duration::ZERO,
            port: 0,
            time_scale: 1.0,
            version: Version::default(),
            node_cpus: 64,
            node_address: Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 11), NETWORK.prefix_len()),
            capture: None,
            machines: Arc::new(NoMachines),
            exchange_log: None,
        }
    }
}
