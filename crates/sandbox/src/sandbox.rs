//! The handle of a running sandbox.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use crate::cx::{Cx, Shared};
use crate::faults::Fault;
use crate::http::{Certificates, Server};
use crate::model::World;
use crate::options::Options;
use crate::requests::{Request, RequestLog};

/// A cluster that answers on loopback from its own threads until it is dropped.
pub struct Sandbox {
    shared: Arc<Shared>,
    server: Server,
    authority: String,
}

impl Sandbox {
    pub const USER: &str = "root@pam";
    pub const PASSWORD: &str = "sandbox";
    /// A token with all of root's rights, as far as a token can have them.
    pub const TOKEN_ID: &str = "root@pam!sandbox";
    pub const TOKEN_NAME: &str = "sandbox";
    pub const TOKEN_SECRET: &str = "5a4db0c5-0000-4000-8000-73616e64626f";

    pub fn start(options: Options) -> io::Result<Self> {
        let invalid = |text: String| Err(io::Error::new(io::ErrorKind::InvalidInput, text));
        if !(1..=Options::MAX_NODES).contains(&options.node_names().len()) {
            return invalid(format!("a sandbox has 1 to {} nodes", Options::MAX_NODES));
        }
        if options.guests > 100_000 {
            return invalid("a sandbox starts with at most 100000 guests".into());
        }
        if !(0.0..=1000.0).contains(&options.time_scale) {
            return invalid("the time scale must be between 0 and 1000".into());
        }
        let certificates = Certificates::generate().map_err(io::Error::other)?;
        let world = World::new(&options, certificates.fingerprint());
        let shared = Arc::new(Shared::new(options, world)?);
        let server = Server::start(&shared, &certificates)?;
        Ok(Self { shared, server, authority: certificates.authority })
    }

    /// Where `pve1` listens.
    pub fn address(&self) -> SocketAddr {
        self.server.addresses[0]
    }

    /// Where each node listens, `pve1` first.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.server.addresses
    }

    /// `https://127.0.0.1:PORT`, with no final slash.
    pub fn url(&self) -> String {
        format!("https://{}", self.address())
    }

    /// `root@pam!sandbox=SECRET`.
    pub fn token(&self) -> String {
        format!("{}={}", Self::TOKEN_ID, Self::TOKEN_SECRET)
    }

    /// The certificate, in PEM, of the authority that signed the server's for `127.0.0.1` and `localhost`.
    pub fn ca_certificate(&self) -> &str {
        &self.authority
    }

    /// The variables that point bpg, Telmate and community.proxmox at this sandbox.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let url = self.url();
        vec![
            ("PROXMOX_VE_ENDPOINT", format!("{url}/")),
            ("PROXMOX_VE_API_TOKEN", self.token()),
            ("PROXMOX_VE_INSECURE", "true".into()),
            ("PM_API_URL", format!("{url}/api2/json")),
            ("PM_API_TOKEN_ID", Self::TOKEN_ID.into()),
            ("PM_API_TOKEN_SECRET", Self::TOKEN_SECRET.into()),
            ("PM_TLS_INSECURE", "true".into()),
            ("PROXMOX_HOST", self.address().ip().to_string()),
            ("PROXMOX_PORT", self.address().port().to_string()),
            ("PROXMOX_URL", url),
            ("PROXMOX_USER", Self::USER.into()),
            ("PROXMOX_TOKEN_ID", Self::TOKEN_NAME.into()),
            ("PROXMOX_TOKEN_SECRET", Self::TOKEN_SECRET.into()),
            ("PROXMOX_VALIDATE_CERTS", "false".into()),
        ]
    }

    pub fn inject(&self, fault: Fault) {
        self.cx().inject(fault);
    }

    pub fn clear_faults(&self) {
        self.cx().retain_faults(|_| false);
    }

    /// Lifts one fault, given as it was injected.
    pub fn clear_fault(&self, fault: &Fault) {
        self.cx().retain_faults(|other| other != fault);
    }

    /// Brings `/cluster/resources` up to date now, as the next round of the status daemon would.
    pub fn refresh_status(&self) {
        self.cx().refresh_status();
    }

    /// Tells a node of a file that reached it outside the API, such as an image to import.
    /// The path is the node's; nothing on this machine is opened.
    pub fn place_file(&self, node: &str, path: &str, size: u64) -> Result<(), String> {
        self.cx().place_file(node, path, size).map_err(|failure| failure.text())
    }

    /// Says which `ostype` a container template holds. Otherwise its name decides.
    pub fn describe_template(&self, node: &str, volid: &str, ostype: &str) -> Result<(), String> {
        let mut cx = self.cx();
        let template = cx.volume_mut(node, volid).map_err(|failure| failure.text())?;
        template.details.insert("ostype".into(), ostype.into());
        Ok(())
    }

    /// Waits until every task has ended or is stalled by [`Fault::SlowTask`].
    pub fn settle(&self) {
        self.cx().settle();
    }

    /// The requests since the start or [`Sandbox::clear_requests`], oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests().requests.iter().cloned().collect()
    }

    /// How often each `METHOD /route/{pattern}` was asked for.
    pub fn request_counts(&self) -> BTreeMap<String, usize> {
        self.shared.requests().counts.clone()
    }

    pub fn clear_requests(&self) {
        *self.shared.requests() = RequestLog::default();
    }

    fn cx(&self) -> Cx<'_> {
        Cx::enter(&self.shared, &self.shared.options.node_names()[0])
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.cx().interrupt_all();
        self.server.stop();
        self.cx().wind_down();
    }
}
