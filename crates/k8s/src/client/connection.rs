//! One connection to the API server, through the network of the task's host.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, CertificateError, ClientConfig, ClientConnection, StreamOwned};
use stead_core::{Cancel, Diagnostic};
use stead_host::Stream;
use stead_module::Failure;

use super::http::{self, Response};
use super::tls;
use crate::access::{Access, Machine};

/// The server gives up on a request after a minute.
const SILENCE_LIMIT: Duration = Duration::from_secs(75);
const CANCEL_CHECK: Duration = Duration::from_millis(200);
/// A connection that has rested longer, as during a prompt, may be closed under a write.
const REST_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Connection<'a> {
    machine: Machine<'a>,
    access: Access,
    tls: Option<Arc<ClientConfig>>,
    open: Option<Open>,
}

struct Open {
    wire: BufReader<Box<dyn Wire>>,
    stream: Rc<Stream>,
    last_used: Instant,
}

trait Wire: Read + Write {}

impl<T: Read + Write> Wire for T {}

impl<'a> Connection<'a> {
    /// Connects with the first request.
    pub(super) fn new(machine: Machine<'a>, access: Access) -> Result<Self, Failure> {
        let tls = (access.server.scheme() == "https").then(|| tls::configure(&access));
        Ok(Self { machine, access, tls: tls.transpose()?, open: None })
    }

    pub(super) fn server(&self) -> &url::Url {
        &self.access.server
    }

    pub(super) fn exchange(
        &mut self,
        method: &str,
        target: &str,
        content_type: &str,
        body: &[u8],
    ) -> Result<Response, Failure> {
        let kept = self.open.take().filter(|open| open.last_used.elapsed() < REST_LIMIT);
        let mut open = kept.map_or_else(|| self.connect(), Ok)?;
        let mut headers = vec![
            ("Host", self.access.server.authority()),
            ("User-Agent", concat!("stead/", env!("CARGO_PKG_VERSION"))),
            ("Accept", "application/json"),
            ("Content-Type", content_type),
        ];
        headers.extend(self.access.authorization.as_deref().map(|value| ("Authorization", value)));
        let response = http::exchange(&mut open.wire, method, target, &headers, body)
            .map_err(|error| self.explain(&error, &open.stream))?;
        self.open = response.keeps_alive().then(|| Open { last_used: Instant::now(), ..open });
        Ok(response)
    }

    fn connect(&self) -> Result<Open, Failure> {
        let server = &self.access.server;
        let address = server.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let port = server.port_or_known_default().unwrap_or_default();
        let stream = Rc::new(self.machine.host.open_tcp(address, port)?);
        for direction in [Timeout::Recv, Timeout::Send] {
            set_socket_timeout(&stream, direction, Some(CANCEL_CHECK))
                .map_err(|error| self.explain(&error.into(), &stream))?;
        }
        let cancel = self.machine.context.cancel().clone();
        let socket = Socket { stream: Rc::clone(&stream), cancel };
        let wire: Box<dyn Wire> = match &self.tls {
            None => Box::new(socket),
            Some(config) => {
                let name = self.access.server_name.as_deref().unwrap_or(address);
                let session = ServerName::try_from(name.to_owned())
                    .ok()
                    .and_then(|name| ClientConnection::new(Arc::clone(config), name).ok())
                    .ok_or_else(|| Failure::new(format!("`{name}` is no valid server name")))?;
                Box::new(StreamOwned::new(session, socket))
            }
        };
        Ok(Open { wire: BufReader::new(wire), stream, last_used: Instant::now() })
    }

    fn explain(&self, error: &io::Error, stream: &Stream) -> Failure {
        let server = self.access.server.origin().ascii_serialization();
        let failed = |cause: &str| {
            let from = self.machine.name();
            Diagnostic::error(format!(
                "cannot talk to the API server {server} from {from}: {cause}"
            ))
        };
        let diagnostic = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(problem)) => {
                let untrusted = failed("its certificate is not trusted");
                match problem {
                    CertificateError::UnknownIssuer | CertificateError::BadSignature => untrusted
                        .hint("give the cluster's authority in `ca_cert` or the kubeconfig")
                        .hint("after a cluster is rebuilt, fetch its kubeconfig again"),
                    _ => untrusted.detail(problem.to_string()),
                }
            }
            Some(rustls::Error::AlertReceived(AlertDescription::DecryptError)) => {
                failed("the client key does not belong to the client certificate")
            }
            Some(rustls::Error::InvalidMessage(_)) => failed("it does not speak TLS"),
            _ => match (stream.failure(), error.kind()) {
                (Some(said), _) => failed("the SSH tunnel failed")
                    .detail(said)
                    .hint("check that the server is up, and that sshd has AllowTcpForwarding on"),
                (None, ErrorKind::UnexpectedEof) => failed("it closed the connection"),
                (None, _) => failed(&error.to_string()),
            },
        };
        diagnostic.into()
    }
}

/// A stream that gives up after a long silence, or when the run is cancelled.
struct Socket {
    stream: Rc<Stream>,
    cancel: Cancel,
}

impl Socket {
    fn patiently(&self, mut io: impl FnMut(&Stream) -> io::Result<usize>) -> io::Result<usize> {
        let started = Instant::now();
        loop {
            match io(&self.stream) {
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                done => return done,
            }
            self.cancel.check().map_err(io::Error::other)?;
            if started.elapsed() > SILENCE_LIMIT {
                return Err(io::Error::other(format!(
                    "no answer in {} s",
                    SILENCE_LIMIT.as_secs()
                )));
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|mut stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(|mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
