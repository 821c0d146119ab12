//! One request, through its logins and redirects.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use stead_module::{Args, Failure};
use url::Url;

use super::{Response, response, shown};
use crate::Result;
use crate::fs::{Content, Entry};
use crate::remote::Remote;

const MOST_REDIRECTS: usize = 10;

/// One request, with the settings that a task's arguments have.
pub(super) struct Request<'a> {
    pub(super) args: &'a Args,
    pub(super) remote: Remote<'a>,
    /// Without a user and password.
    pub(super) url: Url,
    pub(super) method: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: Option<Content>,
    pub(super) login: Option<(String, String)>,
    /// A way to log in that curl carries out: `digest` or `negotiate`.
    pub(super) scheme: Option<&'static str>,
    /// Seconds of silence.
    pub(super) patience: u64,
    pub(super) keep: Keep,
}

/// What becomes of the answer's body.
#[derive(Clone, Default)]
pub(super) struct Keep {
    pub(super) bytes: Bytes,
    /// It stays on the host, and these checksums are taken of it.
    pub(super) file: Option<Vec<String>>,
}

/// When it comes to the controller.
#[derive(Clone, Copy, Default)]
pub(super) enum Bytes {
    #[default]
    Never,
    IfJson,
    Always,
}

impl<'a> Request<'a> {
    pub(super) fn new(remote: Remote<'a>, args: &'a Args, text: &str, keep: Keep) -> Result<Self> {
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

    pub(super) fn has(&self, header: &str) -> bool {
        self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(header))
    }

    pub(super) fn unset(&mut self, header: &str) {
        self.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(header));
    }

    fn set(&mut self, header: &str, value: &str) {
        self.unset(header);
        self.headers.push((header.to_owned(), value.to_owned()));
    }

    pub(super) fn set_unless_given(&mut self, header: &str, value: &str) {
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
    pub(super) fn replacing(&mut self, old: Option<&Entry>, force: bool) {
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
    pub(super) fn get(self) -> Result<Response<'a>> {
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
    pub(super) fn send(mut self, follows: impl Fn(&str) -> bool) -> Result<Response<'a>> {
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
