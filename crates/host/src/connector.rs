use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustix::process::{Resource, getrlimit, setrlimit};
use stead_core::{Cancel, Diagnostic, Env, lock};

use crate::guests::{Pct, PctRoute};
use crate::shell::Route;
use crate::ssh::SshRoute;
use crate::{Error, Host, Result, ShellHost, Stream, Target, Transport};

/// The most that macOS allows, and enough for 3,000 shells.
const WANTED_DESCRIPTORS: u64 = 10_240;

/// Decides what a [`Target`] stands for.
pub trait Connector: Send + Sync {
    /// Does not log in: the host does so when it is first used.
    fn host(&self, target: &Target) -> Result<Arc<dyn Host>>;
}

/// Real machines: this one, and others over the system's `ssh`.
pub struct SystemConnector {
    env: Env,
    cancel: Cancel,
}

impl SystemConnector {
    /// `env` is the whole environment of `ssh` and of local shells.
    pub fn new(env: Env, cancel: Cancel) -> Self {
        // Each shell takes three descriptors, and macOS starts with 256.
        let mut limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(u64::MAX).min(WANTED_DESCRIPTORS);
        if limit.current.is_some_and(|current| current < wanted) {
            limit.current = Some(wanted);
            let _ = setrlimit(Resource::Nofile, limit);
        }
        Self { env, cancel }
    }
}

impl Connector for SystemConnector {
    fn host(&self, target: &Target) -> Result<Arc<dyn Host>> {
        let Target { name, transport, r#become } = target.clone();
        let env = self.env.clone();
        let route: Box<dyn Route> = match transport {
            Transport::Local { dir } => Box::new(LocalRoute { dir, env }),
            Transport::Ssh(ssh) => Box::new(SshRoute { ssh, env }),
            Transport::Pct(Pct { node, vmid, escalation }) => {
                Box::new(PctRoute { node: SshRoute { ssh: node, env }, vmid, escalation })
            }
            Transport::Agent(_) => {
                return Err(Error::unreachable(Diagnostic::error(format!(
                    "the guest agent of {name} cannot be used here"
                ))));
            }
        };
        Ok(Arc::new(ShellHost::over(name, route, r#become, self.cancel.clone())))
    }
}

struct LocalRoute {
    dir: Option<PathBuf>,
    env: Env,
}

impl Route for LocalRoute {
    fn shell(&self) -> Result<Command> {
        let mut command = Command::new("/bin/sh");
        command.env_clear().envs(self.env.iter());
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        Ok(command)
    }

    fn open_tcp(&self, _host: &str, address: &str, port: u16) -> Result<Stream> {
        Stream::direct(address, port).map_err(|error| {
            Error::failed(Diagnostic::io(
                "connect to",
                format!("{address}:{port}").as_ref(),
                &error,
            ))
        })
    }

    fn is_controller(&self) -> bool {
        true
    }
}

/// The hosts of one run. Each target is logged in to once, however many tasks use it.
pub struct Connections {
    connector: Arc<dyn Connector>,
    hosts: Mutex<HashMap<Target, Arc<dyn Host>>>,
}

impl Connections {
    pub fn new(connector: Arc<dyn Connector>) -> Self {
        Self { connector, hosts: Mutex::default() }
    }

    pub fn host(&self, target: &Target) -> Result<Arc<dyn Host>> {
        if let Some(host) = lock(&self.hosts).get(target) {
            return Ok(Arc::clone(host));
        }
        let host = self.connector.host(target)?;
        Ok(Arc::clone(lock(&self.hosts).entry(target.clone()).or_insert(host)))
    }

    /// Logs every user out of the host with this inventory name: `meta: reset_connection`.
    pub fn reset(&self, name: &str) {
        let hosts = lock(&self.hosts);
        hosts
            .iter()
            .filter(|(target, _)| target.name == name)
            .for_each(|(_, host)| host.disconnect());
    }
}
