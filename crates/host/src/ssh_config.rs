//! What depends on the settings that `ssh_config` gives a host.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use stead_core::{Diagnostic, Env, lock};

use crate::ssh::SshRoute;
use crate::{Error, Result, Ssh};

/// Every task asks again, and must get the same answer to keep its connection.
static LEADS_NOWHERE: LazyLock<Mutex<HashMap<Ssh, bool>>> = LazyLock::new(Mutex::default);

/// What `ssh -G` prints.
struct Settings(String);

impl Settings {
    fn of(ssh: &Ssh, env: &Env) -> io::Result<Self> {
        let route = SshRoute { ssh: ssh.clone(), env: env.clone() };
        let output =
            route.command(&["-G"]).map_err(io::Error::other)?.stdin(Stdio::null()).output()?;
        Ok(Self(String::from_utf8_lossy(&output.stdout).into_owned()))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))
    }
}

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

    /// Removes the host's keys from the user's `known_hosts` files, under the name that `ssh` uses.
    pub fn forget_host_key(&self, env: &Env) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::unreachable(Diagnostic::error(format!(
                "cannot remove the old host key of {}: {cause}",
                self.address
            )))
        };
        let settings = Settings::of(self, env).map_err(|it| failed(&it))?;
        let setting = |name| settings.get(name);
        let host = setting("hostname").unwrap_or(&self.address);
        let name = match (setting("hostkeyalias"), setting("port")) {
            (Some(alias), _) => alias.to_owned(),
            (None, None | Some("22")) => host.to_owned(),
            (None, Some(port)) => format!("[{host}]:{port}"),
        };
        // The list is not quoted, so a space may part two files or be part of one.
        let files = setting("userknownhostsfile").unwrap_or_default();
        let files = files.replace(" /", "\n/").replace(" ~", "\n~");
        for file in files.lines().map(|it| env.expand_home(it)).filter(|it| it.is_file()) {
            let mut remove = Command::new("ssh-keygen");
            remove.env_clear().envs(env.iter()).args(["-R", &name, "-f"]).arg(file);
            let ended = remove.output().map_err(|it| failed(&it))?;
            if !ended.status.success() {
                return Err(failed(&String::from_utf8_lossy(&ended.stderr).trim()));
            }
        }
        Ok(())
    }

    fn leads_nowhere(&self, env: &Env) -> Option<bool> {
        let settings = Settings::of(self, env).ok()?;
        let setting = |name| settings.get(name);
        let name = setting("hostname")?;
        let is_routed = !name.eq_ignore_ascii_case(&self.address)
            || setting("proxyjump").or(setting("proxycommand")).is_some();
        Some(!is_routed && (name, 0).to_socket_addrs().is_err())
    }
}
