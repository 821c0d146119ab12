//! The few requests to S3 that a state needs.

use std::time::Duration;

use reqwest::Method;
use stead_core::{Diagnostic, Result};
use stead_web::Retries;
use url::Url;

use super::profile::Profile;
use super::sign::{Keys, escape, query};
use crate::settings::Given;
use crate::tls::Tls;
use crate::web::{self, Answer, Headers, Web};

/// Of 1,000 keys each.
const MOST_PAGES: usize = 1000;

pub(super) struct Bucket {
    pub(super) name: String,
    /// With the bucket in its host or its path.
    pub(super) url: Url,
    region: String,
    /// Their lack shows only when a request is made.
    keys: Result<Keys>,
    web: Web,
}

impl Bucket {
    pub(super) fn new(given: &Given<'_>) -> Result<Self> {
        let (name, profile) = (given.required("bucket")?, Profile::load(given)?);
        let region = given.text("region").or(profile.get("region"));
        let region = region.ok_or_else(|| given.missing("region"))?;
        let url = address(given, &profile, name, region)?;
        let bundle = given.text("custom_ca_bundle").or(profile.get("ca_bundle"));
        let tls = Tls {
            authorities: bundle.map(|path| given.read_file(path)).transpose()?,
            any_certificate: given.flag("insecure")?,
            ..Tls::default()
        };
        let retries = Retries {
            count: given.count("max_retries", 5)?,
            wait: Duration::from_millis(200),
            longest_wait: Duration::from_secs(20),
        };
        let web = Web::new(given, &[&url], tls, retries)?;
        Ok(Self {
            name: name.to_owned(),
            url,
            region: region.to_owned(),
            keys: profile.keys(given),
            web,
        })
    }

    fn send(
        &self,
        method: &Method,
        key: &str,
        query: Option<&str>,
        headers: &Headers,
        body: &[u8],
    ) -> Result<Answer> {
        let mut url = self.url.clone();
        let parts: Vec<String> = key.split('/').map(escape).collect();
        if !key.is_empty() {
            url.set_path(&format!("{}/{}", self.url.path().trim_end_matches('/'), parts.join("/")));
        }
        url.set_query(query);
        let keys = self.keys.as_ref().map_err(Clone::clone)?;
        let signed = || {
            let mut headers = headers.clone();
            keys.sign(&self.region, method.as_str(), &url, &mut headers, body);
            headers
        };
        self.web.send((method, &url), signed, body, is_passing)
    }

    /// `None` only if the store says that it has no such key: any proxy can say 404.
    pub(super) fn get(&self, key: &str, headers: &Headers) -> Result<Option<Vec<u8>>> {
        let answer = self.send(&Method::GET, key, None, headers, &[])?;
        match answer.status.as_u16() {
            200 => Ok(Some(answer.body)),
            404 if first(&answer, "Code").as_deref() == Some("NoSuchKey") => Ok(None),
            _ => Err(self.refusal("read", key, &answer)),
        }
    }

    /// Tells whether the object was stored, which only a condition in `headers` can prevent.
    pub(super) fn put(&self, key: &str, mut headers: Headers, body: &[u8]) -> Result<bool> {
        let is_conditional = headers.iter().any(|(name, _)| name.starts_with("if-"));
        headers.extend(web::describe(body));
        let answer = self.send(&Method::PUT, key, None, &headers, body)?;
        match answer.status.as_u16() {
            200 => Ok(true),
            412 if is_conditional => Ok(false),
            _ => Err(self.refusal("write", key, &answer)),
        }
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        let answer = self.send(&Method::DELETE, key, None, &Headers::new(), &[])?;
        if answer.status.is_success() { Ok(()) } else { Err(self.refusal("delete", key, &answer)) }
    }

    /// Empty for keys that may use one state but not list the bucket.
    pub(super) fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut keys, mut next, mut received) = (Vec::new(), None::<String>, 0);
        for _ in 0..MOST_PAGES {
            let resume = next.as_deref().map(|token| ("continuation-token", token));
            let query = query(resume.into_iter().chain([("list-type", "2"), ("prefix", prefix)]));
            let answer = self.send(&Method::GET, "", Some(&query), &Headers::new(), &[])?;
            if answer.status != 200 {
                let is_denied = first(&answer, "Code").as_deref() == Some("AccessDenied");
                return if is_denied {
                    Ok(keys)
                } else {
                    Err(self.refusal("list", prefix, &answer))
                };
            }
            keys.extend(elements(&answer, "Key"));
            next = first(&answer, "NextContinuationToken").filter(|token| !token.is_empty());
            received += answer.body.len() as u64;
            if next.is_none() {
                return Ok(keys);
            } else if received > web::STATE_MIB << 20 {
                break;
            }
        }
        Err(Diagnostic::error(format!("the list of s3://{}/{prefix} does not end", self.name)))
    }

    fn refusal(&self, verb: &str, key: &str, answer: &Answer) -> Diagnostic {
        let code = first(answer, "Code");
        let cause =
            code.clone().unwrap_or_else(|| format!("the server answered {}", answer.status));
        let error = Diagnostic::error(format!("cannot {verb} s3://{}/{key}: {cause}", self.name));
        let error = first(answer, "Message").into_iter().fold(error, Diagnostic::detail);
        match code.as_deref() {
            Some("NoSuchBucket") => error.hint("create the bucket first, or check `bucket`"),
            Some("InvalidAccessKeyId" | "SignatureDoesNotMatch") => error.hint("check the keys"),
            Some("PermanentRedirect" | "AuthorizationHeaderMalformed") => {
                error.hint("check `region`")
            }
            Some("ExpiredToken") => error.hint("get new keys"),
            Some("RequestTimeTooSkewed") => error.hint("set this machine's clock"),
            Some("NotImplemented") if key.ends_with(".tflock") => {
                error.hint("this store has no conditional writes, which `use_lockfile` needs")
            }
            Some(_) => error,
            None => error.hint(format!("check that {} is an S3 API", stead_web::shown(&self.url))),
        }
    }
}

fn address(given: &Given<'_>, profile: &Profile, bucket: &str, region: &str) -> Result<Url> {
    let own = given.pairs("endpoints").find(|it| it.0 == "s3" && !it.1.is_empty()).map(|it| it.1);
    let own = own.or(given.text("endpoint")).or(profile.get("s3.endpoint_url"));
    let endpoint = match own.or(profile.get("endpoint_url")) {
        Some(url) if url.contains("://") => url.to_owned(),
        Some(host) => format!("https://{host}"),
        None => {
            let fips = if given.flag("use_fips_endpoint")? { "-fips" } else { "" };
            let stack = if given.flag("use_dualstack_endpoint")? { ".dualstack" } else { "" };
            let country = if region.starts_with("cn-") { ".cn" } else { "" };
            format!("https://s3{fips}{stack}.{region}.amazonaws.com{country}")
        }
    };
    let mut url = web::parse_url(given, "endpoints", &endpoint)?;
    // A wildcard certificate covers one label.
    let fits =
        |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-') || c == '.' && url.scheme() == "http";
    let in_path = given.flag("use_path_style")? || given.flag("force_path_style")?;
    let host = url.domain().filter(|_| !in_path && bucket.chars().all(fits));
    if host.map(|host| format!("{bucket}.{host}")).is_none_or(|it| url.set_host(Some(&it)).is_err())
    {
        url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), escape(bucket)));
    }
    Ok(url)
}

/// Beside the usual statuses: a connection that idled, and a write that met another in progress.
fn is_passing(answer: &Answer) -> bool {
    answer.status == 409
        || answer.status == 400 && first(answer, "Code").as_deref() == Some("RequestTimeout")
}

fn first(answer: &Answer, name: &str) -> Option<String> {
    elements(answer, name).into_iter().next()
}

/// The text of each element with this name. S3's answers need no more of XML.
fn elements(answer: &Answer, name: &str) -> Vec<String> {
    const ENTITIES: [(&str, &str); 7] = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#34;", "\""),
        ("&apos;", "'"),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ];
    let unescape =
        |text: &str| ENTITIES.iter().fold(text.to_owned(), |it, (a, b)| it.replace(a, b));
    let (xml, tag) = (String::from_utf8_lossy(&answer.body), format!("<{name}>"));
    xml.split(&tag).skip(1).filter_map(|rest| rest.split('<').next()).map(unescape).collect()
}
