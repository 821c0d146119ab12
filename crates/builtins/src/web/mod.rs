//! HTTP as a host sees it, through its network, proxies and certificates.
//!
//! Redirects, logins and cookies are decided here. Each single exchange is made by the host's
//! `curl` or GNU `wget`, or else by this program through a tunnel.

mod body;
mod checksum;
mod exchange;
mod get_url;
mod response;
mod tunnel;
mod uri;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use stead_module::{Arg, Args, Failure, Kind};
use url::Url;

pub(crate) use get_url::GetUrl;
pub use response::Response;
pub(crate) use uri::Uri;

use crate::Result;
use crate::fs::{Content, Entry};
use crate::remote::Remote;

const MOST_REDIRECTS: usize = 10;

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

/// One request, with the settings that a task's arguments have.
struct Request<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    /// Without a user and password.
    url: Url,
    method: String,
    headers: Vec<(String, String)>,
    body: Option<Content>,
    login: Option<(String, String)>,
    /// A way to log in that curl carries out: `digest` or `negotiate`.
    scheme: Option<&'static str>,
    /// Seconds of silence.
    patience: u64,
    keep: Keep,
}

/// What becomes of the answer's body.
#[derive(Clone, Default)]
struct Keep {
    bytes: Bytes,
    /// It stays on the host, and these checksums are taken of it.
    file: Option<Vec<String>>,
}

/// When it comes to the controller.
#[derive(Clone, Copy, Default)]
enum Bytes {
    #[default]
    Never,
    IfJson,
    Always,
}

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

impl<'a> Request<'a> {
    fn new(remote: Remote<'a>, args: &'a Args, text: &str, keep: Keep) -> Result<Self> {
        let is_known = |url: &Url| ["http", "https", "ftp", "file"].contains(&url.scheme());
        let mut url = (Url::parse(text.trim()).ok().filter(is_known)).ok_or_else(|| {
            Failure::new(format!("`{}` is not a URL", shown(text)))
                .hint("it must start with `https://`, `http://`, `ftp://` or `file://`")
        })?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = match (args.text("url_username"), url.username()) {
            ("", "") => None,
            ("", user) => Some((decoded(user), decoded(url.password().unwrap_or_default()))),
            (user, _) => Some((user.to_owned(), args.text("url_password").to_owned())),
        };
        // These fail only for a URL that can have neither.
        let _ = url.set_username("").and_then(|()| url.set_password(None));
        let patience = args.int("timeout").and_then(|seconds| seconds.try_into().ok());
        let mut request = Self {
            args,
            remote,
            url,
            method: "GET".to_owned(),
            headers: Vec::new(),
            body: None,
            login,
            scheme: args.flag("use_gssapi").then_some("negotiate"),
            patience: patience.unwrap_or(30).max(1),
            keep,
        };
        request.set("User-Agent", args.str("http_agent").unwrap_or("ansible-httpget"));
        if args.flag("force_basic_auth") {
            request.log_in_plainly();
        }
        for (name, value) in args.dict("headers").into_iter().flatten() {
            request.set(&name.to_string(), &value.to_string());
        }
        Ok(request)
    }

    fn has(&self, header: &str) -> bool {
        self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(header))
    }

    fn unset(&mut self, header: &str) {
        self.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(header));
    }

    fn set(&mut self, header: &str, value: &str) {
        self.unset(header);
        self.headers.push((header.to_owned(), value.to_owned()));
    }

    fn set_unless_given(&mut self, header: &str, value: &str) {
        if !self.has(header) {
            self.set(header, value);
        }
    }

    fn log_in_plainly(&mut self) {
        if let Some((user, password)) = &self.login {
            let value = format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")));
            self.set("Authorization", &value);
        }
    }

    /// Asks only for what is newer than `old`, or with `force` for no cache's copy.
    fn replacing(&mut self, old: Option<&Entry>, force: bool) {
        #[expect(clippy::cast_possible_truncation, reason = "the header has whole seconds")]
        let time = old.and_then(|old| jiff::Timestamp::from_second(old.modified.epoch as i64).ok());
        if force {
            self.set_unless_given("Cache-Control", "no-cache");
        } else if let Some(time) = time {
            let date = time.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
            self.set_unless_given("If-Modified-Since", &date);
        }
    }

    /// An answer that has what was asked for, or says that it has not changed.
    fn get(self) -> Result<Response<'a>> {
        let (url, is_conditional) = (self.url.to_string(), self.has("If-Modified-Since"));
        let response = self.send(|_| true)?;
        match response.status {
            None | Some(200) => Ok(response),
            Some(304) if is_conditional => Ok(response),
            Some(status) => {
                Err(Failure::new(format!("cannot download {url}: {}", response.summary()))
                    .with("status_code", status)
                    .with("response", response.summary()))
            }
        }
    }

    /// `follows` says whether a request with this method goes on after a redirect.
    fn send(mut self, follows: impl Fn(&str) -> bool) -> Result<Response<'a>> {
        let mut cookies: Vec<(String, String)> = Vec::new();
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.exchange()?;
            for (name, value) in response.cookies_set() {
                cookies.retain(|(old, _)| *old != name);
                cookies.push((name, value));
            }
            let next = response.header("location").and_then(|next| self.url.join(&next).ok());
            match (response.status, next) {
                (Some(401), _) if self.answer_challenge(&response) => {}
                (Some(status @ (301..=303 | 307 | 308)), Some(next)) if follows(&self.method) => {
                    if next.host() != self.url.host() {
                        cookies.clear();
                    }
                    self.redirect(status, next)?;
                }
                _ => {
                    response.cookies = cookies;
                    return Ok(response);
                }
            }
            if !cookies.is_empty() {
                self.set("Cookie", &response::cookie_line(&cookies));
            }
        }
        Err(Failure::new(format!("{} leads through over {MOST_REDIRECTS} redirects", self.url)))
    }

    /// Whether there is a login left to try.
    fn answer_challenge(&mut self, response: &Response<'_>) -> bool {
        let challenge = response.header("www-authenticate").unwrap_or_default().to_lowercase();
        if self.login.is_none() || self.scheme.is_some() || self.has("Authorization") {
            return false;
        }
        if challenge.starts_with("digest") {
            self.scheme = Some("digest");
        } else if challenge.contains("basic") {
            self.log_in_plainly();
        }
        self.scheme.is_some() || self.has("Authorization")
    }

    fn redirect(&mut self, status: u16, mut next: Url) -> Result<()> {
        if !matches!(next.scheme(), "http" | "https") {
            let (url, scheme) = (&self.url, next.scheme());
            return Err(Failure::new(format!("{url} redirects to a `{scheme}:` URL")));
        }
        let _ = next.set_username("").and_then(|()| next.set_password(None));
        let is_upgrade = next.host() == self.url.host()
            && (self.url.port(), next.port(), next.scheme()) == (None, None, "https");
        if next.origin() != self.url.origin() && !is_upgrade {
            (self.login, self.scheme) = (None, None);
            for name in ["Authorization", "Cookie", "Host"] {
                self.unset(name);
            }
        }
        let args = self.args;
        args.strings("unredirected_headers").into_iter().for_each(|name| self.unset(name));
        if status < 307 {
            self.body = None;
            for name in ["Content-Type", "Content-Length"] {
                self.unset(name);
            }
            if self.method == "POST" || status != 301 && self.method != "HEAD" {
                "GET".clone_into(&mut self.method);
            }
        }
        self.url = next;
        Ok(())
    }
}
