//! The HTTP client of the s3 and http backends. Their requests may all be repeated.

use std::io::ErrorKind;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{Method, NoProxy, Proxy, StatusCode};
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Result};
use stead_web::root_cause;
use url::{Host, Url};

use crate::settings::Given;
use crate::tls::Tls;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const ANSWER_LIMIT: Duration = Duration::from_mins(5);
/// For a state, in any store.
pub(crate) const STATE_MIB: u64 = 512;

pub(crate) type Headers = Vec<(String, String)>;

pub(crate) struct Retries {
    pub(crate) count: u32,
    /// It doubles each time.
    pub(crate) first_wait: Duration,
    pub(crate) longest_wait: Duration,
}

pub(crate) struct Web {
    client: Client,
    retries: Retries,
}

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) body: Vec<u8>,
    retry_after: Option<Duration>,
}

struct NoAnswer {
    cause: String,
    may_pass: bool,
}

impl Web {
    /// `urls` are those of the servers that it will talk to.
    pub(crate) fn new(
        given: &Given<'_>,
        urls: &[&Url],
        mut tls: Tls,
        retries: Retries,
    ) -> Result<Self> {
        // The system's certificates take time to load, and a small container has none.
        tls.any_certificate |= urls.iter().all(|url| url.scheme() == "http");
        let mut builder = stead_web::direct()
            .tls_backend_preconfigured(tls.configure()?)
            // A redirected POST would become a GET, and its success would pass for a save.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            .timeout(ANSWER_LIMIT);
        for url in urls {
            builder = proxy(given, url)?.into_iter().fold(builder, ClientBuilder::proxy);
        }
        Ok(Self { client: stead_web::build(builder)?, retries })
    }

    /// Ctrl-C does not cut the waits short, since the state must still be saved.
    pub(crate) fn send(
        &self,
        method: &Method,
        url: &Url,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Answer> {
        let (mut wait, mut left) = (self.retries.first_wait, self.retries.count);
        loop {
            let result = self.send_once(method, url, headers, body);
            let may_pass = match &result {
                Ok(answer) => matches!(answer.status.as_u16(), 429 | 500 | 502..),
                Err(failure) => failure.may_pass,
            };
            if !may_pass || left == 0 {
                let origin = url.origin().ascii_serialization();
                return result.map_err(|NoAnswer { cause, .. }| {
                    Diagnostic::error(format!("cannot reach {origin}: {cause}"))
                });
            }
            let asked = result.ok().and_then(|answer| answer.retry_after).unwrap_or_default();
            std::thread::sleep(wait.max(asked).min(self.retries.longest_wait));
            (wait, left) = (wait.saturating_mul(2), left - 1);
        }
    }

    fn send_once(
        &self,
        method: &Method,
        url: &Url,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Answer, NoAnswer> {
        let mut request = self.client.request(method.clone(), url.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if !body.is_empty() {
            request = request.body(body.to_vec());
        }
        let response = request.send().map_err(|error| {
            let cause = root_cause(&error);
            NoAnswer { may_pass: !error.is_builder() && !cause.contains("certificate"), cause }
        })?;
        let (status, retry_after) = (response.status(), stead_web::retry_after(&response));
        let body = read_at_most(response, STATE_MIB).map_err(|error| NoAnswer {
            may_pass: error.kind() != ErrorKind::FileTooLarge,
            cause: root_cause(&error),
        })?;
        Ok(Answer { status, body, retry_after })
    }
}

fn proxy(given: &Given<'_>, url: &Url) -> Result<Option<Proxy>> {
    let setting = |name: &str| {
        let variable = || given.env.non_empty(&name.to_uppercase()).or(given.env.non_empty(name));
        given.text(name).or_else(variable)
    };
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    let name = format!("{}_proxy", url.scheme());
    let Some(address) = setting(&name).filter(|_| !is_loopback) else { return Ok(None) };
    let proxy = if url.scheme() == "http" { Proxy::http(address) } else { Proxy::https(address) };
    let proxy = proxy.map_err(|_| Diagnostic::error(format!("`{name}` does not hold a URL")))?;
    Ok(Some(proxy.no_proxy(setting("no_proxy").and_then(NoProxy::from_string))))
}

pub(crate) fn parse_url(given: &Given<'_>, name: &str, text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| given.fault(name, "must be an http:// or https:// URL"))
}

pub(crate) fn header(name: &str, value: impl Into<String>) -> (String, String) {
    (name.to_owned(), value.into())
}

pub(crate) fn md5(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}

/// The headers that go with a body of JSON.
pub(crate) fn describe(body: &[u8]) -> Headers {
    vec![header("content-type", "application/json"), header("content-md5", md5(body))]
}
