//! An address for a host whose name leads nowhere.

use std::collections::HashMap;
use std::net::{IpAddr, ToSocketAddrs};
use std::process::Stdio;
use std::sync::{LazyLock, Mutex};

use stead_core::{Env, lock};

use crate::Ssh;
use crate::ssh::SshRoute;

/// Every task asks again, and must get the same answer to keep its connection.
static LEADS_NOWHERE: LazyLock<Mutex<HashMap<Ssh, bool>>> = LazyLock::new(Mutex::default);

impl Ssh {
    /// Connects to `address`, unless the name resolves or `ssh_config` has a way to it. The
    /// settings that `ssh_config` has for the name still apply.
    pub fn or_address(mut self, address: IpAddr, env: &Env) -> Self {
        let known = lock(&LEADS_NOWHERE).get(&self).copied();
        let leads_nowhere = known.unwrap_or_else(|| self.leads_nowhere(env).unwrap_or(false));
        lock(&LEADS_NOWHERE).insert(self.clone(), leads_nowhere);
        self.args.extend(leads_nowhere.then(|| format!("-oHostName={address}")));
        self
    }

    fn leads_nowhere(&self, env: &Env) -> Option<bool> {
        let route = SshRoute { ssh: self.clone(), env: env.clone() };
        let output = route.command(&["-G"]).ok()?.stdin(Stdio::null()).output().ok()?;
        let settings = String::from_utf8_lossy(&output.stdout);
        let setting = |name: &str| {
            settings.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
        };
        let name = setting("hostname")?;
        let is_routed = !name.eq_ignore_ascii_case(&self.address)
            || setting("proxyjump").or(setting("proxycommand")).is_some();
        Some(!is_routed && (name, 0).to_socket_addrs().is_err())
    }
}
