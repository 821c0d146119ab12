//! From a socket to the server: through a proxy if there is one, then TLS.

use std::io::{self, BufReader, Read, Write};
use std::net::IpAddr;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use url::Url;

use super::http::{self, Head};
use super::socket::Socket;
use super::tls;
use crate::access::{Link, Proxy};

const SOCKS_PORT: u16 = 1080;

pub(super) trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

/// The address that the socket goes to.
pub(super) fn first_hop(link: &Link) -> (&str, u16) {
    address(link.proxy.as_ref().map_or(&link.server, |proxy| &proxy.url))
}

/// The proxy that is sent the requests themselves, as one is for a server without TLS.
pub(super) fn forwarder(link: &Link) -> Option<&Proxy> {
    let forwards =
        |proxy: &&Proxy| link.server.scheme() == "http" && proxy.url.scheme() != "socks5";
    link.proxy.as_ref().filter(forwards)
}

pub(super) fn reach(
    socket: Socket,
    link: &Link,
    tls: Option<Arc<ClientConfig>>,
) -> io::Result<Box<dyn Duplex>> {
    let mut wire: Box<dyn Duplex> = Box::new(socket);
    let (name, port) = address(&link.server);
    if let Some(proxy) = &link.proxy {
        if proxy.url.scheme() == "https" {
            let trust = Link { insecure: link.insecure, ..Link::to(proxy.url.clone()) };
            let config = tls::configure(&trust).map_err(io::Error::other)?;
            wire = secure(wire, config, address(&proxy.url).0)?;
        }
        if proxy.url.scheme() == "socks5" {
            socks(&mut wire, proxy, name, port)?;
        } else if forwarder(link).is_none() {
            tunnel(
                &mut wire,
                proxy,
                &format!("{}:{port}", link.server.host_str().unwrap_or(name)),
            )?;
        }
    }
    match tls {
        Some(config) => secure(wire, config, link.server_name.as_deref().unwrap_or(name)),
        None => Ok(wire),
    }
}

fn address(url: &Url) -> (&str, u16) {
    let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    (name, url.port_or_known_default().unwrap_or(SOCKS_PORT))
}

fn secure(
    wire: Box<dyn Duplex>,
    config: Arc<ClientConfig>,
    name: &str,
) -> io::Result<Box<dyn Duplex>> {
    let session = ServerName::try_from(name.to_owned())
        .ok()
        .and_then(|name| ClientConnection::new(config, name).ok())
        .ok_or_else(|| io::Error::other(format!("`{name}` is no valid server name")))?;
    Ok(Box::new(StreamOwned::new(session, wire)))
}

fn tunnel(wire: &mut Box<dyn Duplex>, proxy: &Proxy, target: &str) -> io::Result<()> {
    let mut headers = vec![("Host", target)];
    headers.extend(proxy.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    http::send(wire, &format!("CONNECT {target}"), &headers, b"")?;
    // The server says nothing before we do, so no more than the head can be buffered.
    match Head::read(&mut BufReader::new(wire))?.code {
        200..300 => Ok(()),
        407 => Err(io::Error::other("the proxy wants a login, or rejects the one given")),
        code => Err(io::Error::other(format!("the proxy answered with status {code}"))),
    }
}

/// RFC 1928, with the login of RFC 1929.
fn socks(wire: &mut Box<dyn Duplex>, proxy: &Proxy, name: &str, port: u16) -> io::Result<()> {
    const ANONYMOUS: u8 = 0;
    const WITH_PASSWORD: u8 = 2;
    let mut ask = |message: &[u8], length: usize| {
        wire.write_all(message)?;
        let mut answer = vec![0; length];
        wire.read_exact(&mut answer).map(|()| answer)
    };
    let counted = |text: &str| {
        let length =
            u8::try_from(text.len()).map_err(|_| io::Error::other("a name is too long"))?;
        io::Result::Ok([&[length], text.as_bytes()].concat())
    };
    let (user, password) =
        proxy.login.as_deref().and_then(|it| it.split_once(':')).unwrap_or_default();
    let is_accepted = match ask(&[5, 2, ANONYMOUS, WITH_PASSWORD], 2)?[1] {
        WITH_PASSWORD => ask(&[vec![1], counted(user)?, counted(password)?].concat(), 2)?[1] == 0,
        method => method == ANONYMOUS,
    };
    if !is_accepted {
        return Err(io::Error::other("the proxy wants a login, or rejects the one given"));
    }
    let target = match name.parse() {
        Ok(IpAddr::V4(address)) => [&[1][..], &address.octets()].concat(),
        Ok(IpAddr::V6(address)) => [&[4][..], &address.octets()].concat(),
        Err(_) => [vec![3], counted(name)?].concat(),
    };
    // The answer ends with an address, of which this takes the first byte, and a port.
    let answer = ask(&[&[5, 1, 0][..], &target, &port.to_be_bytes()].concat(), 5)?;
    let rest = match (answer[1], answer[3]) {
        (0, 1) => 3,
        (0, 4) => 15,
        (0, _) => usize::from(answer[4]),
        (code, _) => return Err(io::Error::other(format!("the proxy refused, with code {code}"))),
    };
    ask(b"", rest + 2).map(drop)
}
