//! The connections of community.proxmox, which reach a guest through its node.

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_host::{Agent, Pct, Transport};
use stead_template::Value;

use super::{Job, Sources, small_number};

#[derive(Clone, Copy)]
pub(super) enum Way {
    Pct,
    Agent,
}

impl Way {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("community.proxmox.").unwrap_or(name) {
            "proxmox_pct_remote" | "community.general.proxmox_pct_remote" => Some(Self::Pct),
            "proxmox_qemu_api" => Some(Self::Agent),
            _ => None,
        }
    }
}

impl Job<'_> {
    pub(super) fn through_node(
        &self,
        way: Way,
        name: &str,
        sources: &mut Sources<'_>,
    ) -> Result<Transport> {
        Ok(match way {
            Way::Pct => Transport::Pct(self.pct(name, sources)?),
            Way::Agent => Transport::Agent(self.agent(sources)?),
        })
    }

    fn pct(&self, name: &str, sources: &mut Sources<'_>) -> Result<Pct> {
        let env = &self.services.setup.env;
        let mut node = self.ssh(name, sources)?;
        // Upstream is built on Paramiko, whose variables outrank the usual ones.
        node.address = sources.text(&["ansible_paramiko_host"], None)?.unwrap_or(node.address);
        node.user = sources.text(&["ansible_paramiko_user"], None)?.or(node.user);
        node.port = sources.parsed(&["ansible_paramiko_port"], None, small_number)?.or(node.port);
        node.password = sources
            .password(&["ansible_paramiko_pass", "ansible_paramiko_password"], None)?
            .or(node.password);
        let key_file = sources.text(&["ansible_paramiko_private_key_file"], None)?;
        node.key_file = key_file.map(|path| env.expand_home(&path)).or(node.key_file);
        let checking =
            sources.parsed(&["ansible_paramiko_host_key_checking"], None, Value::to_bool)?;
        node.check_host_key = checking.unwrap_or(node.check_host_key);
        let timeout = sources.parsed(&["ansible_paramiko_timeout"], None, small_number)?;
        node.timeout = timeout.map_or(node.timeout, |seconds| Duration::from_secs(seconds.into()));
        node.args.extend(
            sources
                .text(&["ansible_paramiko_proxy_command"], None)?
                .map(|it| format!("-oProxyCommand={it}")),
        );
        Ok(Pct {
            node,
            vmid: vmid(sources.text(&["proxmox_vmid"], None)?)?,
            escalation: sources.words("proxmox_become_method", None, Some("sudo"))?,
        })
    }

    fn agent(&self, sources: &mut Sources<'_>) -> Result<Agent> {
        let from_env = |name| self.services.setup.env.non_empty(name).map(str::to_owned);
        let password =
            sources.password(&["proxmox_api_password"], from_env("PROXMOX_PASSWORD").as_ref())?;
        let secret = sources
            .password(&["proxmox_api_token_secret"], from_env("PROXMOX_TOKEN_SECRET").as_ref())?;
        let text = |variable, name| -> Result<_> {
            Ok(sources.text(&[variable], None)?.or_else(|| from_env(name)))
        };
        let required = |variable, name| text(variable, name)?.ok_or_else(|| missing(variable));
        let malformed = |variable: &str| {
            Diagnostic::error(format!("`{variable}` has a value that it cannot have"))
        };
        let port = text("proxmox_api_port", "PROXMOX_PORT")?.map(|port| port.parse());
        let validates = text("proxmox_validate_certs", "PROXMOX_VERIFY_SSL")?
            .map_or(Some(true), |it| Value::from(it).to_bool());
        let patience = sources.parsed(&["proxmox_connect_timeout"], None, small_number)?;
        Ok(Agent {
            api_host: required("proxmox_api_host", "PROXMOX_HOST")?,
            api_port: port.transpose().map_err(|_| malformed("proxmox_api_port"))?,
            user: text("proxmox_api_user", "PROXMOX_USER")?,
            password,
            token: text("proxmox_api_token_id", "PROXMOX_TOKEN_ID")?.zip(secret),
            validate_certs: validates.ok_or_else(|| malformed("proxmox_validate_certs"))?,
            node: required("proxmox_node", "PROXMOX_NODE")?,
            vmid: vmid(text("proxmox_vmid", "PROXMOX_VMID")?)?,
            folder: sources.text(&["proxmox_remote_tmp"], None)?.unwrap_or("/tmp".into()),
            patience: Duration::from_secs(patience.unwrap_or(60).into()),
        })
    }
}

fn missing(variable: &str) -> Diagnostic {
    Diagnostic::error(format!("this connection needs the variable `{variable}`"))
}

fn vmid(text: Option<String>) -> Result<u32> {
    let text = text.ok_or_else(|| missing("proxmox_vmid"))?;
    text.trim().parse().map_err(|_| Diagnostic::error(format!("`proxmox_vmid` cannot be `{text}`")))
}
