//! As much of PostgreSQL's protocol as it takes to log in and run a statement with parameters.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use md5::{Digest, Md5};
use rustix::net::sockopt;
use rustls::{ClientConnection, StreamOwned};
use stead_core::fs::read_at_most;

use super::address::Address;
use super::scram::{MECHANISM, Scram};
use crate::web::STATE_MIB;

const PROTOCOL: u32 = 3 << 16;
const TLS_REQUEST: u32 = 80_877_103;
const ANSWER_LIMIT: Duration = Duration::from_mins(5);
/// The lock lasts only as long as the connection, which a firewall drops if it is idle.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) enum Failure {
    /// The connection can still be used.
    Refused {
        code: String,
        message: String,
    },
    Broken(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Broken(match error.kind() {
            io::ErrorKind::UnexpectedEof => "the server closed the connection".to_owned(),
            io::ErrorKind::WouldBlock => "the server did not answer in time".to_owned(),
            _ => stead_core::plain_cause(&error),
        })
    }
}

fn broken<T>(reason: &str) -> Result<T, Failure> {
    Err(Failure::Broken(reason.to_owned()))
}

trait Duplex: Read + Write + Send {}
impl<T: Read + Write + Send> Duplex for T {}

pub(super) struct Connection(Box<dyn Duplex>);

impl Connection {
    pub(super) fn open(address: &Address) -> Result<Self, Failure> {
        let mut connection = Self(connect(address)?);
        let session = address.session.iter().map(|(name, value)| (&**name, &**value));
        let own = [
            ("user", &*address.user),
            ("database", &address.database),
            ("client_encoding", "UTF8"),
        ];
        let pairs: String = session.chain(own).flat_map(|it| [it.0, "\0", it.1, "\0"]).collect();
        connection.send(&[message(b"", &[&PROTOCOL.to_be_bytes(), pairs.as_bytes(), b"\0"])])?;
        connection.log_in(address)?;
        connection.rows().map(|_| connection)
    }

    fn log_in(&mut self, address: &Address) -> Result<(), Failure> {
        let (mut scram, mut awaits_proof) = (Scram::new(), false);
        let password = || match &address.password {
            Some(password) => Ok(password),
            None => broken("the server wants a password; give it in `conn_str` or PGPASSWORD"),
        };
        loop {
            let (tag, body) = self.receive()?;
            let (step, data) = match (tag, body.split_first_chunk()) {
                (b'R', Some((step, data))) => (u32::from_be_bytes(*step), data),
                (b'E', _) => return Err(refusal(&body)),
                // A notice may come at any time.
                (b'N', _) => continue,
                _ => return broken("the server does not speak PostgreSQL's protocol"),
            };
            let text = String::from_utf8_lossy(data);
            let reply = match step {
                0 if !awaits_proof => return Ok(()),
                3 => format!("{}\0", password()?).into_bytes(),
                5 => {
                    let stored =
                        hex::encode(Md5::digest(format!("{}{}", password()?, address.user)));
                    let salted = Md5::digest([stored.as_bytes(), data].concat());
                    format!("md5{}\0", hex::encode(salted)).into_bytes()
                }
                10 => {
                    awaits_proof = true;
                    [MECHANISM.as_bytes(), b"\0", &sized(scram.greeting().as_bytes())].concat()
                }
                11 if let Some(answer) = scram.answer(password()?, &text) => answer.into_bytes(),
                12 if scram.accepts(&text) => {
                    awaits_proof = false;
                    continue;
                }
                0 | 11 | 12 => {
                    return broken("the server does not prove that it knows the password");
                }
                _ => return broken("the server wants a kind of login that is not supported"),
            };
            self.send(&[message(b"p", &[&reply])])?;
        }
    }

    /// The first column of each row, as text. Null is empty.
    pub(super) fn query(&mut self, sql: &str, values: &[&[u8]]) -> Result<Vec<Vec<u8>>, Failure> {
        let count = u16::try_from(values.len()).unwrap_or(u16::MAX).to_be_bytes();
        let values = values.iter().map(|value| sized(value)).collect::<Vec<_>>().concat();
        // The statement and its portal have no names, and all formats are the default one.
        self.send(&[
            message(b"P", &[b"\0", sql.as_bytes(), b"\0\0\0"]),
            message(b"B", &[b"\0\0\0\0", &count, &values, b"\0\0"]),
            message(b"E", &[b"\0\0\0\0\0"]),
            message(b"S", &[]),
        ])?;
        self.rows()
    }

    /// Reads until the server is ready for more.
    fn rows(&mut self) -> Result<Vec<Vec<u8>>, Failure> {
        let (mut rows, mut failure, mut received) = (Vec::new(), None, 0);
        loop {
            match (self.receive(), failure) {
                (Err(_), Some(Failure::Refused { message, .. })) => {
                    return Err(Failure::Broken(message));
                }
                (Err(error), _) => return Err(error.into()),
                (Ok((b'Z', _)), failure) => return failure.map_or(Ok(rows), Err),
                (Ok((b'E', body)), _) => failure = Some(refusal(&body)),
                (Ok((tag, body)), earlier) => {
                    received += (body.len() + size_of::<Vec<u8>>()) as u64;
                    if received > STATE_MIB << 20 {
                        return broken("the server's answer does not end");
                    }
                    // Every statement here gives one column, after its count and its length.
                    rows.extend(body.get(6..).filter(|_| tag == b'D').map(<[u8]>::to_vec));
                    failure = earlier;
                }
            }
        }
    }

    fn send(&mut self, messages: &[Vec<u8>]) -> io::Result<()> {
        self.0.write_all(&messages.concat())?;
        self.0.flush()
    }

    fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        let mut head = [0; 5];
        self.0.read_exact(&mut head)?;
        let [tag, length @ ..] = head;
        let length = u64::from(u32::from_be_bytes(length)).saturating_sub(4);
        let body = read_at_most((&mut self.0).take(length), STATE_MIB)?;
        if body.len() as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok((tag, body))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.send(&[message(b"X", &[])]);
    }
}

fn connect(address: &Address) -> Result<Box<dyn Duplex>, Failure> {
    let Address { host, port, .. } = address;
    if host.starts_with('/') {
        let socket = UnixStream::connect(format!("{host}/.s.PGSQL.{port}"))?;
        socket.set_read_timeout(Some(ANSWER_LIMIT))?;
        return Ok(Box::new(socket));
    }
    let mut socket = Err(io::Error::other("the name has no address"));
    for candidate in (&**host, *port).to_socket_addrs()? {
        socket = socket.or_else(|_| TcpStream::connect_timeout(&candidate, address.timeout));
    }
    let mut socket = socket?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(ANSWER_LIMIT))?;
    socket.set_write_timeout(Some(ANSWER_LIMIT))?;
    let _ = sockopt::set_socket_keepalive(&socket, true);
    let _ = sockopt::set_tcp_keepidle(&socket, KEEPALIVE);
    let Some(tls) = &address.tls else { return Ok(Box::new(socket)) };
    socket.write_all(&message(b"", &[&TLS_REQUEST.to_be_bytes()]))?;
    let mut answer = [0];
    socket.read_exact(&mut answer)?;
    match &answer {
        b"S" => {}
        b"N" if address.may_be_plain => return Ok(Box::new(socket)),
        _ => return broken("the server has no TLS; add `sslmode=disable` to do without"),
    }
    let mut config =
        tls.configure().map_err(|error| Failure::Broken(error.summary().to_owned()))?;
    config.enable_sni = address.names_server;
    let name = host.clone().try_into().map_err(io::Error::other)?;
    let session = ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)?;
    Ok(Box::new(StreamOwned::new(session, socket)))
}

fn length(bytes: usize) -> [u8; 4] {
    u32::try_from(bytes).unwrap_or(u32::MAX).to_be_bytes()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&length(bytes.len()), bytes].concat()
}

fn message(tag: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [tag, &length(body.len() + 4), &body].concat()
}

fn refusal(body: &[u8]) -> Failure {
    let text = String::from_utf8_lossy(body);
    let field = |tag| text.split('\0').find_map(|it| it.strip_prefix(tag)).unwrap_or_default();
    Failure::Refused { code: field('C').to_owned(), message: field('M').to_owned() }
}
