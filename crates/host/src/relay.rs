//! Lets an HTTP client on this machine reach one address as a host does. It is a SOCKS 5 proxy on
//! the loopback, for a client that knows its secret, and leads nowhere else whatever is asked.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use stead_core::{Diagnostic, lock};

use crate::Host;

const USER: &str = "stead";

pub struct Relay {
    way: Option<Arc<Way>>,
    listening: SocketAddr,
    secret: String,
}

struct Way {
    host: Mutex<Arc<dyn Host>>,
    address: String,
    port: u16,
    secret: String,
    failure: Mutex<Option<String>>,
}

impl Relay {
    pub fn open(host: Arc<dyn Host>, address: &str, port: u16) -> stead_core::Result<Self> {
        Self::listen(host, address, port)
            .map_err(|error| Diagnostic::error(format!("cannot open a tunnel: {error}")))
    }

    fn listen(host: Arc<dyn Host>, address: &str, port: u16) -> io::Result<Self> {
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let secret = hex::encode(secret);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let listening = listener.local_addr()?;
        let way = Arc::new(Way {
            host: Mutex::new(host),
            address: address.to_owned(),
            port,
            secret: secret.clone(),
            failure: Mutex::default(),
        });
        // Weak, so that the host is logged out of when the relay is dropped.
        let served = Arc::downgrade(&way);
        thread::Builder::new().spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(way) = served.upgrade() else { return };
                drop(thread::Builder::new().spawn(move || way.serve(&client)));
            }
        })?;
        Ok(Self { way: Some(way), listening, secret })
    }

    /// Holds the secret.
    pub fn url(&self) -> String {
        format!("socks5h://{USER}:{}@{}", self.secret, self.listening)
    }

    /// For later connections, since a host's address or login may change between tasks.
    pub fn lead_through(&self, host: Arc<dyn Host>) {
        if let Some(way) = &self.way {
            *lock(&way.host) = host;
        }
    }

    /// Why the last connection came to nothing. It answers once.
    pub fn failure(&self) -> Option<String> {
        lock(&self.way.as_ref()?.failure).take()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.way = None;
        // Wakes the listener, which then finds that it has nothing left to serve.
        drop(TcpStream::connect(self.listening));
    }
}

impl Way {
    fn serve(&self, mut client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        client.set_read_timeout(Some(Duration::from_secs(10)))?;
        self.admit(client)?;
        client.set_read_timeout(None)?;
        let host = Arc::clone(&lock(&self.host));
        let stream = match host.open_tcp(&self.address, self.port) {
            Ok(stream) => stream,
            Err(error) => {
                *lock(&self.failure) = Some(error.diagnostic.summary().to_owned());
                return Ok(());
            }
        };
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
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

    /// The greeting, the login of RFC 1929, and the request, whose address is passed over.
    fn admit(&self, client: &TcpStream) -> io::Result<()> {
        let read = |length: usize| {
            let mut bytes = vec![0; length];
            { client }.read_exact(&mut bytes).map(|()| bytes)
        };
        let counted = || read(read(1)?[0].into());
        read(1).and_then(|_| counted())?;
        let write = |bytes: [u8; 2]| { client }.write_all(&bytes);
        write([5, 2])?;
        let (_, user, secret) = (read(1)?, counted()?, counted()?);
        let is_known = user == USER.as_bytes() && secret == self.secret.as_bytes();
        write([1, u8::from(!is_known)])?;
        if !is_known {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        match read(4)?[3] {
            1 => read(4),
            4 => read(16),
            _ => counted(),
        }?;
        read(2).map(drop)
    }
}
