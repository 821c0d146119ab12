//! One HTTP exchange, and what it means when there is no answer.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use reqwest::blocking::{ClientBuilder, RequestBuilder, Response};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::tls::TlsInfo;
use serde_json::Value;
use stead_core::fs::read_at_most;
use stead_core::{Diagnostic, Env};
use stead_web::root_cause;

use crate::{
    Error, ErrorKind, Fingerprint, Loose, Method, Params, Path, Result, Settings, Tls, pinning,
};

/// PVE closes a connection after five idle seconds; a write must not race with that.
const IDLE_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than PVE's own waits: 10 s for a lock, 30 s for a proxied request, 60 s under a lock.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(75);
/// Beyond this pveproxy hangs up, which would leave the outcome in doubt.
const REQUEST_KIB: usize = 512;
/// The list of 5,000 guests takes 2.
const ANSWER_MIB: u64 = 32;

pub(crate) struct Transport {
    http: reqwest::blocking::Client,
    pub(crate) settings: Settings,
    proxy: Option<reqwest::Proxy>,
    log: Option<File>,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    /// `None` when the body is not JSON.
    pub(crate) body: Option<Value>,
    phrase: String,
}

impl Transport {
    pub(crate) fn new(
        settings: Settings,
        pins: &[Fingerprint],
        env: &Env,
    ) -> stead_core::Result<Self> {
        let mut builder = builder(&settings.tls)?
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .default_headers(extra_headers(&settings)?)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .connect_timeout(settings.connect_timeout);
        if let Some(pem) = settings.authorities.as_ref().filter(|_| !settings.tls.insecure) {
            builder = builder.tls_certs_only(authorities(pem, "the file of authorities")?);
        }
        if !pins.is_empty() {
            builder =
                builder.tls_backend_preconfigured(pinning::config(pins, settings.tls.require_1_3)?);
        }
        let proxy = proxy(&settings, env)?;
        if let Some(proxy) = proxy.clone() {
            builder = builder.proxy(proxy);
        }
        let http = stead_web::build(builder)?;
        let open = |file: &std::path::PathBuf| {
            let opened = File::options().create(true).append(true).open(file);
            opened.map_err(|error| Diagnostic::io("write", file, &error))
        };
        let log = settings.log.as_ref().map(open).transpose()?;
        Ok(Self { http, settings, proxy, log })
    }

    pub(crate) fn fingerprint(&self) -> Result<Fingerprint> {
        let builder = builder(&Tls { insecure: true, ..Tls::default() })?
            .redirect(reqwest::redirect::Policy::none())
            .timeout(self.settings.connect_timeout)
            .tls_info(true);
        let builder = self.proxy.iter().cloned().fold(builder, ClientBuilder::proxy);
        let path = crate::path!["access", "domains"];
        let url = format!("{}/api2/json{path}", self.settings.endpoint);
        let answer = builder.build().and_then(|http| http.get(url).send());
        let answer = answer.map_err(|error| self.explain(Method::Get, &path, &error))?;
        let shown = answer.extensions().get::<TlsInfo>().and_then(TlsInfo::peer_certificate);
        Ok(Fingerprint::of(
            shown.ok_or_else(|| Diagnostic::error("the server shows no certificate"))?,
        ))
    }

    pub(crate) fn send(
        &self,
        method: Method,
        path: &Path,
        params: &Params,
        headers: HeaderMap,
    ) -> Result<Answer> {
        let url = format!("{}/api2/json{path}", self.settings.endpoint);
        let form = params.encode();
        if form.len() > REQUEST_KIB << 10 {
            let summary =
                format!("{method} {path} is over the {REQUEST_KIB} KiB that Proxmox VE takes");
            return Err(Diagnostic::error(summary).into());
        }
        let with_query = || if form.is_empty() { url.clone() } else { format!("{url}?{form}") };
        let with_form = |request: RequestBuilder| {
            request
                .header("content-type", "application/x-www-form-urlencoded")
                .header("content-length", form.len())
                .body(form.clone())
        };
        let request = match method {
            Method::Get => self.http.get(with_query()),
            Method::Delete => self.http.delete(with_query()),
            Method::Post => with_form(self.http.post(&url)),
            Method::Put => with_form(self.http.put(&url)),
        };
        self.exchange(method, path, params, request.headers(headers).timeout(ANSWER_TIMEOUT))
    }

    pub(crate) fn post(&self, path: &Path) -> RequestBuilder {
        self.http.post(format!("{}/api2/json{path}", self.settings.endpoint))
    }

    pub(crate) fn exchange(
        &self,
        method: Method,
        path: &Path,
        params: &Params,
        request: RequestBuilder,
    ) -> Result<Answer> {
        let started = Instant::now();
        let answer = request.send().map_err(|error| self.explain(method, path, &error));
        let answer = answer.and_then(|response| {
            Answer::read(response).map_err(|error| no_answer(method, path, &root_cause(&error)))
        });
        if let Some(mut log) = self.log.as_ref() {
            let status = answer.as_ref().map_or("no answer".into(), |it| it.status.to_string());
            let line =
                format!("{method} {path} {params:?}: {status} in {:.0?}\n", started.elapsed());
            // A full disk must not hide what became of a write.
            drop(log.write_all(line.as_bytes()));
        }
        answer
    }

    fn explain(&self, method: Method, path: &Path, error: &reqwest::Error) -> Error {
        let endpoint = &self.settings.endpoint;
        let cause = if error.is_timeout() { "timed out".to_owned() } else { root_cause(error) };
        if !error.is_connect() {
            return no_answer(method, path, &cause);
        }
        if let Some((_, met)) = cause.split_once(pinning::MISMATCH) {
            return Diagnostic::error(format!(
                "the TLS certificate of {endpoint} is not a pinned one"
            ))
            .detail(format!("Its fingerprint is {met}. Your credentials were not sent."))
            .hint(
                "if `pvenode cert info` on the node agrees, put it in `fingerprints` in stead.toml",
            )
            .into();
        }
        if cause.contains("invalid peer certificate") {
            return self.untrusted(&cause).into();
        }
        let mut diagnostic =
            Diagnostic::error(format!("cannot reach Proxmox VE at {endpoint}: {cause}"))
                .hint("check the address, and that it opens in a browser on this machine");
        if !endpoint.has_usual_port() {
            diagnostic = diagnostic.hint("Proxmox VE listens on port 8006, with https");
        }
        Error::new(ErrorKind::Unreachable, diagnostic)
    }

    fn untrusted(&self, cause: &str) -> Diagnostic {
        let Settings { endpoint, insecure_option, .. } = &self.settings;
        let why = if cause.contains("not valid for name") || cause.contains("NotValidForName") {
            "It was issued for another name or address."
        } else if cause.to_lowercase().contains("expired") {
            "It has expired."
        } else {
            "No authority that this machine trusts has signed it. A new cluster signs its own."
        };
        Diagnostic::error(format!("the TLS certificate of {endpoint} is not trusted"))
            .detail(format!("{why} Your credentials were not sent."))
            .hint("pin its fingerprint in stead.toml; `stead doctor` shows how")
            .hint("or add /etc/pve/pve-root-ca.pem from a node to this machine's trusted certificates")
            .hint(format!("or skip the check with `{insecure_option}`"))
    }
}

impl Answer {
    fn read(response: Response) -> std::io::Result<Self> {
        let status = response.status();
        let phrase = match response.extensions().get::<hyper::ext::ReasonPhrase>() {
            Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
            None => status.canonical_reason().unwrap_or_default().to_owned(),
        };
        let body = serde_json::from_slice(&read_at_most(response, ANSWER_MIB)?).ok();
        Ok(Self { status: status.as_u16(), body, phrase })
    }

    /// PVE's words for a refusal. Older servers and some errors have only the reason phrase.
    pub(crate) fn reason(&self) -> String {
        let body = self.body.as_ref().unwrap_or(&Value::Null);
        let one_line = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut faults: Vec<String> = body["errors"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, fault)| format!("{name}: {}", one_line(fault.text().unwrap_or_default())))
            .collect();
        faults.sort();
        if faults.is_empty() {
            one_line(body["message"].text().unwrap_or_else(|| self.phrase.clone()))
        } else {
            faults.join("; ")
        }
    }
}

/// The request was sent, or may have been, and no usable answer came.
pub(crate) fn no_answer(method: Method, path: &Path, cause: &str) -> Error {
    let mut diagnostic = Diagnostic::error(format!("no answer to {method} {path}: {cause}"));
    if method != Method::Get {
        diagnostic = diagnostic
            .detail("Proxmox VE may have carried the request out, so it was not sent again.")
            .hint("run again: what is already there is taken into account");
    }
    Error::new(ErrorKind::OutcomeUnknown, diagnostic)
}

pub(crate) fn builder(tls: &Tls) -> stead_core::Result<ClientBuilder> {
    let mut builder = stead_web::direct().tls_danger_accept_invalid_certs(tls.insecure);
    if tls.require_1_3 {
        builder = builder.tls_version_min(reqwest::tls::Version::TLS_1_3);
    }
    if let Some(file) = tls.ca_file.as_ref().filter(|_| !tls.insecure) {
        let pem = std::fs::read(file).map_err(|error| Diagnostic::io("read", file, &error))?;
        builder = builder.tls_certs_only(authorities(&pem, file.display())?);
    }
    Ok(builder)
}

fn authorities(
    pem: &[u8],
    source: impl std::fmt::Display,
) -> stead_core::Result<Vec<reqwest::Certificate>> {
    let found = reqwest::Certificate::from_pem_bundle(pem).ok().filter(|all| !all.is_empty());
    found.ok_or_else(|| Diagnostic::error(format!("{source} holds no certificate in PEM form")))
}

fn extra_headers(settings: &Settings) -> stead_core::Result<HeaderMap> {
    let header = |(name, value): &(String, crate::Secret)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(&value.0).ok());
        parsed.ok_or_else(|| Diagnostic::error("an HTTP header is malformed").without_quote())
    };
    settings.headers.iter().map(header).collect()
}

fn proxy(settings: &Settings, env: &Env) -> stead_core::Result<Option<reqwest::Proxy>> {
    if let Some(url) = &settings.proxy {
        let malformed = |_| Diagnostic::error("the proxy server is not a URL").without_quote();
        return reqwest::Proxy::all(&url.0).map(Some).map_err(malformed);
    }
    if settings.endpoint.is_loopback() {
        return Ok(None);
    }
    stead_web::proxy("https", |name| stead_web::proxy_variable(env, name))
}
