//! Fetching a file from the web, in order to upload it.

use std::io::Write;
use std::time::Duration;

use reqwest::blocking::ClientBuilder;
use stead_core::{Diagnostic, Env, Result};

use crate::Tls;
use crate::transport::builder;

/// What the server says of the file.
#[derive(Clone, Debug, Default)]
pub struct Fetched {
    /// As HTTP writes a date.
    pub modified: Option<String>,
    pub tag: Option<String>,
}

/// The URL is in no message: it may hold a token.
pub(crate) fn fetch(
    url: &str,
    tls: &Tls,
    env: &Env,
    timeout: Duration,
    into: &mut dyn Write,
) -> Result<Fetched> {
    let failed = |error: reqwest::Error| {
        Diagnostic::error(format!("cannot download the file: {}", stead_web::root_cause(&error)))
    };
    let builder = stead_web::proxies(env)?
        .into_iter()
        .fold(builder(tls)?.timeout(timeout), ClientBuilder::proxy);
    let answer = builder.build().and_then(|client| client.get(url).send()?.error_for_status());
    let mut answer = answer.map_err(failed)?;
    let header = |name: &str| Some(answer.headers().get(name)?.to_str().ok()?.to_owned());
    let tag = header("etag").and_then(|tag| Some(tag.split('"').nth(1)?.to_owned()));
    let fetched = Fetched { modified: header("last-modified"), tag };
    answer.copy_to(into).map_err(failed)?;
    Ok(fetched)
}
