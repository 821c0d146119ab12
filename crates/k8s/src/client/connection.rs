//! One connection to a server, through the network of the task's host.

use std::io::{self, BufReader, ErrorKind};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustls::{AlertDescription, CertificateError};
use stead_core::{Diagnostic, lock};
use stead_module::Failure;

use super::dial::{self, Duplex};
use super::http::{self, Body, Head};
use super::socket::{Patience, Socket};
use super::tls;
use crate::access::{Access, Link, Machine};

/// A connection that has rested longer, as during a prompt, may be closed under a write.
const REST_LIMIT: Duration = Duration::from_secs(10);
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const USER_AGENT: &str = concat!("stead/", env!("CARGO_PKG_VERSION"));

pub(super) type Wire = BufReader<Box<dyn Duplex>>;

/// The connections that rest between requests and between tasks. From an SSH host a new one
/// costs a login.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<(Link, Open)>>);

struct Open {
    wire: Wire,
    socket: Socket,
    last_used: Instant,
}

pub(super) struct Connection<'a> {
    pub(super) machine: Machine<'a>,
    pub(super) access: Access,
    pub(super) pool: &'a Pool,
    /// What messages call the server.
    pub(super) role: &'static str,
}

pub(super) struct Outgoing<'a> {
    pub(super) method: &'a str,
    /// The path and query, with no control characters.
    pub(super) target: &'a str,
    pub(super) headers: &'a [(&'a str, &'a str)],
    pub(super) body: &'a [u8],
    pub(super) patience: Patience,
}

impl Pool {
    fn take(&self, link: &Link) -> Option<Open> {
        let mut resting = lock(&self.0);
        resting.retain(|(_, open)| open.last_used.elapsed() < REST_LIMIT);
        std::iter::from_fn(|| {
            let index = resting.iter().position(|(own, _)| own == link)?;
            Some(resting.swap_remove(index).1)
        })
        .find(|open| open.socket.is_quiet())
    }
}

impl Connection<'_> {
    pub(super) fn origin(&self) -> String {
        self.access.link.server.origin().ascii_serialization()
    }

    /// Sends a request and has `read` take the answer. Only if that reads all of it is the
    /// connection used again.
    pub(super) fn exchange<T>(
        &self,
        request: &Outgoing<'_>,
        read: impl FnOnce(&Head, &mut Body<'_, Wire>) -> io::Result<T>,
    ) -> Result<T, Failure> {
        let (mut open, head) = self.ask(request)?;
        if head.code == 101 {
            open.socket.interrupt_long_reads();
        }
        let answer = head.body(&mut open.wire).and_then(|mut body| {
            let answer = read(&head, &mut body)?;
            Ok((answer, body.is_finished()))
        });
        let (answer, is_finished) = answer.map_err(|error| self.explain(&error, &open.socket))?;
        if is_finished && !head.says("connection", "close") {
            open.last_used = Instant::now();
            lock(&self.pool.0).push((self.access.link.clone(), open));
        }
        Ok(answer)
    }

    /// A server may close a connection at any moment: one that rests, or all as it restarts.
    fn ask(&self, request: &Outgoing<'_>) -> Result<(Open, Head), Failure> {
        let is_plain_read =
            request.method == "GET" && request.headers.iter().all(|(name, _)| *name != "Upgrade");
        let mut pauses = PAUSES.into_iter();
        loop {
            let kept = self.pool.take(&self.access.link);
            let has_rested = kept.is_some();
            let mut open = kept.map_or_else(|| self.connect(), Ok)?;
            let error = match self.send(&mut open, request) {
                Ok(head) => return Ok((open, head)),
                Err(error) if is_plain_read && is_closing(&error) => error,
                Err(error) => return Err(self.explain(&error, &open.socket)),
            };
            if has_rested {
                continue;
            }
            if let Some(said) = open.socket.stream.failure() {
                return Err(self.tunnel_failed(said).into());
            }
            let pause = pauses.next().ok_or_else(|| self.explain(&error, &open.socket))?;
            self.machine.context.cancel().sleep(pause)?;
        }
    }

    fn send(&self, open: &mut Open, request: &Outgoing<'_>) -> io::Result<Head> {
        let forwarder = dial::forwarder(&self.access.link);
        let own =
            self.access.headers.iter().chain(forwarder.into_iter().flat_map(|it| &it.headers));
        let mut headers: Vec<_> =
            own.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        headers.push(("Host", self.access.link.server.authority()));
        if headers.iter().all(|(name, _)| *name != "User-Agent") {
            headers.push(("User-Agent", USER_AGENT));
        }
        headers.extend(request.headers);
        let origin = forwarder.map(|_| self.origin()).unwrap_or_default();
        let line = format!("{} {origin}{}", request.method, request.target);
        open.socket.begin(self.machine.context.cancel(), request.patience);
        http::send(open.wire.get_mut(), &line, &headers, request.body)?;
        Head::read(&mut open.wire)
    }

    fn connect(&self) -> Result<Open, Failure> {
        let link = &self.access.link;
        let tls = (link.server.scheme() == "https").then(|| tls::configure(link)).transpose()?;
        let (address, port) = dial::first_hop(link);
        let stream = self.machine.host.open_tcp(address, port)?;
        let socket = Socket::new(stream, self.machine.context.cancel())
            .map_err(|error| self.failed(&error.to_string()))?;
        let wire =
            dial::reach(socket.clone(), link, tls).map_err(|it| self.explain(&it, &socket))?;
        Ok(Open { wire: BufReader::new(wire), socket, last_used: Instant::now() })
    }

    fn failed(&self, cause: &str) -> Diagnostic {
        let (role, server, from) = (self.role, self.origin(), self.machine.name());
        let proxy = self.access.link.proxy.as_ref();
        let way = proxy.map(|it| format!(" through {}", it.url.authority())).unwrap_or_default();
        Diagnostic::error(format!("cannot talk to {role} {server} from {from}{way}: {cause}"))
    }

    fn tunnel_failed(&self, said: String) -> Diagnostic {
        self.failed("the SSH tunnel failed")
            .detail(said)
            .hint("check that the server is up, and that sshd has AllowTcpForwarding on")
    }

    fn explain(&self, error: &io::Error, socket: &Socket) -> Failure {
        let diagnostic = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(problem)) => {
                let untrusted = self.failed("its certificate is not trusted");
                match problem {
                    CertificateError::UnknownIssuer | CertificateError::BadSignature
                        if self.role == super::ROLE =>
                    {
                        untrusted
                            .hint("give the cluster's authority in `ca_cert` or the kubeconfig")
                            .hint("after a cluster is rebuilt, fetch its kubeconfig again")
                    }
                    _ => untrusted.detail(problem.to_string()),
                }
            }
            Some(rustls::Error::AlertReceived(AlertDescription::DecryptError)) => {
                self.failed("the client key does not belong to the client certificate")
            }
            Some(rustls::Error::InvalidMessage(_)) => self.failed("it does not speak TLS"),
            _ if !is_closing(error) => self.failed(&error.to_string()),
            _ => match socket.stream.failure() {
                Some(said) => self.tunnel_failed(said),
                None => self.failed("it closed the connection"),
            },
        };
        diagnostic.into()
    }
}

pub(super) fn is_closing(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}
