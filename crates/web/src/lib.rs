//! The set-up that every HTTP client shares: TLS, and the proxies and logins that the environment names.

mod netrc;
mod verifier;

use std::error::Error;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use netrc::netrc_login;
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::RETRY_AFTER;
use reqwest::{NoProxy, Proxy, Url};
use rustls::crypto::CryptoProvider;
use stead_core::{Diagnostic, Env, Result};
pub use verifier::{Shown, verifier};

/// Go programs send these past every proxy, and users' settings count on that.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1";

/// A small container has none.
static HAS_AUTHORITIES: LazyLock<bool> = LazyLock::new(|| {
    CryptoProvider::get_default()
        .is_some_and(|crypto| rustls_platform_verifier::Verifier::new(Arc::clone(crypto)).is_ok())
});

/// A client with no proxy and no time limit.
pub fn direct() -> ClientBuilder {
    // This fails only when a provider is already installed.
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let builder = Client::builder()
        .user_agent(concat!("stead/", env!("CARGO_PKG_VERSION")))
        .http1_only()
        .no_proxy()
        .timeout(None);
    // Or not even plain HTTP would work, and no certificate could be named as untrusted.
    if *HAS_AUTHORITIES { builder } else { builder.tls_certs_only([]) }
}

/// Like [`direct`], but with `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.
pub fn client(env: &Env) -> Result<ClientBuilder> {
    let variable = |name: &str| env.non_empty(name).or_else(|| env.non_empty(&name.to_lowercase()));
    let exceptions = format!("{NEVER_PROXIED},{}", variable("NO_PROXY").unwrap_or_default());
    let mut builder = direct();
    for (name, is_tls) in [("HTTP_PROXY", false), ("HTTPS_PROXY", true)] {
        let Some(url) = variable(name) else { continue };
        let proxy = if is_tls { Proxy::https(url) } else { Proxy::http(url) };
        let proxy = proxy
            .map_err(|_| Diagnostic::error(format!("the variable {name} does not hold a URL")))?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&exceptions)));
    }
    Ok(builder)
}

pub fn build(builder: ClientBuilder) -> Result<Client> {
    builder
        .build()
        .map_err(|error| Diagnostic::error(format!("cannot set up TLS: {}", root_cause(&error))))
}

/// Without the user, the password and the query, which may be secrets.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

/// How long a server that refuses for now asks to be left alone.
pub fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

/// Why a request failed, without its URL, which may hold a secret.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let text = root.to_string();
    let text = text.split(" (os error").next().unwrap_or_default();
    let text = text.split(" for url (").next().unwrap_or_default();
    if text.contains("UnknownIssuer") && !*HAS_AUTHORITIES {
        return format!("{text}; this machine has no CA certificates");
    }
    text.to_owned()
}
