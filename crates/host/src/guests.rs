//! Proxmox VE guests that are reached through their node, and need no network or sshd of their own.

use std::process::Command;
use std::time::Duration;

use stead_core::Diagnostic;

use crate::shell::Route;
use crate::ssh::SshRoute;
use crate::{Error, Password, Result, Ssh, Stream, quote};

/// A container, entered with `pct exec` on its node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pct {
    pub node: Ssh,
    pub vmid: u32,
    /// The words before `pct` where the login is not root's, such as `sudo`.
    pub escalation: Vec<String>,
}

/// A VM whose guest agent runs the scripts. Only a connector that has the API can reach it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Agent {
    pub api_host: String,
    pub api_port: Option<u16>,
    pub user: Option<String>,
    pub password: Option<Password>,
    /// Its id and its secret.
    pub token: Option<(String, Password)>,
    pub validate_certs: bool,
    pub node: String,
    pub vmid: u32,
    /// Where a script's input and output are kept while it runs.
    pub folder: String,
    /// How long the agent is waited for.
    pub patience: Duration,
}

pub(crate) struct PctRoute {
    pub(crate) node: SshRoute,
    pub(crate) vmid: u32,
    pub(crate) escalation: Vec<String>,
}

impl Route for PctRoute {
    fn shell(&self) -> Result<Command> {
        let enter = format!("/usr/sbin/pct exec {} -- /bin/sh", self.vmid);
        let escalation: Vec<String> = self.escalation.iter().map(|word| quote(word)).collect();
        let script =
            format!(r#"[ "$(id -u)" = 0 ] && exec {enter}; exec {} {enter}"#, escalation.join(" "));
        let mut command = self.node.command(&["-T"])?;
        command.arg(format!("exec /bin/sh -c {}", quote(&script)));
        Ok(command)
    }

    fn explain(&self, host: &str, said: &str) -> Diagnostic {
        let (vmid, node) = (self.vmid, &self.node.ssh.address);
        let hint = match () {
            () if said.contains("/usr/sbin/pct") => "`ansible_host` must be the container's node",
            () if said.contains("sudo:") || said.contains("doas:") => {
                "log in as root, or let the user run `pct` with no password"
            }
            () if said.contains("not running") => "start the container",
            () if said.contains("does not exist") => {
                "check `proxmox_vmid`, and that the container is on this node"
            }
            () => return self.node.explain(host, said),
        };
        Diagnostic::error(format!("cannot enter {host}, the container {vmid} on {node}"))
            .detail(said)
            .hint(hint)
    }

    fn open_tcp(&self, host: &str, _address: &str, _port: u16) -> Result<Stream> {
        Err(Error::failed(Diagnostic::error(format!(
            "no tunnel can lead through {host}, which is reached with `pct`"
        ))))
    }
}
