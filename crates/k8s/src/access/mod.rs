//! Which API server a task means and how to log in there. Arguments come first, then `K8S_AUTH_`
//! variables, then the kubeconfig. Every file, variable and command is that of the task's host.

mod kubeconfig;
mod machine;
mod plugin;
mod proxy;
mod settings;
mod sources;
#[cfg(test)]
mod tests;

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_module::{Arg, Args, Failure, Kind};
use url::Url;

pub(crate) use kubeconfig::refuse_reach_into_controller;
pub(crate) use machine::Machine;
pub(crate) use proxy::Proxy;
use sources::Sources;
pub(crate) use sources::is_yes;

const PROXY_HEADERS: &[Arg] = &[
    Arg::str("proxy_basic_auth").secret(),
    Arg::str("basic_auth").secret(),
    Arg::str("user_agent"),
];

pub(crate) const ARGS: &[Arg] = &[
    Arg::raw("kubeconfig"),
    Arg::str("context"),
    Arg::str("host"),
    Arg::str("api_key").secret(),
    Arg::str("username"),
    Arg::str("password").secret(),
    Arg::bool("validate_certs").aliases(&["verify_ssl"]),
    Arg::path("ca_cert").aliases(&["ssl_ca_cert"]),
    Arg::path("client_cert").aliases(&["cert_file"]),
    Arg::path("client_key").aliases(&["key_file"]),
    Arg::str("proxy"),
    Arg::str("no_proxy"),
    Arg::dict("proxy_headers").options(PROXY_HEADERS),
    // It asks that a renewed OIDC token be saved. None is renewed here: an expired one is an error.
    Arg::bool("persist_config"),
    Arg::str("impersonate_user"),
    Arg::list("impersonate_groups", Kind::Str),
];

/// All that a request needs, read and checked.
pub(crate) struct Access {
    pub(crate) link: Link,
    /// Who we are, and whom we act as.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) username: Option<String>,
}

/// What a connection is made of. Tasks that agree on it may share one.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Link {
    /// Tells this login to the task's host from any other.
    pub(crate) login: String,
    pub(crate) server: Url,
    /// The name that the server's certificate must have, if not the server's own.
    pub(crate) server_name: Option<String>,
    pub(crate) insecure: bool,
    pub(crate) authority: Option<Credential>,
    pub(crate) certificate: Option<Credential>,
    pub(crate) key: Option<Credential>,
    pub(crate) proxy: Option<Proxy>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Credential {
    /// What messages call it.
    pub(crate) origin: String,
    /// `None` if it has no file of its own.
    pub(crate) path: Option<String>,
    pub(crate) bytes: Vec<u8>,
}

impl Access {
    pub(crate) fn resolve(args: &Args, machine: Machine<'_>) -> Result<Self, Failure> {
        Sources::of(args, machine)?.access()
    }

    /// For a web server, which gets none of the cluster's credentials.
    pub(crate) fn public(url: &Url, machine: Machine<'_>) -> Result<Self, Failure> {
        let env = machine.variables(proxy::VARIABLES)?;
        let proxy = proxy::Choice::default().proxy_for(url, &env)?;
        let headers = login_in(url).map(|login| ("Authorization".to_owned(), basic(&login)));
        let link = Link { proxy, ..Link::to(without_login(url)) };
        Ok(Self { link, headers: headers.into_iter().collect(), username: None })
    }
}

impl Link {
    /// Direct, with no credentials, and trusting the system's authorities.
    pub(crate) fn to(server: Url) -> Self {
        Self {
            login: String::new(),
            server,
            server_name: None,
            insecure: false,
            authority: None,
            certificate: None,
            key: None,
            proxy: None,
        }
    }
}

/// The value of an `Authorization` header for `name:password`.
fn basic(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// The `name:password` in a URL.
fn login_in(url: &Url) -> Option<String> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let login = percent_encoding::percent_decode_str(&login).decode_utf8_lossy();
    (login != ":").then(|| login.into_owned())
}

fn without_login(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for a URL that cannot hold a login.
    let _ = (url.set_username(""), url.set_password(None));
    url
}
