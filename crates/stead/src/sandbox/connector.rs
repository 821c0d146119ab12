//! Shells in the sandbox's guests. They need no sshd or sudo: the keeper starts them as any user.

use std::process::Command;
use std::sync::Arc;

use stead_core::{Cancel, Diagnostic};
use stead_guests::{Client, Route};
use stead_host::{Connector, Error, Host, Result, ShellHost, Ssh, Stream, Target, Transport};

use super::GUESTS_VARIABLE;
use crate::context::Context;

/// What becomes of hosts that are not guests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Others {
    Real,
    /// A rehearsal: there is only `localhost`, and this process is already its root.
    OutOfReach,
}

pub(super) struct GuestConnector {
    client: Client,
    others: Others,
    system: Arc<dyn Connector>,
    cancel: Cancel,
}

impl GuestConnector {
    pub(super) fn new(client: Client, others: Others, context: &Context) -> Self {
        let (system, cancel) = (Arc::clone(&context.connector), context.cancel.clone());
        Self { client, others, system, cancel }
    }
}

impl Connector for GuestConnector {
    fn host(&self, target: &Target) -> Result<Arc<dyn Host>> {
        let rehearsing = self.others == Others::OutOfReach;
        let ssh = match &target.transport {
            Transport::Ssh(ssh) => ssh,
            Transport::Local { .. } if rehearsing => {
                return self.system.host(&Target { r#become: None, ..target.clone() });
            }
            // Its address is that of its node, which must not be taken for the guest's.
            Transport::Pct(_) if rehearsing => {
                &Ssh { user: Some("root".into()), ..Ssh::new(&target.name) }
            }
            _ => return self.system.host(target),
        };
        // An inventory written for the real cluster knows guests by their real addresses.
        let short_name = target.name.split('.').next().unwrap_or_default();
        let names = [ssh.address.as_str(), &target.name, short_name];
        for name in if rehearsing { &names[..] } else { &names[..1] } {
            let id = match self.client.route(name).map_err(Error::unreachable)? {
                Route::NotAGuest => continue,
                Route::KeeperOrSsh(_) if !rehearsing => break,
                Route::Keeper(id) | Route::KeeperOrSsh(id) => id,
            };
            let user = target.r#become.as_ref().map(|r#become| r#become.user.clone());
            let guest = GuestRoute {
                client: self.client.clone(),
                id,
                name: (*name).to_owned(),
                user: user.or_else(|| ssh.user.clone()),
            };
            let host =
                ShellHost::over(target.name.clone(), Box::new(guest), None, self.cancel.clone());
            return Ok(Arc::new(host));
        }
        if rehearsing {
            let summary = format!("no guest of the sandbox is {} or {}", target.name, ssh.address);
            let hint = "a rehearsal reaches no real host; leave it out with `--limit`";
            return Err(Error::unreachable(Diagnostic::error(summary).hint(hint)));
        }
        self.system.host(target)
    }
}

struct GuestRoute {
    client: Client,
    id: String,
    name: String,
    user: Option<String>,
}

impl stead_host::Route for GuestRoute {
    fn shell(&self) -> Result<Command> {
        // Guests exist on Linux only, and this name holds even if the file is covered or replaced.
        let mut command = Command::new("/proc/self/exe");
        command.env(GUESTS_VARIABLE, self.client.socket()).args(["sandbox", "exec"]);
        command.args(self.user.iter().map(|user| format!("--user={user}")));
        command.args(["--", &self.name, "/bin/sh"]);
        Ok(command)
    }

    fn open_tcp(&self, _host: &str, address: &str, port: u16) -> Result<Stream> {
        self.client.connect(&self.id, address, port).map(Stream::from).map_err(Error::failed)
    }
}
