//! The HTTP client of the s3 and http backends. Their requests may all be repeated.

use std::io::ErrorKind;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{Method, StatusCode};
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Result};
use stead_web::{Retries, is_passing_error, is_passing_status, root_cause};
use url::Url;

use crate::settings::Given;
use crate::tls::Tls;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const ANSWER_LIMIT: Duration = Duration::from_mins(5);
/// For a state, in any store.
pub(crate) const STATE_MIB: u64 = 512;

pub(crate) type Headers = Vec<(String, String)>;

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
            .connect_timeout(CONNECT_LIMIT);
        let setting =
            |name: &str| given.text(name).or_else(|| stead_web::proxy_variable(given.env, name));
        for url in urls {
            builder = stead_web::proxy(url.scheme(), setting)?
                .into_iter()
                .fold(builder, ClientBuilder::proxy);
        }
        Ok(Self { client: stead_web::build(builder)?, retries })
    }

    /// `headers` are made for each try, since a signature expires. Ctrl-C does not cut the waits
    /// short, since the state must still be saved.
    pub(crate) fn send(
        &self,
        (method, url): (&Method, &Url),
        headers: impl Fn() -> Headers,
        body: &[u8],
        is_passing: impl Fn(&Answer) -> bool,
    ) -> Result<Answer> {
        let mut retries = self.retries;
        loop {
            let result = self.send_once(method, url, &headers(), body);
            let (may_pass, asked) = match &result {
                Ok(answer) => {
                    (is_passing_status(answer.status) || is_passing(answer), answer.retry_after)
                }
                Err(failure) => (failure.may_pass, None),
            };
            let Some(pause) = retries.next_pause(asked).filter(|_| may_pass) else {
                let origin = url.origin().ascii_serialization();
                return result.map_err(|NoAnswer { cause, .. }| {
                    Diagnostic::error(format!("cannot reach {origin}: {cause}"))
                });
            };
            std::thread::sleep(pause);
        }
    }

    fn send_once(
        &self,
        method: &Method,
        url: &Url,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Answer, NoAnswer> {
        // On a request the limit takes in the whole body; on a client, each read of it.
        let mut request = self.client.request(method.clone(), url.clone()).timeout(ANSWER_LIMIT);
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if !body.is_empty() {
            request = request.body(body.to_vec());
        }
        let response = request.send().map_err(|error| NoAnswer {
            may_pass: is_passing_error(&error),
            cause: root_cause(&error),
        })?;
        let (status, retry_after) = (response.status(), stead_web::retry_after(&response));
        let body = read_at_most(response, STATE_MIB).map_err(|error| NoAnswer {
            may_pass: error.kind() != ErrorKind::FileTooLarge,
            cause: root_cause(&error),
        })?;
        Ok(Answer { status, body, retry_after })
    }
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
