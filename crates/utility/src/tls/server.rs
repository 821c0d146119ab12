//! Asks a server for its certificates.

use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::Proxy;
use rustls::ClientConnection;
use rustls::pki_types::ServerName;
use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::{Block, blocks, boolean, string};
use stead_web::{Trust, Verifier, root_cause};
use url::Url;

use crate::fields::{Attributes, at_most_one, needs};
use crate::run::Run;
use crate::table::Outcome;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) fn settings() -> Block {
    let url = string().check(|url| match url.as_str().and_then(|url| url.split_once("://")) {
        Some(("http" | "https" | "socks5", _)) => Ok(()),
        _ => Err("must start with http://, https:// or socks5://".to_owned()),
    });
    let proxy = blocks([
        ("url", url),
        ("username", string()),
        ("password", string().sensitive()),
        ("from_env", boolean()),
    ]);
    Block::new([("proxy", proxy.max(1))])
}

pub(super) fn check_settings(config: &Value) -> Outcome<()> {
    config.items("proxy").iter().try_for_each(|proxy| {
        at_most_one(proxy, &["url", "from_env"])?;
        needs(proxy, "username", "url").and_then(|()| needs(proxy, "password", "username"))
    })
}

pub(super) fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(Url::has_host);
    url.filter(|url| url.scheme() == "https" || url.scheme() == "tls" && url.port().is_some())
        .ok_or_else(|| "must be https://HOST or tls://HOST:PORT".to_owned())
}

/// The server's own certificate first.
pub(super) fn chain(run: &Run<'_>, url: &str, verify: bool) -> Result<Vec<Vec<u8>>> {
    run.place.reach.allow("a connection to a server")?;
    let url = address(url).map_err(Diagnostic::error)?;
    let judge = if verify { Trust::System } else { Trust::Anyone }.verifier()?;
    let first_chain = Arc::<OnceLock<Vec<Vec<u8>>>>::default();
    let noted = Arc::clone(&first_chain);
    let witness = Verifier::new(move |shown| {
        judge.check(shown)?;
        noted.get_or_init(|| {
            [shown.certificate].into_iter().chain(shown.chain).map(|it| it.to_vec()).collect()
        });
        Ok(())
    });
    let config = stead_web::tls_config(witness, None, rustls::ALL_VERSIONS)?;
    let outcome = if url.scheme() == "tls" {
        shake_hands(&url, config).map_err(|error| root_cause(&*error))
    } else {
        let client =
            stead_web::build(builder(run)?.timeout(TIMEOUT).tls_backend_preconfigured(config))?;
        client.head(url.clone()).send().map(drop).map_err(|error| root_cause(&error))
    };
    let seen = first_chain.get().cloned().unwrap_or_default();
    match outcome {
        Err(cause) if seen.is_empty() => {
            let host = url.host_str().unwrap_or_default();
            Err(Diagnostic::error(format!("cannot get the certificates of {host}: {cause}")))
        }
        _ => Ok(seen),
    }
}

fn builder(run: &Run<'_>) -> Result<reqwest::blocking::ClientBuilder> {
    let proxy = run.settings.items("proxy").first().unwrap_or(&Value::NULL);
    if !proxy.is_set("url") {
        let is_off = proxy.attr("from_env").as_bool() == Some(false);
        return if is_off { Ok(stead_web::direct()) } else { stead_web::client(&run.place.env) };
    }
    let own = Proxy::all(proxy.text("url"));
    let own =
        own.map_err(|_| Diagnostic::error("the `url` of the provider's proxy is not a URL"))?;
    Ok(stead_web::direct().proxy(match proxy.text("username") {
        "" => own,
        user => own.basic_auth(user, proxy.text("password")),
    }))
}

fn shake_hands(url: &Url, config: rustls::ClientConfig) -> Result<(), Box<dyn std::error::Error>> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let mut stream = Err(std::io::ErrorKind::NotFound.into());
    for address in (host, url.port().unwrap_or_default()).to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, TIMEOUT));
    }
    let mut stream = stream?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    let name = ServerName::try_from(host.to_owned())?;
    ClientConnection::new(Arc::new(config), name)?.complete_io(&mut stream)?;
    Ok(())
}
