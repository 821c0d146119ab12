//! hashicorp/http.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, HeaderMap};
use rustls::CertificateError;
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::{Block, Nesting, Syntax, boolean, nested, number, string};
use stead_web::{
    Identity, Retries, Trust, Verifier, is_passing_error, is_passing_status, root_cause, tls_config,
};
use url::Url;

use crate::fields::{
    Attributes, at, at_least, at_most_one, needs, results, schema, string_map, text_map, wrong,
};
use crate::run::Run;
use crate::table::{Outcome, Table};

const BODY_MIB: u64 = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn table() -> Table {
    let retry =
        Block::new(["attempts", "min_delay_ms", "max_delay_ms"].map(|it| (it, at_least(0))));
    let own = vec![
        ("url", string().required()),
        ("method", string().one_of(&["GET", "POST", "HEAD"])),
        ("request_headers", string_map()),
        ("request_body", string()),
        ("request_timeout_ms", at_least(1)),
        ("ca_cert_pem", string()),
        ("client_cert_pem", string()),
        ("client_key_pem", string()),
        ("insecure", boolean()),
        ("retry", nested(Syntax::Block, Nesting::Single, retry)),
        ("body", string().read_only().deprecated("use `response_body`")),
        ("response_headers", string_map().read_only()),
        ("status_code", number().read_only()),
    ];
    let texts = results(string(), &["id", "response_body", "response_body_base64"]);
    Table::default().data("http", schema([own, texts]), check, read)
}

fn check(config: &Value) -> Outcome<()> {
    at_most_one(config, &["ca_cert_pem", "insecure"])?;
    needs(config, "client_cert_pem", "client_key_pem")?;
    needs(config, "client_key_pem", "client_cert_pem")?;
    let retry = config.attr("retry");
    if retry.attr("max_delay_ms").as_i64().is_some_and(|max| max < retry.int("min_delay_ms")) {
        return Err(wrong("retry", "has a `max_delay_ms` below its `min_delay_ms`"));
    }
    Ok(())
}

fn milliseconds(block: &Value, name: &str) -> Option<Duration> {
    block.attr(name).as_i64().map(|count| Duration::from_millis(count.unsigned_abs()))
}

fn client(run: &Run<'_>, config: &Value, url: &Url) -> Result<Client> {
    let trust = match config.attr("ca_cert_pem").as_str() {
        Some(pem) => {
            let trusted = stead_web::certificates(pem.as_bytes());
            let trusted = trusted.ok_or_else(|| {
                Diagnostic::error("`ca_cert_pem` holds no certificate in PEM form")
            })?;
            Trust::Authorities { trusted, any_name: false }
        }
        None if config.is_on("insecure") => Trust::Anyone,
        None => Trust::System,
    };
    // Plain HTTP must work where the system has no certificates.
    let may_trust_no_one = matches!(trust, Trust::System) && url.scheme() == "http";
    let verifier = match trust.verifier() {
        Err(_) if may_trust_no_one => {
            Verifier::new(|_| Err(CertificateError::UnknownIssuer.into()))
        }
        verifier => verifier?,
    };
    let identity =
        config.attr("client_cert_pem").as_str().zip(config.attr("client_key_pem").as_str());
    let identity =
        identity.map(|(chain, key)| Identity::from_pem(chain.as_bytes(), key.as_bytes()));
    let builder = stead_web::client(&run.place.env)?
        .tls_backend_preconfigured(tls_config(
            verifier,
            identity.transpose()?,
            rustls::ALL_VERSIONS,
        )?)
        .http1_title_case_headers()
        .connect_timeout(CONNECT_TIMEOUT);
    stead_web::build(builder)
}

fn read(run: &Run<'_>, config: &Value) -> Outcome {
    run.place.reach.allow("a request to a server")?;
    let url =
        Url::parse(config.text("url")).ok().filter(|it| matches!(it.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| wrong("url", "must start with http:// or https://"))?;
    let mut headers = HeaderMap::new();
    for (name, value) in config.pairs("request_headers") {
        let invalid = || wrong("request_headers", format!("cannot have `{name}` with that value"));
        let name: reqwest::header::HeaderName = name.parse().map_err(|_| invalid())?;
        headers.insert(name, value.parse().map_err(|_| invalid())?);
    }
    let unpack = !headers.contains_key(ACCEPT_ENCODING);
    let client = client(run, config, &url)?;
    let request = || {
        let method = config.text("method").parse().unwrap_or(Method::GET);
        let request = client.request(method, url.clone()).headers(headers.clone());
        let request = milliseconds(config, "request_timeout_ms")
            .into_iter()
            .fold(request, RequestBuilder::timeout);
        match config.attr("request_body").as_str() {
            Some(body) => request.body(body.to_owned()),
            None => request,
        }
    };
    let failed = |cause: String| {
        let host = url.host_str().unwrap_or_default();
        at("url", Diagnostic::error(format!("the request to {host} failed: {cause}")))
    };
    let response = send(run, config.attr("retry"), &request)?.map_err(failed)?;
    let status = u32::from(response.status().as_u16());
    let (headers, body) = receive(response, unpack).map_err(|error| failed(root_cause(&error)))?;
    if std::str::from_utf8(&body).is_err() {
        let warning = Diagnostic::warning("the response is not UTF-8 text");
        run.call.warn(warning.hint("`response_body_base64` holds it whole"));
    }
    let text = String::from_utf8_lossy(&body);
    let texts = [
        ("id", config.text("url")),
        ("body", &text),
        ("response_body", &text),
        ("response_body_base64", &BASE64_STANDARD.encode(&body)),
    ];
    Ok(config.with_all(texts).with("status_code", status.into()).with("response_headers", headers))
}

/// No answer, 429 and most of 5xx are failures, which are tried again as `retry` says.
fn send(
    run: &Run<'_>,
    retry: &Value,
    request: &dyn Fn() -> RequestBuilder,
) -> Result<Result<Response, String>> {
    let mut retries = Retries {
        count: retry.int("attempts").try_into().unwrap_or(u32::MAX),
        wait: milliseconds(retry, "min_delay_ms").unwrap_or(Duration::from_secs(1)),
        longest_wait: milliseconds(retry, "max_delay_ms").unwrap_or(Duration::from_secs(30)),
    };
    loop {
        let (cause, asked) = match request().send() {
            Ok(response) if is_passing_status(response.status()) => {
                (format!("it answered {}", response.status()), stead_web::retry_after(&response))
            }
            Ok(response) => return Ok(Ok(response)),
            Err(error) if is_passing_error(&error) => (root_cause(&error), None),
            Err(error) => return Ok(Err(root_cause(&error))),
        };
        let Some(pause) = retries.next_pause(asked) else { return Ok(Err(cause)) };
        run.call.progress(&format!("trying again: {cause}"));
        run.call.cancel.sleep(pause)?;
    }
}

/// The headers are those that Go shows, in its spelling.
fn receive(response: Response, unpack: bool) -> std::io::Result<(Value, Vec<u8>)> {
    let mut headers = response.headers().clone();
    let body = if unpack && headers.get(CONTENT_ENCODING).is_some_and(|it| it == "gzip") {
        headers.remove(CONTENT_ENCODING);
        headers.remove(CONTENT_LENGTH);
        read_at_most(flate2::read::MultiGzDecoder::new(response), BODY_MIB)?
    } else {
        read_at_most(response, BODY_MIB)?
    };
    headers.remove("transfer-encoding");
    if headers.get("connection").is_some_and(|it| it == "close") {
        headers.remove("connection");
    }
    let spelled = headers.keys().map(|name| {
        let capital =
            |word: &str| word[..word.len().min(1)].to_uppercase() + &word[word.len().min(1)..];
        let values = headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        let words: Vec<_> = name.as_str().split('-').map(capital).collect();
        (words.join("-"), values.collect::<Vec<_>>().join(", "))
    });
    Ok((text_map(spelled), body))
}
