//! Reaching the API as a remote host does. Each host gets a proxy on this machine's loopback,
//! which leads to one address only, through that host, for a client that knows its secret.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stead_core::{Diagnostic, Result, lock};
use stead_host::{Host, Script};
use stead_module::Context;
use stead_pve_api::{Credentials, Endpoint, Secret, Settings};

const LONGEST_REQUEST: usize = 4096;

/// Gives root a ticket as a login would. `pvesh` needs the same rights.
const MAKE_TICKET: &str = r#"command -v pvesh >/dev/null || exit 44
[ "$(id -u)" = 0 ] || exit 45
perl -MPVE::AccessControl -MPVE::Cluster -e 'PVE::Cluster::cfs_update();
print PVE::AccessControl::assemble_ticket(q(root@pam)), "\n",
    PVE::AccessControl::assemble_csrf_prevention_token(q(root@pam)), "\n"'"#;

#[derive(Default)]
pub(crate) struct Tunnels {
    /// By the host's name and the endpoint.
    open: Mutex<HashMap<(String, String), Proxy>>,
    /// By the host's name.
    tickets: Mutex<HashMap<String, Credentials>>,
}

/// Its URL, and what serves it.
type Proxy = (Secret, Arc<Tunnel>);

struct Tunnel {
    host: Mutex<Arc<dyn Host>>,
    endpoint: Endpoint,
    authorization: String,
    /// Why the last connection came to nothing.
    failure: Mutex<Option<String>>,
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
        if let Some((url, tunnel)) = open.get(&key) {
            // The host's address or login may have changed since the last task.
            *lock(&tunnel.host) = host;
            return Ok(url.clone());
        }
        let opened = listen(host, endpoint)
            .map_err(|error| Diagnostic::error(format!("cannot open a tunnel: {error}")))?;
        Ok(open.entry(key).or_insert(opened).0.clone())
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
        match own.find_map(|(_, (_, tunnel))| lock(&tunnel.failure).take()) {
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

fn listen(host: Arc<dyn Host>, endpoint: &Endpoint) -> io::Result<Proxy> {
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let login = format!("stead:{}", hex::encode(secret));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{login}@{}", listener.local_addr()?);
    let tunnel = Arc::new(Tunnel {
        host: Mutex::new(host),
        endpoint: endpoint.clone(),
        authorization: BASE64_STANDARD.encode(login),
        failure: Mutex::default(),
    });
    // Weak, so that the host is logged out of when the run ends.
    let served = Arc::downgrade(&tunnel);
    thread::Builder::new().spawn(move || {
        for client in listener.incoming().flatten() {
            let Some(tunnel) = served.upgrade() else { return };
            drop(thread::Builder::new().spawn(move || tunnel.serve(&client)));
        }
    })?;
    Ok((url.as_str().into(), tunnel))
}

impl Tunnel {
    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(Duration::from_secs(10)))?;
        let (mut request, mut byte) = (Vec::new(), [0]);
        while !request.ends_with(b"\r\n\r\n") && request.len() < LONGEST_REQUEST {
            client.read_exact(&mut byte)?;
            request.extend(byte);
        }
        if !String::from_utf8_lossy(&request).contains(&self.authorization) {
            return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
        }
        client.set_read_timeout(None)?;
        client.set_nodelay(true)?;
        let host = Arc::clone(&lock(&self.host));
        let stream = match host.open_tcp(self.endpoint.host(), self.endpoint.port()) {
            Ok(stream) => stream,
            Err(error) => {
                *lock(&self.failure) = Some(error.diagnostic.summary().to_owned());
                return Ok(());
            }
        };
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        thread::scope(|scope| {
            scope.spawn(|| {
                drop(io::copy(&mut { client }, &mut &stream));
                stream.shutdown(Shutdown::Both)
            });
            if !io::copy(&mut &stream, &mut { client }).is_ok_and(|length| length > 0) {
                *lock(&self.failure) = stream.failure();
            }
            client.shutdown(Shutdown::Both)
        })
    }
}
