//! HTTP as a host sees it, through its network, proxies and certificates.
//!
//! Redirects, logins and cookies are decided here. Each single exchange is made by the host's
//! `curl` or GNU `wget`, or else by this program through a tunnel.

mod body;
mod checksum;
mod exchange;
mod get_url;
mod request;
mod response;
mod tunnel;
mod uri;

use stead_module::{Arg, Args, Kind};

pub(crate) use get_url::GetUrl;
pub use response::Response;
pub(crate) use uri::Uri;

use crate::Result;
use crate::remote::Remote;
use request::{Bytes, Keep, Request};

/// What `get_url` and `uri` share.
const ARGS: &[Arg] = &[
    Arg::str("url").required(),
    Arg::list("ciphers", Kind::Str),
    Arg::path("client_cert"),
    Arg::path("client_key"),
    Arg::bool("decompress").default("true"),
    Arg::bool("force").default("false"),
    Arg::bool("force_basic_auth").default("false"),
    Arg::dict("headers"),
    Arg::str("http_agent").default("ansible-httpget"),
    Arg::list("unredirected_headers", Kind::Str).default(""),
    Arg::str("url_password").aliases(&["password"]).secret(),
    Arg::bool("use_gssapi").default("false"),
    Arg::bool("use_netrc").default("true"),
    Arg::bool("use_proxy").default("true"),
    Arg::bool("validate_certs").default("true"),
];

pub fn is_url(text: &str) -> bool {
    let scheme = text.split_once("://").unwrap_or_default().0;
    !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphabetic())
}

/// Without the user and password.
pub fn shown(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let login = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    login.map_or_else(|| url.to_owned(), |end| format!("{scheme}://{}", &rest[end + 1..]))
}

/// What is at `url`.
pub fn download(remote: Remote<'_>, args: &Args, url: &str) -> Result<Vec<u8>> {
    let keep = Keep { bytes: Bytes::Always, file: None };
    Ok(Request::new(remote, args, url, keep)?.get()?.bytes().unwrap_or_default().to_vec())
}

/// The same as [`Response::file`], which is on the host until the response is dropped.
pub fn download_file<'a>(remote: Remote<'a>, args: &'a Args, url: &str) -> Result<Response<'a>> {
    Request::new(remote, args, url, Keep { bytes: Bytes::Never, file: Some(Vec::new()) })?.get()
}
