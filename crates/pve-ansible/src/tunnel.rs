//! Reaching the API as a remote host does.

use std::collections::HashMap;
use std::sync::Mutex;

use stead_core::{Diagnostic, Result, lock};
use stead_host::{Host, Relay, Script};
use stead_module::Context;
use stead_pve_api::{Credentials, Endpoint, Secret, Settings};

/// Gives root a ticket as a login would. `pvesh` needs the same rights.
const MAKE_TICKET: &str = r#"command -v pvesh >/dev/null || exit 44
[ "$(id -u)" = 0 ] || exit 45
perl -MPVE::AccessControl -MPVE::Cluster -e 'PVE::Cluster::cfs_update();
print PVE::AccessControl::assemble_ticket(q(root@pam)), "\n",
    PVE::AccessControl::assemble_csrf_prevention_token(q(root@pam)), "\n"'"#;

#[derive(Default)]
pub(crate) struct Tunnels {
    /// By the host's name and the endpoint.
    open: Mutex<HashMap<(String, String), Relay>>,
    /// By the host's name.
    tickets: Mutex<HashMap<String, Credentials>>,
}

impl Tunnels {
    /// The URL of a proxy that leads to `endpoint` from the task's host.
    pub(crate) fn through(&self, context: &dyn Context, endpoint: &Endpoint) -> Result<Secret> {
        let host = context.lasting_host().ok_or_else(|| {
            Diagnostic::error("the API cannot be reached through this task's host")
                .hint("add `delegate_to: localhost`")
        })?;
        let key = (host.name().to_owned(), endpoint.to_string());
        let mut open = lock(&self.open);
        if let Some(relay) = open.get(&key) {
            relay.lead_through(host);
            return Ok(relay.url().as_str().into());
        }
        let relay = Relay::open(host, endpoint.host(), endpoint.port())?;
        Ok(open.entry(key).or_insert(relay).url().as_str().into())
    }

    /// For a task with no `api_host`: root's login to the API of the node that the host is.
    pub(crate) fn local_login(&self, host: &dyn Host) -> Result<Settings> {
        let known = lock(&self.tickets).get(host.name()).cloned();
        let ticket = known.map_or_else(|| make_ticket(host), Ok)?;
        let ticket = lock(&self.tickets).entry(host.name().to_owned()).or_insert(ticket).clone();
        let mut settings = Settings::new(Endpoint::from_host("127.0.0.1", None)?, ticket);
        // A node's certificate need not name its loopback, and the request never leaves the node.
        settings.tls.insecure = true;
        Ok(settings)
    }

    /// Adds what the host said, if its tunnel is why a request failed.
    pub(crate) fn explain(&self, context: &dyn Context, error: Diagnostic) -> Diagnostic {
        let Ok(host) = context.host() else { return error };
        let open = lock(&self.open);
        let mut own = open.iter().filter(|((name, _), _)| name == host.name());
        match own.find_map(|(_, relay)| relay.failure()) {
            Some(failure) => error
                .detail(format!("The request was to leave from {}: {failure}", host.name()))
                .hint("to send it from this machine, add `delegate_to: localhost`"),
            None => error,
        }
    }
}

fn make_ticket(host: &dyn Host) -> Result<Credentials> {
    let (output, name) = (host.run(&Script::new(MAKE_TICKET))?, host.name());
    match (output.status, output.stdout_text().split_once('\n')) {
        (0, Some((ticket, csrf))) => Credentials::ticket(ticket, csrf),
        (44, _) => Err(Diagnostic::error(format!(
            "`api_host` is missing, and {name} is no Proxmox VE node"
        ))
        .hint("name a node in `api_host` or PROXMOX_HOST")),
        (45, _) => Err(Diagnostic::error(format!(
            "without `api_host`, the task must run as root on {name}"
        ))
        .hint("add `become: true`")),
        _ => Err(Diagnostic::error(format!("cannot log in to the API on {name} as root"))
            .detail(output.stderr_text().trim())),
    }
}
