use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stead_core::{Env, Result};
use stead_sandbox::Version;

/// What a sandbox starts with. Under `stead up`, these need `--sandbox`.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Sandbox", about = None, long_about = None)]
pub(crate) struct Options {
    /// Nodes, named pve1, pve2, ... [default: 1]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// Further stopped VMs to start with
    #[arg(long, value_name = "N")]
    guests: Option<usize>,
    /// Milliseconds added to each request
    #[arg(long, value_name = "MS")]
    latency: Option<u64>,
    /// A root file system for guests, whose systemd or sshd they run
    #[arg(long, value_name = "DIR")]
    pub(super) image: Option<PathBuf>,
    /// The loopback port [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// Multiplies the server's own delays; 0 removes them [default: 1, and 0.1 for `up`]
    #[arg(long, value_name = "FACTOR")]
    time_scale: Option<f64>,
    /// The major release of Proxmox VE to imitate [default: 9]
    #[arg(long, value_name = "8|9", value_parser = clap::value_parser!(u8).range(8..=9))]
    pve: Option<u8>,
    /// Be the twin of the cluster in this capture; `up` then starts from a copy of the state
    #[arg(long, value_name = "FILE", conflicts_with_all = ["nodes", "guests"])]
    pub(super) from: Option<PathBuf>,
}

impl Options {
    pub(super) fn for_api(
        &self,
        default_time_scale: f64,
        env: &Env,
    ) -> Result<stead_sandbox::Options> {
        let capture = self.from.as_deref().map(super::capture::read).transpose()?;
        let release = self.pve.map(u32::from).or(capture.as_ref().map(|it| it.release));
        let usual = stead_sandbox::Options::default();
        let exchange_log = env.non_empty(stead_sandbox::Options::EXCHANGE_LOG_VARIABLE);
        Ok(stead_sandbox::Options {
            capture: capture.map(Arc::new),
            nodes: self.nodes.unwrap_or(usual.nodes),
            guests: self.guests.unwrap_or(usual.guests),
            latency: self.latency.map_or(usual.latency, Duration::from_millis),
            port: self.port.unwrap_or(usual.port),
            time_scale: self.time_scale.unwrap_or(default_time_scale),
            version: if release == Some(8) { Version::Pve8 } else { Version::Pve9 },
            exchange_log: exchange_log.map(PathBuf::from),
            ..usual
        })
    }
}
