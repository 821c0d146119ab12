//! Requests to registries, mirrors and the servers that they point at.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use serde::de::DeserializeOwned;
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Result, lock};
use stead_web::{Retries, is_passing_error, is_passing_status, root_cause, shown};
use tempfile::NamedTempFile;
use url::Url;

use crate::Workdir;
use crate::protocol::LANGUAGE_VERSION;
use crate::settings::Persistence;

/// For each step of a download, however long the whole takes.
const PATIENCE: Duration = Duration::from_mins(1);
const FIRST_PAUSE: Duration = Duration::from_millis(400);
const DOCUMENT_MIB: u64 = 64;
const MAX_DOWNLOAD: usize = 4 << 30;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;

/// Nothing is set up until the first request.
#[derive(Default)]
pub(crate) struct Connections {
    client: OnceLock<Result<Client>>,
    services: Mutex<BTreeMap<String, (Url, serde_json::Value)>>,
}

pub(crate) fn host(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

pub(crate) fn join(base: &Url, path: &str) -> Result<Url> {
    base.join(path)
        .map_err(|error| Diagnostic::error(format!("{} names a bad URL: {error}", shown(base))))
}

fn failed(url: &Url, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot get {}: {cause}", shown(url)))
}

fn refusal(url: &Url, status: StatusCode, as_user_of: Option<&str>) -> Diagnostic {
    let host =
        as_user_of.filter(|_| matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN));
    let hint = host
        .map(|host| format!("give a token for {host} in a `credentials` block or in TF_TOKEN_*"));
    hint.into_iter().fold(failed(url, status), Diagnostic::hint)
}

fn redirects() -> Policy {
    Policy::custom(|attempt| {
        let was_secure = attempt.previous().iter().any(|url| url.scheme() == "https");
        match attempt.url().scheme() {
            "http" if was_secure => attempt.error("it leads from https to http"),
            _ if attempt.previous().len() > MAX_REDIRECTS => attempt.error("too many redirects"),
            _ => attempt.follow(),
        }
    })
}

impl Workdir {
    /// `None` for a 404. With `as_user_of` it is a request to that host's API, and has its token.
    pub(crate) fn get(&self, url: &Url, as_user_of: Option<&str>) -> Result<Option<Response>> {
        let Persistence { registry_retries, download_retries, .. } = self.settings()?.persistence;
        let retries = if as_user_of.is_some() { registry_retries } else { download_retries };
        self.get_with(url, as_user_of, retries)
    }

    fn get_with(
        &self,
        url: &Url,
        as_user_of: Option<&str>,
        count: u32,
    ) -> Result<Option<Response>> {
        let client = self.connections.client.get_or_init(|| {
            stead_web::build(stead_web::client(&self.env)?.timeout(PATIENCE).redirect(redirects()))
        });
        let (client, settings) = (client.as_ref().map_err(Clone::clone)?, self.settings()?);
        let token = as_user_of.map(|host| settings.token(host, &self.env)).transpose()?.flatten();
        let mut retries = Retries { count, wait: FIRST_PAUSE, longest_wait: LONGEST_PAUSE };
        loop {
            let mut request =
                token.iter().fold(client.get(url.clone()), RequestBuilder::bearer_auth);
            if as_user_of.is_some() {
                request = request
                    .header("x-terraform-version", LANGUAGE_VERSION)
                    .timeout(settings.persistence.registry_timeout);
            }
            let (cause, asked) = match request.send().map(|response| (response.status(), response))
            {
                Ok((StatusCode::NOT_FOUND, _)) => return Ok(None),
                Ok((status, response)) if status.is_success() => return Ok(Some(response)),
                Ok((status, response)) if is_passing_status(status) => {
                    (status.to_string(), stead_web::retry_after(&response))
                }
                Ok((status, _)) => return Err(refusal(url, status, as_user_of)),
                Err(error) if is_passing_error(&error) => (root_cause(&error), None),
                Err(error) => return Err(failed(url, root_cause(&error))),
            };
            self.cancel.sleep(retries.next_pause(asked).ok_or_else(|| failed(url, cause))?)?;
        }
    }

    pub(crate) fn get_bytes(&self, url: &Url) -> Result<Vec<u8>> {
        body(self.get(url, None)?.ok_or_else(|| failed(url, StatusCode::NOT_FOUND))?)
    }

    /// With the URL that answered, from which the relative ones in it start.
    pub(crate) fn get_json<T: DeserializeOwned>(
        &self,
        url: &Url,
        host: &str,
    ) -> Result<Option<(Url, T)>> {
        let Some(response) = self.get(url, Some(host))? else { return Ok(None) };
        let answered = response.url().clone();
        let parsed = serde_json::from_slice(&body(response)?);
        Ok(Some((
            answered,
            parsed.map_err(|error| failed(url, format!("unexpected answer: {error}")))?,
        )))
    }

    /// `retries` takes the place of the usual number.
    pub(crate) fn download(&self, url: &Url, retries: Option<u32>) -> Result<NamedTempFile> {
        let retries = retries.unwrap_or(self.settings()?.persistence.download_retries);
        let mut response =
            self.get_with(url, None, retries)?.ok_or_else(|| failed(url, StatusCode::NOT_FOUND))?;
        let unwritable = |error| Diagnostic::io("write in", &std::env::temp_dir(), &error);
        let (mut file, mut buffer) = (NamedTempFile::new().map_err(unwritable)?, vec![0; 1 << 16]);
        let mut size = 0;
        while size <= MAX_DOWNLOAD {
            self.cancel.check()?;
            let count =
                response.read(&mut buffer).map_err(|error| failed(url, root_cause(&error)))?;
            if count == 0 {
                return Ok(file);
            }
            file.write_all(&buffer[..count]).map_err(unwritable)?;
            size += count;
        }
        Err(failed(url, "it is over 4 GiB"))
    }

    /// Where `host` offers a service such as `providers.v1`. It ends in a slash.
    pub(crate) fn service(&self, host: &str, name: &str) -> Result<Url> {
        let missing =
            || Diagnostic::error(format!("{host} is not a registry: it does not offer {name}"));
        let mut known = lock(&self.connections.services);
        if !known.contains_key(host) {
            let url = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
                .map_err(|_| missing())?;
            let found = match self.settings()?.services.get(host) {
                Some(given) => (url, serde_json::json!(given)),
                None => self.get_json(&url, host)?.ok_or_else(missing)?,
            };
            known.insert(host.to_owned(), found);
        }
        let (base, services) = &known[host];
        join(
            base,
            &format!("{}/", services[name].as_str().ok_or_else(missing)?.trim_end_matches('/')),
        )
    }
}

pub(crate) fn body(response: Response) -> Result<Vec<u8>> {
    let url = response.url().clone();
    read_at_most(response, DOCUMENT_MIB).map_err(|error| failed(&url, root_cause(&error)))
}
