//! Galaxy's API: version 1 for roles, and 3 for collections.

use reqwest::{StatusCode, Url};
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Result};
use stead_template::Value;

use crate::Installer;
use crate::requirements::text;

const DOWNLOAD_MIB: u64 = 512;
const DOCUMENT_MIB: u64 = 32;
/// With [`MOST_PAGES`], this bounds a list.
const PAGE_MIB: u64 = 2;
const MOST_PAGES: usize = 200;

#[derive(Clone)]
pub struct Server {
    pub url: String,
    pub token: Option<String>,
}

/// One version of one server's API.
pub(crate) struct Api<'a> {
    installer: &'a Installer<'a>,
    server: &'a Server,
    base: Url,
}

/// Without the parts that may hold a secret.
pub(crate) fn shown(url: &str) -> String {
    Url::parse(url).map_or_else(|_| url.to_owned(), |url| stead_web::shown(&url))
}

fn joined(base: Option<&Url>, text: &str) -> Result<Url> {
    Url::options()
        .base_url(base)
        .parse(text)
        .map_err(|error| Diagnostic::error(format!("a URL is wrong: {error}")))
}

impl Installer<'_> {
    /// `None` if there is no such thing.
    fn get(&self, url: &Url, token: Option<&str>, mebibytes: u64) -> Result<Option<Vec<u8>>> {
        let failed = |cause: String| {
            Diagnostic::error(format!("cannot get {}: {cause}", shown(url.as_str())))
        };
        let client =
            stead_web::client(self.env)?.tls_danger_accept_invalid_certs(self.ignore_certs);
        let request = stead_web::build(client.timeout(self.timeout))?.get(url.clone());
        let request = token
            .into_iter()
            .fold(request, |it, token| it.header("Authorization", format!("Token {token}")));
        let response = request.send().map_err(|error| failed(stead_web::root_cause(&error)))?;
        match response.status() {
            StatusCode::NOT_FOUND => return Ok(None),
            status if !status.is_success() => {
                return Err(failed(format!("the server answered {status}")));
            }
            _ => {}
        }
        let bytes = read_at_most(response, mebibytes);
        bytes.map(Some).map_err(|error| failed(stead_web::root_cause(&error)))
    }

    fn need(&self, url: &Url, token: Option<&str>) -> Result<Vec<u8>> {
        self.get(url, token, DOWNLOAD_MIB)?
            .ok_or_else(|| Diagnostic::error(format!("{} does not exist", shown(url.as_str()))))
    }

    /// A file or a URL.
    pub(crate) fn read_archive(&self, place: &str) -> Result<Vec<u8>> {
        let path = self.env.expand_home(place.strip_prefix("file://").unwrap_or(place));
        if place.contains("://") && !place.starts_with("file://") {
            return self.need(&joined(None, place)?, None);
        }
        std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))
    }

    /// Asks each server in turn until `find` gives something.
    pub(crate) fn search<T>(
        &self,
        servers: &[Server],
        version: &str,
        find: impl Fn(&Api<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        for server in servers {
            if let Some(found) =
                self.api(server, version)?.map(|api| find(&api)).transpose()?.flatten()
            {
                return Ok(found);
            }
        }
        let names: Vec<String> = servers.iter().map(|server| shown(&server.url)).collect();
        Err(Diagnostic::error(format!("it was not found on {}", names.join(" or "))))
    }

    /// A server's URL may be that of its API, or that of its web pages.
    fn api<'a>(&'a self, server: &'a Server, version: &str) -> Result<Option<Api<'a>>> {
        let root = joined(None, &format!("{}/", server.url.trim_end_matches('/')))?;
        let below =
            (!root.path().ends_with("/api/")).then(|| joined(Some(&root), "api/")).transpose()?;
        for base in below.into_iter().chain([root]) {
            let answer = self.get(&base, server.token.as_deref(), PAGE_MIB)?.unwrap_or_default();
            let about: Value = serde_json::from_slice(&answer).unwrap_or_default();
            if let Some(versions) = about.get("available_versions") {
                let base =
                    text(versions, version).map(|path| joined(Some(&base), &path)).transpose()?;
                return Ok(base.map(|base| Api { installer: self, server, base }));
            }
        }
        Err(Diagnostic::error(format!("{} is not a Galaxy server", shown(&server.url))))
    }
}

impl Api<'_> {
    /// A server may send us elsewhere, but its token stays with it.
    fn token_for(&self, url: &Url) -> Option<&str> {
        self.server.token.as_deref().filter(|_| url.origin() == self.base.origin())
    }

    pub(crate) fn json(&self, path: &str, query: &[(&str, &str)]) -> Result<Option<Value>> {
        self.json_within(DOCUMENT_MIB, path, query)
    }

    fn json_within(
        &self,
        mebibytes: u64,
        path: &str,
        query: &[(&str, &str)],
    ) -> Result<Option<Value>> {
        let mut url = joined(Some(&self.base), path)?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|_| {
                Diagnostic::error(format!("{} did not answer with JSON", shown(url.as_str())))
            })
        };
        self.installer.get(&url, self.token_for(&url), mebibytes)?.map(parse).transpose()
    }

    /// The items of all pages.
    pub(crate) fn list(&self, path: &str) -> Result<Vec<Value>> {
        let (mut items, mut next) = (Vec::new(), Some(path.to_owned()));
        for _ in 0..MOST_PAGES {
            let Some(page) =
                next.map(|path| self.json_within(PAGE_MIB, &path, &[])).transpose()?.flatten()
            else {
                return Ok(items);
            };
            items.extend(
                page.get("results")
                    .or(page.get("data"))
                    .and_then(Value::as_list)
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
            next = text(&page, "next_link")
                .or_else(|| text(page.get("links").unwrap_or(&page), "next"));
        }
        Err(Diagnostic::error("the server's list does not end"))
    }

    pub(crate) fn download(&self, url: &str) -> Result<Vec<u8>> {
        let url = joined(Some(&self.base), url)?;
        self.installer.need(&url, self.token_for(&url))
    }
}
