//! Making a client, and putting its failures into words.

use std::error::Error;

use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use stead_core::{Env, Result, plain_cause};

use crate::tls::{crypto, system_has_authorities, unusable};

/// A client with no proxy and no time limit.
pub fn direct() -> ClientBuilder {
    // This fails only when a provider is already installed.
    drop(crypto().install_default());
    let builder = Client::builder()
        .user_agent(concat!("stead/", env!("CARGO_PKG_VERSION")))
        .http1_only()
        .no_proxy()
        .timeout(None);
    // Or not even plain HTTP would work, and no certificate could be named as untrusted.
    if system_has_authorities() { builder } else { builder.tls_certs_only([]) }
}

/// Like [`direct`], but with `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.
pub fn client(env: &Env) -> Result<ClientBuilder> {
    Ok(crate::proxies(env)?.into_iter().fold(direct(), ClientBuilder::proxy))
}

pub fn build(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| unusable(root_cause(&error)))
}

/// Without the user, the password and the query, which may be secrets.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

/// Why a request failed, without its URL, which may hold a secret.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root =
        std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let text = plain_cause(&root);
    let text = text.split(" for url (").next().unwrap_or_default();
    if text.contains("UnknownIssuer") && !system_has_authorities() {
        return format!("{text}; this machine has no CA certificates");
    }
    text.to_owned()
}
